//! Finding the first pivot that failed in a factorization, on whichever rank it lies.

use std::cell::RefCell;

use tessal_core::lapack::Status;
use tessal_core::{Error, Queue, Result};

use crate::Grid;

/// The status of each panel that this rank has factored, with the global index of the panel's first
/// pivot. Reading a status waits, so none is read until the end.
#[derive(Default)]
pub struct Failures(RefCell<Vec<(usize, Status)>>);

impl Failures {
    /// Runs `factor` on the panel that starts at pivot `first`, and keeps its status.
    pub fn record(
        &self,
        queue: &Queue,
        first: usize,
        factor: impl FnOnce(&mut Status) -> Result<()>,
    ) -> Result<()> {
        let mut status = Status::new(queue, 1)?;
        factor(&mut status).map(|()| self.0.borrow_mut().push((first, status)))
    }

    /// Returns the error of the first pivot that failed, on the rank that holds it, and `Ok` on the
    /// others. It must run inside [`Grid::call`], which passes that error to all ranks.
    pub fn check(self, grid: &Grid) -> Result<()> {
        let check = |(first, status): &(usize, Status)| {
            status.check(grid.queue()).map_err(|error| error.offset_by(0, *first))
        };
        let outcome = self.0.borrow().iter().try_for_each(check);
        let pivot = match outcome {
            Ok(()) => usize::MAX,
            Err(Error::Singular { pivot, .. } | Error::NotPositiveDefinite { pivot, .. }) => pivot,
            Err(_) => return outcome,
        };
        if grid.gather(&[pivot])?.iter().all(|other| other[0] >= pivot) { outcome } else { Ok(()) }
    }
}
