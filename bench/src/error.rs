//! Why a case could not be timed.

/// The result of timing a case.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a case could not be timed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Tessal or a peer gave a wrong answer, or none.
    #[error("{0}")]
    Failed(String),
    /// The options make no sense for a routine, or for this build.
    #[error("{0}")]
    Input(String),
    /// A vendor's library cannot be loaded or reports an error, or the problem does not fit in memory.
    #[error("{0}")]
    Device(String),
    /// A call of Tessal failed.
    #[error(transparent)]
    Tessal(#[from] tessal_core::Error),
    /// The file of a sparse matrix cannot be used.
    #[error(transparent)]
    File(#[from] tessal_io::Error),
    /// Another error, which arose under one tuning file or in one routine.
    #[error("{place}: {cause}")]
    Within {
        /// The name of the file or routine.
        place: String,
        /// The error.
        cause: Box<Error>,
    },
}

impl Error {
    pub(crate) fn within(self, place: &str) -> Self {
        Self::Within { place: place.to_owned(), cause: Box::new(self) }
    }
}
