//! Conformance on every device of every backend.
//!
//! A backend with no device is skipped, unless `TESSAL_REQUIRE` lists it, as in `cpu,opencl`.

#![cfg(feature = "cli")]

use std::io::Write;

use tessal::{Precision, registry};
use tessal_conformance::{Effort, Options};
use tessal_tune::SizeClass;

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
            // A device takes about a second to compile each kernel, in each precision.
            let one = [Precision::F64, Precision::F32]
                .into_iter()
                .find(|precision| device.precisions.contains(precision));
            let options = Options::default().with_effort(Effort::Quick);
            let options = options.with_precisions(one.filter(|_| device.name != "cpu"));
            let report = tessal_conformance::run(&registry::open(&device.name).unwrap(), &options);
            say(format!("{}: {report}", device.name));
            // A required device is one on which every kernel of its tables can run.
            let skips = report.skipped() > 0 && required.contains(backend.name());
            if !report.is_success() || report.passed() == 0 || skips {
                failures.push(device.name);
            }
        }
    }
    assert!(failures.is_empty(), "conformance failed on {failures:?}");
    assert!(missing.is_empty(), "TESSAL_REQUIRE lists {missing:?}, but there is no such device");
}

#[test]
fn every_parameter_with_values_to_try_belongs_to_a_class() {
    let backends = registry::backends();
    for device in backends.iter().flat_map(|backend| backend.devices().unwrap_or_default()) {
        let context = registry::open(&device.name).unwrap();
        let classes = SizeClass::all(context.tuning());
        for space in context.tuning().spaces() {
            for (name, _) in space.params().iter().filter(|(_, values)| !values.is_empty()) {
                assert!(
                    classes.iter().any(|class| class.chooses(space, name)),
                    "`{name}` of {space}"
                );
            }
        }
    }
}
