//! Tests of the memory pool, of a caller's allocator, and of the scratch that routines take.

use std::sync::{Arc, Mutex};

use tessal_backend_cpu::Cpu;
use tessal_conformance::{MixedWorkload, RandomlyScheduled, Routine, Workload};
use tessal_core::device::Memory;
use tessal_core::lapack::Status;
use tessal_core::tuning::Shape;
use tessal_core::{Allocator, Buffer, Error, Layout, Matrix, Precision, Queue, Result, blas};

use crate::tampered::Tampered;
use crate::{cpu, open};

#[test]
fn running_out_leaves_the_queue_usable_and_leaks_nothing() {
    let values = [4.0, 1.0, 1.0, 3.0];
    let mut outcomes = Vec::new();
    // Each capacity lets one more allocation of the solve succeed.
    for capacity in (1..12).map(|blocks| 256 * blocks) {
        let mut device = Tampered::around(RandomlyScheduled::new(0).unwrap());
        device.capacity = capacity;
        let context = open(device);
        let queue = context.queue().unwrap();
        let a = Matrix::<f64>::from_column_major(&queue, 2, 2, &values).unwrap();
        let before = context.memory_use().live;
        let outcome = a.lu().and_then(|lu| lu.rcond().and(lu.solve(&a))).map(drop);
        assert!(matches!(outcome, Ok(()) | Err(Error::OutOfMemory { .. })), "{outcome:?}");
        outcomes.push(outcome.is_ok());
        assert_eq!(context.memory_use().live, before);
        assert_eq!(a.to_column_major().unwrap(), values);
        drop(a);
        let whole = Buffer::<f32>::zeros(&queue, capacity / 4).expect("all memory is free again");
        assert!(whole.to_vec(&queue).unwrap().iter().all(|&value| value == 0.0));
    }
    assert!(!outcomes[0] && outcomes[outcomes.len() - 1], "{outcomes:?}");
}

#[test]
fn a_product_in_place_with_no_room_for_scratch_leaves_its_input() {
    let mut device = Tampered::around(Cpu::new());
    device.capacity = 512;
    let queue = open(device).queue().unwrap();
    let a = Matrix::<f64>::from_column_major(&queue, 2, 2, &[2.0, 1.0, 0.0, 3.0]).unwrap();
    let mut x = Matrix::from_column_major(&queue, 2, 1, &[1.0, 1.0]).unwrap();
    for outcome in [
        blas::trmv(&queue, a.view().lower(), x.view_mut()),
        blas::trmm(&queue, blas::Side::Left, 1.0, a.view().lower(), x.view_mut()),
    ] {
        assert!(matches!(outcome, Err(Error::OutOfMemory { .. })), "{outcome:?}");
    }
    assert_eq!(x.to_column_major().unwrap(), [1.0, 1.0]);
}

#[test]
fn absurd_sizes_are_errors() {
    let queue = cpu();
    for (rows, cols) in [(usize::MAX, 1), (1 << 40, 1 << 40), (1 << 30, 1 << 30)] {
        assert!(matches!(Matrix::<f64>::zeros(&queue, rows, cols), Err(Error::OutOfMemory { .. })));
    }
    assert_eq!(queue.context().memory_use().live, 0);
}

#[test]
fn dropped_memory_is_reused_up_to_the_limit() {
    let context = open(Cpu::new());
    let queue = context.queue().unwrap();
    let address = || Matrix::<f32>::zeros(&queue, 64, 64).unwrap().view().operand().address(0);
    assert_eq!(address(), address());
    assert_eq!(context.memory_use().pooled, 64 * 64 * 4);
    context.trim();
    assert_eq!(context.memory_use().pooled, 0);
    context.set_pool_limit(1000);
    address();
    assert_eq!(context.memory_use().pooled, 0);
}

#[test]
fn the_host_gets_nearly_all_dropped_memory_back() {
    let queue = cpu();
    drop(Vec::from_iter((0..40).map(|_| Buffer::<f32>::zeros(&queue, 1 << 20).unwrap())));
    assert!(queue.context().memory_use().pooled <= 64 << 20);
}

/// Hands out the block that came back last, as a caching allocator does for one stream.
#[derive(Default)]
struct Caching {
    free: Mutex<Vec<usize>>,
    all: Mutex<Vec<Memory>>,
}

// SAFETY: a block is lent again only after it has come back.
unsafe impl Allocator for Caching {
    fn alloc(&self, bytes: usize, _: Option<usize>) -> Result<usize> {
        assert!(bytes <= 256);
        Ok(self.free.lock().unwrap().pop().unwrap_or_else(|| {
            let block = Memory::host(256).unwrap();
            self.all.lock().unwrap().push(block.clone());
            block.handle()
        }))
    }

    unsafe fn free(&self, handle: usize, _: usize, _: Option<usize>) {
        self.free.lock().unwrap().push(handle);
    }
}

#[test]
fn a_sole_allocator_serves_both_streams_in_the_order_of_the_main_one() {
    for seed in 0..100 {
        let context = open(RandomlyScheduled::new(seed).unwrap());
        let blocks = Arc::<Caching>::default();
        let queue = context.queue().unwrap().with_sole_allocator(blocks.clone());
        let [mut x, mut y, mut z] = [1f32, 10.0, 100.0]
            .map(|value| Matrix::from_column_major(&queue, 1, 1, &[value]).unwrap());
        for _ in 0..3 {
            let urgent = |ahead: &Queue| {
                // Another thread that shares the queue might do this at any time.
                double_through_a_copy(&queue, &mut z)?;
                (0..2).try_for_each(|_| double_through_a_copy(ahead, &mut x))
            };
            // SAFETY: the closures share nothing, and drop only what they make.
            unsafe { queue.join(urgent, |queue| double_through_a_copy(queue, &mut y)) }.unwrap();
        }
        assert_eq!([x, y, z].map(|x| x.to_column_major().unwrap()[0]), [64.0, 80.0, 800.0]);
        assert_eq!(context.memory_use().peak, 0);
        // Look-ahead reuses its block, which comes back only after the main stream has taken
        // another.
        assert_eq!([blocks.free.lock().unwrap().len(), blocks.all.lock().unwrap().len()], [5, 5]);
    }
}

/// Doubles `x` by way of a copy, which it drops with that work still enqueued.
fn double_through_a_copy(queue: &Queue, x: &mut Matrix<f32>) -> Result<()> {
    let copy = Matrix::from_view(queue, x.view())?;
    blas::axpy(queue, 1.0, copy.view(), x.view_mut())
}

#[test]
fn an_unused_allocation_of_another_queue_passes_no_block_between_unordered_streams() {
    for seed in 0..100 {
        let context = open(RandomlyScheduled::new(seed).unwrap());
        let (queue, other) = (context.queue().unwrap(), context.queue().unwrap());
        let [mut x, mut y] =
            [1f32, 10.0].map(|value| Matrix::from_column_major(&queue, 1, 1, &[value]).unwrap());
        let bulk = |queue: &Queue| {
            // Another thread might do this at any time. A new status is not written.
            drop(Status::new(&other, 1)?);
            double_through_a_copy(queue, &mut y)
        };
        // SAFETY: the closures share nothing, and drop only what they make.
        unsafe { queue.join(|queue| double_through_a_copy(queue, &mut x), bulk) }.unwrap();
        assert_eq!([x, y].map(|x| x.to_column_major().unwrap()[0]), [2.0, 20.0], "seed {seed}");
    }
}

#[test]
fn a_look_ahead_block_that_the_main_stream_used_last_is_reused_after_that() {
    for seed in 0..100 {
        let queue = open(RandomlyScheduled::new(seed).unwrap()).queue().unwrap();
        let [mut x, mut y] =
            [1f32, 10.0].map(|value| Matrix::from_column_major(&queue, 1, 1, &[value]).unwrap());
        let mut kept = None;
        let keep = |ahead: &Queue| Buffer::from_slice(ahead, &[5f32]).map(|new| kept = Some(new));
        // SAFETY: one closure does nothing.
        unsafe { queue.join(keep, |_| Ok(())) }.unwrap();
        let urgent = |ahead: &Queue| {
            // Another thread that shares the queue might do this at any time.
            let five = kept.unwrap();
            blas::axpy(&queue, 1.0, five.view(Layout::column_major(1, 1))?, y.view_mut())?;
            drop(five);
            double_through_a_copy(ahead, &mut x)
        };
        // SAFETY: as above.
        unsafe { queue.join(urgent, |_| Ok(())) }.unwrap();
        assert_eq!([x, y].map(|x| x.to_column_major().unwrap()[0]), [2.0, 15.0], "seed {seed}");
    }
}

/// The most bytes of scratch that a call holds, in single precision.
fn peak_scratch(name: &str, shape: Shape) -> usize {
    let (queue, routine) = (cpu(), Routine::named(name).unwrap());
    let mut workload = Workload::new(&queue, routine, Precision::F32, shape, [false; 2]).unwrap();
    queue.context().reset_peak();
    workload.call(&queue).unwrap();
    let used = queue.context().memory_use();
    used.peak - used.live
}

#[test]
fn scratch_is_a_few_columns() {
    let n = 600;
    let single =
        Routine::all().iter().filter(|routine| routine.precisions().contains(&Precision::F32));
    let is_lean = |name: &&str| {
        let others = [
            &PANELLED[..],
            &INDEFINITE,
            &HOUSEHOLDER,
            &REFINED,
            &COPYING,
            &["gbsv_keep", "sparse-qr"],
        ];
        !others.iter().any(|some| some.contains(name))
            && !SPECTRAL.iter().chain(&FUNCTIONS).any(|(listed, _)| listed == name)
    };
    for name in single.map(|routine| routine.name()).filter(is_lean) {
        let bytes = peak_scratch(name, Shape::new(n, n, 64, 1));
        assert!(bytes <= 64 * n * 4, "{name}: {bytes}");
    }
}

/// The routines that may take a panel of scratch.
const PANELLED: [&str; 5] = ["symm", "trmm", "trtri", "potri", "getri"];

const INDEFINITE: [&str; 5] = ["sytrf", "sytrf_aa", "sytrf_nopiv", "sytrs", "sycon"];

#[test]
fn an_indefinite_system_takes_a_panel_or_two() {
    let n = 1024;
    for name in INDEFINITE {
        let bytes = peak_scratch(name, Shape::new(n, 4, 0, 1));
        assert!(bytes <= 264 * n * 4, "{name}: {bytes}");
    }
}

const HOUSEHOLDER: [&str; 12] = [
    "geqrf", "qr", "gelqf", "geqlf", "orgqr", "orglq", "orgql", "ormqr", "ormlq", "ormql", "gels",
    "geqp3",
];

#[test]
fn reflectors_take_a_few_panels() {
    let n = 2048;
    for name in HOUSEHOLDER {
        let bytes =
            peak_scratch(name, Shape::new(n, n, if name.starts_with("or") { n } else { 4 }, 1));
        assert!(bytes <= 4 * 96 * n * 4, "{name}: {bytes}");
    }
}

/// Each with the matrices of scratch that it takes beside panels. The last three run with no
/// tolerance, so they also hold a basis of the rows in the caller's units.
const SPECTRAL: [(&str, f64); 30] = [
    ("hbevd", 3.5),
    ("gebal", 1.0),
    ("hseqr", 0.0),
    ("gees", 1.0),
    ("trevc", 2.0),
    ("geev-values", 2.0),
    ("geev", 3.0),
    ("sytrd", 0.0),
    ("orgtr", 0.0),
    ("ormtr", 0.0),
    ("gebrd", 0.0),
    ("orgbr", 0.0),
    ("ormbr", 0.0),
    ("gehrd", 0.0),
    ("orghr", 0.0),
    ("ormhr", 0.0),
    ("sygst", 1.0),
    ("syevd-values", 1.0),
    ("gesdd-values", 1.0),
    ("stedc", 1.5),
    ("syevd", 2.5),
    ("syevx", 2.5),
    ("sygvd", 2.5),
    ("hegvd", 2.5),
    ("bdsdc", 2.5),
    ("gesdd", 3.5),
    ("gesvd", 3.5),
    ("gelsy", 6.0),
    ("gelsd", 9.0),
    ("pinv", 9.0),
];

#[test]
fn a_spectrum_takes_a_few_matrices() {
    let n = 1024;
    for (name, matrices) in SPECTRAL {
        let bytes = peak_scratch(name, Shape::new(n, n, n, 1));
        let columns = (matrices * n as f64) as usize + 4 * 96;
        assert!(bytes <= columns * n * 4, "{name}: {bytes}");
    }
}

/// The functions, equations and updates, with the matrices of scratch that each may take.
const FUNCTIONS: [(&str, f64); 8] = [
    ("cholesky_update", 1.0),
    ("cholesky_downdate", 1.0),
    ("expm", 5.0),
    ("trsyl", 3.5),
    ("sqrtm", 5.5),
    ("logm", 8.5),
    ("solve_sylvester", 8.5),
    ("solve_continuous_lyapunov", 6.5),
];

#[test]
fn a_function_takes_a_few_matrices() {
    let n = 64;
    for (name, matrices) in FUNCTIONS {
        let bytes = peak_scratch(name, Shape::new(n, n, n, 1));
        assert!(bytes as f64 <= (matrices + 0.5) * (n * n * 4) as f64, "{name}: {bytes}");
    }
}

#[test]
fn keeping_a_band_takes_one_copy_with_its_fill() {
    let (n, diagonals) = (600, 64);
    let bytes = peak_scratch("gbsv_keep", Shape::new(n, n, diagonals, 1));
    assert!(bytes <= (3 * diagonals + 24) * n * 4, "{bytes}");
}

const REFINED: [&str; 2] = ["gesv-refine", "posv-refine"];

#[test]
fn refinement_takes_a_copy_in_single_precision_and_a_strip() {
    let n = 2048;
    for name in REFINED {
        let bytes = peak_scratch(name, Shape::new(n, 1, 1, 1));
        assert!(bytes <= (n + 160) * n * 4, "{name}: {bytes}");
    }
}

/// The routines that keep their input, and so factor a copy.
const COPYING: [&str; 4] = ["gesvx", "gesvx-unchecked", "det", "ldl"];

#[test]
fn keeping_the_input_takes_one_copy_and_checking_a_solution_another() {
    let n = 1024;
    for name in COPYING {
        let (bytes, copies) =
            (peak_scratch(name, Shape::new(n, 1, 1, 1)), 1 + usize::from(name == "gesvx"));
        assert!(bytes <= (copies * n + 264) * n * 4, "{name}: {bytes}");
    }
}

#[test]
fn an_inverse_takes_about_one_panel() {
    let n = 3072;
    // trmm's panel of half the columns; getri's own, and the diagonal block of trtri.
    for (name, most) in [("potri", 1024 * n / 2), ("getri", 256 * n + 64 * 64)] {
        let bytes = peak_scratch(name, Shape::new(n, n, n, 1));
        assert!(bytes <= (most * 4).next_multiple_of(1 << 20), "{name}: {bytes}");
    }
}

#[test]
fn a_structured_matrix_is_never_copied_whole() {
    let n = 4096;
    for name in ["symm", "trmm"] {
        let bytes = peak_scratch(name, Shape::new(n, 16, 0, 1));
        assert!(bytes <= n * n * 4 / 3, "{name}: {bytes}");
    }
}

#[test]
fn a_tall_member_of_a_mixed_batch_takes_no_square_of_its_height() {
    let (queue, routine) = (cpu(), Routine::named("gels").unwrap());
    let sizes = [[2000, 3, 1], [2001, 4, 2]];
    let mut workload = MixedWorkload::new(&queue, routine, Precision::F32, &sizes).unwrap();
    queue.context().reset_peak();
    workload.time(&queue, 1).unwrap();
    assert!(queue.context().memory_use().peak < 1 << 20);
    workload.verify(&queue).unwrap().unwrap();
}

#[test]
fn scratch_that_shrinks_with_each_panel_does_not_pile_up_over_the_limit() {
    let (queue, routine, n) = (cpu(), Routine::named("geqrf").unwrap(), 1536);
    let shape = Shape::new(n, n, n, 1);
    let mut workload = Workload::new(&queue, routine, Precision::F32, shape, [false; 2]).unwrap();
    queue.context().set_pool_limit(0);
    queue.context().reset_peak();
    workload.call(&queue).unwrap();
    let used = queue.context().memory_use();
    assert!(used.pooled <= 3 * (used.peak - used.live), "{used:?}");
}
