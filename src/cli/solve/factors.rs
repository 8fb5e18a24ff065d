//! The choice of a factorization, and its failures in a user's terms.

use std::time::{Duration, Instant};

use num_traits::Float;
use rayon::prelude::*;
use tessal::{Cholesky, Field, Lu, Matrix, Queue};

use super::{Method, Named, transfer};
use crate::cli::files::Dense;
use crate::cli::{Error, Result};

pub enum Factors<T: Field> {
    Lu(Lu<T>),
    Cholesky(Cholesky<T>),
}

impl<T: Field> Factors<T> {
    /// The factors, and the time that the device took for them.
    pub fn new(queue: &Queue, method: Method, a: &Named) -> Result<(Self, Duration)> {
        let timed = |factor: fn(Matrix<T>) -> tessal::Result<Self>| {
            let matrix = transfer::upload(queue, &a.matrix)?;
            queue.sync()?;
            let start = Instant::now();
            Ok((factor(matrix)?, start.elapsed()))
        };
        let lu = || timed(|a| a.into_lu().map(Self::Lu));
        let cholesky = || timed(|a| a.into_cholesky().map(Self::Cholesky));
        let positive_diagonal = (0..a.matrix.rows).all(|i| a.matrix.get(i, i).re > 0.0);
        let outcome = match method {
            Method::Auto if positive_diagonal && asymmetry(&a.matrix).is_none() => match cholesky()
            {
                Err(tessal::Error::NotPositiveDefinite { .. }) => lu(),
                // Rounding in a square root can hide a zero pivot, which LU finds.
                Ok((factors, _)) if factors.rcond()? < <T::Real as Float>::epsilon().into() => {
                    drop(factors);
                    lu()
                }
                outcome => outcome,
            },
            Method::Auto | Method::Lu => lu(),
            Method::Cholesky => check_hermitian(a).map(|()| cholesky())?,
        };
        let (path, precision) = (a.path.display(), T::PRECISION);
        outcome.map_err(|error| match error {
            tessal::Error::Singular { pivot, .. } => Error::Failed(format!(
                "{path}: the matrix is singular in {precision}: pivot {} is zero",
                pivot + 1
            )),
            tessal::Error::NotPositiveDefinite { pivot, .. } => Error::Failed(format!(
                "{path}: the matrix is not positive definite in {precision}: pivot {} is not \
                 positive; try --method lu",
                pivot + 1
            )),
            other => other.into(),
        })
    }

    pub fn method(&self) -> Method {
        match self {
            Self::Lu(_) => Method::Lu,
            Self::Cholesky(_) => Method::Cholesky,
        }
    }

    pub fn solve(&self, b: &Matrix<T>) -> tessal::Result<Matrix<T>> {
        match self {
            Self::Lu(factors) => factors.solve(b),
            Self::Cholesky(factors) => factors.solve(b),
        }
    }

    pub fn rcond(&self) -> tessal::Result<f64> {
        match self {
            Self::Lu(factors) => factors.rcond(),
            Self::Cholesky(factors) => factors.rcond(),
        }
        .map(Into::into)
    }
}

/// A position on or below the diagonal whose entry is not the conjugate of its mirror image.
fn asymmetry(a: &Dense) -> Option<(usize, usize)> {
    // A strip of columns and its image, a strip of rows, both use whole cache lines.
    const STRIP: usize = 32;
    (0..a.cols).into_par_iter().step_by(STRIP).find_map_first(|left| {
        (left..a.rows).find_map(|i| {
            let mut cols = left..(i + 1).min(left + STRIP);
            cols.find(|&j| a.get(i, j) != a.get(j, i).conj()).map(|j| (i, j))
        })
    })
}

fn check_hermitian(Named { matrix: a, path }: &Named) -> Result<()> {
    let Some((i, j)) = asymmetry(a) else { return Ok(()) };
    let complex = a.precision().is_complex();
    let entry = |i: usize, j: usize| match a.get(i, j) {
        value if complex => {
            format!("entry ({}, {}) is {:?}{:+?}i", i + 1, j + 1, value.re, value.im)
        }
        value => format!("entry ({}, {}) is {:?}", i + 1, j + 1, value.re),
    };
    let fault = if i == j { entry(i, i) } else { format!("{} and {}", entry(i, j), entry(j, i)) };
    let kind = if complex { "Hermitian" } else { "symmetric" };
    Err(Error::file(path, format!("Cholesky needs a {kind} matrix, but {fault}; try --method lu")))
}
