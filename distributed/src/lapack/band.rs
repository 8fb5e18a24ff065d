//! The reduction of a Hermitian matrix to a band.

use tessal_core::blas::{copy, gemm};
use tessal_core::{Field, Result, c64};

use super::reflectors::{Reflectors, Tree};
use crate::MatMut;
use crate::blas::Factors;
use crate::slot::Slot;
use crate::spread::turn;

/// `A = Q B Qᴴ` for a matrix that has both triangles, and blocks of whole bands. `B` takes the lower `band` subdiagonals, and the
/// reflectors the rest of that triangle. It gives their `τ`.
pub fn reduce<T: Field>(
    MatMut { grid, rows, cols, local: mut a }: MatMut<T>,
    band: usize,
) -> Result<Vec<T>> {
    let (queue, n) = (grid.queue(), rows.len);
    let mut tau = vec![T::ZERO; n.saturating_sub(band)];
    let (mut q, mut tree) = (Reflectors::new(queue, rows, band)?, Tree::new(queue, rows, band)?);
    let room = || Slot::new(queue, rows.held().max(cols.held()).max(band), band);
    let [mut vt, mut inner, mut spare, mut x, mut x_turned, mut v_turned] =
        [room()?, room()?, room()?, room()?, room()?, room()?];
    let Factors { mut left, mut right } = Factors::new(queue, [rows, cols], 2 * band)?;
    grid.communicate(|rank| {
        for (step, tau) in tau.chunks_mut(band).enumerate() {
            let (span, top, width) = (step * band..(step + 1) * band, (step + 1) * band, tau.len());
            q.factor(
                rank,
                &mut tree,
                (cols, span.clone()),
                top,
                a.rb_mut().block(0..rows.held(), cols.local(span))?,
                tau,
            )?;
            let (a22, root) =
                (a.rb_mut().block(rows.from(top), cols.from(top))?, step % rows.group.size);

            // X = A22ᴴ V T has a row for each column of A22.
            vt.resize(a22.rows(), width);
            x_turned.resize(a22.cols(), width);
            rank.work(|queue| {
                gemm(queue, T::ONE, q.v.view(), q.t.view(), T::ZERO, vt.view_mut())?;
                gemm(queue, T::ONE, a22.rb().adjoint(), vt.view(), T::ZERO, x_turned.view_mut())
            });
            rank.sum(rows.group, root, &mut x_turned, &mut spare)?;
            turn(rank, (&x_turned, cols), (&mut x, rows), top..n, &mut spare)?;
            turn(rank, (&q.v, rows), (&mut v_turned, cols), top..n, &mut spare)?;
            inner.resize(width, width);
            rank.work(|queue| {
                gemm(queue, T::ONE, vt.view().adjoint(), x.view(), T::ZERO, inner.view_mut())
            });
            rank.sum(rows.group, root, &mut inner, &mut spare)?;

            // A22 -= [V W] [W V]ᴴ, where W = X − V (V T)ᴴ X / 2
            left.resize(a22.rows(), 2 * width);
            right.resize(a22.cols(), 2 * width);
            rank.work(|queue| {
                let (of_rows, (w, v)) =
                    (left.view_mut().split_cols(width)?, right.view_mut().split_cols(width)?);
                for ((v, mut w), (own_v, x)) in
                    [(of_rows, (&q.v, &x)), ((v, w), (&v_turned, &x_turned))]
                {
                    copy(queue, own_v.view(), v)?;
                    copy(queue, x.view(), w.rb_mut())?;
                    gemm(
                        queue,
                        T::from_c64(c64::from(-0.5)),
                        own_v.view(),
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
