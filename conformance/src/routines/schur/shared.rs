//! The matrices and tests that the unsymmetric eigensolvers share.

use tessal_core::c64;

use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, LINEAR};
use crate::routines::eigen::shared::{check_same, degree, general, unread};
use crate::stage::shuffled;

/// Makes a matrix of the kind that the case asks for. Beside those of [`general`], some members are
/// defective, have all eigenvalues on a circle, or are triangular in part once they are permuted.
pub fn unsymmetric(source: Source, data: Data, n: usize) -> Mat {
    let a = general(source, data, n, n);
    let one_if = |is: bool| c64::from(f64::from(is));
    match (data, source.index(3, 6)) {
        // A Jordan block from below, a cyclic shift, a companion matrix, and Grcar's matrix.
        (Data::IllConditioned, 0) => Mat::new(n, n, move |i, j| one_if(i == j || i == j + 1)),
        (Data::IllConditioned, 1) => Mat::new(n, n, move |i, j| one_if(i == (j + 1) % n)),
        (Data::IllConditioned, 2) => {
            Mat::new(n, n, move |i, j| if i == 0 { source.at(0, j) } else { one_if(i == j + 1) })
        }
        (Data::IllConditioned, 3) => {
            Mat::new(n, n, move |i, j| one_if((i..i + 4).contains(&j)) - one_if(i == j + 1))
        }
        (Data::Ties, _) => a.map(move |i, j, z| {
            let (i, j) = (shuffled(i, n), shuffled(j, n));
            z * f64::from(i <= j || (j >= n / 4 && i < n - n / 3))
        }),
        _ => a,
    }
}

/// Declares the complex column of eigenvalues.
pub fn values(case: &Case) -> Argument {
    unread(case, "values", 1, [case.size[0], 1]).complex().scaling(degree(case, LINEAR))
}

/// Whether row `i` of a real Schur form starts a 2 × 2 block.
fn starts_block(t: &Mat, i: usize) -> bool {
    i + 1 < t.rows && t.at(i + 1, i) != c64::ZERO
}

/// The eigenvalues of a Schur form, as a column.
pub fn eigenvalues_of(t: &Mat) -> Mat {
    let imaginary = |k: usize| t.at(k + 1, k).norm().sqrt() * t.at(k, k + 1).norm().sqrt();
    let value = |i: usize| match (starts_block(t, i), i > 0 && starts_block(t, i - 1)) {
        (true, _) => t.at(i, i) + c64::I * imaginary(i),
        (_, true) => t.at(i, i) - c64::I * imaginary(i - 1),
        _ => t.at(i, i),
    };
    Mat::from_columns(t.rows, 1, (0..t.rows).map(value).collect())
}

/// Checks that `t` is a Schur form with standard blocks, whose eigenvalues are the `values`.
pub fn check_form(answer: &Answer, t: &Mat, values: &Mat) -> Outcome<Accuracy> {
    let below = usize::from(!answer.case.precision.is_complex());
    let stray = t.positions().find(|&(i, j)| i > j + below && t.at(i, j) != c64::ZERO);
    ensure!(stray.is_none(), "T is not zero at {stray:?}");
    for i in (0..t.rows).filter(|&i| starts_block(t, i)) {
        let differ_in_sign = t.at(i, i + 1).re.signum() != t.at(i + 1, i).re.signum();
        let is_standard = t.at(i, i) == t.at(i + 1, i + 1) && differ_in_sign;
        ensure!(is_standard && !starts_block(t, i + 1), "the block at {i} is not standard");
    }
    check_same(answer, "the values", [values, &eigenvalues_of(t)], values.frobenius())
}

/// Makes complex vectors of those that a routine has packed. The conjugate pairs of a real matrix must
/// be side by side among the `values`, with the positive imaginary part first.
pub fn unpacked(answer: &Answer, vectors: &Mat, values: &Mat) -> Outcome<Mat> {
    if answer.case.precision.is_complex() {
        return Ok(vectors.clone());
    }
    let (values, vectors) = (values.column(0), vectors.clone());
    let mut rest = values.iter();
    while let Some(value) = rest.next() {
        let is_paired = value.im == 0.0 || (value.im > 0.0 && rest.next() == Some(&value.conj()));
        ensure!(is_paired, "the value {value} is not followed by its conjugate");
    }
    Ok(Mat::new(vectors.rows, vectors.cols, move |i, j| match values[j].im {
        0.0 => vectors.at(i, j),
        0.0.. => vectors.at(i, j) + c64::I * vectors.at(i, j + 1),
        _ => vectors.at(i, j - 1) - c64::I * vectors.at(i, j),
    }))
}
