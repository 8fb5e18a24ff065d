//! Tests that need no GPU. The drivers run on a simulated device, which checks the arguments of
//! what they launch, may compile it, and executes nothing.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use tessal_core::device::Kind;
use tessal_core::lapack::{self, Pivots, Status};
use tessal_core::{Buffer, Layout, Queue, blas};
use tessal_launches::Simulated;

use crate::nvrtc::Nvrtc;
use crate::{target, variants};

/// A simulated card of a compute capability, with the least shared memory that such cards have.
fn simulated(capability: i32) -> Simulated {
    let mut device = Simulated::new("cuda:0", Kind::Gpu);
    device.info.architecture = format!("sm_{capability}");
    device.limits.dynamic_local_bytes = if capability >= 90 { 223 << 10 } else { 95 << 10 };
    device.limits.has_shuffles = true;
    device.limits.cooperative_blocks = device.limits.units;
    device.limits.cluster_blocks = target::cluster_blocks(capability);
    device.dialect = target::DIALECT;
    device.variants = variants::VARIANTS;
    device.tables = target::tuning_tables(capability).to_vec();
    device
}

/// A queue whose kernels NVRTC compiles. `reports` gets the defines and the resources of each.
fn compiling_queue(capability: i32, reports: Arc<Mutex<Vec<String>>>) -> Queue {
    let nvrtc = Nvrtc::find(i32::MAX, capability).unwrap_or_else(|error| panic!("{error}"));
    let mut device = simulated(capability);
    device.on_load = Some(Box::new(move |program, name| {
        let mut options = target::options(capability);
        options.push("--ptxas-options=-v".to_owned());
        // Only the kernels whose spills are looked at repay the optimiser.
        if !name.starts_with("tessal_gemm_") {
            options.push("--Ofast-compile=max".to_owned());
        }
        let (cubin, log) = nvrtc.compile(program, &options)?;
        let has_kernel = cubin.windows(name.len()).any(|bytes| bytes == name.as_bytes());
        assert!(has_kernel, "no {name} in its binary");
        let defines =
            Vec::from_iter(program.lines().map_while(|line| line.strip_prefix("#define ")));
        reports.lock().unwrap().push(format!("{}\n{log}", defines.join(", ")));
        Ok(())
    }));
    device.open()
}

/// Compiles every kernel that the tables can choose, in a covering sample of its forms, and demands
/// that no product spills registers.
fn compile_all(capability: i32) {
    let reports = Arc::default();
    let queue = compiling_queue(capability, Arc::clone(&reports));
    let entries = queue.tuning().entries().iter().filter(|entry| entry.variant().is_some());
    for (turn, entry) in entries.enumerate() {
        let (queue, all) = (queue.with_tuning(queue.tuning().forcing(entry)), entry.precisions());
        // Portable kernels are the same for both targets, which share the precisions out.
        let target = usize::from(capability >= 90);
        let shared_out = |index: usize| match tessal_launches::is_fused(entry) {
            // There are many of these, which differ only in their sizes.
            true => turn % 6 == 3 * target && turn / 6 % all.len() == index,
            false => (index + turn) % 2 == target,
        };
        let share = (0..all.len())
            .filter(|&index| entry.variant() != Some("portable") || shared_out(index));
        for precision in share.map(|index| all[index]) {
            let launched = tessal_launches::launch(&queue, entry, precision);
            launched.unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(queue.host_fallbacks(), 0, "{entry:?} declined in {precision}");
        }
    }
    let reports = reports.lock().unwrap();
    println!("{}", reports.join("\n"));
    let spills = |report: &&String| {
        report.contains("tessal_gemm_") && !report.contains(" 0 bytes spill stores")
    };
    assert_eq!(reports.iter().find(spills), None);
}

#[test]
fn every_plan_passes_what_its_kernel_declares() {
    tessal_launches::check_arguments(simulated(90));
}

#[test]
fn the_tables_of_version_1_keep_their_meaning() {
    tessal_launches::check_migration(&simulated(90).open(), &["cuda", "cuda-sm_80", "cuda-sm_90"]);
}

#[test]
#[ignore = "needs NVRTC, and takes a few minutes"]
fn every_kernel_compiles_for_sm_80() {
    compile_all(80);
}

#[test]
#[ignore = "needs NVRTC, and takes a few minutes"]
fn every_kernel_compiles_for_sm_90a() {
    compile_all(90);
}

#[test]
fn small_batches_take_the_same_few_launches_at_every_order_and_count() {
    let device = simulated(90);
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
    let device = simulated(90);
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
