//! The high-level interface to dense matrices: a matrix that owns its memory, factorizations that
//! own their results and report failures as errors, and the solver that chooses its method and
//! checks its answer.

mod band;
mod band_solver;
mod cholesky;
mod eig;
mod eigh;
mod function;
mod ldl;
mod least_squares;
pub mod linalg;
mod log_det;
mod lu;
mod matrix;
mod norm;
mod pivoted_cholesky;
mod qr;
mod rhs;
pub mod solver;
mod svd;

pub use band::{BandCholesky, BandLu, BandMatrix};
pub use cholesky::Cholesky;
pub use eig::{Eig, Schur};
pub use eigh::Eigh;
pub use ldl::Ldl;
pub use least_squares::LeastSquares;
pub use log_det::LogDet;
pub use lu::Lu;
pub use matrix::Matrix;
pub use pivoted_cholesky::PivotedCholesky;
pub use qr::Qr;
pub use svd::Svd;
