//! `eig` and `svd`.

use std::fs;
use std::path::Path;

use super::{Run, tessal, values};

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, body) in files {
        fs::write(
            folder.path().join(name),
            format!("%%MatrixMarket matrix array real general\n{body}"),
        )
        .unwrap();
    }
    folder
}

const FILES: &[(&str, &str)] = &[
    ("pair.mtx", "2 2\n2\n1\n1\n2\n"),
    ("mass.mtx", "2 2\n4\n0\n0\n4\n"),
    ("indefinite.mtx", "2 2\n1\n2\n2\n1\n"),
    ("skewed.mtx", "2 2\n2\n1\n3\n2\n"),
    ("wide.mtx", "2 3\n3\n0\n0\n0\n0\n-4\n"),
    ("huge.mtx", "2 2\n1e308\n1e308\n1e308\n1e308\n"),
    ("one.mtx", "1 1\n1\n"),
];

#[track_caller]
fn assert_sizes(file: &Path, expected: &[f64]) {
    let found = values(file);
    let is_near = found.iter().zip(expected).all(|(x, y)| (x.abs() - y).abs() < 1e-14);
    assert!(is_near && found.len() == expected.len(), "{found:?}");
}

#[test]
fn eig_writes_values_and_vectors_by_either_method() {
    let (folder, half) = (folder(FILES), 0.5f64.sqrt());
    let path = |name| folder.path().join(name);
    for method in ["one-stage", "two-stage"] {
        let arguments = format!("eig pair.mtx -o w.mtx --vectors v.mtx --method {method} --json");
        let report = Run::of(&mut tessal(folder.path(), &arguments)).json();
        assert!(
            report["method"] == method && report["device"] == "cpu" && report["seconds"].is_f64()
        );
        assert_sizes(&path("w.mtx"), &[1.0, 3.0]);
        assert_sizes(&path("v.mtx"), &[half; 4]);
    }
    Run::of(&mut tessal(folder.path(), "eig pair.mtx mass.mtx -o w.mtx --vectors v.mtx --json"))
        .json();
    assert_sizes(&path("w.mtx"), &[0.25, 0.75]);
    assert_sizes(&path("v.mtx"), &[half / 2.0; 4]);
    let printed = Run::of(&mut tessal(folder.path(), "eig mass.mtx")).stdout;
    assert!(printed.ends_with("eigenvalues\n  4.0\n  4.0\n"), "{printed}");
}

#[test]
fn svd_writes_whichever_factors_are_asked_for() {
    let folder = folder(FILES);
    let path = |name| folder.path().join(name);
    Run::of(&mut tessal(folder.path(), "svd wide.mtx --vt vt.mtx --json")).json();
    assert_sizes(&path("vt.mtx"), &[0.0, 1.0, 0.0, 0.0, 1.0, 0.0]);
    Run::of(&mut tessal(folder.path(), "svd wide.mtx -o s.mtx --u u.mtx --json")).json();
    assert_sizes(&path("s.mtx"), &[4.0, 3.0]);
    assert_sizes(&path("u.mtx"), &[0.0, 1.0, 1.0, 0.0]);
}

#[test]
fn solve_by_svd_finds_the_rank_and_the_smallest_solution() {
    let folder =
        folder(&[("a.mtx", "3 3\n1\n4\n7\n2\n5\n8\n3\n6\n9\n"), ("b.mtx", "3 1\n1\n4\n7\n")]);
    let run = Run::of(&mut tessal(folder.path(), "solve a.mtx b.mtx --method svd -o x.mtx --json"));
    assert!(
        run.json()["rank"] == 2
            && run.json()["method"] == "svd"
            && run.stderr.contains("rank 2 of 3")
    );
    assert_sizes(&folder.path().join("x.mtx"), &[5.0 / 6.0, 1.0 / 3.0, 1.0 / 6.0]);
}

#[test]
fn each_fault_is_named_and_leaves_no_file() {
    let folder = folder(FILES);
    for (arguments, status, message) in [
        (
            "eig skewed.mtx",
            2,
            "eig needs a symmetric matrix, but entry (2, 1) is 1.0 and entry (1, 2) is 3.0",
        ),
        ("eig pair.mtx skewed.mtx", 2, "skewed.mtx: eig needs a symmetric matrix"),
        ("eig wide.mtx", 2, "needs a square matrix, but this is 2 × 3"),
        ("eig pair.mtx one.mtx", 2, "its order is 1, but that of A is 2"),
        (
            "eig pair.mtx indefinite.mtx",
            1,
            "indefinite.mtx: the matrix is not positive definite in f64: pivot 2",
        ),
        ("eig huge.mtx", 1, "the values overflow f64"),
        ("eig pair.mtx --vectors ./out.mtx", 2, "two results would go to this file"),
        ("eig pair.mtx --vectors pair.mtx", 2, "would replace an input"),
        ("svd huge.mtx --precision f32", 2, "entry (1, 1) overflows f32"),
        ("svd pair.mtx --precision f16", 2, "use f32, f64, c32 or c64"),
    ] {
        let run = Run::of(&mut tessal(folder.path(), &format!("{arguments} -o out.mtx")));
        assert!(
            run.status == Some(status) && run.stderr.contains(message),
            "{arguments}: {}",
            run.stderr
        );
        assert!(!folder.path().join("out.mtx").exists(), "{arguments}");
    }
}
