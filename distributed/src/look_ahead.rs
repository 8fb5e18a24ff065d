//! The right-looking loop with look-ahead that products, solves and factorizations share.
//!
//! Each step broadcasts a panel along the rows of the grid, prepares a block row within each column
//! of the grid, and then updates the target matrix with no communication. The next panel is made
//! and sent during that update. Where preparing communicates, the target's columns are taken in two
//! halves, and each is prepared while the other is updated.

use std::ops::Range;

use tessal_core::{Field, MatMut, MatRef, Queue, Result};

use crate::axis::Axis;
use crate::endpoint::Endpoint;
use crate::message_buffer::MessageBuffer;

/// The block row that a step has prepared for some local columns, such as `U12` in LU.
pub struct BlockRow<T> {
    /// The block row, which every rank in a column of the grid has.
    pub ready: MessageBuffer<T>,
    /// Scratch of the same capacity.
    pub spare: MessageBuffer<T>,
}

/// The steps of a blocked algorithm. Every view that they get has all local rows of the target, and
/// some of its local columns.
pub trait BlockAlgorithm<T: Field> {
    /// What a step broadcasts along the rows of the grid.
    type Panel;

    /// Returns the number of panels.
    fn step_count(&self) -> usize;

    /// Returns the most rows that [`prepare`](Self::prepare) makes, or 0 if there is nothing to
    /// prepare.
    fn block_row_height(&self) -> usize {
        0
    }

    /// Returns the global columns of the target that become a step's panel in a factorization. The
    /// step updates only the columns after them.
    fn panel_source(&self, _step: usize) -> Range<usize> {
        0..0
    }

    /// Allocates a panel that can serve any step.
    fn new_panel(&self, queue: &Queue) -> Result<Self::Panel>;

    /// Makes a step's panel and broadcasts it. `source` is this rank's part of the columns
    /// that [`panel_source`](Self::panel_source) names.
    fn make_panel(
        &self,
        endpoint: Endpoint,
        step: usize,
        source: MatMut<T>,
        panel: &mut Self::Panel,
    ) -> Result<()>;

    /// Makes the block row for the columns `c`. It may communicate only with the ranks that hold
    /// the same columns.
    fn prepare(
        &self,
        _: Endpoint,
        _: &Self::Panel,
        c: MatMut<T>,
        row: &mut BlockRow<T>,
    ) -> Result<()> {
        row.ready.resize(0, c.cols());
        Ok(())
    }

    /// Updates the columns `c`, which start at the local column `first`, from the panel and their
    /// block row. It must not communicate.
    fn update(
        &self,
        queue: &Queue,
        panel: &Self::Panel,
        row: MatRef<T>,
        c: MatMut<T>,
        first: usize,
    ) -> Result<()>;

    /// Applies a step to the columns before its panel, as LU does with its row interchanges. It may
    /// communicate as [`prepare`](Self::prepare) may.
    fn update_finished(
        &self,
        _: Endpoint,
        _: &Self::Panel,
        _: MatMut<T>,
        _: &mut BlockRow<T>,
    ) -> Result<()> {
        Ok(())
    }
}

/// The local columns at which one step divides the target.
struct StepColumns {
    /// The first column that the step updates.
    start: usize,
    /// The end of the columns that become the next panel, which are updated first.
    next: usize,
    /// The start of the far half, which is `next` if there are no halves.
    middle: usize,
}

impl StepColumns {
    /// The far half starts at a multiple of this many columns.
    const ALIGNMENT: usize = 8;

    /// Takes the global columns at which this step's panel and the next step's end.
    fn new(cols: Axis, panel_ends: [usize; 2], in_halves: bool) -> Self {
        let [start, next] = panel_ends.map(|end| cols.count_before(end));
        let len = cols.local_len();
        let middle = if in_halves {
            next.midpoint(len).next_multiple_of(Self::ALIGNMENT).min(len)
        } else {
            next
        };
        Self { start, next, middle }
    }
}

/// Runs all steps of an algorithm on `target`, making each panel during the update before it.
pub fn run_with_look_ahead<T: Field, S: BlockAlgorithm<T>>(
    target: crate::MatMut<T>,
    algorithm: &S,
) -> Result<()> {
    let crate::View { grid, rows, cols, local: mut c } = target;
    let (queue, step_count, len) = (grid.queue(), algorithm.step_count(), c.cols());
    if step_count == 0 {
        return Ok(());
    }
    let new_buffer = || MessageBuffer::new(queue, algorithm.block_row_height(), len);
    // The block rows of the near columns, `start..middle`, and of the far ones after them.
    let (mut near, mut far) = (
        BlockRow { ready: new_buffer()?, spare: new_buffer()? },
        BlockRow { ready: new_buffer()?, spare: new_buffer()? },
    );
    let (mut panel, mut next_panel) = (algorithm.new_panel(queue)?, algorithm.new_panel(queue)?);
    let in_halves = algorithm.block_row_height() > 0 && rows.group.size > 1;
    let bounds = |step: usize| {
        let panel_ends =
            [step, step + 1].map(|step| algorithm.panel_source(step.min(step_count - 1)).end);
        StepColumns::new(cols, panel_ends, in_halves)
    };
    grid.communicate(|endpoint| {
        algorithm.make_panel(endpoint, 0, c.rb_mut().split_cols(bounds(0).start)?.0, &mut panel)?;
        if in_halves {
            algorithm.prepare(
                endpoint,
                &panel,
                c.rb_mut().split_cols(bounds(0).middle)?.1,
                &mut far,
            )?;
        }
        for step in 0..step_count {
            let StepColumns { start, next, middle } = bounds(step);
            let is_last = step + 1 == step_count;
            let (left, mut right) = c.rb_mut().split_cols(middle)?;
            let (done, mut left) = left.split_cols(start)?;
            let mut finished =
                done.split_cols(cols.count_before(algorithm.panel_source(step).start))?.0;
            let update = |endpoint: Endpoint, row: MatRef<T>, c: MatMut<T>, first| {
                endpoint.compute(|queue| algorithm.update(queue, &panel, row, c, first));
            };
            // Urgent: update the next panel's columns, and make that panel. Bulk: update the far
            // columns.
            endpoint.overlap(
                next > start || algorithm.panel_source(step).is_empty(),
                &mut |endpoint| {
                    algorithm.prepare(endpoint, &panel, left.rb_mut(), &mut near)?;
                    let mut source = left.rb_mut().split_cols(next - start)?.0;
                    update(
                        endpoint,
                        near.ready.view().split_cols(next - start)?.0,
                        source.rb_mut(),
                        start,
                    );
                    if is_last {
                        Ok(())
                    } else {
                        algorithm.make_panel(endpoint, step + 1, source, &mut next_panel)
                    }
                },
                &mut |endpoint| {
                    if !in_halves {
                        algorithm.prepare(endpoint, &panel, right.rb_mut(), &mut far)?;
                    }
                    update(endpoint, far.ready.view(), right.rb_mut(), middle);
                    if in_halves {
                        Ok(())
                    } else {
                        algorithm.update_finished(endpoint, &panel, finished.rb_mut(), &mut far)
                    }
                },
            )?;
            if in_halves {
                // Urgent: prepare the far half for the next step. Bulk: update the rest of the near
                // half.
                let mut right = right.split_cols(bounds(step + 1).middle - middle)?.1;
                let (row, mut left) = (
                    near.ready.view().split_cols(next - start)?.1,
                    left.split_cols(next - start)?.1,
                );
                endpoint.overlap(
                    true,
                    &mut |endpoint| {
                        algorithm.update_finished(endpoint, &panel, finished.rb_mut(), &mut far)?;
                        if is_last {
                            Ok(())
                        } else {
                            algorithm.prepare(endpoint, &next_panel, right.rb_mut(), &mut far)
                        }
                    },
                    &mut |endpoint| {
                        update(endpoint, row, left.rb_mut(), next);
                        Ok(())
                    },
                )?;
            }
            std::mem::swap(&mut panel, &mut next_panel);
        }
        Ok(())
    })
}
