//! The op that copies a matrix.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar};

/// Copies a matrix within one precision: `to = from` on the stored part of `to`.
///
/// This is BLAS's `copy` and LAPACK's `lacpy`, `trttp` and `tpttr`. In tuning tables it is `copy`.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("copy", "lacpy", "trttp", "tpttr"))]
pub struct CopyMatrix {
    /// The source: `m × n`, of any structure and storage. It is expanded to the matrix that it
    /// stands for.
    pub from: Operand,
    /// Receives the copy: `m × n`. It is general, or a triangle, which may be unit or packed.
    pub to: Output,
}

impl CopyMatrix {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (from, mut to) =
            unsafe { (Host::<T>::new(&self.from, member), Host::new(&self.to, member)) };
        for (i, j) in self.to.stored() {
            to.set(i, j, from.get(i, j));
        }
    }
}

impl Operation for CopyMatrix {
    fn name(&self) -> &'static str {
        "copy"
    }

    fn precision(&self) -> Precision {
        self.to.precision()
    }

    fn shape(&self) -> Shape {
        self.to.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.from], [&mut self.to], [])
    }

    reference_by_member!(to, with_scalar);
}
