//! The exponential, by scaling and squaring. `op/taylor.rs` explains the method.

use super::tiling::row_of;
use crate::backend::tuning::{Driver, driver_parameters};
use crate::base::Result;
use crate::routines::blas1::driver::axpy;
use crate::routines::blas3::driver::gemm;
use crate::routines::condition::driver::{Norm, max_part, norm};
use crate::routines::elementwise::driver::{copy, set_to_zero};
use crate::routines::factorization::driver::offer_fused;
use crate::routines::function::op::{Expm, ExpmStage, ExpmStep};
use crate::routines::recursion::NEVER;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue, ZERO};

driver_parameters! {
    /// How the exponential is computed.
    pub(crate) struct ExpmParameters {
        /// Whether a batch is first offered to the kernel that does the whole routine for a small
        /// member. The tuner leaves this alone, since only that kernel spares the host a wait.
        fused: bool = false, tuned NEVER;
    }
}

pub(crate) const EXPM: Driver<ExpmParameters> = Driver::new("expm");

/// No finite matrix needs more squarings than this.
const MOST_SQUARINGS: usize = 1100;

/// `X = exp(A)`.
pub(crate) fn expm(queue: &Queue, a: AnyRef, mut x: AnyMut) -> Result<()> {
    span!("expm", queue, x.precision());
    let n = a.check_square("a", queue)?;
    x.check_size("x", queue, n, n)?;
    let a = a.broadcast("a", x.count())?;
    let fused = queue.parameters(&EXPM, a.precision(), a.factor_shape()).fused;
    if x.is_empty() || offer_fused(queue, fused, Expm { a: a.operand(), x: x.output() })? {
        return Ok(());
    }
    let mut evaluation = Evaluation {
        queue,
        a,
        work: queue.padded_scratch(a.precision(), n, 5 * n, a.count())?,
        measures: queue.scratch(a.precision().real(), ExpmStep::SQUARINGS + 1, 1, a.count())?,
    };
    evaluation.measure_input()?;
    evaluation.make_powers()?;
    evaluation.make_polynomial()?;
    evaluation.square()?;
    copy(queue, evaluation.work.view().left(n)?, x)
}

/// The exponential of a large matrix while it is computed, in the operands of [`ExpmStep`].
struct Evaluation<'a> {
    queue: &'a Queue,
    a: AnyRef<'a>,
    work: AnyMatrix,
    measures: AnyMatrix,
}

impl Evaluation<'_> {
    fn step(&mut self, stage: ExpmStage) -> Result<()> {
        let (work, measures) = (self.work.view_mut().output(), self.measures.view_mut().output());
        self.queue.launch(ExpmStep { stage, a: self.a.operand(), work, measures })
    }

    /// Finds how large `A` is, and whether it is triangular.
    fn measure_input(&mut self) -> Result<()> {
        let (a, n) = (self.a, self.a.rows());
        set_to_zero(self.queue, self.measures.view_mut())?;
        let (below, above) = (a.block(1..n, 0..n - 1)?.lower(), a.block(0..n - 1, 1..n)?.upper());
        for (row, part) in ExpmStep::SIZES.zip([a.into(), below.into(), above.into()]) {
            max_part(self.queue, part, row_of(self.measures.view_mut(), row)?)?;
        }
        Ok(())
    }

    /// Makes `A`, `A²`, `A³` and `A⁶`, and chooses each member's degree and scaling from their
    /// norms. A member that needs no further power has an `α` of 0 in its product.
    fn make_powers(&mut self) -> Result<()> {
        self.step(ExpmStage::Prescale)?;
        for (index, row) in ExpmStep::NORMS.enumerate() {
            let [a, mut a2, mut a3, mut a6, _] = five_matrices(self.work.view_mut())?;
            let needs = |row| row_of(self.measures.view(), row).map(Into::into);
            let (cube, sixth) = (needs(ExpmStep::NEEDS_CUBE)?, needs(ExpmStep::NEEDS_SIXTH)?);
            match index {
                1 => gemm(self.queue, ONE, a.rb(), a.rb(), ZERO, a2.rb_mut())?,
                2 => gemm(self.queue, cube, a2.rb(), a.rb(), ZERO, a3.rb_mut())?,
                3 => gemm(self.queue, sixth, a3.rb(), a3.rb(), ZERO, a6.rb_mut())?,
                _ => {}
            }
            let out = row_of(self.measures.view_mut(), row)?;
            norm(self.queue, Norm::One, [a, a2, a3, a6][index].rb().into(), out)?;
            self.step(ExpmStage::Choose)?;
        }
        Ok(())
    }

    /// Leaves the Taylor polynomial in the last matrix.
    fn make_polynomial(&mut self) -> Result<()> {
        self.step(ExpmStage::Combine)?;
        let [p, q, mut y, mut u, s] = five_matrices(self.work.view_mut())?;
        // Y = P Q + R
        gemm(self.queue, ONE, p.rb(), q.rb(), ONE, y.rb_mut())?;
        // S += (U + Y) Y
        axpy(self.queue, ONE, y.rb(), u.rb_mut())?;
        gemm(self.queue, ONE, u.rb(), y.rb(), ONE, s)
    }

    /// Leaves the exponential in the first matrix. It waits to learn the number of squarings.
    fn square(&mut self) -> Result<()> {
        self.step(ExpmStage::Keep(0))?;
        let measures = self.measures.read_real(self.queue)?;
        let of_members = measures.chunks(self.measures.rows());
        let most = of_members.map(|member| member[ExpmStep::SQUARINGS] as usize).max();
        for squared in 1..=most.unwrap_or(0).min(MOST_SQUARINGS) {
            let [x, _, _, _, square] = five_matrices(self.work.view_mut())?;
            gemm(self.queue, ONE, x.rb(), x.rb(), ZERO, square)?;
            self.step(ExpmStage::Keep(squared))?;
        }
        Ok(())
    }
}

/// Splits five square matrices that lie side by side.
fn five_matrices(work: AnyMut) -> Result<[AnyMut; 5]> {
    let n = work.rows();
    let (first, rest) = work.split_cols(n)?;
    let (second, rest) = rest.split_cols(n)?;
    let (third, rest) = rest.split_cols(n)?;
    let (fourth, fifth) = rest.split_cols(n)?;
    Ok([first, second, third, fourth, fifth])
}
