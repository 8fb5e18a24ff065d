//! A batch whose members are shared out among the ranks.

use std::ops::Range;

use tessal_core::blas::copy;
use tessal_core::internal::require;
use tessal_core::internal::{check_size, shifted};
use tessal_core::lapack::Status;
use tessal_core::{Error, Field, MatMut, MatRef, Matrix, Result};

use crate::Grid;
use crate::slot::Slot;

/// The elements in a message, unless one member has more.
const PIECE: usize = 1 << 22;

/// The share of each rank in a batch, on which it then calls any routine with its own queue.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Error, Matrix, Queue, lapack::{self, Status}};
/// # use tessal_distributed::{Grid, Split};
/// # let queues = [Queue::open("cpu")?, Queue::open("cpu")?];
/// let outcome = Grid::on_devices(&queues, [1, 2], |grid| {
///     let (queue, split) = (grid.queue(), Split::new(grid, 5));
///     let own = split.members();
///     let mut a = Matrix::batch_from_fn(queue, 1, 1, own.len(), |member, _, _| 4.0 - (own.start + member) as f64)?;
///     let mut status = Status::new(queue, own.len())?;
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
    /// Equal shares of `count` members, in the order of the ranks.
    pub fn new(grid: &'g Grid, count: usize) -> Self {
        Self { grid, count }
    }

    /// This rank's members.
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
            let whole = self.on_first(whole)?;
            let size = grid
                .gather(&whole.map_or([0; 2], |whole| [whole.rows(), whole.cols()]))?
                .swap_remove(0);
            let mut own =
                Matrix::batch_of_zeros(grid.queue(), size[0], size[1], self.members().len())?;
            self.pass(whole, Some(own.view_mut()), [size[0], size[1]], true).map(|()| own)
        })
    }

    /// The inverse of [`scatter`](Self::scatter).
    pub fn gather<T: Field>(&self, own: MatRef<T>, whole: Option<MatMut<T>>) -> Result<()> {
        let size = [own.rows(), own.cols()];
        self.grid.call(
            &format!("gather of {} members of {size:?} in {}", self.count, T::PRECISION),
            || {
                self.check_members("own", &own, size, self.members().len())?;
                let whole = self.on_first(whole)?;
                whole
                    .iter()
                    .try_for_each(|whole| self.check_members("whole", whole, size, self.count))?;
                self.pass(Some(own), whole, size, false)
            },
        )
    }

    /// The error of the first member of the whole batch that failed, from each rank's status.
    pub fn check(&self, status: &Status) -> Result<()> {
        self.grid.call(&format!("check of {} members", self.count), || {
            let (own, given) = (self.members(), status.count());
            require!(
                given == own.len(),
                "status",
                "it has {given} members, but this rank has {}",
                own.len()
            );
            status.check(self.grid.queue()).map_err(|error| shifted(error, own.start, 0))
        })
    }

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
        check_size(view, argument, self.grid.queue(), size)
    }

    /// The checked batch of rank 0.
    fn on_first<'a, T: Field, A>(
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

    /// Copies each rank's members out of the whole batch, or into it.
    fn pass<T: Field>(
        &self,
        from: Option<MatRef<T>>,
        mut to: Option<MatMut<T>>,
        [rows, cols]: [usize; 2],
        outward: bool,
    ) -> Result<()> {
        let (grid, most) =
            (self.grid, (PIECE / (rows * cols).max(1)).clamp(1, self.members_of(0).len().max(1)));
        let mut slot = Slot::<T>::new(grid.queue(), rows, cols * most)?;
        grid.communicate(|rank| {
            for holder in
                (0..grid.world().size).filter(|&holder| [0, holder].contains(&grid.rank()))
            {
                let share = self.members_of(holder);
                for first in (0..share.len()).step_by(most) {
                    let own = first..share.len().min(first + most);
                    let among_all = share.start + own.start..share.start + own.end;
                    let [(sender, sent), (receiver, received)] = if outward {
                        [(0, among_all), (holder, own)]
                    } else {
                        [(holder, own), (0, among_all)]
                    };
                    slot.resize(rows, cols * sent.len());
                    if let Some(from) = from.filter(|_| grid.rank() == sender) {
                        rank.work(|queue| {
                            copy(queue, from.members(sent.clone())?, slot.side_by_side(sent.len())?)
                        });
                    }
                    match grid.rank() == sender {
                        _ if sender == receiver => {}
                        true => rank.send(receiver, &mut slot)?,
                        false => rank.receive(sender, &mut slot)?,
                    }
                    if let Some(to) = to.as_mut().filter(|_| grid.rank() == receiver) {
                        rank.work(|queue| {
                            copy(
                                queue,
                                slot.side_by_side(sent.len())?.rb(),
                                to.rb_mut().members(received)?,
                            )
                        });
                    }
                }
            }
            Ok(())
        })
    }
}
