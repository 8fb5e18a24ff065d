//! Tests of what iterative refinement reaches, and where it gives up.

use tessal_core::lapack::{
    self, Correction, Fallback, Pivots, Refined, Refinement, Status, Updates,
};
use tessal_core::{Matrix, Queue};

use crate::{blamed, cpu};

const N: usize = 96;

/// `Q Σ Qᵀ` with a geometric spectrum, by columns.
fn definite(queue: &Queue, condition: f64) -> Vec<f64> {
    let random = Vec::from_iter((0..N * N).map(|at| ((at * at) as f64).sin()));
    let q = Matrix::from_column_major(queue, N, N, &random).unwrap().qr().unwrap().q().unwrap();
    let q = q.to_column_major().unwrap();
    let sigma = Vec::from_iter((0..N).map(|k| condition.powf(-(k as f64) / (N - 1) as f64)));
    let element = |i, j| (0..N).map(|k| q[i + k * N] * q[j + k * N] * sigma[k]).sum();
    (0..N * N).map(|at| element(at % N, at / N)).collect()
}

/// The report, and the largest relative error of a solution that should be `expected`.
fn solve(a: &[f64], expected: &[f64], cholesky: bool, how: Refinement) -> (Refined, f64) {
    let narrow = "version = 2\nentry = [
        { routine = 'gesv-refine', params.block = 16 }, { routine = 'posv-refine', params.block = 16 },
    ]";
    let queue = &cpu();
    let queue = &queue.with_tuning(queue.tuning().with_table(narrow).unwrap());
    let mut a = Matrix::from_column_major(queue, N, N, a).unwrap();
    let mut x = Matrix::from_column_major(queue, N, 1, expected).unwrap();
    let b = a.matmul(&x).unwrap();
    let mut status = Status::new(queue, 1).unwrap();
    let a = a.view_mut();
    let out = x.view_mut();
    let pivots = &mut Pivots::new(queue, N, 1).unwrap();
    let reports = match cholesky {
        true => lapack::posv_refine(queue, a.upper(), b.view(), out, &mut status, how),
        false => lapack::gesv_refine(queue, a, pivots, b.view(), out, &mut status, how),
    };
    let errors = x.to_column_major().unwrap().into_iter().zip(expected);
    (reports.unwrap()[0], errors.map(|(x, exact)| (x / exact - 1.0).abs()).fold(0.0, f64::max))
}

fn with(updates: Updates, correction: Correction) -> Refinement {
    Refinement::default().with_updates(updates).with_correction(correction)
}

#[test]
fn rougher_updates_take_more_iterations() {
    let a = definite(&cpu(), 30.0);
    for cholesky in [false, true] {
        let [pairs, iterations @ ..] =
            [Updates::F16Pairs, Updates::F32, Updates::F16, Updates::Bf16].map(|updates| {
                let (report, error) =
                    solve(&a, &[1.0; N], cholesky, with(updates, Correction::Classical));
                assert!(report.fallback.is_none() && error < 1e-12, "{report:?}: {error}");
                report.iterations
            });
        assert!(iterations.is_sorted_by(|fewer, more| fewer < more), "{iterations:?}");
        assert!(pairs <= iterations[0], "pairs took {pairs}, and f32 {}", iterations[0]);
    }
}

#[test]
fn gmres_converges_where_the_classical_rule_falls_back() {
    let a = definite(&cpu(), 3e4);
    let [classical, gmres] = [Correction::Classical, Correction::Gmres].map(|correction| {
        let (report, error) = solve(&a, &[1.0; N], false, with(Updates::Bf16, correction));
        assert!(error < 1e-9, "{report:?}: {error}");
        report.fallback
    });
    assert_eq!((classical, gmres), (Some(Fallback::Convergence), None));
}

#[test]
fn rows_and_columns_far_outside_the_range_of_halves_keep_their_digits() {
    let mut a = definite(&cpu(), 10.0);
    let unit = |i: usize| 10f64.powi(i as i32 % 25 - 12);
    a.iter_mut().enumerate().for_each(|(at, a)| *a *= 1e100 * unit(at % N) * unit(at / N));
    let expected = Vec::from_iter((0..N).map(|j| 1.0 / unit(j)));
    for cholesky in [false, true] {
        let (report, error) = solve(&a, &expected, cholesky, with(Updates::F16, Correction::Gmres));
        assert!(report.fallback.is_none() && error < 1e-12, "{report:?}: {error}");
    }
}

#[test]
fn the_condition_is_estimated_with_or_without_a_fallback() {
    let queue = cpu();
    for (condition, falls_back) in [(1e3, false), (1e12, true)] {
        let a = definite(&queue, condition);
        let exact =
            Matrix::from_column_major(&queue, N, N, &a).unwrap().lu().unwrap().rcond().unwrap();
        for cholesky in [false, true] {
            let (report, _) =
                solve(&a, &[1.0; N], cholesky, Refinement::default().with_rcond(true));
            assert_eq!(report.fallback.is_some(), falls_back);
            assert!((0.3..3.0).contains(&(report.rcond.unwrap() / exact)), "{report:?}: {exact}");
        }
    }
}

#[test]
fn a_tolerance_must_be_positive() {
    let queue = &cpu();
    let [mut a, b, mut x] = [(); 3].map(|()| Matrix::<f64>::zeros(queue, 1, 1).unwrap());
    for tolerance in [0.0, f64::NAN] {
        let how = Refinement::default().with_tolerance(tolerance);
        let status = &mut Status::new(queue, 1).unwrap();
        let outcome =
            lapack::posv_refine(queue, a.view_mut().lower(), b.view(), x.view_mut(), status, how);
        assert_eq!(blamed(outcome), "refinement");
    }
}
