//! What the runner reports.

use tessal_backend_cpu::Cpu;
use tessal_conformance::{Effort, Options, RandomlyScheduled, Verdict, run};
use tessal_core::Precision;
use tessal_core::device::Launch;

use crate::open;
use crate::tampered::Tampered;

fn quick() -> Options {
    Options::default().with_effort(Effort::Quick)
}

#[test]
fn the_randomly_scheduled_device_passes_everything() {
    let report = run(&open(RandomlyScheduled::new(7).unwrap()), &quick());
    assert!(report.is_success() && report.skipped() == 0, "{report}");
    assert!(Options::routine_names().all(|name| report.of_routine(name).passed() > 0));
}

#[test]
fn a_failure_is_shrunk_and_repeats_on_its_own() {
    let lazy = || open(Tampered::cpu(|_, _, _| Ok(Launch::Accepted)));
    let options = quick().with_seed(5);
    let among_others = run(&lazy(), &options.clone().with_routines(["copy", "fill"]));
    let alone = run(&lazy(), &options.with_routines(["fill"]).with_precisions([Precision::F64]));
    let failure = &alone.checks()[0].verdict;
    assert!(among_others.checks().iter().any(|check| check.verdict == *failure));
    let Verdict::Failed(text) = failure else { panic!("{alone}") };
    assert!(text.contains("shrunk case") && text.contains("size: [1, 1, 0]"), "{text}");
    assert!(
        text.ends_with("tessal check fill --device cpu --precision f64 --seed 5 --effort quick")
    );
}

#[test]
fn a_missing_precision_is_skipped() {
    let mut device = Tampered::around(Cpu::new());
    device.info.precisions = vec![Precision::F32, Precision::C32];
    let report = run(&open(device), &quick().with_routines(["trsm"]));
    assert!(report.is_success() && report.passed() > 0 && report.skipped() == 4, "{report}");
}

#[test]
fn an_unknown_routine_fails() {
    assert_eq!(run(&open(Cpu::new()), &quick().with_routines(["gemn"])).failed(), 1);
}
