//! The op for matrix products in which a minimum takes the place of the sum or of the product.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, max_or_nan, sum};

/// How a [`Semiring`] combines the terms `a = α A(i, p)`, `b = α B(p, j)` and `c = β C(i, j)` into
/// the new `C(i, j)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Algebra {
    /// The tropical product: `min(c, minₚ (a + b))`.
    MinPlus,
    /// The sum of minima: `c + Σₚ min(a, b)`.
    PlusMin,
}

/// Overwrites `C` with a product of real matrices in another [`Algebra`].
///
/// BLAS has no counterpart. It is rocBLAS's `geam_ex`.
///
/// A matrix whose factor is zero is not read, and counts as zeros. A minimum with NaN is NaN.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "geam_ex")]
pub struct Semiring {
    /// The two operations that take the places of the sum and the product.
    pub algebra: Algebra,
    /// `α`, the factor of both `A` and `B`.
    pub alpha: Value,
    /// `A`: `m × k`, general. `k` may be 0.
    pub a: Operand,
    /// `B`: `k × n`, general.
    pub b: Operand,
    /// `β`, the factor of `C`.
    pub beta: Value,
    /// `C`, which is overwritten: `m × n`, general.
    pub c: Output,
}

impl Semiring {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([alpha, beta], [a, b, mut c]) = unsafe {
            (
                [&self.alpha, &self.beta].map(|value| value.of::<T::Acc>(member)),
                [&self.a, &self.b, &self.c].map(|operand| Host::<T>::new(operand, member)),
            )
        };
        let min = |x: T::Real, y: T::Real| -max_or_nan(-x, -y);
        for (i, j) in self.c.stored() {
            let pairs = (0..self.a.cols())
                .map(|p| [a.times(alpha, i, p).real(), b.times(alpha, p, j).real()]);
            let old = c.times(beta, i, j).real();
            let value = match self.algebra {
                Algebra::MinPlus => pairs.fold(old, |value, [x, y]| min(value, x + y)),
                Algebra::PlusMin => old + sum(pairs.map(|[x, y]| min(x, y))),
            };
            c.round(i, j, T::Acc::from_real(value));
        }
    }
}

impl Operation for Semiring {
    fn name(&self) -> &'static str {
        "semiring"
    }

    fn precision(&self) -> Precision {
        self.c.precision()
    }

    fn shape(&self) -> Shape {
        self.c.shape(self.a.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.a, &mut self.b], [&mut self.c], [&mut self.alpha, &mut self.beta])
    }

    reference_by_member!(c, with_scalar);
}
