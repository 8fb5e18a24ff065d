//! The classes that are tuned.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tessal_conformance::{Class, Fitness, Workload};
use tessal_core::Queue;
use tessal_core::op::Operation;
use tessal_core::tuning::Shape;

use crate::tampered::{Tampered, or_by_reference};
use crate::{cpu, open};

fn small_problem(queue: &Queue, class: &Class) -> Workload {
    let Shape { m, n, k, batch, .. } = class.shape;
    let small = Shape::new(m.min(40), n.min(40), k.min(40), batch.min(3));
    let precision = *class.routine.precisions().last().unwrap();
    Workload::new(queue, class.routine, precision, small, [false; 2]).unwrap()
}

#[test]
fn each_problem_lies_in_its_own_class_and_in_no_other() {
    let holds = |class: &Class, Shape { m, n, k, batch, .. }| {
        let size = |name| match name {
            "m" => m,
            "n" => n,
            "k" => k,
            "batch" => batch,
            _ => m * n * batch,
        };
        class.min.iter().all(|&(name, least)| size(name) >= least)
            && class.max.iter().all(|&(name, most)| size(name) <= most)
    };
    for class in Class::all() {
        let rivals = Class::all().iter().filter(|other| {
            let chooses = |class: &Class| (class.subject, class.kernel, class.is_hybrid());
            chooses(other) == chooses(class) && holds(other, class.shape)
        });
        assert!(holds(class, class.shape) && rivals.count() == 1, "{class:?}");
    }
}

#[test]
fn a_right_device_passes_each_screening_and_runs_each_problem() {
    let queue = cpu();
    for class in Class::all().iter().filter(|class| !class.is_fused || class.shape.m == 8) {
        let precision = *class.routine.precisions().last().unwrap();
        assert_eq!(class.screen(&queue, precision).unwrap(), Fitness::Right, "{class:?}");
        let mut workload = small_problem(&queue, class);
        workload.time(&queue, 1, |workload| workload.call(&queue)).unwrap();
        assert!(workload.verify(&queue, None).unwrap().is_ok(), "{class:?}");
    }
}

/// Else the tuner would choose among kernels by noise.
#[test]
fn the_problem_of_a_kernel_can_launch_it() {
    let other_route = "version = 1
        entry = [{ routine = 'syevd', params = { stages = 1 } }, { routine = 'geqp3', params = { leaf = 8 } }]";
    let idle = Class::all().iter().filter(|class| class.kernel).filter(|class| {
        let is_launched = Arc::new(AtomicBool::new(false));
        let (seen, subject) = (is_launched.clone(), class.subject);
        let device = Tampered::cpu(move |op, _, pass| {
            seen.fetch_or(op.name() == subject, Ordering::Relaxed);
            or_by_reference(op, pass)
        });
        let queue = open(device).queue().unwrap();
        let queue = queue.with_tuning(class.reaching(queue.tuning()).unwrap());
        for queue in [queue.with_tuning(queue.tuning().with_table(other_route).unwrap()), queue] {
            small_problem(&queue, class).call(&queue).unwrap();
        }
        !is_launched.load(Ordering::Relaxed)
    });
    assert_eq!(Vec::from_iter(idle.map(|class| class.subject)), [""; 0]);
}
