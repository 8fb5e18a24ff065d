//! Products with a `Q` that is stored as reflectors.

use std::cell::RefCell;

use tessal_core::blas::Side;
use tessal_core::internal::require;
use tessal_core::lapack::Transpose;
use tessal_core::{Field, Queue, Result, Scalar};

use super::range::{bring_into_range, multiply};
use super::reflectors::Reflectors;
use crate::axis::Axis;
use crate::blas::on_the_left;
use crate::rank::Rank;
use crate::spread::Spreader;
use crate::sweep::{Row, Steps, sweep};
use crate::{MatMut, MatRef};

/// Multiplies `C` from a side by the `Q` of [`geqrf`](super::geqrf()), or by its transpose or adjoint.
///
/// `v` is the first columns of the factored matrix, one for each of `tau`.
#[doc(alias("psormqr", "pdormqr", "pcunmqr", "pzunmqr", "unmqr"))]
pub fn ormqr<T: Field>(
    side: Side,
    transpose: Transpose,
    v: MatRef<T>,
    tau: &[T],
    c: MatMut<T>,
) -> Result<()> {
    let grid = c.grid;
    grid.call(&format!("ormqr({side:?}; {transpose:?}; {v:?}; {c:?})"), || {
        let (order, k) = (v.rows(), v.cols());
        require!(k <= order, "v", "it has {k} reflectors, but their length is only {order}");
        require!(tau.len() == k, "tau", "it has {} elements, but must have {k}", tau.len());
        let mut c = on_the_left(side, "c", order, c, &v)?;
        // C Q = (Qᵀ Cᵀ)ᵀ, and Qᵀ is the adjoint of the Q of the conjugate reflectors.
        let right = side == Side::Right;
        let (v, tau) = match (transpose == Transpose::Yes) != right {
            true => (v.conjugate(), conjugates(tau)),
            false => (v, tau.to_vec()),
        };
        let (rows, spreader) = (c.rows, RefCell::new(Spreader::new(grid.queue(), v, c.rows)?));
        let factor = bring_into_range(c.rb_mut())?;
        sweep(
            c.rb_mut(),
            &Product { v, tau, adjoint: (transpose != Transpose::No) != right, rows, spreader },
        )?;
        multiply(T::Real::ONE / factor, c, 0..order)
    })
}

pub fn conjugates<T: Field>(values: &[T]) -> Vec<T> {
    values.iter().map(|value| value.conjugate()).collect()
}

struct Product<'a, T> {
    v: MatRef<'a, T>,
    tau: Vec<T>,
    adjoint: bool,
    /// Those of `C`.
    rows: Axis,
    spreader: RefCell<Spreader<T>>,
}

impl<T: Field> Steps<T> for Product<'_, T> {
    type Panel = Reflectors<T>;

    fn count(&self) -> usize {
        self.v.cols.blocks()
    }

    fn height(&self) -> usize {
        self.v.cols.width()
    }

    fn new_panel(&self, queue: &Queue) -> Result<Reflectors<T>> {
        Reflectors::new(queue, self.rows, self.height())
    }

    fn make_panel(
        &self,
        rank: Rank,
        step: usize,
        _: tessal_core::MatMut<T>,
        q: &mut Reflectors<T>,
    ) -> Result<()> {
        let span = self.v.cols.span(if self.adjoint { step } else { self.count() - 1 - step });
        self.spreader.borrow_mut().spread(
            rank,
            self.v,
            [span.start..self.rows.len, span.clone()],
            &mut q.v,
        )?;
        q.complete(rank, span.start, &self.tau[span])
    }

    fn prepare(
        &self,
        rank: Rank,
        q: &Reflectors<T>,
        c: tessal_core::MatMut<T>,
        row: &mut Row<T>,
    ) -> Result<()> {
        q.prepare(rank, self.adjoint, c.rb(), row)
    }

    fn update(
        &self,
        queue: &Queue,
        q: &Reflectors<T>,
        row: tessal_core::MatRef<T>,
        c: tessal_core::MatMut<T>,
        _: usize,
    ) -> Result<()> {
        q.update(queue, row, c)
    }
}
