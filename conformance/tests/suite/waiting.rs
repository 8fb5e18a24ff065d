//! Routines only enqueue, but for those that say otherwise.

use std::sync::atomic::Ordering;

use tessal_backend_cpu::Cpu;
use tessal_conformance::{Routine, Workload};
use tessal_core::tuning::Shape;

use crate::open;
use crate::tampered::Tampered;

#[test]
fn no_other_routine_waits_for_the_device() {
    for &routine in Routine::all().iter().filter(|routine| !routine.waits()) {
        let device = Tampered::around(Cpu::new());
        let (waits, queue) = (device.waits.clone(), open(device).queue().unwrap());
        let (precision, shape) = (routine.precisions()[0], Shape::new(300, 20, 10, 2));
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
