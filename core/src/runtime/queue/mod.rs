//! The in-order queue on which every routine runs. This file has the type and its settings, and
//! each module under it adds one group of methods.

mod allocate;
mod dry_run;
mod fallback;
mod foreign;
mod launch;
mod look_ahead;
mod prepare;
mod stand_in;
mod transfer;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::allocator::{Allocator, DeferredFrees};
use super::context::Context;
use super::interrupt::Interrupt;
use super::reserve::Reserve;
use super::storage::Storage;
use super::stream::QueueStream;
use crate::backend::tuning::{Driver, DriverParameters, Shape, Tuning};
use crate::backend::{DryRun, Info, Priority, Stream};
use crate::base::{Error, Precision, Result, lock};
use crate::runtime::registry;

/// An in-order stream of work on one device. Clones refer to the same stream.
///
/// Routines enqueue work and return; reading a result waits for it. A buffer may be passed to any
/// queue of its [`Context`], and the queues order themselves with events.
#[derive(Clone)]
pub struct Queue {
    /// The scratch of a prepared queue. It and the allocator are dropped before the streams, on
    /// which they may give memory back.
    reserve: Option<Arc<Reserve>>,
    /// The caller's allocator, which gives scratch in place of the pool.
    allocator: Option<Arc<dyn Allocator>>,
    /// Whether buffers come from the allocator too.
    allocates_buffers: bool,
    /// During a look-ahead, where the allocator's memory waits for the streams to rejoin.
    deferred_frees: Weak<DeferredFrees>,
    streams: Arc<Streams>,
    tuning: Tuning,
    host_fallbacks: Arc<AtomicU64>,
    /// During a dry run, where ops go instead of the stream.
    dry_run: Option<Arc<Mutex<Box<dyn DryRun>>>>,
    /// The queue on which hybrid factorizations factor their panels.
    host: Option<Arc<Queue>>,
    /// The sweeps for each value after which a QR iteration gives up.
    most_sweeps: usize,
    /// What says whether a routine should stop.
    interrupt: Option<Interrupt>,
    context: Context,
}

/// LAPACK's bound on the sweeps of the QR iteration, for each value.
const MOST_SWEEPS: usize = 30;

/// The stream on which a queue enqueues, and the chain of look-ahead streams under it.
struct Streams {
    current: Arc<QueueStream>,
    /// The next look-ahead stream, which is made on first use.
    look_ahead: OnceLock<Arc<Streams>>,
    /// If `current` is the caller's stream, the stream that takes its place when the queue is
    /// dropped.
    successor: Mutex<Option<Box<dyn Stream>>>,
}

impl Streams {
    fn new(current: Arc<QueueStream>, successor: Option<Box<dyn Stream>>) -> Arc<Self> {
        Arc::new(Self { current, look_ahead: OnceLock::new(), successor: Mutex::new(successor) })
    }

    fn look_ahead(&self, context: &Context) -> Result<&Arc<Self>> {
        if let Some(streams) = self.look_ahead.get() {
            return Ok(streams);
        }
        let stream = QueueStream::new(
            context.device().stream(Priority::Urgent)?,
            Some(self.current.clone()),
        );
        Ok(self.look_ahead.get_or_init(|| Self::new(stream, None)))
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        if let Some(successor) = lock(&self.successor).take() {
            self.current.replace_backend(successor);
        }
        self.current.close();
    }
}

impl Context {
    /// Creates a queue with a new stream.
    pub fn queue(&self) -> Result<Queue> {
        let stream = self.device().stream(Priority::Normal)?;
        Ok(Queue::new(self, Streams::new(QueueStream::new(stream, None), None)))
    }
}

impl Queue {
    /// A new queue on the device that [`registry::best`] chooses.
    pub fn best() -> Result<Self> {
        registry::best()?.queue()
    }

    /// A new queue on a named device, such as `cpu`, `cuda` or `opencl:1`.
    pub fn open(name: &str) -> Result<Self> {
        registry::open(name)?.queue()
    }

    fn new(context: &Context, streams: Arc<Streams>) -> Self {
        Self {
            reserve: None,
            allocator: None,
            allocates_buffers: false,
            deferred_frees: Weak::new(),
            streams,
            tuning: context.tuning().clone(),
            host_fallbacks: Arc::default(),
            dry_run: None,
            host: None,
            most_sweeps: std::env::var("TESSAL_SWEEPS")
                .ok()
                .and_then(|text| text.parse().ok())
                .unwrap_or(MOST_SWEEPS),
            interrupt: None,
            context: context.clone(),
        }
    }

    fn stream(&self) -> &Arc<QueueStream> {
        &self.streams.current
    }

    /// The open device on which the queue runs.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The description of the queue's device.
    pub fn info(&self) -> &Info {
        self.context.info()
    }

    /// The number of QR sweeps, for each eigenvalue or singular value, after which the QR iteration
    /// on a small matrix gives up with [`Error::NotConverged`]. It is what `TESSAL_SWEEPS` said
    /// when the queue was made, or else 30. About two are needed.
    pub fn most_sweeps(&self) -> usize {
        self.most_sweeps
    }

    /// A queue on this stream with another bound on the [sweeps](Self::most_sweeps).
    pub fn with_most_sweeps(&self, most_sweeps: usize) -> Self {
        Self { most_sweeps, ..self.clone() }
    }

    /// A queue on this stream whose routines stop with [`Error::Interrupted`] when `is_interrupted`
    /// returns true. Their outputs are then unspecified, and the queue still works.
    ///
    /// The callback runs on the thread that called the routine, between ops and, on the CPU, within
    /// long ones. It first runs 50 ms after this call, and then at most every 50 ms on each thread.
    /// No lock is held meanwhile, so it may block, or call Tessal. Work that a GPU has been given
    /// runs to its end, and so does a wait for that work.
    ///
    /// ```
    /// # tessal_backend_cpu::link();
    /// # use std::sync::Arc;
    /// # use tessal_core::{Error, Matrix, Queue};
    /// let queue = Queue::open("cpu")?.with_interrupt(Arc::new(|| true));
    /// let mut attempts = std::iter::repeat_with(|| Matrix::<f64>::identity(&queue, 100));
    /// assert_eq!(attempts.find_map(Result::err), Some(Error::Interrupted));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_interrupt(&self, is_interrupted: Arc<dyn Fn() -> bool + Send + Sync>) -> Self {
        Self { interrupt: Some(Interrupt::new(is_interrupted)), ..self.clone() }
    }

    /// The block sizes and kernel choices in force.
    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    /// A queue on this stream with another tuning, which should be made from this device's. A
    /// tuning made for another device lacks this one's kernels, and loses the entries that this one
    /// cannot take.
    pub fn with_tuning(&self, tuning: Tuning) -> Self {
        Self { tuning: self.context.tuning().admitting(tuning), ..self.clone() }
    }

    /// A queue on this stream that allows hybrid factorizations: potrf, getrf and geqrf of a single
    /// matrix may factor their panels on `host`, usually the CPU, while this device makes the
    /// updates. The eigensolvers and the SVD may give `host` a share of their vectors.
    ///
    /// That serves GPUs with weak FP64, and the tuning's `hybrid` says where it pays. On such a
    /// queue those routines, and all that are built on them, may wait.
    #[doc(alias = "hybrid")]
    pub fn with_host(&self, host: &Queue) -> Self {
        Self { host: Some(Arc::new(Self { host: None, ..host.clone() })), ..self.clone() }
    }

    /// Whether the queue is hybrid.
    pub(crate) fn has_host(&self) -> bool {
        self.host.is_some()
    }

    /// The queue for one factorization: this one, without its host unless `is_hybrid`.
    pub(crate) fn keeping_host_if(&self, is_hybrid: bool) -> Self {
        Self { host: self.host.clone().filter(|_| is_hybrid), ..self.clone() }
    }

    /// Runs `work` with the host of a hybrid queue, and says whether there is one. A dry run skips
    /// the work, which needs none of the device's kernels.
    pub(crate) fn on_host(&self, work: impl FnOnce(&Queue) -> Result<()>) -> Result<bool> {
        match &self.host {
            Some(host) if self.dry_run.is_none() => {
                work(&Self { interrupt: self.interrupt.clone(), ..Self::clone(host) })
                    .map(|()| true)
            }
            host => Ok(host.is_some()),
        }
    }

    /// Waits until all enqueued work has finished.
    pub fn sync(&self) -> Result<()> {
        self.stream().backend().sync()?;
        self.context.pool().keep_to_limit();
        Ok(())
    }

    /// How many ops the backend has declined and left to plain loops on the host. Tessal's backends
    /// leave none.
    pub fn host_fallbacks(&self) -> u64 {
        self.host_fallbacks.load(Ordering::Relaxed)
    }

    /// The vendor's handle for the stream, such as a `CUstream` or a `cl_command_queue`. It is
    /// valid while the queue lives.
    pub fn native_stream(&self) -> Option<usize> {
        self.stream().backend().native()
    }

    /// Refuses a precision that the device cannot compute in.
    pub(crate) fn check_precision(&self, precision: Precision) -> Result<()> {
        if self.info().precisions.contains(&precision) {
            return Ok(());
        }
        Err(Error::UnsupportedPrecision { device: self.info().name.clone(), precision })
    }

    /// Refuses an argument whose memory belongs to another context.
    pub(crate) fn check_context(&self, argument: &'static str, storage: &Storage) -> Result<()> {
        require!(
            storage.context == self.context,
            argument,
            "it belongs to another context ({}) than the queue ({})",
            storage.context.info().name,
            self.info().name
        );
        Ok(())
    }

    /// A driver's parameters for one problem, from the tuning in force.
    #[inline(never)]
    pub(crate) fn parameters<P: DriverParameters>(
        &self,
        driver: &Driver<P>,
        precision: Precision,
        shape: Shape,
    ) -> P {
        driver.parameters(&self.tuning, precision, shape)
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Queue").field(&self.info().name).finish()
    }
}
