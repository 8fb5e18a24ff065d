//! The scaling of elements.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, scaled};

/// What the elements of a matrix are multiplied by.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Multiplier {
    /// One number.
    Scalar(Value),
    /// `m × n`, general: a number for each. A stride of 0 makes it one for each row or column.
    Elements(Operand),
}

/// `C(i, j) = by(i, j) A(i, j)`: scal and dgmm.
///
/// A factor of zero multiplies like any other. A real one multiplies each part of an element.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scale {
    /// The factors.
    pub by: Multiplier,
    /// `m × n`, general. With none, `A` is `C`.
    pub a: Option<Operand>,
    /// `m × n`, general.
    pub c: Output,
}

impl Scale {
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let host = |operand| unsafe { Host::<T>::new(operand, member) };
        let (a, mut c) = (host(self.a.as_ref().unwrap_or(&self.c)), host(&self.c));
        for (i, j) in self.c.stored() {
            let factor = match &self.by {
                // SAFETY: as above.
                Multiplier::Scalar(value) => unsafe { value.of(member) },
                Multiplier::Elements(factors) => host(factors).wide(i, j),
            };
            c.round(i, j, scaled(factor, a.wide(i, j)));
        }
    }
}

impl Operation for Scale {
    fn name(&self) -> &'static str {
        "scale"
    }

    fn precision(&self) -> Precision {
        self.c.precision()
    }

    fn shape(&self) -> Shape {
        self.c.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let (factors, value) = match &mut self.by {
            Multiplier::Scalar(value) => (None, Some(value)),
            Multiplier::Elements(factors) => (Some(factors), None),
        };
        list_operands(factors.into_iter().chain(&mut self.a), [&mut self.c], value)
    }

    reference_by_member!(c, with_scalar);
}
