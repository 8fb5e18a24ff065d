//! LAPACK, in place and asynchronous, without the type letter.
//!
//! Every routine takes one matrix or a batch, only enqueues, and checks its arguments before it
//! writes: a wrong size, batch or device is an [`Error::InvalidArgument`](crate::Error). Factors
//! are stored as LAPACK stores them. Numerical failures go to a [`Status`] on the device, one for
//! each member, and scratch comes from the context's pool.
//!
//! No routine waits for the device, except [`gesv_refine`], [`posv_refine`] and [`trsen`]; [`geev`],
//! [`gees`] and [`hseqr`] on large matrices; and the factorizations and eigensolvers on a
//! [hybrid](crate::Queue::with_host) queue.

pub use crate::routines::auxiliary;
pub use crate::routines::band::*;
pub use crate::routines::function::*;
pub use crate::routines::options::Transpose;
pub use crate::routines::{
    cholesky::*, condition::*, eigen::*, factorization::*, indefinite::*, least_squares::*, lu::*,
    qr::*, reduction::*, refine::*, schur::*, svd::*,
};
