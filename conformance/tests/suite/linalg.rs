//! Tests of the routines of `tessal::linalg` that only copy and call a routine of LAPACK, and of
//! what the declarations of the others leave out.

use tessal_core::lapack::{self, Pivots, Ranks, Status};
use tessal_core::linalg::{self, Determinant, Factors, Solver};
use tessal_core::op::{IN_DOUBT, NOT_FINITE};
use tessal_core::{Buffer, Error, MatRef, Matrix, Queue, blas, c64};

use crate::{blamed, cpu};

/// Two members with random parts between −1 and 1.
fn random(queue: &Queue, m: usize, n: usize) -> Matrix<c64> {
    let mut rng = fastrand::Rng::with_seed((100 * m + n) as u64);
    let mut part = || 2.0 * rng.f64() - 1.0;
    let values = Vec::from_iter((0..2 * m * n).map(|_| c64::new(part(), part())));
    Matrix::batch_from_column_major(queue, m, n, 2, &values).unwrap()
}

/// An output of two members, which holds NaN.
fn output(queue: &Queue, m: usize, n: usize) -> Matrix<c64> {
    Matrix::batch_from_fn(queue, m, n, 2, |_, _, _| f64::NAN.into()).unwrap()
}

fn identity(queue: &Queue, n: usize) -> Matrix<c64> {
    Matrix::batch_from_fn(queue, n, n, 2, |_, i, j| f64::from(i == j).into()).unwrap()
}

fn product(queue: &Queue, a: MatRef<c64>, b: MatRef<c64>) -> Matrix<c64> {
    let mut c = output(queue, a.rows(), b.cols());
    blas::gemm(queue, c64::ONE, a, b, c64::ZERO, c.view_mut()).unwrap();
    c
}

/// A batch with `change(i, j, element)` for each element.
fn mapped(
    a: &Matrix<c64>,
    m: usize,
    n: usize,
    change: fn(usize, usize, c64) -> c64,
) -> Matrix<c64> {
    let (values, rows, cols) = (a.to_column_major().unwrap(), a.rows(), a.cols());
    let at = |member, i, j| change(i, j, values[(member * cols + j) * rows + i]);
    Matrix::batch_from_fn(a.queue(), m, n, a.count(), at).unwrap()
}

fn upper(i: usize, j: usize, z: c64) -> c64 {
    if i <= j { z } else { c64::ZERO }
}

#[track_caller]
fn assert_near(a: &Matrix<c64>, b: &Matrix<c64>) {
    let [x, y] = [a, b].map(|a| a.to_column_major().unwrap());
    let is_near = x.len() == y.len() && x.iter().zip(&y).all(|(x, y)| (x - y).norm() < 1e-12);
    assert!(is_near, "{x:?}\n{y:?}");
}

#[test]
fn cholesky_reads_one_triangle_and_clears_the_other() {
    let queue = &cpu();
    let root = random(queue, 5, 9);
    let a = product(queue, root.view(), root.view().adjoint());
    let stored = mapped(&a, 5, 5, |i, j, z| if i <= j { z } else { f64::NAN.into() });
    let (mut factor, mut status) = (output(queue, 5, 5), Status::new(queue, 2).unwrap());
    linalg::cholesky(queue, stored.view().upper(), factor.view_mut(), &mut status).unwrap();
    assert_near(&factor, &mapped(&factor, 5, 5, upper));
    assert_near(&product(queue, factor.view().adjoint(), factor.view()), &a);
    linalg::cholesky(queue, stored.view().adjoint().lower(), factor.view_mut(), &mut status)
        .unwrap();
    assert_near(&product(queue, factor.view(), factor.view().adjoint()), &a);

    let indefinite = Matrix::from_fn(queue, 5, 5, |_, _| c64::ONE).unwrap();
    linalg::cholesky(queue, indefinite.view().lower(), factor.view_mut(), &mut status).unwrap();
    assert_eq!(status.infos(queue).unwrap(), [2, 2]);
}

#[test]
fn lu_and_qr_take_every_shape() {
    let queue = &cpu();
    for (m, n) in [(4, 4), (6, 3), (3, 6), (0, 3), (3, 0)] {
        let (a, steps) = (random(queue, m, n), m.min(n));
        let copy = || Matrix::from_view(queue, a.view()).unwrap();
        let (mut factors, mut status) = (output(queue, m, n), Status::new(queue, 2).unwrap());
        let (mut pivots, mut permuted) = (Pivots::new(queue, steps, 2).unwrap(), copy());
        linalg::lu(queue, a.view(), factors.view_mut(), &mut pivots, &mut status).unwrap();
        pivots.apply(queue, permuted.view_mut()).unwrap();
        let l =
            mapped(&factors, m, steps, |i, j, z| if i > j { z } else { f64::from(i == j).into() });
        assert_near(&product(queue, l.view(), mapped(&factors, steps, n, upper).view()), &permuted);

        for (k, is_pivoted) in [(steps, false), (steps, true), (m, false), (m, true)] {
            let [mut q, mut r, mut alone] =
                [(m, k), (k, n), (k, n)].map(|(m, n)| output(queue, m, n));
            let mut permuted = copy();
            linalg::qr(queue, a.view(), None, alone.view_mut(), is_pivoted.then_some(&mut pivots))
                .unwrap();
            let wanted = is_pivoted.then_some(&mut pivots);
            linalg::qr(queue, a.view(), Some(q.view_mut()), r.view_mut(), wanted).unwrap();
            if is_pivoted {
                pivots.apply(queue, permuted.view_mut().transpose()).unwrap();
            }
            assert_near(&alone, &mapped(&r, k, n, upper));
            assert_near(&product(queue, q.view(), r.view()), &permuted);
            assert_near(&product(queue, q.view().adjoint(), q.view()), &identity(queue, k));
        }
    }
}

#[test]
fn the_inverse_has_the_reciprocal_determinant() {
    let queue = &cpu();
    let (a, mut x) = (random(queue, 5, 5), output(queue, 5, 5));
    linalg::inverse(queue, a.view(), x.view_mut(), &mut Status::new(queue, 2).unwrap()).unwrap();
    assert_near(&product(queue, a.view(), x.view()), &identity(queue, 5));
    let [of_a, of_x] = [a, x].map(|a| {
        let [mut value, mut sign] = [0; 2].map(|_| output(queue, 1, 1));
        let mut ln_abs = Matrix::batch_of_zeros(queue, 1, 1, 2).unwrap();
        let out = Determinant {
            value: value.view_mut(),
            sign: sign.view_mut(),
            ln_abs: ln_abs.view_mut(),
        };
        linalg::det(queue, a.view(), out).unwrap();
        value
    });
    assert_near(&product(queue, of_a.view(), of_x.view()), &identity(queue, 1));
}

#[test]
fn lstsq_gives_each_member_its_rank_and_status() {
    let queue = &cpu();
    // Rank 1, rank 2 with a small singular value, and NaN.
    let values = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 1e-20, 0.0];
    let values = [&values[..], &[f64::NAN; 6]].concat();
    let a = Matrix::batch_from_column_major(queue, 3, 2, 3, &values).unwrap();
    let b = Matrix::from_column_major(queue, 3, 1, &[2.0, 3e-20, 1.0]).unwrap();
    for (tolerance, rank, small_unknown) in [(None, 2, 3.0), (Some(1e-10), 1, 0.0)] {
        let [mut x, mut values] = [0; 2].map(|_| Matrix::batch_of_zeros(queue, 2, 1, 3).unwrap());
        let (status, out) = (&mut Status::new(queue, 3).unwrap(), x.view_mut());
        let ranks =
            linalg::lstsq(queue, a.view(), b.view(), tolerance, out, values.view_mut(), status);
        assert_eq!(ranks.unwrap()[..2], [1, rank]);
        assert_eq!(status.infos(queue).unwrap(), [0, 0, NOT_FINITE as i32]);
        let [x, values] = [x, values].map(|out| out.to_column_major().unwrap());
        let expected = [1.0, 1.0, 1.0, small_unknown, 2f64.sqrt(), 0.0, 2.0, 0.0];
        let mut pairs = x[..4].iter().chain(&values[..4]).zip(expected);
        assert!(
            pairs.all(|(found, expected)| (found - expected).abs() < 1e-14),
            "{x:?} {values:?}"
        );
    }
    for (m, n, cols) in [(0, 2, 1), (2, 0, 1), (2, 2, 0)] {
        let (a, b, mut x) = (random(queue, m, n), random(queue, m, cols), output(queue, n, cols));
        let mut values = Matrix::batch_of_zeros(queue, m.min(n), 1, 2).unwrap();
        let status = &mut Status::new(queue, 2).unwrap();
        let ranks =
            linalg::lstsq(queue, a.view(), b.view(), None, x.view_mut(), values.view_mut(), status);
        assert_eq!(ranks.unwrap(), [m.min(n); 2]);
        assert_near(&x, &Matrix::batch_of_zeros(queue, n, cols, 2).unwrap());
    }
}

/// A member that takes the quick way and one that cannot, which lacks a row and a column.
fn easy_and_hard(queue: &Queue, m: usize, n: usize) -> Matrix<c64> {
    let values = random(queue, m, n).to_column_major().unwrap();
    let at = |member, i, j| match member == 1 && (i == 0 || j == 0) {
        true => c64::ZERO,
        false => values[(member * n + j) * m + i],
    };
    Matrix::batch_from_fn(queue, m, n, 2, at).unwrap()
}

#[test]
fn pinv_and_lstsq_agree_with_the_svd_at_any_shape_rank_and_size() {
    let queue = &cpu();
    for (m, n) in [(5, 5), (7, 3), (3, 7)] {
        for size in [1.0, 1e-300, 1e300] {
            let (mut a, b) = (easy_and_hard(queue, m, n), random(queue, m, 2));
            let (mut expected, mut x) = (output(queue, n, m), output(queue, n, m));
            let (ranks, status) =
                (&mut Ranks::new(queue, 2).unwrap(), &mut Status::new(queue, 2).unwrap());
            lapack::pinv(queue, a.view(), expected.view_mut(), Some(1e-10), ranks, status).unwrap();
            blas::scal(queue, c64::from(size), a.view_mut()).unwrap();

            linalg::pinv(queue, a.view(), x.view_mut(), status).unwrap();
            blas::scal(queue, c64::from(size), x.view_mut()).unwrap();
            assert_near(&x, &expected);
            assert_eq!(status.infos(queue).unwrap(), [0, 0]);

            let mut x = output(queue, n, 2);
            let mut values = Matrix::batch_of_zeros(queue, m.min(n), 1, 2).unwrap();
            let ranks = linalg::lstsq(
                queue,
                a.view(),
                b.view(),
                None,
                x.view_mut(),
                values.view_mut(),
                status,
            );
            blas::scal(queue, c64::from(size), x.view_mut()).unwrap();
            assert_near(&x, &product(queue, expected.view(), b.view()));
            assert_eq!(ranks.unwrap(), [m.min(n), m.min(n) - 1]);
        }
    }
}

#[test]
fn a_checking_solver_tells_each_kind_of_failure_and_a_batch_of_matrices_the_first() {
    let queue = &cpu();
    let members = [
        [2.0, 0.0, 0.0, 4.0],
        [1.0, 1.0, 1.0, 1.0],
        [1.0, f64::INFINITY, 0.0, 1.0],
        [1.0, 1.0, 1.0, 1.0 + f64::EPSILON],
        [1e-308, 0.0, 0.0, 1e-308],
    ];
    let upload = |members: &[[f64; 4]]| {
        Matrix::batch_from_column_major(queue, 2, 2, members.len(), members.as_flattened()).unwrap()
    };
    let (a, b) = (upload(&members), Matrix::from_column_major(queue, 2, 1, &[1.0, 2.0]).unwrap());
    for solver in [Solver::Checked, Solver::MixedPrecision] {
        let mut x = Matrix::batch_of_zeros(queue, 2, 1, 5).unwrap();
        let mut status = Status::in_buffer(Buffer::zeros(queue, 5).unwrap()).unwrap();
        linalg::solve(queue, solver, a.view(), b.view(), x.view_mut(), &mut status).unwrap();
        let expected = [0, 2, NOT_FINITE, IN_DOUBT, tessal_core::op::INACCURATE];
        assert_eq!(status.infos(queue).unwrap(), expected.map(u32::cast_signed), "{solver:?}");
        let x = x.to_column_major().unwrap();
        let has_solution = Vec::from_iter(x.chunks(2).map(|x| !x[0].is_nan() || !x[1].is_nan()));
        assert_eq!(
            (&x[..2], &has_solution[..]),
            (&[0.5; 2][..], &[true, false, false, true, false][..])
        );
    }
    let beside_a_good_one = |member: usize, b| upload(&[members[0], members[member]]).solve(b);
    assert_eq!(beside_a_good_one(0, &b).unwrap().to_column_major().unwrap(), [0.5; 4]);
    let none = Matrix::zeros(queue, 2, 0).unwrap();
    for b in [&b, &none] {
        let singular = beside_a_good_one(1, b);
        assert!(matches!(singular, Err(Error::Singular { member: 1, pivot: 1, .. })));
        assert!(matches!(beside_a_good_one(2, b), Err(Error::NotFinite { member: 1, .. })));
    }
    for member in [3, 4] {
        assert!(matches!(beside_a_good_one(member, &b), Err(Error::Inaccurate { member: 1, .. })));
    }
    assert_eq!(blamed(beside_a_good_one(0, &Matrix::zeros(queue, 3, 1).unwrap())), "b");
}

#[test]
fn a_bad_argument_is_named_before_anything_is_written() {
    let (queue, other) = (&cpu(), &cpu());
    let (a, wide) = (random(queue, 3, 3), random(queue, 3, 4));
    let (a, wide) = (a.view(), wide.view());
    let (mut x, mut small, mut away) =
        (output(queue, 3, 3), output(queue, 2, 3), output(other, 3, 3));
    let (status, pivots) =
        (&mut Status::new(queue, 2).unwrap(), &mut Pivots::new(queue, 3, 2).unwrap());
    for bad in [&mut Status::new(other, 2).unwrap(), &mut Status::new(queue, 3).unwrap()] {
        assert_eq!(blamed(linalg::cholesky(queue, a.lower(), x.view_mut(), bad)), "status");
        assert_eq!(blamed(linalg::lu(queue, a, x.view_mut(), pivots, bad)), "status");
        assert_eq!(blamed(linalg::inverse(queue, a, x.view_mut(), bad)), "status");
        assert_eq!(
            blamed(linalg::solve(queue, Solver::Checked, a, a, x.view_mut(), bad)),
            "status"
        );
    }
    for bad in [&mut small, &mut away] {
        assert_eq!(blamed(linalg::cholesky(queue, a.lower(), bad.view_mut(), status)), "factor");
        assert_eq!(blamed(linalg::lu(queue, a, bad.view_mut(), pivots, status)), "factors");
        assert_eq!(blamed(linalg::inverse(queue, a, bad.view_mut(), status)), "x");
        assert_eq!(blamed(linalg::qr(queue, a, Some(x.view_mut()), bad.view_mut(), None)), "r");
        assert_eq!(blamed(linalg::qr(queue, a, Some(bad.view_mut()), x.view_mut(), None)), "q");
    }
    let few = &mut Pivots::new(queue, 2, 2).unwrap();
    assert_eq!(blamed(linalg::lu(queue, a, x.view_mut(), few, status)), "pivots");
    assert_eq!(blamed(linalg::qr(queue, a, None, x.view_mut(), Some(few))), "pivots");
    assert_eq!(blamed(linalg::inverse(queue, wide, x.view_mut(), status)), "a");
    let mut reals = Matrix::batch_of_zeros(queue, 3, 1, 2).unwrap();
    let fit = linalg::lstsq(queue, a, a, Some(-1.0), x.view_mut(), reals.view_mut(), status);
    assert_eq!(blamed(fit), "tolerance");
    // No factorization has written the pivots.
    let factors = Factors { lu: a, pivots, shifts: reals.view() };
    for (solver, name) in [(Solver::MixedPrecision, "solver"), (Solver::Checked, "pivots")] {
        let solved =
            linalg::solve_factored(queue, solver, false, a, factors, a, x.view_mut(), status);
        assert_eq!(blamed(solved), name);
    }
    assert_eq!(blamed(Pivots::in_buffer(Buffer::zeros(queue, 5).unwrap(), 3, 2)), "buffer");
    assert!(x.to_column_major().unwrap().iter().all(|z| z.is_nan()));
}
