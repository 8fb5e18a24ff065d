//! What sparse Cholesky, LDL and LU promise of memory, waiting and odd arguments.

use std::sync::atomic::Ordering::Relaxed;

use tessal_backend_cpu::Cpu;
use tessal_conformance::{Routine, Workload};
use tessal_core::lapack::{Status, Transpose};
use tessal_core::solver::Method;
use tessal_core::sparse::{
    self, Factorization, SolverOptions, SparseFactors, SparseMatrix, SparseSolver, SquareOptions,
    Symbolic,
};
use tessal_core::tuning::Shape;
use tessal_core::{Error, Matrix, Precision};

use crate::tampered::{Fuse, Tampered};
use crate::{blamed, cpu, open};

const KINDS: [Factorization; 3] = [Factorization::Cholesky, Factorization::Ldl, Factorization::Lu];

/// The five-point Laplacian, with its boundary held fixed.
fn poisson(side: usize) -> SparseMatrix<f32> {
    let n = side * side;
    let edges = (0..n).flat_map(|j| [(j % side + 1 < side, j + 1, j), (j + side < n, j + side, j)]);
    let beside = edges.filter(|edge| edge.0).flat_map(|(_, i, j)| [(i, j, -1.0), (j, i, -1.0)]);
    SparseMatrix::from_triplets(n, n, (0..n).map(|j| (j, j, 4.0)).chain(beside)).unwrap()
}

#[test]
fn a_second_refactor_and_solve_neither_allocate_nor_wait() {
    for name in ["sparse-cholesky", "sparse-ldl", "sparse-lu"] {
        let device = Tampered::around(Cpu::new());
        let (waits, allocations) = (device.waits.clone(), device.allocations.clone());
        let (queue, routine) = (open(device).queue().unwrap(), Routine::named(name).unwrap());
        let shape = Shape::new(1000, 1, 1, 2);
        let mut workload =
            Workload::new(&queue, routine, Precision::F64, shape, [false; 2]).unwrap();
        workload.call(&queue).unwrap();
        workload.restore(&queue).unwrap();
        queue.context().trim();
        let counts = || (waits.load(Relaxed), allocations.lock().unwrap().len());
        let before = counts();
        workload.call(&queue).unwrap();
        assert_eq!(counts(), before, "{name}");
        assert!(workload.verify(&queue, None).unwrap().is_ok(), "{name}");
    }
}

#[test]
fn empty_matrices_batches_and_right_hand_sides_are_solved() {
    let queue = cpu();
    let forced = KINDS.map(|kind| SolverOptions::default().with_factorization(kind));
    for options in forced.into_iter().chain([SolverOptions::default()]) {
        for (a, cols, count) in [(poisson(0), 2, 3), (poisson(2), 0, 3), (poisson(2), 2, 0)] {
            let mut solver =
                SparseSolver::new(&queue, &a, &options.clone().with_error_bound(true)).unwrap();
            let values =
                Matrix::batch_from_fn(&queue, a.values().len(), 1, count, |_, i, _| a.values()[i]);
            solver.refactor(values.unwrap().view()).unwrap();
            let b = Matrix::zeros(&queue, a.rows(), cols).unwrap();
            let found = solver.solve(Transpose::Yes, b.view()).unwrap();
            assert_eq!([found.x.rows(), found.x.cols(), found.x.count()], [a.rows(), cols, count]);
            let lens = [
                found.reports.len(),
                solver.inertia().unwrap().len(),
                solver.log_det().unwrap().len(),
            ];
            assert_eq!(lens, [count; 3]);
        }
    }
    let nothing = SparseMatrix::<f32>::from_triplets(300, 300, []).unwrap();
    for cols in [0, 1] {
        let b = Matrix::from_fn(&queue, 300, cols, |_, _| 1.0).unwrap();
        let found = sparse::solve(&queue, &nothing, b.view(), &Default::default()).unwrap();
        assert_eq!(
            (found.reports[0].rank, found.x.to_column_major().unwrap()),
            (0, vec![0.0; 300 * cols])
        );
    }
}

#[test]
fn a_forced_factorization_names_an_unknown_that_makes_the_matrix_singular() {
    let (queue, whole) = (cpu(), poisson(9));
    let a = SparseMatrix::from_triplets(
        81,
        81,
        whole.triplets().filter(|&(i, j, _)| i != 40 && j != 40),
    )
    .unwrap();
    let b = Matrix::zeros(&queue, 81, 1).unwrap();
    for kind in KINDS {
        let options = SolverOptions::default().with_factorization(kind);
        match sparse::solve(&queue, &a, b.view(), &options) {
            Err(Error::NotPositiveDefinite { pivot: 40, .. })
                if kind == Factorization::Cholesky => {}
            Err(Error::Singular { pivot: 40, .. }) if kind != Factorization::Cholesky => {}
            other => panic!("{kind:?} gives {other:?}"),
        }
    }
}

#[test]
fn an_entry_with_no_mirror_image_counts_once_it_is_not_zero() {
    let queue = cpu();
    let a = SparseMatrix::from_triplets(2, 2, [(0, 0, 1.0), (1, 0, 0.0), (1, 1, 1.0)]).unwrap();
    let mut solver = SparseSolver::new(&queue, &a, &Default::default()).unwrap();
    let column =
        |values: &[f64]| Matrix::from_column_major(&queue, values.len(), 1, values).unwrap();
    solver.refactor(column(&[1.0, 0.5, 1.0]).view()).unwrap();
    let found = solver.solve(Transpose::No, column(&[2.0, 3.0]).view()).unwrap();
    assert_eq!(found.x.to_column_major().unwrap(), [2.0, 2.0]);
}

#[test]
fn a_large_grid_in_single_precision_needs_no_qr() {
    let side = if std::env::var_os("TESSAL_TEST_ALL").is_some() { 1000 } else { 200 };
    let (queue, a) = (cpu(), poisson(side));
    let b = Matrix::from_fn(&queue, a.rows(), 1, |_, _| 1.0).unwrap();
    let report = sparse::solve(&queue, &a, b.view(), &Default::default()).unwrap().reports[0];
    assert_eq!((report.method, report.is_in_doubt), (Method::SparseCholesky, false));
}

#[test]
fn bad_arguments_are_named() {
    let (queue, a) = (cpu(), poisson(2));
    let analyse = |kind, options| Symbolic::new(&queue, &a, kind, &options);
    let with_signs = |signs, least| SquareOptions::default().with_signs(signs, least, 1.0);
    assert_eq!(blamed(analyse(Factorization::Lu, with_signs(vec![1; 4], 0.0))), "signs");
    assert_eq!(blamed(analyse(Factorization::Ldl, with_signs(vec![1; 3], 0.0))), "signs");
    assert_eq!(blamed(analyse(Factorization::Ldl, with_signs(vec![1; 4], f64::NAN))), "least");
    for kept in [vec![4], vec![1, 1]] {
        assert_eq!(
            blamed(analyse(
                Factorization::Lu,
                SquareOptions::default().with_schur_complement(kept)
            )),
            "kept"
        );
    }
    let symbolic = analyse(Factorization::Ldl, Default::default()).unwrap();
    assert_eq!(
        blamed(SparseFactors::<f32>::new(&queue, &symbolic, 1).unwrap().inertia(&queue)),
        "factors"
    );
    let mut status = Status::new(&queue, 1).unwrap();
    assert_eq!(blamed(SparseFactors::of_matrix(&queue, &symbolic, &poisson(3), &mut status)), "a");
    let mut solver = SparseSolver::new(&queue, &a, &Default::default()).unwrap();
    let short = Matrix::zeros(&queue, 3, 1).unwrap();
    assert_eq!(blamed(solver.refactor(short.view())), "values");
    assert_eq!(blamed(solver.solve(Transpose::No, short.view())), "b");
    assert_eq!(solver.are_sound(), [true]);
}

#[test]
fn the_solver_survives_a_failure_of_any_request() {
    let device = Tampered::around(Cpu::new());
    let (fuse, queue, a) = (device.fuse.clone(), open(device).queue().unwrap(), poisson(2));
    let entries = Vec::from_iter(a.triplets());
    // The second member is not symmetric, and the third is not definite. All have a known solution.
    let element = |member, place: usize| match (member, entries[place]) {
        (1, (0, 1, _)) => -2.0,
        (2, (0, 0, _)) => -4.0,
        (_, (_, _, x)) => x,
    };
    let values = Matrix::batch_from_fn(&queue, entries.len(), 1, 3, |member, place, _| {
        element(member, place)
    })
    .unwrap();
    let row_sum = |member, i, _| {
        (0..entries.len())
            .filter(|&place| entries[place].0 == i)
            .map(|place| element(member, place))
            .sum()
    };
    let b = Matrix::batch_from_fn(&queue, 4, 1, 3, row_sum).unwrap();
    let is_right = |x: Vec<f32>| x.iter().all(|x| (x - 1.0).abs() < 1e-5);
    let live = queue.context().memory_use().live;
    for k in 0.. {
        let mut solver = SparseSolver::new(&queue, &a, &Default::default()).unwrap();
        let mut run = || {
            solver.refactor(values.view())?;
            solver.solve(Transpose::No, b.view())?.x.to_column_major()
        };
        queue.context().trim();
        fuse.set(k..usize::MAX);
        let outcome = run();
        let requests = fuse.set(0..0);
        let x = outcome.unwrap_or_else(|error| {
            let is_clear =
                matches!(error, Error::OutOfMemory { .. }) || error.to_string() == Fuse::MESSAGE;
            assert!(is_clear, "{k}: {error}");
            run().unwrap()
        });
        assert!(is_right(x), "{k}");
        drop(solver);
        assert_eq!(queue.context().memory_use().live, live, "{k}");
        if requests <= k {
            break;
        }
    }
}
