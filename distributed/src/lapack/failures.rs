//! The first pivot that fails, on whichever rank.

use std::cell::RefCell;

use tessal_core::internal::shifted;
use tessal_core::lapack::Status;
use tessal_core::{Error, Queue, Result};

use crate::Grid;

/// The status of each panel that this rank has factored, with its first pivot. None is read until the end.
#[derive(Default)]
pub struct Failures(RefCell<Vec<(usize, Status)>>);

impl Failures {
    pub fn record(
        &self,
        queue: &Queue,
        first: usize,
        factor: impl FnOnce(&mut Status) -> Result<()>,
    ) -> Result<()> {
        let mut status = Status::new(queue, 1)?;
        factor(&mut status).map(|()| self.0.borrow_mut().push((first, status)))
    }

    /// It fails on one rank only, and so belongs in a call.
    pub fn check(self, grid: &Grid) -> Result<()> {
        let check = |(first, status): &(usize, Status)| {
            status.check(grid.queue()).map_err(|error| shifted(error, 0, *first))
        };
        let own = self.0.borrow().iter().try_for_each(check);
        let pivot = match own {
            Ok(()) => usize::MAX,
            Err(Error::Singular { pivot, .. } | Error::NotPositiveDefinite { pivot, .. }) => pivot,
            Err(_) => return own,
        };
        if grid.gather(&[pivot])?.iter().all(|theirs| theirs[0] >= pivot) { own } else { Ok(()) }
    }
}
