//! Why a matrix could not be read or written.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The result of reading or writing a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a matrix could not be read or written.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be opened or written, is malformed, or holds more than fits in memory.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// The path that the caller gave.
        path: PathBuf,
        /// What is wrong. For Matrix Market it begins with the number of the line.
        cause: String,
    },
    /// The copy to or from a device failed.
    #[error(transparent)]
    Transfer(#[from] tessal_core::Error),
}

impl Error {
    /// Makes an [`Error::File`].
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}
