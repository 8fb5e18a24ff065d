//! Matrices of the SuiteSparse collection, on every device.
//!
//! They are found in `TESSAL_TEST_DATA`, or else in `../shared/data/matrices`.

use std::env;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};

use tessal::{Precision, registry};

use super::{Run, tessal};

/// The square, nonsingular ones of order up to 3000, and the method that `auto` should choose.
const MATRICES: &[(&str, &str)] = &[
    ("494_bus.mtx", "cholesky"),
    ("bcsstk02_array.mtx", "cholesky"),
    ("bcsstk13.mtx.gz", "cholesky"),
    ("hangGlider_2.mtx", "lu"),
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

#[test]
fn every_device_solves_them_to_a_small_backward_error() {
    let devices = devices();
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/matrices");
    let folder = match env::var_os("TESSAL_TEST_DATA") {
        Some(folder) => PathBuf::from(folder),
        None if beside.is_dir() => beside,
        None => return skip("public matrices: set TESSAL_TEST_DATA to their folder".into()),
    };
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
