//! Eigenvalues and eigenvectors, in two stages.
//!
//! All ranks reduce the matrix to a band. Rank 0 chases that to two diagonals, and solves those. Each rank then gets all the
//! reflectors of both stages, and transforms a share of the vectors.

use tessal_core::blas::scal_real;
use tessal_core::internal::require;
use tessal_core::internal::{back_transform, not_finite, solve_band};
use tessal_core::lapack::{Eigenpairs, Norm};
use tessal_core::{Field, Precision, Result, Scalar};

use super::{band, norm};
use crate::blas::{copy, hermitian};
use crate::slot::Slot;
use crate::{MatMut, Matrix, TriRef, View};

/// Finds the eigenvalues of a symmetric or Hermitian matrix in ascending order, and orthonormal vectors if they are wanted:
/// `A Z = Z Λ`. A matrix that holds NaN or an infinity is an error.
///
/// Rank 0 needs room for `n²` elements, and about `3 n²` with vectors, for which every other rank needs `n²`.
#[doc(alias("pssyevd", "pdsyevd", "pcheevd", "pzheevd"))]
pub fn heevd<T: Field>(
    a: TriRef<T>,
    values: &mut [T::Real],
    vectors: Option<MatMut<T>>,
) -> Result<()> {
    let grid = a.view.grid;
    grid.call(&format!("heevd({a:?}; {vectors:?})"), || {
        check_outputs(a, values, &vectors)?;
        solve(hermitian(grid, a)?, values, vectors)
    })
}

pub fn check_outputs<T: Field>(
    a: TriRef<T>,
    values: &[T::Real],
    vectors: &Option<MatMut<T>>,
) -> Result<()> {
    let n = a.check_whole("a")?;
    require!(values.len() == n, "values", "there are {}, but must be {n}", values.len());
    vectors.iter().try_for_each(|z| z.check("vectors", [n, n], &a.view))
}

/// Solves a matrix that has both triangles.
pub fn solve<T: Field>(
    full: Matrix<T>,
    values: &mut [T::Real],
    vectors: Option<MatMut<T>>,
) -> Result<()> {
    let (grid, n) = (full.grid(), values.len());
    let (queue, is_first) = (grid.queue(), grid.rank() == 0);
    if n == 0 {
        return Ok(());
    }
    let size: f64 = norm(Norm::Max, full.view())?.into();
    if !size.is_finite() {
        return Err(not_finite(0));
    }
    let reach = if T::PRECISION.real() == Precision::F32 { 126.0 } else { 1022.0 };
    let scale = T::Real::from_c64((-size.log2().floor()).clamp(-reach, reach).exp2().into());

    let param = |name| grid.param("grid-syevd", T::PRECISION, n, name);
    let (width, block) = (param("band")?, param("block")?);
    let mut a = Matrix::unwritten(grid, grid.axes(n, n, block.next_multiple_of(width))?)?;
    copy(full.view(), a.view_mut())?;
    drop(full);
    scal_real(queue, scale, a.view_mut().local)?;
    let tau = band::reduce(a.view_mut(), width)?;

    let on_first = grid.slabs(n, n, usize::MAX);
    let mut reduced = Slot::new(queue, n, if is_first || vectors.is_some() { n } else { 0 })?;
    copy(
        a.view(),
        View::over(grid, on_first, reduced.view_mut().split_cols(on_first[1].held())?.0),
    )?;
    drop(a);
    let mut z = vectors.as_ref().map(|_| Matrix::on_first(grid, n, n)).transpose()?;
    let mut w = tessal_core::Matrix::zeros(queue, if is_first { n } else { 0 }, 1)?;
    if is_first {
        let out = Eigenpairs::values(w.view_mut());
        let out = if let Some(z) = &mut z { out.with_vectors(z.view_mut().local) } else { out };
        solve_band(queue, reduced.view_mut(), width, out)?;
    }
    values
        .iter_mut()
        .zip(&grid.gather(&w.to_column_major()?)?[0])
        .for_each(|(value, &own)| *value = own / scale);

    let Some((z, vectors)) = z.zip(vectors) else { return Ok(()) };
    let mut slab = Matrix::unwritten(grid, grid.slabs(n, n, n.div_ceil(grid.world().size)))?;
    copy(z.view(), slab.view_mut())?;
    drop(z);
    grid.communicate(|rank| rank.broadcast(grid.world(), 0, &mut reduced))?;
    let tau = tessal_core::Matrix::from_column_major(queue, tau.len(), 1, &tau)?;
    back_transform(queue, [reduced.view(), tau.view()], width, slab.view_mut().local)?;
    copy(slab.view(), vectors)
}
