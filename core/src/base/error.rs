//! The error type of every call to Tessal.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::Mutex;

use serde::{Deserialize, Deserializer, Serialize};

use super::lock::lock;
use super::precision::Precision;

/// The result of a call to Tessal.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Text that is fixed in the source. The alias keeps serde from trying to borrow it from its input.
type FixedText = &'static str;

/// Why a call failed. Indices count from 0.
///
/// An error can be sent to another process of the same program through serde, as the ranks of a
/// grid do.
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    /// An argument was refused. Nothing has been written.
    #[error("invalid argument `{argument}`: {cause}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The argument's name in the routine's signature.
        #[serde(deserialize_with = "intern")]
        argument: FixedText,
        /// What is wrong with the argument.
        cause: String,
    },
    /// LU met a pivot that is exactly zero.
    #[error("matrix {member} is singular: pivot {pivot} is zero (counting from 0)")]
    #[non_exhaustive]
    Singular {
        /// The first member of the batch that failed.
        member: usize,
        /// The first zero pivot of that member.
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
        /// The pivot at which that member failed.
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
        #[serde(deserialize_with = "intern")]
        cause: FixedText,
    },
    /// A matrix has no square root or logarithm, or a Sylvester equation no unique solution.
    #[error("matrix {member} {cause}")]
    #[non_exhaustive]
    Undefined {
        /// The first such member of the batch.
        member: usize,
        /// What the matrix lacks, and why.
        #[serde(deserialize_with = "intern")]
        cause: FixedText,
    },
    /// The principal square root or logarithm of a real matrix is complex.
    #[error("matrix {member} has a negative eigenvalue, so the result is complex and not real")]
    #[non_exhaustive]
    NotReal {
        /// The first such member of the batch.
        member: usize,
    },
    /// The device cannot compute in this precision.
    #[error("{device} does not support {precision}")]
    #[non_exhaustive]
    UnsupportedPrecision {
        /// The device's name.
        device: String,
        /// The precision that the device lacks.
        precision: Precision,
    },
    /// An allocation failed. The queue is still usable.
    #[error("out of memory: could not allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the request.
        bytes: usize,
    },
    /// The callback of [`Queue::with_interrupt`](crate::Queue::with_interrupt) stopped the routine.
    /// Its outputs are unspecified, and the queue is still usable.
    #[error("the call was interrupted")]
    Interrupted,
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
    /// A kernel could not be built or launched, and nothing was enqueued. Only backends meet this
    /// error: Tessal takes another way, or reports an [`Error::Device`] if there is none.
    #[error("{cause}")]
    #[non_exhaustive]
    KernelRefused {
        /// What the compiler or the GPU's driver said.
        cause: String,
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
    /// Makes an [`Error::Device`], with which a backend reports a missing or failing device.
    pub fn device(message: impl Into<String>) -> Self {
        Self::Device { message: message.into() }
    }

    /// Makes an [`Error::KernelRefused`], with which a backend has a kernel passed over.
    pub fn kernel_refused(cause: impl Into<String>) -> Self {
        Self::KernelRefused { cause: cause.into() }
    }

    /// Makes an [`Error::OutOfMemory`], with which a backend reports a failed allocation.
    pub fn out_of_memory(bytes: usize) -> Self {
        Self::OutOfMemory { bytes }
    }

    /// Makes an [`Error::InvalidArgument`], with which a binding or a backend refuses an argument.
    #[cold]
    #[inline(never)]
    pub fn invalid(argument: &'static str, cause: impl Into<String>) -> Self {
        Self::InvalidArgument { argument, cause: cause.into() }
    }

    /// Makes an [`Error::NotFinite`], with which a library that is built on Tessal reports that a
    /// member of a batch holds NaN or an infinity.
    pub fn not_finite(member: usize) -> Self {
        Self::NotFinite { member }
    }

    /// Makes an error that names a member name this one.
    pub(crate) fn in_member(mut self, index: usize) -> Self {
        if let Self::Singular { member, .. }
        | Self::NotPositiveDefinite { member, .. }
        | Self::NotFinite { member }
        | Self::NotConverged { member }
        | Self::Undefined { member, .. }
        | Self::NotReal { member }
        | Self::Inaccurate { member, .. } = &mut self
        {
            *member = index;
        }
        self
    }

    /// Restates the failure of a part of a problem for the whole problem. The part starts `members`
    /// into the batch, and `pivots` along the diagonal. An error that names no member is returned
    /// as it is.
    pub fn offset_by(mut self, members: usize, pivots: usize) -> Self {
        match &mut self {
            Self::Singular { member, pivot } | Self::NotPositiveDefinite { member, pivot } => {
                *member += members;
                *pivot += pivots;
            }
            Self::NotFinite { member }
            | Self::NotConverged { member }
            | Self::Undefined { member, .. }
            | Self::NotReal { member } => *member += members,
            _ => {}
        }
        self
    }
}

/// Reads a [`FixedText`]. Each distinct text is leaked once, and a program has only a few.
fn intern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<FixedText, D::Error> {
    static KNOWN: Mutex<BTreeSet<FixedText>> = Mutex::new(BTreeSet::new());
    let text = String::deserialize(deserializer)?;
    let mut known = lock(&KNOWN);
    let interned = known.get(text.as_str()).copied().unwrap_or_else(|| text.leak());
    known.insert(interned);
    Ok(interned)
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().find(|precision| precision.name() == name);
        found.copied().ok_or_else(|| {
            Error::invalid("precision", format!("`{name}` is not f16, bf16, f32, f64, c32 or c64"))
        })
    }
}

/// Returns [`Error::InvalidArgument`] from the enclosing function unless a condition holds.
///
/// The condition is followed by the argument's name, and by the cause as `format!` takes it.
///
/// ```
/// fn halve(len: usize) -> tessal_core::Result<usize> {
///     tessal_core::require!(len % 2 == 0, "len", "{len} is odd");
///     Ok(len / 2)
/// }
/// assert_eq!(halve(3).unwrap_err().to_string(), "invalid argument `len`: 3 is odd");
/// ```
#[macro_export]
macro_rules! require {
    ($condition:expr, $argument:expr, $($cause:tt)+) => {
        if !$condition {
            return Err($crate::Error::invalid($argument, format!($($cause)+)));
        }
    };
}
