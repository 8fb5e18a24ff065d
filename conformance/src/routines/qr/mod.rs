//! Householder factorizations and least squares. Each of LQ and QL is judged as the QR that it mirrors.

mod factor;
mod least_squares;
mod pivoted;
mod products;

pub use factor::new_tau;

pub(super) use least_squares::{rank, repeating};

pub(super) use products::unit;

use super::Routine;
use crate::Outcome;
use crate::data::Source;
use crate::oracle::{Accuracy, Mat, THRESHOLD, share};
use crate::problem::Answer;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[
    &factor::GEQRF,
    &factor::GELQF,
    &factor::GEQLF,
    &products::ORGQR,
    &factor::FORMED_QR,
    &products::ORGLQ,
    &products::ORGQL,
    &products::ORMQR,
    &products::ORMLQ,
    &products::ORMQL,
    &least_squares::GELS,
    &pivoted::GEQP3,
    &least_squares::GELSY,
    &least_squares::GELSD,
];

/// The kinds of factorization, as values of a const parameter.
const QR: u8 = 0;
const LQ: u8 = 1;
const QL: u8 = 2;

/// Turns a matrix of one kind of factorization into that of QR, or back.
fn mirrored(kind: u8, a: &Mat) -> Mat {
    match kind {
        QR => a.clone(),
        LQ => a.adjoint(),
        _ => a.reversed(),
    }
}

/// Turns the `tau` of one kind of factorization into that of QR, or back.
fn mirrored_tau(kind: u8, tau: &Mat) -> Mat {
    if kind == QL { tau.reversed() } else { tau.clone() }
}

/// Returns a random vector that stands for all `cols` columns of an equation, or `None` if each
/// column costs so little `work` that all can be tested.
pub(super) fn probes(answer: &Answer, cols: usize, work: usize) -> Option<Mat> {
    let source = Source::new(answer.case, "probe", answer.member);
    (cols > 1 && (answer.is_workload || cols * work > 1 << 20)).then(|| source.uniform(cols, 1))
}

/// Multiplies a matrix by what [`probes`] returned, if anything.
fn probed(a: &Mat, probes: &Option<Mat>) -> Mat {
    probes.as_ref().map_or(a.clone(), |x| a.times_in_threads(x))
}

/// The norm of an error, and the size of the terms that rounding errors are in proportion to.
pub(super) struct Residual {
    pub error: f64,
    pub size: f64,
}

/// Applies LAPACK's test to an error, relative to a size. LAPACK takes `max(m, n)` as the order,
/// but at that limit a tall matrix in single precision could be far from right.
pub(super) fn check_small(
    answer: &Answer,
    what: &str,
    Residual { error, size }: Residual,
    [m, n]: [usize; 2],
) -> Outcome<Accuracy> {
    let order = m.min(n) + m.max(n).isqrt();
    let ratio = share(error, order as f64 * answer.case.epsilon() / 2.0 * size);
    ensure!(ratio < THRESHOLD, "the ratio of {what} is {ratio:.3e}, and must be under {THRESHOLD}");
    Ok(Accuracy { error: ratio / THRESHOLD, max_distance: None })
}
