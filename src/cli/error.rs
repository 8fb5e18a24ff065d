//! Why a command failed, by exit status.

use std::fmt::Display;
use std::path::Path;

use tessal::Precision;

pub type Result<T, E = Error> = std::result::Result<T, E>;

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
    /// A fault in a file.
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }

    /// The same, with the place where it arose.
    pub fn within(mut self, place: impl Display) -> Self {
        let (Self::Failed(message) | Self::Input(message) | Self::Device(message)) = &mut self;
        *message = format!("{place}: {message}");
        self
    }

    pub fn status(&self) -> u8 {
        match self {
            Self::Failed(_) => 1,
            Self::Input(_) => 2,
            Self::Device(_) => 3,
        }
    }

    /// The one with an exit status. Its message is empty if the user has been told.
    pub fn with_status(status: u8, message: String) -> Self {
        [Self::Failed, Self::Input, Self::Device][usize::from(status.clamp(1, 3) - 1)](message)
    }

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
