//! Operations as data: all that a backend is ever asked to compute.
//!
//! One op stands for a family of BLAS and LAPACK routines, because transposition, conjugation,
//! triangles and batches are properties of its [`Operand`]s. In every op that a backend receives:
//!
//! - the sizes agree, and all operands have the same number of members;
//! - no output is empty, conjugated, or overlaps itself or another operand;
//! - any matrix may be a batch by [table](Operand::offsets);
//! - members have one size, except in [`Repack`] and on a device that
//!   [takes mixed ones](crate::device::Device::takes_mixed);
//! - the precision is one that the device lists.
//!
//! Each op's [`reference`](Operation::reference) defines it.
//!
//! The functions and small types beside the ops are the arithmetic that the references share, for a
//! backend on the host that wants the same results.

pub use crate::backend::{
    Access, Element, Offsets, Operand, Operation, Output, Reused, Sizes, Value, records,
};
pub use crate::base::{Divisor, add_exactly, carry, largest_part, scaled};
pub use crate::families::Op;
pub use crate::families::ops::*;
