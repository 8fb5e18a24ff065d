//! LAPACK, in place and asynchronous, without the type letter.
//!
//! Every routine takes one matrix or a batch, only enqueues, and checks its arguments before it
//! writes: a wrong size, batch or device is an [`Error::InvalidArgument`](crate::Error). Factors
//! are stored as LAPACK stores them. Numerical failures go to a [`Status`] on the device, one for
//! each member, and scratch comes from the context's pool.

mod condition;
mod getrf;
mod getrs;
mod indices;
mod inverse;
mod norm;
mod pivots;
mod potrf;
mod status;

pub use condition::{gecon, pocon, trcon};
pub use getrf::getrf;
pub use getrs::{Transpose, getrs};
pub use inverse::{getri, potri};
pub use norm::{Norm, norm};
pub use pivots::Pivots;
pub use potrf::{potrf, potrs};
pub use status::Status;
