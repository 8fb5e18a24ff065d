//! The everyday layer: a matrix that owns its memory, its factors, and the solver that chooses its
//! method and checks its answer.

mod factor;
mod ldl;
mod least_squares;
mod log_det;
mod matrix;
pub mod solver;
mod spectrum;

pub use factor::{Cholesky, Lu};
pub use ldl::Ldl;
pub use least_squares::{LeastSquares, Qr};
pub use log_det::LogDet;
pub use matrix::Matrix;
pub use spectrum::{Eigh, Svd};
