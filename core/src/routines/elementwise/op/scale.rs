//! The op that multiplies each element of a matrix by a factor.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, scaled};

/// What a [`Scale`] multiplies the elements of its matrix by.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Multiplier {
    /// One factor for all elements.
    Scalar(Value),
    /// A factor for each element: `m × n`, general. With a stride of 0 it is one factor for each
    /// row or column.
    Elements(Operand),
}

/// Multiplies each element by a factor: `C(i, j) = by(i, j) A(i, j)`.
///
/// This is BLAS's `scal`, and the extension `dgmm`, which multiplies by a diagonal matrix.
///
/// A factor of zero multiplies like any other. A real one multiplies each part of an element.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("scal", "dgmm", "lascl2"))]
pub struct Scale {
    /// The factor, or the factors.
    pub by: Multiplier,
    /// `A`: `m × n`, general. If it is absent, `C` is scaled in place.
    pub a: Option<Operand>,
    /// `C`, which is overwritten: `m × n`, general.
    pub c: Output,
}

impl Scale {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let host = |operand| unsafe { Host::<T>::new(operand, member) };
        let (a, mut c) = (host(self.a.as_ref().unwrap_or(&self.c)), host(&self.c));
        for (i, j) in self.c.stored() {
            let factor = match &self.by {
                // SAFETY: the conditions of `reference` hold.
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
