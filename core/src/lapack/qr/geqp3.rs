//! QR with column pivoting: by the classical rule, or from a random sketch.
//!
//! The sketch follows Martinsson, Quintana-Ortí, Heavner and van de Geijn, SIAM J. Sci. Comput. 39(2),
//! 2017. It is kept up to date without a solve, so a matrix of deficient rank does it no harm.

use super::from;
use super::geqrf::check_outputs;
use super::panel::Panel;
use crate::blas::{copy, gemm, nrm2};
use crate::lapack::pivots::Steps;
use crate::lapack::range::RangeScale;
use crate::lapack::{Pivots, fused};
use crate::op::{Geqp3, Noise};
use crate::tuning::Blocking;
use crate::{Field, MatMut, Matrix, Queue, Result};

/// The rows that a sketch has beyond the pivots that it chooses.
const OVERSAMPLING: usize = 16;

/// How [`geqp3`] chooses its pivots. By default a sketch chooses those of a large matrix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ColumnPivoting {
    classical: bool,
    fixed: usize,
}

impl ColumnPivoting {
    /// Whether each step takes the column of largest norm at any size, as in LAPACK. The diagonal of
    /// `R` then never grows, but every step passes over all that is left of the matrix.
    pub fn with_classical(self, classical: bool) -> Self {
        Self { classical, ..self }
    }

    /// Keeps so many leading columns in their place.
    pub fn with_fixed(self, fixed: usize) -> Self {
        Self { fixed, ..self }
    }
}

/// Factors an `m × n` matrix as `A P = Q R`, with the storage of [`geqrf`](super::geqrf()), so that the
/// diagonal of `R` falls and reveals the rank.
///
/// `pivots` needs `min(m, n)` steps, of which step `j` exchanges column `j` with a later one: see
/// [`Pivots::to_permutations`]. A sketch has a fixed seed, so it too gives the same bits each time. Its
/// diagonal falls only roughly.
#[doc(alias("sgeqp3", "dgeqp3", "cgeqp3", "zgeqp3", "rrqr"))]
pub fn geqp3<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    pivots: &mut Pivots,
    mut tau: MatMut<T>,
    pivoting: ColumnPivoting,
) -> Result<()> {
    span!("geqp3", queue, T::PRECISION);
    check_outputs(queue, &a, &tau)?;
    pivots.check_output(queue, &a.rb_mut().transpose())?;
    let blocking = Blocking::of::<T>(queue, "geqp3", a.factor_shape());
    pivots.write(a.cols(), |steps| {
        let is_classical = pivoting.classical || a.rows() <= blocking.leaf;
        let fixed = pivoting.fixed;
        if a.layout().is_empty()
            || is_classical && offer_fused(queue, a.rb_mut(), steps, tau.rb_mut(), fixed)?
        {
            return Ok(());
        }
        // One factor for all columns leaves the pivots as they are.
        let scale = RangeScale::<T::Real>::whole(queue, a.operand())?;
        match is_classical {
            true => by_norms(queue, a.rb_mut(), steps, tau.rb_mut(), fixed)?,
            false => queue.with_rehearsal("geqp3", &a.operand(), |queue| {
                by_sketch(queue, a.rb_mut(), steps, tau.rb_mut(), fixed, blocking.block)
            })?,
        }
        scale.undo(queue, a.rb_mut().split_rows(tau.rows())?.0.upper().operand())
    })
}

/// Offers all steps of the classical rule as one fused op, and says whether it was taken.
fn offer_fused<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    steps: &Steps,
    tau: MatMut<T>,
    fixed: usize,
) -> Result<bool> {
    let mut norms = Matrix::<T::Real>::scratch(queue, a.cols(), 1, a.count())?;
    let op = Geqp3 {
        a: a.operand(),
        tau: tau.operand(),
        norms: norms.view_mut().operand(),
        fused: true,
        first: steps.first,
        done: 0,
        fixed: fixed.min(tau.rows()),
        pivots: steps.pivots.clone(),
    };
    fused::offer(queue, "geqp3", op)
}

/// Makes a step of the classical rule for each element of `tau`.
fn by_norms<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    steps: &Steps,
    mut tau: MatMut<T>,
    fixed: usize,
) -> Result<()> {
    let (k, mut norms) = (tau.rows(), Matrix::scratch(queue, a.cols(), 1, a.count())?);
    let room = norms.view_mut().operand();
    let mut op = |range: std::ops::Range<usize>| -> Result<_> {
        Ok(Geqp3 {
            a: a.operand(),
            tau: tau.rb_mut().block(range.clone(), 0..1)?.operand(),
            norms: room.clone(),
            fused: false,
            first: steps.first,
            done: range.start,
            fixed: fixed.min(k),
            pivots: steps.part(range)?.pivots,
        })
    };
    nrm2(queue, a.rb(), norms.view_mut())?;
    match queue.offer(op(0..k)?, false)? {
        true => Ok(()),
        false => (0..k).try_for_each(|j| queue.launch(op(j..j + 1)?)),
    }
}

/// Takes the pivots of each panel from `Y = Gᴴ A`, where `G` is random and has few columns.
fn by_sketch<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    steps: &Steps,
    mut tau: MatMut<T>,
    fixed: usize,
    block: usize,
) -> Result<()> {
    let (m, n, k, count) = (a.rows(), a.cols(), tau.rows(), a.count());
    let depth = block.min(k) + OVERSAMPLING;
    let mut g = Matrix::scratch(queue, m, depth, count)?;
    // Stored by rows, so that threads side by side take columns side by side.
    let by_rows = || Matrix::scratch(queue, n, depth, count);
    let (mut sketch, mut trial) = (by_rows()?, by_rows()?);
    let (mut y, mut trial) = (sketch.view_mut().transpose(), trial.view_mut().transpose());
    queue.launch(Noise { to: g.view_mut().operand() })?;
    gemm(queue, T::ONE, g.view().adjoint(), a.rb(), T::ZERO, y.rb_mut())?;

    for first in (0..k).step_by(block) {
        let width = block.min(k - first);
        let (steps, mut tau) =
            (steps.part(first..first + width)?, tau.rb_mut().block(first..first + width, 0..1)?);
        let (mut y, mut trial) = (from(y.rb_mut(), 0, first)?, from(trial.rb_mut(), 0, first)?);
        copy(queue, y.rb(), trial.rb_mut())?;
        let fixed = fixed.saturating_sub(first);
        let is_whole = width == trial.rows().min(trial.cols());
        if !(is_whole && offer_fused(queue, trial.rb_mut(), &steps, tau.rb_mut(), fixed)?) {
            by_norms(queue, trial, &steps, tau.rb_mut(), fixed)?;
        }
        steps.apply(queue, from(a.rb_mut(), 0, first)?.transpose())?;

        let (mut v, mut trailing) = from(a.rb_mut(), first, first)?.split_cols(width)?;
        let mut panel = Panel::new(queue, width, count)?;
        panel.factor(queue, v.rb_mut(), tau, trailing.cols() > 0)?;
        panel.block(v.rb())?.apply(queue, true, trailing.rb_mut())?;
        if first + width < k {
            // Y = (Qᴴ G)ᴴ (Qᴴ A), of which the finished rows give G1ᴴ R12.
            let mut g = from(g.view_mut(), first, 0)?;
            panel.block(v.rb())?.apply(queue, true, g.rb_mut())?;
            steps.apply(queue, y.rb_mut().transpose())?;
            let (g1, r12) = (g.rb().split_rows(width)?.0, trailing.rb().split_rows(width)?.0);
            gemm(queue, -T::ONE, g1.adjoint(), r12, T::ONE, from(y, 0, width)?)?;
        }
        panel.restore(queue, v)?;
    }
    Ok(())
}
