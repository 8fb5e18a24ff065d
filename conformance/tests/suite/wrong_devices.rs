//! Tests that conformance catches each kind of fault in a device, for the right reason.

use std::sync::atomic::{AtomicU64, Ordering};

use tessal_conformance::{Effort, Options, RandomlyScheduled, Report, Routine, Workload, run};
use tessal_core::device::Launch;
use tessal_core::op::{Access, Op, Operand, Operation};
use tessal_core::tuning::Shape;
use tessal_core::{Error, Precision, c64};

use crate::open;
use crate::tampered::{Tampered, change};

pub fn check(device: Tampered, routine: &str, precision: Precision, effort: Effort) -> Report {
    let options = Options::default().with_routines([routine]).with_precisions([precision]);
    run(&open(device), &options.with_effort(effort))
}

#[track_caller]
pub fn assert_caught(device: Tampered, routine: &str, precision: Precision, reason: &str) {
    let report = check(device, routine, precision, Effort::Standard);
    assert!(!report.is_success() && report.to_string().contains(reason), "{report}");
}

/// A device that does `damage` to the first output of every op of that name.
pub fn damaging(name: &'static str, damage: impl Fn(&Operand) + Send + Sync + 'static) -> Tampered {
    damaging_any(move |op| op == name, damage)
}

fn damaging_any(
    is_hit: impl Fn(&str) -> bool + Send + Sync + 'static,
    damage: impl Fn(&Operand) + Send + Sync + 'static,
) -> Tampered {
    Tampered::cpu(move |op, _, pass| {
        let (launch, mut op) = (pass(op)?, op.clone());
        if is_hit(op.name()) && launch == Launch::Accepted {
            let operands = op.operands();
            damage(operands.iter().find(|(_, access)| *access == Access::Write).unwrap().0);
        }
        Ok(launch)
    })
}

/// A device whose ops give zeros. It spares those that set a problem up, unless they are the routine.
fn zeroing(routine: &'static str) -> Tampered {
    let is_hit = move |op: &str| !["copy", "fill"].contains(&op) || routine.starts_with(op);
    damaging_any(is_hit, |out| {
        for j in 0..out.cols() {
            out.stored_rows(j).for_each(|i| change(out, i, j, |_| 0.0.into()));
        }
    })
}

#[test]
fn zeros_fail_every_routine() {
    for routine in Routine::all() {
        let (name, precision) = (routine.name(), routine.precisions()[0]);
        let report = check(zeroing(name), name, precision, Effort::Quick).to_string();
        let failure = format!("FAILED {name} {precision}, offset tables: member ");
        assert!(report.contains(&failure), "{report}");
    }
}

#[test]
fn a_small_error_in_one_element() {
    let off = |op| damaging(op, |out| change(out, 0, 0, |z| z * (1.0 + 1e-11)));
    for (routine, op) in
        [("gemm", "gemm"), ("trsm", "trsm"), ("potrf", "potrf"), ("norm", "reduce")]
    {
        assert_caught(off(op), routine, Precision::F64, "random cases");
    }
    assert_caught(off("getrf"), "getrf", Precision::F64, "residual ratio");
}

#[test]
fn one_wrong_element_of_a_large_product() {
    let device = damaging("gemm", |out| {
        if out.rows() > 1000 && out.cols() > 1000 {
            change(out, 1000, 1000, |z| z + 0.5);
        }
    });
    assert_caught(device, "gemm", Precision::F32, "row 1000 times a vector");
}

#[test]
fn a_missing_conjugate() {
    let device = Tampered::cpu(|op, _, pass| {
        let mut op = op.clone();
        if let Op::Trsm(trsm) = &mut op {
            trsm.l.conjugated = false;
        }
        pass(&op)
    });
    assert_caught(device, "trsm", Precision::C32, "random cases");
}

#[test]
fn a_write_into_padding() {
    let device = damaging("gemm", |out| change(out, out.rows(), out.cols() - 1, |_| 0.0.into()));
    assert_caught(device, "gemm", Precision::F32, "a stray write");
}

#[test]
fn an_update_of_the_other_triangle() {
    let device = damaging("gemm", |out| {
        change(out, 0, out.cols() - 1, |z| z + std::hint::black_box(0.0));
    });
    assert_caught(device, "syrk", Precision::F64, "a stray write");
}

#[test]
fn bits_that_vary() {
    let calls = AtomicU64::new(0);
    let device = damaging("gemm", move |out| {
        let ulps = (calls.fetch_add(1, Ordering::Relaxed) % 2) as f64;
        change(out, 0, 0, |z| c64::new(z.re * (1.0 + ulps * f64::EPSILON), z.im));
    });
    assert_caught(device, "gemm", Precision::F64, "the same input gave other bits");
}

#[test]
fn a_device_error_and_a_panic() {
    let failing = Tampered::cpu(|_, _, _| Err(Error::device("it fell off the bus")));
    assert_caught(failing, "fill", Precision::F32, "it fell off the bus");
    let panicking = Tampered::cpu(|_, _, _| std::panic::resume_unwind(Box::new("a bad index")));
    assert_caught(panicking, "fill", Precision::F32, "panicked: a bad index");
}

#[test]
fn a_device_with_no_kernels_is_right_but_counted() {
    let context = open(Tampered::cpu(|_, _, _| Ok(Launch::Declined)));
    let options = Options::default().with_effort(Effort::Quick).with_precisions([Precision::C32]);
    let lenient = run(&context, &options.clone().with_host_fallbacks_allowed(true));
    assert!(lenient.is_success() && lenient.host_fallbacks() > 0, "{lenient}");
    let strict = run(&context, &options.with_routines(["potrf"]));
    assert!(
        !strict.is_success() && strict.to_string().contains("fell back to the host"),
        "{strict}"
    );
}

#[test]
fn a_missing_wait() {
    let careless = || {
        let mut device = Tampered::around(RandomlyScheduled::new(1).unwrap());
        device.ignores_events = true;
        device
    };
    assert_caught(careless(), "potrf", Precision::F32, "FAILED potrf f32, random cases");
    // The other check of queues has an LU, which would follow pivots that have not been written.
    for name in ["shared buffer", "reused memory"] {
        let options = Options::default().with_routines(["queue"]).with_only(name);
        let report = run(&open(careless()), &options).to_string();
        assert!(report.contains(&format!("FAILED queue f32, {name}")), "{report}");
    }
}

#[test]
fn a_kernel_that_only_huge_products_would_choose() {
    let mut device = Tampered::cpu(|op, tuning, pass| {
        let launch = pass(op)?;
        let chosen =
            tuning.matching(op.name(), op.precision(), op.shape()).find_map(|e| e.variant());
        if let (Op::Gemm(gemm), Some("rare")) = (op, chosen) {
            change(&gemm.c, 0, 0, |z| z + 1.0);
        }
        Ok(launch)
    });
    device.tables =
        &["version = 2\n[[entry]]\nroutine = 'gemm'\nvariant = 'rare'\nmin = { k = 1000000 }"];
    let report = check(device, "gemm", Precision::F32, Effort::Quick);
    assert!(report.failed() == 1 && report.to_string().contains("(gemm rare)"), "{report}");
}

#[test]
fn a_kernel_that_never_fits_is_skipped_and_one_that_declines_some_sizes_fails() {
    let report = |declines: fn(usize) -> bool| {
        let mut device = Tampered::cpu(move |op, tuning, pass| {
            let mut entries = tuning.matching(op.name(), op.precision(), op.shape());
            match entries.find_map(|entry| entry.variant()) {
                Some("rare") if declines(op.shape().m) => Ok(Launch::Declined),
                _ => pass(op),
            }
        });
        device.tables =
            &["version = 2\n[[entry]]\nroutine = 'gemm'\nvariant = 'rare'\nmin = { k = 1000000 }"];
        let report = check(device, "gemm", Precision::F32, Effort::Quick);
        (report.skipped(), report.failed())
    };
    assert_eq!([report(|_| true), report(|rows| rows % 2 == 1)], [(1, 0), (0, 1)]);
}

#[test]
fn a_workload_tells_right_from_wrong() {
    for &routine in Routine::all() {
        let name = routine.name();
        let precision = *routine.precisions().last().unwrap();
        let verdict = |device| {
            let queue = open(device).queue().unwrap();
            let shape = Shape::new(70, 50, 30, 2);
            let mut workload =
                Workload::new(&queue, routine, precision, shape, [true, false]).unwrap();
            for _ in 0..2 {
                workload.restore(&queue).unwrap();
                workload.call(&queue).unwrap();
            }
            workload.verify(&queue, None).unwrap()
        };
        let right = verdict(Tampered::cpu(|op, _, pass| pass(op)));
        assert!(right.as_ref().is_ok_and(|&error| error <= 1.0), "{name}: {right:?}");
        assert!(verdict(zeroing(name)).is_err(), "{name}");
    }
}

#[test]
fn a_workload_holds_a_long_sum_to_a_tenth() {
    for (name, op) in [("dot", "dot"), ("asum", "reduce"), ("nrm2", "reduce")] {
        let queue = open(damaging(op, |out| change(out, 0, 0, |z| z * 0.9))).queue().unwrap();
        let routine = Routine::named(name).unwrap();
        let shape = Shape::new(1 << 23, 1, 1, 1);
        let mut sum = Workload::new(&queue, routine, Precision::F32, shape, [false; 2]).unwrap();
        sum.call(&queue).unwrap();
        assert!(sum.verify(&queue, None).unwrap().is_err(), "{name}");
    }
}
