//! Tests of QR and least squares through the methods of `Matrix`.

use tessal_core::lapack::{ColumnPivoting, Transpose};
use tessal_core::{Error, Matrix, c64};

use crate::{blamed, cpu};

#[track_caller]
fn assert_near(found: &Matrix<c64>, expected: &Matrix<c64>) {
    assert_eq!((found.rows(), found.cols()), (expected.rows(), expected.cols()));
    let [found, expected] = [found, expected].map(|a| a.to_column_major().unwrap());
    let is_near = found.iter().zip(&expected).all(|(x, y)| (x - y).norm() < 1e-12);
    assert!(is_near, "{found:?} is not {expected:?}");
}

#[test]
fn the_factors_solve_with_the_matrix_and_with_its_adjoint() {
    let queue = cpu();
    let matrix = |rows, cols| {
        let value = |at: usize| c64::new((at * at % 7) as f64, (at % 5) as f64 - 2.0);
        let values = Vec::from_iter((0..rows * cols).map(value));
        Matrix::from_column_major(&queue, rows, cols, &values).unwrap()
    };
    let (a, x) = (matrix(5, 3), matrix(3, 2));
    let adjoint = Matrix::from_view(&queue, a.view().adjoint()).unwrap();
    let b = a.matmul(&x).unwrap();
    for qr in [a.qr().unwrap(), a.qr_pivoted(ColumnPivoting::default()).unwrap()] {
        assert_near(&qr.solve(&b).unwrap(), &x);
        // What lies in the range of A is the smallest solution for its image.
        assert_near(&qr.solve_adjoint(&adjoint.matmul(&b).unwrap()).unwrap(), &b);
        assert_near(
            &qr.apply_q(Transpose::No, &b).unwrap(),
            &qr.full_q().unwrap().matmul(&b).unwrap(),
        );
        let mut product =
            qr.q().unwrap().matmul(&Matrix::from_view(&queue, qr.r()).unwrap()).unwrap();
        qr.pivots().inspect(|pivots| pivots.undo(&queue, product.view_mut().transpose()).unwrap());
        assert_near(&product, &a);
        assert!((0.01..1.0).contains(&qr.rcond().unwrap()));
        assert_eq!((blamed(qr.solve(&x)), blamed(qr.solve_adjoint(&b))), ("b", "b"));
    }
    assert_eq!(blamed(adjoint.qr().unwrap().solve(&x)), "self");
}

#[test]
fn each_member_has_its_own_rank_and_a_tolerance_moves_it() {
    let queue = cpu();
    let values = [2.0, 0.0, 0.0, 1e-6, /**/ 1.0, 1.0, 1.0, 1.0];
    let a = || Matrix::batch_from_column_major(&queue, 2, 2, 2, &values).unwrap();
    let b = Matrix::from_column_major(&queue, 2, 1, &[2.0, 2.0]).unwrap();
    let usual = a().lstsq(&b).unwrap();
    let coarse = a().into_lstsq(&b, Some(1e-3)).unwrap();
    assert_eq!((usual.ranks(), coarse.ranks()), (&[2, 1][..], &[1, 1][..]));
    assert!(
        f64::abs(usual.rcond().unwrap() / 5e-7 - 1.0) < 1e-12 && coarse.rcond().unwrap() > 0.99
    );
    let x = coarse.solution().to_column_major().unwrap();
    assert!(x.iter().zip([1.0, 0.0, 1.0, 1.0]).all(|(x, y)| f64::abs(x - y) < 1e-15), "{x:?}");
    assert_eq!(blamed(a().into_lstsq(&b, Some(-1.0))), "tolerance");
}

#[test]
fn failures_are_errors() {
    let matrix = |values: &[f64]| Matrix::from_column_major(&cpu(), 2, 1, values).unwrap();
    let (nan, zero) = (matrix(&[1.0, f64::NAN]), matrix(&[0.0, 0.0]));
    assert!(matches!(nan.qr(), Err(Error::NotFinite { .. })));
    assert!(matches!(nan.lstsq(&nan), Err(Error::NotFinite { .. })));
    assert!(matches!(zero.qr().unwrap().solve(&zero), Err(Error::Singular { pivot: 0, .. })));
}
