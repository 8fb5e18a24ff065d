//! LAPACK's auxiliary routines, called as the author of a distributed or banded solver would.

use tessal_core::blas::{self, Side};
use tessal_core::lapack::auxiliary::*;
use tessal_core::lapack::{self, Eigenpairs, Norm, Pivots, Status, Transpose};
use tessal_core::{Error, MatMut, Matrix, Queue, c64};

use crate::{blamed, cpu};

/// A complex number of modulus under 1 that looks random.
fn element(i: usize, j: usize) -> c64 {
    let phase = (i * 7 + j * j * 13 + i * j) as f64;
    c64::new(phase.sin(), (1.7 * phase).cos()) / 2.0
}

fn matrix(queue: &Queue, rows: usize, cols: usize) -> Matrix<c64> {
    Matrix::from_fn(queue, rows, cols, element).unwrap()
}

fn adjoint(a: &Matrix<c64>) -> Matrix<c64> {
    Matrix::from_view(a.queue(), a.view().adjoint()).unwrap()
}

#[track_caller]
fn assert_near(a: &Matrix<c64>, b: &Matrix<c64>) {
    let [a, b] = [a, b].map(|matrix| matrix.to_column_major().unwrap());
    assert!(
        a.len() == b.len() && a.iter().zip(&b).all(|(x, y)| (x - y).norm() < 1e-13),
        "{a:?}\n{b:?}"
    );
}

#[test]
fn the_triangular_factor_makes_the_q_of_geqrf() -> Result<(), Error> {
    let (queue, m, k, one) = (cpu(), 9, 4, c64::from(1.0));
    let (mut a, mut tau) = (matrix(&queue, m, k), Matrix::zeros(&queue, k, 1)?);
    lapack::geqrf(&queue, a.view_mut(), tau.view_mut())?;
    let v = Matrix::from_view(&queue, a.view().lower().unit())?;
    let (mut gram, mut t) = (adjoint(&v).matmul(&v)?, matrix(&queue, k, k));
    larft_from_gram(&queue, gram.view_mut(), tau.view(), t.view_mut())?;

    let (mut q, mut expected) = (Matrix::identity(&queue, m)?, Matrix::identity(&queue, m)?);
    blas::gemm(&queue, -one, v.matmul(&t)?.view(), v.view().adjoint(), one, q.view_mut())?;
    lapack::ormqr(&queue, Side::Left, Transpose::No, a.view(), tau.view(), expected.view_mut())?;
    assert_near(&q, &expected);

    let mut small = matrix(&queue, k - 1, k - 1);
    assert_eq!(blamed(larft_from_gram(&queue, gram.view_mut(), tau.view(), small.view_mut())), "t");
    assert_eq!(blamed(larft_from_gram(&queue, gram.view_mut(), small.view(), t.view_mut())), "tau");
    Ok(())
}

#[test]
fn each_member_gets_its_zero_pivot_largest_part_and_column_sums() -> Result<(), Error> {
    let queue = cpu();
    let values = [1.0, -2.0, 3.0, 4.0, f64::MAX, -f64::MAX, 5.0, 0.0];
    let a = Matrix::batch_from_column_major(&queue, 2, 2, 2, &values)?;
    let mut status = Status::new(&queue, 2)?;
    find_zero_pivot(&queue, a.view(), &mut status)?;
    assert!(matches!(status.check(&queue), Err(Error::Singular { member: 1, pivot: 1, .. })));

    let mut largest = Matrix::batch_of_zeros(&queue, 1, 1, 2)?;
    max_part(&queue, a.view(), largest.view_mut())?;
    assert_eq!(largest.to_column_major()?, [4.0, f64::MAX]);
    let mut sums = Matrix::batch_of_zeros(&queue, 2, 1, 2)?;
    column_sums(&queue, a.view().upper(), sums.view_mut())?;
    assert_eq!(sums.to_column_major()?, [1.0, 7.0, f64::MAX, 5.0]);

    assert_eq!(blamed(find_zero_pivot(&queue, a.view(), &mut Status::new(&queue, 3)?)), "status");
    assert_eq!(blamed(max_part(&queue, a.view(), sums.view_mut())), "out");
    assert_eq!(blamed(column_sums(&queue, a.view(), largest.view_mut())), "out");
    Ok(())
}

#[test]
fn a_condition_estimate_from_any_solver_is_that_of_gecon() -> Result<(), Error> {
    let (queue, n) = (cpu(), 12);
    let (mut lu, mut pivots) = (matrix(&queue, n, n), Pivots::new(&queue, n, 1)?);
    lapack::getrf(&queue, lu.view_mut(), &mut pivots, &mut Status::new(&queue, 1)?)?;
    let solve = |transpose, x: MatMut<c64>| lapack::getrs(&queue, transpose, lu.view(), &pivots, x);
    let a_norm = Matrix::from_column_major(&queue, 1, 1, &[3.0])?;
    let (mut rcond, mut expected) = (Matrix::zeros(&queue, 1, 1)?, Matrix::zeros(&queue, 1, 1)?);
    for norm in [Norm::One, Norm::Infinity] {
        estimate_rcond(&queue, norm, n, a_norm.view(), rcond.view_mut(), solve)?;
        lapack::gecon(&queue, norm, lu.view(), a_norm.view(), expected.view_mut())?;
        let ratio = rcond.to_column_major()?[0] / expected.to_column_major()?[0];
        assert!((0.5..2.0).contains(&ratio), "{norm:?}: {ratio}");
    }
    assert_eq!(
        blamed(estimate_rcond(&queue, Norm::Max, n, a_norm.view(), rcond.view_mut(), solve)),
        "norm"
    );
    Ok(())
}

#[test]
fn the_band_eigensolver_gives_the_eigenpairs_of_a_band() -> Result<(), Error> {
    let (queue, n, band) = (cpu(), 20, 3);
    let lower = |i: usize, j: usize| match i.checked_sub(j) {
        Some(0) => element(i, j).re.into(),
        Some(distance) if distance <= band => element(i, j),
        _ => c64::ZERO,
    };
    let mut a = Matrix::from_fn(&queue, n, n, lower)?;
    let full = Matrix::from_view(&queue, a.view().lower().hermitian())?;
    let (mut w, mut z) = (Matrix::zeros(&queue, n, 1)?, Matrix::zeros(&queue, n, n)?);
    let mut status = Status::new(&queue, 1)?;
    let out = Eigenpairs::values(w.view_mut()).with_vectors(z.view_mut());
    band_eigenpairs(&queue, a.view_mut(), band, out, &mut status)?;
    status.check(&queue)?;
    // The matrix was a band to begin with, so the reflectors of the first stage are the identity.
    let tau = Matrix::zeros(&queue, n - band, 1)?;
    band_back_transform(&queue, a.view(), tau.view(), band, z.view_mut())?;

    let values = w.to_column_major()?;
    let diagonal = |i: usize, j: usize| c64::from(if i == j { values[i] } else { 0.0 });
    assert_near(&adjoint(&z).matmul(&full)?.matmul(&z)?, &Matrix::from_fn(&queue, n, n, diagonal)?);

    for band in [0, 1, 33] {
        let out = Eigenpairs::values(w.view_mut());
        assert_eq!(blamed(band_eigenpairs(&queue, a.view_mut(), band, out, &mut status)), "band");
    }
    assert_eq!(
        blamed(band_back_transform(&queue, a.view(), tau.view(), band + 1, z.view_mut())),
        "tau"
    );
    Ok(())
}

#[test]
fn row_blocks_are_a_batch_and_may_not_overlap_or_overrun() -> Result<(), Error> {
    let queue = cpu();
    let a = Matrix::from_fn(&queue, 8, 1, |i, _| i as f64)?;
    assert_eq!(
        a.view().row_blocks(2, 3, 3)?.to_column_major(&queue)?,
        [0.0, 1.0, 3.0, 4.0, 6.0, 7.0]
    );
    assert_eq!(blamed(a.view().row_blocks(2, 1, 3)), "step");
    assert_eq!(blamed(a.view().row_blocks(3, 3, 3)), "count");
    Ok(())
}
