//! LAPACK on distributed matrices, with the meaning and the storage of factors that [`tessal_core::lapack`] gives it.
//!
//! Pivots, `tau` and eigenvalues are on the host, whole on every rank. A numerical failure is an error.

mod band;
mod condition;
mod failures;
mod geqrf;
mod getrf;
mod heevd;
mod hegvd;
mod interchanges;
mod norm;
mod ormqr;
mod potrf;
mod real;
mod reflectors;
mod scaling;
mod tsqr;

pub use condition::{gecon, pocon, trcon};
pub use geqrf::{gels, geqrf, geqrs};
pub use getrf::{gesv, getrf, getrs};
pub use heevd::heevd;
pub use hegvd::{hegst, hegvd};
pub use norm::norm;
pub use ormqr::ormqr;
pub use potrf::{posv, potrf, potrs};
pub use real::{syevd, sygst, sygvd};
