//! A distributed panel of Householder reflectors in compact WY form: ScaLAPACK's `pdlarft` and
//! `pdlarfb`.

use std::ops::Range;

use tessal_core::blas::{copy, fill, fill_triangle, gemm};
use tessal_core::lapack::Transpose;
use tessal_core::lapack::auxiliary::larft_from_gram;
use tessal_core::{Field, MatMut, MatRef, Queue, Result};

use super::tsqr::Tsqr;
use crate::axis::Axis;
use crate::endpoint::Endpoint;
use crate::look_ahead::BlockRow;
use crate::message_buffer::MessageBuffer;

/// The block reflector `Q = I − V T Vᴴ`, which acts on the global rows from `first` on.
pub struct Reflectors<T> {
    /// This rank's rows of `V`.
    pub v: MessageBuffer<T>,
    /// The triangular factor `T`, whole on every rank.
    pub t: MessageBuffer<T>,
    rows: Axis,
    first: usize,
    /// Scratch for `Vᴴ V`.
    gram: MessageBuffer<T>,
    tau: MessageBuffer<T>,
}

impl<T: Field> Reflectors<T> {
    /// Allocates for panels of up to `width` reflectors.
    pub fn new(queue: &Queue, rows: Axis, width: usize) -> Result<Self> {
        let new_buffer = |rows| MessageBuffer::new(queue, rows, width);
        let (t, gram, tau) =
            (new_buffer(width)?, new_buffer(width)?, MessageBuffer::new(queue, width, 1)?);
        Ok(Self { v: new_buffer(rows.local_len())?, t, rows, first: 0, gram, tau })
    }

    /// Factors the global columns `span` of a matrix from row `first` down, and gives every rank its
    /// rows of `V`, with `T` and `tau`. `source` is this rank's part of those columns, and is
    /// overwritten by `R` and the reflectors.
    #[allow(clippy::too_many_arguments, reason = "a panel has a position on both axes")]
    pub fn factor(
        &mut self,
        endpoint: Endpoint,
        tsqr: &mut Tsqr<T>,
        cols: Axis,
        span: Range<usize>,
        first: usize,
        source: MatMut<T>,
        tau: &mut [T],
    ) -> Result<()> {
        let (source, is_owner) =
            (source.split_rows(self.rows.count_before(first))?.1, cols.owns(span.start));
        self.v.resize(source.rows(), span.len());
        if is_owner {
            tsqr.factor(
                endpoint,
                first,
                self.v.load(endpoint, source.rb()),
                self.tau.resize(tau.len(), 1),
            )?;
            endpoint.compute(|queue| copy(queue, self.v.view(), source));
            if self.rows.owns(first) {
                endpoint.compute(|queue| self.tau.download(queue, tau));
            }
            endpoint.broadcast_host(self.rows.group, self.rows.owner(first), tau)?;
        }
        endpoint.broadcast_host(cols.group, cols.owner(span.start), tau)?;
        endpoint.broadcast(
            cols.group,
            cols.owner(span.start),
            self.v.resize(self.v.rows(), tau.len()),
        )?;
        self.complete(endpoint, first, tau)
    }

    /// Writes out the ones and zeros that LAPACK's storage of `V` implies, and forms `T` from
    /// `Vᴴ V` (`pdlarft`).
    pub fn complete(&mut self, endpoint: Endpoint, first: usize, tau: &[T]) -> Result<()> {
        let (Self { v, t, rows, gram, .. }, width) = (&mut *self, tau.len());
        gram.resize(width, width);
        endpoint.compute(|queue| {
            if rows.owns(first) {
                fill_triangle(queue, T::ZERO, v.view_mut().split_rows(width)?.0.upper())?;
                fill(queue, T::ONE, v.view_mut().diagonal())?;
            }
            gemm(queue, T::ONE, v.view().adjoint(), v.view(), T::ZERO, gram.view_mut())
        });
        endpoint.all_reduce(rows.group, rows.owner(first), gram, t)?;
        self.t.resize(width, width);
        self.first = first;
        endpoint.compute(|queue| {
            self.tau.upload(queue, tau)?;
            larft_from_gram(queue, self.gram.view_mut(), self.tau.view(), self.t.view_mut())
        });
        Ok(())
    }

    /// Leaves `W = T Vᴴ C`, or for the adjoint `W = Tᴴ Vᴴ C`, in `ready` on all ranks of a column
    /// of the grid.
    pub fn prepare(
        &self,
        endpoint: Endpoint,
        transpose: Transpose,
        c: MatRef<T>,
        BlockRow { ready, spare }: &mut BlockRow<T>,
    ) -> Result<()> {
        let (c, width) = (c.split_rows(self.rows.count_before(self.first))?.1, self.t.cols());
        spare.resize(width, c.cols());
        endpoint.compute(|queue| {
            gemm(queue, T::ONE, self.v.view().adjoint(), c, T::ZERO, spare.view_mut())
        });
        endpoint.all_reduce(self.rows.group, self.rows.owner(self.first), spare, ready)?;
        let (t, ready) = (
            if transpose == Transpose::No { self.t.view() } else { self.t.view().adjoint() },
            ready.resize(width, c.cols()),
        );
        endpoint.compute(|queue| gemm(queue, T::ONE, t, spare.view(), T::ZERO, ready.view_mut()));
        Ok(())
    }

    /// Computes `C -= V W` from the `W` of [`prepare`](Self::prepare), which completes `C = Q C` or
    /// `C = Qᴴ C`.
    pub fn update(&self, queue: &Queue, ready: MatRef<T>, c: MatMut<T>) -> Result<()> {
        gemm(
            queue,
            -T::ONE,
            self.v.view(),
            ready,
            T::ONE,
            c.split_rows(self.rows.count_before(self.first))?.1,
        )
    }
}
