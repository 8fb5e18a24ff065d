//! The routines of BLAS and LAPACK, with one folder for each family.
//!
//! | In a family's folder | Contents |
//! |---|---|
//! | `mod.rs` | The public functions, which are generic over the scalar and only drop its type, and the family's `FAMILY` |
//! | `driver` | The algorithms, compiled once for all precisions, with their argument checks and their typed tuning parameters |
//! | `op` | The ops that the drivers launch, each with its reference in plain loops |
//! | `launch` | The plans and tuning spaces of the portable kernels |
//! | `kernels` | The portable kernels, and the headers that only they include |
//! | `default.toml` | The default tuning of the drivers and kernels |
//!
//! A family builds only on those before it in the list in `families.rs`.

// Only the references of ops, which work on raw host memory, may opt out.
#![deny(unsafe_code)]

/// Enters a routine's tracing span for the rest of the block. The span has the device and the
/// precision.
macro_rules! span {
    ($name:literal, $queue:expr, $precision:expr) => {
        let _span = tracing::debug_span!($name, device = $queue.info().name, precision = %$precision).entered();
    };
}

pub mod auxiliary;
pub(crate) mod band;
pub(crate) mod blas1;
pub(crate) mod blas2;
pub(crate) mod blas3;
pub(crate) mod cholesky;
pub(crate) mod clients;
pub(crate) mod condition;
pub(crate) mod eigen;
pub(crate) mod elementwise;
pub(crate) mod factorization;
pub(crate) mod function;
pub(crate) mod indefinite;
pub(crate) mod least_squares;
pub(crate) mod lu;
pub mod mixed;
pub(crate) mod options;
mod parts;
pub(crate) mod qr;
pub(crate) mod recursion;
pub(crate) mod reduction;
pub(crate) mod refine;
pub(crate) mod scaling;
pub(crate) mod schur;
pub(crate) mod svd;
pub(crate) mod tridiagonal;
