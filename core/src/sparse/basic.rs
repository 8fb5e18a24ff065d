//! Solves with the live columns of a factored matrix, in its equilibrated variables, and what they show of its rank.

use super::SparseQr;
use super::block::{gather, scatter};
use crate::blas::axpy;
use crate::lapack::Transpose;
use crate::lapack::columns::measure;
use crate::lapack::conditioning::{noise, two_norm};
use crate::lapack::equilibrate::epsilon;
use crate::op::Reduction;
use crate::solver::system::{Inverse, padded_copy};
use crate::{Field, MatRef, Matrix, Queue, Result};

/// The smallest singular value, in machine epsilons, above which a square matrix with no dead column has full rank. Its
/// columns' lengths are near 1, and each one's errors meet the singular vectors with random signs.
const NONSINGULAR: f64 = 4.0;

/// The steps of refinement by which a null vector is found.
const NULL_STEPS: usize = 3;

impl<T: Field> SparseQr<T> {
    /// `P [R₁₁⁻¹ C₁; 0]`, where `C₁` is the rows of `c` down to the rank.
    pub(super) fn back_substitute(&self, c: MatRef<T>) -> Result<Matrix<T>> {
        let (queue, rank) = (&self.queue, self.rank());
        let mut y = padded_copy(queue, c.leading(rank, c.cols()), self.cols())?;
        self.factors.r.solve(queue, false, y.view_mut().leading(rank, c.cols()))?;
        let mut x = Matrix::unwritten(queue, self.cols(), c.cols(), 1)?;
        gather(queue, y.view(), &self.orders.1[1], x.view_mut()).map(|()| x)
    }

    /// `R₁₁⁻ᴴ` times the live rows of `b`.
    pub(super) fn forward_substitute(&self, b: MatRef<T>) -> Result<Matrix<T>> {
        let (queue, mut y) = (&self.queue, Matrix::scratch(&self.queue, self.cols(), b.cols(), 1)?);
        scatter(queue, b, &self.orders.1[1], y.view_mut())?;
        let mut live = padded_copy(queue, y.view(), self.rank())?;
        self.factors.r.solve(queue, true, live.view_mut()).map(|()| live)
    }

    /// Estimates the smallest singular value of the equilibrated `R₁₁`, from above. It is 0 if that overflows.
    pub(super) fn smallest_singular_value(&self) -> Result<f64> {
        if self.rank() == 0 {
            return Ok(f64::INFINITY);
        }
        let norm = two_norm(&self.queue, [self.rank(), 1], &|adjoint, x: MatRef<T>| {
            let mut y = padded_copy(&self.queue, x, x.rows())?;
            self.factors.r.solve(&self.queue, adjoint, y.view_mut()).map(|()| y)
        })?;
        Ok((1.0 / norm.to_column_major()?[0].into()).max(0.0))
    }

    /// The singular value up to which `R₁₁` may be singular but for rounding.
    pub(super) fn noise_level(&self) -> f64 {
        match [self.rows(), self.cols()] {
            [m, n] if m == n && self.rank() == n => NONSINGULAR * epsilon::<T>(),
            size => crate::lapack::conditioning::rank_tolerance(size, epsilon::<T>()),
        }
    }

    /// Whether the dead columns are combinations of the live ones to within rounding. It looks at one random combination
    /// of them.
    pub(super) fn drops_only_noise(&self) -> Result<bool> {
        let (queue, a) = (&self.queue, &self.matrix.matrix);
        let mut z = noise::<T>(queue, [self.cols(), 1, 1])?;
        for _ in 0..NULL_STEPS {
            let step = Inverse::solve(self, queue, a.product(queue, false, z.view())?.view())?;
            axpy(queue, -T::ONE, step.view(), z.view_mut())?;
        }
        let length = |x: &Matrix<T>| {
            Ok::<_, crate::Error>(measure(queue, Reduction::Euclidean, x.view())?[0])
        };
        // Live columns that hide a lower rank may overflow this, and then say nothing against the dead ones.
        let excess =
            length(&a.product(queue, false, z.view())?)? - self.noise_level() * length(&z)?;
        Ok(excess <= 0.0 || excess.is_nan())
    }
}

/// The basic solution. Without `Q` it comes from the seminormal equations, `R₁₁ᴴ R₁₁ Y = Âᴴ B`, which are accurate
/// enough for a correction but not for a first solution.
impl<T: Field> Inverse<T> for SparseQr<T> {
    fn solve(&self, queue: &Queue, b: MatRef<T>) -> Result<Matrix<T>> {
        if self.factors.q.is_none() {
            let gradient = self.matrix.matrix.product(queue, true, b)?;
            return self.back_substitute(self.forward_substitute(gradient.view())?.view());
        }
        let mut c = padded_copy(queue, b, b.rows())?;
        self.apply_q(Transpose::Adjoint, c.view_mut())?;
        self.back_substitute(c.view())
    }

    fn solve_adjoint(&self, queue: &Queue, c: MatRef<T>) -> Result<Matrix<T>> {
        let live = self.forward_substitute(c)?;
        if self.factors.q.is_none() {
            return self.matrix.matrix.product(
                queue,
                false,
                self.back_substitute(live.view())?.view(),
            );
        }
        let mut x = padded_copy(queue, live.view(), self.rows())?;
        self.apply_q(Transpose::No, x.view_mut()).map(|()| x)
    }
}
