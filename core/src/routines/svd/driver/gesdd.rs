//! The singular value decomposition.
//!
//! The driver scales a copy of its matrix, reduces that to bidiagonal form, solves the bidiagonal
//! problem, and transforms the vectors back. A wide matrix is decomposed as its transpose. No
//! step's size depends on the data, so none waits.

use super::triplets::AnyTriplets;
use crate::base::{Precision, Result};
use crate::routines::elementwise::driver::{set_to_identity, set_to_zero};
use crate::routines::factorization::driver::Status;
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::{geqrf, ormqr};
use crate::routines::reduction::driver::{Bidiagonalization, GESDD, Stages};
use crate::routines::tridiagonal::driver::{
    FusedOutputs, GradedOrder, Normalization, SIZE_FOR_REDUCTION, TwoDiagonals, ValuesAndVectors,
    check_diagonals, join_diagonals, offer_fused_decomposition, working_copy,
};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Queue};

/// Finds `A = U Σ Vᴴ`, and says how it reduced the matrix.
pub(crate) fn gesdd(
    queue: &Queue,
    a: AnyRef,
    out: AnyTriplets,
    status: &mut Status,
) -> Result<Stages> {
    span!("gesdd", queue, a.precision());
    a.check("a", queue)?;
    let a = a.broadcast("a", out.values.count())?;
    let status = out.begin(queue, a.rows(), a.cols(), status)?;
    decompose(queue, SvdInput::Kept(a), out, status)
}

/// A matrix to decompose.
pub(crate) enum SvdInput<'a> {
    /// A matrix that must be left as it is.
    Kept(AnyRef<'a>),
    /// A matrix that serves as the working copy.
    Overwritten(AnyMut<'a>),
}

impl SvdInput<'_> {
    pub fn view(&self) -> AnyRef<'_> {
        match self {
            Self::Kept(a) => *a,
            Self::Overwritten(a) => a.rb(),
        }
    }

    fn transpose(self) -> Self {
        match self {
            Self::Kept(a) => Self::Kept(a.transpose()),
            Self::Overwritten(a) => Self::Overwritten(a.transpose()),
        }
    }
}

/// [`gesdd`] for arguments that have been checked, and a status that has been cleared.
pub(crate) fn decompose(
    queue: &Queue,
    input: SvdInput,
    out: AnyTriplets,
    mut status: AnyMut,
) -> Result<Stages> {
    let is_wide = input.view().rows() < input.view().cols();
    let (mut input, mut out) =
        if is_wide { (input.transpose(), out.transpose()) } else { (input, out) };
    let a = input.view();
    let whole = FusedOutputs {
        first: 0,
        values: out.values.output(),
        right: out.right.as_mut().map(AnyMut::output),
        left: out.left.as_mut().map(AnyMut::output),
        status: status.output(),
    };
    if out.stages.is_none() && offer_fused_decomposition(queue, a.operand(), whole)? {
        return Ok(Stages::One);
    }
    let stages = out
        .stages
        .unwrap_or_else(|| queue.parameters(&GESDD, a.precision(), a.factor_shape()).stages);
    if let Some(u) = &mut out.left {
        // Beside and under the vectors of the bidiagonal matrix is the identity.
        let (m, n, cols) = (a.rows(), a.cols(), u.cols());
        set_to_zero(queue, u.rb_mut().block(n..m, 0..n)?)?;
        set_to_identity(queue, u.rb_mut(), n..cols)?;
    }
    if a.is_empty() {
        return Ok(stages);
    }
    let path = match (stages, out.left.is_some() || out.right.is_some()) {
        (Stages::One, false) => "gesdd values",
        (Stages::One, true) => "gesdd",
        (Stages::Two, false) => "gesdd values in two stages",
        (Stages::Two, true) => "gesdd in two stages",
    };
    queue.with_dry_run(path, &a.operand(), &mut |queue| match &mut input {
        SvdInput::Kept(a) => {
            let mut working = working_copy(queue, (*a).into(), a.count())?;
            decompose_tall(queue, working.view_mut(), &mut out, stages, status.rb_mut())
        }
        SvdInput::Overwritten(a) => {
            decompose_tall(queue, a.rb_mut(), &mut out, stages, status.rb_mut())
        }
    })?;
    Ok(stages)
}

/// Decomposes a working copy that is not wide. If it is much taller than wide, `A = Q R` comes
/// first, and `R` is decomposed.
fn decompose_tall(
    queue: &Queue,
    mut a: AnyMut,
    out: &mut AnyTriplets,
    stages: Stages,
    mut status: AnyMut,
) -> Result<()> {
    let (m, n, count) = (a.rows(), a.cols(), a.count());
    let tall = queue.parameters(&GESDD, a.precision(), a.factor_shape()).tall;
    let normalization =
        Normalization::apply(queue, a.rb_mut(), SIZE_FOR_REDUCTION, status.rb_mut())?;
    if m > n && tall.is_some_and(|percent| m * 100 >= n.saturating_mul(percent)) {
        let mut tau = queue.scratch(a.precision(), n, 1, count)?;
        geqrf(queue, a.rb_mut(), tau.view_mut())?;
        let mut r = working_copy(queue, a.rb().leading(n, n).upper().into(), count)?;
        decompose_by_reduction(queue, r.view_mut(), out, stages, status)?;
        if let Some(u) = &mut out.left {
            ormqr(queue, Side::Left, Transpose::No, a.rb(), tau.view(), u.rb_mut())?;
        }
    } else {
        decompose_by_reduction(queue, a, out, stages, status)?;
    }
    normalization.undo(queue, out.values.rb_mut())
}

/// Decomposes a scaled matrix, whose rows are the first rows of `U`.
fn decompose_by_reduction(
    queue: &Queue,
    mut a: AnyMut,
    out: &mut AnyTriplets,
    stages: Stages,
    status: AnyMut,
) -> Result<()> {
    let (m, n) = (a.rows(), a.cols());
    let column_order = GradedOrder::sort_rows(queue, a.rb_mut().transpose())?;
    // Sorting many rows is slow, and the shipped tables have a taller matrix factored by QR first.
    let row_order = (m <= 4 * n).then(|| GradedOrder::sort_rows(queue, a.rb_mut())).transpose()?;
    // A = Q B Pᵀ
    let (reduction, diagonals) = Bidiagonalization::new(queue, a, stages)?;
    solve_bidiagonal(queue, diagonals, out, status)?;
    if let Some(u) = &mut out.left {
        let mut u = u.rb_mut().leading(m, m);
        reduction.q()?.apply(queue, u.rb_mut())?;
        row_order.map_or(Ok(()), |order| order.undo(queue, u))?;
    }
    let Some(v) = &mut out.right else { return Ok(()) };
    reduction.p()?.apply(queue, v.rb_mut())?;
    column_order.undo(queue, v.rb_mut())
}

/// Writes the SVD of the bidiagonal matrix with these two diagonals to the values, and to the
/// leading squares of the vectors.
fn solve_bidiagonal(
    queue: &Queue,
    columns: AnyMatrix,
    out: &mut AnyTriplets,
    status: AnyMut,
) -> Result<()> {
    let n = columns.rows();
    let right = out.right.as_mut().map(|v| v.rb_mut().leading(n, n));
    let left = out.left.as_mut().map(|u| u.rb_mut().leading(n, n));
    let out = ValuesAndVectors { first: 0, values: out.values.rb_mut(), right, left };
    TwoDiagonals { columns, is_bidiagonal: true }.solve(queue, out, status)
}

/// [`gesdd`] for the real upper bidiagonal matrix with the diagonal `d`, and `e` above it.
pub(crate) fn bdsdc(
    queue: &Queue,
    precision: Precision,
    d: AnyRef,
    e: AnyRef,
    mut out: AnyTriplets,
    status: &mut Status,
) -> Result<()> {
    span!("bdsdc", queue, precision);
    let count = out.values.count();
    let n = check_diagonals(queue, d, e, count)?;
    let status = out.begin(queue, n, n, status)?;
    match n > 0 && count > 0 {
        true => solve_bidiagonal(queue, join_diagonals(queue, d, e, count)?, &mut out, status),
        false => Ok(()),
    }
}
