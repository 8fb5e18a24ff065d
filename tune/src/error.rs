//! Why tuning could not start or finish.

use tessal_core::Precision;

/// The result of tuning, or of using a tuning file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why tuning could not start or finish. A candidate that fails is skipped, and is no error.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device failed under the values that were already in force.
    #[error(transparent)]
    Device(#[from] tessal_core::Error),
    /// A tuning file cannot be read or written, or is not a valid table.
    #[error(transparent)]
    File(#[from] tessal_io::Error),
    /// The options name a precision that the device lacks.
    #[error("{device} does not support {precision}")]
    UnsupportedPrecision {
        /// The device's name.
        device: String,
        /// The first such precision.
        precision: Precision,
    },
    /// The device leaves no choice open for the routines and precisions of the options.
    #[error("{device} has nothing to tune for these routines and precisions")]
    NothingToTune {
        /// The device's name.
        device: String,
    },
    /// There are no entries to [export](crate::TuningFile::export).
    #[error("the user's file has no results for {device}")]
    NothingToExport {
        /// The device's name.
        device: String,
    },
}
