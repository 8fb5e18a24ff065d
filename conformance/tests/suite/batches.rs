//! What batches promise beyond right answers, and the definitions of their fused ops.

use std::alloc::{GlobalAlloc, System};
use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tessal_conformance::{Effort, MixedWorkload, Options, Routine, Workload, run};
use tessal_core::device::Launch;
use tessal_core::lapack::{Status, Transpose};
use tessal_core::mixed::{self, Pivots, Table};
use tessal_core::op::{Op, Operation};
use tessal_core::tuning::Shape;
use tessal_core::{Buffer, Layout, Precision};

use crate::tampered::{Tampered, change, or_by_reference};
use crate::wrong_devices::assert_caught;
use crate::{blamed, cpu, open};

const FUSING: &str = "version = 2
    entry = [
        { routine = 'potrf', max.m = 8, params.fused = 1 }, { routine = 'getrf', max.m = 8, params.fused = 1 },
        { routine = 'geqrf', max.m = 8, params.fused = 1 }, { routine = 'geqp3', max.m = 8, params.fused = 1 },
        { routine = 'ormqr', max.m = 8, params.fused = 1 }, { routine = 'solve', max.m = 8, params.fused = 1 },
        { routine = 'syevd', max.m = 8, params.fused = 1 }, { routine = 'gesdd', max.m = 8, params.fused = 1 },
    ]";

const FACTORING: [&str; 14] = [
    "potrf", "potrs", "potri", "getrf", "getrs", "getri", "geqrf", "orgqr", "ormqr", "geqp3",
    "gels", "syevd", "syevx", "gesdd",
];

#[test]
fn the_fused_ops_conform_as_they_are_defined() {
    let names = Arc::new(Mutex::new(BTreeSet::new()));
    let seen = names.clone();
    let mut device = Tampered::cpu(move |op, _, pass| {
        seen.lock().unwrap().insert(op.name());
        match op.name().ends_with("_fused") {
            true => or_by_reference(op, &mut |_| Ok(Launch::Declined)),
            false => or_by_reference(op, pass),
        }
    });
    device.tables = &[FUSING];
    let report =
        run(&open(device), &Options::default().with_effort(Effort::Quick).with_routines(FACTORING));
    assert!(report.is_success(), "{report}");
    let names = names.lock().unwrap();
    assert_eq!(names.iter().filter(|name| name.ends_with("_fused")).count(), 6);
    assert!(["ormqr", "solve", "steqr", "bdsqr", "repack"].iter().all(|name| names.contains(name)));
}

#[test]
fn a_fault_in_a_fused_op_or_in_the_return_of_mixed_members_is_caught() {
    let mut device = Tampered::cpu(|op, _, pass| {
        let launch = or_by_reference(op, pass);
        if let Op::Solve(op) = op {
            change(&op.b, 0, 0, |x| x * 1.001);
        }
        launch
    });
    device.tables = &[FUSING];
    assert_caught(device, "getrs", Precision::F64, "FAILED getrs f64, fused");
    let device = Tampered::cpu(|op, _, pass| match op {
        Op::Repack(op) if op.back && op.padded().rows() == 40 => Ok(Launch::Accepted),
        _ => pass(op),
    });
    assert_caught(device, "potrs", Precision::F64, "FAILED potrs f64, mixed sizes");
}

#[test]
fn mixed_batches_neither_wait_nor_launch_more_for_more_members() {
    let routines =
        Routine::all().iter().filter(|routine| MixedWorkload::takes(routine, Precision::F64));
    for &routine in routines {
        let counts = [4, 12].map(|copies| {
            let launches = Arc::new(AtomicUsize::new(0));
            let counter = launches.clone();
            let device = Tampered::cpu(move |op, _, pass| {
                counter.fetch_add(1, Ordering::Relaxed);
                pass(op)
            });
            let (waits, queue) = (device.waits.clone(), open(device).queue().unwrap());
            let sizes = [[3; 3], [40; 3], [4; 3], [18; 3]].repeat(copies);
            let mut workload = MixedWorkload::new(&queue, routine, Precision::F64, &sizes).unwrap();
            launches.store(0, Ordering::Relaxed);
            let before = waits.load(Ordering::Relaxed);
            workload.call(&queue).unwrap();
            assert_eq!(waits.load(Ordering::Relaxed), before, "{routine:?}");
            assert!(workload.verify(&queue).unwrap().is_ok(), "{routine:?}");
            launches.load(Ordering::Relaxed)
        });
        assert_eq!(counts[0], counts[1], "{routine:?}");
    }
}

#[test]
fn a_mixed_batch_that_does_not_fit_is_refused_before_anything_is_written() {
    let (queue, other) = (cpu(), cpu());
    let [square, ragged, short] = [&[[2, 2], [1, 1]][..], &[[2, 2], [1, 2]], &[[2, 2]]]
        .map(|sizes| Table::<f64>::packed(&queue, sizes).unwrap());
    let a = Buffer::zeros(&queue, 6).unwrap();
    let mut b = Buffer::from_slice(&queue, &[7.0; 6]).unwrap();
    let view = square.view(&a).unwrap();
    let mut status = Status::new(&queue, 2).unwrap();
    assert_eq!(
        blamed(mixed::potrf(&queue, ragged.view_mut(&mut b).unwrap().lower(), &mut status)),
        "a"
    );
    assert_eq!(
        blamed(mixed::potrf(&queue, short.view_mut(&mut b).unwrap().lower(), &mut status)),
        "status"
    );
    assert_eq!(
        blamed(mixed::potrf(&other, square.view_mut(&mut b).unwrap().lower(), &mut status)),
        "a"
    );
    assert_eq!(
        blamed(mixed::gemm(&queue, 1.0, view, view, 0.0, ragged.view_mut(&mut b).unwrap())),
        "b"
    );
    assert_eq!(
        blamed(mixed::gemm(&queue, 1.0, view, view, 0.0, short.view_mut(&mut b).unwrap())),
        "a"
    );
    let mut unwritten = Pivots::new(&queue, &square).unwrap();
    let solved =
        mixed::getrs(&queue, Transpose::No, view, &unwritten, square.view_mut(&mut b).unwrap());
    assert_eq!(blamed(solved), "pivots");
    assert_eq!(
        blamed(mixed::getrf(&queue, short.view_mut(&mut b).unwrap(), &mut unwritten, &mut status)),
        "pivots"
    );
    assert_eq!(blamed(Pivots::from_indices(&queue, &square, &[vec![0, 2], vec![0]])), "indices");
    assert_eq!(b.to_vec(&queue).unwrap(), [7.0; 6]);

    assert_eq!(blamed(square.view(&Buffer::zeros(&queue, 4).unwrap())), "table");
    assert_eq!(blamed(Table::<f64>::new(&queue, &[Layout::row_major(2, 3)])), "layouts");
    let column = |offset| Layout::strided(2, 2, 1, 4).with_offset(offset);
    let [beside, over] =
        [2, 1].map(|offset| Table::new(&queue, &[column(0), column(offset)]).unwrap());
    let mut both = Buffer::<f64>::zeros(&queue, 8).unwrap();
    assert!(beside.view_mut(&mut both).is_ok() && over.view(&both).is_ok());
    assert_eq!(blamed(over.view_mut(&mut both)), "table");
}

struct Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: std::alloc::Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the conditions are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: std::alloc::Layout) {
        // SAFETY: the conditions are the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn the_cpu_allocates_nothing_for_each_member() {
    let queue = cpu();
    let alone = "version = 2\nentry = [{ routine = 'threads', params.least_share = 4000000000 }]";
    let queue = queue.with_tuning(queue.tuning().with_table(alone).unwrap());
    let count = |call: &mut dyn FnMut()| {
        call();
        let before = ALLOCATIONS.get();
        call();
        ALLOCATIONS.get() - before
    };
    let mut growing = Vec::new();
    for routine in FACTORING.into_iter().chain(["gemm", "trsm", "syrk"]).filter_map(Routine::named)
    {
        for order in [6, 40] {
            let uniform = [20, 220].map(|members| {
                let shape = Shape::new(order, order, order, members);
                let mut workload =
                    Workload::new(&queue, routine, Precision::F64, shape, [false; 2]).unwrap();
                count(&mut || {
                    workload.restore(&queue).and_then(|()| workload.call(&queue)).unwrap()
                })
            });
            let mixed = MixedWorkload::takes(routine, Precision::F64).then(|| {
                [10, 110].map(|pairs| {
                    let sizes = [[order; 3], [order - 1; 3]].repeat(pairs);
                    let mut workload =
                        MixedWorkload::new(&queue, routine, Precision::F64, &sizes).unwrap();
                    count(&mut || {
                        workload.restore(&queue).and_then(|()| workload.call(&queue)).unwrap()
                    })
                })
            });
            let all = [uniform].into_iter().chain(mixed);
            growing.extend(
                all.filter(|[few, many]| *many > few + 50).map(|counts| (routine, order, counts)),
            );
        }
    }
    assert!(growing.is_empty(), "{growing:?}");
}
