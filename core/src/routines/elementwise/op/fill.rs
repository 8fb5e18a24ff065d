//! The filling of a matrix with one value.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, c64};

/// `to(i, j) = value`, on the stored part of `to`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fill {
    /// A value that the precision holds exactly.
    pub value: c64,
    /// A member for which this is not zero is left as it is.
    pub unless: Value,
    /// `m × n`: general, or a triangle, which may be unit or packed.
    pub to: Output,
}

impl Fill {
    /// Fills every member.
    pub(crate) fn new(value: c64, to: Output) -> Self {
        Self { value, unless: Value::ZERO, to }
    }

    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (unless, mut to) =
            unsafe { (self.unless.on_host(member), Host::new(&self.to, member)) };
        if unless != c64::ZERO {
            return;
        }
        for (i, j) in self.to.stored() {
            to.set(i, j, T::from_c64(self.value));
        }
    }
}

impl Operation for Fill {
    fn name(&self) -> &'static str {
        "fill"
    }

    fn precision(&self) -> Precision {
        self.to.precision()
    }

    fn shape(&self) -> Shape {
        self.to.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([], [&mut self.to], [&mut self.unless])
    }

    reference_by_member!(to, with_scalar);
}
