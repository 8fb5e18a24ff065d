//! The list of classes: that they do not overlap, and that each can be screened and timed.

use tessal_conformance::Workload;
use tessal_conformance::candidate::Fitness;
use tessal_core::{Context, Queue};
use tessal_tune::SizeClass;

use tessal_core::tuning::{Shape, VERSION};

use crate::toy;

fn cpu() -> Queue {
    Context::new(Box::new(tessal_backend_cpu::Cpu::new())).unwrap().queue().unwrap()
}

fn small_problem(queue: &Queue, class: &SizeClass) -> Workload {
    let Shape { m, n, k, batch, .. } = class.shape;
    let small = Shape::new(m.min(40), n.min(40), k.min(40), batch.min(3));
    let precision = *class.routine.precisions().last().unwrap();
    Workload::new(queue, class.routine, precision, small, [false; 2]).unwrap()
}

#[test]
fn each_problem_lies_in_its_own_class_and_in_no_other() {
    let holds = |class: &SizeClass, Shape { m, n, k, batch, .. }| {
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
    let classes = SizeClass::all(cpu().tuning());
    for class in &classes {
        let rivals = classes.iter().filter(|other| {
            let chooses =
                |class: &SizeClass| (class.subject, class.chooses_kernel, class.is_hybrid());
            chooses(other) == chooses(class) && holds(other, class.shape)
        });
        assert!(holds(class, class.shape) && rivals.count() == 1, "{class:?}");
    }
}

#[test]
fn a_right_device_passes_each_screening_and_runs_each_problem() {
    let queue = cpu();
    for class in
        SizeClass::all(queue.tuning()).iter().filter(|class| !class.is_fused || class.shape.m == 8)
    {
        let precision = *class.routine.precisions().last().unwrap();
        assert_eq!(class.screen(&queue, precision).unwrap(), Fitness::Right, "{class:?}");
        let mut workload = small_problem(&queue, class);
        workload.time(&queue, 1, |workload| workload.call(&queue)).unwrap();
        assert!(workload.verify(&queue, None).unwrap().is_ok(), "{class:?}");
    }
}

/// If a class's problem did not launch its op, the tuner would choose among kernels by noise.
#[test]
fn the_problem_of_a_kernel_can_launch_it() {
    let other_route = format!(
        "version = {VERSION}
        entry = [
            {{ routine = 'syevd', params.stages = 1 }},
            {{ routine = 'geqp3', params.leaf = 8 }},
            {{ routine = 'hseqr', params = {{ small = 2, deflation = 2 }} }},
            {{ routine = 'gtsv', params.part = 2 }},
        ]"
    );
    let classes = SizeClass::all(cpu().tuning());
    let idle = classes.iter().filter(|class| class.chooses_kernel).filter(|class| {
        let (queue, offered) = toy::open(&[]);
        let queue = queue.with_tuning(class.reaching(queue.tuning()).unwrap());
        for queue in [queue.with_tuning(queue.tuning().with_table(&other_route).unwrap()), queue] {
            small_problem(&queue, class).call(&queue).unwrap();
        }
        !offered.lock().unwrap().contains(class.subject)
    });
    assert_eq!(Vec::from_iter(idle.map(|class| class.subject)), [""; 0]);
}
