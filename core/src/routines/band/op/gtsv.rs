//! The op that solves a tridiagonal system, and keeps no factors.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};

/// Overwrites `B` with the solution of a tridiagonal system, by elimination with partial pivoting,
/// as LAPACK's `gtsv` does. The first zero pivot is recorded in the status.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gtsv {
    /// The subdiagonal: `(n − 1) × 1`, with `n` from 2 to below 2³¹.
    pub lower: Operand,
    /// The main diagonal: `n × 1`.
    pub diagonal: Operand,
    /// The superdiagonal: `(n − 1) × 1`.
    pub upper: Operand,
    /// `B`, which is overwritten: `n × r`, general.
    pub b: Output,
    /// The status, which keeps the first failure: 1 × 1 indices.
    pub status: Output,
}

impl Gtsv {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([lower, diagonal, upper, mut b], mut status) = unsafe {
            let operands = [&self.lower, &self.diagonal, &self.upper, &self.b];
            let status = Host::<u32>::new(&self.status, member);
            (operands.map(|operand| Host::<T>::new(operand, member)), status)
        };
        let (n, cols) = (self.b.rows(), self.b.cols());
        // The rows of U, each from its diagonal on.
        let mut u = Reused::<[T; 3]>::default();
        let mut row = [diagonal.get(0, 0), upper.get(0, 0), T::ZERO];
        for i in 1..n {
            let beyond = if i + 1 < n { upper.get(i, 0) } else { T::ZERO };
            let mut next = [lower.get(i - 1, 0), diagonal.get(i, 0), beyond];
            if next[0].abs1() > row[0].abs1() {
                std::mem::swap(&mut row, &mut next);
                b.swap_rows(i - 1, i);
            }
            // Under a zero pivot lies a zero, or a NaN that must not be lost.
            let multiplier = if row[0] == T::ZERO { next[0] } else { next[0].quotient(row[0]) };
            (0..cols).for_each(|j| b.set(i, j, b.stored(i, j) - multiplier * b.stored(i - 1, j)));
            u.push(row);
            row = [next[1] - multiplier * row[1], next[2] - multiplier * row[2], T::ZERO];
        }
        u.push(row);
        if let Some(pivot) = u.iter().position(|row| row[0] == T::ZERO) {
            status.report(pivot);
        }
        for j in 0..cols {
            let mut x = [T::ZERO; 2];
            for (i, row) in u.iter().enumerate().rev() {
                x = [(b.stored(i, j) - row[2] * x[1] - row[1] * x[0]).quotient(row[0]), x[0]];
                b.set(i, j, x[0]);
            }
        }
    }
}

impl Operation for Gtsv {
    fn name(&self) -> &'static str {
        "gtsv"
    }

    fn precision(&self) -> Precision {
        self.b.precision()
    }

    fn shape(&self) -> Shape {
        self.b.shape(2)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let inputs = [&mut self.lower, &mut self.diagonal, &mut self.upper];
        list_operands(inputs, [&mut self.b, &mut self.status], [])
    }

    reference_by_member!(b);
}
