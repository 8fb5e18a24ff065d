//! The reduction of a Hermitian matrix to a band, which is the first stage of `heevd`.
//!
//! It is LAPACK's `sytrd_sy2sb` on a grid. ScaLAPACK has no such stage: its `pdsytrd` goes straight
//! to tridiagonal form.

use tessal_core::blas::{copy, gemm};
use tessal_core::{Field, Result, c64};

use super::reflectors::Reflectors;
use super::tsqr::Tsqr;
use crate::MatMut;
use crate::blas::OuterProduct;
use crate::message_buffer::MessageBuffer;
use crate::panel_broadcast::redistribute_panel;

/// Reduces `A = Q B Qᴴ`, and returns the reflectors' `τ`. `B` overwrites the diagonal and `band`
/// subdiagonals, and the reflectors the rest of the lower triangle.
///
/// Both triangles of `A` must be stored, and its block size must be a multiple of `band`.
pub fn reduce<T: Field>(
    MatMut { grid, rows, cols, local: mut a }: MatMut<T>,
    band: usize,
) -> Result<Vec<T>> {
    let (queue, n) = (grid.queue(), rows.len);
    let mut tau = vec![T::ZERO; n.saturating_sub(band)];
    let (mut q, mut tsqr) = (Reflectors::new(queue, rows, band)?, Tsqr::new(queue, rows, band)?);
    let new_buffer =
        || MessageBuffer::new(queue, rows.local_len().max(cols.local_len()).max(band), band);
    let [mut vt, mut inner, mut spare, mut x, mut x_by_cols, mut v_by_cols] =
        [new_buffer()?, new_buffer()?, new_buffer()?, new_buffer()?, new_buffer()?, new_buffer()?];
    let OuterProduct { mut left, mut right } = OuterProduct::new(queue, [rows, cols], 2 * band)?;
    grid.communicate(|endpoint| {
        for (step, tau) in tau.chunks_mut(band).enumerate() {
            let (span, top, width) = (step * band..(step + 1) * band, (step + 1) * band, tau.len());
            // A21 = Q R, with Q = I − V T Vᴴ (pdgeqr2, pdlarft)
            q.factor(
                endpoint,
                &mut tsqr,
                cols,
                span.clone(),
                top,
                a.rb_mut().block(0..rows.local_len(), cols.local(span))?,
                tau,
            )?;
            let (a22, root) = (
                a.rb_mut().block(rows.local_from(top), cols.local_from(top))?,
                step % rows.group.size,
            );

            // X = A22ᴴ V T (pdsymm), which has a row for each local column of A22
            vt.resize(a22.rows(), width);
            x_by_cols.resize(a22.cols(), width);
            endpoint.compute(|queue| {
                gemm(queue, T::ONE, q.v.view(), q.t.view(), T::ZERO, vt.view_mut())?;
                gemm(queue, T::ONE, a22.rb().adjoint(), vt.view(), T::ZERO, x_by_cols.view_mut())
            });
            endpoint.all_reduce(rows.group, root, &mut x_by_cols, &mut spare)?;
            redistribute_panel(endpoint, &x_by_cols, cols, &mut x, rows, top..n, &mut spare)?;
            redistribute_panel(endpoint, &q.v, rows, &mut v_by_cols, cols, top..n, &mut spare)?;
            // inner = (V T)ᴴ X (pdgemm)
            inner.resize(width, width);
            endpoint.compute(|queue| {
                gemm(queue, T::ONE, vt.view().adjoint(), x.view(), T::ZERO, inner.view_mut())
            });
            endpoint.all_reduce(rows.group, root, &mut inner, &mut spare)?;

            // A22 -= [V W] [W V]ᴴ (pdsyr2k), where W = X − V inner / 2
            left.resize(a22.rows(), 2 * width);
            right.resize(a22.cols(), 2 * width);
            endpoint.compute(|queue| {
                let (left_v, left_w) = left.view_mut().split_cols(width)?;
                let (right_w, right_v) = right.view_mut().split_cols(width)?;
                for (v, mut w, source_v, x) in
                    [(left_v, left_w, &q.v, &x), (right_v, right_w, &v_by_cols, &x_by_cols)]
                {
                    copy(queue, source_v.view(), v)?;
                    copy(queue, x.view(), w.rb_mut())?;
                    gemm(
                        queue,
                        T::from_c64(c64::from(-0.5)),
                        source_v.view(),
                        inner.view(),
                        T::ONE,
                        w,
                    )?;
                }
                gemm(queue, -T::ONE, left.view(), right.view().adjoint(), T::ONE, a22)
            });
        }
        Ok(())
    })?;
    Ok(tau)
}
