//! Matrices of the SuiteSparse collection and NIST's regressions, on every device.
//!
//! They are in the folders `matrices` and `nist` of `TESSAL_TEST_DATA`, or else of `../shared/data`.

use std::collections::HashMap;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::{env, fs};

use tessal::{Precision, registry};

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

/// The test harness captures `eprintln!`, but not this.
fn skip(what: String) {
    stderr().write_all(format!("SKIPPED: {what}\n").as_bytes()).unwrap();
}

/// The devices with double precision. A backend that `TESSAL_REQUIRE` lists must have one.
fn devices() -> Vec<String> {
    let mut usable = Vec::new();
    for backend in registry::backends() {
        match backend.devices() {
            Ok(found) => {
                for info in found {
                    if info.precisions.contains(&Precision::F64) {
                        usable.push(info);
                    } else {
                        skip(format!("public matrices on {}, which lacks f64", info.name));
                    }
                }
            }
            Err(reason) => skip(format!("public matrices on {}: {reason}", backend.name())),
        }
    }
    let required = env::var("TESSAL_REQUIRE").unwrap_or_default();
    for name in required.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        assert!(
            usable.iter().any(|info| info.backend == name),
            "{name} is required, and has no device"
        );
    }
    usable.into_iter().map(|info| info.name).collect()
}

fn folder(name: &str) -> Option<PathBuf> {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let data = env::var_os("TESSAL_TEST_DATA").map(PathBuf::from);
    let data = data.or(beside.is_dir().then_some(beside));
    if data.is_none() {
        skip(format!("public {name}: set TESSAL_TEST_DATA to the folder that holds `{name}`"));
    }
    Some(data?.join(name))
}

/// The rows of a folder's index, by the names of the columns.
fn index(folder: &Path) -> Vec<HashMap<String, String>> {
    let text = fs::read_to_string(folder.join("index.tsv")).unwrap();
    let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned));
    let names = lines.next().unwrap();
    lines.map(|cells| names.clone().zip(cells).collect()).collect()
}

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
        let (file, number) = (&row["file"], |name: &str| row[name].parse::<f64>().unwrap());
        let rows = number("rows") as usize;
        let body =
            String::from_iter((0..rows).map(|i| format!("{}\n", 1.0 + (i % 7) as f64 / 7.0)));
        fs::write(&b, format!("%%MatrixMarket matrix array real general\n{rows} 1\n{body}"))
            .unwrap();
        for device in &devices {
            let mut command = tessal(&folder, &format!("solve {file} --device {device} --json -o"));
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
