//! Tests of `tessal solve` on small systems: its results, messages and exit statuses.

use std::fs;
use std::path::Path;

use super::folder::Folder;
use super::{Run, tessal, values};

fn keys(object: &serde_json::Value) -> String {
    let mut keys: Vec<_> = object.as_object().unwrap().keys().cloned().collect();
    keys.sort();
    keys.join(" ")
}

#[test]
fn devices_lists_the_cpu_and_accounts_for_every_backend() {
    let json = Folder::new().run("devices --json").json();
    let text = Folder::new().run("devices");
    let cpu = json.as_array().unwrap().iter().find(|device| device["name"] == "cpu").unwrap();
    assert_eq!(keys(cpu), "architecture backend memory_bytes model name precisions");
    assert!(cpu["memory_bytes"].as_u64().unwrap() > 0);
    for backend in tessal::registry::backends() {
        assert!(
            text.stdout.lines().any(|line| line.starts_with(backend.name())),
            "{}",
            text.stdout
        );
    }
}

#[test]
fn the_sample_prints_its_solution() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let run = Run::of(&mut tessal(root, "solve examples/springs.mtx examples/forces.mtx"));
    assert_eq!((run.status, &*run.stderr), (Some(0), ""));
    let x = run.stdout.split_once("solution\n").unwrap().1.split_whitespace();
    let x: Vec<_> = x.map(|word| (word.parse::<f64>().unwrap() * 1e12).round() / 1e12).collect();
    assert_eq!(x, [1.0, 2.0, 3.0, 2.0, 1.0]);
}

#[test]
fn auto_chooses_by_the_matrix_in_every_precision() {
    let cases = [
        ("4 2; 2 5", "cholesky", "f32 f64 c32 c64"),
        ("1 2; 2 1", "ldl", "f32 f64 c32 c64"),
        ("4 2; 1 5", "lu", "f32 f64"),
        ("0_0 1_1; 1_-1 0_0", "ldl", "c32 c64"),
        ("1 2 3; 4 5 7", "qr", "f32 f64 c32 c64"),
        ("1_1 2_0; 3_0 4_-1; 5_2 7_0", "qr", "c32 c64"),
        ("4_0 1_1; 1_-1 5_0", "cholesky", "c32 c64"),
        ("4_0 1_1; 1_1 5_0", "lu", "c32 c64"),
    ];
    for (a, method, precisions) in cases {
        for precision in precisions.split(' ') {
            let arguments = format!("solve a --json --precision {precision}");
            let report = Folder::new().array("a", a).run(&arguments).json();
            assert_eq!(
                keys(&report),
                "backward_error cols device error_bound host_fallbacks in_doubt inertia method promoted rank rcond residual_norm rows seconds"
            );
            assert_eq!((&report["method"], &report["rank"]), (&method.into(), &2.into()), "{a}");
            let epsilon =
                if precision.ends_with("32") { f32::EPSILON.into() } else { f64::EPSILON };
            assert!(report["backward_error"].as_f64().unwrap() <= 2.0 * epsilon, "{a}: {report}");
        }
    }
}

#[test]
fn several_right_hand_sides_go_to_a_file() {
    let folder = Folder::new();
    folder.array("a", "2 4; 1 3").array("b", "4 10; 1 1");
    assert_eq!(folder.run("solve a b -o x.mtx").status, Some(0));
    let expected = "%%MatrixMarket matrix array real general\n2 2\n1e0\n2e0\n1e0\n-1e0\n";
    assert_eq!(folder.read("x.mtx"), expected.as_bytes());
    let permissions = |name| fs::metadata(folder.0.path().join(name)).unwrap().permissions();
    assert_eq!(permissions("x.mtx"), permissions("a"));
}

#[test]
fn npy_keeps_its_precision_and_dimensions() {
    let folder = Folder::new();
    folder.npy("a.npy", &[2, 2], &[2.0f32, 1.0, 4.0, 3.0]);
    folder.npy("b.npy", &[2], &[4.0f32, 10.0]);
    assert_eq!(folder.run("solve a.npy b.npy -o x.npy").status, Some(0));
    let bytes = folder.read("x.npy");
    let x = npyz::NpyFile::new(&bytes[..]).unwrap();
    assert_eq!(x.shape(), [2]);
    assert_eq!(x.into_vec::<f32>().unwrap(), [1.0, 2.0]);
}

#[test]
fn pivot_growth_is_repaired_by_refinement_or_else_by_qr() {
    // Wilkinson's matrix doubles its last column at each step, so plain LU loses n − 1 bits.
    for (n, asked, method) in [(40, "lu", "lu"), (100, "auto", "qr")] {
        let (mut rng, folder) = (fastrand::Rng::with_seed(1), Folder::new());
        let entry = |i, j| if i == j || j == n - 1 { 1.0 } else { -f64::from(i > j) };
        folder.npy("a.npy", &[n, n], &Vec::from_iter((0..n * n).map(|at| entry(at / n, at % n))));
        folder.npy("b.npy", &[n], &Vec::from_iter((0..n).map(|_| rng.f64())));
        let report = folder.run(&format!("solve a.npy b.npy --json --method {asked}")).json();
        assert_eq!(report["method"], method);
        assert!(report["backward_error"].as_f64().unwrap() < 1e-15, "{report}");
    }
}

#[test]
fn units_bring_no_warning_on_one_device_or_several() {
    let folder = Folder::new();
    let (rows, cols) = ([1e-40, 1.0, 1e60], [1e25, 1e-30, 1.0]);
    let plain = [[4.0, 1.0, 0.5], [2.0, 5.0, 1.0], [1.0, -1.0, 3.0]];
    let a = Vec::from_iter((0..9).map(|at| plain[at / 3][at % 3] * rows[at / 3] * cols[at % 3]));
    folder.npy("a.npy", &[3, 3], &a);
    folder.npy("b.npy", &[3], &[0, 1, 2].map(|i| plain[i].iter().sum::<f64>() * rows[i]));
    for choice in ["", "--method sparse-qr", "--method svd", "--device cpu,cpu --block 1"] {
        let run = folder.run(&format!("solve a.npy b.npy -o x.mtx --json {choice}"));
        assert_eq!((&run.json()["rank"], &*run.stderr), (&3.into(), ""), "{choice}");
        let x = values(&folder.0.path().join("x.mtx"));
        assert!((0..3).all(|j| (x[j] * cols[j] - 1.0).abs() < 1e-14), "{choice}: {x:?}");
    }
}

#[test]
fn a_nearly_singular_matrix_gets_a_warning() {
    let run =
        Folder::new().array("a", "1 1; 1 1.0000000000000002").run("solve a --method lu --json");
    assert!(run.json()["rcond"].as_f64().unwrap() < f64::EPSILON);
    assert!(run.stderr.starts_with("warning: the matrix is nearly singular"), "{}", run.stderr);
}

#[test]
fn auto_gives_the_smallest_best_fit_at_any_shape_and_rank() {
    let cases: [(_, _, _, _, &[f64]); _] = [
        ("1 4 7; 2 5 8; 3 6 9", "1 4 7", "pivoted-qr", 2, &[5. / 6., 1. / 3., -1. / 6.]),
        // Cholesky gets a positive pivot here, by rounding.
        ("2 2; 2 2", "2 6", "pivoted-qr", 1, &[1.0, 1.0]),
        ("0 0; 0 0", "1 2", "pivoted-qr", 0, &[0.0, 0.0]),
        ("1 1 1; 1 1 1", "1 2 3", "pivoted-qr", 1, &[1.0, 1.0]),
        ("1 1 1 1", "1 2 3 6", "qr", 1, &[3.0]),
        ("1; 1", "2", "qr", 1, &[1.0, 1.0]),
        // Only its units make this one look singular.
        ("1e30 1; 1 2", "1e30 5", "cholesky", 2, &[1.0, 2.0]),
    ];
    for (a, b, method, rank, expected) in cases {
        let folder = Folder::new();
        let run = folder.array("a", a).array("b", b).run("solve a b -o x.mtx --json");
        let (report, x) = (run.json(), values(&folder.0.path().join("x.mtx")));
        assert_eq!((&report["method"], &report["rank"]), (&method.into(), &rank.into()), "{a}");
        assert_eq!(run.stderr.contains("minimum norm"), method == "pivoted-qr", "{}", run.stderr);
        assert_eq!(x.len(), expected.len());
        assert!(x.iter().zip(expected).all(|(x, y)| (x - y).abs() < 1e-14), "{a}: {x:?}");
        assert!(report["backward_error"].as_f64().unwrap() < 1e-15, "{a}: {report}");
    }
}

#[test]
fn refine_says_how_it_went() {
    let folder = Folder::new();
    folder.array("good", "0.3 0.2; 0.1 0.7").array("bad", "1 1; 1 1.000000001");
    // Single precision cannot hold the solution.
    folder.array("b", "1 2");
    for updates in ["f32", "f16", "bf16"] {
        let run = folder.run(&format!("solve good b --method refine --updates {updates} --json"));
        let report = run.json();
        assert_eq!((&report["updates"], &report["fallback"]), (&updates.into(), &false.into()));
        assert!(report["iterations"].as_u64() > Some(0) && run.stderr.is_empty(), "{report}");
        assert!(report["backward_error"].as_f64().unwrap() < 1e-15, "{report}");
        assert!((report["rcond"].as_f64().unwrap() - 0.19 / 0.72).abs() < 1e-6, "{report}");
    }
    let run = folder.run("solve bad --method refine --json");
    assert_eq!(run.json()["fallback"], true);
    assert!((run.json()["rcond"].as_f64().unwrap() / 2.5e-10 - 1.0).abs() < 1e-3);
    assert!(run.stderr.contains("fell back to a factorization in f64"), "{}", run.stderr);
}

#[test]
fn failures_name_their_cause_and_write_nothing() {
    let folder = Folder::new();
    folder.array("good", "2 4; 1 3").array("singular", "1 2; 2 4").array("indefinite", "1 2; 2 1");
    folder
        .array("wide", "1; 2")
        .array("complex", "1_1")
        .array("huge", "1e300")
        .array("tiny", "1e-300");
    folder.array("flat", "1 0 0; 2 0 0");
    folder.array("one", "1").array("sums", "1e308 0; 1e308 1").array("old.mtx", "7 8");
    let old = folder.read("old.mtx");
    let files = fs::read_dir(&folder.0).unwrap().count();
    let cases = [
        ("singular --method lu -o x.mtx", 1, "pivot 2 is zero"),
        ("singular --method ldl -o old.mtx", 1, "is singular in f64"),
        ("singular --method refine -o x.mtx", 1, "pivot 2 is zero"),
        ("flat --method qr -o x.mtx", 1, "lacks full rank in f64: pivot 2 is zero"),
        ("indefinite --method cholesky -o x.mtx", 1, "pivot 2 is not positive"),
        ("tiny huge -o x.mtx", 1, "not finite"),
        ("one tiny --precision f32 -o x.mtx", 1, "lost its accuracy"),
        ("good --method cholesky", 2, "entry (2, 1) is 4.0 and entry (1, 2) is 1.0"),
        ("good --method ldl", 2, "LDL needs a symmetric matrix"),
        ("wide --method lu", 2, "LU needs a square matrix, but this is 1 × 2"),
        ("good --updates f16", 2, "--updates needs --method refine"),
        ("good wide", 2, "wide: the right-hand side is 1 × 2, but the matrix has 2 rows"),
        ("one complex --precision f64", 2, "complex: the values are complex"),
        ("good --precision bf16", 2, "cannot solve in bf16"),
        ("huge --precision f32", 2, "huge: entry (1, 1) overflows f32"),
        ("sums", 2, "in A times ones, entry (1, 1) overflows f64"),
        ("absent", 2, "absent: "),
        ("singular -o x.csv", 2, "must end in"),
        ("singular -o absent/x.mtx", 2, "cannot write"),
        ("good old.mtx -o old.mtx", 2, "would replace an input"),
        ("good --method guess", 2, "invalid value"),
        ("good --device abacus", 2, "unknown device `abacus`"),
        ("good --device cpu:7", 3, "cpu:7 is not available"),
    ];
    for (arguments, status, message) in cases {
        let run = folder.run(&format!("solve {arguments}"));
        assert_eq!((run.status, &*run.stdout), (Some(status), ""), "{arguments}: {}", run.stderr);
        assert!(run.stderr.contains(message), "{arguments}: {}", run.stderr);
    }
    assert_eq!((folder.read("old.mtx"), fs::read_dir(&folder.0).unwrap().count()), (old, files));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (folder, (reader, writer)) = (Folder::new(), std::io::pipe().unwrap());
    drop(reader);
    let run = Run::of(tessal(folder.array("a", "2").0.path(), "solve a").stdout(writer));
    assert_eq!((run.status, &*run.stderr), (Some(0), ""));
}
