//! Matrices and scalars as a backend sees them.

use std::ops::{Deref, Range};
use std::sync::Arc;

use super::memory::Memory;
use super::offsets::Offsets;
use super::sizes::Sizes;
use super::tuning::Shape;
use crate::base::{Layout, Precision, Result, Structure, c64};

/// The type of an operand's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element {
    /// A real or complex number of some precision.
    Scalar(Precision),
    /// A `u32`, as in pivots and a status.
    Index,
    /// A `u64`, which can number the elements of any vector.
    Position,
}

impl Element {
    /// The precision of a number. Integers count as `f32`, which has the size of an index, so that
    /// the kernel which fills `f32` clears indices.
    pub fn precision(self) -> Precision {
        match self {
            Self::Scalar(precision) => precision,
            Self::Index | Self::Position => Precision::F32,
        }
    }

    /// The size of one element in bytes.
    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::Scalar(precision) => precision.bytes(),
            Self::Index => size_of::<u32>(),
            Self::Position => size_of::<u64>(),
        }
    }
}

/// What an op does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The op only reads the operand.
    Read,
    /// The op writes the operand, and may read it first.
    Write,
}

/// A matrix or a batch of matrices in device memory, as an op refers to it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Operand {
    /// The allocation that holds the elements.
    pub memory: Memory,
    /// The type of the elements.
    pub element: Element,
    /// Where the elements lie in the allocation. If there are none, the offset means nothing. The
    /// storage is [band](Layout::band) or [packed](Layout::growth) only where an op allows that.
    pub layout: Layout,
    /// Whether the elements are conjugated as they are read. It is never set for real elements.
    pub conjugated: bool,
    /// Which elements are stored. No others may be touched.
    pub structure: Structure,
    /// In a batch by table, the offset that is added for each member. The batch stride is then 0.
    pub offsets: Option<Offsets>,
    /// In a mixed batch, the place and the size of each member.
    pub sizes: Option<Arc<Sizes>>,
}

// A derived copy would be inlined, with three reference counts, for each field of each op.
impl Clone for Operand {
    #[inline(never)]
    fn clone(&self) -> Self {
        let (memory, offsets, sizes) =
            (self.memory.clone(), self.offsets.clone(), self.sizes.clone());
        Self { memory, offsets, sizes, ..*self }
    }
}

impl Operand {
    /// A general operand that is not conjugated.
    pub(crate) fn new(memory: Memory, element: Element, layout: Layout) -> Self {
        let structure = Structure::General;
        Self { memory, element, layout, conjugated: false, structure, offsets: None, sizes: None }
    }

    /// The operand with another layout in the same allocation.
    #[inline(never)]
    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        Self { layout, ..self.clone() }
    }

    /// The operand with another structure.
    pub(crate) fn with_structure(self, structure: Structure) -> Self {
        Self { structure, ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.layout.rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.layout.cols()
    }

    /// The number of members in the batch.
    pub fn count(&self) -> usize {
        self.layout.count()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// The precision of the elements, as [`Element::precision`] gives it.
    pub fn precision(&self) -> Precision {
        self.element.precision()
    }

    /// The index in the allocation of element `(row, col)` of a member.
    #[inline]
    pub fn index(&self, member: usize, row: usize, col: usize) -> usize {
        let moved = |offsets: &Offsets| offsets.bytes()[member] / self.element.bytes();
        self.layout.index(member, row, col).wrapping_add(self.offsets.as_ref().map_or(0, moved))
    }

    /// The address of a member's first element, where handles are addresses.
    #[inline]
    pub fn address(&self, member: usize) -> usize {
        let moved = self.offsets.as_ref().map_or(0, |offsets| offsets.bytes()[member]);
        let offset = self.layout.index(member, 0, 0).wrapping_mul(self.element.bytes());
        self.memory.handle().wrapping_add(offset).wrapping_add(moved)
    }

    /// Whether a step down a column is no longer than a step along a row. A single row or column
    /// runs along its length.
    #[inline]
    pub fn runs_down_columns(&self) -> bool {
        let (down, along) = (self.layout.row_stride(), self.layout.col_stride());
        let nearer = match self.layout.growth() {
            [0, 0] => down.unsigned_abs() <= along.unsigned_abs(),
            [growth_down, _] => growth_down == 0,
        };
        self.cols() == 1 || (self.rows() != 1 && nearer)
    }

    /// The stored rows of a column, which are those of its structure that are within any band.
    #[inline]
    pub fn stored_rows(&self, col: usize) -> Range<usize> {
        let rows = self.structure.stored_rows(self.rows(), col);
        let Some([below, above]) = self.layout.band() else { return rows };
        let end = rows.end.min(col + below + 1);
        rows.start.max(col.saturating_sub(above)).min(end)..end
    }

    /// The transpose `Aᵀ`, over the same memory.
    #[inline(never)]
    pub fn transpose(&self) -> Self {
        Self {
            layout: self.layout.transpose(),
            structure: self.structure.transpose(),
            ..self.clone()
        }
    }

    /// One member as a single matrix at its true size, with no table of offsets or sizes.
    #[inline(never)]
    pub fn member(&self, member: usize) -> Self {
        let layout = match &self.sizes {
            Some(sizes) => {
                let stored = sizes.layout(member, self.element.bytes());
                let moved = stored.with_offset(stored.offset().wrapping_add(self.layout.offset()));
                if self.layout.row_stride() == 1 { moved } else { moved.transpose() }
            }
            None => self.layout.with_offset(self.index(member, 0, 0)).with_batch(1, 0),
        };
        Self { layout, offsets: None, sizes: None, ..self.clone() }
    }

    /// A part of the batch, or an error if it has no such members.
    #[inline(never)]
    pub fn members(&self, members: Range<usize>) -> Result<Self> {
        Ok(Self {
            offsets: self
                .offsets
                .as_ref()
                .map(|offsets| offsets.part(offsets.first() + members.start, members.len())),
            sizes: self.sizes.as_ref().map(|sizes| Arc::new(sizes.part(&members))),
            layout: self.layout.members(members)?,
            ..self.clone()
        })
    }

    /// The stored positions `(i, j)` of a member, column by column.
    pub(crate) fn stored(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.cols()).flat_map(|j| self.stored_rows(j).map(move |i| (i, j)))
    }

    /// The most elements of a row that can be other than zero: the width of a band, or else the
    /// number of columns.
    pub(crate) fn width(&self) -> usize {
        let Some([below, above]) = self.layout.band() else { return self.cols() };
        ((below + above) * (1 + usize::from(self.structure.is_mirrored())) + 1).min(self.cols())
    }

    /// The complex conjugate.
    pub(crate) fn conjugate(self) -> Self {
        Self { conjugated: self.precision().is_complex() && !self.conjugated, ..self }
    }

    /// The shape of an op on this operand, with inner size `k`.
    pub(crate) fn shape(&self, k: usize) -> Shape {
        Shape::new(self.rows(), self.cols(), k, self.count())
    }
}

/// An operand that an op writes. It dereferences to its [`Operand`].
///
/// A driver can make one only from a mutable view, so the borrow checker proves that a routine
/// writes nothing that it was given for reading.
#[derive(Clone, Debug)]
pub struct Output(Operand);

impl Output {
    /// Declares an operand to be writable. Drivers, which have no `unsafe` code, cannot call this.
    ///
    /// # Safety
    /// The caller has exclusive access to the operand's elements.
    pub(crate) unsafe fn assume_exclusive(operand: Operand) -> Self {
        Self(operand)
    }

    /// Derives another output from this one, such as its transpose or some of its members. `part`
    /// must keep to the elements that it is given.
    ///
    /// # Panics
    /// If `part` returns an operand in another allocation.
    pub fn map(&self, part: impl FnOnce(&Operand) -> Operand) -> Self {
        let operand = part(&self.0);
        assert_eq!(operand.memory.handle(), self.memory.handle());
        Self(operand)
    }

    /// The output with another layout, which must keep to the same elements.
    #[inline(never)]
    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        Self(self.0.with_layout(layout))
    }

    /// The output with another structure.
    pub(crate) fn with_structure(self, structure: Structure) -> Self {
        Self(self.0.with_structure(structure))
    }

    /// The elements as an input to another op.
    pub(crate) fn to_input(&self) -> Operand {
        self.0.clone()
    }

    /// The entry for `Operation::operands`. An op with several steps only reads some outputs in
    /// some of them.
    pub(crate) fn listed_as(&mut self, access: Access) -> (&mut Operand, Access) {
        (&mut self.0, access)
    }
}

impl Deref for Output {
    type Target = Operand;

    fn deref(&self) -> &Operand {
        &self.0
    }
}

/// A scalar argument of an op, such as `α`, on the host or on the device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// One value for all members. The precision in which the op forms its sums holds it exactly.
    Host(c64),
    /// A 1 × 1 matrix for each member, a constant stride apart. It may be real where the op is
    /// complex.
    Device(Operand),
}

impl Value {
    pub(crate) const ZERO: Self = Self::real(0.0);
    pub(crate) const ONE: Self = Self::real(1.0);
    pub(crate) const MINUS_ONE: Self = Self::real(-1.0);

    const fn real(value: f64) -> Self {
        Self::Host(c64::new(value, 0.0))
    }

    /// The complex conjugate.
    pub(crate) fn conjugate(self) -> Self {
        match self {
            Self::Host(value) => Self::Host(value.conj()),
            Self::Device(operand) => Self::Device(operand.conjugate()),
        }
    }

    /// Whether the scalar is on the host and equals `value`.
    pub(crate) fn is(&self, value: f64) -> bool {
        matches!(self, Self::Host(known) if *known == value.into())
    }

    /// The entry for `Operation::operands`, if the scalar is on the device.
    pub(crate) fn operand(&mut self) -> Option<(&mut Operand, Access)> {
        match self {
            Self::Host(_) => None,
            Self::Device(operand) => Some((operand, Access::Read)),
        }
    }
}

/// Lists an op's inputs, outputs and scalars as `Operation::operands` must.
#[inline(never)]
pub(crate) fn list_operands<'a>(
    inputs: impl IntoIterator<Item = &'a mut Operand>,
    outputs: impl IntoIterator<Item = &'a mut Output>,
    values: impl IntoIterator<Item = &'a mut Value>,
) -> Vec<(&'a mut Operand, Access)> {
    let mut all = Vec::with_capacity(8);
    all.extend(inputs.into_iter().map(|operand| (operand, Access::Read)));
    all.extend(outputs.into_iter().map(|output| output.listed_as(Access::Write)));
    all.extend(values.into_iter().filter_map(Value::operand));
    all
}
