//! The grid of ranks that share a matrix, and the scopes in which they make calls together.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::sync::Mutex;

use tessal_core::require;
use tessal_core::tuning::{GRID, Shape};
use tessal_core::{Error, Field, Queue, Result};

use crate::axis::{Axis, Group};
use crate::endpoint::Endpoint;
use crate::error_consensus::ErrorConsensus;
use crate::transport::{Threads, Transport};

/// One rank's view of `P × Q` ranks, each with a queue. They are numbered along the rows, as BLACS does by default.
///
/// Block `(i, j)` of a matrix lies on the rank in row `i mod P` and column `j mod Q`.
pub struct Grid {
    transport: Box<dyn Transport>,
    queue: Queue,
    shape: [usize; 2],
    rank: usize,
    consensus: ErrorConsensus,
    /// This rank's first failure in the current [`communicate`](Self::communicate), which runs to
    /// its end regardless.
    pub(crate) fault: RefCell<Option<Error>>,
    /// The count that [`bytes_sent`](Self::bytes_sent) returns.
    pub(crate) sent: Cell<u64>,
}

impl Grid {
    /// Runs `work` once for each queue, as one rank on one thread, and returns the results by rank,
    /// or the earliest error. The devices may be of any backends, and one device may have several
    /// queues.
    ///
    /// A rank that returns or panics early ends the others' calls with an error.
    pub fn on_devices<R: Send, E: From<Error> + Send>(
        queues: &[Queue],
        shape: [usize; 2],
        work: impl Fn(&Grid) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        check_shape(shape, queues.len())?;
        let (results, failure) = (Mutex::new(Vec::new()), Mutex::new(None));
        on_threads(queues, shape, &|grid| match work(grid) {
            Ok(result) => {
                results.lock().expect("nothing panics under it").push((grid.rank, result))
            }
            Err(error) => _ = failure.lock().expect("nothing panics under it").get_or_insert(error),
        })?;
        let mut results = results.into_inner().expect("nothing panics under it");
        results.sort_by_key(|(rank, _)| *rank);
        let failure = failure.into_inner().expect("nothing panics under it");
        failure.map_or_else(|| Ok(results.into_iter().map(|(_, result)| result).collect()), Err)
    }

    /// Makes a grid of the processes of a communicator, which it duplicates. The grid must be
    /// dropped before `MPI_Finalize`.
    ///
    /// `open` is given this rank's place among those on its machine. With
    /// `|place| registry::in_turn(None, place)?.queue()`, they take different GPUs.
    #[cfg(feature = "mpi")]
    pub fn over_mpi(
        communicator: &impl mpi::traits::Communicator,
        shape: [usize; 2],
        open: impl FnOnce(usize) -> Result<Queue>,
    ) -> Result<Self> {
        let mut transport = crate::transport::Mpi::new(communicator.duplicate());
        let (consensus, place) = (ErrorConsensus::default(), transport.place_on_machine());
        consensus.enter(&transport, &format!("over_mpi for {shape:?}"))?;
        let queue = check_shape(shape, communicator.size() as usize).and_then(|()| {
            transport.split(shape);
            open(place).and_then(|queue| transport.attach_device(&queue).map(|()| queue))
        });
        consensus.leave(&transport, queue.as_ref().err().cloned())?;
        let queue = queue?;
        transport.agree_on_broadcasts(&queue);
        Ok(Self::new(Box::new(transport), queue, shape, communicator.rank() as usize))
    }

    fn new(transport: Box<dyn Transport>, queue: Queue, shape: [usize; 2], rank: usize) -> Self {
        Self {
            transport,
            queue,
            shape,
            rank,
            consensus: ErrorConsensus::default(),
            fault: RefCell::default(),
            sent: Cell::new(0),
        }
    }

    /// This rank's queue.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// The grid's numbers of rows and of columns, `[P, Q]`.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// This rank's row and column in the grid.
    pub fn position(&self) -> [usize; 2] {
        self.groups().map(Group::place)
    }

    /// Returns the global indices of the rows and of the columns of a matrix that this rank holds,
    /// in their local order. No other rank takes part.
    pub fn own_indices(&self, rows: usize, cols: usize, block: usize) -> Result<[Vec<usize>; 2]> {
        let indices = |axis: Axis| {
            let mut indices = Vec::new();
            indices.try_reserve_exact(axis.local_len()).map_err(|_| {
                Error::out_of_memory(axis.local_len().saturating_mul(size_of::<usize>()))
            })?;
            indices.extend((0..axis.local_len()).map(|local| axis.global(local)));
            Ok(indices)
        };
        let [rows, cols] = self.axes(rows, cols, block)?.map(indices);
        Ok([rows?, cols?])
    }

    /// The block size that rank 0's tuning gives for matrices of an order, made smaller if that would leave ranks idle.
    pub fn block_for<T: Field>(&self, order: usize) -> Result<usize> {
        let share = order.div_ceil(self.shape[0].max(self.shape[1]));
        let tuned =
            GRID.parameters(self.queue.tuning(), T::PRECISION, Shape::new(order, order, order, 1));
        Ok(self.tuned_on_rank_zero("`block` for `grid`", tuned.block)?.min(share).max(1))
    }

    /// The bytes of matrices and pivots that this rank has sent. A broadcast counts once for each receiver.
    pub fn bytes_sent(&self) -> u64 {
        self.sent.get()
    }

    /// Returns the `bytes` of every rank, in the order of the ranks. Their lengths may differ.
    pub fn all_gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        ErrorConsensus::gather(&*self.transport, bytes)
    }

    /// Runs `work`, which may mix calls on the grid with local work. If it fails on any rank, the others'
    /// next call on the grid fails too, and all get the same error.
    ///
    /// Under MPI, a rank that fails alone outside this leaves the others waiting.
    pub fn together<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.call("together", work)
    }

    /// Runs a routine's `work` as [`together`](Self::together) does. `call` describes every
    /// argument that the ranks must agree on, and they compare it first.
    pub(crate) fn call<R>(&self, call: &str, work: impl FnOnce() -> Result<R>) -> Result<R> {
        let _span = self.enter(call)?;
        let outcome = work();
        self.leave(outcome.as_ref().err()).and(outcome)
    }

    /// Leaves a call's scope, after waiting for the queue unless this rank has failed already.
    fn leave(&self, failure: Option<&Error>) -> Result<()> {
        self.consensus.leave(&*self.transport, failure.cloned().or_else(|| self.queue.sync().err()))
    }

    /// Enters a call's scope, and its span for `tracing`.
    fn enter(&self, call: &str) -> Result<tracing::span::EnteredSpan> {
        self.consensus.enter(&*self.transport, call)?;
        Ok(tracing::debug_span!("distributed", rank = self.rank, call).entered())
    }

    /// Runs a fixed `pattern` of messages, once all ranks have got this far.
    ///
    /// A rank that dropped out would leave the others waiting. So the pattern must have its memory
    /// beforehand, and do all else that may fail through [`Endpoint::compute`].
    pub(crate) fn communicate(&self, pattern: impl FnOnce(Endpoint) -> Result<()>) -> Result<()> {
        self.call("communicate", || {
            self.finish_communication(pattern(Endpoint { grid: self, queue: &self.queue }))
        })
    }

    /// Waits for the queue, and returns this rank's first local failure, or else `outcome`.
    fn finish_communication(&self, outcome: Result<()>) -> Result<()> {
        Endpoint { grid: self, queue: &self.queue }.record_failure(self.queue.sync());
        self.fault.take().map_or(outcome, Err)
    }

    /// Returns the `values` of every rank, in the order of the ranks.
    pub(crate) fn gather<T: bytemuck::Pod>(&self, values: &[T]) -> Result<Vec<Vec<T>>> {
        let all = self.all_gather(bytemuck::cast_slice(values))?;
        Ok(all.iter().map(|bytes| bytemuck::pod_collect_to_vec(bytes)).collect())
    }

    /// Returns rank 0's value of a tuning parameter, so that all ranks use one value. `name` is for the error if rank 0's tables have none.
    pub(crate) fn tuned_on_rank_zero(&self, name: &str, value: Option<usize>) -> Result<usize> {
        let missing = || Error::invalid("grid", format!("the tuning has no {name}"));
        self.gather(value.as_slice())?[0].first().copied().ok_or_else(missing)
    }

    pub(crate) fn transport(&self) -> &dyn Transport {
        &*self.transport
    }

    /// Returns the group over which a matrix's rows are dealt out, which is this rank's column of
    /// the grid, and the group for its columns, which is this rank's row.
    fn groups(&self) -> [Group; 2] {
        let [rows, cols] = self.shape;
        [(rows, cols), (cols, 1)].map(|(size, stride)| Group { size, stride, rank: self.rank })
    }

    /// Returns the group of all ranks.
    pub(crate) fn world(&self) -> Group {
        Group { size: self.shape[0] * self.shape[1], stride: 1, rank: self.rank }
    }

    /// Returns the row and column axes of a block-cyclic matrix.
    pub(crate) fn axes(&self, rows: usize, cols: usize, block: usize) -> Result<[Axis; 2]> {
        require!(block > 0, "block", "it is 0");
        let [row_group, col_group] = self.groups();
        Ok([
            Axis { len: rows, block, group: row_group },
            Axis { len: cols, block, group: col_group },
        ])
    }

    /// Returns the axes of a matrix whose whole columns go to all ranks in turn, `block` to each.
    /// With a `block` of `usize::MAX`, rank 0 holds everything.
    pub(crate) fn column_axes(&self, rows: usize, cols: usize, block: usize) -> [Axis; 2] {
        let alone = Group { size: 1, ..self.world() };
        [
            Axis { len: rows, block: usize::MAX, group: alone },
            Axis { len: cols, block, group: self.world() },
        ]
    }
}

/// Checks that a grid of this shape has exactly `ranks` ranks.
fn check_shape([rows, cols]: [usize; 2], ranks: usize) -> Result<()> {
    require!(
        ranks > 0 && rows.checked_mul(cols) == Some(ranks),
        "shape",
        "{ranks} ranks do not fill a grid of {rows} × {cols}"
    );
    Ok(())
}

/// Runs `work` on one thread for each queue, and waits for all of them.
fn on_threads(queues: &[Queue], shape: [usize; 2], work: &(dyn Fn(&Grid) + Sync)) -> Result<()> {
    std::thread::scope(|scope| {
        for (rank, (queue, transport)) in
            queues.iter().zip(Threads::joined(queues.len())).enumerate()
        {
            let run = move || work(&Grid::new(Box::new(transport), queue.clone(), shape, rank));
            let thread = std::thread::Builder::new().name(format!("tessal-rank-{rank}"));
            thread
                .spawn_scoped(scope, run)
                .map_err(|error| Error::device(format!("cannot start a thread: {error}")))?;
        }
        Ok(())
    })
}

impl fmt::Debug for Grid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [rows, cols] = self.shape;
        write!(f, "Grid(rank {} of {rows} × {cols}, on {})", self.rank, self.queue.info().name)
    }
}
