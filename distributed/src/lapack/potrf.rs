//! Cholesky.

use std::cell::RefCell;
use std::ops::Range;

use tessal_core::blas::{self, Side};
use tessal_core::{Field, Queue, Result, Uplo, lapack};

use super::failures::Failures;
use crate::axis::Axis;
use crate::blas::{Factors, trsm};
use crate::rank::Rank;
use crate::slot::Slot;
use crate::spread::{message_rows, turn};
use crate::sweep::{Steps, sweep};
use crate::{MatMut, TriMut, TriRef};

/// Overwrites a triangle of a Hermitian positive definite matrix with its Cholesky factor.
///
/// The error for a pivot that is not positive names the first.
#[doc(alias("pspotrf", "pdpotrf", "pcpotrf", "pzpotrf"))]
pub fn potrf<T: Field>(a: TriMut<T>) -> Result<()> {
    let grid = a.view.grid;
    grid.call(&format!("potrf({a:?})"), || {
        a.check_whole("a")?;
        // A = Uᴴ U is Aᵀ = (Uᵀ) (Uᵀ)ᴴ.
        let a = if a.uplo == Uplo::Lower { a.view } else { a.view.transpose() };
        let room = |rows| Slot::new(grid.queue(), rows, a.cols.width());
        let slots = RefCell::new([room(a.cols.width())?, room(message_rows(a.rows, a.cols))?]);
        let steps = Cholesky { axes: a.axes(), slots, failures: Failures::default() };
        sweep(a, &steps)?;
        steps.failures.check(grid)
    })
}

/// Overwrites `B` with the solution of `A X = B`, from the triangle that [`potrf`] gave.
#[doc(alias("pspotrs", "pdpotrs", "pcpotrs", "pzpotrs"))]
pub fn potrs<T: Field>(factor: TriRef<T>, mut b: MatMut<T>) -> Result<()> {
    let grid = b.grid;
    grid.call(&format!("potrs({factor:?}; {b:?})"), || {
        let l = lower_factor(factor)?;
        trsm(Side::Left, T::ONE, l, b.rb_mut())?;
        trsm(Side::Left, T::ONE, l.adjoint(), b)
    })
}

/// Solves `A X = B`: [`potrf`] on `a`, and then [`potrs`] on `b`.
#[doc(alias("psposv", "pdposv", "pcposv", "pzposv"))]
pub fn posv<T: Field>(mut a: TriMut<T>, b: MatMut<T>) -> Result<()> {
    b.grid.call("posv", || {
        b.check("b", [a.check_whole("a")?, b.cols()], &a.view)?;
        potrf(a.rb_mut())?;
        potrs(a.rb(), b)
    })
}

/// Checks the argument `factor`, and gives it as `L`.
pub fn lower_factor<T: Field>(factor: TriRef<T>) -> Result<TriRef<T>> {
    factor
        .check_whole("factor")
        .map(|_| if factor.uplo == Uplo::Lower { factor } else { factor.adjoint() })
}

struct Cholesky<T> {
    axes: [Axis; 2],
    /// For a diagonal block, and for turning a panel.
    slots: RefCell<[Slot<T>; 2]>,
    failures: Failures,
}

impl<T: Field> Steps<T> for Cholesky<T> {
    type Panel = Factors<T>;

    fn count(&self) -> usize {
        self.axes[1].blocks()
    }

    fn source(&self, step: usize) -> Range<usize> {
        self.axes[1].span(step)
    }

    fn new_panel(&self, queue: &Queue) -> Result<Factors<T>> {
        Factors::new(queue, self.axes, self.axes[1].width())
    }

    fn make_panel(
        &self,
        rank: Rank,
        step: usize,
        source: tessal_core::MatMut<T>,
        panel: &mut Factors<T>,
    ) -> Result<()> {
        let ([rows, cols], span) = (self.axes, self.source(step));
        let [diagonal, message] = &mut *self.slots.borrow_mut();
        panel.left.resize(rows.from(span.end).len(), span.len());
        if cols.owns(span.start) {
            let (above, mut a21) = source.split_rows(rows.before(span.end))?;
            diagonal.resize(span.len(), span.len());
            if rows.owns(span.start) {
                let mut a11 = above.split_rows(rows.before(span.start))?.1;
                rank.work(|queue| {
                    self.failures.record(queue, span.start, |status| {
                        lapack::potrf(queue, a11.rb_mut().lower(), status)
                    })?;
                    blas::copy(queue, a11.rb().lower(), diagonal.view_mut())
                });
            }
            rank.broadcast(rows.group, rows.owner(span.start), diagonal)?;
            // L21 = A21 L11⁻ᴴ
            rank.work(|queue| {
                blas::trsm(
                    queue,
                    Side::Right,
                    T::ONE,
                    diagonal.view().lower().adjoint(),
                    a21.rb_mut(),
                )
            });
            panel.left.load(rank, a21.rb());
        }
        rank.broadcast(cols.group, cols.owner(span.start), &mut panel.left)?;
        turn(rank, (&panel.left, rows), (&mut panel.right, cols), span.end..rows.len, message)
    }

    /// `A22 -= L21 L21ᴴ`.
    fn update(
        &self,
        queue: &Queue,
        panel: &Factors<T>,
        _: tessal_core::MatRef<T>,
        c: tessal_core::MatMut<T>,
        first: usize,
    ) -> Result<()> {
        panel.add_lower(queue, [-T::ONE, T::ONE], self.axes, c, first)
    }
}
