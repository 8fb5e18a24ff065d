//! Getting a panel to the ranks that need its rows.

use std::ops::Range;

use tessal_core::{Field, Queue, Result};

use crate::MatRef;
use crate::axis::Axis;
use crate::rank::Rank;
use crate::runs::Runs;
use crate::slot::Slot;

/// Room for taking the panels of one matrix to the rows of another.
pub struct Spreader<T> {
    to: Axis,
    /// The panel as it lies, and a message, if the two are dealt out in different directions.
    turning: Option<[Slot<T>; 2]>,
}

impl<T: Field> Spreader<T> {
    pub fn new(queue: &Queue, from: MatRef<T>, to: Axis) -> Result<Self> {
        let room = |rows| Slot::new(queue, rows, from.cols.width());
        let turning = if from.rows.group == to.group {
            None
        } else {
            Some([room(from.rows.held())?, room(message_rows(from.rows, to))?])
        };
        Ok(Self { to, turning })
    }

    /// Gives each rank its rows of a panel that lies in one block of columns.
    pub fn spread(
        &mut self,
        rank: Rank,
        from: MatRef<T>,
        [rows, cols]: [Range<usize>; 2],
        out: &mut Slot<T>,
    ) -> Result<()> {
        let along = |slot: &mut Slot<T>| {
            let own = from.rows.local(rows.clone());
            slot.resize(own.len(), cols.len());
            if from.cols.owns(cols.start) {
                slot.load(rank, from.local.block(own, from.cols.local(cols.clone()))?);
            }
            rank.broadcast(from.cols.group, from.cols.owner(cols.start), slot)
        };
        let Some([whole, message]) = &mut self.turning else { return along(out) };
        along(whole)?;
        turn(rank, (whole, from.rows), (out, self.to), rows, message)
    }
}

/// The room that [`turn`] needs.
pub fn message_rows(from: Axis, to: Axis) -> usize {
    if from.group.size > 1 { to.held() } else { 0 }
}

/// Takes a panel whose `rows` are dealt out in one direction of the grid, and repeated in the other, to the other way round.
pub fn turn<T: Field>(
    rank: Rank,
    (panel, from): (&Slot<T>, Axis),
    (out, to): (&mut Slot<T>, Axis),
    rows: Range<usize>,
    message: &mut Slot<T>,
) -> Result<()> {
    out.resize(to.local(rows.clone()).len(), panel.cols());
    if from.group.size == 1 {
        rank.work(|queue| Runs::common(from, to, rows).copy(queue, panel.view(), out.view_mut()));
        return Ok(());
    }
    for place in 0..from.group.size {
        let (runs, is_own) =
            (Runs::common(from.at(place), to, rows.clone()), place == from.group.place());
        let [pack, unpack] = runs.through_message();
        message.resize(runs.len(), panel.cols());
        if is_own {
            rank.work(|queue| pack.copy(queue, panel.view(), message.view_mut()));
        }
        rank.broadcast(from.group, place, message)?;
        let (runs, source) = if is_own { (&runs, panel) } else { (&unpack, &*message) };
        rank.work(|queue| runs.copy(queue, source.view(), out.view_mut()));
    }
    Ok(())
}
