//! The QR of one panel by a reduction tree (TSQR), in place of ScaLAPACK's `pdgeqr2`.
//!
//! Each rank of a column of the grid reduces its rows, but for the panel's top square, to a
//! triangle. The rank that holds the top square stacks it on all the triangles, and factors that
//! stack. The stack has the same `R` and `τ` as the panel, and its reflectors become the panel's
//! when each rank multiplies its share by its local `Q`. So a rank sends and receives one square,
//! and the result is ordinary Householder reflectors.

use tessal_core::blas::{Side, copy, fill};
use tessal_core::lapack::{Transpose, geqrf, ormqr};
use tessal_core::{Field, Queue, Result};

use crate::axis::Axis;
use crate::endpoint::Endpoint;
use crate::message_buffer::MessageBuffer;

/// The scratch for factoring panels.
pub struct Tsqr<T> {
    rows: Axis,
    /// The top square over each rank's triangle.
    stack: MessageBuffer<T>,
    /// This rank's triangle, and later its share `Z` of the stack's reflectors.
    square: MessageBuffer<T>,
    /// This rank's rows of `V`, while they are formed.
    product: MessageBuffer<T>,
    /// The `τ` of this rank's local QR.
    tau: MessageBuffer<T>,
}

impl<T: Field> Tsqr<T> {
    pub fn new(queue: &Queue, rows: Axis, width: usize) -> Result<Self> {
        let new_buffer =
            |height| MessageBuffer::new(queue, if rows.group.size > 1 { height } else { 0 }, width);
        let (stack, tau) =
            (new_buffer((1 + rows.group.size) * width)?, MessageBuffer::new(queue, width, 1)?);
        Ok(Self {
            rows,
            stack,
            square: new_buffer(width)?,
            product: new_buffer(rows.local_len())?,
            tau,
        })
    }

    /// Factors the panel from row `first` down, whose top square lies in one block. Only the rank
    /// that holds that square gets `tau`.
    pub fn factor(
        &mut self,
        endpoint: Endpoint,
        first: usize,
        local_panel: &mut MessageBuffer<T>,
        tau: &mut MessageBuffer<T>,
    ) -> Result<()> {
        let Self { rows, stack, square, product, tau: local_tau } = self;
        let (group, root, width) = (rows.group, rows.owner(first), local_panel.cols());
        if group.size == 1 || rows.len - first <= width {
            if rows.owns(first) {
                endpoint.compute(|queue| geqrf(queue, local_panel.view_mut(), tau.view_mut()));
            }
            return Ok(());
        }
        let (top, mut lower) =
            local_panel.view_mut().split_rows(if rows.owns(first) { width } else { 0 })?;
        // A_local = Q_local [R_local; 0]
        let steps = lower.rows().min(width);
        square.resize(width, width);
        local_tau.resize(steps, 1);
        endpoint.compute(|queue| {
            geqrf(queue, lower.rb_mut(), local_tau.view_mut())?;
            fill(queue, T::ZERO, square.view_mut())?;
            copy(
                queue,
                lower.rb().split_rows(steps)?.0.upper(),
                square.view_mut().split_rows(steps)?.0,
            )
        });

        if rows.owns(first) {
            // [top; R_0; R_1; …] = Q [R; 0], whose reflectors have a square Z for each rank
            let parts = || {
                group
                    .places_from(root)
                    .zip(1..)
                    .map(|(place, part)| (place, part * width..(part + 1) * width))
            };
            stack.resize((1 + group.size) * width, width);
            for (place, part) in parts() {
                if place != root {
                    endpoint.receive(group.rank_at(place), square)?;
                }
                endpoint.compute(|queue| {
                    copy(queue, square.view(), stack.view_mut().block(part, 0..width)?)
                });
            }
            endpoint.compute(|queue| {
                copy(queue, top.rb(), stack.view_mut().split_rows(width)?.0)?;
                geqrf(queue, stack.view_mut(), tau.view_mut())?;
                copy(queue, stack.view().split_rows(width)?.0, top)
            });
            for (place, part) in parts().skip(1) {
                endpoint.send(
                    group.rank_at(place),
                    square.load(endpoint, stack.view().block(part, 0..width)?),
                )?;
            }
            square.load(endpoint, stack.view().block(width..2 * width, 0..width)?);
        } else {
            endpoint.send(group.rank_at(root), square)?;
            endpoint.receive(group.rank_at(root), square)?;
        }

        // V_local = Q_local [Z; 0]
        product.resize(lower.rows(), width);
        endpoint.compute(|queue| {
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
                local_tau.view(),
                product.view_mut(),
            )?;
            copy(queue, product.view(), lower)
        });
        Ok(())
    }
}
