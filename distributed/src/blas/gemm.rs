//! Products, as sums of the outer products of panels that go to where the result lies.

use std::cell::RefCell;

use tessal_core::{Field, Queue, Result, Uplo, blas};

use crate::axis::Axis;
use crate::rank::Rank;
use crate::slot::Slot;
use crate::spread::Spreader;
use crate::stairs::lower_stairs;
use crate::sweep::{Steps, sweep};
use crate::{MatMut, MatRef, TriMut};

/// `C = α A B + β C`, where `A` is `m × k` and `B` is `k × n`.
#[doc(alias("psgemm", "pdgemm", "pcgemm", "pzgemm", "summa"))]
pub fn gemm<T: Field>(alpha: T, a: MatRef<T>, b: MatRef<T>, beta: T, c: MatMut<T>) -> Result<()> {
    let grid = c.grid;
    grid.call(&format!("gemm({alpha:?}; {a:?}; {b:?}; {beta:?}; {c:?})"), || {
        b.check("b", [a.cols(), b.cols()], &a)?;
        c.check("c", [a.rows(), b.cols()], &a)?;
        multiply(alpha, [a, b.adjoint()], beta, c, false)
    })
}

/// `C = α A Aᴴ + β C` on one triangle of a Hermitian `C`, where `A` is `n × k`.
#[doc(alias("pssyrk", "pdsyrk", "pcherk", "pzherk", "syrk"))]
pub fn herk<T: Field>(alpha: T::Real, a: MatRef<T>, beta: T::Real, c: TriMut<T>) -> Result<()> {
    let grid = a.grid;
    grid.call(&format!("herk({alpha:?}; {a:?}; {beta:?}; {c:?})"), || {
        c.check_whole("c")?;
        c.view.check("c", [a.rows(); 2], &a)?;
        let (a, c) =
            if c.uplo == Uplo::Lower { (a, c.view) } else { (a.conjugate(), c.view.transpose()) };
        multiply(T::from_real(alpha), [a, a], T::from_real(beta), c, true)
    })
}

/// `C = α A Bᴴ + β C`, on all of `C` or its lower triangle.
fn multiply<T: Field>(
    alpha: T,
    [a, b]: [MatRef<T>; 2],
    beta: T,
    c: MatMut<T>,
    is_lower: bool,
) -> Result<()> {
    let (queue, axes) = (c.grid.queue(), c.axes());
    let spreaders =
        RefCell::new([Spreader::new(queue, a, c.rows)?, Spreader::new(queue, b, c.cols)?]);
    let inner = if alpha == T::ZERO { a.cols.leading(0) } else { a.cols };
    sweep(c, &Product { alpha, factors: [a, b], beta, inner, axes, is_lower, spreaders })
}

/// The two panels of an outer product `L Rᴴ`: for the last local rows of a matrix, and for its last local columns.
pub struct Factors<T> {
    pub left: Slot<T>,
    pub right: Slot<T>,
}

impl<T: Field> Factors<T> {
    pub fn new(queue: &Queue, [rows, cols]: [Axis; 2], width: usize) -> Result<Self> {
        Ok(Self {
            left: Slot::new(queue, rows.held(), width)?,
            right: Slot::new(queue, cols.held(), width)?,
        })
    }

    /// `C = α L Rᴴ + β C` on the lower triangle, where `c` starts at the local column `first`.
    pub fn add_lower(
        &self,
        queue: &Queue,
        [alpha, beta]: [T; 2],
        axes: [Axis; 2],
        mut c: tessal_core::MatMut<T>,
        first: usize,
    ) -> Result<()> {
        let (top, left) = (axes[0].held() - self.left.rows(), axes[1].held() - self.right.rows());
        for stair in lower_stairs(axes, first..first + c.cols()) {
            let (rows, cols, inner) = (stair.rows, stair.cols, 0..self.left.cols());
            let l = self.left.view().block(rows.start - top..rows.end - top, inner.clone())?;
            let r = self.right.view().block(cols.start - left..cols.end - left, inner)?;
            let c = c.rb_mut().block(rows, cols.start - first..cols.end - first)?;
            match stair.is_triangle {
                true => blas::herkx(queue, alpha, l, r, beta.real(), c.lower()),
                false => blas::gemm(queue, alpha, l, r.adjoint(), beta, c),
            }?;
        }
        Ok(())
    }
}

struct Product<'a, T> {
    alpha: T,
    factors: [MatRef<'a, T>; 2],
    beta: T,
    inner: Axis,
    axes: [Axis; 2],
    is_lower: bool,
    spreaders: RefCell<[Spreader<T>; 2]>,
}

impl<T: Field> Steps<T> for Product<'_, T> {
    /// With the factor of what `C` holds before.
    type Panel = (Factors<T>, T);

    /// An empty sum still takes a step, for `β`.
    fn count(&self) -> usize {
        self.inner.blocks().max(1)
    }

    fn new_panel(&self, queue: &Queue) -> Result<Self::Panel> {
        Ok((Factors::new(queue, self.axes, self.inner.width())?, T::ONE))
    }

    fn make_panel(
        &self,
        rank: Rank,
        step: usize,
        _: tessal_core::MatMut<T>,
        (factors, beta): &mut Self::Panel,
    ) -> Result<()> {
        *beta = if step == 0 { self.beta } else { T::ONE };
        let ([a, b], [of_a, of_b]) = (self.factors, &mut *self.spreaders.borrow_mut());
        of_a.spread(rank, a, [0..a.rows(), self.inner.span(step)], &mut factors.left)?;
        of_b.spread(rank, b, [0..b.rows(), self.inner.span(step)], &mut factors.right)
    }

    fn update(
        &self,
        queue: &Queue,
        (factors, beta): &Self::Panel,
        _: tessal_core::MatRef<T>,
        c: tessal_core::MatMut<T>,
        first: usize,
    ) -> Result<()> {
        if self.is_lower {
            return factors.add_lower(queue, [self.alpha, *beta], self.axes, c, first);
        }
        let right = factors.right.view().block(first..first + c.cols(), 0..factors.right.cols())?;
        blas::gemm(queue, self.alpha, factors.left.view(), right.adjoint(), *beta, c)
    }
}
