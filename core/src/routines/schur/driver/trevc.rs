//! The eigenvectors of a Schur form, by blocked back substitution.

use crate::backend::tuning::{Driver, driver_parameters};
use crate::base::Result;
use crate::routines::blas3::driver::{gemm, trmm};
use crate::routines::elementwise::driver::set_to_zero;
use crate::routines::options::Side;
use crate::routines::recursion::panel_width;
use crate::routines::scaling::driver::largest_parts;
use crate::routines::schur::op::{NormalizeVectors, Trevc};
use crate::runtime::{AnyMut, AnyRef, ONE, Queue};

driver_parameters! {
    /// How back substitution splits a Schur form.
    pub(crate) struct TrevcParameters {
        /// The rows of a tile.
        block: usize = 64, tuned &[16, 32, 48, 64, 96, 128];
    }
}

pub(crate) const TREVC: Driver<TrevcParameters> = Driver::new("trevc");

/// Multiplies `V` by the right or left eigenvectors `X` of a Schur form, and makes the largest
/// `|re| + |im|` of each column one.
pub(crate) fn trevc(queue: &Queue, side: Side, t: AnyRef, mut v: AnyMut) -> Result<()> {
    span!("trevc", queue, t.precision());
    let (n, count) = (t.check_square("t", queue)?, v.count());
    v.check_size("v", queue, n, n)?;
    let t = t.broadcast("t", count)?;
    if v.is_empty() {
        return Ok(());
    }
    // Tᴴ with its rows and columns reversed is a Schur form, whose right vectors are the left ones of T.
    let form = if side == Side::Right { t } else { t.adjoint().reversed() };
    let largest = largest_parts(queue, form.upper().operand())?;
    let block = panel_width(queue.parameters(&TREVC, t.precision(), t.factor_shape()).block, n);
    // Both are stored by rows, since neighbouring threads have neighbouring vectors.
    let mut x = queue.padded_scratch(t.precision(), n, n, count)?.transpose();
    let mut solved = queue.scratch(t.precision(), n, block + 1, count)?.transpose();
    set_to_zero(queue, x.view_mut())?;
    for top in (0..n).step_by(block).rev() {
        let end = n.min(top + block + 1);
        queue.launch(Trevc {
            t: form.operand(),
            largest: largest.view().operand(),
            rows: top..n.min(top + block),
            x: x.view_mut().output(),
            solved: solved.view_mut().output(),
        })?;
        // X₁ -= T₁₂ X₂
        let (t12, x2) = (form.block(0..top, top..end)?, solved.view().block(0..end - top, top..n)?);
        gemm(queue, -ONE, t12, x2, ONE, x.view_mut().block(0..top, top..n)?)?;
    }
    let x = if side == Side::Right { x.view().upper() } else { x.view().reversed().lower() };
    trmm(queue, Side::Right, ONE, x, v.rb_mut())?;
    let (t, vectors) = (t.operand(), v.output());
    queue.launch(NormalizeVectors { t, vectors, to_unit_length: false, unpacked: None })
}
