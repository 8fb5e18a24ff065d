//! The Cholesky factorization and its solve, as in ScaLAPACK's `pdpotrf` and `pdpotrs`.

use std::cell::RefCell;
use std::ops::Range;

use tessal_core::blas::{self, Side};
use tessal_core::{Field, Queue, Result, Uplo, lapack};

use super::failures::Failures;
use crate::axis::Axis;
use crate::blas::{OuterProduct, trsm};
use crate::endpoint::Endpoint;
use crate::look_ahead::{BlockAlgorithm, run_with_look_ahead};
use crate::message_buffer::MessageBuffer;
use crate::panel_broadcast::{message_rows, redistribute_panel};
use crate::{MatMut, TriMut, TriRef};

/// Overwrites a triangle of a Hermitian positive definite matrix with its Cholesky factor.
///
/// The error for a pivot that is not positive names the first.
#[doc(alias("pspotrf", "pdpotrf", "pcpotrf", "pzpotrf"))]
#[inline(never)]
pub fn potrf<T: Field>(a: TriMut<T>) -> Result<()> {
    let grid = a.view.grid;
    grid.call(&format!("potrf({a:?})"), || {
        a.check_non_unit("a")?;
        // A = Uᴴ U is Aᵀ = (Uᵀ) (Uᵀ)ᴴ.
        let a = if a.uplo == Uplo::Lower { a.view } else { a.view.transpose() };
        let new_buffer = |rows| MessageBuffer::new(grid.queue(), rows, a.cols.width());
        let buffers =
            RefCell::new([new_buffer(a.cols.width())?, new_buffer(message_rows(a.rows, a.cols))?]);
        let steps = Cholesky { axes: a.axes(), buffers, failures: Failures::default() };
        run_with_look_ahead(a, &steps)?;
        steps.failures.check(grid)
    })
}

/// Overwrites `B` with the solution of `A X = B`, from the triangle that [`potrf`] gave.
#[doc(alias("pspotrs", "pdpotrs", "pcpotrs", "pzpotrs"))]
#[inline(never)]
pub fn potrs<T: Field>(factor: TriRef<T>, mut b: MatMut<T>) -> Result<()> {
    let grid = b.grid;
    grid.call(&format!("potrs({factor:?}; {b:?})"), || {
        let l = lower_factor(factor)?;
        // X = L⁻ᴴ L⁻¹ B (pdtrsm, twice)
        trsm(Side::Left, T::ONE, l, b.rb_mut())?;
        trsm(Side::Left, T::ONE, l.adjoint(), b)
    })
}

/// Solves `A X = B`: [`potrf`] on `a`, and then [`potrs`] on `b`.
#[doc(alias("psposv", "pdposv", "pcposv", "pzposv"))]
#[inline(never)]
pub fn posv<T: Field>(mut a: TriMut<T>, b: MatMut<T>) -> Result<()> {
    b.grid.call("posv", || {
        b.check("b", [a.check_non_unit("a")?, b.cols()], &a.view)?;
        potrf(a.rb_mut())?;
        potrs(a.rb(), b)
    })
}

/// Checks the argument `factor`, and returns it as the lower triangle `L` of `A = L Lᴴ`.
pub fn lower_factor<T: Field>(factor: TriRef<T>) -> Result<TriRef<T>> {
    factor
        .check_non_unit("factor")
        .map(|_| if factor.uplo == Uplo::Lower { factor } else { factor.adjoint() })
}

/// The steps of `A = L Lᴴ`.
struct Cholesky<T> {
    axes: [Axis; 2],
    /// Buffers for a diagonal block, and for the messages of [`redistribute_panel`].
    buffers: RefCell<[MessageBuffer<T>; 2]>,
    failures: Failures,
}

impl<T: Field> BlockAlgorithm<T> for Cholesky<T> {
    type Panel = OuterProduct<T>;

    fn step_count(&self) -> usize {
        self.axes[1].blocks()
    }

    fn panel_source(&self, step: usize) -> Range<usize> {
        self.axes[1].block_range(step)
    }

    fn new_panel(&self, queue: &Queue) -> Result<OuterProduct<T>> {
        OuterProduct::new(queue, self.axes, self.axes[1].width())
    }

    /// Computes `L11` and `L21`, and sends `L21` to the ranks that hold the same rows of `A22` and
    /// to those that hold the same columns.
    fn make_panel(
        &self,
        endpoint: Endpoint,
        step: usize,
        source: tessal_core::MatMut<T>,
        panel: &mut OuterProduct<T>,
    ) -> Result<()> {
        let ([rows, cols], span) = (self.axes, self.panel_source(step));
        let [diagonal, message] = &mut *self.buffers.borrow_mut();
        panel.left.resize(rows.local_from(span.end).len(), span.len());
        if cols.owns(span.start) {
            let (above, mut a21) = source.split_rows(rows.count_before(span.end))?;
            diagonal.resize(span.len(), span.len());
            if rows.owns(span.start) {
                // A11 = L11 L11ᴴ (pdpotf2)
                let mut a11 = above.split_rows(rows.count_before(span.start))?.1;
                endpoint.compute(|queue| {
                    self.failures.record(queue, span.start, |status| {
                        lapack::potrf(queue, a11.rb_mut().lower(), status)
                    })?;
                    blas::copy(queue, a11.rb().lower(), diagonal.view_mut())
                });
            }
            endpoint.broadcast(rows.group, rows.owner(span.start), diagonal)?;
            // L21 = A21 L11⁻ᴴ (pdtrsm)
            endpoint.compute(|queue| {
                blas::trsm(
                    queue,
                    Side::Right,
                    T::ONE,
                    diagonal.view().lower().adjoint(),
                    a21.rb_mut(),
                )
            });
            panel.left.load(endpoint, a21.rb());
        }
        endpoint.broadcast(cols.group, cols.owner(span.start), &mut panel.left)?;
        redistribute_panel(
            endpoint,
            &panel.left,
            rows,
            &mut panel.right,
            cols,
            span.end..rows.len,
            message,
        )
    }

    /// `A22 -= L21 L21ᴴ` (`pdsyrk`).
    fn update(
        &self,
        queue: &Queue,
        panel: &OuterProduct<T>,
        _: tessal_core::MatRef<T>,
        c: tessal_core::MatMut<T>,
        first: usize,
    ) -> Result<()> {
        panel.add_lower(queue, [-T::ONE, T::ONE], self.axes, c, first)
    }
}
