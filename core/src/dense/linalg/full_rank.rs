//! The first try at least squares, which serves the members that clearly have full rank.

use crate::base::{Result, host};
use crate::routines::blas1::driver::{axpby, axpy};
use crate::routines::blas1::op::Reduction;
use crate::routines::blas3::driver::gemm;
use crate::routines::condition::driver::{read_column_norms, upload_columns};
use crate::routines::elementwise::driver::{copy, copy_to_scratch};
use crate::routines::least_squares::driver::{solve_least_norm, solve_least_squares};
use crate::routines::qr::driver::geqrf;
use crate::routines::scaling::driver::rank_tolerance;
use crate::runtime::{AnyMut, AnyRef, ONE, Queue};

/// The matrices of one shape for which [`solve_by_qr`] is as good as a solver that scales.
pub(super) struct Limits {
    condition: f64,
    /// The least size of a singular value or a solution, and the reciprocal of the largest. No
    /// product of two such numbers and a rounding error then leaves the range.
    least_size: f64,
}

impl Limits {
    pub fn of(a: AnyRef) -> Self {
        let (m, n, epsilon) = (a.rows(), a.cols(), a.precision().epsilon());
        // Refinement makes up for the units of the equations, and QR ignores those of the unknowns
        // unless the matrix is wide.
        let for_accuracy = epsilon.powf(if m < n { -0.25 } else { -0.5 });
        // Scaling the columns raises the condition number by at most √n.
        let for_rank = 0.25 / (rank_tolerance([m, n], epsilon) * (n as f64).sqrt());
        Self {
            condition: for_accuracy.min(for_rank),
            least_size: a.precision().smallest_normal().sqrt() / epsilon,
        }
    }

    pub fn is_moderate(&self, size: f64) -> bool {
        (self.least_size..self.least_size.recip()).contains(&size)
    }

    /// Whether a matrix whose singular values lie within these bounds is one of those.
    pub fn admit(&self, most: f64, least: f64) -> bool {
        self.is_moderate(most) && self.is_moderate(least) && most <= self.condition * least
    }
}

/// `X = A⁺ B` for an `A` of full rank that is not empty, by QR and one step of refinement.
pub(super) fn solve_by_qr(queue: &Queue, a: AnyRef, b: AnyRef, mut x: AnyMut) -> Result<()> {
    let (m, n, is_wide) = (a.rows(), a.cols(), a.rows() < a.cols());
    let mut qr = copy_to_scratch(queue, if is_wide { a.adjoint() } else { a }.into())?;
    let mut tau = queue.scratch(a.precision(), m.min(n), 1, a.count())?;
    geqrf(queue, qr.view_mut(), tau.view_mut())?;
    let solve = if is_wide { solve_least_norm } else { solve_least_squares };
    let mut work = queue.scratch(x.precision(), m.max(n), x.cols(), x.count())?;
    copy(queue, b, work.view_mut().top(m)?)?;
    solve(queue, qr.view(), tau.view(), work.view_mut())?;
    copy(queue, work.view().top(n)?, x.rb_mut())?;
    // X += A⁺ (B − A X)
    copy(queue, b, work.view_mut().top(m)?)?;
    gemm(queue, -ONE, a, x.rb(), ONE, work.view_mut().top(m)?)?;
    solve(queue, qr.view(), tau.view(), work.view_mut())?;
    axpy(queue, ONE, work.view().top(n)?, x)
}

/// Reads the Frobenius norm of each member.
pub(super) fn read_frobenius_norms(queue: &Queue, a: AnyRef) -> Result<Vec<f64>> {
    let columns = read_column_norms(queue, Reduction::Euclidean, a)?;
    let whole = |norms: &[f64]| norms.iter().map(|norm| norm * norm).sum::<f64>().sqrt();
    host::collect(columns.chunks(a.cols()).map(whole))
}

/// Overwrites the members of `x` that are not easy with those of `surer`.
pub(super) fn replace_hard(
    queue: &Queue,
    are_easy: &[bool],
    surer: AnyRef,
    x: AnyMut,
) -> Result<()> {
    if !are_easy.contains(&true) {
        return copy(queue, surer, x);
    }
    // axpby does not read a member whose coefficient is zero.
    let indicator = |of: bool| {
        upload_columns(queue, x.precision(), 1, are_easy.iter().map(|&is| f64::from(is == of)))
    };
    let (hard, easy) = (indicator(false)?, indicator(true)?);
    axpby(queue, hard.view().into(), surer, easy.view().into(), x)
}
