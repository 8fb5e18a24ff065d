//! What a matrix's entries say about the methods that suit it.

use rayon::prelude::*;
use tessal::{Field, c64};

use super::{Method, Named};
use crate::cli::files::Dense;
use crate::cli::{Error, Result};

/// The factorizations of a square matrix that are worth trying, fastest first.
pub fn candidates(a: &Dense) -> &'static [Method] {
    match asymmetry(a) {
        Some(_) => &[Method::Lu],
        None if (0..a.rows).all(|i| a.get(i, i).re > 0.0) => &[Method::Cholesky, Method::Ldl],
        None => &[Method::Ldl],
    }
}

/// Refuses a matrix of a shape or a symmetry that the method cannot take.
pub fn check(method: Method, Named { matrix: a, path }: &Named) -> Result<()> {
    if matches!(method, Method::Auto | Method::Qr | Method::PivotedQr) {
        return Ok(());
    }
    let Dense { rows, cols, .. } = a;
    if rows != cols {
        let fault = format!("{method} needs a square matrix, but this is {rows} × {cols}");
        return Err(Error::file(path, fault + "; try --method qr"));
    }
    let is_mirrored = matches!(method, Method::Cholesky | Method::Ldl);
    let Some((i, j)) = is_mirrored.then(|| asymmetry(a)).flatten() else { return Ok(()) };
    let complex = a.precision().is_complex();
    let entry = |i: usize, j: usize| match a.get(i, j) {
        value if complex => {
            format!("entry ({}, {}) is {:?}{:+?}i", i + 1, j + 1, value.re, value.im)
        }
        value => format!("entry ({}, {}) is {:?}", i + 1, j + 1, value.re),
    };
    let fault = if i == j { entry(i, i) } else { format!("{} and {}", entry(i, j), entry(j, i)) };
    let kind = if complex { "Hermitian" } else { "symmetric" };
    Err(Error::file(path, format!("{method} needs a {kind} matrix, but {fault}; try --method lu")))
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
