//! A panel of Householder reflectors, and the tree that makes them.
//!
//! Each rank of a column of the grid reduces its rows to a triangle, but for the panel's top square. The rank of that square
//! factors it over all the triangles. That stack has the panel's own `R` and `τ`, and its vectors become the panel's when each
//! rank multiplies its share by its own `Q`. So a rank sends and receives one square, and the reflectors are ordinary ones.

use std::ops::Range;

use tessal_core::blas::{Side, copy, fill, fill_triangle, gemm};
use tessal_core::internal::triangular_factor;
use tessal_core::lapack::{Transpose, geqrf, ormqr};
use tessal_core::{Field, MatMut, MatRef, Queue, Result};

use crate::axis::Axis;
use crate::rank::Rank;
use crate::slot::Slot;
use crate::sweep::Row;

/// `Q = I − V T Vᴴ`, which acts on the rows from `first` on.
pub struct Reflectors<T> {
    /// This rank's rows.
    pub v: Slot<T>,
    pub t: Slot<T>,
    rows: Axis,
    first: usize,
    products: Slot<T>,
    tau: Slot<T>,
}

impl<T: Field> Reflectors<T> {
    pub fn new(queue: &Queue, rows: Axis, width: usize) -> Result<Self> {
        let room = |rows| Slot::new(queue, rows, width);
        let (t, products, tau) = (room(width)?, room(width)?, Slot::new(queue, width, 1)?);
        Ok(Self { v: room(rows.held())?, t, rows, first: 0, products, tau })
    }

    /// Factors the columns `span` of a matrix from row `first` down. `source` is this rank's part of those columns.
    pub fn factor(
        &mut self,
        rank: Rank,
        tree: &mut Tree<T>,
        (cols, span): (Axis, Range<usize>),
        first: usize,
        source: MatMut<T>,
        tau: &mut [T],
    ) -> Result<()> {
        let (source, is_own) =
            (source.split_rows(self.rows.before(first))?.1, cols.owns(span.start));
        self.v.resize(source.rows(), span.len());
        if is_own {
            tree.factor(
                rank,
                first,
                self.v.load(rank, source.rb()),
                self.tau.resize(tau.len(), 1),
            )?;
            rank.work(|queue| copy(queue, self.v.view(), source));
            if self.rows.owns(first) {
                rank.work(|queue| self.tau.download(queue, tau));
            }
            rank.share(self.rows.group, self.rows.owner(first), tau)?;
        }
        rank.share(cols.group, cols.owner(span.start), tau)?;
        rank.broadcast(
            cols.group,
            cols.owner(span.start),
            self.v.resize(self.v.rows(), tau.len()),
        )?;
        self.complete(rank, first, tau)
    }

    /// Writes out the ones and zeros of a `V` that is as LAPACK stores it, and forms `T`.
    pub fn complete(&mut self, rank: Rank, first: usize, tau: &[T]) -> Result<()> {
        let (Self { v, t, rows, products, .. }, width) = (&mut *self, tau.len());
        products.resize(width, width);
        rank.work(|queue| {
            if rows.owns(first) {
                fill_triangle(queue, T::ZERO, v.view_mut().split_rows(width)?.0.upper())?;
                fill(queue, T::ONE, v.view_mut().diagonal())?;
            }
            gemm(queue, T::ONE, v.view().adjoint(), v.view(), T::ZERO, products.view_mut())
        });
        rank.sum(rows.group, rows.owner(first), products, t)?;
        self.t.resize(width, width);
        self.first = first;
        rank.work(|queue| {
            self.tau.upload(queue, tau)?;
            triangular_factor(queue, self.products.view_mut(), self.tau.view(), self.t.view_mut())
        });
        Ok(())
    }

    /// Makes `T Vᴴ C`, or `Tᴴ Vᴴ C`, ready on all ranks of a column of the grid.
    pub fn prepare(
        &self,
        rank: Rank,
        adjoint: bool,
        c: MatRef<T>,
        Row { ready, spare }: &mut Row<T>,
    ) -> Result<()> {
        let (c, width) = (c.split_rows(self.rows.before(self.first))?.1, self.t.cols());
        spare.resize(width, c.cols());
        rank.work(|queue| {
            gemm(queue, T::ONE, self.v.view().adjoint(), c, T::ZERO, spare.view_mut())
        });
        rank.sum(self.rows.group, self.rows.owner(self.first), spare, ready)?;
        let (t, ready) = (
            if adjoint { self.t.view().adjoint() } else { self.t.view() },
            ready.resize(width, c.cols()),
        );
        rank.work(|queue| gemm(queue, T::ONE, t, spare.view(), T::ZERO, ready.view_mut()));
        Ok(())
    }

    /// Finishes `C = Q C`, or `C = Qᴴ C`, from what is ready.
    pub fn update(&self, queue: &Queue, ready: MatRef<T>, c: MatMut<T>) -> Result<()> {
        gemm(
            queue,
            -T::ONE,
            self.v.view(),
            ready,
            T::ONE,
            c.split_rows(self.rows.before(self.first))?.1,
        )
    }
}

pub struct Tree<T> {
    rows: Axis,
    stack: Slot<T>,
    square: Slot<T>,
    product: Slot<T>,
    tau: Slot<T>,
}

impl<T: Field> Tree<T> {
    pub fn new(queue: &Queue, rows: Axis, width: usize) -> Result<Self> {
        let room = |height| Slot::new(queue, if rows.group.size > 1 { height } else { 0 }, width);
        let (stack, tau) = (room((1 + rows.group.size) * width)?, Slot::new(queue, width, 1)?);
        Ok(Self { rows, stack, square: room(width)?, product: room(rows.held())?, tau })
    }

    /// Factors the panel from row `first` down, whose top square lies in one block. Only its rank gets `tau`.
    fn factor(
        &mut self,
        rank: Rank,
        first: usize,
        own: &mut Slot<T>,
        tau: &mut Slot<T>,
    ) -> Result<()> {
        let Self { rows, stack, square, product, tau: own_tau } = self;
        let (group, root, width) = (rows.group, rows.owner(first), own.cols());
        if group.size == 1 || rows.len - first <= width {
            if rows.owns(first) {
                rank.work(|queue| geqrf(queue, own.view_mut(), tau.view_mut()));
            }
            return Ok(());
        }
        let (top, mut lower) =
            own.view_mut().split_rows(if rows.owns(first) { width } else { 0 })?;
        let steps = lower.rows().min(width);
        square.resize(width, width);
        own_tau.resize(steps, 1);
        rank.work(|queue| {
            geqrf(queue, lower.rb_mut(), own_tau.view_mut())?;
            fill(queue, T::ZERO, square.view_mut())?;
            copy(
                queue,
                lower.rb().split_rows(steps)?.0.upper(),
                square.view_mut().split_rows(steps)?.0,
            )
        });

        if rows.owns(first) {
            let parts = || {
                group
                    .places_from(root)
                    .zip(1..)
                    .map(|(place, part)| (place, part * width..(part + 1) * width))
            };
            stack.resize((1 + group.size) * width, width);
            for (place, part) in parts() {
                if place != root {
                    rank.receive(group.rank_at(place), square)?;
                }
                rank.work(|queue| {
                    copy(queue, square.view(), stack.view_mut().block(part, 0..width)?)
                });
            }
            rank.work(|queue| {
                copy(queue, top.rb(), stack.view_mut().split_rows(width)?.0)?;
                geqrf(queue, stack.view_mut(), tau.view_mut())?;
                copy(queue, stack.view().split_rows(width)?.0, top)
            });
            for (place, part) in parts().skip(1) {
                rank.send(
                    group.rank_at(place),
                    square.load(rank, stack.view().block(part, 0..width)?),
                )?;
            }
            square.load(rank, stack.view().block(width..2 * width, 0..width)?);
        } else {
            rank.send(group.rank_at(root), square)?;
            rank.receive(group.rank_at(root), square)?;
        }

        // V = Q [Z; 0]
        product.resize(lower.rows(), width);
        rank.work(|queue| {
            fill(queue, T::ZERO, product.view_mut())?;
            copy(
                queue,
                square.view().split_rows(steps)?.0,
                product.view_mut().split_rows(steps)?.0,
            )?;
            ormqr(
                queue,
                Side::Left,
                Transpose::No,
                lower.rb().split_cols(steps)?.0,
                own_tau.view(),
                product.view_mut(),
            )?;
            copy(queue, product.view(), lower)
        });
        Ok(())
    }
}
