//! Singular values and eigenvalues by one-sided Jacobi rotations, a method that Tessal itself does
//! not use.

use tessal_core::c64;

use super::Mat;

/// Returns the singular values, descending.
pub fn singular_values(a: &Mat) -> Vec<f64> {
    let a = if a.rows < a.cols { a.transpose() } else { a.clone() };
    let mut columns = Vec::from_iter((0..a.cols).map(|j| a.column(j)));
    let inner = |x: &[c64], y: &[c64]| x.iter().zip(y).map(|(x, y)| x.conj() * y).sum::<c64>();
    // Columns this short are no more than rounding errors.
    let negligible = (f64::EPSILON * a.frobenius()).powi(2) / 16.0;
    let mut has_rotated = true;
    while std::mem::take(&mut has_rotated) {
        for later in 1..a.cols {
            let (earlier, [y, ..]) = columns.split_at_mut(later) else { unreachable!() };
            for x in earlier {
                let (xx, yy, xy) = (inner(x, x).re, inner(y, y).re, inner(x, y));
                if xy.norm() <= 8.0 * f64::EPSILON * (xx * yy).sqrt() + negligible {
                    continue;
                }
                let (s, c) = ((2.0 * xy.norm() / (yy - xx)).atan() / 2.0).sin_cos();
                let sine = xy / xy.norm() * s;
                for (x, y) in x.iter_mut().zip(y.iter_mut()) {
                    (*x, *y) = (c * *x - sine.conj() * *y, sine * *x + c * *y);
                }
                has_rotated = true;
            }
        }
    }
    let mut values = Vec::from_iter(columns.iter().map(|x| inner(x, x).re.sqrt()));
    values.sort_by(|x, y| y.total_cmp(x));
    values
}

/// Returns the eigenvalues of a Hermitian matrix, ascending.
pub fn eigenvalues(a: &Mat) -> Vec<f64> {
    let shift = a.frobenius().min(a.one_norm());
    let definite = a.map(move |i, j, z| if i == j { z + shift } else { z });
    singular_values(&definite).into_iter().rev().map(|value| value - shift).collect()
}
