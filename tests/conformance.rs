//! Conformance on every device of every backend.
//!
//! A backend with no device is skipped, unless `TESSAL_REQUIRE` lists it, as in `cpu,opencl`.

#![cfg(feature = "cli")]

use std::io::Write;

use tessal::registry;
use tessal_conformance::{Effort, Options};

#[test]
fn every_device_conforms() {
    let required = std::env::var("TESSAL_REQUIRE").unwrap_or_default();
    let mut missing: Vec<_> =
        required.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    let mut failures = Vec::new();
    for backend in registry::backends() {
        // The test harness captures `eprintln!`, which would hide a skip.
        let say = |line: String| writeln!(std::io::stderr(), "{line}").unwrap();
        let devices = backend.devices().unwrap_or_else(|why| {
            say(format!("SKIPPED {}: {why}", backend.name()));
            Vec::new()
        });
        for device in devices {
            missing.retain(|&name| name != backend.name());
            let options = Options::default().with_effort(Effort::Quick);
            let report = tessal_conformance::run(&registry::open(&device.name).unwrap(), &options);
            say(format!("{}: {report}", device.name));
            if !report.is_success() || report.passed() == 0 {
                failures.push(device.name);
            }
        }
    }
    assert!(failures.is_empty(), "conformance failed on {failures:?}");
    assert!(missing.is_empty(), "TESSAL_REQUIRE lists {missing:?}, but there is no such device");
}
