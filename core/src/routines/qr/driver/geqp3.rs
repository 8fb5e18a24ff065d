//! QR with column pivoting: by the classical rule, or from a random sketch.
//!
//! The sketch follows Martinsson, Quintana-Ortí, Heavner and van de Geijn, SIAM J. Sci. Comput.
//! 39(2), 2017. It is kept up to date without a solve, so a matrix of deficient rank does it no
//! harm.

use std::ops::Range;

use super::geqrf::check_qr_outputs;
use super::panel::{Panel, PanelUse};
use crate::backend::Operation;
use crate::backend::tuning::{Driver, driver_parameters};
use crate::base::Result;
use crate::routines::blas1::driver::nrm2;
use crate::routines::blas3::driver::gemm;
use crate::routines::elementwise::driver::copy;
use crate::routines::factorization::driver::{Interchanges, Pivots, offer_fused};
use crate::routines::qr::op::Geqp3;
use crate::routines::recursion::{BLOCK_SIZES, OFF_OR_ON};
use crate::routines::scaling::driver::RangeScale;
use crate::routines::scaling::op::RandomSketch;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue, ZERO};

driver_parameters! {
    /// How QR with column pivoting chooses its method.
    pub(crate) struct Geqp3Parameters {
        /// The pivots that are taken from the sketch at a time.
        block: usize = usize::MAX, tuned BLOCK_SIZES;
        /// The most rows for which the classical rule is used by default.
        leaf: usize = usize::MAX, tuned &[128, 256, 512, 1024, 2048];
        /// Whether a batch is first offered to the kernel that factors a small member whole.
        fused: bool = false, tuned OFF_OR_ON;
    }
}

pub(crate) const GEQP3: Driver<Geqp3Parameters> = Driver::new("geqp3");

/// The rows that a sketch has beyond the pivots that it chooses.
const OVERSAMPLING: usize = 16;

/// How [`geqp3`](crate::lapack::geqp3) chooses its pivots. By default those of a small matrix are
/// the columns of largest norm, and those of a large matrix come from a random sketch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ColumnPivoting {
    classical: bool,
    fixed: usize,
}

impl ColumnPivoting {
    /// Sets whether each step takes the column of largest norm however large the matrix is, as in
    /// LAPACK. The diagonal of `R` then never grows, but every step passes over all that is left of
    /// the matrix.
    pub fn with_classical(self, classical: bool) -> Self {
        Self { classical, ..self }
    }

    /// Keeps so many leading columns in their place.
    pub fn with_fixed(self, fixed: usize) -> Self {
        Self { fixed, ..self }
    }
}

/// The outputs of consecutive steps of the factorization.
struct PivotedSteps<'a> {
    tau: AnyMut<'a>,
    pivots: AnyMut<'a>,
    /// The number of the first step in the whole factorization.
    first: usize,
    /// How many steps, from the first of these on, keep their column in place.
    fixed: usize,
}

impl PivotedSteps<'_> {
    fn len(&self) -> usize {
        self.tau.rows()
    }

    /// The outputs of some of the steps.
    fn part(&mut self, steps: Range<usize>) -> Result<PivotedSteps<'_>> {
        Ok(PivotedSteps {
            first: self.first + steps.start,
            fixed: self.fixed.saturating_sub(steps.start),
            tau: self.tau.rb_mut().block(steps.clone(), 0..1)?,
            pivots: self.pivots.rb_mut().block(steps, 0..1)?,
        })
    }

    /// The op that makes some of the steps on `a` by the classical rule. `norms` holds the norms of
    /// the columns between ops.
    fn op(&mut self, steps: Range<usize>, a: &mut AnyMut, norms: &mut AnyMatrix) -> Result<Geqp3> {
        let (first, fixed, done) = (self.first, self.fixed.min(self.len()), steps.start);
        let mut part = self.part(steps)?;
        let (tau, pivots) = (part.tau.output(), part.pivots.output());
        Ok(Geqp3 {
            a: a.output(),
            tau,
            pivots,
            norms: norms.view_mut().output(),
            first,
            done,
            fixed,
            fused: false,
        })
    }

    fn interchanges(&self) -> Interchanges<'_> {
        Interchanges { pivots: self.pivots.rb(), first: self.first }
    }
}

/// Factors `A P = Q R`, so that the diagonal of `R` decreases in size.
pub(crate) fn geqp3(
    queue: &Queue,
    mut a: AnyMut,
    pivots: &mut Pivots,
    mut tau: AnyMut,
    pivoting: ColumnPivoting,
) -> Result<()> {
    span!("geqp3", queue, a.precision());
    check_qr_outputs(queue, &a, &tau)?;
    pivots.check_output(queue, a.rb().transpose())?;
    let Geqp3Parameters { block, leaf, .. } =
        queue.parameters(&GEQP3, a.precision(), a.factor_shape());
    pivots.write(a.cols(), |mut pivots| {
        let mut steps = PivotedSteps {
            tau: tau.rb_mut(),
            pivots: pivots.rb_mut(),
            first: 0,
            fixed: pivoting.fixed,
        };
        let is_classical = pivoting.classical || a.rows() <= leaf;
        if a.is_empty() || is_classical && offer_all_steps(queue, a.rb_mut(), &mut steps)? {
            return Ok(());
        }
        // One factor for all columns leaves the pivots as they are.
        let scale = RangeScale::whole(queue, a.output())?;
        match is_classical {
            true => by_norms(queue, a.rb_mut(), &mut steps)?,
            false => queue.with_dry_run("geqp3", &a.operand(), &mut |queue| {
                by_sketch(queue, a.rb_mut(), &mut steps, block)
            })?,
        }
        scale.undo(queue, a.top(steps.len())?.upper().output())
    })
}

fn scratch_for_norms(queue: &Queue, a: AnyRef) -> Result<AnyMatrix> {
    queue.scratch(a.precision().real(), a.cols(), 1, a.count())
}

/// Offers all steps of the classical rule as one fused op, and says whether the backend took it.
fn offer_all_steps(queue: &Queue, mut a: AnyMut, steps: &mut PivotedSteps) -> Result<bool> {
    let mut norms = scratch_for_norms(queue, a.rb())?;
    let op = Geqp3 { fused: true, ..steps.op(0..steps.len(), &mut a, &mut norms)? };
    offer_fused(queue, queue.parameters(&GEQP3, op.precision(), op.shape()).fused, op)
}

/// Makes the steps by the classical rule, as LAPACK's `laqp2` does: in one op, or else in one op
/// each.
fn by_norms(queue: &Queue, mut a: AnyMut, steps: &mut PivotedSteps) -> Result<()> {
    let (k, mut norms) = (steps.len(), scratch_for_norms(queue, a.rb())?);
    nrm2(queue, a.rb(), norms.view_mut())?;
    match queue.offer(steps.op(0..k, &mut a, &mut norms)?)? {
        true => Ok(()),
        false => (0..k).try_for_each(|j| queue.launch(steps.op(j..j + 1, &mut a, &mut norms)?)),
    }
}

/// Takes the pivots of each panel from the sketch `Y = Gᴴ A`, where `G` is random and has few
/// columns.
fn by_sketch(queue: &Queue, mut a: AnyMut, steps: &mut PivotedSteps, block: usize) -> Result<()> {
    let (m, n, k) = (a.rows(), a.cols(), steps.len());
    let (precision, count, depth) = (a.precision(), a.count(), block.min(k) + OVERSAMPLING);
    let mut g = queue.scratch(precision, m, depth, count)?;
    // Stored by rows, so that threads side by side take columns side by side.
    let by_rows = || queue.scratch(precision, n, depth, count).map(AnyMatrix::transpose);
    let (mut sketch, mut trial) = (by_rows()?, by_rows()?);
    queue.launch(RandomSketch { to: g.view_mut().output() })?;
    gemm(queue, ONE, g.view().adjoint(), a.rb(), ZERO, sketch.view_mut())?;
    for first in (0..k).step_by(block) {
        let width = block.min(k - first);
        let mut steps = steps.part(first..first + width)?;
        // The pivots are those of a copy of the sketch.
        let (mut y, mut trial) =
            (sketch.view_mut().trailing(0, first)?, trial.view_mut().trailing(0, first)?);
        copy(queue, y.rb(), trial.rb_mut())?;
        let is_whole = width == trial.rows().min(trial.cols());
        if !(is_whole && offer_all_steps(queue, trial.rb_mut(), &mut steps)?) {
            by_norms(queue, trial, &mut steps)?;
        }
        steps.interchanges().apply(queue, a.rb_mut().trailing(0, first)?.transpose())?;

        let (mut v, mut trailing) = a.rb_mut().trailing(first, first)?.split_cols(width)?;
        let mut panel = Panel::new(queue, precision, width, count)?;
        panel.factor(queue, v.rb_mut(), steps.tau.rb_mut(), PanelUse::before(trailing.cols()))?;
        let q_adjoint = panel.reflector(v.rb())?.adjoint();
        q_adjoint.apply(queue, trailing.rb_mut())?;
        if first + width < k {
            // Y = (Qᴴ G)ᴴ (Qᴴ A), from which the finished rows' share G1ᴴ R12 is taken away.
            let mut g = g.view_mut().below(first)?;
            q_adjoint.apply(queue, g.rb_mut())?;
            steps.interchanges().apply(queue, y.rb_mut().transpose())?;
            let (g1, r12) = (g.rb().top(width)?, trailing.rb().top(width)?);
            gemm(queue, -ONE, g1.adjoint(), r12, ONE, y.trailing(0, width)?)?;
        }
        panel.restore_r(queue, v)?;
    }
    Ok(())
}
