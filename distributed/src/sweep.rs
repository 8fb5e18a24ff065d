//! The loop with look-ahead that products, solves and factorizations share.
//!
//! Each step gets a panel to the ranks of every row of the grid, prepares a block row within each column, and then
//! updates the target with no communication. The next panel is made and sent during that update. Where preparing
//! communicates, the columns are taken in two halves, and each is prepared while the other is updated.

use std::ops::Range;

use tessal_core::{Field, MatMut, MatRef, Queue, Result};

use crate::rank::Rank;
use crate::slot::Slot;

/// What a step has prepared for some columns, and room for making it.
pub struct Row<T> {
    pub ready: Slot<T>,
    pub spare: Slot<T>,
}

/// An algorithm. Its views are of all local rows of the target, in some local columns.
pub trait Steps<T: Field> {
    type Panel;

    fn count(&self) -> usize;

    /// The most rows that [`prepare`](Self::prepare) gives, if there is anything to prepare.
    fn height(&self) -> usize {
        0
    }

    /// The columns that a factorization makes a step's panel of. It updates only those after them.
    fn source(&self, _step: usize) -> Range<usize> {
        0..0
    }

    fn new_panel(&self, queue: &Queue) -> Result<Self::Panel>;

    fn make_panel(
        &self,
        rank: Rank,
        step: usize,
        source: MatMut<T>,
        panel: &mut Self::Panel,
    ) -> Result<()>;

    /// It communicates only with the ranks that hold the same columns.
    fn prepare(&self, _: Rank, _: &Self::Panel, c: MatMut<T>, row: &mut Row<T>) -> Result<()> {
        row.ready.resize(0, c.cols());
        Ok(())
    }

    /// `c` starts at the local column `first`.
    fn update(
        &self,
        queue: &Queue,
        panel: &Self::Panel,
        row: MatRef<T>,
        c: MatMut<T>,
        first: usize,
    ) -> Result<()>;

    /// Does what a step owes the columns before its source, communicating as `prepare` does.
    fn revisit(&self, _: Rank, _: &Self::Panel, _: MatMut<T>, _: &mut Row<T>) -> Result<()> {
        Ok(())
    }
}

pub fn sweep<T: Field, S: Steps<T>>(target: crate::MatMut<T>, steps: &S) -> Result<()> {
    let crate::View { grid, rows, cols, local: mut c } = target;
    let (queue, count, len) = (grid.queue(), steps.count(), c.cols());
    if count == 0 {
        return Ok(());
    }
    let room = || Slot::new(queue, steps.height(), len);
    let (mut near, mut far) =
        (Row { ready: room()?, spare: room()? }, Row { ready: room()?, spare: room()? });
    let (mut panel, mut following) = (steps.new_panel(queue)?, steps.new_panel(queue)?);
    let in_halves = steps.height() > 0 && rows.group.size > 1;
    // Where the columns that a step updates start, where the next source ends, and where the far half starts.
    let bounds = |step: usize| {
        let [start, next] =
            [step, step + 1].map(|step| cols.before(steps.source(step.min(count - 1)).end));
        [
            start,
            next,
            if in_halves { next.midpoint(len).next_multiple_of(8).min(len) } else { next },
        ]
    };
    grid.communicate(|rank| {
        steps.make_panel(rank, 0, c.rb_mut().split_cols(bounds(0)[0])?.0, &mut panel)?;
        if in_halves {
            steps.prepare(rank, &panel, c.rb_mut().split_cols(bounds(0)[2])?.1, &mut far)?;
        }
        for step in 0..count {
            let ([start, next, middle], is_last) = (bounds(step), step + 1 == count);
            let (left, mut right) = c.rb_mut().split_cols(middle)?;
            let (done, mut left) = left.split_cols(start)?;
            let mut finished = done.split_cols(cols.before(steps.source(step).start))?.0;
            let update = |rank: Rank, row: MatRef<T>, c: MatMut<T>, first| {
                rank.work(|queue| steps.update(queue, &panel, row, c, first));
            };
            rank.overlap(
                next > start || steps.source(step).is_empty(),
                &mut |rank| {
                    steps.prepare(rank, &panel, left.rb_mut(), &mut near)?;
                    let mut source = left.rb_mut().split_cols(next - start)?.0;
                    update(
                        rank,
                        near.ready.view().split_cols(next - start)?.0,
                        source.rb_mut(),
                        start,
                    );
                    if is_last {
                        Ok(())
                    } else {
                        steps.make_panel(rank, step + 1, source, &mut following)
                    }
                },
                &mut |rank| {
                    if !in_halves {
                        steps.prepare(rank, &panel, right.rb_mut(), &mut far)?;
                    }
                    update(rank, far.ready.view(), right.rb_mut(), middle);
                    if in_halves {
                        Ok(())
                    } else {
                        steps.revisit(rank, &panel, finished.rb_mut(), &mut far)
                    }
                },
            )?;
            if in_halves {
                let mut right = right.split_cols(bounds(step + 1)[2] - middle)?.1;
                let (row, mut left) = (
                    near.ready.view().split_cols(next - start)?.1,
                    left.split_cols(next - start)?.1,
                );
                rank.overlap(
                    true,
                    &mut |rank| {
                        steps.revisit(rank, &panel, finished.rb_mut(), &mut far)?;
                        if is_last {
                            Ok(())
                        } else {
                            steps.prepare(rank, &following, right.rb_mut(), &mut far)
                        }
                    },
                    &mut |rank| {
                        update(rank, row, left.rb_mut(), next);
                        Ok(())
                    },
                )?;
            }
            std::mem::swap(&mut panel, &mut following);
        }
        Ok(())
    })
}
