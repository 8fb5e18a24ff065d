//! The op that removes the NaN which a triangular product gets from multiplying the zeros beside
//! the triangle.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, largest_part, sum};

/// Recomputes elements of a triangular product `C = α A B` that are NaN, leaving out the zeros of
/// `A`: `C(i, j) = α A(i, i..k) B(i..k, j)`.
///
/// A [`Gemm`](crate::op::Gemm) may multiply those zeros, which gives NaN where `B` holds NaN or an
/// infinity. BLAS's `trmm` never touches them, so BLAS has no counterpart of this op.
///
/// The first row of `A` meets every element of a column of `B`. So if `C(0, j)` is finite, column
/// `j` needs no repair, and nothing more of it is read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrmmRepair {
    /// `α`, the factor of the product.
    pub alpha: Value,
    /// `A`: `m × k` with `m ≤ k`, upper triangular, perhaps with a unit diagonal.
    pub a: Operand,
    /// `B`: `k × n`, general.
    pub b: Operand,
    /// `C`, which holds the product and is repaired in place: `m × n`, general.
    pub c: Output,
}

impl TrmmRepair {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (alpha, [a, b, mut c]) = unsafe {
            let operands = [&self.a, &self.b, &self.c].map(|x| Host::<T>::new(x, member));
            (self.alpha.of::<T::Acc>(member), operands)
        };
        let (k, is_nan) = (self.a.cols(), |x: T::Acc| largest_part(x).is_nan());
        for j in 0..self.c.cols() {
            if largest_part(c.stored(0, j).widen()).is_finite() {
                continue;
            }
            // The rows of C down to the last NaN in B are rightly NaN.
            let last_nan = (0..k).rfind(|&p| is_nan(b.wide(p, j))).unwrap_or(0);
            for i in last_nan + 1..self.c.rows() {
                if is_nan(c.wide(i, j)) {
                    c.round(i, j, alpha * sum((i..k).map(|p| a.wide(i, p) * b.wide(p, j))));
                }
            }
        }
    }
}

impl Operation for TrmmRepair {
    fn name(&self) -> &'static str {
        "trmm_repair"
    }

    fn precision(&self) -> Precision {
        self.c.precision()
    }

    fn shape(&self) -> Shape {
        self.c.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.a, &mut self.b], [&mut self.c], [&mut self.alpha])
    }

    reference_by_member!(c, with_scalar);
}
