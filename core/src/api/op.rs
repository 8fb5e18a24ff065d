//! Operations as data: all that a backend is ever asked to compute.
//!
//! One op stands for several BLAS and LAPACK routines, because transposition, conjugation,
//! triangles and batches are properties of its [`Operand`]s. An op does the same to each member of
//! its batch, and its [`reference`](Operation::reference) defines it in plain loops. It only reads
//! a field of type [`Operand`], and may overwrite one of type [`Output`].
//!
//! # What a backend can rely on
//!
//! In every op that a backend receives:
//!
//! - the sizes agree, and all operands have the same number of members;
//! - no output is empty, conjugated, or overlaps itself or another operand;
//! - any matrix may be a batch by [table](Operand::offsets);
//! - members have one size, except in [`Repack`] and on a device that [takes mixed
//!   ones](crate::device::Device::takes_mixed);
//! - the precision is one that the device lists.
//!
//! # Words in the ops' documentation
//!
//! | Word | Meaning |
//! |---|---|
//! | general | Every element is stored: [`Structure::General`](crate::view::Structure::General) |
//! | any storage | Full, [band](crate::Layout::band) or [packed](crate::Layout::growth) storage |
//! | halves | `f16` and `bf16`, whose sums are formed in `f32` |
//! | indices | Elements of type `u32`: [`Element::Index`] |
//! | positions | Elements of type `u64`: [`Element::Position`] |
//! | status | LAPACK's `info`, as one index: 0, one more than the first pivot that failed, [`NOT_FINITE`] or [`NOT_CONVERGED`] |
//! | fused | The op is a whole routine for a batch of small matrices, and not one step of a blocked driver |
//!
//! Rows, columns and pivots count from 0 unless an op says otherwise. Tuning tables call an op by
//! its name in snake case, again unless it says otherwise.
//!
//! The functions and small types beside the ops are the arithmetic that the references share, for a
//! backend on the host that wants the same results.

pub use crate::backend::{
    Access, Element, Offsets, Operand, Operation, Output, Reused, Sizes, Value, records,
};
pub use crate::base::{Divisor, add_exactly, carry, largest_part, scaled};
pub use crate::families::Op;
pub use crate::families::ops::*;
