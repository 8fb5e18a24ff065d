//! The op that condenses the status of a large batch, so that the host need not read it all.

use crate::backend::tuning::Shape;
use crate::backend::{Access, Host, Operand, Operation, Output, list_operands};
use crate::base::Precision;

/// Cuts a status into equal runs of members, and finds for each run whether any of them failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AnyFailure {
    /// The status of `n` members, as one column of indices.
    pub status: Operand,
    /// Receives an index for each of `p` runs of `⌈n / p⌉` members, which is 0 just if all of
    /// theirs are.
    pub runs: Output,
}

impl Operation for AnyFailure {
    fn name(&self) -> &'static str {
        "any_failure"
    }

    fn precision(&self) -> Precision {
        self.status.precision()
    }

    fn shape(&self) -> Shape {
        self.status.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.status], [&mut self.runs], [])
    }

    unsafe fn reference(&self) {
        // SAFETY: the conditions of `reference` hold.
        let (status, mut runs) =
            unsafe { (Host::<u32>::new(&self.status, 0), Host::<u32>::new(&self.runs, 0)) };
        let (members, len) = (self.status.rows(), self.status.rows().div_ceil(self.runs.rows()));
        for run in 0..self.runs.rows() {
            let all = (run * len..members.min((run + 1) * len)).map(|i| status.stored(i, 0));
            runs.set(run, 0, all.fold(0, |any, info| any | info));
        }
    }
}
