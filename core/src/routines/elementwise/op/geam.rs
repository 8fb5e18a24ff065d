//! The op for the sum of two scaled matrices.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar};

/// Adds two scaled matrices: `C = α A + β B`.
///
/// This is BLAS's `axpy`, and the extensions `axpby` and `geam`.
///
/// A matrix whose factor is zero is not read. A real factor multiplies each part of an element.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("axpy", "axpby"))]
pub struct Geam {
    /// `α`, the factor of `A`.
    pub alpha: Value,
    /// `A`: `m × n`, general.
    pub a: Operand,
    /// `β`, the factor of `B`.
    pub beta: Value,
    /// `B`: `m × n`, general. If it is absent, `B` is `C`, which is then not touched if `α` is zero
    /// and `β` is one.
    pub b: Option<Operand>,
    /// `C`, which is overwritten: `m × n`, general.
    pub c: Output,
}

impl Geam {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        let b = self.b.as_ref().unwrap_or(&self.c);
        // SAFETY: the conditions of `reference` hold.
        let ([alpha, beta], [a, b, mut c]) = unsafe {
            (
                [&self.alpha, &self.beta].map(|value| value.of::<T::Acc>(member)),
                [&self.a, b, &self.c].map(|operand| Host::<T>::new(operand, member)),
            )
        };
        if self.b.is_some() || alpha != T::Acc::ZERO || beta != T::Acc::ONE {
            for (i, j) in self.c.stored() {
                c.round(i, j, a.times(alpha, i, j) + b.times(beta, i, j));
            }
        }
    }
}

impl Operation for Geam {
    fn name(&self) -> &'static str {
        "geam"
    }

    fn precision(&self) -> Precision {
        self.c.precision()
    }

    fn shape(&self) -> Shape {
        self.c.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let inputs = [&mut self.a].into_iter().chain(&mut self.b);
        list_operands(inputs, [&mut self.c], [&mut self.alpha, &mut self.beta])
    }

    reference_by_member!(c, with_scalar);
}
