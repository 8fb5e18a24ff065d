//! A problem: the arguments of a call as the host describes them. An [`Answer`] is what the call
//! made of one member.

mod answer;
mod argument;

pub use answer::{Answer, Output, same};
pub use argument::{Argument, Degree, INVERSE, LINEAR, ROOT, UNSCALED};
use tessal_core::lapack::BlockPivot;

/// The position that a search of an empty column finds.
pub const NO_POSITION: usize = usize::MAX;

/// Encodes a pivot of Bunch and Kaufman as one less than LAPACK's `ipiv`, like any other pivot.
pub fn block_index(pivot: BlockPivot) -> usize {
    match pivot {
        BlockPivot::Single(row) => row,
        BlockPivot::Double(row) => !(row + 1),
    }
}

/// Decodes what [`block_index`] encoded.
pub fn block_pivot(index: usize) -> BlockPivot {
    if index as isize >= 0 {
        BlockPivot::Single(index)
    } else {
        BlockPivot::Double((!index).wrapping_sub(1))
    }
}

/// The integer arguments of a call. Any that it reads are listed for each member in turn.
#[derive(Clone)]
pub enum Indices {
    None,
    /// The call writes this many pivots for each member.
    NewPivots(usize),
    /// The call reads pivots, for matrices of this order.
    Pivots(usize, Vec<usize>),
    /// The call writes the pivots of Bunch and Kaufman for this order, each as its [`block_index`].
    NewBlockPivots(usize),
    /// The call reads the pivots of Bunch and Kaufman for this order.
    BlockPivots(usize, Vec<usize>),
    /// The call writes three counts for each member, and may read block pivots.
    Inertia(Option<Box<Indices>>),
    /// The call writes a rank or a count for each member, and needs storage for this many pivots.
    Ranks(usize),
    /// The call gives the host a number for each member.
    Found,
    /// The call says for each member whether it fell back, and if so writes this many pivots.
    Refined(usize),
    /// The call writes this many positions for each member.
    Positions(usize),
    /// The call reads a selection of `count` members, each of `len` indices.
    Selection {
        len: usize,
        count: usize,
        indices: Vec<usize>,
    },
}

impl Indices {
    /// The indices that the call reads.
    pub fn given(&self) -> &[usize] {
        match self {
            Self::Pivots(_, indices)
            | Self::BlockPivots(_, indices)
            | Self::Selection { indices, .. } => indices,
            _ => &[],
        }
    }
}

/// The arguments of one call, in the order of the routine's signature.
#[derive(Clone)]
pub struct Problem {
    pub arguments: Vec<Argument>,
    pub indices: Indices,
}

impl Problem {
    pub fn new(arguments: impl Into<Vec<Argument>>) -> Self {
        Self { arguments: arguments.into(), indices: Indices::None }
    }

    /// The arguments that are written.
    pub fn outputs(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.is_output)
    }

    /// Returns the problem with `change` made to each argument.
    pub fn map(&self, change: impl Fn(&Argument) -> Argument) -> Self {
        let arguments = self.arguments.iter().map(change).collect();
        Self { arguments, indices: self.indices.clone() }
    }
}
