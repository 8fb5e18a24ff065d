//! The names that the Hermitian routines have for real matrices. They refuse complex ones, for which `sy` means symmetric.

use tessal_core::lapack::Pencil;
use tessal_core::{Real, Result};

use crate::{MatMut, TriMut, TriRef};

/// [`heevd`](super::heevd()), by its name for real matrices.
pub fn syevd<T: Real>(a: TriRef<T>, values: &mut [T], vectors: Option<MatMut<T>>) -> Result<()> {
    super::heevd(a, values, vectors)
}

/// [`hegst`](super::hegst()), by its name for real matrices.
pub fn sygst<T: Real>(pencil: Pencil, a: TriMut<T>, factor: TriRef<T>) -> Result<()> {
    super::hegst(pencil, a, factor)
}

/// [`hegvd`](super::hegvd()), by its name for real matrices.
pub fn sygvd<T: Real>(
    pencil: Pencil,
    a: TriRef<T>,
    b: TriMut<T>,
    values: &mut [T],
    vectors: Option<MatMut<T>>,
) -> Result<()> {
    super::hegvd(pencil, a, b, values, vectors)
}
