//! Applying a sequence of row interchanges, as LAPACK's `laswp` does.

use std::ops::Range;

use crate::base::Result;
use crate::routines::factorization::op::SwapRows;
use crate::runtime::{AnyMut, AnyRef, Queue};

/// Consecutive steps of a factorization's row interchanges, as an input.
#[derive(Clone, Copy)]
pub(crate) struct Interchanges<'a> {
    /// Indices, whose first column has for each step the row of the whole matrix that it exchanges
    /// with.
    pub pivots: AnyRef<'a>,
    /// The number of the first step, which is also the first row that the steps touch.
    pub first: usize,
}

impl<'a> Interchanges<'a> {
    /// All steps of a factorization.
    pub fn new(pivots: AnyRef<'a>) -> Self {
        Self { pivots, first: 0 }
    }

    /// Some of the steps, counted from the first of these.
    pub fn part(self, steps: Range<usize>) -> Result<Self> {
        Ok(Self { first: self.first + steps.start, pivots: self.pivots.block(steps, 0..1)? })
    }

    /// `A = P A`, where `a` starts at row `first` of the whole matrix and runs to its last row.
    pub fn apply(self, queue: &Queue, a: AnyMut) -> Result<()> {
        self.swap_rows(queue, a, false)
    }

    /// `A = Pᵀ A`, which reverses [`apply`](Self::apply).
    pub fn undo(self, queue: &Queue, a: AnyMut) -> Result<()> {
        self.swap_rows(queue, a, true)
    }

    fn swap_rows(self, queue: &Queue, mut a: AnyMut, backward: bool) -> Result<()> {
        if self.pivots.is_empty() {
            return Ok(());
        }
        queue.launch(SwapRows {
            a: a.output(),
            pivots: self.pivots.operand(),
            first: self.first,
            backward,
        })
    }
}
