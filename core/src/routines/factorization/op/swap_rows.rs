//! The op that applies a sequence of row interchanges.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar};

/// Exchanges row `i` of `A` with row `pivots(i) − first`, for each `i` in turn, as LAPACK's `laswp`
/// does.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "laswp")]
pub struct SwapRows {
    /// `A`, whose rows are exchanged in place: `m × n`, general.
    pub a: Output,
    /// For each step, the row of the whole matrix to exchange with: `k × 1` indices in
    /// `first..first + m`, with `0 < k ≤ m`. `first + m` is below 2³¹.
    pub pivots: Operand,
    /// The row at which `A` starts in the whole matrix.
    pub first: usize,
    /// Whether to start from the last `i`, which undoes the interchanges.
    pub backward: bool,
}

impl SwapRows {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (mut a, pivots) =
            unsafe { (Host::<T>::new(&self.a, member), Host::<u32>::new(&self.pivots, member)) };
        let k = self.pivots.rows();
        for step in 0..k {
            let i = if self.backward { k - 1 - step } else { step };
            a.swap_rows(i, pivots.stored(i, 0) as usize - self.first);
        }
    }
}

impl Operation for SwapRows {
    fn name(&self) -> &'static str {
        "swap_rows"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(self.pivots.rows())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.pivots], [&mut self.a], [])
    }

    reference_by_member!(a);
}
