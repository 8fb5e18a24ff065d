//! Tessal inside a program that drives CUDA itself, through cudarc.
#![cfg(feature = "cuda")]

use std::io::Write;

use cudarc::driver::sys::CUgraphInstantiate_flags;
use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
use cudarc::driver::{CudaContext, DevicePtr};
use tessal::lapack::{self, Pivots, Status, Transpose};
use tessal::sparse::{Factorization, SparseFactors, SparseMatrix, Symbolic};
use tessal::{Buffer, Error, Layout, Matrix, Queue, Result, blas, registry};

/// Whether there is a CUDA device. A test skips without one, unless `TESSAL_REQUIRE` lists `cuda`.
fn has_gpu() -> bool {
    let Err(error) = registry::open("cuda:0") else { return true };
    let required = std::env::var("TESSAL_REQUIRE").unwrap_or_default();
    assert!(!required.split(',').any(|name| name == "cuda"), "{error}");
    // The test harness captures `eprintln!`, which would hide a skip.
    std::io::stderr().write_all(format!("SKIPPED cuda: {error}\n").as_bytes()).unwrap();
    false
}

#[derive(Clone, Copy)]
enum Method {
    Lu,
    Cholesky,
}

/// Solves `count` systems `[A b]` of order `n` in place.
fn solve(
    queue: &Queue,
    systems: &mut Buffer<f64>,
    n: usize,
    count: usize,
    method: Method,
) -> Result<()> {
    let layout = Layout::column_major(n, n + 1).with_batch(count, (n * (n + 1)) as isize);
    let (a, b) = systems.view_mut(layout)?.split_cols(n)?;
    let status = &mut Status::new(queue, count)?;
    match method {
        Method::Lu => lapack::gesv(queue, a, &mut Pivots::new(queue, n, count)?, b, status),
        Method::Cholesky => lapack::posv(queue, a.lower(), b, status),
    }
}

#[test]
fn a_prepared_solve_is_captured_in_a_graph_and_replayed_on_new_data() {
    if !has_gpu() {
        return;
    }
    let context = CudaContext::new(0).unwrap();
    // SAFETY: each slice is used on one stream.
    unsafe { context.disable_event_tracking() };
    let stream = context.new_stream().unwrap();
    // SAFETY: the stream outlives the queue.
    let plain = unsafe { Queue::from_native("cuda:0", stream.cu_stream() as usize) }.unwrap();
    for (n, count, method) in
        [(1500, 1, Method::Lu), (1500, 1, Method::Cholesky), (20, 300, Method::Lu)]
    {
        let len = n * (n + 1) * count;
        let dry_run = |queue: &Queue, []: [usize; 0]| {
            solve(queue, &mut Buffer::zeros(queue, len)?, n, count, method)
        };
        let queue = plain.prepare([], dry_run).unwrap();
        let mut theirs = stream.alloc_zeros::<f64>(len).unwrap();
        let address = theirs.device_ptr(&stream).0 as usize;
        // SAFETY: the slice outlives the buffer, and all its work is in this stream.
        let mut ours = unsafe { Buffer::from_raw(&queue, address, len) }.unwrap();

        stream.begin_capture(CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        solve(&queue, &mut ours, n, count, method).unwrap();
        let graph = stream.end_capture(CUgraphInstantiate_flags(0));
        let graph = graph.unwrap().unwrap();

        for x in [1.0, 3.0] {
            // A is n I plus a matrix of ones, and b = A x.
            let element = |at: usize| match (at % n, at / n % (n + 1)) {
                (_, j) if j == n => 2.0 * n as f64 * x,
                (i, j) => 1.0 + if i == j { n as f64 } else { 0.0 },
            };
            stream.memcpy_htod(&Vec::from_iter((0..len).map(element)), &mut theirs).unwrap();
            graph.launch().unwrap();
            let solved = stream.clone_dtoh(&theirs).unwrap();
            let mut solutions = solved.chunks(n * (n + 1)).flat_map(|member| &member[n * n..]);
            assert!(solutions.all(|solution| (solution - x).abs() < 1e-11), "{count} of order {n}");
        }
    }
}

#[test]
fn a_sparse_refactorization_and_its_solve_are_captured_and_replayed_on_new_values() -> Result<()> {
    if !has_gpu() {
        return Ok(());
    }
    let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
    // SAFETY: the stream outlives the queue.
    let plain = unsafe { Queue::from_native("cuda:0", stream.cu_stream() as usize) }?;
    // Each row of this matrix on a torus sums to 1.
    let (side, n) = (300, 300 * 300);
    let row = |i: usize| [1, side, n - side, n - 1].map(|step| (i, (i + step) % n, -1.0));
    let entries = (0..n).flat_map(row).chain((0..n).map(|i| (i, i, 5.0)));
    let a = SparseMatrix::from_triplets(n, n, entries)?;
    for kind in [Factorization::Cholesky, Factorization::Ldl, Factorization::Lu] {
        let symbolic = Symbolic::new(&plain, &a, kind, &Default::default())?;
        let (mut factors, mut status) =
            (SparseFactors::new(&plain, &symbolic, 1)?, Status::new(&plain, 1)?);
        let mut values = Matrix::from_column_major(&plain, a.values().len(), 1, a.values())?;
        let ones = Matrix::from_fn(&plain, n, 1, |_, _| 1.0)?;
        let mut x = Matrix::<f64>::zeros(&plain, n, 1)?;
        let mut double_and_solve = || {
            blas::scal(&plain, 2.0, values.view_mut())?;
            blas::copy(&plain, ones.view(), x.view_mut())?;
            factors.refactor(&plain, values.view(), &mut status)?;
            factors.solve(&plain, Transpose::No, x.view_mut())
        };
        // The first run compiles the kernels.
        double_and_solve()?;
        stream.begin_capture(CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        double_and_solve()?;
        let graph = stream.end_capture(CUgraphInstantiate_flags(0)).unwrap().unwrap();
        for expected in [0.25, 0.125] {
            graph.launch().unwrap();
            let is_right = |x: &f64| (x - expected).abs() < 1e-13;
            assert!(x.to_column_major()?.iter().all(is_right), "{kind:?}");
        }
    }
    Ok(())
}

#[test]
fn a_host_pointer_is_refused() {
    if has_gpu() {
        let (queue, host) = (Queue::open("cuda:0").unwrap(), [0f64; 4]);
        // SAFETY: nothing is done with the buffer.
        let wrapped = unsafe { Buffer::<f64>::from_raw(&queue, host.as_ptr() as usize, 4) };
        assert!(matches!(wrapped, Err(Error::InvalidArgument { .. })));
    }
}
