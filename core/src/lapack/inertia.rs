//! The signs of a Hermitian matrix's eigenvalues, which by Sylvester's law are those of `D`.

use std::fmt;

use super::BlockPivots;
use super::indices::Indices;
use super::symmetry::{Symmetry, check_triangle};
use super::sytrf::turned;
use crate::op::{Sytrs, SytrsStep};
use crate::{Error, Field, Queue, Result, TriRef};

/// How many eigenvalues of a matrix have each sign. They add up to its order, unless its factors
/// hold NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inertia {
    /// Those above zero.
    pub positive: usize,
    /// Those below.
    pub negative: usize,
    /// Those whose pivot is exactly zero. Rounding may give any other zero eigenvalue either sign.
    pub zero: usize,
}

/// An [`Inertia`] for each member of a batch. They stay on the device until asked for.
pub struct Inertias {
    counts: Indices,
    is_written: bool,
}

impl Inertias {
    /// Room for `count` members.
    pub fn new(queue: &Queue, count: usize) -> Result<Self> {
        Ok(Self { counts: Indices::new(queue, 3, count)?, is_written: false })
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.counts.count
    }

    /// That of each member. It waits for the queue.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<Inertia>> {
        if !self.is_written {
            return Err(Error::invalid("self", "no call has written them"));
        }
        let inertia = |of: &[usize]| Inertia { positive: of[0], negative: of[1], zero: of[2] };
        crate::host::collect(self.counts.to_vec(queue)?.chunks(3).map(inertia))
    }
}

impl fmt::Debug for Inertias {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Inertias").field("count", &self.count()).finish_non_exhaustive()
    }
}

/// Writes the inertia of each Hermitian or real symmetric matrix to `out`, from the triangle and
/// pivots that [`hetrf`](super::hetrf) gave, or with no pivots, from the triangle of
/// [`hetrf_nopiv`](super::hetrf_nopiv). For real matrices the `sy` routines give the same.
pub fn inertia<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: Option<&BlockPivots>,
    out: &mut Inertias,
) -> Result<()> {
    span!("inertia", queue, T::PRECISION);
    let (n, count, uplo) =
        (check_triangle("factors", queue, &factors)?, out.count(), factors.uplo());
    let a = turned(uplo, factors.view.broadcast("factors", count)?);
    let steps = pivots.map(|pivots| pivots.read(queue, uplo, n, count)).transpose()?;
    out.counts.storage.check("out", queue)?;
    let op = Symmetry::Hermitian.step(SytrsStep::Count, a, out.counts.operand());
    queue.launch(Sytrs { pivots: steps.map(|steps| steps.pivots), ..op })?;
    out.is_written = true;
    Ok(())
}
