//! The signs of a Hermitian matrix's eigenvalues, which by Sylvester's law are those of the
//! eigenvalues of `D`.

use std::fmt;

use super::block_pivots::BlockPivots;
use super::symmetry::Symmetry;
use crate::backend::Element;
use crate::base::{Result, host};
use crate::routines::indefinite::op::{Sytrs, SytrsStep};
use crate::runtime::{AnyMatrix, AnyTriRef, Purpose, Queue};

/// How many eigenvalues of a matrix have each sign. The three numbers add up to its order, unless
/// its factors hold NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inertia {
    /// The number of eigenvalues above zero.
    pub positive: usize,
    /// The number of eigenvalues below zero.
    pub negative: usize,
    /// The number of pivots that are exactly zero. Rounding may give any other zero eigenvalue
    /// either sign.
    pub zero: usize,
}

/// An [`Inertia`] for each member of a batch, which stays on the device until asked for.
pub struct Inertias {
    /// The three numbers of each member, as a column of indices.
    counts: AnyMatrix,
    is_written: bool,
}

impl Inertias {
    /// Allocates the inertias of `count` members.
    pub fn new(queue: &Queue, count: usize) -> Result<Self> {
        let counts = AnyMatrix::new(queue, Purpose::Integers, Element::Index, 3, 1, count)?;
        Ok(Self { counts, is_written: false })
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.counts.count()
    }

    /// Reads the inertia of each member. It waits for the queue.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<Inertia>> {
        require!(self.is_written, "self", "no call has written them");
        let of_member = |counts: &[usize]| Inertia {
            positive: counts[0],
            negative: counts[1],
            zero: counts[2],
        };
        host::collect(self.counts.read_indices(queue)?.chunks(3).map(of_member))
    }
}

impl fmt::Debug for Inertias {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Inertias").field("count", &self.count()).finish_non_exhaustive()
    }
}

/// Counts the signs of the eigenvalues of `D`, from what hetrf gave, or with no pivots from what
/// hetrf_nopiv gave.
pub(crate) fn inertia(
    queue: &Queue,
    factors: AnyTriRef,
    pivots: Option<&BlockPivots>,
    out: &mut Inertias,
) -> Result<()> {
    span!("inertia", queue, factors.precision());
    let (n, count, uplo) = (factors.check_mirrored("factors", queue)?, out.count(), factors.uplo());
    let a = factors.view.broadcast("factors", count)?.reversed_if_upper(uplo);
    let interchanges =
        pivots.map(|pivots| pivots.for_systems(queue, uplo, n, count)).transpose()?;
    out.counts.view().check("out", queue)?;
    let op = Symmetry::Hermitian.solve_step(SytrsStep::Count, a, out.counts.view_mut());
    queue.launch(Sytrs {
        pivots: interchanges.map(|interchanges| interchanges.pivots.operand()),
        ..op
    })?;
    out.is_written = true;
    Ok(())
}
