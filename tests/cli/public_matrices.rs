//! Matrices of the SuiteSparse collection and NIST's regressions, on every device.
//!
//! The data is not in the repository, and without it the tests pass and print `SKIPPED`. They need
//! the folders `matrices` and `nist` where [`folder`] looks. Each has an `index.tsv`, with a row of
//! expected figures for each problem. The columns `spqr_*` are those of SuiteSparseQR.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use super::public::{devices, folder, index, is_due, wants_all};
use super::{Run, tessal, values};

/// Square, nonsingular matrices of order up to 3000, and the dense method that suits each.
const MATRICES: &[(&str, &str)] = &[
    ("494_bus.mtx", "cholesky"),
    ("bcsstk02_array.mtx", "cholesky"),
    ("bcsstk13.mtx.gz", "cholesky"),
    ("hangGlider_2.mtx", "ldl"),
    ("mhd1280b.mtx", "cholesky"),
    ("olm1000.mtx", "lu"),
    ("plskz362.mtx", "lu"),
    ("west0479.mtx", "lu"),
    ("young1c.mtx", "lu"),
];

#[test]
fn every_device_solves_square_matrices_to_a_small_backward_error() {
    let (devices, Some(folder)) = (devices(), folder("matrices")) else { return };
    for device in devices {
        let rows = index(&folder);
        let order =
            |file| rows.iter().find(|row| row["file"] == file).unwrap()["rows"].parse().unwrap();
        for (file, method) in MATRICES.iter().filter(|&&(file, _)| is_due(&device, order(file))) {
            let arguments = format!("solve {file} --device {device} --method {method} --json");
            let report = Run::of(&mut tessal(&folder, &arguments)).json();
            assert_eq!(report["host_fallbacks"], 0, "{file}: {report}");
            assert!(report["backward_error"].as_f64().unwrap() < 1e-14, "{file}: {report}");
        }
    }
}

#[test]
fn every_nonsingular_matrix_solves_by_its_sparse_factorization() {
    let (devices, Some(folder)) = (devices(), folder("matrices")) else { return };
    let large = [("bratu3d.mtx.gz", "ldl"), ("tuma2.mtx", "ldl")];
    let all = Vec::from_iter(MATRICES.iter().chain(&large));
    let is_nonsingular =
        |row: &&HashMap<String, String>| row["rows"] == row["cols"] && row["rank"] == row["rows"];
    for row in index(&folder).iter().filter(is_nonsingular) {
        assert!(all.iter().any(|(file, _)| *file == row["file"]), "{} is not listed", row["file"]);
    }
    // PoCL would spend its time on compiling the kernels of refinement and of the estimates.
    for device in devices.iter().filter(|device| is_due(device, 1000) || wants_all()) {
        for (file, method) in &all {
            // An array is read as a dense matrix unless the method is named.
            let forced = if file.contains("array") { "--method sparse-cholesky" } else { "" };
            let arguments = format!("solve {file} --device {device} {forced} --json");
            let report = Run::of(&mut tessal(&folder, &arguments)).json();
            assert_eq!(report["method"], format!("sparse-{method}"), "{file}: {report}");
            assert_eq!(report["inertia"].is_null(), *method == "lu", "{file}: {report}");
            assert_eq!(report["host_fallbacks"], 0, "{file}: {report}");
            assert!(report["backward_error"].as_f64().unwrap() < 1e-13, "{file}: {report}");
        }
    }
}

/// Writes the right-hand side for which `index.tsv` gives `residual_norm` and `solution_norm`.
fn write_right_hand_side(path: &Path, rows: usize) {
    let body = String::from_iter((0..rows).map(|i| format!("{}\n", 1.0 + (i % 7) as f64 / 7.0)));
    fs::write(path, format!("%%MatrixMarket matrix array real general\n{rows} 1\n{body}")).unwrap();
}

#[test]
fn sparse_qr_gives_the_listed_figures_with_little_fill_and_in_stages_too() {
    let (devices, Some(folder)) = (devices(), folder("matrices")) else { return };
    let scratch = tempfile::tempdir().unwrap();
    let (b, x) = (scratch.path().join("b.mtx"), scratch.path().join("x.mtx"));
    for row in index(&folder).iter().filter(|row| row["rank"] != "NA") {
        let file = &row["file"];
        let listed = |name: &str| row[name].parse::<f64>().unwrap();
        write_right_hand_side(&b, listed("rows") as usize);
        let (flops, order) = (listed("spqr_flops"), listed("cols") as usize);
        // PoCL is too slow for the large ones.
        let suits = |device: &&String| match device.starts_with("opencl") {
            true => flops < 1e7 && is_due(device, order),
            false => flops < 1e10 || wants_all(),
        };
        for device in devices.iter().filter(suits) {
            let solve = |more: &str| {
                let arguments =
                    format!("solve {file} --device {device} --method sparse-qr {more} --json -o");
                (Run::of(tessal(&folder, &arguments).args([&x, &b])).json(), fs::read(&x).unwrap())
            };
            let (report, solution) = solve("");
            let found = |key: &str| report[key].as_f64().unwrap();
            assert!(
                found("backward_error") < 1e-14 && found("host_fallbacks") == 0.0,
                "{file}: {report}"
            );
            assert!(found("nnz_r") <= 1.1 * listed("spqr_nnz_R"), "{file}: {report}");
            // Without a clear gap at the rank, the rank and the solution depend on the tolerance.
            if row["rank_gap"].parse().is_ok_and(|gap: f64| gap < 1e3) {
                continue;
            }
            assert_eq!(
                (found("rank"), &report["rank_in_doubt"]),
                (listed("rank"), &false.into()),
                "{file}"
            );
            // At full row rank the residual is only rounding errors, and is not compared.
            let is_near = f64::abs(found("residual_norm") / listed("residual_norm") - 1.0) < 1e-8;
            assert!(row["rank"] == row["rows"] || is_near, "{file}: {report}");
            if row["rank"] != row["cols"] {
                let norm = values(&x).into_iter().fold(0.0, f64::hypot);
                assert!(f64::abs(norm / listed("solution_norm") - 1.0) < 1e-9, "{file}: {norm}");
            }
            // Too little memory splits the factorization into stages, which must change no bit.
            if file == "dwt_878.mtx" {
                let (staged, staged_solution) = solve("--memory-limit 400kB");
                assert!(
                    staged["stages"].as_u64() > Some(1) && staged_solution == solution,
                    "{file}: {staged}"
                );
            }
        }
    }
}

#[test]
fn rectangular_and_deficient_matrices_give_their_listed_figures() {
    let (devices, Some(folder)) = (devices(), folder("matrices")) else { return };
    let scratch = tempfile::tempdir().unwrap();
    let (b, x) = (scratch.path().join("b.mtx"), scratch.path().join("x.mtx"));
    let kinds = ["least-squares", "lp-underdetermined", "rank-deficient"];
    let of_kinds = index(&folder).into_iter().filter(|row| kinds.contains(&&*row["kind"]));
    let small = Vec::from_iter(of_kinds.filter(|row| row["cols"].parse::<usize>().unwrap() < 1000));
    assert_eq!(small.len(), 9);
    for row in small {
        let file = &row["file"];
        let listed = |name: &str| row[name].parse::<f64>().unwrap();
        write_right_hand_side(&b, listed("rows") as usize);
        for (device, method) in devices
            .iter()
            .filter(|device| is_due(device, listed("cols") as usize))
            .flat_map(|device| [(device, "auto"), (device, "svd")])
        {
            let arguments = format!("solve {file} --device {device} --method {method} --json -o");
            let mut command = tessal(&folder, &arguments);
            let report = Run::of(command.args([&x, &b])).json();
            let near = |found: f64, name| (found / listed(name) - 1.0).abs() < 1e-9;
            assert_eq!(report["rank"].as_f64(), Some(listed("rank")), "{file}: {report}");
            assert!(report["backward_error"].as_f64().unwrap() < 1e-14, "{file}: {report}");
            let residual = report["residual_norm"].as_f64().unwrap();
            assert!(
                row["rank"] == row["rows"] || near(residual, "residual_norm"),
                "{file}: {report}"
            );
            let norm = values(&x).into_iter().fold(0.0, f64::hypot);
            assert!(near(norm, "solution_norm"), "{file} on {device}: {norm}");
        }
    }
}

#[test]
fn qr_finds_as_many_of_nists_digits_as_lapack() {
    let (devices, Some(folder)) = (devices(), folder("nist")) else { return };
    let scratch = tempfile::tempdir().unwrap();
    let x = scratch.path().join("x.mtx");
    for (row, device) in index(&folder).iter().flat_map(|row| devices.iter().map(move |d| (row, d)))
    {
        let name = &row["name"];
        let arguments =
            format!("solve {name}_A.mtx {name}_b.mtx --method qr --device {device} --json -o");
        Run::of(tessal(&folder, &arguments).arg(&x)).json();
        let pairs = values(&x).into_iter().zip(values(&folder.join(format!("{name}_x.mtx"))));
        let digits = -pairs.map(|(x, exact)| (x / exact - 1.0).abs()).fold(0.0, f64::max).log10();
        let least = row["digits_qr_shuffled_min"].parse::<f64>().unwrap() - 0.5;
        assert!(digits >= least, "{name} on {device} has {digits:.1} digits, not {least:.1}");
    }
}
