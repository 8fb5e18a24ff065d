//! The table that says where the members of a mixed batch lie.

use std::fmt;
use std::marker::PhantomData;
use std::sync::OnceLock;

use super::members::Members;
use super::view::{Batch, BatchMut, BatchRef};
use crate::backend::Member;
use crate::base::{Error, Layout, Result, Scalar, host};
use crate::runtime::{Buffer, Queue};

/// Where each member of a mixed batch lies, and what size it has. One table may serve many buffers
/// and calls.
pub struct Table<T> {
    pub(super) members: Members,
    /// The length that a buffer needs.
    end: usize,
    /// Whether the members share no element, which is checked when the table is first used for
    /// writing.
    disjoint: OnceLock<Result<()>>,
    element: PhantomData<T>,
}

impl<T: Scalar> Table<T> {
    /// Makes a table with a member for each layout, which must be one column-major matrix with any
    /// leading dimension. Members that are stored by rows are the [transposes](Batch::transpose) of
    /// such. It waits for the transfer.
    pub fn new(queue: &Queue, layouts: &[Layout]) -> Result<Self> {
        require!(u32::try_from(layouts.len()).is_ok(), "layouts", "there are over {}", u32::MAX);
        let (mut all, mut end) = (Vec::with_capacity(layouts.len()), 0);
        for (index, layout) in layouts.iter().enumerate() {
            let (rows, cols) = (layout.rows(), layout.cols());
            let leading = if cols > 1 && rows > 0 { layout.col_stride() } else { rows as isize };
            let is_by_columns = (rows <= 1 || layout.row_stride() == 1) && leading >= rows as isize;
            require!(
                layout.count() == 1,
                "layouts",
                "member {index} is a batch of {}",
                layout.count()
            );
            require!(is_by_columns, "layouts", "member {index} is not stored by columns");
            require!(
                rows.max(cols) < 1 << 30,
                "layouts",
                "member {index} is {rows} × {cols}, not under 2^30"
            );
            layout.check_within(isize::MAX as usize / size_of::<T>())?;
            let offset = if layout.is_empty() { 0 } else { layout.offset() };
            end = end.max(if layout.is_empty() { 0 } else { layout.ends()[1] as usize + 1 });
            let [bytes, rows, cols, leading] =
                [offset * size_of::<T>(), rows, cols, leading as usize].map(|word| word as u64);
            all.push(Member { bytes, rows, cols, leading });
        }
        let members = Members::new(queue, all)?;
        Ok(Self { members, end, disjoint: OnceLock::new(), element: PhantomData })
    }

    /// Makes a table of column-major members with these rows and columns, one after the other with
    /// no gaps. It waits for the transfer.
    pub fn packed(queue: &Queue, sizes: &[[usize; 2]]) -> Result<Self> {
        let mut end = 0usize;
        let layout = |&[rows, cols]: &[usize; 2]| {
            let start = end;
            end = end.saturating_add(rows.saturating_mul(cols));
            Layout::column_major(rows, cols).with_offset(start)
        };
        Self::new(queue, &host::collect(sizes.iter().map(layout))?)
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.members.all.on_host.len()
    }

    /// The number of elements that a buffer needs to hold all members.
    pub fn span(&self) -> usize {
        self.end
    }

    /// Each member's layout, with which [`Buffer::view`] gives it alone.
    pub fn layouts(&self) -> impl ExactSizeIterator<Item = Layout> {
        self.members.all.on_host.iter().map(|member| member.layout(size_of::<T>()))
    }

    /// Views the members in a buffer, for reading. They may overlap.
    pub fn view<'a>(&'a self, buffer: &'a Buffer<T>) -> Result<BatchRef<'a, T>> {
        self.checked(buffer)
    }

    /// Views the members in a buffer, for writing. They may share no element.
    pub fn view_mut<'a>(&'a self, buffer: &'a mut Buffer<T>) -> Result<BatchMut<'a, T>> {
        let batch = self.checked(buffer)?;
        self.disjoint.get_or_init(|| self.find_overlap()).clone().map(|()| batch)
    }

    fn checked<'a, A>(&'a self, buffer: &'a Buffer<T>) -> Result<Batch<'a, T, A>> {
        let (storage, end, len) = (buffer.storage(), self.end, buffer.len());
        let is_same_context = self.members.all.on_device.context == storage.context;
        require!(is_same_context, "table", "it belongs to another context than the buffer");
        require!(end <= len, "table", "it reaches element {} of a buffer of {len}", end - 1);
        Ok(Batch::new(storage, &self.members, T::PRECISION))
    }

    fn find_overlap(&self) -> Result<()> {
        let filled = || self.layouts().enumerate().filter(|(_, layout)| !layout.is_empty());
        // Finds two members that overlap. Each run is a start, an end and the number of its member.
        let meeting = |mut runs: Vec<[usize; 3]>| {
            runs.sort_unstable();
            runs.windows(2)
                .find(|pair| pair[1][0] < pair[0][1])
                .map(|pair| [pair[0][2], pair[1][2]])
        };
        let spans =
            filled().map(|(index, layout)| [layout.offset(), layout.ends()[1] as usize + 1, index]);
        // Members that interleave, as the blocks of a matrix do, are compared by their columns.
        let columns = filled().flat_map(|(index, layout)| {
            (0..layout.cols())
                .map(move |j| [layout.index(0, 0, j), layout.index(0, layout.rows(), j), index])
        });
        match meeting(spans.collect()).and_then(|_| meeting(columns.collect())) {
            Some([first, second]) => Err(Error::invalid(
                "table",
                format!("members {first} and {second} of a view for writing share an element"),
            )),
            None => Ok(()),
        }
    }
}

impl<T> fmt::Debug for Table<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "Table({} members in {} classes)",
            self.members.all.on_host.len(),
            self.members.classes.len()
        )
    }
}
