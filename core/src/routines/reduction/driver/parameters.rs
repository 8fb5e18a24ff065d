//! The tuning of the eigensolver and the SVD, most of which is about their reductions.

use super::band::BandWidths;
use crate::backend::tuning::{Driver, Entry, FromParam, driver_parameters};
use crate::base::Precision;
use crate::routines::recursion::{BLOCK_SIZES, NEVER, OFF_OR_ON, panel_width};
use crate::routines::reduction::op::WIDEST_BAND;
use crate::runtime::{AnyRef, Queue};

/// In how many stages an eigensolver or the SVD reduces a dense matrix to tridiagonal or bidiagonal
/// form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stages {
    /// The reduction is direct, and reads the matrix once for every column.
    One,
    /// The matrix is reduced to a band, and that by bulge chasing. That is faster for a large
    /// matrix, but doubles the work on its vectors.
    Two,
}

impl FromParam for Stages {
    fn from_param(stages: usize) -> Self {
        if stages >= 2 { Self::Two } else { Self::One }
    }
}

/// The stages of a Hermitian reduction, which may depend on what the backend takes.
#[derive(Clone, Copy)]
pub(crate) struct StageChoice {
    pub preferred: Stages,
    /// The stages in place of one that the backend declines to make as a single op.
    pub fallback: Stages,
}

driver_parameters! {
    /// How the eigensolver or the SVD reduces a matrix.
    pub(crate) struct DecompositionParameters {
        /// Whether there is a band between the dense matrix and its two diagonals.
        stages: Stages = Stages::One, tuned &[1, 2];
        /// The stages of the eigensolver in place of one, if the backend declines to make that as a
        /// single op.
        fallback_stages: Stages = Stages::One, tuned NEVER;
        /// The diagonals that the first of two stages leaves beside the main one.
        band: usize = 2, tuned &[8, 16, 32];
        /// The columns whose updates the first of two stages makes together.
        block: usize = usize::MAX, tuned BLOCK_SIZES;
        /// The SVD first factors a matrix by QR if its rows are at least this percentage of its
        /// columns. Timing one shape cannot place such a crossover.
        tall: Option<usize> = None, tuned NEVER;
        /// The percentage of the vectors that the host of a hybrid queue transforms back.
        hybrid: usize = 0, tuned &[0, 5, 10, 15, 20, 25, 30, 40, 50, 60];
        /// Whether a batch is first offered to the kernels that decompose a small member whole.
        fused: bool = false, tuned OFF_OR_ON;
        /// Whether the fused SVD sorts a graded matrix, as the blocked one always does. The kernels
        /// of GPUs decline to.
        fused_sorts: bool = false, tuned NEVER;
    }
}

/// The tuning of the Hermitian eigensolver.
pub(crate) const SYEVD: Driver<DecompositionParameters> =
    Driver::new("syevd").with_rule(has_valid_band);

/// The tuning of the SVD.
pub(crate) const GESDD: Driver<DecompositionParameters> =
    Driver::new("gesdd").with_rule(has_valid_band);

/// Whether an entry's `band`, if it has one, is a width that bulge chasing takes.
pub(crate) fn has_valid_band(entry: &Entry, _: Precision) -> bool {
    entry.param("band").is_none_or(|band| (2..=WIDEST_BAND).contains(&band))
}

/// The widths with which a driver reduces `a` to a band.
pub(super) fn first_stage_widths(
    queue: &Queue,
    driver: &Driver<DecompositionParameters>,
    a: AnyRef,
) -> BandWidths {
    let DecompositionParameters { band, block, .. } =
        queue.parameters(driver, a.precision(), a.factor_shape());
    BandWidths { band, block: panel_width(block, a.rows()) }
}
