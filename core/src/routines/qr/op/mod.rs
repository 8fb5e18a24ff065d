//! The ops of the `qr` family, each with its reference.

mod columns;
mod geqp3;
mod geqrf;
mod ormqr;
mod reflector;

pub(crate) use columns::*;
pub use geqp3::*;
pub use geqrf::*;
pub use ormqr::*;
pub use reflector::*;
