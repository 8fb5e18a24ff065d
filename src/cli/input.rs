//! The matrices that a command is given, and what it asks of them.

use std::fmt::Display;
use std::path::Path;

use rayon::prelude::*;
use tessal::{Field, Matrix, Precision, Queue, c64};

use super::files::{self, Dense};
use super::symmetry::asymmetry_beyond_rounding;
use super::{Error, Result, transfer};

/// A matrix, and the file to name in messages about it.
pub struct Named<'a> {
    pub matrix: Dense,
    pub path: &'a Path,
}

impl<'a> Named<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        let matrix = files::read(path)?;
        check_not_empty(path, [matrix.rows, matrix.cols]).map(|()| Self { matrix, path })
    }

    /// What [`choose_precision`] needs of it.
    pub fn kind(&self) -> (Precision, &'a Path) {
        (self.matrix.precision(), self.path)
    }

    /// A copy on the device, unless a value is too large for `T`.
    pub fn upload<T: Field>(&self, queue: &Queue) -> Result<Matrix<T>> {
        transfer::check_range::<T>(&self.matrix).map_err(|cause| Error::file(self.path, cause))?;
        Ok(transfer::upload(queue, &self.matrix)?)
    }

    pub fn check_square(&self, user: impl Display, remedy: &str) -> Result<()> {
        check_square(self.path, [self.matrix.rows, self.matrix.cols], user, remedy)
    }

    /// Refuses a square matrix that is not Hermitian.
    pub fn check_hermitian(&self, user: impl Display, remedy: &str) -> Result<()> {
        self.refuse(asymmetry(&self.matrix), user, remedy)
    }

    /// Refuses a square matrix that is not Hermitian even to rounding.
    pub fn check_nearly_hermitian(&self, user: impl Display, remedy: &str) -> Result<()> {
        self.refuse(asymmetry_beyond_rounding(&self.matrix), user, remedy)
    }

    /// The error that names a pair of entries, if there is one.
    fn refuse(&self, pair: Option<(usize, usize)>, user: impl Display, remedy: &str) -> Result<()> {
        let a = &self.matrix;
        let Some((i, j)) = pair else { return Ok(()) };
        let complex = a.precision().is_complex();
        let entry = |i: usize, j: usize| match a.get(i, j) {
            value if complex => {
                format!("entry ({}, {}) is {:?}{:+?}i", i + 1, j + 1, value.re, value.im)
            }
            value => format!("entry ({}, {}) is {:?}", i + 1, j + 1, value.re),
        };
        let fault =
            if i == j { entry(i, i) } else { format!("{} and {}", entry(i, j), entry(j, i)) };
        let kind = if complex { "Hermitian" } else { "symmetric" };
        Err(Error::file(
            self.path,
            format!("{user} needs a {kind} matrix, but {fault}; try {remedy}"),
        ))
    }
}

/// Refuses a matrix that is not square, as the `user` of it must, and names a `remedy`.
pub fn check_square(
    path: &Path,
    [rows, cols]: [usize; 2],
    user: impl Display,
    remedy: &str,
) -> Result<()> {
    let fault = format!("{user} needs a square matrix, but this is {rows} × {cols}; try {remedy}");
    if rows == cols { Ok(()) } else { Err(Error::file(path, fault)) }
}

pub fn check_not_empty(path: &Path, [rows, cols]: [usize; 2]) -> Result<()> {
    match rows.min(cols) {
        0 => Err(Error::file(path, format_args!("the matrix is {rows} × {cols}, which is empty"))),
        _ => Ok(()),
    }
}

/// A position on or below the diagonal whose entry is not the conjugate of its mirror image.
pub fn asymmetry(a: &Dense) -> Option<(usize, usize)> {
    first_pair(a, |_, x, y| x != y)
}

/// The first position on or below the diagonal at which a test holds of the entry and the conjugate of its mirror image.
pub fn first_pair(
    a: &Dense,
    test: impl Fn((usize, usize), c64, c64) -> bool + Sync,
) -> Option<(usize, usize)> {
    // A strip of columns and its image, a strip of rows, both use whole cache lines.
    const STRIP: usize = 32;
    (0..a.cols).into_par_iter().step_by(STRIP).find_map_first(|left| {
        (left..a.rows).find_map(|i| {
            let mut cols = left..(i + 1).min(left + STRIP);
            cols.find(|&j| test((i, j), a.get(i, j), a.get(j, i).conj())).map(|j| (i, j))
        })
    })
}

/// Refuses a precision in which nothing is factored.
pub fn check_field(asked: Option<Precision>) -> Result<()> {
    match asked.filter(|precision| !Precision::FIELDS.contains(precision)) {
        Some(half) => {
            Err(Error::Input(format!("cannot solve in {half}: use f32, f64, c32 or c64")))
        }
        None => Ok(()),
    }
}

/// The precision asked for if it suits the data, or else the smallest that holds all of it.
pub fn choose_precision(
    asked: Option<Precision>,
    a: (Precision, &Path),
    b: Option<(Precision, &Path)>,
) -> Result<Precision> {
    let inputs = || [a].into_iter().chain(b);
    let complex = inputs().find(|input| input.0.is_complex());
    let double = inputs().any(|input| input.0.real() == Precision::F64);
    match (asked, complex) {
        (Some(real), Some(input)) if !real.is_complex() => Err(Error::file(
            input.1,
            format_args!("the values are complex, which {real} is not: use c32 or c64"),
        )),
        (Some(asked), _) => Ok(asked),
        (None, Some(_)) => Ok(if double { Precision::C64 } else { Precision::C32 }),
        (None, None) => Ok(if double { Precision::F64 } else { Precision::F32 }),
    }
}
