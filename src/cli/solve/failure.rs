//! The failures of a solve, in a user's terms.

use std::path::Path;

use num_traits::Float;
use tessal::Error::{Inaccurate, NotPositiveDefinite, Singular};
use tessal::{Field, Precision, c64};

use super::Method;
use crate::cli::{Error, Result};

/// What to suggest to the user after each kind of failure.
#[derive(Clone, Copy, Default)]
pub struct Remedies {
    pub singular: &'static str,
    pub indefinite: &'static str,
}

/// Words a solver's failure for the user, with a remedy for a matrix that is singular or not
/// definite.
pub fn explain<T: Field>(
    error: tessal::Error,
    path: &Path,
    method: Method,
    Remedies { singular, indefinite }: Remedies,
) -> Error {
    let (path, precision) = (path.display(), T::PRECISION);
    match error {
        Singular { pivot, .. } => Error::Failed(format!(
            "{path}: the matrix {} in {precision}: pivot {} is zero; {singular}",
            if method == Method::Qr { "lacks full rank" } else { "is singular" },
            pivot + 1
        )),
        NotPositiveDefinite { pivot, .. } => Error::Failed(format!(
            "{path}: the matrix is not positive definite in {precision}: pivot {} is not positive; {indefinite}",
            pivot + 1
        )),
        Inaccurate { cause, .. } => Error::Failed(format!(
            "{path}: there is no accurate solution by {method} in {precision}: {cause}"
        )),
        other => other.into(),
    }
}

/// Refuses a matrix from a file of a wider precision if the largest entry of a column is subnormal
/// in `T`. If `rows_matter`, as they do where every equation must hold, rows are tested too.
pub fn check_underflow<T: Field>(
    what: &str,
    [rows, cols]: [usize; 2],
    of_file: Precision,
    rows_matter: bool,
    entries: impl Iterator<Item = (usize, usize, c64)>,
) -> Result<()> {
    if of_file.real() == Precision::F32 || T::PRECISION.real() == Precision::F64 {
        return Ok(());
    }
    let mut largest = vec![0f64; cols + if rows_matter { rows } else { 0 }];
    for (i, j, x) in entries {
        for line in [j, if rows_matter { cols + i } else { j }] {
            largest[line] = largest[line].max(x.l1_norm());
        }
    }
    let least: f64 = T::Real::min_positive_value().into();
    let Some(line) = largest.iter().position(|&size| 0.0 < size && size < least) else {
        return Ok(());
    };
    let (kind, index) = if line < cols { ("column", line) } else { ("row", line - cols) };
    Err(Error::Failed(format!(
        "the solve lost its accuracy to underflow in {}: {kind} {} of {what} is too small for it",
        T::PRECISION,
        index + 1
    )))
}
