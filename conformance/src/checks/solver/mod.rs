//! Checks of the solvers that choose a rank. The units of rows and columns must decide neither the
//! rank nor the answer, and what a solver reports must be true.

mod band;
mod cases;
mod deficient;
mod first_try;
mod solvers;
mod sparse_square;
mod units;

use tessal_core::{Precision, c64};

use super::Trial;
use crate::oracle::Mat;
use crate::{Effort, Outcome};

/// The name that selects these checks, in the place of a routine's.
pub const NAME: &str = "solver";

type Check = fn(&Trial) -> Outcome;

/// Each check's title, the least effort at which it runs, and its function.
pub const CHECKS: &[(&str, Effort, Check)] = &[
    ("any units", Effort::Quick, units::check),
    ("low-rank products", Effort::Quick, deficient::products),
    ("dependent columns in other units", Effort::Quick, deficient::copies),
    ("singular with rows in other units", Effort::Standard, deficient::scaled_rows),
    ("a large null space", Effort::Standard, deficient::large_null_space),
    ("a hub", Effort::Standard, deficient::hub),
    ("wide powers", Effort::Standard, deficient::wide_powers),
    ("a rank that no pivot shows", Effort::Standard, cases::hidden_rank),
    ("penalty terms", Effort::Standard, cases::penalty),
    ("ill conditioned, not deficient", Effort::Standard, cases::poisson),
    ("pivot growth", Effort::Standard, cases::wilkinson),
    ("heavy rows", Effort::Standard, cases::heavy_rows),
    ("regressions", Effort::Standard, cases::regressions),
    ("members that need different methods", Effort::Standard, cases::batch),
    ("a first try at singular systems", Effort::Quick, first_try::singular),
    ("a first try in any units", Effort::Standard, first_try::well_posed),
    ("a first try beside hard members", Effort::Standard, first_try::independent),
    ("bands in any units", Effort::Standard, band::units),
    ("sparse determinants and Schur complements", Effort::Standard, sparse_square::invariants),
    ("sparse members that need different methods", Effort::Standard, sparse_square::members),
    ("sparse saddle points", Effort::Standard, sparse_square::signs),
    ("sparse pivots that go stale", Effort::Standard, sparse_square::stale_pivots),
    ("sparse factors in any units", Effort::Standard, sparse_square::units),
    ("sparse Laplacians", Effort::Standard, sparse_square::laplacians),
];

fn epsilon(precision: Precision) -> f64 {
    if is_single(precision) { f32::EPSILON.into() } else { f64::EPSILON }
}

fn is_single(precision: Precision) -> bool {
    precision.real() == Precision::F32
}

/// Makes a matrix whose elements are computed once, and then stored.
fn stored(rows: usize, cols: usize, mut element: impl FnMut(usize, usize) -> c64) -> Mat {
    Mat::from_columns(
        rows,
        cols,
        (0..rows * cols).map(|at| element(at % rows, at / rows)).collect(),
    )
}

/// Makes a real matrix from its rows.
fn by_rows<const N: usize>(rows: &[[f64; N]]) -> Mat {
    stored(rows.len(), N, |i, j| rows[i][j].into())
}

/// Returns the largest error in `x` over the largest expected element, or NaN if `x` is not finite.
fn relative_error(x: &Mat, expected: &Mat) -> f64 {
    let largest = |a: &Mat| a.positions().map(|(i, j)| a.at(i, j).norm()).fold(0.0, f64::max);
    match x.is_finite() {
        true => largest(&x.minus(expected)) / largest(expected).max(f64::MIN_POSITIVE),
        false => f64::NAN,
    }
}
