//! Taking back the NaN that a fast product with a triangle makes of its zeros.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, largest_part, sum};

/// `C` holds `α A B`, from a product that may have multiplied the zeros of `A`. This computes each
/// element that is NaN again, without them.
///
/// The first row of `A` has no zeros. So where that of `C` is finite, so is the column of `B`, and
/// nothing more is read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrmmRepair {
    /// The factor of the product.
    pub alpha: Value,
    /// `m × k` with `m ≤ k`: upper triangular, perhaps with a unit diagonal.
    pub a: Operand,
    /// `k × n`, general.
    pub b: Operand,
    /// `m × n`, general.
    pub c: Output,
}

impl TrmmRepair {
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
            // The rows down to the last NaN of `B` have earned theirs.
            let earned = (0..k).rfind(|&p| is_nan(b.wide(p, j))).unwrap_or(0);
            for i in earned + 1..self.c.rows() {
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
