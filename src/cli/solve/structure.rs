//! What a matrix's entries say about the methods that suit it.

use rayon::prelude::*;
use tessal::{Field, c64};

use super::{Method, Named};
use crate::cli::Result;
use crate::cli::files::Dense;
use crate::cli::input::asymmetry;

/// The factorizations of a square matrix that are worth trying, fastest first.
pub fn candidates(a: &Dense) -> &'static [Method] {
    match asymmetry(a) {
        Some(_) => &[Method::Lu],
        None if (0..a.rows).all(|i| a.get(i, i).re > 0.0) => &[Method::Cholesky, Method::Ldl],
        None => &[Method::Ldl],
    }
}

/// Refuses a matrix of a shape or a symmetry that the method cannot take.
pub fn check(method: Method, a: &Named) -> Result<()> {
    if matches!(method, Method::Auto | Method::Qr | Method::PivotedQr | Method::Svd) {
        return Ok(());
    }
    a.check_square(method, "--method qr")?;
    match method {
        Method::Cholesky | Method::Ldl => a.check_hermitian(method, "--method lu"),
        _ => Ok(()),
    }
}

/// The matrix with each row, and then each column, divided by its largest entry.
pub fn equilibrated<T: Field>(a: &Dense) -> Dense {
    let divisor = |line: &mut dyn Iterator<Item = c64>| {
        line.map(Field::abs1).fold(f64::MIN_POSITIVE, f64::max)
    };
    let row = |i| divisor(&mut (0..a.cols).map(|j| a.get(i, j)));
    let rows: Vec<f64> = (0..a.rows).into_par_iter().map(row).collect();
    let mut values = vec![T::ZERO; a.rows * a.cols];
    values.par_chunks_mut(a.rows).enumerate().for_each(|(j, out)| {
        let column = || rows.iter().enumerate().map(|(i, size)| a.get(i, j) / size);
        let size = divisor(&mut column());
        out.iter_mut().zip(column()).for_each(|(out, value)| *out = T::from_c64(value / size));
    });
    Dense::column_major(a.rows, a.cols, values)
}
