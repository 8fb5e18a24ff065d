//! The search of a diagonal for a zero.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};

/// If element `j` is the first that is zero, a status of 0 becomes `j + 1`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ZeroPivot {
    /// `n × 1`, general, with `n` below 2³¹.
    pub diagonal: Operand,
    /// 1 × 1 indices.
    pub status: Output,
}

impl ZeroPivot {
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
