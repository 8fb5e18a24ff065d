//! What the recursive and the blocked drivers share: when to stop halving, where to split, and the
//! values that the tuner tries.

use crate::backend::tuning::{SMALLEST_SPLIT, driver_parameters};
use crate::base::Result;
use crate::families::Op;
use crate::runtime::Queue;

/// The widths of panels that the tuner tries for most factorizations.
pub(crate) const BLOCK_SIZES: &[u32] = &[32, 64, 96, 128, 192, 256, 384, 512, 768, 1024];

/// The orders of leaves that the tuner tries for most recursions.
pub(crate) const LEAF_SIZES: &[u32] = &[8, 16, 32, 48, 64, 128, 256];

/// The values that the tuner tries for a switch.
pub(crate) const OFF_OR_ON: &[u32] = &[0, 1];

/// No values, for a parameter that the tuner leaves alone.
pub(crate) const NEVER: &[u32] = &[];

driver_parameters! {
    /// The parameter of a driver that only halves its problem.
    pub(crate) struct Halving {
        /// The largest order that is not halved.
        leaf: usize = usize::MAX, tuned LEAF_SIZES;
    }
}

driver_parameters! {
    /// The parameter of a driver that only works panel by panel.
    pub(crate) struct Panelled {
        /// The width of a panel.
        block: usize = usize::MAX, tuned BLOCK_SIZES;
    }
}

/// Gives a problem to the backend as one op if its order is at most `leaf`, and says whether it is
/// taken care of. If not, the driver must halve it.
///
/// A problem of [`SMALLEST_SPLIT`] or less that the backend declines runs on the host.
pub(crate) fn offer_leaf(
    queue: &Queue,
    order: usize,
    leaf: usize,
    op: impl FnOnce() -> Op,
) -> Result<bool> {
    match order {
        _ if order > leaf => Ok(false),
        ..=SMALLEST_SPLIT => queue.launch(op()).map(|()| true),
        _ => queue.offer(op()),
    }
}

/// Where to split a problem that was not taken: near the middle, after a whole number of leaves.
pub(crate) fn split_point(order: usize, leaf: usize) -> usize {
    let unit = if order > leaf { leaf } else { SMALLEST_SPLIT };
    order.div_ceil(unit) / 2 * unit
}

/// The width of the panels of a matrix with `rows` rows: the tuned `block`, within what the matrix
/// has, and never 0.
pub(crate) fn panel_width(block: usize, rows: usize) -> usize {
    block.min(rows).max(1)
}
