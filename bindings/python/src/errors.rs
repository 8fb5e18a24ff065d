//! Tessal's errors as Python's exceptions.

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use tessal::Error;
use tessal::lapack::Status;

pyo3::import_exception!(tessal._errors, LinAlgError);

/// Chooses the Python exception for an error. As in NumPy, a matrix of the wrong shape is a
/// `LinAlgError`.
pub fn to_python_error(error: Error) -> PyErr {
    let text = error.to_string();
    match error {
        Error::Singular { member, .. }
        | Error::NotPositiveDefinite { member, .. }
        | Error::NotConverged { member, .. }
        | Error::Inaccurate { member, .. }
        | Error::Undefined { member, .. }
        | Error::NotReal { member, .. }
        | Error::NotFinite { member, .. } => LinAlgError::new_err((text, (member,))),
        Error::InvalidArgument { argument: "a" | "b", .. } => LinAlgError::new_err(text),
        Error::InvalidArgument { .. } | Error::UnknownDevice { .. } => PyValueError::new_err(text),
        Error::UnsupportedPrecision { .. } => PyTypeError::new_err(text),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(text),
        _ => PyRuntimeError::new_err(text),
    }
}

/// A member of a stack, counted with the last axis fastest, and its `info`.
pub type Failure = (usize, i32);

/// Finds the first member with each kind of failure, where all pivots are of one kind. It waits for
/// the queue.
pub fn first_failures(queue: &tessal::Queue, status: &Status) -> tessal::Result<Vec<Failure>> {
    let (members, mut found) = (status.failed_members(queue)?, Vec::<Failure>::new());
    if !members.is_empty() {
        let infos = status.infos(queue)?;
        for member in members {
            if found.iter().all(|&(_, other)| other.min(1) != infos[member].min(1)) {
                found.push((member, infos[member]));
            }
        }
    }
    Ok(found)
}
