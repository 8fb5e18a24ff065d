//! Tests of `BandMatrix`, whose solver checks its answer.

use tessal_core::lapack::{self, Bandwidths, Status};
use tessal_core::{BandMatrix, Error, Matrix, Queue, c64};

use crate::{blamed, cpu};

const TRIDIAGONAL: Bandwidths = Bandwidths::new(1, 1);

/// A number between −1 and 1 that depends on its arguments alone.
fn noise(i: usize, j: usize) -> f64 {
    ((i * 7919 + j * 104_729) as f64).sin()
}

/// A queue that solves in one sweep, and one that solves in partitions as a GPU would.
fn queues() -> [Queue; 2] {
    let (queue, table) =
        (cpu(), "version = 2\nentry = [{ routine = 'gbsv_keep', params.part = 4 }]");
    [queue.with_tuning(queue.tuning().with_table(table).unwrap()), queue]
}

#[test]
fn solutions_may_have_zeros_and_underflow() {
    for queue in &queues() {
        let element = |i, j| if i == j { 100.0 } else { noise(i, j) as f32 };
        let a = BandMatrix::from_fn(queue, 200, TRIDIAGONAL, element).unwrap();
        // The solutions are a column of A⁻¹, a column of the identity, and zero.
        let b = Matrix::from_fn(queue, 200, 3, |i, col| match col {
            0 if i == 0 => 1.0,
            1 if i.abs_diff(50) <= 1 => element(i, 50),
            _ => 0.0,
        });
        let x = a.solve(&b.unwrap()).unwrap().to_column_major().unwrap();
        assert!((x[0] - 0.01).abs() < 1e-5 && x[199] == 0.0);
        assert!((200..600).all(|at| (x[at] - f32::from(at == 250)).abs() < 1e-6));
    }
}

#[test]
fn a_system_with_no_answer_is_an_error() {
    for queue in &queues() {
        // Member 1 has the first diagonal element, and the others are the identity.
        let solve = |first: f64, element: &dyn Fn(usize, usize) -> f64| {
            let a =
                BandMatrix::batch_from_fn(queue, 40, TRIDIAGONAL, 3, |member, i, j| match member {
                    1 if i + j == 0 => first,
                    1 => element(i, j),
                    _ => f64::from(i == j),
                });
            a.unwrap().solve(&Matrix::from_fn(queue, 40, 1, |i, _| 2.0 + noise(i, 0)).unwrap())
        };
        let identity = |i, j| f64::from(i == j);
        assert!(matches!(solve(0.0, &identity), Err(Error::Singular { member: 1, pivot: 0, .. })));
        assert!(matches!(solve(f64::NAN, &identity), Err(Error::NotFinite { member: 1, .. })));
        assert!(matches!(solve(f64::INFINITY, &identity), Err(Error::NotFinite { member: 1, .. })));
        assert!(matches!(solve(1e-308, &identity), Err(Error::Inaccurate { member: 1, .. })));
        // A chain of springs that nothing holds.
        for seed in 0..20 {
            let spring = |i: usize| if i < 39 { 2.0 + noise(i, seed) } else { 0.0 };
            let chain =
                |i: usize, j| if i == j { spring(i - 1) + spring(i) } else { -spring(i.min(j)) };
            let free = solve(spring(0), &chain);
            assert!(
                matches!(
                    free,
                    Err(Error::Inaccurate { member: 1, .. } | Error::Singular { member: 1, .. })
                ),
                "seed {seed}: {free:?}"
            );
        }
    }
}

#[test]
fn factors_and_eigenvalues_leave_the_corners_unread() {
    let (queue, z, nan) = (cpu(), c64::new, c64::new(f64::NAN, 0.0));
    // [2 −i; i 2]
    let values = [nan, z(2.0, 0.0), z(0.0, 1.0), z(0.0, -1.0), z(2.0, 0.0), nan];
    let diagonals = || Matrix::from_column_major(&queue, 3, 2, &values).unwrap();
    let a = BandMatrix::from_diagonals(diagonals(), TRIDIAGONAL).unwrap();
    let b = Matrix::from_column_major(&queue, 2, 1, &[z(2.0, -1.0), z(2.0, 1.0)]).unwrap();
    for x in [a.solve(&b), a.lu().unwrap().solve(&b), a.cholesky().unwrap().solve(&b)] {
        assert!(x.unwrap().to_column_major().unwrap().iter().all(|x| (x - 1.0).norm() < 1e-15));
    }
    for values in [a.eigh().unwrap().values(), &a.eigvalsh().unwrap()] {
        let values = values.to_column_major().unwrap();
        assert!((values[0] - 1.0).abs() < 1e-14 && (values[1] - 3.0).abs() < 1e-14);
    }
    assert_eq!(blamed(BandMatrix::from_diagonals(diagonals(), Bandwidths::new(1, 2))), "diagonals");
    assert_eq!(blamed(a.solve(&diagonals())), "b");
    let indefinite = BandMatrix::from_fn(&queue, 2, TRIDIAGONAL, |i, j| 1.0 + f64::from(i != j));
    let factor = indefinite.unwrap().cholesky();
    assert!(matches!(factor, Err(Error::NotPositiveDefinite { pivot: 1, .. })));
}

#[test]
fn the_scratch_of_a_long_system_is_linear_in_its_band() {
    let ([queue, _], n, widths) = (queues(), 4000, Bandwidths::new(2, 2));
    let a = BandMatrix::from_fn(&queue, n, widths, noise).unwrap();
    let (mut b, mut status) =
        (Matrix::zeros(&queue, n, 1).unwrap(), Status::new(&queue, 1).unwrap());
    queue.context().reset_peak();
    lapack::gbsv_keep(&queue, widths, a.diagonals().view(), b.view_mut(), &mut status).unwrap();
    let used = queue.context().memory_use();
    assert!(used.peak - used.live <= 4 * (widths.rows() + 1) * n * size_of::<f64>(), "{used:?}");
}
