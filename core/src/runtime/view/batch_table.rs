//! Batches whose members lie anywhere in a buffer.

use std::fmt;
use std::marker::PhantomData;
use std::sync::OnceLock;

use super::matrix::View;
use crate::backend::{Element, Offsets};
use crate::base::{Error, Layout, Result, Scalar, host};
use crate::runtime::queue::Queue;
use crate::runtime::storage::Storage;

/// Where each member of a batch lies, in place of BLAS's array of pointers.
///
/// [`Buffer::batch`](crate::Buffer::batch) and [`batch_mut`](crate::Buffer::batch_mut) make a view
/// of it, which goes wherever a view goes, except as a scalar. One table may serve many buffers.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{BatchTable, Buffer, Layout, Queue, blas};
/// # let queue = Queue::open("cpu")?;
/// let mut buffer = Buffer::from_slice(&queue, &[1.0, 2.0, 3.0, 4.0, 5.0])?;
/// let table = BatchTable::new(&queue, Layout::column_major(2, 1), &[3, 0])?;
/// blas::scal(&queue, 10.0, buffer.batch_mut(&table)?)?;
/// assert_eq!(buffer.to_vec(&queue)?, [10.0, 20.0, 3.0, 40.0, 50.0]);
/// # Ok::<(), tessal_core::Error>(())
/// ```
pub struct BatchTable<T> {
    storage: Storage,
    offsets: Offsets,
    layout: Layout,
    /// The length that a buffer needs.
    end: usize,
    /// Whether the members share no element, which is checked when the table is first used for
    /// writing.
    disjoint: OnceLock<Result<()>>,
    element: PhantomData<T>,
}

impl<T: Scalar> BatchTable<T> {
    /// Makes the table in which member `b` has the layout `member`, moved on by `offsets[b]`
    /// elements. `member` is a single matrix. It waits for the transfer.
    pub fn new(queue: &Queue, member: Layout, offsets: &[usize]) -> Result<Self> {
        require!(member.count() == 1, "member", "it is a batch of {}", member.count());
        let (layout, most) =
            (member.with_batch(offsets.len(), 0), isize::MAX as usize / size_of::<T>());
        let (mut end, nearest) = (0, offsets.iter().copied().min().unwrap_or(0));
        let furthest = offsets.iter().copied().max().unwrap_or(0);
        require!(furthest <= most, "offsets", "{furthest} is beyond any memory");
        for offset in [nearest, furthest] {
            let moved = layout.with_offset(layout.offset.saturating_add(offset));
            moved.check_within(most)?;
            end = if layout.is_empty() { 0 } else { moved.ends()[1] as usize + 1 };
        }
        let bytes = host::collect(offsets.iter().map(|offset| offset * size_of::<T>()))?;
        let storage = queue.upload(&host::collect(bytes.iter().map(|&b| b as u64))?)?;
        host::check_available(&[(bytes.len(), size_of::<usize>())])?;
        let offsets = Offsets::new(storage.memory.clone(), bytes.into());
        Ok(Self { storage, offsets, layout, end, disjoint: OnceLock::new(), element: PhantomData })
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.layout.count()
    }

    /// Views the members in an allocation of `len` elements, after checking that they fit.
    pub(crate) fn view<'a, A>(
        &'a self,
        storage: &'a Storage,
        len: usize,
    ) -> Result<View<'a, T, A>> {
        require!(
            self.storage.context == storage.context,
            "table",
            "it belongs to another context than the buffer"
        );
        require!(
            self.end <= len,
            "table",
            "it reaches element {} of a buffer of {len}",
            self.end - 1
        );
        Ok(View::new(storage, self.layout, Element::Scalar(T::PRECISION))
            .by_table(&self.offsets, 0))
    }

    /// Checks that no two members share an element.
    pub(crate) fn check_disjoint(&self) -> Result<()> {
        self.disjoint.get_or_init(|| self.find_overlap()).clone()
    }

    fn find_overlap(&self) -> Result<()> {
        if self.layout.is_empty() {
            return Ok(());
        }
        let member = self.layout.with_batch(1, 0);
        member.check_disjoint()?;
        // Finds two members that overlap, where a member is one run from each of `starts`, and a
        // run is `len` elements that lie `step` apart.
        let meeting = |starts: &[usize], len: usize, step: usize| {
            let mut runs = Vec::new();
            for (b, bytes) in self.offsets.bytes().iter().enumerate() {
                let moved = starts.iter().map(|start| start.wrapping_add(bytes / size_of::<T>()));
                runs.extend(moved.map(|start| (start % step, start / step, b)));
            }
            runs.sort_unstable();
            let pair = runs
                .windows(2)
                .find(|pair| pair[0].0 == pair[1].0 && pair[1].1 - pair[0].1 < len)?;
            Some([pair[0].2, pair[1].2])
        };
        let [low, high] = member.ends();
        if meeting(&[0], (high - low) as usize + 1, 1).is_none() {
            return Ok(());
        }
        // Members that interleave, as the tiles of a matrix do, are compared by their longer lines.
        let lines = if member.rows() < member.cols() { member.transpose() } else { member };
        let lines = if lines.row_stride() < 0 { lines.reverse_rows() } else { lines };
        let starts = Vec::from_iter((0..lines.cols()).map(|j| lines.index(0, 0, j)));
        if let Some([first, second]) =
            meeting(&starts, lines.rows(), lines.row_stride().unsigned_abs().max(1))
        {
            let cause =
                format!("members {first} and {second} of a view for writing share an element");
            return Err(Error::invalid("table", cause));
        }
        Ok(())
    }
}

impl<T> fmt::Debug for BatchTable<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("BatchTable").field(&self.layout).finish()
    }
}
