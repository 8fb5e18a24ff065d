//! The ways in which an operand can lie in its buffer.

use proptest::prelude::*;
use proptest::sample::select;
use tessal_core::Layout;

/// This many elements of any precision fill a whole number of 16-byte lines.
const ALIGNED: usize = 8;

/// How an operand lies in its buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub spacing: Spacing,
    /// Whether it is stored by rows, as a transposed view also is.
    pub by_rows: bool,
    /// The strides that are negative: bits 0, 1 and 2 for rows, columns and members.
    pub reversed: u8,
    /// Whether an input is stored conjugated, and read through a conjugating view.
    pub conjugated: bool,
    /// Whether an input has one member, which serves the whole batch. With an offset table it has
    /// two, which repeat.
    pub broadcast: bool,
    /// Whether the batch is given by an offset table, with its members out of order.
    pub tabled: bool,
}

/// The strides and padding of an operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spacing {
    /// No gaps.
    Packed,
    /// Padded, with every column and member on a 16-byte boundary.
    Aligned,
    /// Padded, with an odd offset and leading dimension.
    Odd,
    /// No stride is one.
    Strided,
    /// The members are the fastest axis.
    Interleaved,
}

impl Place {
    pub const PACKED: Self = Self::new(Spacing::Packed, false);
    pub const ALIGNED: Self = Self::new(Spacing::Aligned, false);
    pub const ODD: Self = Self::new(Spacing::Odd, false);
    pub const ROWS: Self = Self::new(Spacing::Aligned, true);
    pub const STRIDED: Self = Self::new(Spacing::Strided, false);
    pub const TABLED: Self = Self { tabled: true, ..Self::ODD };

    pub const fn new(spacing: Spacing, by_rows: bool) -> Self {
        Self { spacing, by_rows, reversed: 0, conjugated: false, broadcast: false, tabled: false }
    }

    /// Returns the place with its rows reversed, which BLAS calls a negative increment.
    pub const fn backwards(self) -> Self {
        Self { reversed: 1, ..self }
    }

    pub fn any() -> BoxedStrategy<Self> {
        use Spacing::*;
        let spacing = select(&[Packed, Aligned, Aligned, Aligned, Odd, Odd, Strided, Interleaved]);
        let reversed = prop_oneof![4 => Just(0), 1 => 1..8u8];
        let [broadcast, tabled] = [0.25, 0.12].map(prop::bool::weighted);
        (spacing, any::<bool>(), reversed, any::<bool>(), broadcast, tabled)
            .prop_map(|(spacing, by_rows, reversed, conjugated, broadcast, tabled)| Self {
                spacing,
                by_rows,
                reversed,
                conjugated,
                broadcast,
                tabled,
            })
            .boxed()
    }

    /// Returns the layout of a batch, and the length of a buffer that has a guard zone at each end.
    pub fn guarded(self, rows: usize, cols: usize, count: usize) -> (Layout, usize) {
        let (inner, outer) = if self.by_rows { (cols, rows) } else { (rows, cols) };
        let (step, line, gap) = match self.spacing {
            Spacing::Packed => (1, inner, 0),
            Spacing::Aligned => (1, (inner + 1).next_multiple_of(ALIGNED), ALIGNED),
            Spacing::Odd => (1, (inner + 1) | 1, 3),
            Spacing::Strided => (2, 2 * inner + 3, 1),
            Spacing::Interleaved => (count, count * inner, 0),
        };
        let (apart, span) = match self.spacing {
            Spacing::Interleaved => (1, line * outer),
            _ => (line * outer + gap, (line * outer + gap) * count),
        };
        // One line too many or too few lands in a guard zone.
        let guard =
            (line + 64).next_multiple_of(ALIGNED) + usize::from(self.spacing == Spacing::Odd);
        let flipped = |axis: u8| self.reversed >> axis & 1 == 1;
        let (first, apart) = match flipped(2) {
            true => (guard + count.saturating_sub(1) * apart, -(apart as isize)),
            false => (guard, apart as isize),
        };
        let layout = Layout::strided(inner, outer, step as isize, line as isize);
        let layout = layout.with_offset(first).with_batch(count, apart);
        let layout = if self.by_rows { layout.transpose() } else { layout };
        let layout = if flipped(0) { layout.reverse_rows() } else { layout };
        (if flipped(1) { layout.reverse_cols() } else { layout }, span + 2 * guard)
    }
}
