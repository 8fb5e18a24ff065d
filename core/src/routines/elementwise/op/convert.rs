//! The op that copies a matrix to another precision.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, c64};

/// Copies a matrix to another precision: `to = from` on the stored part of `to`, rounded once to
/// the nearest value.
///
/// This is LAPACK's `dlag2s`, `slag2d`, `dlat2s`, `lacp2` and their relatives.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("lag2", "lat2", "lacp2"))]
pub struct Convert {
    /// The source: `m × n`, with the structure of `to`, in another precision. It is real if `to`
    /// is.
    pub from: Operand,
    /// Receives the copy: `m × n`. It is general, or a triangle, which may be unit.
    pub to: Output,
    /// Whether `to` receives the rounding error instead: `round(x − round(x))` for an element `x`.
    /// Then `from` is `f32`, and `to` holds halves.
    pub remainder: bool,
}

impl Convert {
    /// The value that the op stores for the element `x`.
    #[inline]
    pub fn rounded<T: Scalar>(&self, x: c64) -> T {
        let nearest = T::from_c64(x);
        if self.remainder { T::from_c64(x - nearest.to_c64()) } else { nearest }
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        with_scalar!(self.from.precision(), S => {
            // SAFETY: the conditions of `reference` hold.
            let (from, mut to) =
                unsafe { (Host::<S>::new(&self.from, member), Host::new(&self.to, member)) };
            for (i, j) in self.to.stored() {
                to.set(i, j, self.rounded::<T>(from.get(i, j).to_c64()));
            }
        })
    }
}

impl Operation for Convert {
    fn name(&self) -> &'static str {
        "convert"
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
