//! Tests of `Ldl`, and of the pivots of Bunch and Kaufman.

use tessal_core::lapack::BlockPivot::{Double, Single};
use tessal_core::lapack::{self, BlockPivot, BlockPivots, Inertias, Status};
use tessal_core::{Error, Matrix, Uplo, c64};

use crate::{blamed, cpu};

#[test]
fn ldl_solves_and_measures_a_hermitian_matrix_from_its_lower_triangle() {
    let (queue, z, unread) = (cpu(), c64::new, c64::new(f64::NAN, 0.0));
    // Its eigenvalues are 2, −2 and −3.
    let (zero, corner) = (c64::ZERO, z(0.0, 2.0));
    let values = [zero, zero, corner, unread, z(-3.0, 0.0), zero, unread, unread, zero];
    let ldl = Matrix::from_column_major(&queue, 3, 3, &values).unwrap().ldl().unwrap();
    assert_eq!(ldl.pivots().to_vec(&queue).unwrap(), [Double(2), Double(2), Single(2)]);
    let b = Matrix::from_column_major(&queue, 3, 1, &[z(0.0, -6.0), z(-6.0, 0.0), corner]).unwrap();
    let x = ldl.solve(&b).unwrap().to_column_major().unwrap();
    assert_eq!(x, [1.0, 2.0, 3.0].map(c64::from));
    let (inertia, det) = (ldl.inertia().unwrap()[0], ldl.log_det().unwrap()[0]);
    assert_eq!((inertia.positive, inertia.negative, inertia.zero), (1, 2, 0));
    assert!(det.sign == c64::ONE && (det.ln_abs - 12f64.ln()).abs() < 1e-15, "{det:?}");
    assert!((ldl.rcond().unwrap() - 2.0 / 3.0).abs() < 1e-15);
}

#[test]
fn the_determinants_of_a_batch_are_those_of_lu() {
    let (queue, n) = (cpu(), 9);
    let element = |at: usize| {
        let (member, i, j) = (at / (n * n), at % n, at / n % n);
        ((i * j + 3 * member + i + j) as f64).powi(2).sin()
    };
    let values = Vec::from_iter((0..4 * n * n).map(element));
    let a = Matrix::batch_from_column_major(&queue, n, n, 4, &values).unwrap();
    let ldl = a.ldl().unwrap();
    let all = ldl.log_det().unwrap().into_iter().zip(ldl.inertia().unwrap());
    for ((by_ldl, inertia), by_lu) in all.zip(a.log_det().unwrap()) {
        assert!(
            by_ldl.sign == by_lu.sign && (by_ldl.ln_abs - by_lu.ln_abs).abs() < 1e-12,
            "{by_ldl:?}"
        );
        assert_eq!(by_ldl.sign, (-1f64).powi(inertia.negative as i32));
    }
}

#[test]
fn ldl_takes_an_empty_matrix_and_refuses_a_singular_or_spoiled_one() {
    let queue = cpu();
    let empty = Matrix::<f32>::zeros(&queue, 0, 0).unwrap().ldl().unwrap();
    assert_eq!((empty.rcond().unwrap(), empty.log_det().unwrap()[0].ln_abs), (1.0, 0.0));
    let ldl = |values| Matrix::from_column_major(&queue, 2, 2, values).unwrap().ldl().map(drop);
    assert!(matches!(ldl(&[1.0; 4]), Err(Error::Singular { member: 0, pivot: 1, .. })));
    assert!(matches!(ldl(&[1.0, f64::INFINITY, 0.0, 1.0]), Err(Error::NotFinite { .. })));
    assert_eq!(blamed(Matrix::<f32>::zeros(&queue, 2, 3).unwrap().ldl()), "self");
}

#[test]
fn imported_pivots_come_back_and_bad_ones_are_refused() {
    let queue = cpu();
    let import = |uplo, pivots: &[BlockPivot]| BlockPivots::from_slice(&queue, uplo, 3, 1, pivots);
    let lower = [Double(2), Double(2), Single(2)];
    let upper = [Single(0), Double(0), Double(0)];
    for (uplo, pivots) in [(Uplo::Lower, lower), (Uplo::Upper, upper)] {
        assert_eq!(import(uplo, &pivots).unwrap().to_vec(&queue).unwrap(), pivots);
        assert_eq!(blamed(import(uplo.flip(), &pivots)), "pivots");
    }
    let bad: [&[_]; 6] = [
        &[Single(0), Single(1)],
        &[Single(3), Single(1), Single(2)],
        &[Single(0), Single(0), Single(2)],
        &[Single(0), Single(1), Double(2)],
        &[Double(1), Double(2), Single(2)],
        &[Double(0), Double(0), Single(2)],
    ];
    bad.iter().for_each(|pivots| assert_eq!(blamed(import(Uplo::Lower, pivots)), "pivots"));
}

#[test]
fn pivots_serve_only_the_triangle_that_wrote_them_but_any_batch() {
    let queue = cpu();
    let mut a = Matrix::from_column_major(&queue, 2, 2, &[0.0, 2.0, 2.0, 0.0]).unwrap();
    let mut b = Matrix::batch_from_column_major(&queue, 2, 1, 2, &[2.0, 4.0, 6.0, 8.0]).unwrap();
    let mut pivots = BlockPivots::new(&queue, 2, 1).unwrap();
    let mut status = Status::new(&queue, 1).unwrap();
    assert_eq!(blamed(lapack::sytrs(&queue, a.view().upper(), &pivots, b.view_mut())), "pivots");
    assert_eq!(blamed(Inertias::new(&queue, 1).unwrap().to_vec(&queue)), "self");
    assert_eq!(
        blamed(lapack::sytrf(&queue, a.view_mut().upper().unit(), &mut pivots, &mut status)),
        "a"
    );
    lapack::sytrf(&queue, a.view_mut().upper(), &mut pivots, &mut status).unwrap();
    assert_eq!(blamed(lapack::sytrs(&queue, a.view().lower(), &pivots, b.view_mut())), "pivots");
    lapack::sytrs(&queue, a.view().upper(), &pivots, b.view_mut()).unwrap();
    assert_eq!(b.to_column_major().unwrap(), [2.0, 1.0, 4.0, 3.0]);
}
