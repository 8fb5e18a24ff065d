//! Why a command failed, by exit status.

use std::fmt::Display;
use std::path::Path;

use tessal::Precision;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command failed. The three kinds have the exit statuses 1, 2 and 3.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A numerical failure or a failed check.
    #[error("{0}")]
    Failed(String),
    /// Bad usage, or a file that cannot be read or written.
    #[error("{0}")]
    Input(String),
    /// A device that is absent, fails, or cannot hold the problem.
    #[error("{0}")]
    Device(String),
}

impl Error {
    /// Makes the error for a fault in a file.
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }

    /// The exit status.
    pub fn status(&self) -> u8 {
        match self {
            Self::Failed(_) => 1,
            Self::Input(_) => 2,
            Self::Device(_) => 3,
        }
    }

    /// Makes the error that has an exit status. An empty message means that the user has been told.
    pub fn with_status(status: u8, message: String) -> Self {
        [Self::Failed, Self::Input, Self::Device][usize::from(status.clamp(1, 3) - 1)](message)
    }

    /// Prints the message on standard error, unless it is empty.
    pub fn tell(&self) {
        if !self.to_string().is_empty() {
            super::output::note(format_args!("error: {self}"));
        }
    }
}

impl From<tessal::Error> for Error {
    fn from(error: tessal::Error) -> Self {
        use tessal::Error::*;
        let kind = match error {
            Singular { .. }
            | NotPositiveDefinite { .. }
            | NotFinite { .. }
            | NotConverged { .. }
            | Undefined { .. }
            | NotReal { .. }
            | Inaccurate { .. } => Self::Failed,
            InvalidArgument { .. } | UnknownDevice { .. } | Tuning { .. } => Self::Input,
            _ => Self::Device,
        };
        kind(match &error {
            UnsupportedPrecision { precision, .. } if precision.real() == Precision::F64 => {
                let single = if precision.is_complex() { Precision::C32 } else { Precision::F32 };
                format!("{error}: use --precision {single}, or another --device")
            }
            _ => error.to_string(),
        })
    }
}

impl From<tessal::io::Error> for Error {
    fn from(error: tessal::io::Error) -> Self {
        match error {
            tessal::io::Error::Transfer(cause) => cause.into(),
            other => Self::Input(other.to_string()),
        }
    }
}

impl From<tessal_tune::Error> for Error {
    fn from(error: tessal_tune::Error) -> Self {
        match error {
            tessal_tune::Error::Device(cause) => cause.into(),
            tessal_tune::Error::UnsupportedPrecision { .. } => Self::Device(error.to_string()),
            other => Self::Input(other.to_string()),
        }
    }
}

impl From<tessal_bench::Error> for Error {
    fn from(error: tessal_bench::Error) -> Self {
        match error {
            tessal_bench::Error::Failed(message) => Self::Failed(message),
            tessal_bench::Error::Input(message) => Self::Input(message),
            tessal_bench::Error::Device(message) => Self::Device(message),
            tessal_bench::Error::Tessal(cause) => cause.into(),
            tessal_bench::Error::File(cause) => cause.into(),
            tessal_bench::Error::Within { place, cause } => {
                let cause = Self::from(*cause);
                Self::with_status(cause.status(), format!("{place}: {cause}"))
            }
        }
    }
}
