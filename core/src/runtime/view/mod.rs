//! Borrowed views of matrices and batches on a device, with or without their element type.

mod batch_table;
mod coefficient;
mod compact;
mod matrix;
mod triangle;
mod untyped;

pub use batch_table::BatchTable;
pub use coefficient::Coefficient;
pub(crate) use coefficient::{AnyCoefficient, ONE, ZERO};
pub use compact::{Band, Packed};
pub use matrix::{Exclusive, MatMut, MatRef, Shared, View};
pub use triangle::{Full, Structured, TriMut, TriRef, Triangle};
pub(crate) use untyped::{AnyMut, AnyRef, AnyStructured, AnyTriMut, AnyTriRef, AnyView, Untyped};
