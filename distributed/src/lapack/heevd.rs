//! The Hermitian eigenproblem, as ScaLAPACK's `pdsyevd` solves it, but with a reduction in two
//! stages.
//!
//! All ranks reduce the matrix to a band. Rank 0 reduces that to tridiagonal form by bulge chasing,
//! and solves it. Each rank then gets all the reflectors of both stages, and back-transforms a
//! share of the vectors.

use tessal_core::Error;
use tessal_core::blas::scal_real;
use tessal_core::lapack::Status;
use tessal_core::lapack::auxiliary::{band_back_transform, band_eigenpairs};
use tessal_core::lapack::{Eigenpairs, Norm};
use tessal_core::require;
use tessal_core::tuning::{GRID_SYEVD, Shape};
use tessal_core::{Field, Precision, Result, Scalar};

use super::{band, norm};
use crate::blas::{copy, hermitian};
use crate::message_buffer::MessageBuffer;
use crate::{MatMut, Matrix, TriRef, View};

/// Finds the eigenvalues of a symmetric or Hermitian matrix in ascending order, and orthonormal vectors if they are wanted:
/// `A Z = Z Λ`. A matrix that holds NaN or an infinity is an error.
///
/// Rank 0 needs memory for `n²` elements, and about `3 n²` with vectors, for which every other rank needs `n²`.
#[doc(alias("pssyevd", "pdsyevd", "pcheevd", "pzheevd"))]
#[inline(never)]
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

/// Checks `a`, and that `values` and `vectors` have its order.
pub fn check_outputs<T: Field>(
    a: TriRef<T>,
    values: &[T::Real],
    vectors: &Option<MatMut<T>>,
) -> Result<()> {
    let n = a.check_non_unit("a")?;
    require!(values.len() == n, "values", "there are {}, but must be {n}", values.len());
    vectors.iter().try_for_each(|z| z.check("vectors", [n, n], &a.view))
}

/// Finds the eigenvalues and any vectors of a Hermitian matrix of which both triangles are stored.
pub fn solve<T: Field>(
    full: Matrix<T>,
    values: &mut [T::Real],
    vectors: Option<MatMut<T>>,
) -> Result<()> {
    let (grid, n) = (full.grid(), values.len());
    let (queue, is_rank_zero) = (grid.queue(), grid.rank() == 0);
    if n == 0 {
        return Ok(());
    }
    let largest: f64 = norm(Norm::Max, full.view())?.into();
    if !largest.is_finite() {
        return Err(Error::not_finite(0));
    }
    // A power of two, which is a normal number, brings the largest element near one (pdlascl).
    let max_exponent = if T::PRECISION.real() == Precision::F32 { 126.0 } else { 1022.0 };
    let scale = T::Real::from_c64(
        (-largest.log2().floor()).clamp(-max_exponent, max_exponent).exp2().into(),
    );

    // A = Q1 B Q1ᴴ, where B is a band. This and the bulge chasing stand for pdsytrd.
    let tuned = GRID_SYEVD.parameters(queue.tuning(), T::PRECISION, Shape::new(n, n, n, 1));
    let width = grid.tuned_on_rank_zero("`band` for `grid-syevd`", tuned.band)?;
    let block = grid.tuned_on_rank_zero("`block` for `grid-syevd`", tuned.block)?;
    let mut a = Matrix::unwritten(grid, grid.axes(n, n, block.next_multiple_of(width))?)?;
    copy(full.view(), a.view_mut())?;
    drop(full);
    scal_real(queue, scale, a.view_mut().local)?;
    let tau = band::reduce(a.view_mut(), width)?;

    // On rank 0: B = Q2 T Q2ᴴ by bulge chasing, and T = Z Λ Zᵀ (pdstedc)
    let on_rank_zero = grid.column_axes(n, n, usize::MAX);
    let mut reduced =
        MessageBuffer::new(queue, n, if is_rank_zero || vectors.is_some() { n } else { 0 })?;
    copy(
        a.view(),
        View::over(
            grid,
            on_rank_zero,
            reduced.view_mut().split_cols(on_rank_zero[1].local_len())?.0,
        ),
    )?;
    drop(a);
    let mut z = vectors.as_ref().map(|_| Matrix::on_rank_zero(grid, n, n)).transpose()?;
    let mut w = tessal_core::Matrix::zeros(queue, if is_rank_zero { n } else { 0 }, 1)?;
    if is_rank_zero {
        let out = Eigenpairs::values(w.view_mut());
        let out = if let Some(z) = &mut z { out.with_vectors(z.view_mut().local) } else { out };
        let mut status = Status::new(queue, 1)?;
        band_eigenpairs(queue, reduced.view_mut(), width, out, &mut status)?;
        status.check(queue)?;
    }
    values
        .iter_mut()
        .zip(&grid.gather(&w.to_column_major()?)?[0])
        .for_each(|(value, &scaled)| *value = scaled / scale);

    // Z = Q1 Q2 Z (pdormtr), with a share of the columns on each rank
    let Some((z, vectors)) = z.zip(vectors) else { return Ok(()) };
    let mut share = Matrix::unwritten(grid, grid.column_axes(n, n, n.div_ceil(grid.world().size)))?;
    copy(z.view(), share.view_mut())?;
    drop(z);
    grid.communicate(|endpoint| endpoint.broadcast(grid.world(), 0, &mut reduced))?;
    let tau = tessal_core::Matrix::from_column_major(queue, tau.len(), 1, &tau)?;
    band_back_transform(queue, reduced.view(), tau.view(), width, share.view_mut().local)?;
    copy(share.view(), vectors)
}
