//! Splitting a batch among the ranks, so that each works on whole members.

use std::ops::Range;

use tessal_core::blas::copy;
use tessal_core::lapack::Status;
use tessal_core::require;
use tessal_core::{Error, Field, MatMut, MatRef, Matrix, Result};

use crate::Grid;
use crate::message_buffer::MessageBuffer;

/// The most elements in a message, unless one member has more.
const MESSAGE_ELEMENTS: usize = 1 << 22;

/// A batch's division into one share for each rank. A rank calls any single-device routine on its
/// share, with its queue.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Error, Matrix, Queue, lapack::{self, Status}};
/// # use tessal_distributed::{Grid, Split};
/// # let queues = [Queue::open("cpu")?, Queue::open("cpu")?];
/// let outcome = Grid::on_devices(&queues, [1, 2], |grid| {
///     let (queue, split) = (grid.queue(), Split::new(grid, 5));
///     let members = split.members();
///     let mut a = Matrix::batch_from_fn(queue, 1, 1, members.len(), |member, _, _| 4.0 - (members.start + member) as f64)?;
///     let mut status = Status::new(queue, members.len())?;
///     lapack::potrf(queue, a.view_mut().lower(), &mut status)?;
///     split.check(&status)
/// });
/// assert!(matches!(outcome, Err(Error::NotPositiveDefinite { member: 4, .. })));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Split<'g> {
    grid: &'g Grid,
    count: usize,
}

impl<'g> Split<'g> {
    /// Divides `count` members into consecutive shares, in the order of the ranks, whose sizes
    /// differ by at most one.
    pub fn new(grid: &'g Grid, count: usize) -> Self {
        Self { grid, count }
    }

    /// Returns the indices in the whole batch of this rank's members.
    pub fn members(&self) -> Range<usize> {
        self.members_of(self.grid.rank())
    }

    fn members_of(&self, rank: usize) -> Range<usize> {
        let ranks = self.grid.world().size;
        let start = |rank: usize| self.count / ranks * rank + rank.min(self.count % ranks);
        start(rank)..start(rank + 1)
    }

    /// Gives each rank its members of the batch that rank 0 passes. What the others pass is ignored.
    pub fn scatter<T: Field>(&self, whole: Option<MatRef<T>>) -> Result<Matrix<T>> {
        let grid = self.grid;
        grid.call(&format!("scatter of {} members in {}", self.count, T::PRECISION), || {
            let whole = self.batch_of_rank_zero(whole)?;
            let size = grid
                .gather(&whole.map_or([0; 2], |whole| [whole.rows(), whole.cols()]))?
                .swap_remove(0);
            let mut local =
                Matrix::batch_of_zeros(grid.queue(), size[0], size[1], self.members().len())?;
            self.transfer(whole, Some(local.view_mut()), [size[0], size[1]], Direction::Scatter)
                .map(|()| local)
        })
    }

    /// Copies each rank's members from `local` into the `whole` batch that rank 0 passes. It is the
    /// inverse of [`scatter`](Self::scatter).
    pub fn gather<T: Field>(&self, local: MatRef<T>, whole: Option<MatMut<T>>) -> Result<()> {
        let size = [local.rows(), local.cols()];
        self.grid.call(
            &format!("gather of {} members of {size:?} in {}", self.count, T::PRECISION),
            || {
                self.check_members("local", &local, size, self.members().len())?;
                let whole = self.batch_of_rank_zero(whole)?;
                whole
                    .iter()
                    .try_for_each(|whole| self.check_members("whole", whole, size, self.count))?;
                self.transfer(Some(local), whole, size, Direction::Gather)
            },
        )
    }

    /// Returns, on every rank, the error of the first member of the whole batch that failed. Each
    /// rank passes the status of its share.
    pub fn check(&self, status: &Status) -> Result<()> {
        self.grid.call(&format!("check of {} members", self.count), || {
            let (members, given) = (self.members(), status.count());
            require!(
                given == members.len(),
                "status",
                "it has {given} members, but this rank has {}",
                members.len()
            );
            status.check(self.grid.queue()).map_err(|error| error.offset_by(members.start, 0))
        })
    }

    /// Checks that an argument has `count` members of `size`, on this rank's device.
    fn check_members<T: Field, A>(
        &self,
        argument: &'static str,
        view: &tessal_core::view::View<T, A>,
        size: [usize; 2],
        count: usize,
    ) -> Result<()> {
        require!(
            view.count() == count,
            argument,
            "it has {} members, but must have {count}",
            view.count()
        );
        view.check_size(argument, self.grid.queue(), size[0], size[1])
    }

    /// Checks and returns the whole batch on rank 0, and returns `None` on the other ranks.
    fn batch_of_rank_zero<'a, T: Field, A>(
        &self,
        whole: Option<tessal_core::view::View<'a, T, A>>,
    ) -> Result<Option<tessal_core::view::View<'a, T, A>>> {
        if self.grid.rank() > 0 {
            return Ok(None);
        }
        let whole = whole.ok_or_else(|| Error::invalid("whole", "rank 0 must pass the batch"))?;
        self.check_members("whole", &whole, [whole.rows(), whole.cols()], self.count)
            .map(|()| Some(whole))
    }

    /// Copies each rank's members out of rank 0's whole batch, or into it.
    fn transfer<T: Field>(
        &self,
        from: Option<MatRef<T>>,
        mut to: Option<MatMut<T>>,
        [rows, cols]: [usize; 2],
        direction: Direction,
    ) -> Result<()> {
        let grid = self.grid;
        let largest_share = self.members_of(0).len().max(1);
        let per_message = (MESSAGE_ELEMENTS / (rows * cols).max(1)).clamp(1, largest_share);
        let mut buffer = MessageBuffer::<T>::new(grid.queue(), rows, cols * per_message)?;
        grid.communicate(|endpoint| {
            for Message { sender, sent, receiver, received } in
                self.messages(per_message, direction)
            {
                buffer.resize(rows, cols * sent.len());
                if let Some(from) = from.filter(|_| grid.rank() == sender) {
                    endpoint.compute(|queue| {
                        copy(queue, from.members(sent.clone())?, buffer.side_by_side(sent.len())?)
                    });
                }
                match grid.rank() == sender {
                    _ if sender == receiver => {}
                    true => endpoint.send(receiver, &mut buffer)?,
                    false => endpoint.receive(sender, &mut buffer)?,
                }
                if let Some(to) = to.as_mut().filter(|_| grid.rank() == receiver) {
                    endpoint.compute(|queue| {
                        copy(
                            queue,
                            buffer.side_by_side(sent.len())?.rb(),
                            to.rb_mut().members(received)?,
                        )
                    });
                }
            }
            Ok(())
        })
    }

    /// Lists, in order, the messages of a scatter or a gather in which this rank takes part.
    fn messages(&self, per_message: usize, direction: Direction) -> Vec<Message> {
        let (this_rank, mut messages) = (self.grid.rank(), Vec::new());
        for holder in (0..self.grid.world().size).filter(|&holder| [0, holder].contains(&this_rank))
        {
            let share = self.members_of(holder);
            for first in (0..share.len()).step_by(per_message) {
                let in_share = first..share.len().min(first + per_message);
                let in_whole = share.start + in_share.start..share.start + in_share.end;
                messages.push(match direction {
                    Direction::Scatter => {
                        Message { sender: 0, sent: in_whole, receiver: holder, received: in_share }
                    }
                    Direction::Gather => {
                        Message { sender: holder, sent: in_share, receiver: 0, received: in_whole }
                    }
                });
            }
        }
        messages
    }
}

/// Which way members move between rank 0's whole batch and the ranks' shares.
#[derive(Clone, Copy)]
enum Direction {
    Scatter,
    Gather,
}

/// Consecutive members that travel together, with their indices in the batch at each end.
struct Message {
    sender: usize,
    sent: Range<usize>,
    receiver: usize,
    received: Range<usize>,
}
