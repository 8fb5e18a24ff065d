//! Routines that a queue's callback interrupts.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use tessal::{Buffer, Error, Layout, Matrix, Queue, Result, blas, registry};

const INTERVAL: Duration = Duration::from_millis(50);

/// A queue whose callback returns true on its second call only. The callback uses the queue, and
/// checks that it runs on this thread.
fn interrupted_once(queue: &Queue) -> Queue {
    let (calls, caller, plain) = (AtomicUsize::new(0), thread::current().id(), queue.clone());
    queue.with_interrupt(Arc::new(move || {
        assert_eq!(thread::current().id(), caller);
        assert_works(&plain);
        calls.fetch_add(1, Ordering::Relaxed) == 1
    }))
}

fn assert_works(queue: &Queue) {
    let a = Matrix::<f32>::from_column_major(queue, 1, 1, &[3.0]).unwrap();
    assert_eq!(a.matmul(&a).unwrap().to_column_major().unwrap(), [9.0]);
}

/// Checks that a call which would take a long time is interrupted on the CPU, both with the
/// backend's pool and on one thread, and that it leaves nothing behind.
fn assert_stops(long_call: &(dyn Fn(&Queue) -> Result<()> + Sync)) {
    let check = || {
        let context = tessal::Context::new(Box::new(tessal_backend_cpu::Cpu::new())).unwrap();
        let (queue, start) = (interrupted_once(&context.queue().unwrap()), Instant::now());
        assert_eq!(long_call(&queue), Err(Error::Interrupted));
        assert!(start.elapsed() < Duration::from_secs(10));
        assert_eq!(context.memory_use().live, 0);
        assert_works(&queue);
    };
    check();
    // A call from a rayon worker stays on that thread.
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(check);
}

/// Multiplies zeros in one op. Only the pages that it reaches take memory.
fn product_of_zeros(queue: &Queue, order: usize, inner: usize, count: usize) -> Result<()> {
    let mut memory = [order * inner, order * order * count].map(|len| vec![0.0f64; len]);
    let [a, c] = memory.each_mut().map(|elements| {
        // SAFETY: the vectors outlive the buffers, and nothing else uses them.
        unsafe { Buffer::<f64>::from_raw(queue, elements.as_mut_ptr() as usize, elements.len()) }
    });
    let (a, mut c) = (a?, c?);
    let a = a.view(Layout::column_major(order, inner))?;
    let c =
        c.view_mut(Layout::column_major(order, order).with_batch(count, (order * order) as _))?;
    blas::gemm(queue, 1.0, a, a.transpose(), 0.0, c)
}

#[test]
fn a_large_product_stops() {
    assert_stops(&|queue| product_of_zeros(queue, 10_000, 10_000, 1));
}

#[test]
fn a_batch_of_a_million_stops() {
    assert_stops(&|queue| product_of_zeros(queue, 8, 2000, 1_000_000));
}

#[test]
fn a_large_eigensolve_stops() {
    let element = |i: usize, j: usize| (i * j % 1009) as f64;
    assert_stops(&|queue| Matrix::from_fn(queue, 2000, 2000, element)?.eigh().map(drop));
}

#[test]
fn every_device_asks_between_ops_but_seldom() {
    let devices =
        registry::backends().into_iter().flat_map(|backend| backend.devices().unwrap_or_default());
    for device in devices {
        let (plain, start) = (Queue::open(&device.name).unwrap(), Instant::now());
        let queue = interrupted_once(&plain);
        let mut calls = std::iter::repeat_with(|| Matrix::<f32>::zeros(&queue, 2, 2))
            .take_while(|_| start.elapsed() < Duration::from_secs(60));
        assert_eq!(calls.find_map(Result::err), Some(Error::Interrupted), "{}", device.name);
        assert!(start.elapsed() >= 2 * INTERVAL);
        assert_works(&queue);
    }
}
