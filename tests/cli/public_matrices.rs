//! Matrices of the SuiteSparse collection and NIST's regressions, on every device.

use std::fs;
use std::path::Path;

use super::public::{devices, folder, index};
use super::{Run, tessal, values};

/// The square, nonsingular ones of order up to 3000, and the method that `auto` should choose.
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
fn every_device_solves_them_to_a_small_backward_error() {
    let (devices, Some(folder)) = (devices(), folder("matrices")) else { return };
    for device in devices {
        for (file, method) in MATRICES {
            let arguments = format!("solve {file} --device {device} --json");
            let report = Run::of(&mut tessal(&folder, &arguments)).json();
            assert_eq!(report["method"], *method, "{file}: {report}");
            assert_eq!(report["host_fallbacks"], 0, "{file}: {report}");
            assert!(report["backward_error"].as_f64().unwrap() < 1e-14, "{file}: {report}");
        }
    }
}

/// The right-hand side of the index's figures.
fn write_side(path: &Path, rows: usize) {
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
        let number = |name: &str| row[name].parse::<f64>().unwrap();
        write_side(&b, number("rows") as usize);
        // PoCL is too slow for the large ones.
        let is_small = number("spqr_flops") < 1e7;
        for device in devices.iter().filter(|device| is_small || !device.starts_with("opencl")) {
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
            assert!(found("nnz_r") <= 1.1 * number("spqr_nnz_R"), "{file}: {report}");
            if row["rank_gap"].parse().is_ok_and(|gap: f64| gap < 1e3) {
                continue;
            }
            assert_eq!(
                (found("rank"), &report["rank_in_doubt"]),
                (number("rank"), &false.into()),
                "{file}"
            );
            let is_near = f64::abs(found("residual_norm") / number("residual_norm") - 1.0) < 1e-8;
            assert!(row["rank"] == row["rows"] || is_near, "{file}: {report}");
            if row["rank"] != row["cols"] {
                let norm = values(&x).into_iter().fold(0.0, f64::hypot);
                assert!(f64::abs(norm / number("solution_norm") - 1.0) < 1e-9, "{file}: {norm}");
            }
            if file == "dwt_878.mtx" {
                let (staged, in_stages) = solve("--memory-limit 400kB");
                assert!(
                    staged["stages"].as_u64() > Some(1) && in_stages == solution,
                    "{file}: {staged}"
                );
            }
        }
    }
}

#[test]
fn those_of_other_shapes_and_ranks_give_their_listed_figures() {
    let (devices, Some(folder)) = (devices(), folder("matrices")) else { return };
    let scratch = tempfile::tempdir().unwrap();
    let (b, x) = (scratch.path().join("b.mtx"), scratch.path().join("x.mtx"));
    let kinds = ["least-squares", "lp-underdetermined", "rank-deficient"];
    let listed = index(&folder).into_iter().filter(|row| kinds.contains(&&*row["kind"]));
    let small = Vec::from_iter(listed.filter(|row| row["cols"].parse::<usize>().unwrap() < 1000));
    assert_eq!(small.len(), 9);
    for row in small {
        let file = &row["file"];
        let number = |name: &str| row[name].parse::<f64>().unwrap();
        write_side(&b, number("rows") as usize);
        for (device, method) in
            devices.iter().flat_map(|device| [(device, "auto"), (device, "svd")])
        {
            let arguments = format!("solve {file} --device {device} --method {method} --json -o");
            let mut command = tessal(&folder, &arguments);
            let report = Run::of(command.args([&x, &b])).json();
            let near = |found: f64, name| (found / number(name) - 1.0).abs() < 1e-9;
            assert_eq!(report["rank"].as_f64(), Some(number("rank")), "{file}: {report}");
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
