//! The principal logarithm, by inverse scaling and squaring on the Schur form.
//!
//! Square roots take `T` near the identity, and `log T = 2ˢ log T^(1/2ˢ)`. The diagonal of
//! `T^(1/2ˢ) − I` comes from the eigenvalues, so no root costs any accuracy through cancellation.

use super::tiling::schur_step;
use super::triangular_function::TriangularFunction;
use crate::base::{Precision, Result, c64, host};
use crate::routines::blas1::driver::{axpby, axpy, scal};
use crate::routines::blas3::driver::gemm;
use crate::routines::condition::driver::{Norm, norm};
use crate::routines::elementwise::driver::{copy, fill, set_to_zero};
use crate::routines::factorization::driver::{PivotFailure, Pivots, Status};
use crate::routines::function::op::SchurStage;
use crate::routines::lu::driver::gesv;
use crate::runtime::{AnyCoefficient, AnyMatrix, AnyMut, AnyRef, ONE, Queue, ZERO};

const NO_LOGARITHM: PivotFailure = PivotFailure::Undefined(
    "has no logarithm: it is singular, or so nearly that the result overflows",
);

/// The largest 1-norm of `T − I` for which the series is summed.
const REACH: f64 = 0.25;

/// `X = log A`, where `X` has the precision of `A` or its complex one.
pub(crate) fn logm(queue: &Queue, a: AnyRef, x: AnyMut, status: &mut Status) -> Result<()> {
    span!("logm", queue, x.precision());
    let Some(mut function) = TriangularFunction::begin(queue, a, x, status, NO_LOGARITHM)? else {
        return Ok(());
    };
    function.judge(SchurStage::JudgeLogarithm)?;
    let (near_zero, roots) = approach_identity(queue, &function)?;
    let mut log = half_logarithm(queue, function.unpadded(near_zero.view())?)?;
    drop(near_zero);
    let mut factors = roots.into_iter().map(|roots| c64::from(2f64.powi(roots as i32 + 1)));
    let factors = queue.scratch_from(log.precision().real(), 1, &mut factors)?;
    scal(queue, factors.view().into(), log.view_mut())?;
    function.finish(log.view(), SchurStage::JudgeLogarithm)
}

/// Returns the padded `T^(1/2ˢ) − I`, with the least `s` that brings each member within [`REACH`].
/// It waits once for each root.
fn approach_identity(
    queue: &Queue,
    function: &TriangularFunction,
) -> Result<(AnyMatrix, Vec<usize>)> {
    let (first, mut is_far) = (function.padded()?, function.sound_members()?);
    let (t, precision) = (first.view(), first.precision());
    // From so many roots on, the factor 2ˢ⁺¹ overflows, as the logarithm then does.
    let most_roots = if precision.real() == Precision::F64 { 1023 } else { 127 };
    let (mut kept, mut shifted) = (queue.scratch_like(t)?, queue.scratch_like(t)?);
    set_to_zero(queue, kept.view_mut())?;
    let mut norms = queue.scratch(precision.real(), 1, 1, t.count())?;
    let (mut counts, mut root) = (host::filled(0, t.count())?, None::<AnyMatrix>);
    for roots in 0..=most_roots {
        let current = root.as_ref().map_or(t, AnyMatrix::view);
        let stage = SchurStage::SubtractIdentity(roots);
        schur_step(queue, stage, current, [t, t], None, shifted.view_mut())?;
        // A member that was near already keeps what it has.
        let weights = |of_far: bool| {
            let mut all = is_far.iter().map(|&is_far| c64::from(f64::from(is_far == of_far)));
            queue.scratch_from(precision, 1, &mut all)
        };
        let (of_new, of_old) = (weights(true)?, weights(false)?);
        axpby(queue, of_new.view().into(), shifted.view(), of_old.view().into(), kept.view_mut())?;
        norm(queue, Norm::One, shifted.view().into(), norms.view_mut())?;
        for ((is_far, count), norm) in
            is_far.iter_mut().zip(&mut counts).zip(norms.read_real(queue)?)
        {
            *count = if *is_far { roots } else { *count };
            *is_far &= norm > REACH;
        }
        if !is_far.contains(&true) {
            break;
        }
        root = Some(function.root(current, 0.0)?);
    }
    Ok((kept, counts))
}

/// Returns `log(I + X) / 2 = Y + Y³ / 3 + Y⁵ / 5 + ⋯`, where `Y = (2 I + X)⁻¹ X`. The norm of `X`
/// is within [`REACH`], so that of `Y` is at most 1/7.
fn half_logarithm(queue: &Queue, x: AnyMatrix) -> Result<AnyMatrix> {
    let (n, count, mut y) = (x.rows(), x.count(), x);
    let terms = if y.precision().real() == Precision::F64 { 9 } else { 4 };
    let mut sum = queue.scratch_like(y.view())?;
    set_to_zero(queue, sum.view_mut())?;
    fill(queue, c64::from(2.0), sum.view_mut().diagonal())?;
    axpy(queue, ONE, y.view(), sum.view_mut())?;
    // The denominator is diagonally dominant, so it has no zero pivot.
    let (mut pivots, mut status) =
        (Pivots::scratch(queue, n, count)?, Status::scratch(queue, count)?);
    gesv(queue, sum.view_mut(), &mut pivots, y.view_mut(), &mut status)?;

    // Horner's rule in Y²
    let coefficient = |term: u32| AnyCoefficient::Host((1.0 / f64::from(2 * term + 1)).into());
    let (mut square, mut next) = (queue.scratch_like(y.view())?, queue.scratch_like(y.view())?);
    gemm(queue, ONE, y.view(), y.view(), ZERO, square.view_mut())?;
    axpby(queue, coefficient(terms - 1), y.view(), ZERO, sum.view_mut())?;
    for term in (0..terms - 1).rev() {
        copy(queue, y.view(), next.view_mut())?;
        gemm(queue, ONE, square.view(), sum.view(), coefficient(term), next.view_mut())?;
        std::mem::swap(&mut sum, &mut next);
    }
    Ok(sum)
}
