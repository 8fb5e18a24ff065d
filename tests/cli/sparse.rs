//! `solve` by the sparse methods, and their benchmarks.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::{Run, tessal, values};

/// A folder with a list of entries, counted from 1, in `a.mtx`.
fn with_matrix(
    [rows, cols]: [usize; 2],
    entries: impl IntoIterator<Item = (usize, usize, f64)>,
) -> TempDir {
    let lines = Vec::from_iter(entries.into_iter().map(|(i, j, x)| format!("{i} {j} {x}\n")));
    let folder = tempfile::tempdir().unwrap();
    let count = lines.len();
    let body = lines.concat();
    let text =
        format!("%%MatrixMarket matrix coordinate real general\n{rows} {cols} {count}\n{body}");
    fs::write(folder.path().join("a.mtx"), text).unwrap();
    folder
}

fn chain(n: usize) -> TempDir {
    let beside = (1..n).flat_map(|j| [(j, j + 1, -1.0), (j + 1, j, 1.0)]);
    with_matrix([n, n], (1..=n).map(|j| (j, j, 4.0)).chain(beside))
}

fn run(folder: &TempDir, arguments: &str) -> Run {
    Run::of(&mut tessal(folder.path(), arguments))
}

#[test]
fn auto_keeps_a_large_list_sparse() {
    // It would take 320 GB as a dense matrix.
    let folder = chain(200_000);
    let report = run(&folder, "solve a.mtx --json -o x.mtx").json();
    assert_eq!((&report["method"], &report["rank"]), (&"sparse-lu".into(), &200_000.into()));
    for key in [
        "nnz_r",
        "flops",
        "fronts",
        "stages",
        "analysis_seconds",
        "factor_seconds",
        "solve_seconds",
    ] {
        assert!(report[key].as_f64().unwrap() > 0.0, "{key}: {report}");
    }
    assert!(values(&folder.path().join("x.mtx")).iter().all(|x| (x - 1.0).abs() < 1e-14));
    assert_eq!(run(&chain(200), "solve a.mtx --json").json()["method"], "sparse-lu");
    assert_eq!(run(&chain(199), "solve a.mtx --json").json()["method"], "lu");
}

/// The second difference of order 300, with these two ends on its diagonal.
fn second_difference(ends: [f64; 2]) -> TempDir {
    let beside = (1..300).flat_map(|j| [(j, j + 1, -1.0), (j + 1, j, -1.0)]);
    let diagonal = (2..300).map(|j| (j, j, 2.0)).chain([(1, 1, ends[0]), (300, 300, ends[1])]);
    with_matrix([300, 300], diagonal.chain(beside))
}

#[test]
fn a_square_system_gets_the_fastest_factorization_that_serves_it() {
    let inertia =
        |positive, negative| json!({"positive": positive, "negative": negative, "zero": 0});
    for (ends, arguments, method, expected) in [
        ([2.0, 2.0], "", "sparse-cholesky", inertia(300, 0)),
        ([0.5, 2.0], "", "sparse-ldl", inertia(299, 1)),
        ([2.0, 2.0], "--method sparse-ldl --ordering natural", "sparse-ldl", inertia(300, 0)),
        ([2.0, 2.0], "--method sparse-lu", "sparse-lu", json!(null)),
        ([2.0, 2.0], "--memory-limit 1GB", "sparse-qr", json!(null)),
    ] {
        let folder = second_difference(ends);
        let report = run(&folder, &format!("solve a.mtx --json -o x.mtx {arguments}")).json();
        assert_eq!((&report["method"], &report["inertia"]), (&method.into(), &expected));
        let errors = values(&folder.path().join("x.mtx")).into_iter().map(|x| (x - 1.0).abs());
        let number = |key: &str| report[key].as_f64().unwrap();
        assert!(
            errors.fold(0.0, f64::max) <= number("error_bound") && number("error_bound") < 1e-8
        );
        assert!((1e-6..1e-3).contains(&number("rcond")) && number("nnz_r") >= 599.0, "{report}");
    }
}

#[test]
fn a_singular_system_falls_to_qr_unless_a_method_is_forced() {
    let folder = second_difference([1.0, 1.0]);
    let solved = run(&folder, "solve a.mtx --json");
    let report = solved.json();
    assert_eq!((&report["method"], &report["rank"]), (&"sparse-qr".into(), &299.into()));
    assert!(solved.stderr.contains("minimum norm") && report["rank_in_doubt"] == false);
    for (method, cause) in
        [("cholesky", "not positive definite"), ("ldl", "is singular"), ("lu", "is singular")]
    {
        let run = run(&folder, &format!("solve a.mtx --method sparse-{method}"));
        let is_told =
            run.stderr.contains(cause) || run.stderr.contains("singular to within rounding");
        assert!(run.status == Some(1) && is_told, "{method}: {}", run.stderr);
    }
}

#[test]
fn each_ordering_solves_and_the_graph_accounts_for_every_front() {
    let folder = chain(500);
    for ordering in ["colamd", "amd", "nested-dissection", "natural"] {
        let report =
            run(&folder, &format!("solve a.mtx --json --ordering {ordering} --graph a.dot")).json();
        assert_eq!(report["ordering"], ordering);
        assert!(report["backward_error"].as_f64().unwrap() < 1e-15, "{report}");
        let graph = fs::read_to_string(folder.path().join("a.dot")).unwrap();
        let folded = graph.split("fronts: ").skip(1).map(|rest| rest.split('\\').next().unwrap());
        let folded: usize = folded.map(|count| count.parse::<usize>().unwrap()).sum();
        assert_eq!(report["fronts"], graph.matches("pivots: ").count() + folded);
    }
}

#[test]
fn a_lack_of_rank_is_told_even_if_no_pivot_shows_it() {
    let above =
        (1..=60).flat_map(|j| (1..=j).map(move |i| (i, j, if i == j { 1.0 } else { -1.0 })));
    let hidden = run(&with_matrix([60, 60], above), "solve a.mtx --method sparse-qr --json");
    assert_eq!(hidden.json()["rank_in_doubt"], false);
    assert!(hidden.stderr.contains("with rank 59 of 60"), "{}", hidden.stderr);

    let folder = with_matrix([3, 2], [(1, 1, 1.0), (2, 2, 1e-6)]);
    assert_eq!(run(&folder, "solve a.mtx --method sparse-qr").stderr, "");
    let coarse = run(&folder, "solve a.mtx --tolerance 1e-3 --json");
    assert_eq!(coarse.json()["rank"], 1);
    assert!(coarse.stderr.contains("solution of minimum norm"), "{}", coarse.stderr);
}

#[test]
fn penalty_terms_leave_the_rank_and_the_digits() {
    let (side, n) = (77, 77 * 77);
    let diagonal = (1..=n).map(|j| (j, j, if j <= side { 1e11 } else { 4.0 }));
    let edges = (1..=n).flat_map(|j| [(j % side != 0, j, j + 1), (j + side <= n, j, j + side)]);
    let beside = edges.filter(|edge| edge.0).flat_map(|(_, i, j)| [(i, j, -1.0), (j, i, -1.0)]);
    let folder = with_matrix([n, n], diagonal.chain(beside));
    let solved = run(&folder, "solve a.mtx --json -o x.mtx");
    let (report, x) = (solved.json(), values(&folder.path().join("x.mtx")));
    assert_eq!((&report["method"], &report["rank"]), (&"sparse-cholesky".into(), &n.into()));
    let error = x.iter().map(|x| (x - 1.0).abs()).fold(0.0, f64::max);
    let bound = report["error_bound"].as_f64().unwrap();
    assert!(error <= bound && bound < 1e-10 && solved.stderr.is_empty(), "{error}: {report}");
}

#[test]
fn bad_choices_name_their_cause_and_write_nothing() {
    let folder = chain(20);
    for (arguments, cause) in [
        ("--method lu --ordering amd", "needs a sparse method"),
        ("--method sparse-lu --tolerance 0.1", "need --method sparse-qr"),
        ("--method sparse-cholesky", "entry (2, 1) is 1.0 and entry (1, 2) is -1.0"),
        ("--method sparse-ldl", "needs a symmetric matrix"),
        ("--tolerance -1", "from 0 up to 1"),
        ("--memory-limit much", "--memory-limit"),
        ("--memory-limit 1kB --graph a.dot", "--memory-limit is too low"),
        ("--graph a.mtx", ".dot or .gv"),
        ("--graph nowhere/a.dot", "nowhere"),
    ] {
        let run = run(&folder, &format!("solve a.mtx -o x.mtx {arguments}"));
        assert!(run.status == Some(2) && run.stderr.contains(cause), "{arguments}: {}", run.stderr);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
    let huge = run(&with_matrix([2_000_000_000; 2], []), "solve a.mtx");
    assert!(huge.stderr.contains("more memory than there is"), "{}", huge.stderr);
}

#[test]
fn the_benchmark_times_each_phase_of_a_grid_or_a_file() {
    for (source, size) in [("--size 64", "208x64"), ("--matrix a.mtx", "20x20")] {
        let line = run(&chain(20), &format!("bench sparse-qr --json --runs 1 {source}")).json();
        let phases = ["analysis", "factor", "solve"]
            .map(|phase| line[format!("{phase}_seconds")].as_f64().unwrap());
        assert_eq!(line["size"], size);
        assert!(
            f64::abs(phases.iter().sum::<f64>() / line["seconds"].as_f64().unwrap() - 1.0) < 1e-9
        );
    }
}
