//! The adding up of rows.

use super::host::{Host, records, reference_by_member};
use super::{Access, Operand, Operation, listed};
use crate::tuning::Shape;
use crate::{Field, Precision};

/// Adds to each row `i` of `to` the rows of `from` that `sources` lists from `starts(i)` up to `starts(i + 1)`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Collect {
    /// A column of `u64`, with one more than `to` has rows.
    pub starts: Operand,
    /// A column of `u64`.
    pub sources: Operand,
    /// One general matrix.
    pub from: Operand,
    /// Another, with as many columns.
    pub to: Operand,
}

impl Collect {
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([from, mut to], [starts, sources]) = unsafe {
            let matrices = [&self.from, &self.to].map(|operand| Host::<T>::new(operand, member));
            (matrices, [&self.starts, &self.sources].map(|operand| records::<u64>(operand)))
        };
        for (i, ends) in starts.windows(2).enumerate() {
            for &source in &sources[ends[0] as usize..ends[1] as usize] {
                for j in 0..self.to.cols() {
                    to.set(i, j, to.stored(i, j) + from.stored(source as usize, j));
                }
            }
        }
    }
}

impl Operation for Collect {
    fn name(&self) -> &'static str {
        "collect"
    }

    fn precision(&self) -> Precision {
        self.to.precision()
    }

    fn shape(&self) -> Shape {
        self.to.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        listed([&mut self.starts, &mut self.sources, &mut self.from], [&mut self.to], [])
    }

    reference_by_member!(to);
}
