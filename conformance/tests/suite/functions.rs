//! Tests of the everyday interface to functions of matrices, to matrix equations and to
//! Cholesky's relatives.

use std::sync::atomic::Ordering;

use tessal_backend_cpu::Cpu;
use tessal_core::{Error, Matrix, Queue};

use crate::tampered::Tampered;
use crate::{blamed, cpu, open};

/// A matrix of an order, from its rows.
fn square(queue: &Queue, rows: &[f64]) -> Matrix<f64> {
    let order = rows.len().isqrt();
    Matrix::from_row_major(queue, order, order, rows).unwrap()
}

#[test]
fn the_exponential_waits_once_and_only_when_it_is_not_fused() {
    for (order, expected) in [(12, 0), (65, 1)] {
        let device = Tampered::around(Cpu::new());
        let (waits, queue) = (device.waits.clone(), open(device).queue().unwrap());
        let a = Matrix::from_fn(&queue, order, order, |i, j| (i + 2 * j) as f64 / 50.0).unwrap();
        let before = waits.load(Ordering::Relaxed);
        let _kept = a.expm().unwrap();
        assert_eq!(waits.load(Ordering::Relaxed) - before, expected);
    }
}

#[test]
fn pivoted_cholesky_finds_each_rank_and_refuses_what_is_not_semidefinite() {
    let queue = cpu();
    // Member r is the sum of r outer products of small integers.
    let vector = |k: usize, i: usize| ((i + 1).pow(k as u32) % 7) as f64;
    let element = |r: usize, i, j| (0..r).map(|k| vector(k, i) * vector(k, j)).sum::<f64>();
    let a = Matrix::batch_from_fn(&queue, 40, 40, 4, element).unwrap();
    let factors = a.pivoted_cholesky(None).unwrap();
    assert_eq!(factors.ranks(), [0, 1, 2, 3]);
    let root = factors.root().unwrap();
    let adjoint = Matrix::from_view(&queue, root.view().adjoint()).unwrap();
    let [found, given] =
        [&root.matmul(&adjoint).unwrap(), &a].map(|x| x.to_column_major().unwrap());
    assert!(root.cols() == 3 && found.iter().zip(given).all(|(x, y)| (x - y).abs() < 1e-12));

    let graded = square(&queue, &[1e-3, 0.0, 0.0, 1.0]);
    assert_eq!(graded.pivoted_cholesky(Some(1e-3)).unwrap().ranks(), [1]);
    assert_eq!(blamed(graded.pivoted_cholesky(Some(f64::NAN))), "tolerance");
    for (rows, rank) in [([0.0, 1.0, 1.0, 0.0], 0), ([1.0, 2.0, 2.0, 1.0], 1)] {
        let error = square(&queue, &rows).pivoted_cholesky(None).unwrap_err();
        assert!(matches!(error, Error::NotPositiveDefinite { pivot, .. } if pivot == rank));
    }
}

#[test]
fn a_cholesky_factorization_follows_its_updates_and_survives_a_failed_downdate() {
    let queue = cpu();
    let column = |values: &[f64]| Matrix::from_column_major(&queue, 2, 1, values).unwrap();
    let mut factors = square(&queue, &[9.0, 0.0, 0.0, 1.0]).cholesky().unwrap();
    factors.update(&column(&[4.0, 0.0])).unwrap();
    assert!((factors.rcond().unwrap() - 1.0 / 25.0).abs() < 1e-16);
    let error = factors.downdate(&column(&[0.0, 1.0])).unwrap_err();
    assert!(matches!(error, Error::NotPositiveDefinite { member: 0, pivot: 1, .. }));
    factors.downdate(&column(&[3.0, 0.0])).unwrap();
    let x = factors.solve(&column(&[16.0, 1.0])).unwrap().to_column_major().unwrap();
    assert!(x.iter().all(|x| (x - 1.0).abs() < 1e-15), "{x:?}");
}

#[test]
fn one_pair_of_coefficients_serves_a_batch_of_equations() {
    let queue = cpu();
    let (a, b) = (square(&queue, &[1.0, 2.0, -2.0, 1.0]), square(&queue, &[3.0]));
    let c = Matrix::batch_from_column_major(&queue, 2, 1, 2, &[4.0, -2.0, 2.0, 4.0]).unwrap();
    let x = a.solve_sylvester(&b, &c).unwrap().to_column_major().unwrap();
    assert!(x.iter().zip([1.0, 0.0, 0.0, 1.0]).all(|(x, y)| (x - y).abs() < 1e-15), "{x:?}");
    assert_eq!(blamed(a.solve_continuous_lyapunov(&c)), "c");
    // The eigenvalues of an undamped oscillator add up to zero.
    let error = square(&queue, &[0.0, 1.0, -1.0, 0.0]).solve_continuous_lyapunov(&a).unwrap_err();
    assert!(error.to_string().starts_with("matrix 0 has no unique solution"), "{error}");
}
