//! The op for the LU factorization of a panel, or of a whole small matrix.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, first_largest};
use crate::routines::factorization::op::SwapRows;

/// Overwrites `A` with `L` and `U`, where `P A = L U`, as LAPACK's `getf2` does. It uses partial
/// pivoting, or none.
///
/// The pivot of a column is its first element with the largest `|re| + |im|`, or its first NaN.
/// If pivot `j` is zero, its column is not scaled, and a status of 0 becomes `first + j + 1`.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("getf2", "getrf2"))]
pub struct Getrf {
    /// `A`, which is overwritten with its factors: `m × n` with `m ≥ n`, general. `first + m` is
    /// below 2³¹.
    pub a: Output,
    /// Receives the pivots: `n × 1` indices. Entry `j` becomes `first` plus the row that was
    /// exchanged with row `j`. If they are absent, no rows are exchanged, and the factors after a
    /// zero pivot are unspecified.
    pub pivots: Option<Output>,
    /// The status, which keeps the first failure: 1 × 1 indices.
    pub status: Output,
    /// The row and column at which `A` starts in the whole matrix.
    pub first: usize,
    /// Whether the op is the whole routine for a batch, which tuning tables call `getrf_fused`.
    pub fused: bool,
}

impl Getrf {
    /// The op that applies this op's pivots to `A`, for a kernel that chooses pivots without moving
    /// rows. There is none without pivots.
    pub fn interchanges(&self) -> Option<SwapRows> {
        let pivots = self.pivots.as_ref()?.to_input();
        Some(SwapRows { a: self.a.clone(), pivots, first: self.first, backward: false })
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (mut a, mut pivots, mut status) = unsafe {
            let indices = |operand| Host::<u32>::new(operand, member);
            (
                Host::<T>::new(&self.a, member),
                self.pivots.as_deref().map(indices),
                indices(&self.status),
            )
        };
        let (m, n) = (self.a.rows(), self.a.cols());
        for j in 0..n {
            if let Some(pivots) = &mut pivots {
                let row = j + first_largest((j..m).map(|i| a.get(i, j).abs1()));
                pivots.set(j, 0, (self.first + row) as u32);
                a.swap_rows(j, row);
            }
            let pivot = a.get(j, j);
            if pivot == T::ZERO {
                status.report(self.first + j);
            } else {
                for i in j + 1..m {
                    a.set(i, j, a.get(i, j).quotient(pivot));
                }
            }
            for col in j + 1..n {
                for i in j + 1..m {
                    a.set(i, col, a.get(i, col) - a.get(i, j) * a.get(j, col));
                }
            }
        }
    }
}

impl Operation for Getrf {
    fn name(&self) -> &'static str {
        if self.fused { "getrf_fused" } else { "getrf" }
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(self.a.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([], [&mut self.a, &mut self.status].into_iter().chain(&mut self.pivots), [])
    }

    reference_by_member!(a);
}
