//! Tests that routines only enqueue, except for those that declare that they wait.

use std::sync::atomic::Ordering;

use tessal_backend_cpu::Cpu;
use tessal_conformance::{Routine, Workload};
use tessal_core::Precision;
use tessal_core::tuning::Shape;

use crate::tampered::Tampered;
use crate::{cpu, open};

#[test]
fn no_other_routine_waits_for_the_device() {
    let routines = Routine::all().iter().filter(|routine| !routine.waits());
    let shapes = [Shape::new(300, 20, 10, 2), Shape::new(20, 20, 10, 2)];
    for (&routine, shape) in routines.flat_map(|routine| shapes.map(|shape| (routine, shape))) {
        let device = Tampered::around(Cpu::new());
        let (waits, queue) = (device.waits.clone(), open(device).queue().unwrap());
        let precision = routine.precisions()[0];
        let mut workload = Workload::new(&queue, routine, precision, shape, [false; 2]).unwrap();
        // All scratch is then more than the pool may keep.
        queue.context().set_pool_limit(0);
        let before = waits.load(Ordering::Relaxed);
        workload.call(&queue).unwrap();
        assert_eq!(waits.load(Ordering::Relaxed), before, "{routine:?}");
        queue.sync().unwrap();
        assert!(waits.load(Ordering::Relaxed) > before);
        assert_eq!(queue.context().memory_use().pooled, 0);
    }
}

#[test]
fn a_factorization_waits_only_if_both_the_caller_and_the_table_choose_hybrid() {
    for name in ["potrf", "getrf", "geqrf"] {
        for (has_host, tuned, count) in [(true, 1, 1), (false, 1, 1), (true, 0, 1), (true, 1, 2)] {
            let device = Tampered::around(Cpu::new());
            let (waits, queue) = (device.waits.clone(), open(device).queue().unwrap());
            let table =
                format!("version = 2\n[[entry]]\nroutine = '{name}'\nparams.hybrid = {tuned}");
            let queue = queue.with_tuning(queue.tuning().with_table(&table).unwrap());
            let queue = if has_host { queue.with_host(&cpu()) } else { queue };
            let routine = Routine::named(name).unwrap();
            let shape = Shape::new(300, 300, 0, count);
            let mut workload =
                Workload::new(&queue, routine, Precision::F64, shape, [false; 2]).unwrap();
            let before = waits.load(Ordering::Relaxed);
            workload.call(&queue).unwrap();
            let waited = waits.load(Ordering::Relaxed) > before;
            assert_eq!(waited, (has_host, tuned, count) == (true, 1, 1), "{name}");
            assert!(workload.verify(&queue, None).unwrap().is_ok(), "{name}");
        }
    }
}
