//! The op that fills a matrix with one value.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, c64};

/// Sets every stored element to one value: `to(i, j) = value`.
///
/// This is LAPACK's `laset`, with the same value on the diagonal as off it.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "laset")]
pub struct Fill {
    /// The value, which the precision of `to` holds exactly.
    pub value: c64,
    /// A scalar for each member of the batch. Only the members for which it is zero are filled. So
    /// trsm can clear the members whose `α` is zero, without reading `α` back from the device.
    pub unless: Value,
    /// The matrix to overwrite: `m × n`. It is general, or a triangle, which may be unit or packed.
    pub to: Output,
}

impl Fill {
    /// The op that fills every member of the batch.
    pub(crate) fn new(value: c64, to: Output) -> Self {
        Self { value, unless: Value::ZERO, to }
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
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
