//! Padded copies of quasi-triangular matrices, which a driver can halve although the places of
//! their 2 × 2 blocks are known only on the device.

use crate::backend::tuning::{Driver, Shape, WHOLE, driver_parameters};
use crate::base::Result;
use crate::routines::function::op::{SchurStage, SchurStep, Tiling};
use crate::routines::recursion::NEVER;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, AnyView, Queue};

driver_parameters! {
    /// How a triangular Sylvester equation or square root is split.
    pub(crate) struct TrsylParameters {
        /// The largest order that is not halved.
        leaf: usize = usize::MAX, tuned &[16, 32, 64, 256, 512, 1024, 2048, WHOLE];
        /// Whether trsyl is one op, which scales as it goes.
        fused: bool = false, tuned NEVER;
    }
}

pub(crate) const TRSYL: Driver<TrsylParameters> = Driver::new("trsyl");

/// The parameters for a solution like `x`.
pub(super) fn parameters(queue: &Queue, x: AnyRef) -> TrsylParameters {
    let shape = Shape::new(x.rows(), x.cols(), x.rows().max(x.cols()), x.count());
    queue.parameters(&TRSYL, x.precision(), shape)
}

/// One row of a column.
pub(super) fn row_of<A>(column: AnyView<A>, row: usize) -> Result<AnyView<A>> {
    column.block(row..row + 1, 0..1)
}

/// Launches a [`SchurStep`].
pub(super) fn schur_step(
    queue: &Queue,
    stage: SchurStage,
    from: AnyRef,
    forms: [AnyRef; 2],
    sizes: Option<AnyRef>,
    mut out: AnyMut,
) -> Result<()> {
    let (forms, sizes) = (forms.map(|form| form.operand()), sizes.map(|sizes| sizes.operand()));
    queue.launch(SchurStep { stage, from: from.operand(), forms, sizes, out: out.output() })
}

impl Tiling {
    /// The tiling whose tiles are the leaves for a solution like `x`.
    pub(super) fn tuned(queue: &Queue, x: AnyRef) -> Self {
        let slack = usize::from(!x.precision().is_complex());
        let leaf = parameters(queue, x).leaf.min(x.rows().max(x.cols()));
        Self { step: leaf.saturating_sub(slack).max(1), slack }
    }

    /// Where to halve a padded matrix of an order, unless it is one tile.
    pub(super) fn split_point(self, order: usize) -> Option<usize> {
        Some(order.div_ceil(self.capacity()) / 2 * self.capacity()).filter(|&half| half > 0)
    }

    /// A padded copy of a quasi-triangular matrix, with `padding` in the new places of its
    /// diagonal.
    pub(super) fn pad_triangle(self, queue: &Queue, t: AnyRef, padding: f64) -> Result<AnyMatrix> {
        self.padded_copy(queue, SchurStage::PadTriangle(self, padding), t, [t, t])
    }

    /// A padded copy of a matrix whose rows and columns go with the blocks of the `forms`.
    pub(super) fn pad(self, queue: &Queue, c: AnyRef, forms: [AnyRef; 2]) -> Result<AnyMatrix> {
        self.padded_copy(queue, SchurStage::Pad(self), c, forms)
    }

    fn padded_copy(
        self,
        queue: &Queue,
        stage: SchurStage,
        from: AnyRef,
        forms: [AnyRef; 2],
    ) -> Result<AnyMatrix> {
        let (rows, cols) = (self.padded(from.rows()), self.padded(from.cols()));
        let mut padded = queue.padded_scratch(from.precision(), rows, cols, from.count())?;
        schur_step(queue, stage, from, forms, None, padded.view_mut()).map(|()| padded)
    }
}
