//! Broadcasting a panel, which is part of one block column, to the ranks that need its rows.

use std::ops::Range;

use tessal_core::{Field, Queue, Result};

use crate::MatRef;
use crate::axis::Axis;
use crate::endpoint::Endpoint;
use crate::message_buffer::MessageBuffer;
use crate::runs::Runs;

/// The scratch for sending the panels of one matrix to the ranks that hold the same rows of
/// another.
pub struct PanelBroadcast<T> {
    /// How the receiving matrix deals out those rows.
    to: Axis,
    /// Buffers for the panel in its source layout and for a message. They are needed only if the
    /// two matrices are dealt out along different directions of the grid.
    staging: Option<[MessageBuffer<T>; 2]>,
}

impl<T: Field> PanelBroadcast<T> {
    /// Allocates the scratch for panels of `from`.
    pub fn new(queue: &Queue, from: MatRef<T>, to: Axis) -> Result<Self> {
        let new_buffer = |rows| MessageBuffer::new(queue, rows, from.cols.width());
        let staging = if from.rows.group == to.group {
            None
        } else {
            Some([new_buffer(from.rows.local_len())?, new_buffer(message_rows(from.rows, to))?])
        };
        Ok(Self { to, staging })
    }

    /// Leaves in `out` this rank's rows of the panel `from(rows, cols)`, where `cols` lie in one
    /// block.
    pub fn broadcast(
        &mut self,
        endpoint: Endpoint,
        from: MatRef<T>,
        [rows, cols]: [Range<usize>; 2],
        out: &mut MessageBuffer<T>,
    ) -> Result<()> {
        let broadcast_from_owner = |buffer: &mut MessageBuffer<T>| {
            let local_rows = from.rows.local(rows.clone());
            buffer.resize(local_rows.len(), cols.len());
            if from.cols.owns(cols.start) {
                buffer.load(endpoint, from.local.block(local_rows, from.cols.local(cols.clone()))?);
            }
            endpoint.broadcast(from.cols.group, from.cols.owner(cols.start), buffer)
        };
        let Some([whole, message]) = &mut self.staging else { return broadcast_from_owner(out) };
        broadcast_from_owner(whole)?;
        redistribute_panel(endpoint, whole, from.rows, out, self.to, rows, message)
    }
}

/// Returns the rows that the `message` of [`redistribute_panel`] needs.
pub fn message_rows(from: Axis, to: Axis) -> usize {
    if from.group.size > 1 { to.local_len() } else { 0 }
}

/// Copies a `panel` whose `rows` are dealt out along one direction of the grid, and replicated
/// along the other, to `out`, for which the two directions are exchanged. An update such as `A Aᴴ`
/// needs its panel both ways.
pub fn redistribute_panel<T: Field>(
    endpoint: Endpoint,
    panel: &MessageBuffer<T>,
    from: Axis,
    out: &mut MessageBuffer<T>,
    to: Axis,
    rows: Range<usize>,
    message: &mut MessageBuffer<T>,
) -> Result<()> {
    out.resize(to.local(rows.clone()).len(), panel.cols());
    if from.group.size == 1 {
        endpoint.compute(|queue| {
            Runs::common(from, to, rows).copy(queue, panel.view(), out.view_mut())
        });
        return Ok(());
    }
    for place in 0..from.group.size {
        let (runs, is_owner) =
            (Runs::common(from.at(place), to, rows.clone()), place == from.group.place());
        let [pack, unpack] = runs.through_message();
        message.resize(runs.len(), panel.cols());
        if is_owner {
            endpoint.compute(|queue| pack.copy(queue, panel.view(), message.view_mut()));
        }
        endpoint.broadcast(from.group, place, message)?;
        let (runs, source) = if is_owner { (&runs, panel) } else { (&unpack, &*message) };
        endpoint.compute(|queue| runs.copy(queue, source.view(), out.view_mut()));
    }
    Ok(())
}
