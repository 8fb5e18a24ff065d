//! Products with a `Q` that is stored as reflectors, as in ScaLAPACK's `pdormqr`.

use std::cell::RefCell;

use tessal_core::blas::Side;
use tessal_core::lapack::Transpose;
use tessal_core::require;
use tessal_core::{Field, Queue, Result, Scalar};

use super::reflectors::Reflectors;
use super::scaling::{bring_into_range, multiply};
use crate::axis::Axis;
use crate::blas::on_the_left;
use crate::endpoint::Endpoint;
use crate::look_ahead::{BlockAlgorithm, BlockRow, run_with_look_ahead};
use crate::panel_broadcast::PanelBroadcast;
use crate::{MatMut, MatRef};

/// Multiplies `C` from a side by the `Q` of [`geqrf`](super::geqrf()), or by its transpose or adjoint.
///
/// `v` is the first columns of the factored matrix, one for each of `tau`.
#[doc(alias("psormqr", "pdormqr", "pcunmqr", "pzunmqr", "unmqr"))]
#[inline(never)]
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
        let is_right = side == Side::Right;
        let (v, tau) = match (transpose == Transpose::Yes) != is_right {
            true => (v.conjugate(), conjugates(tau)),
            false => (v, tau.to_vec()),
        };
        let (rows, broadcast) =
            (c.rows, RefCell::new(PanelBroadcast::new(grid.queue(), v, c.rows)?));
        let factor = bring_into_range(c.rb_mut())?;
        run_with_look_ahead(
            c.rb_mut(),
            &ApplyQ { v, tau, adjoint: (transpose != Transpose::No) != is_right, rows, broadcast },
        )?;
        multiply(T::Real::ONE / factor, c, 0..order)
    })
}

/// Returns the complex conjugate of each value.
pub fn conjugates<T: Field>(values: &[T]) -> Vec<T> {
    values.iter().map(|value| value.conjugate()).collect()
}

/// The steps of `C = Q C`, which takes the panels from last to first, or of `C = Qᴴ C` if
/// `adjoint`.
struct ApplyQ<'a, T> {
    v: MatRef<'a, T>,
    tau: Vec<T>,
    adjoint: bool,
    /// The row axis of `C`.
    rows: Axis,
    broadcast: RefCell<PanelBroadcast<T>>,
}

impl<T: Field> BlockAlgorithm<T> for ApplyQ<'_, T> {
    type Panel = Reflectors<T>;

    fn step_count(&self) -> usize {
        self.v.cols.blocks()
    }

    fn block_row_height(&self) -> usize {
        self.v.cols.width()
    }

    fn new_panel(&self, queue: &Queue) -> Result<Reflectors<T>> {
        Reflectors::new(queue, self.rows, self.block_row_height())
    }

    /// Broadcasts a panel `V` of reflectors to the rows of `C`, and forms its `T` (`pdlarft`).
    fn make_panel(
        &self,
        endpoint: Endpoint,
        step: usize,
        _: tessal_core::MatMut<T>,
        q: &mut Reflectors<T>,
    ) -> Result<()> {
        let span =
            self.v.cols.block_range(if self.adjoint { step } else { self.step_count() - 1 - step });
        self.broadcast.borrow_mut().broadcast(
            endpoint,
            self.v,
            [span.start..self.rows.len, span.clone()],
            &mut q.v,
        )?;
        q.complete(endpoint, span.start, &self.tau[span])
    }

    /// `W = T Vᴴ C` or `W = Tᴴ Vᴴ C`, the first half of `pdlarfb`.
    fn prepare(
        &self,
        endpoint: Endpoint,
        q: &Reflectors<T>,
        c: tessal_core::MatMut<T>,
        row: &mut BlockRow<T>,
    ) -> Result<()> {
        let transpose = if self.adjoint { Transpose::Adjoint } else { Transpose::No };
        q.prepare(endpoint, transpose, c.rb(), row)
    }

    /// `C -= V W`, the second half of `pdlarfb`.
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
