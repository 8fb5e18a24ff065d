//! The solve with Bunch-Kaufman factors whose `ipiv` no factorization of their triangle could have written.
//!
//! The reference follows any interchanges, and programs rely on that: SciPy gives `sycon` the pivots of the other
//! triangle. A step may then exchange a row that is already eliminated, which the blocked solve cannot express. So
//! this takes the reference's steps one by one, on the host.

use tessal::lapack::BlockPivot;
use tessal::{Field, MatMut, Matrix, Queue, Result, Uplo, blas};

use crate::host::HostOperand;

/// A block of `D`, and the row that is exchanged with its last one. An upper triangle counts from its end.
struct Step {
    first: usize,
    last: usize,
    row: usize,
}

/// Factors in the caller's memory, with the steps of the reference's solve.
pub struct Stepwise<T> {
    factors: HostOperand<T>,
    uplo: Uplo,
    hermitian: bool,
    /// The blocks of `D` as the forward substitution finds them.
    forward: Vec<Step>,
    /// The blocks of `D` as the backward substitution finds them.
    backward: Vec<Step>,
}

impl<T: Field> Stepwise<T> {
    /// Plans the steps, or returns `None` if a row or a block lies outside the matrix.
    pub fn new(
        factors: HostOperand<T>,
        uplo: Uplo,
        hermitian: bool,
        pivots: &[BlockPivot],
    ) -> Option<Self> {
        let mut solve =
            Self { factors, uplo, hermitian, forward: Vec::new(), backward: Vec::new() };
        let n = pivots.len();
        let reflect = |index: usize| if uplo == Uplo::Lower { index } else { n - 1 - index };
        let block_at = |k: usize| {
            let (width, row) = match pivots[reflect(k)] {
                BlockPivot::Single(row) => (1, row),
                BlockPivot::Double(row) => (2, row),
            };
            (row < n).then(|| (width, reflect(row)))
        };
        let (mut first, mut end) = (0, n);
        while first < n {
            let (width, row) = block_at(first).filter(|(width, _)| first + width <= n)?;
            solve.forward.push(Step { first, last: first + width - 1, row });
            first += width;
        }
        while end > 0 {
            let (width, row) = block_at(end - 1)?;
            solve.backward.push(Step { first: end.checked_sub(width)?, last: end - 1, row });
            end -= width;
        }
        Some(solve)
    }

    /// Overwrites `B` with the solution. It waits for the queue.
    pub fn solve(&self, queue: &Queue, b: MatMut<T>) -> Result<()> {
        let b = if self.uplo == Uplo::Lower { b } else { b.reverse_rows() };
        let mut values = b.rb().to_column_major(queue)?;
        values.chunks_mut(b.rows()).for_each(|x| self.solve_column(x));
        blas::copy(queue, Matrix::from_column_major(queue, b.rows(), b.cols(), &values)?.view(), b)
    }

    /// An element of the factors, with `i ≥ j`.
    fn element(&self, i: usize, j: usize) -> T {
        let end = self.factors.stored.cols() - 1;
        let (i, j) = if self.uplo == Uplo::Lower { (i, j) } else { (end - i, end - j) };
        // SAFETY: it is in the triangle, for which the caller of the routine vouches.
        let value = unsafe { self.factors.at(i, j).read() };
        if self.hermitian && i == j { T::from_real(value.real()) } else { value }
    }

    /// Element `(j, i)` of the mirror image of the factors.
    fn mirrored(&self, i: usize, j: usize) -> T {
        if self.hermitian { self.element(i, j).conjugate() } else { self.element(i, j) }
    }

    /// Overwrites one right-hand side with its solution.
    fn solve_column(&self, x: &mut [T]) {
        let n = x.len();
        // x = D⁻¹ L⁻¹ x
        for &Step { first, last, row } in &self.forward {
            x.swap(last, row);
            for j in first..=last {
                (last + 1..n).for_each(|i| x[i] -= self.element(i, j) * x[j]);
            }
            if first == last || self.element(last, first) == T::ZERO {
                (first..=last).for_each(|j| x[j] = x[j].quotient(self.element(j, j)));
                continue;
            }
            // Each equation of the block is first divided by its element off the diagonal.
            let (above, below) = (self.mirrored(last, first), self.element(last, first));
            let [d1, y1] =
                [self.element(first, first), x[first]].map(|value| value.quotient(above));
            let [d2, y2] = [self.element(last, last), x[last]].map(|value| value.quotient(below));
            let determinant = d1 * d2 - T::ONE;
            x[first] = (d2 * y1 - y2).quotient(determinant);
            x[last] = (d1 * y2 - y1).quotient(determinant);
        }
        // x = L⁻ᴴ x
        for &Step { first, last, row } in &self.backward {
            for j in first..=last {
                x[j] = (last + 1..n).fold(x[j], |rest, i| rest - self.mirrored(i, j) * x[i]);
            }
            x.swap(last, row);
        }
    }
}
