//! The arguments of a call as the host describes them, and one member of its answer.

mod answer;
mod argument;

pub use answer::{Answer, Output, same};
pub use argument::{Argument, Degree, INVERSE, LINEAR, ROOT, UNSCALED};
use tessal_core::lapack::BlockPivot;

/// What a search of an empty column finds.
pub const NO_POSITION: usize = usize::MAX;

/// One less than LAPACK's `ipiv`, like any other pivot.
pub fn block_index(pivot: BlockPivot) -> usize {
    match pivot {
        BlockPivot::Single(row) => row,
        BlockPivot::Double(row) => !(row + 1),
    }
}

/// The inverse of [`block_index`].
pub fn block_pivot(index: usize) -> BlockPivot {
    if index as isize >= 0 {
        BlockPivot::Single(index)
    } else {
        BlockPivot::Double((!index).wrapping_sub(1))
    }
}

/// The integers of a call. Those that it reads are given for each member in turn.
#[derive(Clone)]
pub enum Indices {
    None,
    /// It writes this many pivots for each member.
    NewPivots(usize),
    /// It reads pivots, of this order.
    Pivots(usize, Vec<usize>),
    /// It writes the pivots of Bunch and Kaufman for this order, each as its [`block_index`].
    NewBlockPivots(usize),
    /// It reads them.
    BlockPivots(usize, Vec<usize>),
    /// It writes three counts for each member, and may read such pivots.
    Inertia(Option<Box<Indices>>),
    /// It writes a rank for each member, and takes room for this many pivots.
    Rank(usize),
    /// It gives the host a number for each member.
    Found,
    /// It says for each member whether it fell back, and if so writes this many pivots.
    Refined(usize),
    /// It writes this many positions for each member.
    Positions(usize),
    /// It reads the first `count` members, each of `len` indices.
    Selection {
        len: usize,
        count: usize,
        indices: Vec<usize>,
    },
}

impl Indices {
    /// Those that the call reads.
    pub fn given(&self) -> &[usize] {
        match self {
            Self::Pivots(_, indices)
            | Self::BlockPivots(_, indices)
            | Self::Selection { indices, .. } => indices,
            _ => &[],
        }
    }
}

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

    /// The same with `change` made to each argument.
    pub fn map(&self, change: impl Fn(&Argument) -> Argument) -> Self {
        let arguments = self.arguments.iter().map(change).collect();
        Self { arguments, indices: self.indices.clone() }
    }
}
