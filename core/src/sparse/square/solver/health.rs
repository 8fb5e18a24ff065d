//! What factors are worth: how near they are to their matrix, and how far that is from singular.

use super::system::Factored;
use crate::base::{Error, Result, host};
use crate::dense::solver::system::{Inverse, Magnitudes, Operator, zero_scratch};
use crate::routines::blas1::driver::axpy;
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::read_column_norms;
use crate::routines::factorization::driver::Status;
use crate::routines::factorization::op::IN_DOUBT;
use crate::routines::scaling::driver::{map_to_real, random_scratch};
use crate::routines::scaling::op::PointwiseFunction::Magnitude;
use crate::runtime::{ONE, Queue};

/// The share of an error that a step of refinement may leave. A null vector is left whole.
const MOST_CONTRACTION: f64 = 0.25;

/// The share of a typical component along a null vector, under which a random error's component
/// lies only about this often.
const UNLIKELY_SHARE: f64 = 1e-6;

/// The backward error of factors, in epsilons, above which their pivots were poor.
const MOST_GROWTH: f64 = 1000.0;

/// What is known of one member's factors.
#[derive(Clone)]
pub(super) struct Health {
    /// The share of an error that a step of refinement leaves.
    pub contraction: f64,
    /// An estimate of the smallest singular value of the scaled factors over the largest.
    pub separation: f64,
    /// Whether the rounding of the entries could explain the separation.
    pub is_singular: bool,
    /// Whether a pivot was too small, and was replaced.
    pub is_perturbed: bool,
    /// Whether the factors are as near to the matrix as stable pivots would have left them.
    pub is_stable: bool,
    /// Why there are no factors of the matrix, if there are none.
    pub failure: Option<Error>,
}

impl Health {
    /// Measures each member of factors that have left this `status`. It takes three solves if they
    /// are good, and waits for the queue.
    pub fn of_members(queue: &Queue, system: &Factored, status: &Status) -> Result<Vec<Self>> {
        let (infos, mut errors) = (status.read(queue)?, status.errors(queue)?);
        let (count, epsilon) = (infos.len(), system.values.precision().epsilon());
        let (contractions, separations) = match system.factors.symbolic.order() * count {
            0 => (host::filled(0.0, count)?, host::filled(1.0, count)?),
            _ => (contractions(queue, system)?, separations(queue, system)?),
        };
        // An entry may be a rounded sum of the rest of its row, as in the Laplacian of a graph.
        let rows = &system.factors.symbolic.0.rows;
        let lens =
            rows.iter().flat_map(|rows| rows.starts.windows(2).map(|ends| ends[1] - ends[0]));
        let rounding = (f64::from(lens.max().unwrap_or(0)) / 4.0).clamp(2.0, 128.0) * epsilon;
        host::collect((0..count).map(|member| {
            let (contraction, separation) = (contractions[member], separations[member]);
            let is_perturbed = infos[member] == IN_DOUBT;
            Self {
                contraction,
                separation,
                is_singular: separation <= rounding,
                is_perturbed,
                is_stable: !is_perturbed && contraction * separation <= MOST_GROWTH * epsilon,
                failure: errors[member].take().filter(|_| !is_perturbed),
            }
        }))
    }

    /// Whether the factors are those of a nonsingular matrix, and refinement converges. Then no
    /// singular matrix lies between the factors and the matrix, and the two have one inertia.
    pub fn is_sound(&self) -> bool {
        self.failure.is_none() && !self.is_singular && self.contraction <= MOST_CONTRACTION
    }

    /// The steps of refinement that leave only rounding of a solution's error. A small backward error
    /// does not show that, since an ill conditioned matrix hides smooth errors.
    pub fn steps_to_rounding(&self, epsilon: f64) -> usize {
        // The contraction is itself only an estimate.
        let share = (2.0 * self.contraction).max(epsilon);
        if self.is_sound() { (epsilon.ln() / share.ln()).ceil() as usize - 1 } else { 0 }
    }

    /// Why the factors are not sound, if they are not.
    pub fn fault(&self, member: usize) -> Option<Error> {
        let cause = match self.is_singular && self.is_stable {
            true => "the matrix is singular to within rounding",
            false => "the matrix is singular, or needs other pivots",
        };
        let weakness = (!self.is_sound()).then_some(Error::Inaccurate { member, cause });
        self.failure.clone().or(weakness)
    }
}

/// For each member, the largest share of a random error that a step of refinement leaves. The steps
/// go on until so little is left that a null vector would have shown.
fn contractions(queue: &Queue, system: &Factored) -> Result<Vec<f64>> {
    let precision = system.values.precision();
    let size @ [n, _, count] = [system.factors.symbolic.order(), 1, system.values.count()];
    let mut error = random_scratch(queue, precision, n, 1, count)?;
    let mut sizes = read_column_norms(queue, Reduction::Max, error.view())?;
    let goal = sizes[0] * UNLIKELY_SHARE / (n as f64).sqrt();
    let (mut shares, mut are_open) = (host::filled(0.0, count)?, host::filled(true, count)?);
    let mut step = 0;
    while are_open.contains(&true) {
        let mut residual = zero_scratch(queue, precision, size)?;
        system.subtract(queue, false, error.view(), residual.view_mut(), None)?;
        axpy(queue, ONE, system.solve(queue, residual.view())?.view(), error.view_mut())?;
        let left = read_column_norms(queue, Reduction::Max, error.view())?;
        for (member, is_open) in are_open.iter_mut().enumerate().filter(|pair| *pair.1) {
            let share = left[member] / sizes[member];
            let share = if share.is_finite() { share } else { f64::INFINITY };
            // The first step may magnify an error that all later ones shrink.
            shares[member] = if step <= 1 { share } else { share.max(shares[member]) };
            let may_go_on = share <= MOST_CONTRACTION || (step == 0 && share.is_finite());
            *is_open = left[member] > goal && may_go_on;
        }
        (sizes, step) = (left, step + 1);
    }
    Ok(shares)
}

/// For each member, `‖Â y‖ / ‖|Â| |y|‖` for the `y` that inverse iteration finds, with the factors
/// in place of `Â` above the line. Unlike a contraction, it has no luck with rounding errors.
fn separations(queue: &Queue, system: &Factored) -> Result<Vec<f64>> {
    let precision = system.values.precision();
    let size @ [n, _, count] = [system.factors.symbolic.order(), 1, system.values.count()];
    let random = random_scratch(queue, precision, n, 1, count)?;
    let mut image = system.solve_adjoint(queue, random.view())?;
    let y = system.solve(queue, image.view())?;
    let images = read_column_norms(queue, Reduction::Max, image.view())?;
    let factors = map_to_real(queue, Magnitude, y.view(), &[])?;
    let mut sums = zero_scratch(queue, precision.real(), size)?;
    let magnitudes = Magnitudes { factors: factors.view(), sums: sums.view_mut() };
    system.subtract(queue, false, y.view(), image.view_mut(), Some(magnitudes))?;
    let terms = read_column_norms(queue, Reduction::Max, sums.view())?;
    let ratios = images.into_iter().zip(terms).map(|(image, terms)| image / terms);
    host::collect(ratios.map(|ratio| if ratio.is_nan() { 0.0 } else { ratio.min(1.0) }))
}
