//! The op that adds up listed rows.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, records, reference_by_member,
};
use crate::base::{Field, Precision};

/// Adds to each row `i` of `to` the rows of `from` that `sources` lists from `starts(i)` up to
/// `starts(i + 1)`, in that order.
///
/// LAPACK has no counterpart. It is the product with a compressed-row matrix of ones.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SegmentedSum {
    /// A column of `u64`, with one more entry than `to` has rows.
    pub starts: Operand,
    /// A column of `u64`: rows of `from`.
    pub sources: Operand,
    /// One general matrix.
    pub from: Operand,
    /// One general matrix, with as many columns as `from`.
    pub to: Output,
}

impl SegmentedSum {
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

impl Operation for SegmentedSum {
    fn name(&self) -> &'static str {
        "segmented_sum"
    }

    fn precision(&self) -> Precision {
        self.to.precision()
    }

    fn shape(&self) -> Shape {
        self.to.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.starts, &mut self.sources, &mut self.from], [&mut self.to], [])
    }

    reference_by_member!(to);
}
