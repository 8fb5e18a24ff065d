//! The indices that two layouts have in common, and copies of those rows.

use std::ops::Range;

use tessal_core::blas::copy;
use tessal_core::internal::strips;
use tessal_core::{Field, MatMut, MatRef, Queue, Result};

use crate::axis::Axis;

/// Consecutive indices, by where they start at the two ends of a copy.
#[derive(Clone, Copy)]
pub struct Run {
    pub from: usize,
    pub to: usize,
    pub len: usize,
}

pub struct Runs(pub Vec<Run>);

impl Runs {
    /// The part of a range that the ranks of both axes hold, counted from the start of each one's part of it.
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

    pub fn len(&self) -> usize {
        self.0.iter().map(|run| run.len).sum()
    }

    /// The same copy in two halves: to a message that has no gaps, and from it.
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

    /// Copies their rows. Those that follow each other evenly go as one batch.
    pub fn copy<T: Field>(&self, queue: &Queue, from: MatRef<T>, mut to: MatMut<T>) -> Result<()> {
        let mut rest = &self.0[..];
        while let [first, others @ ..] = rest {
            let steps = |pair: &[Run]| [pair[1].from - pair[0].from, pair[1].to - pair[0].to];
            let step = if others.is_empty() { [0, 0] } else { steps(rest) };
            let count = 1 + rest
                .windows(2)
                .take_while(|pair| pair[1].len == first.len && steps(pair) == step)
                .count();
            let from = strips(from, [first.from, first.len, step[0], count])?;
            copy(queue, from, strips(to.rb_mut(), [first.to, first.len, step[1], count])?)?;
            rest = &rest[count..];
        }
        Ok(())
    }
}
