//! Householder factorizations, and least squares.
//!
//! Everything is written for QR. LQ is QR of the transpose, and QL is QR with both indices reversed.

mod block;
mod gels;
mod gelsy;
mod geqp3;
mod geqrf;
mod orgqr;
mod ormqr;
mod panel;
mod row_space;

pub(super) use block::Block;
pub use block::triangular_factor;
pub use gels::gels;
pub(crate) use gels::{least_norm, least_squares};
pub use gelsy::gelsy;
pub use geqp3::{ColumnPivoting, geqp3};
pub(crate) use geqrf::geqrf_staircase;
pub use geqrf::{gelqf, geqlf, geqrf};
pub(super) use orgqr::set_to_identity;
pub use orgqr::{orglq, orgql, orgqr};
pub use ormqr::{ormlq, ormql, ormqr};
pub(super) use panel::Panel;
pub(crate) use row_space::{Levels, RowSpace};

use crate::view::View;
use crate::{Result, Scalar};

/// The view with both indices reversed.
pub(super) fn reversed<T: Scalar, A>(view: View<T, A>) -> View<T, A> {
    view.reverse_rows().reverse_cols()
}

/// The view from a row and a column on.
pub(super) fn from<T: Scalar, A>(view: View<T, A>, row: usize, col: usize) -> Result<View<T, A>> {
    let (rows, cols) = (view.rows(), view.cols());
    view.block(row..rows, col..cols)
}
