//! Tests of `tessal eig` and `tessal svd`.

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
            "eig skewed.mtx --method one-stage",
            2,
            "eig with B or --method needs a symmetric matrix, but entry (2, 1) is 1.0 and entry (1, 2) is 3.0",
        ),
        (
            "eig pair.mtx skewed.mtx",
            2,
            "skewed.mtx: eig with B or --method needs a symmetric matrix",
        ),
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

/// A Matrix Market array of order 6 with these entries.
fn array(entry: impl Fn(usize, usize) -> String) -> String {
    (0..36).fold("6 6\n".to_owned(), |text, at| text + &entry(at % 6, at / 6) + "\n")
}

/// A correlation between two variables, with all its digits.
fn correlation(i: usize, j: usize) -> f64 {
    if i == j { 1.0 } else { ((i + 1) as f64 * (j + 1) as f64).sin() / 7.0 }
}

#[test]
fn eig_takes_a_matrix_that_is_symmetric_to_rounding_in_any_units() {
    let apart = |share: f64| {
        move |i: usize, j: usize| correlation(i, j) * if i > j { 1.0 + share } else { 1.0 }
    };
    let unit = |i: usize| 1e4f64.powi(i as i32 - 3);
    let files = [
        ("exact.mtx", array(|i, j| format!("{:e}", correlation(i, j)))),
        ("double.mtx", array(|i, j| format!("{:e}", apart(4e-16)(i, j)))),
        ("single.mtx", array(|i, j| format!("{:e}", f64::from(apart(2e-7)(i, j) as f32)))),
        ("digits.mtx", array(|i, j| format!("{:.5e}", apart(7e-7)(i, j)))),
        ("decimals.mtx", array(|i, j| format!("{:.6}", apart(3e-6)(i, j)))),
        ("units.mtx", array(|i, j| format!("{:e}", apart(4e-16)(i, j) * unit(i) * unit(j)))),
        (
            "hollow.mtx",
            array(|i, j| {
                format!(
                    "{:e}",
                    if i == j {
                        0.0
                    } else if i + j == 1 {
                        1e-17 * (i as f64 - 0.5)
                    } else {
                        correlation(i, j)
                    }
                )
            }),
        ),
        ("slight.mtx", array(|i, j| format!("{:e}", apart(1e-8)(i, j)))),
        (
            "small.mtx",
            array(|i, j| {
                format!("{:e}", apart(if i == 1 { 1e-3 } else { 0.0 })(i, j) * unit(i) * unit(j))
            }),
        ),
        ("typed.mtx", "2 2\n2\n1.0001\n1\n2\n".to_owned()),
        ("counts.mtx", "2 2\n20000\n12345\n12346\n20000\n".to_owned()),
    ];
    let folder = folder(&files.each_ref().map(|(name, body)| (*name, body.as_str())));
    let eig = |name: &str| {
        Run::of(&mut tessal(folder.path(), &format!("eig {name}.mtx -o w.mtx --json")))
    };
    eig("exact").json();
    let exact = values(&folder.path().join("w.mtx"));
    for name in ["double", "single", "digits", "decimals"] {
        eig(name).json();
        let found = values(&folder.path().join("w.mtx"));
        assert!(found.iter().zip(&exact).all(|(x, y)| (x - y).abs() < 1e-5), "{name}: {found:?}");
    }
    eig("hollow").json();
    eig("units").json();
    assert!(values(&folder.path().join("w.mtx")).iter().all(|&value| value > 0.0));
    for name in ["slight", "small", "typed", "counts"] {
        assert_eq!(eig(name).json()["method"], "schur", "{name}");
    }
}

#[test]
fn eig_gives_an_unsymmetric_matrix_complex_values_in_order_and_unit_vectors() {
    // A turn by a right angle, beside -3.
    let folder = folder(&[("a.mtx", "3 3\n0\n1\n0\n-1\n0\n0\n0\n0\n-3\n")]);
    Run::of(&mut tessal(folder.path(), "eig a.mtx -o w.mtx --vectors v.mtx --json")).json();
    let parts = |name: &str| {
        let text = std::fs::read_to_string(folder.path().join(name)).unwrap();
        let lines = text.lines().filter(|line| !line.starts_with('%')).skip(1);
        Vec::from_iter(lines.flat_map(str::split_whitespace).map(|x| x.parse::<f64>().unwrap()))
    };
    let holds = |name, expected: &[f64]| {
        let found = parts(name);
        found.len() == expected.len()
            && found.iter().zip(expected).all(|(x, y)| (x - y).abs() < 1e-15)
    };
    assert!(holds("w.mtx", &[-3.0, 0.0, 0.0, -1.0, 0.0, 1.0]));
    let root = 0.5f64.sqrt();
    let expected = [
        [0.0, 0.0, 0.0, 0.0, 1.0, 0.0],
        [root, 0.0, 0.0, root, 0.0, 0.0],
        [root, 0.0, 0.0, -root, 0.0, 0.0],
    ];
    assert!(holds("v.mtx", expected.as_flattened()), "{:?}", parts("v.mtx"));
}

#[test]
fn an_iteration_that_gives_up_is_a_numerical_failure_of_its_own() {
    let folder = folder(&[("a.mtx", &array(|i, j| format!("{:e}", correlation(i, j))))]);
    let fused = "entry = [{ routine = 'syevd', params.fused = 1 }, { routine = 'gesdd', params.fused = 1 }]";
    fs::write(folder.path().join("fused.toml"), format!("version = 2\n{fused}")).unwrap();
    for command in ["eig a.mtx", "svd a.mtx"] {
        let run = Run::of(
            tessal(folder.path(), command)
                .envs([("TESSAL_TUNING", "fused.toml"), ("TESSAL_SWEEPS", "1")]),
        );
        assert!(run.status == Some(1) && run.stderr.contains("did not converge"), "{}", run.stderr);
    }
}
