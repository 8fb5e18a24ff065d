//! The op that makes pivots from outside Tessal safe for kernels to trust.

use super::status::INVALID_PIVOT;
use crate::backend::tuning::Shape;
use crate::backend::{Access, Host, Operand, Operation, Output, list_operands};
use crate::base::Precision;

/// Copies the pivots of `k` steps. An index that is not below `rows` becomes its step's own row,
/// and sets the status to [`INVALID_PIVOT`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckPivots {
    /// The caller's pivots: `k × 1` elements of four bytes, whose bits are read as indices.
    pub given: Operand,
    /// The number of rows among which the pivots were chosen, which is at least `k`.
    pub rows: usize,
    /// Receives the pivots: `k × 1` indices.
    pub pivots: Output,
    /// The status, which is otherwise left as it is: 1 × 1 indices.
    pub status: Output,
}

impl Operation for CheckPivots {
    fn name(&self) -> &'static str {
        "check_pivots"
    }

    fn precision(&self) -> Precision {
        self.pivots.precision()
    }

    fn shape(&self) -> Shape {
        self.pivots.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.given], [&mut self.pivots, &mut self.status], [])
    }

    unsafe fn reference(&self) {
        for member in 0..self.pivots.count() {
            // SAFETY: the conditions of `reference` hold.
            let [given, mut pivots, mut status] = [&self.given, &*self.pivots, &*self.status]
                .map(|operand| unsafe { Host::<u32>::new(operand, member) });
            for step in 0..self.pivots.rows() {
                let row = given.stored(step, 0);
                let is_valid = (row as usize) < self.rows;
                pivots.set(step, 0, if is_valid { row } else { step as u32 });
                if !is_valid {
                    status.set(0, 0, INVALID_PIVOT);
                }
            }
        }
    }
}
