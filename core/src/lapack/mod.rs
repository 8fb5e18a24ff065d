//! LAPACK, in place and asynchronous, without the type letter.
//!
//! Every routine takes one matrix or a batch, only enqueues, and checks its arguments before it
//! writes: a wrong size, batch or device is an [`Error::InvalidArgument`](crate::Error). Factors
//! are stored as LAPACK stores them. Numerical failures go to a [`Status`] on the device, one for
//! each member, and scratch comes from the context's pool.
//!
//! Only [`gesv_refine`] and [`posv_refine`] wait, and the factorizations and eigensolvers on a
//! [hybrid](crate::Queue::with_host) queue.

mod aasen;
mod block_pivots;
pub(crate) mod columns;
mod condition;
pub(crate) mod conditioning;
mod counts;
mod default_rank;
pub(crate) mod equilibrate;
pub(crate) mod fused;
mod getrf;
mod getrs;
mod hybrid;
mod indices;
mod inertia;
pub(crate) mod internal;
mod inverse;
mod norm;
mod parts;
mod pivots;
pub(crate) mod pointwise;
mod potrf;
mod qr;
mod range;
mod real;
mod reduce;
mod refine;
mod row_choice;
mod sizes;
mod spectral;
mod status;
mod symmetry;
mod sytrf;
mod sytrs;
mod trailing;
mod unpivoted;

pub use aasen::{hetrf_aa, hetrs_aa, sytrf_aa, sytrs_aa};
pub use block_pivots::{BlockPivot, BlockPivots};
pub(crate) use condition::estimate as estimate_condition;
pub use condition::{gecon, pocon, trcon};
pub use counts::{Counts, Ranks};
pub use getrf::{getrf, getrf_nopiv};
pub use getrs::{Transpose, gesv, getrs, getrs_nopiv};
pub use inertia::{Inertia, Inertias, inertia};
pub use inverse::{getri, potri};
pub(crate) use norm::largest_part;
pub use norm::{Norm, norm};
pub use pivots::Pivots;
pub use potrf::{posv, potrf, potrs};
pub use qr::{
    ColumnPivoting, gelqf, gels, gelsy, geqlf, geqp3, geqrf, orglq, orgql, orgqr, ormlq, ormql,
    ormqr,
};
pub(crate) use qr::{Levels, RowSpace, geqrf_staircase, least_norm, least_squares};
pub use real::{syevd, sygst, sygvd, sytrd};
pub use reduce::{
    BidiagonalFactor, Stages, gebrd, gehrd, hetrd, orgbr, orghr, orgtr, ormbr, ormhr, ormtr,
};
pub use refine::{Correction, Fallback, Refined, Refinement, Updates, gesv_refine, posv_refine};
pub(crate) use sizes::padded;
pub(crate) use spectral::truncate;
pub use spectral::{
    Eigenpairs, Pencil, Triplets, bdsdc, gelsd, gesdd, gesdd as gesvd, heevd, hegst, hegvd, pinv,
    stedc,
};
pub use status::Status;
pub(crate) use status::{indefinite, singular};
pub use sytrf::{hetrf, sytrf};
pub use sytrs::{hecon, hetrs, sycon, sytrs};
pub use unpivoted::{hetrf_nopiv, hetrs_nopiv, sytrf_nopiv, sytrs_nopiv};
