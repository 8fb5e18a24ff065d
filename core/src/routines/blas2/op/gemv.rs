//! The op for the product of a matrix and a vector.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, scaled, sum};

/// Computes a matrix-vector product: `y = α A x + β y`.
///
/// This is every product of level 2 of BLAS: `gemv`, `symv`, `hemv` and `trmv`, and their band and
/// packed forms.
///
/// Zeros in `α` and `β` are as in [`Gemm`](crate::op::Gemm). The zeros outside a triangle or band
/// multiply nothing, so an infinity in `x` does not spread through them.
///
/// A backend must add up a long row in blocks, and not in one running sum. Drivers rely on that for
/// accuracy.
///
/// In tuning tables it is `symv` if `A` is symmetric or Hermitian, and else `gemv`. Its `m × n` is
/// the size of `A`, and `k` the most elements that a row has within the band.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("gbmv", "symv", "hemv", "sbmv", "hbmv", "spmv", "hpmv", "trmv", "tbmv", "tpmv"))]
pub struct Gemv {
    /// `α`, the factor of the product.
    pub alpha: Value,
    /// `A`: `m × n`, of any structure and storage. `n` is not 0.
    pub a: Operand,
    /// `x`: `n × 1`, general.
    pub x: Operand,
    /// `β`, the factor of `y`.
    pub beta: Value,
    /// `y`, which is overwritten: `m × 1`, general.
    pub y: Output,
}

impl Gemv {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([alpha, beta], [a, x, mut y]) = unsafe {
            (
                [&self.alpha, &self.beta].map(|value| value.of::<T::Acc>(member)),
                [&self.a, &self.x, &self.y].map(|operand| Host::<T>::new(operand, member)),
            )
        };
        let zero = T::Acc::ZERO;
        let n = if alpha == zero { 0 } else { self.a.cols() };
        if n == 0 && beta == T::Acc::ONE {
            return;
        }
        let is_stored = |i, j| self.a.stored_rows(j).contains(&i);
        let mirrored = self.a.structure.is_mirrored();
        for i in 0..self.y.rows() {
            let terms =
                (0..n).filter(|&j| i == j || is_stored(i, j) || mirrored && is_stored(j, i));
            let sum = sum(terms.map(|j| a.wide(i, j) * x.wide(j, 0)));
            y.round(i, 0, y.times(beta, i, 0) + if n > 0 { scaled(alpha, sum) } else { zero });
        }
    }
}

impl Operation for Gemv {
    fn name(&self) -> &'static str {
        if self.a.structure.is_mirrored() { "symv" } else { "gemv" }
    }

    fn precision(&self) -> Precision {
        self.y.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(self.a.width())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.a, &mut self.x], [&mut self.y], [&mut self.alpha, &mut self.beta])
    }

    reference_by_member!(y, with_scalar);
}
