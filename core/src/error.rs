//! The one error type.

use crate::Precision;

/// The result of a call to Tessal.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Indices count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument was refused. Nothing has been written.
    #[error("invalid argument `{argument}`: {cause}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The argument's name in the routine's signature.
        argument: &'static str,
        /// What is wrong with it.
        cause: String,
    },
    /// LU met a pivot that is exactly zero.
    #[error("matrix {member} is singular: pivot {pivot} is zero (counting from 0)")]
    #[non_exhaustive]
    Singular {
        /// The first member of the batch that failed.
        member: usize,
        /// Its first zero pivot.
        pivot: usize,
    },
    /// Cholesky met a pivot that is negative, zero or NaN.
    #[error(
        "matrix {member} is not positive definite: pivot {pivot} is not positive (counting from 0)"
    )]
    #[non_exhaustive]
    NotPositiveDefinite {
        /// The first member of the batch that failed.
        member: usize,
        /// The pivot at which it failed.
        pivot: usize,
    },
    /// A matrix holds NaN or an infinity.
    #[error("matrix {member} holds NaN or an infinity")]
    #[non_exhaustive]
    NotFinite {
        /// The first such member of the batch.
        member: usize,
    },
    /// An iteration for eigenvalues or singular values gave up on a finite matrix.
    #[error("the iteration for the values of matrix {member} did not converge")]
    #[non_exhaustive]
    NotConverged {
        /// The first such member of the batch.
        member: usize,
    },
    /// A solver that checks its answer has found none that is right.
    #[error("matrix {member} has no accurate solution in this precision: {cause}")]
    #[non_exhaustive]
    Inaccurate {
        /// The first such member of the batch.
        member: usize,
        /// What is wrong with the best solution that was found.
        cause: &'static str,
    },
    /// The device cannot compute in this precision.
    #[error("{device} does not support {precision}")]
    #[non_exhaustive]
    UnsupportedPrecision {
        /// The device's name.
        device: String,
        /// The precision that it lacks.
        precision: Precision,
    },
    /// An allocation failed. The queue is still usable.
    #[error("out of memory: could not allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the request.
        bytes: usize,
    },
    /// No backend of this build has such a name.
    #[error("unknown device `{name}`: {expected}")]
    #[non_exhaustive]
    UnknownDevice {
        /// The name that was asked for.
        name: String,
        /// What would have been accepted.
        expected: String,
    },
    /// A device is absent, or its driver or compiler failed.
    #[error("{message}")]
    #[non_exhaustive]
    Device {
        /// The cause and, where one is known, the remedy.
        message: String,
    },
    /// A tuning table is malformed.
    #[error("invalid tuning table: {cause}")]
    #[non_exhaustive]
    Tuning {
        /// The place and the fault.
        cause: String,
    },
}

impl Error {
    /// A backend's report of a missing or failing device.
    pub fn device(message: impl Into<String>) -> Self {
        Self::Device { message: message.into() }
    }

    /// A backend's report of a failed allocation.
    pub fn out_of_memory(bytes: usize) -> Self {
        Self::OutOfMemory { bytes }
    }

    /// The refusal of an argument, by a binding or a backend.
    pub fn invalid(argument: &'static str, cause: impl Into<String>) -> Self {
        Self::InvalidArgument { argument, cause: cause.into() }
    }
}

/// Returns [`Error::InvalidArgument`] unless the condition holds.
#[doc(hidden)]
#[macro_export]
macro_rules! __require {
    ($condition:expr, $argument:expr, $($cause:tt)+) => {
        if !$condition {
            return Err($crate::Error::invalid($argument, format!($($cause)+)));
        }
    };
}
pub use __require as require;
