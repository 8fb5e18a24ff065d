//! The caller's own streams, memory and allocator, and prepared queues, on every device that has them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tessal::lapack::{self, Eigenpairs, Pivots, Status};
use tessal::{Allocator, Buffer, Context, Error, Layout, Matrix, Queue, Result, registry};

fn contexts() -> impl Iterator<Item = Context> {
    let devices =
        registry::backends().into_iter().flat_map(|backend| backend.devices().unwrap_or_default());
    devices.map(|device| registry::open(&device.name).unwrap())
}

/// The eigenvalues of `diag(1, …, n)`, which take several blocks of scratch.
fn eigenvalues(queue: &Queue, n: usize) -> Result<Matrix<f32>> {
    let a = Matrix::from_fn(queue, n, n, |i, j| if i == j { (i + 1) as f32 } else { 0.0 })?;
    let (mut values, mut status) = (Matrix::zeros(queue, n, 1)?, Status::new(queue, 1)?);
    lapack::heevd(queue, a.view().lower(), Eigenpairs::values(values.view_mut()), &mut status)
        .map(|_| values)
}

fn assert_counts_up(values: Matrix<f32>) {
    assert!(
        (1..)
            .zip(values.to_column_major().unwrap())
            .all(|(i, value)| (value - i as f32).abs() < 1e-3)
    );
}

#[test]
fn a_system_is_solved_in_the_callers_stream_and_memory() {
    for context in contexts() {
        let theirs = context.queue().unwrap();
        let Some(stream) = theirs.native_stream() else {
            // SAFETY: the device has no streams, and so looks at no handle.
            let refused = unsafe { context.queue_on(1) };
            assert!(matches!(refused, Err(Error::InvalidArgument { argument: "stream", .. })));
            continue;
        };
        let system = Buffer::from_slice(&theirs, &[2f32, 0.0, 1.0, 4.0, /* b */ 4.0, 8.0]).unwrap();
        // SAFETY: the stream and the buffer outlive what is made of them, and all work is in that stream.
        let (queue, mut wrapped) = unsafe {
            let queue = Queue::from_native(&context.info().name, stream).unwrap();
            (queue.clone(), Buffer::<f32>::from_raw(&queue, system.as_raw(), 6).unwrap())
        };
        assert_eq!(queue.native_stream(), Some(stream));
        let (a, b) = wrapped.view_mut(Layout::column_major(2, 3)).unwrap().split_cols(2).unwrap();
        let (mut pivots, mut status) =
            (Pivots::new(&queue, 2, 1).unwrap(), Status::new(&queue, 1).unwrap());
        lapack::gesv(&queue, a, &mut pivots, b, &mut status).unwrap();
        assert_eq!(system.to_vec(&theirs).unwrap()[4..], [1.0, 2.0]);

        // What the queue has used does not lead back to the stream once that is gone.
        let later = queue.context().queue().unwrap();
        drop((queue, wrapped, system, theirs));
        assert_eq!(pivots.to_vec(&later).unwrap(), [0, 1]);
    }
}

/// Lends buffers of its own queue, and waits before it takes one back.
struct Lender {
    queue: Queue,
    lent: Mutex<HashMap<usize, Buffer<f32>>>,
    /// How many more it will lend.
    left: Mutex<usize>,
}

// SAFETY: each handle is a fresh buffer, which no work uses before or after.
unsafe impl Allocator for Lender {
    fn alloc(&self, bytes: usize, stream: Option<usize>) -> Result<usize> {
        assert_eq!(stream.is_some(), self.queue.native_stream().is_some());
        let left = &mut *self.left.lock().unwrap();
        *left = left.checked_sub(1).ok_or(Error::out_of_memory(bytes))?;
        let buffer = Buffer::from_slice(&self.queue, &vec![f32::NAN; bytes.div_ceil(4)])?;
        let handle = buffer.as_raw();
        self.lent.lock().unwrap().insert(handle, buffer);
        Ok(handle)
    }

    unsafe fn free(&self, handle: usize, bytes: usize, _: Option<usize>) {
        self.queue.sync().unwrap();
        assert_eq!(self.lent.lock().unwrap().remove(&handle).unwrap().len(), bytes.div_ceil(4));
    }
}

#[test]
fn scratch_comes_from_the_callers_allocator_and_goes_back() {
    for context in contexts() {
        let queue = context.queue().unwrap();
        let lender =
            Arc::new(Lender { queue: queue.clone(), lent: Mutex::default(), left: 2.into() });
        let queue = queue.with_allocator(lender.clone());
        assert!(matches!(eigenvalues(&queue, 12), Err(Error::OutOfMemory { .. })));
        *lender.left.lock().unwrap() = 1000;
        assert_counts_up(eigenvalues(&queue, 12).unwrap());
        assert!(lender.lent.lock().unwrap().is_empty() && *lender.left.lock().unwrap() < 1000);

        let prepared = queue.prepare([12], |queue, [n]| eigenvalues(queue, n).map(drop)).unwrap();
        *lender.left.lock().unwrap() = 0;
        (1..=12).for_each(|n| assert_counts_up(eigenvalues(&prepared, n).unwrap()));
        let lent: usize = lender.lent.lock().unwrap().values().map(|block| 4 * block.len()).sum();
        assert!(lent > 0 && lent == prepared.reserved_bytes());
        drop(prepared);
        assert!(lender.lent.lock().unwrap().is_empty());
    }
}

#[test]
fn preparing_refuses_what_waits_and_the_real_devices_operands() {
    for context in contexts() {
        let queue = context.queue().unwrap();
        let waiting =
            queue.prepare([4], |queue, [n]| Matrix::<f32>::identity(queue, n)?.lu().map(drop));
        assert!(matches!(waiting, Err(Error::InvalidArgument { argument: "calls", .. })));
        let mut real = Matrix::<f32>::identity(&queue, 4).unwrap();
        let outside =
            queue.prepare([], |queue, []| tessal::blas::scal(queue, 2.0, real.view_mut()));
        assert!(outside.is_err_and(|error| error.to_string().contains("another context")));
    }
}

#[test]
fn a_matrix_takes_a_buffer_in_any_layout_and_gives_it_back() {
    for context in contexts() {
        let queue = context.queue().unwrap();
        let buffer = || Buffer::from_slice(&queue, &[0f32, 1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        let (given, layout) = (buffer(), Layout::strided(2, 2, 1, 3).with_offset(1));
        let (handle, matrix) =
            (given.as_raw(), Matrix::from_buffer(&queue, given, layout).unwrap());
        assert_eq!(matrix.to_column_major().unwrap(), [1.0, 2.0, 4.0, 5.0]);
        assert_eq!(matrix.into_parts().0.as_raw(), handle);
        assert!(Matrix::from_buffer(&queue, buffer(), Layout::strided(2, 2, 1, 1)).is_err());
    }
}

#[test]
fn routines_enter_spans_that_name_them() {
    struct Names(Mutex<Vec<&'static str>>);
    impl tracing::Subscriber for Names {
        fn enabled(&self, _: &tracing::Metadata) -> bool {
            true
        }
        fn new_span(&self, span: &tracing::span::Attributes) -> tracing::Id {
            assert!(span.fields().field("device").and(span.fields().field("precision")).is_some());
            self.0.lock().unwrap().push(span.metadata().name());
            tracing::Id::from_u64(1)
        }
        fn record(&self, _: &tracing::Id, _: &tracing::span::Record) {}
        fn record_follows_from(&self, _: &tracing::Id, _: &tracing::Id) {}
        fn event(&self, _: &tracing::Event) {}
        fn enter(&self, _: &tracing::Id) {}
        fn exit(&self, _: &tracing::Id) {}
    }
    let names = Arc::new(Names(Mutex::default()));
    tracing::subscriber::set_global_default(names.clone()).unwrap();
    for context in contexts() {
        Matrix::<f32>::identity(&context.queue().unwrap(), 3).unwrap().cholesky().unwrap();
        assert!(["fill", "potrf"].iter().all(|name| names.0.lock().unwrap().contains(name)));
    }
}

#[test]
#[cfg(all(feature = "cpu", feature = "faer", feature = "ndarray", feature = "nalgebra"))]
fn other_libraries_matrices_go_to_the_device_and_back() {
    use tessal::interop::{FromDevice, ToDevice};
    let (queue, element) =
        (Queue::open("cpu").unwrap(), |i: usize, j: usize| tessal::c64::new(i as f64, j as f64));
    let a = faer::Mat::from_fn(2, 3, element).to_device(&queue).unwrap();
    let b = ndarray::Array2::from_device(&a).unwrap();
    assert_eq!(b, ndarray::Array2::from_shape_fn((2, 3), |(i, j)| element(i, j)));
    let c = nalgebra::DMatrix::from_device(&b.t().to_device(&queue).unwrap()).unwrap();
    assert_eq!(c, nalgebra::DMatrix::from_fn(3, 2, |i, j| element(j, i)));
    let d = faer::Mat::from_device(&c.rows(1, 2).to_device(&queue).unwrap()).unwrap();
    assert_eq!(d[(1, 0)], element(0, 2));
    let stack =
        ndarray::Array3::from_shape_fn((4, 2, 3), |(member, i, j)| element(i, j) * member as f64);
    let batch = stack.to_device(&queue).unwrap();
    assert_eq!((batch.count(), ndarray::Array3::from_device(&batch).unwrap()), (4, stack));
    assert!(faer::Mat::from_device(&batch).is_err());
}
