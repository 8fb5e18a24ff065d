//! Matrix products by SUMMA, as in PBLAS's `pdgemm` and `pdsyrk`.
//!
//! `C` stays where it is. Step `k` broadcasts block column `k` of `A` and block row `k` of `B`, and
//! each rank adds their product to its part of `C`.

use std::cell::RefCell;

use tessal_core::{Field, Queue, Result, Uplo, blas};

use crate::axis::Axis;
use crate::endpoint::Endpoint;
use crate::look_ahead::{BlockAlgorithm, run_with_look_ahead};
use crate::message_buffer::MessageBuffer;
use crate::panel_broadcast::PanelBroadcast;
use crate::triangle_blocks::lower_triangle_blocks;
use crate::{MatMut, MatRef, TriMut};

/// `C = α A B + β C`, where `A` is `m × k` and `B` is `k × n`.
#[doc(alias("psgemm", "pdgemm", "pcgemm", "pzgemm", "summa"))]
#[inline(never)]
pub fn gemm<T: Field>(alpha: T, a: MatRef<T>, b: MatRef<T>, beta: T, c: MatMut<T>) -> Result<()> {
    let grid = c.grid;
    grid.call(&format!("gemm({alpha:?}; {a:?}; {b:?}; {beta:?}; {c:?})"), || {
        b.check("b", [a.cols(), b.cols()], &a)?;
        c.check("c", [a.rows(), b.cols()], &a)?;
        multiply(alpha, [a, b.adjoint()], beta, c, Part::Whole)
    })
}

/// `C = α A Aᴴ + β C` on one triangle of a Hermitian `C`, where `A` is `n × k`.
#[doc(alias("pssyrk", "pdsyrk", "pcherk", "pzherk", "syrk"))]
#[inline(never)]
pub fn herk<T: Field>(alpha: T::Real, a: MatRef<T>, beta: T::Real, c: TriMut<T>) -> Result<()> {
    let grid = a.grid;
    grid.call(&format!("herk({alpha:?}; {a:?}; {beta:?}; {c:?})"), || {
        c.check_non_unit("c")?;
        c.view.check("c", [a.rows(); 2], &a)?;
        let (a, c) =
            if c.uplo == Uplo::Lower { (a, c.view) } else { (a.conjugate(), c.view.transpose()) };
        multiply(T::from_real(alpha), [a, a], T::from_real(beta), c, Part::Lower)
    })
}

/// The elements of `C` that a product updates.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Whole,
    Lower,
}

/// Computes `C = α A Bᴴ + β C`, on all of `C` or its lower triangle.
fn multiply<T: Field>(
    alpha: T,
    [a, b]: [MatRef<T>; 2],
    beta: T,
    c: MatMut<T>,
    part: Part,
) -> Result<()> {
    let (queue, axes) = (c.grid.queue(), c.axes());
    let broadcasts = RefCell::new([
        PanelBroadcast::new(queue, a, c.rows)?,
        PanelBroadcast::new(queue, b, c.cols)?,
    ]);
    let inner = if alpha == T::ZERO { a.cols.leading(0) } else { a.cols };
    run_with_look_ahead(c, &Summa { alpha, factors: [a, b], beta, inner, axes, part, broadcasts })
}

/// The two panels of an update `L Rᴴ` to the trailing part of a matrix.
pub struct OuterProduct<T> {
    /// The rows of `L` that match this rank's trailing rows.
    pub left: MessageBuffer<T>,
    /// The rows of `R` that match this rank's trailing columns.
    pub right: MessageBuffer<T>,
}

impl<T: Field> OuterProduct<T> {
    /// Allocates panels of `width` columns for a matrix with these axes.
    pub fn new(queue: &Queue, [rows, cols]: [Axis; 2], width: usize) -> Result<Self> {
        Ok(Self {
            left: MessageBuffer::new(queue, rows.local_len(), width)?,
            right: MessageBuffer::new(queue, cols.local_len(), width)?,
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
        let (top, left) =
            (axes[0].local_len() - self.left.rows(), axes[1].local_len() - self.right.rows());
        for piece in lower_triangle_blocks(axes, first..first + c.cols()) {
            let (rows, cols, inner) = (piece.rows, piece.cols, 0..self.left.cols());
            let l = self.left.view().block(rows.start - top..rows.end - top, inner.clone())?;
            let r = self.right.view().block(cols.start - left..cols.end - left, inner)?;
            let c = c.rb_mut().block(rows, cols.start - first..cols.end - first)?;
            match piece.is_triangle {
                true => blas::herkx(queue, alpha, l, r, beta.real(), c.lower()),
                false => blas::gemm(queue, alpha, l, r.adjoint(), beta, c),
            }?;
        }
        Ok(())
    }
}

/// The steps of `C = α A Bᴴ + β C`.
struct Summa<'a, T> {
    alpha: T,
    /// `A` and `B`.
    factors: [MatRef<'a, T>; 2],
    beta: T,
    /// The columns of `A` and `B`, over which the sum runs. It is empty if `α` is zero.
    inner: Axis,
    /// The axes of `C`.
    axes: [Axis; 2],
    part: Part,
    broadcasts: RefCell<[PanelBroadcast<T>; 2]>,
}

impl<T: Field> BlockAlgorithm<T> for Summa<'_, T> {
    /// The step's two panels, and the factor of `C`: `β` in the first step, and one after it.
    type Panel = (OuterProduct<T>, T);

    /// Counts the blocks of the sum. An empty sum still takes one step, which applies `β`.
    fn step_count(&self) -> usize {
        self.inner.blocks().max(1)
    }

    fn new_panel(&self, queue: &Queue) -> Result<Self::Panel> {
        Ok((OuterProduct::new(queue, self.axes, self.inner.width())?, T::ONE))
    }

    /// Broadcasts `L = A(:, k)` to the rows of `C`, and `R = B(:, k)` to its columns.
    fn make_panel(
        &self,
        endpoint: Endpoint,
        step: usize,
        _: tessal_core::MatMut<T>,
        (factors, beta): &mut Self::Panel,
    ) -> Result<()> {
        *beta = if step == 0 { self.beta } else { T::ONE };
        let ([a, b], [broadcast_a, broadcast_b]) =
            (self.factors, &mut *self.broadcasts.borrow_mut());
        broadcast_a.broadcast(
            endpoint,
            a,
            [0..a.rows(), self.inner.block_range(step)],
            &mut factors.left,
        )?;
        broadcast_b.broadcast(
            endpoint,
            b,
            [0..b.rows(), self.inner.block_range(step)],
            &mut factors.right,
        )
    }

    /// `C = α L Rᴴ + β C`, by a local gemm, or by gemm and herkx on the blocks of a triangle.
    fn update(
        &self,
        queue: &Queue,
        (factors, beta): &Self::Panel,
        _: tessal_core::MatRef<T>,
        c: tessal_core::MatMut<T>,
        first: usize,
    ) -> Result<()> {
        if self.part == Part::Lower {
            return factors.add_lower(queue, [self.alpha, *beta], self.axes, c, first);
        }
        let right = factors.right.view().block(first..first + c.cols(), 0..factors.right.cols())?;
        blas::gemm(queue, self.alpha, factors.left.view(), right.adjoint(), *beta, c)
    }
}
