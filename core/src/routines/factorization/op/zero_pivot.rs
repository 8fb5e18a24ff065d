//! The op that searches the diagonal of a triangular factor for a zero.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};

/// Records the first zero on a diagonal: if that is element `j`, a status of 0 becomes `j + 1`.
///
/// LAPACK has no such routine. This is the test for singularity with which `trtrs` begins.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ZeroPivot {
    /// The diagonal, as a column: `n × 1`, general, with `n` below 2³¹.
    pub diagonal: Operand,
    /// The status, which keeps the first failure: 1 × 1 indices.
    pub status: Output,
}

impl ZeroPivot {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (diagonal, mut status) = unsafe {
            (Host::<T>::new(&self.diagonal, member), Host::<u32>::new(&self.status, member))
        };
        if let Some(j) = (0..self.diagonal.rows()).find(|&j| diagonal.get(j, 0) == T::ZERO) {
            status.report(j);
        }
    }
}

impl Operation for ZeroPivot {
    fn name(&self) -> &'static str {
        "zero_pivot"
    }

    fn precision(&self) -> Precision {
        self.diagonal.precision()
    }

    fn shape(&self) -> Shape {
        self.diagonal.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.diagonal], [&mut self.status], [])
    }

    reference_by_member!(diagonal);
}
