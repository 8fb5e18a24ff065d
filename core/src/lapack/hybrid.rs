//! Moving a panel to the host of a [hybrid](Queue::with_host) queue, and its factors back.

use super::indices::Indices;
use crate::op::Operand;
use crate::{Field, Matrix, Queue, Result, Structured};

/// A copy on `to` of a view on `from`. It waits for both.
pub(super) fn moved<'a, T: Field>(
    from: &Queue,
    view: impl Into<Structured<'a, T>>,
    to: &Queue,
) -> Result<Matrix<T>> {
    let packed = Matrix::from_view(from, view)?;
    Matrix::from_column_major(to, packed.rows(), packed.cols(), &packed.to_column_major()?)
}

/// Runs `work` on the host's copy of one member's column of indices, and brings that back.
pub(super) fn with_indices(
    [queue, host]: [&Queue; 2],
    indices: &Operand,
    work: impl FnOnce(Operand) -> Result<()>,
) -> Result<()> {
    let copy = Indices::new(host, indices.rows(), 1)?;
    let (own, theirs) =
        (indices.memory.at(indices.index(0, 0, 0) * size_of::<u32>()), copy.storage.memory.at(0));
    let mut bytes = vec![0; indices.rows() * size_of::<u32>()];
    queue.read(own, &mut bytes)?;
    host.write(theirs, &bytes)?;
    work(copy.operand())?;
    host.read(theirs, &mut bytes)?;
    queue.write(own, &bytes)
}
