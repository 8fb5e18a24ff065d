//! The classes that are tuned.

use tessal_conformance::{Class, Fitness, Workload};
use tessal_core::tuning::Shape;

use crate::cpu;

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
    for class in Class::all() {
        let precision = *class.routine.precisions().last().unwrap();
        assert_eq!(class.screen(&queue, precision).unwrap(), Fitness::Right, "{class:?}");
        let Shape { m, n, k, batch, .. } = class.shape;
        let small = Shape::new(m.min(40), n.min(40), k.min(40), batch.min(3));
        let mut workload =
            Workload::new(&queue, class.routine, precision, small, [false; 2]).unwrap();
        workload.time(&queue, 1, |workload| workload.call(&queue)).unwrap();
        assert!(workload.verify(&queue, None).unwrap().is_ok(), "{class:?}");
    }
}
