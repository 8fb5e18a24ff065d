//! The tuning parameters of the analysis and of the schedule.

use super::op::PANEL;
use crate::backend::tuning::{Driver, WHOLE, driver_parameters};
use crate::routines::recursion::NEVER;

driver_parameters! {
    /// How sparse Cholesky, LDL and LU order their unknowns and share their fronts among kernels.
    pub(crate) struct SparseSquareParameters {
        /// The largest order of a front that is factored whole.
        small: usize = 0, tuned NEVER;
        /// The thousands of flops from which a product goes to gemm.
        dense: usize = 0, tuned NEVER;
        /// The most elements of the factors of subtrees that are taken together.
        group: usize = WHOLE as usize, tuned NEVER;
        /// The flops for each entry that minimum degree must leave for nested dissection to be
        /// tried. With 0, only nested dissection is.
        dissection: usize = 0, tuned NEVER;
    }
}

pub(crate) const SPARSE_SQUARE: Driver<SparseSquareParameters> = Driver::new("sparse-square")
    .with_rule(|entry, _| entry.param("small").is_none_or(|small| small <= 2 * PANEL));
