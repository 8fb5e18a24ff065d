//! The eigenpairs or the SVD of small matrices, in three or four fused ops: the
//! reduction, the QR iteration, and the back-transformation of each side.

use crate::backend::tuning::Shape;
use crate::backend::{Operand, Output};
use crate::base::{Result, Structure, Uplo};
use crate::routines::qr::op::Ormqr;
use crate::routines::reduction::driver::{GESDD, SYEVD};
use crate::routines::reduction::op::SmallReduction;
use crate::routines::tridiagonal::op::Steqr;
use crate::runtime::{AnyMatrix, AnyRef, Queue};

/// The outputs of a fused decomposition, as [`Steqr`] takes them. Their members may have mixed
/// sizes.
pub(crate) struct FusedOutputs {
    /// The position of the first value that is wanted.
    pub first: usize,
    pub values: Output,
    /// The eigenvectors, or the transpose of `Vᴴ`.
    pub right: Option<Output>,
    /// The left singular vectors.
    pub left: Option<Output>,
    pub status: Output,
}

/// Offers the eigenpairs of a Hermitian `a`, or the SVD of a general one that is not wide, to the
/// fused kernels. It says whether the backend took them. If not, `a` has not changed.
pub(crate) fn offer_fused_decomposition(
    queue: &Queue,
    a: Operand,
    out: FusedOutputs,
) -> Result<bool> {
    let (m, n, count, precision) = (a.rows(), a.cols(), a.count(), a.precision());
    let is_bidiagonal = a.structure == Structure::General;
    // Members of mixed sizes count as a huge batch, since they would otherwise have launches for
    // each size.
    let shape = Shape::new(m, n, n, if a.sizes.is_some() { usize::MAX } else { count });
    let tuned = queue.parameters(if is_bidiagonal { &GESDD } else { &SYEVD }, precision, shape);
    if !tuned.fused || out.values.is_empty() {
        return Ok(false);
    }
    let a = if a.structure.uplo() == Some(Uplo::Upper) { a.transpose().conjugate() } else { a };
    let (mut v, mut tau) =
        (queue.scratch(precision, m, n, count)?, queue.scratch(precision, n, 2, count)?);
    let reals = |rows, cols| queue.scratch(precision.real(), rows, cols, count);
    let (mut diagonals, mut scale) = (reals(n, 2)?, reals(1, 1)?);
    let mut order = queue.index_scratch(n, 1, count)?;
    let sorts_rows = is_bidiagonal && tuned.fused_sorts;
    let mut row_order = sorts_rows.then(|| queue.index_scratch(m, 1, count)).transpose()?;
    let reduction = SmallReduction {
        a,
        v: v.view_mut().output(),
        tau: tau.view_mut().output(),
        diagonals: diagonals.view_mut().output(),
        scale: scale.view_mut().output(),
        order: order.view_mut().output(),
        row_order: row_order.as_mut().map(|order| order.view_mut().output()),
    };
    let FusedOutputs { first, values, right, left, status } = out;
    let iteration = Steqr {
        diagonals: diagonals.view().operand(),
        scale: scale.view().operand(),
        is_bidiagonal,
        first,
        sweeps: queue.most_sweeps(),
        values,
        vectors: [right.clone(), left.clone()],
        status,
    };
    if !(queue.offer(reduction)? && queue.offer(iteration)?) {
        return Ok(false);
    }

    // Reflectors with a shift of 1 start one row under the diagonal.
    let back_transform = |v: AnyRef, tau: AnyRef, shift, order: Option<&AnyMatrix>, vectors| {
        let Some(vectors) = vectors else { return Ok(true) };
        let op = Ormqr::new(Some(v.operand()), tau.leading(n - shift, 1).operand(), vectors);
        queue.offer(Ormqr { shift, rows: order.map(|order| order.view().operand()), ..op })
    };
    let (v, (tau_q, tau_p)) = (v.view(), tau.view().split_cols(1)?);
    if !is_bidiagonal {
        return back_transform(v, tau_q, 1, Some(&order), right);
    }
    let column_order = sorts_rows.then_some(&order);
    Ok(back_transform(v.leading(n, n).adjoint(), tau_p.conjugate(), 1, column_order, right)?
        && back_transform(v, tau_q, 0, row_order.as_ref(), left)?)
}
