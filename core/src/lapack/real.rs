//! The names that the Hermitian routines have for real matrices. They refuse complex ones, for which `sy` means symmetric.

use super::{Eigenpairs, Pencil, Stages, Status};
use crate::{MatMut, Queue, Real, Result, TriMut, TriRef};

/// [`heevd`](super::heevd()), by its name for real matrices.
pub fn syevd<T: Real>(
    queue: &Queue,
    a: TriRef<T>,
    out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<Stages> {
    super::heevd(queue, a, out, status)
}

/// [`hetrd`](super::hetrd()), by its name for real matrices.
pub fn sytrd<T: Real>(
    queue: &Queue,
    a: TriMut<T>,
    d: MatMut<T>,
    e: MatMut<T>,
    tau: MatMut<T>,
) -> Result<()> {
    super::hetrd(queue, a, d, e, tau)
}

/// [`hegst`](super::hegst()), by its name for real matrices.
pub fn sygst<T: Real>(
    queue: &Queue,
    pencil: Pencil,
    a: TriMut<T>,
    factor: TriRef<T>,
) -> Result<()> {
    super::hegst(queue, pencil, a, factor)
}

/// [`hegvd`](super::hegvd()), by its name for real matrices.
pub fn sygvd<T: Real>(
    queue: &Queue,
    pencil: Pencil,
    a: TriRef<T>,
    b: TriMut<T>,
    out: Eigenpairs<T>,
    status: &mut Status,
) -> Result<Stages> {
    super::hegvd(queue, pencil, a, b, out, status)
}
