//! Tests of the plans on a simulated device, which checks the arguments of each launch and executes
//! nothing. The tests in `stand-in/` run the whole backend.

use std::sync::atomic::Ordering;

use tessal_core::device::Kind;
use tessal_core::lapack::{self, Pivots, Status};
use tessal_core::{Buffer, Layout, Queue, blas};
use tessal_launches::Simulated;

use crate::target::{self, Target};
use crate::variants;

/// A simulated card that is much like an H100.
fn simulated() -> Simulated {
    let mut device = Simulated::new("cuda:0", Kind::Gpu);
    device.info.architecture = "sm_90".to_owned();
    device.limits.dynamic_local_bytes = 227 << 10;
    device.limits.has_shuffles = true;
    device.limits.cooperative_blocks = device.limits.units;
    device.limits.cluster_blocks = 16;
    device.dialect = target::DIALECT;
    device.variants = variants::of(90);
    device.tables = Target { capability: 90, f32_over_f64: 2 }.tuning_tables();
    device
}

#[test]
fn every_plan_passes_what_its_kernel_declares() {
    tessal_launches::check_arguments(simulated());
}

#[test]
fn the_tables_of_version_1_keep_their_meaning() {
    tessal_launches::check_migration(&simulated().open(), &["cuda", "cuda-sm_80", "cuda-sm_90"]);
}

#[test]
fn small_batches_take_the_same_few_launches_at_every_order_and_count() {
    let device = simulated();
    let (log, queue) = (device.log.clone(), device.open());
    let routines = [
        ("potrf", 1),
        ("getrf", 2),
        ("geqrf", 1),
        ("geqp3", 1),
        ("orgqr", 1),
        ("getrs", 1),
        ("syevd", 4),
        ("gesdd", 5),
    ];
    for (routine, expected) in routines {
        for (order, count) in (2..=160).flat_map(|order| [(order, 256), (order, 100_000)]) {
            let before = || log.launches.store(0, Ordering::Relaxed);
            tessal_launches::batch::<f64>(&queue, routine, order, count, &before).unwrap();
            assert_eq!(
                log.launches.load(Ordering::Relaxed),
                expected,
                "{routine} of {count} of order {order}"
            );
        }
    }
}

#[test]
fn prepared_calls_compile_and_allocate_nothing_at_random_shapes() {
    let device = simulated();
    let (log, queue) = (device.log.clone(), device.open());
    // SAFETY: nothing is executed.
    let memory = |queue: &Queue| unsafe { Buffer::<f64>::from_raw(queue, 1 << 20, 1 << 30) };
    let solve = |queue: &Queue, [n, sides]: [usize; 2]| {
        let (mut a, mut b) = (memory(queue)?, memory(queue)?);
        let (mut a, mut b) =
            (a.view_mut(Layout::column_major(n, n))?, b.view_mut(Layout::column_major(n, sides))?);
        let (mut pivots, mut status) = (Pivots::new(queue, n, 1)?, Status::new(queue, 1)?);
        lapack::gesv(queue, a.rb_mut(), &mut pivots, b.rb_mut(), &mut status)?;
        lapack::posv(queue, a.lower(), b.rb_mut(), &mut status)
    };
    let multiply = |queue: &Queue, [m, n, k]: [usize; 3]| {
        let (inputs, mut c) = (memory(queue)?, memory(queue)?);
        let (a, b) =
            (inputs.view(Layout::column_major(m, k))?, inputs.view(Layout::row_major(k, n))?);
        blas::gemm(queue, 1.0, a, b, 0.0, c.view_mut(Layout::column_major(m, n))?)
    };
    let queue = queue.prepare([2000, 2], solve).unwrap().prepare([2000; 3], multiply).unwrap();
    queue.context().trim();
    let (before, mut rng) = (log.created.load(Ordering::Relaxed), fastrand::Rng::with_seed(1));
    for _ in 0..500 {
        let size = [0; 3].map(|_| rng.usize(1..=2000).div_ceil(1 << rng.u32(0..4).pow(2)));
        solve(&queue, [size[0], 1 + size[1] % 2]).and(multiply(&queue, size)).unwrap();
        assert_eq!(log.created.load(Ordering::Relaxed), before, "{size:?}");
    }
}
