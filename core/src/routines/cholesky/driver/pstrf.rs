//! Cholesky with diagonal pivoting, for a positive semidefinite matrix.

use super::potrf::check_as_lower;
use crate::backend::tuning::Driver;
use crate::base::Result;
use crate::routines::blas3::driver::herk;
use crate::routines::cholesky::op::Pstrf;
use crate::routines::factorization::driver::{PivotFailure, Pivots, Ranks, Status};
use crate::routines::recursion::{Panelled, panel_width};
use crate::runtime::{AnyTriMut, ONE, Queue};

pub(crate) const PSTRF: Driver<Panelled> = Driver::new("pstrf");

/// Overwrites a triangle of `A` with the factor of `Pᵀ A P = L Lᴴ`, or of `Pᵀ A P = Uᴴ U`.
pub(crate) fn pstrf(
    queue: &Queue,
    a: AnyTriMut,
    tolerance: Option<f64>,
    pivots: &mut Pivots,
    ranks: &mut Ranks,
    status: &mut Status,
) -> Result<()> {
    span!("pstrf", queue, a.precision());
    let mut a = check_as_lower("a", queue, a)?;
    let (n, count, precision) = (a.rows(), a.count(), a.precision());
    if let Some(tolerance) = tolerance {
        let is_valid = tolerance >= 0.0;
        require!(is_valid, "tolerance", "it is {tolerance}, but must be at least 0");
    }
    pivots.check_output(queue, a.rb())?;
    ranks.check_output("ranks", queue, count)?;
    let mut status = status.begin(queue, count, PivotFailure::NotPositiveDefinite)?;
    let block = panel_width(queue.parameters(&PSTRF, precision, a.factor_shape()).block, n);
    let mut diagonal = queue.scratch(precision.real(), n, 1, count)?;
    let mut state = queue.scratch(precision.real(), 2, 1, count)?;
    pivots.write(n, |mut pivots| {
        if n == 0 {
            return ranks.clear(queue);
        }
        for first in (0..n).step_by(block) {
            let end = n.min(first + block);
            queue.launch(Pstrf {
                a: a.rb_mut().lower().output(),
                pivots: pivots.output(),
                rank: ranks.output(),
                status: status.output(),
                diagonal: diagonal.view_mut().output(),
                state: state.view_mut().output(),
                tolerance: tolerance.unwrap_or(-1.0),
                first,
                width: end - first,
            })?;
            // A22 -= L21 L21ᴴ, which a member that has stopped skips.
            let (l21, a22) = a.rb_mut().trailing(end, first)?.split_cols(end - first)?;
            herk(queue, state.view().below(1)?.into(), l21.rb(), ONE, a22.lower())?;
        }
        Ok(())
    })
}
