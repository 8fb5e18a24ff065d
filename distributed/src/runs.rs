//! The indices that two layouts have in common, as runs of consecutive rows that can be copied.

use std::ops::Range;

use tessal_core::blas::copy;
use tessal_core::{Field, MatMut, MatRef, Queue, Result};

use crate::axis::Axis;

/// `len` consecutive indices, which start at `from` in the source of a copy and at `to` in its
/// destination.
#[derive(Clone, Copy)]
pub struct Run {
    pub from: usize,
    pub to: usize,
    pub len: usize,
}

/// The runs of one copy, in ascending order.
#[derive(Clone)]
pub struct Runs(pub Vec<Run>);

impl Runs {
    /// Finds the indices of a global range that the ranks of both axes hold. Each end counts from
    /// the start of its rank's part of the range.
    pub fn common(from: Axis, to: Axis, range: Range<usize>) -> Self {
        let (mut runs, mut index) = (Vec::<Run>::new(), range.start);
        let place = |axis: Axis, index| axis.local(range.start..index).len();
        while index < range.end {
            let end = from.block_end(index).min(to.block_end(index)).min(range.end);
            if from.owns(index) && to.owns(index) {
                let run = Run { from: place(from, index), to: place(to, index), len: end - index };
                match runs.last_mut() {
                    Some(last)
                        if [last.from, last.to].map(|at| at + last.len) == [run.from, run.to] =>
                    {
                        last.len += run.len
                    }
                    _ => runs.push(run),
                }
            }
            index = end;
        }
        Self(runs)
    }

    /// Counts the indices in all runs.
    pub fn len(&self) -> usize {
        self.0.iter().map(|run| run.len).sum()
    }

    /// Splits the copy in two: the runs that pack a message with no gaps, and those that unpack it.
    pub fn through_message(&self) -> [Self; 2] {
        let places = || {
            self.0
                .iter()
                .scan(0, |next, &run| Some((run, std::mem::replace(next, *next + run.len))))
        };
        [
            Self(places().map(|(run, to)| Run { to, ..run }).collect()),
            Self(places().map(|(run, from)| Run { from, ..run }).collect()),
        ]
    }

    /// Groups the runs into batches, each of which is one strided copy.
    fn batches(&self) -> Vec<RunBatch> {
        let (mut batches, mut rest) = (Vec::new(), &self.0[..]);
        while let [first, others @ ..] = rest {
            let steps = |pair: &[Run]| [pair[1].from - pair[0].from, pair[1].to - pair[0].to];
            let step = if others.is_empty() { [0, 0] } else { steps(rest) };
            let count = 1 + rest
                .windows(2)
                .take_while(|pair| pair[1].len == first.len && steps(pair) == step)
                .count();
            batches.push(RunBatch { first: *first, step, count });
            rest = &rest[count..];
        }
        batches
    }

    /// Copies the rows that the runs name from one local matrix to another.
    pub fn copy<T: Field>(&self, queue: &Queue, from: MatRef<T>, mut to: MatMut<T>) -> Result<()> {
        for RunBatch { first, step, count } in self.batches() {
            let from = from.split_rows(first.from)?.1.row_blocks(first.len, step[0], count)?;
            let to = to.rb_mut().split_rows(first.to)?.1.row_blocks(first.len, step[1], count)?;
            copy(queue, from, to)?;
        }
        Ok(())
    }
}

/// Runs of one length that are evenly spaced at both ends of a copy.
struct RunBatch {
    first: Run,
    /// The distance from one run to the next, in the source and in the destination.
    step: [usize; 2],
    count: usize,
}
