//! What sparse QR promises beyond its solutions.

use tessal_conformance::{RandomlyScheduled, grid_matrix};
use tessal_core::device::Launch;
use tessal_core::lapack::Transpose;
use tessal_core::op::Operation;
use tessal_core::sparse::{Analysis, Options, Ordering, Solution, SparseMatrix, SparseQr, lstsq};
use tessal_core::{Error, Matrix, Queue, c64};

use crate::tampered::Tampered;
use crate::{blamed, cpu, open};

/// Small tiles and waves, with a guess at the rank or without, and fronts that are factored whole.
const SCHEDULES: [&str; 3] = [
    "width = 4, tiles = 2, look_ahead = 1, speculate = 1, least_wave = 2000",
    "width = 5, tiles = 3, look_ahead = 0, speculate = 0",
    "width = 8, tiles = 2, speculate = 1, dense = 0",
];

fn scheduled(queue: &Queue, params: &str) -> Queue {
    let table = format!("version = 2\n[[entry]]\nroutine = \"sparse-qr\"\nparams = {{ {params} }}");
    queue.with_tuning(queue.tuning().with_table(&table).unwrap())
}

fn real(rows: usize, cols: usize, entries: &[(usize, usize, f64)]) -> SparseMatrix<f64> {
    SparseMatrix::from_triplets(rows, cols, entries.iter().copied()).unwrap()
}

fn solve(queue: &Queue, a: &SparseMatrix<f64>, b: &[f64], options: Options) -> Solution<f64> {
    let b = Matrix::from_column_major(queue, b.len(), 1, b).unwrap();
    lstsq(queue, a, b.view(), &Ordering::Natural, &options).unwrap()
}

#[track_caller]
fn assert_near(x: &Matrix<f64>, expected: &[f64], limit: f64) {
    let x = x.to_column_major().unwrap();
    let is_near = x.iter().zip(expected).all(|(x, y)| (x - y).abs() <= limit);
    assert!(is_near && x.len() == expected.len(), "{x:?} is not {expected:?}");
}

#[test]
fn a_matrix_without_entries_has_rank_0() {
    for [m, n] in [[7, 1], [1, 7], [0, 3], [3, 0], [0, 0]] {
        let fit = solve(&cpu(), &real(m, n, &[]), &vec![1.0; m], Options::default());
        assert_eq!((fit.factors.rank(), fit.factors.nnz_r().unwrap()), (0, 0));
        assert!(!fit.factors.condition().unwrap().contradicts_rank);
        assert_near(&fit.x, &vec![0.0; n], 0.0);
    }
}

#[test]
fn a_wide_system_gets_its_smallest_solution_whichever_side_shows_the_rank() {
    let fit = solve(&cpu(), &real(1, 2, &[(0, 0, 1.0), (0, 1, 1.0)]), &[2.0], Options::default());
    assert_near(&fit.x, &[1.0, 1.0], 1e-15);
    // [t 1; 0 t] has rank 1 at this tolerance, which its columns show in one order and its rows in the other.
    let (t, options) = (1e-5, Options::default().with_tolerance(1e-7));
    let of_rows = [(0, 0, t), (0, 1, 1.0), (1, 0, 0.0), (1, 1, t)];
    let of_cols = of_rows.map(|(i, j, x)| (1 - i, 1 - j, x));
    for (entries, x) in [(of_rows, [t, 1.0]), (of_cols, [1.0, t])] {
        let fit = solve(&cpu(), &real(3, 4, &entries), &[1.0; 3], options);
        assert_eq!(fit.report.rank, 1);
        assert_near(&fit.x, &[x[0] * (1.0 + t), x[1] * (1.0 + t), 0.0, 0.0], 1e-9);
    }
}

#[test]
fn the_condition_shows_a_rank_that_no_pivot_does_and_lstsq_corrects_it() {
    for (n, is_hidden) in [(20, false), (60, true)] {
        let above =
            (0..n).flat_map(|j| (0..=j).map(move |i| (i, j, if i == j { 1.0 } else { -1.0 })));
        let a = SparseMatrix::from_triplets(n, n, above).unwrap();
        let rank = solve(&cpu(), &a, &vec![1.0; n], Options::default()).report.rank;
        assert_eq!(rank, n - usize::from(is_hidden));
        let analysis = Analysis::new(&a, &Ordering::Natural).unwrap();
        let qr = SparseQr::new(&cpu(), &analysis, &a, &Options::default()).unwrap();
        let condition = qr.condition().unwrap();
        assert_eq!((qr.rank(), condition.contradicts_rank), (n, is_hidden));
        assert!(f64::abs(condition.rcond * n as f64 * 2f64.powi(n as i32 - 1) - 1.0) < 1e-12);
    }
}

/// Two singletons, a grid, and copies of some of its columns.
fn deficient() -> (SparseMatrix<c64>, usize) {
    let (a, one) = (grid_matrix::<c64>(64), c64::new(0.6, 0.8));
    let (m, n) = (a.rows(), a.cols());
    let copies =
        a.triplets().filter(|entry| entry.1 % 8 == 3).map(|(i, j, x)| (i, n + j / 8, one * x));
    let singletons =
        [(m, n + 8), (m, n + 9), (m, 5), (m + 1, n + 9), (m + 1, 11)].map(|(i, j)| (i, j, one));
    let entries = a.triplets().chain(copies).chain(singletons);
    (SparseMatrix::from_triplets(m + 3, n + 10, entries).unwrap(), n + 2)
}

#[test]
fn q_and_r_give_the_permuted_matrix_on_every_schedule_and_by_the_references() {
    let ops = ["front_tile_qr", "front_assembly", "segmented_sum", "front_solve"];
    let without =
        Tampered::cpu(
            move |op, _, pass| {
                if ops.contains(&op.name()) { Ok(Launch::Declined) } else { pass(op) }
            },
        );
    let queues = [open(without), open(RandomlyScheduled::new(1).unwrap())]
        .map(|context| context.queue().unwrap());
    let (a, rank) = deficient();
    let m = a.rows();
    let n = a.cols();
    let analysis = Analysis::new(&a, &Ordering::Auto).unwrap();
    for queue in
        queues.iter().flat_map(|queue| SCHEDULES.map(|schedule| scheduled(queue, schedule)))
    {
        let qr = SparseQr::new(&queue, &analysis, &a, &Options::default()).unwrap();
        let r = qr.r().unwrap();
        let order = qr.permutation();
        let mut values = vec![c64::ZERO; m * n];
        assert_eq!((qr.rank(), r.rows(), r.values().len()), (rank, rank, qr.nnz_r().unwrap()));
        assert!(r.triplets().all(|(i, j, x)| i < j || (i == j && x.im == 0.0)));
        r.triplets().for_each(|(i, j, x)| values[i + order[j] * m] = x);
        let mut product = Matrix::from_column_major(&queue, m, n, &values).unwrap();
        qr.apply_q(Transpose::No, product.view_mut()).unwrap();
        values = product.to_column_major().unwrap();
        a.triplets().for_each(|(i, j, x)| values[i + j * m] -= x);
        assert!(values.iter().all(|x| x.norm() < 1e-13));
        let condition = qr.condition().unwrap();
        assert!(
            (1e-4..1e-1).contains(&condition.rcond) && !condition.contradicts_rank,
            "{condition:?}"
        );
    }
    assert!(queues[0].host_fallbacks() > 0);
}

#[test]
fn stages_keep_to_the_limit_and_give_the_same_answer() {
    let a = grid_matrix::<f64>(4096);
    let analysis = Analysis::new(&a, &Ordering::NestedDissection).unwrap();
    for params in ["width = 16, tiles = 4, speculate = 1, look_ahead = 1", "dense = 2000"] {
        let queue = scheduled(&cpu(), params);
        let b = Vec::from_iter((0..a.rows()).map(|i| (i % 7) as f64));
        let b = Matrix::from_column_major(&queue, b.len(), 1, &b).unwrap();
        let run = |limit| {
            let before = queue.context().memory_use().live;
            queue.context().reset_peak();
            let qr =
                SparseQr::new(&queue, &analysis, &a, &Options::default().with_memory_limit(limit))?;
            let peak = queue.context().memory_use().peak - before;
            let stage = qr.fronts().last().unwrap().stage;
            Ok((qr.solve(b.view())?, peak, stage))
        };
        let (x, peak, stage) = run(usize::MAX).unwrap();
        assert_eq!(stage, 0);
        let (staged, staged_peak, stage) = run(peak / 2).unwrap();
        assert!(
            stage > 0 && staged_peak <= peak / 2,
            "{staged_peak} of {peak} bytes in stage {stage}"
        );
        assert_near(&staged, &x.to_column_major().unwrap(), 1e-12);
        assert_eq!(blamed(run(peak / 100)), "memory_limit");
    }
}

#[test]
fn an_analysis_serves_values_of_any_size_and_a_singleton_that_has_died() {
    let queue = cpu();
    let mut a = real(3, 2, &[(0, 0, 3.0), (0, 1, 3.0), (1, 1, 4.0), (2, 1, 0.0)]);
    let analysis = Analysis::new(&a, &Ordering::Auto).unwrap();
    for scale in [1e-300, 1.0, 1e300] {
        let b = Matrix::from_column_major(&queue, 3, 1, &[9.0 * scale, 12.0 * scale, 0.0]).unwrap();
        let usual = Options::default();
        let coarse = Options::default().with_tolerance(1e-14);
        for (first, options, rank) in [(3.0, usual, 2), (1e-20, coarse, 1), (0.0, usual, 1)] {
            a.values_mut().copy_from_slice(&[first, 3.0, 4.0, 0.0].map(|x| x * scale));
            let qr = SparseQr::new(&queue, &analysis, &a, &options).unwrap();
            assert_eq!(qr.rank(), rank);
            assert_near(&qr.solve(b.view()).unwrap(), &[0.0, 3.0], 1e-14);
        }
    }
}

#[test]
fn the_three_forms_of_input_agree_and_are_checked() {
    let a = real(2, 3, &[(1, 2, 1.0), (0, 0, 5.0), (0, 2, 2.0), (1, 2, 3.0)]);
    let by_columns = |starts: &[usize], indices: &[usize]| {
        SparseMatrix::from_columns(2, 3, starts, indices, &[5.0, 4.0, 2.0])
    };
    assert_eq!(by_columns(&[0, 1, 1, 3], &[0, 1, 0]).unwrap(), a);
    assert_eq!(SparseMatrix::from_rows(2, 3, &[0, 2, 3], &[0, 2, 2], &[5.0, 2.0, 4.0]).unwrap(), a);
    for starts in [&[0, 1, 3][..], &[], &[1, 1, 1, 3], &[0, 1, 1, 4], &[0, 9, 1, 3]] {
        assert_eq!(blamed(by_columns(starts, &[0, 1, 0])), "starts");
    }
    assert_eq!(blamed(by_columns(&[0, 1, 1, 3], &[0, 2, 0])), "indices");
    assert_eq!(blamed(by_columns(&[0, 1, 1, 2], &[0, 1])), "values");
    assert_eq!(blamed(SparseMatrix::from_triplets(2, 3, [(0, 3, 1.0)])), "entries");
    assert_eq!(blamed(SparseMatrix::<f32>::from_triplets(1, usize::MAX, [])), "cols");
    for order in [vec![0, 1], vec![0, 1, 1], vec![0, 1, 3]] {
        assert_eq!(blamed(Analysis::new(&a, &Ordering::Given(order))), "ordering");
    }
}

#[test]
fn misuse_of_the_factors_names_its_argument() {
    let queue = cpu();
    let a = real(2, 1, &[(0, 0, 1.0)]);
    let usual = Options::default();
    let analysis = Analysis::new(&a, &Ordering::Auto).unwrap();
    let factor = |a: &SparseMatrix<f64>, options| SparseQr::new(&queue, &analysis, a, &options);
    assert_eq!(blamed(factor(&real(2, 1, &[(1, 0, 1.0)]), usual)), "a");
    assert_eq!(blamed(factor(&a, usual.with_tolerance(f64::NAN))), "tolerance");
    assert!(matches!(factor(&a.map(|_| f64::NAN), usual), Err(Error::NotFinite { .. })));
    let mut b = Matrix::zeros(&queue, 2, 0).unwrap();
    assert_eq!(blamed(factor(&a, usual).unwrap().solve_adjoint(b.view())), "b");
    let qr = SparseQr::without_q(&queue, &analysis, &a, b.view_mut(), &usual).unwrap();
    assert_eq!((qr.rank(), blamed(qr.solve(b.view()))), (1, "self"));
}

#[test]
fn a_kept_plan_gives_the_factors_of_a_fresh_one_whichever_columns_die() {
    let (grid, defaults) = (grid_matrix::<f64>(400), Options::default());
    // The same pattern with other values, and then with one column of zeros.
    let with_values = |turn: usize| {
        let value = |(i, j, x): (usize, usize, f64)| {
            (
                i,
                j,
                if turn / 2 == 1 && j == 77 {
                    0.0
                } else {
                    x * (2.0 + ((i + turn * j) as f64).sin())
                },
            )
        };
        SparseMatrix::from_triplets(grid.rows(), grid.cols(), grid.triplets().map(value)).unwrap()
    };
    for params in SCHEDULES {
        let queue = &scheduled(&cpu(), params);
        let fresh = Analysis::new(&grid, &Ordering::Auto).unwrap();
        let kept = fresh.clone().keeping_plans();
        for a in (0..6).map(with_values) {
            let sides = || Matrix::from_fn(queue, a.rows(), 1, |i, _| i as f64).unwrap();
            let [planned, replayed] = [&fresh, &kept].map(|analysis| {
                let (qr, mut c) = (SparseQr::new(queue, analysis, &a, &defaults).unwrap(), sides());
                let reduced =
                    SparseQr::without_q(queue, analysis, &a, c.view_mut(), &defaults).unwrap();
                let solutions = [qr.solve(sides().view()), reduced.solve_reduced(c.view())];
                (qr.fronts().to_vec(), solutions.map(|x| x.unwrap().to_column_major().unwrap()))
            });
            assert!(planned == replayed, "{params}");
        }
    }
}

#[test]
fn dense_rows_do_not_fill_r() {
    // Differences along a line leave the constants free, unless one end is held.
    let (queue, n) = (&cpu(), 3000);
    for is_held in [false, true] {
        let differences = (1..n)
            .flat_map(|j| [(j, j - 1, -1.0), (j, j, 1.0)])
            .chain(is_held.then_some((0, 0, 1.0)));
        let dense = (0..n).flat_map(|j| {
            [(n, j, 1.0), (n + 1, j, (j as f64).cos()), (n + 2, j, j as f64 / 100.0)]
        });
        let entries =
            differences.chain(dense).map(|(i, j, x)| (i, j, x * c64::cis((i + 2 * j) as f64)));
        let a = SparseMatrix::from_triplets(n + 3, n, entries).unwrap();
        let b = Vec::from_iter((0..n + 3).map(|i| c64::cis((i * i) as f64)));
        let sides = Matrix::from_column_major(queue, n + 3, 1, &b).unwrap();
        let fit = lstsq(
            queue,
            &a,
            sides.view(),
            &Ordering::Auto,
            &Options::default().with_error_bound(true),
        )
        .unwrap();
        assert_eq!((fit.report.rank, &fit.dense_rows[..]), (n, &[n, n + 1, n + 2][..]));
        assert!(
            fit.factors.nnz_r().unwrap() < 20 * n && fit.report.error_bound < Some(1e-6),
            "{:?}",
            fit.report
        );

        // Aᴴ (b − A x) vanishes beside |Aᴴ| (|b| + |A| |x|).
        let (x, mut rows) =
            (fit.x.to_column_major().unwrap(), Vec::from_iter(b.iter().map(|&b| (b, 1.0))));
        a.triplets().for_each(|(i, j, entry)| {
            rows[i] = (rows[i].0 - entry * x[j], rows[i].1 + (entry * x[j]).norm())
        });
        let mut cols = vec![(c64::ZERO, 0.0); n];
        a.triplets().for_each(|(i, j, entry)| {
            cols[j] = (cols[j].0 + entry.conj() * rows[i].0, cols[j].1 + entry.norm() * rows[i].1)
        });
        let worst =
            cols.iter().map(|(gradient, weight)| gradient.norm() / weight).fold(0.0, f64::max);
        assert!(worst < 1e-13, "{worst:e} with {:?}", fit.report);
    }
}
