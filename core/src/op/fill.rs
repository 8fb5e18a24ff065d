//! The filling of a matrix with one value.

use super::host::{Host, reference_by_member};
use super::{Access, Operand, Operation};
use crate::tuning::Shape;
use crate::{Precision, Scalar, c64};

/// `to(i, j) = value`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fill {
    /// A value that the precision holds exactly.
    pub value: c64,
    /// `m × n`, general.
    pub to: Operand,
}

impl Fill {
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let mut to = unsafe { Host::new(&self.to, member) };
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
        vec![(&mut self.to, Access::Write)]
    }

    reference_by_member!(to, with_scalar);
}
