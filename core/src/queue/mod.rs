//! The in-order queue on which every routine runs.

mod fallback;
mod foreign;
mod lane;
mod prepare;
mod rehearsal;
mod reserve;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

pub use foreign::Allocator;
use foreign::Retired;
pub(crate) use foreign::{Borrowed, Purpose};
pub(crate) use lane::{Lane, LaneId, Users};
pub(crate) use rehearsal::Rehearsed;
pub(crate) use reserve::Loan;
use reserve::Reserve;

use crate::buffer::Storage;
use crate::device::{Info, Launch, Memory, Priority, Region, Rehearsal, Stream};
use crate::op::{Access, Op, Operand, Operation};
use crate::tuning::{Tuning, driver_param};
use crate::{Context, Error, Precision, Result, registry};

/// Locks a mutex whose contents stay consistent through a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An in-order stream of work on one device. Clones refer to the same stream.
///
/// Routines enqueue work and return; reading a result waits for it. A buffer may be passed to any
/// queue of its [`Context`], and the queues order themselves with events.
#[derive(Clone)]
pub struct Queue {
    /// Where scratch comes from, before the pool. These go first, since they may give it back on the stream.
    reserve: Option<Arc<Reserve>>,
    allocator: Option<Arc<dyn Allocator>>,
    /// Whether buffers come from the allocator too.
    allocates_buffers: bool,
    /// During a look-ahead, where the allocator's memory waits for the streams to rejoin.
    retired: Weak<Retired>,
    lanes: Arc<Lanes>,
    tuning: Tuning,
    host_fallbacks: Arc<AtomicU64>,
    /// Where ops go instead of the stream, during a rehearsal.
    script: Option<Arc<Mutex<Box<dyn Rehearsal>>>>,
    /// Where hybrid factorizations take their panels.
    host: Option<Arc<Queue>>,
    /// The sweeps for each value after which a QR iteration gives up.
    most_sweeps: usize,
    context: Context,
}

/// LAPACK's bound on the sweeps of the QR iteration, for each value.
const MOST_SWEEPS: usize = 30;

type Calls<'a> = Box<dyn FnOnce(&Queue) -> Result<()> + 'a>;

/// A lane, and the look-ahead lanes under it, which are made on first use.
struct Lanes {
    own: Arc<Lane>,
    urgent: OnceLock<Arc<Lanes>>,
    /// What takes the place of a foreign stream in the end.
    heir: Mutex<Option<Box<dyn Stream>>>,
}

impl Lanes {
    fn of(own: Arc<Lane>, heir: Option<Box<dyn Stream>>) -> Arc<Self> {
        Arc::new(Self { own, urgent: OnceLock::new(), heir: Mutex::new(heir) })
    }

    fn urgent(&self, context: &Context) -> Result<&Arc<Self>> {
        if let Some(lanes) = self.urgent.get() {
            return Ok(lanes);
        }
        let lane = Lane::new(context.device().stream(Priority::Urgent)?, Some(self.own.clone()));
        Ok(self.urgent.get_or_init(|| Self::of(lane, None)))
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        if let Some(heir) = lock(&self.heir).take() {
            self.own.pass_to(heir);
        }
        self.own.close();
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

    pub(crate) fn new(context: &Context) -> Result<Self> {
        let stream = context.device().stream(Priority::Normal)?;
        Ok(Self::on(context, Lanes::of(Lane::new(stream, None), None)))
    }

    fn on(context: &Context, lanes: Arc<Lanes>) -> Self {
        Self {
            reserve: None,
            allocator: None,
            allocates_buffers: false,
            retired: Weak::new(),
            lanes,
            tuning: context.tuning().clone(),
            host_fallbacks: Arc::default(),
            script: None,
            host: None,
            most_sweeps: std::env::var("TESSAL_SWEEPS")
                .ok()
                .and_then(|text| text.parse().ok())
                .unwrap_or(MOST_SWEEPS),
            context: context.clone(),
        }
    }

    /// The open device.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// What the device is.
    pub fn info(&self) -> &Info {
        self.context.info()
    }

    /// The sweeps for each value after which the QR iteration of a batch gives [`Error::NotConverged`]. That is what
    /// `TESSAL_SWEEPS` said when the queue was made, or else 30. About two are needed.
    pub fn most_sweeps(&self) -> usize {
        self.most_sweeps
    }

    /// A queue on this stream with another bound on the [sweeps](Self::most_sweeps).
    pub fn with_most_sweeps(&self, most_sweeps: usize) -> Self {
        Self { most_sweeps, ..self.clone() }
    }

    /// The block sizes and kernel choices in force.
    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    /// A queue on this stream with another tuning, which should be made from this device's. A tuning made for another
    /// device lacks this one's kernels, and loses the entries that this one cannot take.
    pub fn with_tuning(&self, tuning: Tuning) -> Self {
        Self { tuning: self.context.tuning().admitting(tuning), ..self.clone() }
    }

    /// The same stream, with leave for hybrid factorizations: potrf, getrf and geqrf of a single
    /// matrix may factor their panels on `host`, usually the CPU, while this device makes the updates.
    /// The eigensolvers and the SVD may give it a share of their vectors.
    ///
    /// That serves GPUs with weak FP64, and the tuning's `hybrid` says where it pays. On such a queue
    /// those routines, and all that are built on them, may wait.
    #[doc(alias = "hybrid")]
    pub fn with_host(&self, host: &Queue) -> Self {
        Self { host: Some(Arc::new(Self { host: None, ..host.clone() })), ..self.clone() }
    }

    /// The queue for one factorization, which keeps its host only if that is to take the panels.
    pub(crate) fn for_factoring(&self, routine: &str, a: &Operand) -> Self {
        let shape = a.shape(a.rows().min(a.cols()));
        let pays = || driver_param(self, routine, a.precision(), shape, "hybrid") > Some(0);
        Self { host: self.host.clone().filter(|_| a.count() == 1 && pays()), ..self.clone() }
    }

    /// Runs `panel` with the host, if there is one, and says whether it is taken care of.
    pub(crate) fn on_host(&self, panel: impl FnOnce(&Queue) -> Result<()>) -> Result<bool> {
        match &self.host {
            Some(host) if self.script.is_none() => panel(host).map(|()| true),
            host => Ok(host.is_some()),
        }
    }

    /// Waits until all enqueued work has finished.
    pub fn sync(&self) -> Result<()> {
        self.lanes.own.stream().sync()?;
        self.context.pool().keep_to_limit();
        Ok(())
    }

    /// How many ops the backend has declined and left to plain loops on the host. Tessal's own
    /// backends leave none.
    pub fn host_fallbacks(&self) -> u64 {
        self.host_fallbacks.load(Ordering::Relaxed)
    }

    /// The driver's handle for the stream, such as a `CUstream` or a `cl_command_queue`. It is
    /// valid while the queue lives.
    pub fn native_stream(&self) -> Option<usize> {
        self.lanes.own.stream().native()
    }

    /// Runs two sequences of calls side by side, the first on a stream of higher priority. Both
    /// follow the work before the call, and later work follows both.
    ///
    /// # Safety
    /// Neither closure may touch an element that the other writes, which the borrow checker
    /// ensures unless they share a buffer through a cell or a lock. Neither may keep a clone of its
    /// queue or drop a buffer that it did not make.
    pub unsafe fn join(
        &self,
        urgent: impl FnOnce(&Queue) -> Result<()>,
        bulk: impl FnOnce(&Queue) -> Result<()>,
    ) -> Result<()> {
        self.overlap(true, urgent, bulk)
    }

    /// [`join`](Self::join) for the drivers, which pass it disjoint views. Unless `enabled`, the
    /// closures run one after the other.
    pub(crate) fn overlap(
        &self,
        enabled: bool,
        urgent: impl FnOnce(&Queue) -> Result<()>,
        bulk: impl FnOnce(&Queue) -> Result<()>,
    ) -> Result<()> {
        self.overlap_boxed(enabled, Box::new(urgent), Box::new(bulk))
    }

    fn overlap_boxed(&self, enabled: bool, urgent: Calls, bulk: Calls) -> Result<()> {
        /// Rejoins the lanes even if a closure fails or panics.
        struct Rejoin<'a>(&'a Lane, &'a Lane, &'a mut Result<()>);
        impl Drop for Rejoin<'_> {
            fn drop(&mut self) {
                *self.2 = self.0.follow(self.1).or_else(|_| self.1.stream().sync());
            }
        }

        if !enabled || self.script.is_some() {
            return urgent(self).and_then(|()| bulk(self));
        }
        let own = &self.lanes.own;
        let lanes = self.lanes.urgent(&self.context)?;
        lanes.own.follow(own)?;
        let (mut rejoined, retired) = (Ok(()), self.retired.upgrade().unwrap_or_default());
        let rejoin = Rejoin(own, &lanes.own, &mut rejoined);
        let ahead =
            Self { lanes: lanes.clone(), retired: Arc::downgrade(&retired), ..self.clone() };
        let enqueued = match self.host {
            // The urgent part waits for the host, so the device is given the rest first.
            Some(_) => bulk(self).and_then(|()| urgent(&ahead)),
            None => urgent(&ahead).and_then(|()| bulk(self)),
        };
        drop(rejoin);
        enqueued.and(rejoined)
    }

    /// A block of its reserve, if it has one that will do.
    pub(crate) fn lend(&self, bytes: usize) -> Option<(Memory, Loan)> {
        let lent = self.reserve.as_ref()?.lend(self.lanes.own.depth(), bytes);
        if lent.is_none() {
            tracing::debug!("a prepared queue has no free block of {bytes} bytes");
        }
        lent
    }

    pub(crate) fn lane(&self) -> &Lane {
        &self.lanes.own
    }

    /// Enqueues an op that a driver has validated, on the host if the backend declines it.
    pub(crate) fn launch(&self, op: impl Into<Op>) -> Result<()> {
        self.offer(op, true).map(drop)
    }

    /// Offers an op to the backend and says whether it is taken care of. A declined op is left to
    /// the caller, to be split, unless it is `final_offer`: then it runs on the host.
    pub(crate) fn offer(&self, op: impl Into<Op>, final_offer: bool) -> Result<bool> {
        self.offer_op(op.into(), final_offer)
    }

    fn offer_op(&self, mut op: Op, final_offer: bool) -> Result<bool> {
        self.check_precision(op.precision())?;
        let (mut uses, mut is_mixed) = (Vec::with_capacity(8), false);
        for (operand, access) in op.operands() {
            if access == Access::Write && operand.is_empty() {
                return Ok(true);
            }
            uses.push((operand.memory.clone(), access));
            uses.extend(operand.offsets.iter().map(|table| (table.memory().clone(), Access::Read)));
            if let Some(sizes) = &operand.sizes {
                uses.extend(
                    [&sizes.table.0, &sizes.order.0].map(|own| (own.clone(), Access::Read)),
                );
                is_mixed = true;
            }
        }
        if is_mixed && !final_offer && !self.context.device().takes_mixed() {
            return Ok(false);
        }
        if let Some(script) = &self.script {
            return Ok(lock(script).foresee(&op, &self.tuning) != Launch::Declined || final_offer);
        }
        tracing::trace!(op = op.name(), shape = ?op.shape());
        let (lane, tuning) = (&self.lanes.own, &self.tuning);
        // SAFETY: drivers make ops from checked views of this context's buffers, and the stream
        // follows their other users.
        let mut launch = lane.enqueue(&uses, |stream| unsafe { stream.launch(&op, tuning) })?;
        if let Launch::NeedsScratch(bytes) = launch {
            let scratch = Storage::scratch::<u8>(self, bytes)?;
            uses.push((scratch.memory.clone(), Access::Write));
            // SAFETY: as above, and the pool orders the scratch's next owner after this stream.
            launch = lane.enqueue(&uses, |stream| unsafe {
                stream.launch_with(&op, tuning, &scratch.memory)
            })?;
            uses.pop();
        }
        if launch != Launch::Accepted && final_offer {
            self.host_fallbacks.fetch_add(1, Ordering::Relaxed);
            // SAFETY: as above.
            lane.enqueue(&uses, |stream| unsafe { fallback::run_on_host(stream, op) })?;
        }
        Ok(launch == Launch::Accepted || final_offer)
    }

    pub(crate) fn check_precision(&self, precision: Precision) -> Result<()> {
        match self.info().precisions.contains(&precision) {
            true => Ok(()),
            false => {
                Err(Error::UnsupportedPrecision { device: self.info().name.clone(), precision })
            }
        }
    }

    /// Writes into a buffer of this context that the caller holds exclusively.
    pub(crate) fn write(&self, to: Region, from: &[u8]) -> Result<()> {
        assert!(to.offset + from.len() <= to.memory.bytes());
        if from.is_empty() {
            return Ok(());
        }
        let uses = [(to.memory.clone(), Access::Write)];
        // SAFETY: the bytes fit, and this stream now follows the other users.
        self.lanes.own.enqueue(&uses, |stream| unsafe { stream.write(to, from) })
    }

    /// [`Stream::fetch`] into a buffer of this context that the caller holds exclusively.
    ///
    /// # Safety
    /// `from` is as that needs it.
    pub(crate) unsafe fn fetch(
        &self,
        to: Region,
        peer: &Info,
        from: Region,
        bytes: usize,
    ) -> Result<bool> {
        assert!([to, from].iter().all(|end| end.offset + bytes <= end.memory.bytes()));
        let uses = [(to.memory.clone(), Access::Write)];
        // SAFETY: the bytes fit, and this stream now follows the other users.
        self.lanes.own.enqueue(&uses, |stream| unsafe { stream.fetch(to, peer, from, bytes) })
    }

    /// Reads from a buffer of this context.
    pub(crate) fn read(&self, from: Region, to: &mut [u8]) -> Result<()> {
        assert!(from.offset + to.len() <= from.memory.bytes());
        if to.is_empty() {
            return Ok(());
        }
        let uses = [(from.memory.clone(), Access::Read)];
        // SAFETY: the bytes are there, and this stream now follows their writers.
        self.lanes.own.enqueue(&uses, |stream| unsafe { stream.read(from, to) })?;
        self.context.pool().keep_to_limit();
        Ok(())
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Queue").field(&self.info().name).finish()
    }
}
