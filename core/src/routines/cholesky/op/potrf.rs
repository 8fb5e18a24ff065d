//! The op for the Cholesky factorization of a diagonal block, or of a whole small matrix.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar};

/// Overwrites the lower triangle of `A` with its Cholesky factor `L`, where `A = L Lᴴ`, as LAPACK's
/// `potf2` does.
///
/// If pivot `j` is not positive (or is NaN) and the status is 0, the status becomes
/// `first + j + 1`. The triangle then holds the factor of the leading `j × j` block, and
/// unspecified values elsewhere.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "potf2")]
pub struct Potrf {
    /// `A`, which is overwritten with `L`: `n × n`, Hermitian with the lower triangle stored.
    pub a: Output,
    /// The status, which keeps the first failure: 1 × 1 indices.
    pub status: Output,
    /// The row and column at which `A` starts in the whole matrix.
    pub first: usize,
    /// Whether the op is the whole routine for a batch, which tuning tables call `potrf_fused`.
    /// Whatever the status holds then counts as 0, and is overwritten.
    pub fused: bool,
}

impl Potrf {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (mut a, mut status) =
            unsafe { (Host::<T>::new(&self.a, member), Host::<u32>::new(&self.status, member)) };
        if self.fused {
            status.set(0, 0, 0);
        }
        for (i, j) in self.a.stored() {
            let rest =
                (0..j).fold(a.get(i, j), |rest, p| rest - a.get(i, p) * a.get(j, p).conjugate());
            if i > j {
                a.set(i, j, rest.quotient(a.get(j, j)));
            } else if rest.real() > T::Real::ZERO {
                a.set(j, j, T::from_real(rest.real().sqrt()));
            } else {
                return status.report(self.first + j);
            }
        }
    }
}

impl Operation for Potrf {
    fn name(&self) -> &'static str {
        if self.fused { "potrf_fused" } else { "potrf" }
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(self.a.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([], [&mut self.a, &mut self.status], [])
    }

    reference_by_member!(a);
}
