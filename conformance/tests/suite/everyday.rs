//! Tests of the owning types `Matrix`, `Lu` and `Cholesky`.

use tessal_core::lapack::Norm;
use tessal_core::{Error, Matrix, Queue, c64};

use crate::{blamed, cpu};

fn by_rows<const N: usize>(queue: &Queue, rows: &[[f64; N]]) -> Matrix<f64> {
    Matrix::from_row_major(queue, rows.len(), N, rows.as_flattened()).unwrap()
}

#[test]
fn lu_solves_and_estimates() {
    let queue = cpu();
    let a = by_rows(&queue, &[[2.0, 1.0], [4.0, 3.0]]);
    let (lu, x) = (a.lu().unwrap(), by_rows(&queue, &[[1.0, -1.0], [2.0, 5.0]]));
    let solved = lu.solve(&a.matmul(&x).unwrap()).unwrap();
    assert_eq!(solved.to_column_major().unwrap(), [1.0, 2.0, -1.0, 5.0]);
    assert_eq!(lu.pivots().to_vec(&queue).unwrap(), [1, 1]);
    assert_eq!(lu.factors().to_column_major(&queue).unwrap(), [4.0, 0.5, 3.0, -0.5]);
    assert_eq!((a.norm(Norm::One).unwrap(), a.norm(Norm::Infinity).unwrap()), (6.0, 7.0));
    assert!((lu.rcond().unwrap() - 1.0 / 21.0).abs() < 1e-15);
}

#[test]
fn cholesky_reads_the_lower_triangle_only() {
    let (queue, z) = (cpu(), c64::new);
    let values = [z(4.0, 0.0), z(0.0, 2.0), z(f64::NAN, 0.0), z(5.0, 0.0)];
    let cholesky = Matrix::from_column_major(&queue, 2, 2, &values).unwrap().cholesky().unwrap();
    let b = Matrix::from_column_major(&queue, 2, 1, &[z(4.0, -2.0), z(5.0, 2.0)]).unwrap();
    assert_eq!(cholesky.solve(&b).unwrap().to_column_major().unwrap(), [z(1.0, 0.0); 2]);
    assert!((cholesky.rcond().unwrap() - 16.0 / 49.0).abs() < 1e-15);
}

#[test]
fn one_factorization_serves_a_batch_and_a_batch_one_right_side() {
    let queue = cpu();
    let one = by_rows(&queue, &[[2.0]]);
    let many = Matrix::batch_from_column_major(&queue, 1, 1, 3, &[1.0, 4.0, 8.0]).unwrap();
    let solve = |a: &Matrix<f64>, b| a.lu().unwrap().solve(b).unwrap().to_column_major().unwrap();
    assert_eq!(solve(&one, &many), [0.5, 2.0, 4.0]);
    assert_eq!(solve(&many, &one), [2.0, 0.5, 0.25]);
}

#[test]
fn an_empty_system_has_an_empty_solution() {
    let queue = cpu();
    let lu = Matrix::<f32>::zeros(&queue, 0, 0).unwrap().lu().unwrap();
    assert_eq!(lu.solve(&Matrix::zeros(&queue, 0, 3).unwrap()).unwrap().cols(), 3);
    assert_eq!(lu.rcond().unwrap(), 1.0);
}

#[test]
fn failures_name_the_member_and_the_pivot() {
    let queue = cpu();
    let pair = |second: [f64; 4]| {
        let values = [[1.0, 0.0, 0.0, 1.0], second];
        Matrix::batch_from_column_major(&queue, 2, 2, 2, values.as_flattened()).unwrap()
    };
    let singular = pair([4.0, 2.0, 2.0, 1.0]);
    assert!(matches!(singular.lu(), Err(Error::Singular { member: 1, pivot: 1, .. })));
    assert!(matches!(
        singular.cholesky(),
        Err(Error::NotPositiveDefinite { member: 1, pivot: 1, .. })
    ));
    for value in [f64::NAN, f64::INFINITY] {
        let spoiled = pair([1.0, value, 0.0, 1.0]);
        assert!(matches!(spoiled.lu(), Err(Error::NotFinite { member: 1, .. })));
        assert!(matches!(spoiled.cholesky(), Err(Error::NotFinite { member: 1, .. })));
    }
}

#[test]
fn solve_checks_its_answer() {
    let queue = cpu();
    let b = by_rows(&queue, &[[1e30], [5.0]]);
    let x = by_rows(&queue, &[[1e30, 1.0], [1.0, 2.0]]).solve(&b).unwrap();
    let x = x.to_column_major().unwrap();
    assert!(f64::hypot(x[0] - 1.0, x[1] - 2.0) <= 2.0 * f64::EPSILON, "{x:?}");
    let nearly = by_rows(&queue, &[[1.0, 1.0], [1.0, 1.0 + f64::EPSILON]]);
    assert!(matches!(nearly.solve(&b), Err(Error::Inaccurate { member: 0, .. })));
    let exactly = by_rows(&queue, &[[1.0, 2.0], [2.0, 4.0]]);
    assert!(matches!(exactly.solve(&b), Err(Error::Singular { member: 0, .. })));
}

#[test]
fn wrong_shapes_and_contexts_are_named() {
    let queue = cpu();
    let wide = by_rows(&queue, &[[1.0, 2.0]]);
    let square = by_rows(&queue, &[[1.0, 0.0], [0.0, 1.0]]);
    assert_eq!(blamed(wide.lu()), "self");
    assert_eq!(blamed(wide.cholesky()), "self");
    assert_eq!(blamed(square.lu().unwrap().solve(&wide)), "b");
    assert_eq!(blamed(square.lu().unwrap().solve(&by_rows(&cpu(), &[[1.0], [2.0]]))), "b");
    assert_eq!(blamed(square.matmul(&wide)), "b");
    assert_eq!(blamed(Matrix::from_column_major(&queue, 2, 2, &[1.0f32; 3])), "values");
}

#[test]
fn inverses_and_determinants() {
    let queue = cpu();
    // The second needs an interchange.
    let values = [4.0, 2.0, 2.0, 5.0, 0.0, 2.0, 4.0, 0.0];
    let a = Matrix::batch_from_column_major(&queue, 2, 2, 2, &values).unwrap();
    let inverses = [0.3125, -0.125, -0.125, 0.25, 0.0, 0.25, 0.5, 0.0];
    assert_eq!(a.inverse().unwrap().to_column_major().unwrap(), inverses);
    assert_eq!(a.solve(&a).unwrap().to_column_major().unwrap(), [1.0, 0.0, 0.0, 1.0].repeat(2));
    let det = |d: &tessal_core::LogDet<f64>| (d.sign * d.ln_abs.exp() * 1e12).round() / 1e12;
    assert_eq!(Vec::from_iter(a.log_det().unwrap().iter().map(det)), [16.0, -8.0]);

    let cholesky =
        Matrix::from_column_major(&queue, 2, 2, &values[..4]).unwrap().cholesky().unwrap();
    assert_eq!(det(&cholesky.log_det().unwrap()[0]), 16.0);
    assert_eq!(cholesky.into_inverse().unwrap().to_column_major().unwrap(), inverses[..4]);

    let ones = Matrix::from_column_major(&queue, 2, 2, &[1.0; 4]).unwrap();
    let zero = ones.log_det().unwrap()[0];
    assert_eq!((zero.sign, zero.ln_abs), (0.0, f64::NEG_INFINITY));
    assert!(matches!(ones.inverse(), Err(Error::Singular { pivot: 1, .. })));
    assert_eq!(det(&Matrix::zeros(&queue, 0, 0).unwrap().log_det().unwrap()[0]), 1.0);

    // The determinant, i³ 10⁹⁰, is far beyond the precision's range.
    let zero = tessal_core::c32::ZERO;
    let large = tessal_core::c32::new(0.0, 1e30);
    let values = [large, zero, zero, zero, large, zero, zero, zero, large];
    let vast = Matrix::from_column_major(&queue, 3, 3, &values).unwrap().log_det().unwrap()[0];
    assert_eq!(vast.sign, tessal_core::c32::new(0.0, -1.0));
    assert!((vast.ln_abs / 10f32.ln() - 90.0).abs() < 1e-4, "{vast:?}");
}

#[test]
fn real_matrices_have_the_symmetric_names_too() {
    use tessal_core::lapack::{self, Eigenpairs, Pencil, Status};
    let queue = cpu();
    let of =
        |values: &[f64]| Matrix::from_column_major(&queue, 2, values.len() / 2, values).unwrap();
    let a = of(&[8.0, 0.0, 0.0, 3.0]);
    let mut b = of(&[4.0, 0.0, 0.0, 1.0]);
    let mut w = of(&[0.0; 2]);
    let status = &mut Status::new(&queue, 1).unwrap();
    lapack::syevd(&queue, a.view().lower(), Eigenpairs::values(w.view_mut()), status).unwrap();
    assert_eq!(w.to_column_major().unwrap(), [3.0, 8.0]);
    let (b, out) = (b.view_mut().lower(), Eigenpairs::values(w.view_mut()));
    lapack::sygvd(&queue, Pencil::AxBx, a.view().lower(), b, out, status).unwrap();
    assert_eq!(w.to_column_major().unwrap(), [2.0, 3.0]);
}
