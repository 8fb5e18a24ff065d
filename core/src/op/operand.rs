//! Matrices and scalars as a backend sees them.

use crate::device::Memory;
use crate::tuning::Shape;
use crate::view::Structure;
use crate::{Layout, Precision, c64};

/// The type of an operand's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element {
    /// A number.
    Scalar(Precision),
    /// A `u32`, in pivots and status.
    Index,
}

impl Element {
    /// The size of one element.
    pub fn bytes(self) -> usize {
        match self {
            Self::Scalar(precision) => precision.bytes(),
            Self::Index => size_of::<u32>(),
        }
    }
}

/// What an op does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads.
    Read,
    /// It writes, and may read first.
    Write,
}

/// A batch of matrices in device memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Operand {
    /// The allocation.
    pub memory: Memory,
    /// The type of the elements.
    pub element: Element,
    /// Where they lie. If there are none, the offset means nothing.
    pub layout: Layout,
    /// Whether they are conjugated as they are read. Never so for real elements.
    pub conjugated: bool,
    /// Which of them are stored. No others may be touched.
    pub structure: Structure,
}

impl Operand {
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

    /// The precision of the elements. Indices move and are cleared like `f32`.
    pub fn precision(&self) -> Precision {
        match self.element {
            Element::Scalar(precision) => precision,
            Element::Index => Precision::F32,
        }
    }

    /// The address of a member's first element, where handles are addresses.
    pub fn address(&self, member: usize) -> usize {
        let offset = self.layout.index(member, 0, 0).wrapping_mul(self.element.bytes());
        self.memory.handle().wrapping_add(offset)
    }

    /// Whether a step down a column is no longer than a step along a row. A single row or column
    /// runs along its length.
    pub fn runs_down_columns(&self) -> bool {
        let (down, along) = (self.layout.row_stride(), self.layout.col_stride());
        self.cols() == 1 || (self.rows() != 1 && down.unsigned_abs() <= along.unsigned_abs())
    }

    /// `Aᵀ`.
    pub fn transpose(&self) -> Self {
        Self {
            layout: self.layout.transpose(),
            structure: self.structure.transpose(),
            ..self.clone()
        }
    }

    /// The stored positions `(i, j)` of a member, column by column.
    pub(crate) fn stored(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.cols())
            .flat_map(|j| self.structure.stored_rows(self.rows(), j).map(move |i| (i, j)))
    }

    /// The shape of an op on this operand, with inner size `k`.
    pub(crate) fn shape(&self, k: usize) -> Shape {
        Shape::new(self.rows(), self.cols(), k, self.count())
    }
}

/// A scalar argument of an op.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// One value for all members, which the precision of the op's sums holds exactly.
    Host(c64),
    /// A 1 × 1 matrix for each member. It may be real where the op is complex.
    Device(Operand),
}

impl Value {
    pub(crate) const ZERO: Self = Self::real(0.0);
    pub(crate) const ONE: Self = Self::real(1.0);
    pub(crate) const MINUS_ONE: Self = Self::real(-1.0);

    const fn real(value: f64) -> Self {
        Self::Host(c64::new(value, 0.0))
    }

    /// Whether the host knows it to equal `value`.
    pub(crate) fn is(&self, value: f64) -> bool {
        matches!(self, Self::Host(own) if *own == value.into())
    }

    pub(crate) fn operand(&mut self) -> Option<(&mut Operand, Access)> {
        match self {
            Self::Host(_) => None,
            Self::Device(operand) => Some((operand, Access::Read)),
        }
    }
}
