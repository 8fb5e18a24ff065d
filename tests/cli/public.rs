//! The public test data, which is in `TESSAL_TEST_DATA` or else in `../shared/data`.

use std::collections::HashMap;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::{env, fs};

use tessal::device::Kind;
use tessal::{Precision, registry};

/// The test harness captures `eprintln!`, but not this.
pub fn skip(what: String) {
    stderr().write_all(format!("SKIPPED: {what}\n").as_bytes()).unwrap();
}

/// The devices with double precision. A backend that `TESSAL_REQUIRE` lists must have one.
pub fn devices() -> Vec<String> {
    let mut usable = Vec::new();
    for backend in registry::backends() {
        match backend.devices() {
            Ok(found) => {
                for info in found {
                    if info.precisions.contains(&Precision::F64) {
                        usable.push(info);
                    } else {
                        skip(format!("{}, which lacks f64", info.name));
                    }
                }
            }
            Err(reason) => skip(format!("{}: {reason}", backend.name())),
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

/// Whether `TESSAL_TEST_ALL` asks for the cases that take minutes on two cores.
pub fn wants_all() -> bool {
    env::var_os("TESSAL_TEST_ALL").is_some()
}

/// Whether a dense problem of some order is to run on a device. A processor is slow through OpenCL.
pub fn is_due(device: &str, order: usize) -> bool {
    let info = registry::open(device).unwrap().info().clone();
    let (is_processor, is_emulated) = (info.kind == Kind::Cpu, info.backend != "cpu");
    // The orders that take some seconds: in the CPU's backend, and on a processor through OpenCL.
    let (moderate, small) = (2010, 120);
    match (is_processor, is_emulated, wants_all()) {
        (true, true, false) => order <= small,
        (true, true, true) | (true, false, false) => order <= moderate,
        _ => true,
    }
}

pub fn folder(name: &str) -> Option<PathBuf> {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let data = env::var_os("TESSAL_TEST_DATA").map(PathBuf::from);
    let data = data.or(beside.is_dir().then_some(beside));
    if data.is_none() {
        skip(format!("public {name}: set TESSAL_TEST_DATA to the folder that holds `{name}`"));
    }
    Some(data?.join(name))
}

/// The rows of a folder's index, by the names of the columns.
pub fn index(folder: &Path) -> Vec<HashMap<String, String>> {
    let text = fs::read_to_string(folder.join("index.tsv")).unwrap();
    let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned));
    let names = lines.next().unwrap();
    lines.map(|cells| names.clone().zip(cells).collect()).collect()
}
