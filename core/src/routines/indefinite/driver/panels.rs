//! The panels of the indefinite factorizations, as in LAPACK's `lasyf` and `lasyf_aa`, and the loop
//! over them.

use super::symmetry::Symmetry;
use crate::backend::tuning::{Driver, driver_parameters};
use crate::base::Result;
use crate::routines::indefinite::op::{Pivoting, Sytrf};
use crate::routines::recursion::panel_width;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Queue};

driver_parameters! {
    /// How the pivoted indefinite factorizations split a matrix.
    pub(crate) struct SytrfParameters {
        /// The width of every panel.
        block: usize = usize::MAX, tuned &[16, 32, 48, 64, 96, 128, 192, 256];
    }
}

/// The factorizations of Bunch and Kaufman, and of Aasen.
pub(crate) const SYTRF: Driver<SytrfParameters> = Driver::new("sytrf");

/// The workspace in which the panels of one factorization are formed.
pub(super) struct PanelWorkspace {
    symmetry: Symmetry,
    block: usize,
    scratch: AnyMatrix,
}

/// The op of one panel, and the two factors of the trailing update that it writes.
pub(super) struct PanelStep<'a> {
    pub op: Sytrf,
    left: AnyRef<'a>,
    right: AnyRef<'a>,
}

/// The columns of workspace for a panel: two for candidate pivots, and the left and right factors
/// with one more column each, since a 2 × 2 pivot may straddle the panel's end.
fn workspace_cols(width: usize) -> usize {
    2 + 2 * (width + 1)
}

impl PanelWorkspace {
    /// Allocates workspace for panels of `rows × block` in each member of `a`.
    pub fn new(
        queue: &Queue,
        symmetry: Symmetry,
        a: AnyRef,
        rows: usize,
        block: usize,
    ) -> Result<Self> {
        let scratch =
            queue.padded_scratch(a.precision(), rows, workspace_cols(block), a.count())?;
        Ok(Self { symmetry, block, scratch })
    }

    /// Allocates workspace for a pivoted factorization of `a`, with the tuned width of panels.
    pub fn for_pivoting(queue: &Queue, symmetry: Symmetry, a: AnyRef) -> Result<Self> {
        let block = queue.parameters(&SYTRF, a.precision(), a.factor_shape()).block;
        Self::new(queue, symmetry, a, a.rows(), panel_width(block, a.rows()))
    }

    /// The step that factors the panel of `a` at column `first`, with no pivots or status.
    pub fn step(&mut self, mut a: AnyMut, first: usize) -> Result<PanelStep<'_>> {
        let width = self.block.min(a.cols() - first);
        let workspace = self.scratch.view_mut().block(0..a.rows(), 0..workspace_cols(width))?;
        let (mut candidates, factors) = workspace.split_cols(2)?;
        let (mut left, mut right) = factors.split_cols(width + 1)?;
        let op = Sytrf {
            a: a.output().with_structure(self.symmetry.structure()),
            first,
            width,
            pivoting: Pivoting::None,
            left: left.output(),
            right: right.output(),
            candidates: candidates.output(),
            status: None,
            origin: 0,
            reversed: false,
        };
        Ok(PanelStep { op, left: left.into_ref(), right: right.into_ref() })
    }

    /// Factors the lower triangle of `a`, where `add_pivoting` gives each panel's op its pivots and
    /// status.
    ///
    /// A pivot may come from anywhere in the matrix that remains, so no panel can start before the
    /// whole update has ended, and there is no look-ahead.
    pub fn factor(
        &mut self,
        queue: &Queue,
        mut a: AnyMut,
        add_pivoting: &mut dyn FnMut(Sytrf) -> Sytrf,
    ) -> Result<()> {
        let (n, symmetry) = (a.rows(), self.symmetry);
        for first in (0..n).step_by(self.block) {
            let PanelStep { op, left, right } = self.step(a.rb_mut(), first)?;
            let end = first + op.width;
            queue.launch(add_pivoting(op))?;
            // A22 -= L2 (L2 D)ᴴ, or A22 -= (L2 T) L2ᴴ
            symmetry.update(
                queue,
                left.below(end)?,
                right.below(end)?,
                a.rb_mut().trailing(end, end)?,
            )?;
        }
        Ok(())
    }
}
