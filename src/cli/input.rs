//! The matrices that a command is given, and what it asks of them.

use std::fmt::Display;
use std::path::Path;

use tessal::{Field, Matrix, Precision, Queue};

use super::symmetry::{asymmetry, asymmetry_beyond_rounding};
use super::{Error, Result};
use tessal::io::{self, Dense};

/// A matrix, and the file to name in messages about it.
pub struct InputMatrix<'a> {
    pub matrix: Dense,
    pub path: &'a Path,
}

impl<'a> InputMatrix<'a> {
    /// Reads a dense matrix, which may not be empty.
    pub fn read(path: &'a Path) -> Result<Self> {
        let matrix = Dense::read(path)?;
        check_not_empty(path, [matrix.rows, matrix.cols]).map(|()| Self { matrix, path })
    }

    /// The file's precision and path, as [`choose_precision`] takes them.
    pub fn precision_and_path(&self) -> (Precision, &'a Path) {
        (self.matrix.precision(), self.path)
    }

    /// Copies the matrix to the device, unless a value is too large for `T`.
    pub fn upload<T: Field>(&self, queue: &Queue) -> Result<Matrix<T>> {
        self.matrix.check_range::<T>().map_err(|cause| Error::file(self.path, cause))?;
        Ok(self.matrix.to_device(queue)?)
    }

    /// Refuses a matrix that is not square: see [`check_square`].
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

    fn refuse(&self, pair: Option<(usize, usize)>, user: impl Display, remedy: &str) -> Result<()> {
        let a = &self.matrix;
        refuse_asymmetry(self.path, a.precision(), &|i, j| a.get(i, j), pair, user, remedy)
    }
}

/// Fails with a message that names a `pair` of entries that break the symmetry, if there is one.
/// `at` gives the matrix's entries.
pub fn refuse_asymmetry(
    path: &Path,
    precision: Precision,
    at: &dyn Fn(usize, usize) -> tessal::c64,
    pair: Option<(usize, usize)>,
    user: impl Display,
    remedy: &str,
) -> Result<()> {
    let Some((i, j)) = pair else { return Ok(()) };
    let complex = precision.is_complex();
    let entry = |i: usize, j: usize| match at(i, j) {
        value if complex => {
            format!("entry ({}, {}) is {:?}{:+?}i", i + 1, j + 1, value.re, value.im)
        }
        value => format!("entry ({}, {}) is {:?}", i + 1, j + 1, value.re),
    };
    let fault = if i == j { entry(i, i) } else { format!("{} and {}", entry(i, j), entry(j, i)) };
    let kind = if complex { "Hermitian" } else { "symmetric" };
    Err(Error::file(path, format!("{user} needs a {kind} matrix, but {fault}; try {remedy}")))
}

/// Refuses a matrix that is not square. The message says that `user`, a method or command, needs
/// one, and suggests a `remedy`.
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

/// Refuses a precision in which nothing is factored.
pub fn check_field(asked: Option<Precision>) -> Result<()> {
    match asked.filter(|precision| !Precision::FIELDS.contains(precision)) {
        Some(half) => {
            Err(Error::Input(format!("cannot solve in {half}: use f32, f64, c32 or c64")))
        }
        None => Ok(()),
    }
}

/// Returns the precision asked for if it suits the data, or else the smallest that holds all of it.
/// Each input is the precision of a file, and that file's path.
pub fn choose_precision(
    asked: Option<Precision>,
    a: (Precision, &Path),
    b: Option<(Precision, &Path)>,
) -> Result<Precision> {
    let inputs = || [a].into_iter().chain(b);
    if let Some(asked) = asked {
        inputs().try_for_each(|(stored, path)| io::check_precision(path, stored, asked))?;
        return Ok(asked);
    }
    let is_complex = inputs().any(|(stored, _)| stored.is_complex());
    let is_double = inputs().any(|(stored, _)| stored.real() == Precision::F64);
    Ok(match (is_complex, is_double) {
        (false, false) => Precision::F32,
        (false, true) => Precision::F64,
        (true, false) => Precision::C32,
        (true, true) => Precision::C64,
    })
}
