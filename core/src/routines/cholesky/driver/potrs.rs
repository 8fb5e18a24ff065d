//! Solves and inverses from a Cholesky factor.

use super::potrf::{check_as_lower, potrf};
use crate::backend::tuning::Driver;
use crate::backend::{Operand, Output};
use crate::base::{Result, Structure, Uplo};
use crate::routines::blas3::driver::{herk, trmm, trsm, trtri};
use crate::routines::elementwise::driver::copy_to_scratch;
use crate::routines::factorization::driver::{Status, offer_solve};
use crate::routines::factorization::op::Solve;
use crate::routines::options::Side;
use crate::routines::recursion::{Halving, split_point};
use crate::runtime::{AnyMut, AnyTriMut, AnyTriRef, ONE, Queue, ZERO};

pub(crate) const POTRI: Driver<Halving> = Driver::new("potri");

/// Overwrites `B` with the solution of `A X = B`, where `A = L Lᴴ`.
pub(crate) fn potrs(queue: &Queue, factor: AnyTriRef, mut b: AnyMut) -> Result<()> {
    span!("potrs", queue, b.precision());
    let l = check_lower_factor(queue, factor, b.count())?;
    b.check_size("b", queue, l.view.rows(), b.cols())?;
    if offer_solve(queue, cholesky_solve_op(l.view.operand(), b.output()))? {
        return Ok(());
    }
    // X = L⁻ᴴ L⁻¹ B
    trsm(queue, Side::Left, ONE, l, b.rb_mut())?;
    trsm(queue, Side::Left, ONE, l.adjoint(), b)
}

/// Solves `A X = B` by [`potrf`] and [`potrs`].
pub(crate) fn posv(queue: &Queue, mut a: AnyTriMut, b: AnyMut, status: &mut Status) -> Result<()> {
    span!("posv", queue, a.precision());
    b.check_output("b", queue, a.view.check_square("a", queue)?, b.cols(), a.view.count())?;
    potrf(queue, a.rb_mut(), status)?;
    potrs(queue, a.rb(), b)
}

/// Checks the argument `factor` as an input to a batch of `count`, and gives it as `L`, also if it
/// holds `U = Lᴴ`.
pub(crate) fn check_lower_factor<'a>(
    queue: &Queue,
    factor: AnyTriRef<'a>,
    count: usize,
) -> Result<AnyTriRef<'a>> {
    factor.view.check_square("factor", queue)?;
    require!(!factor.unit, "factor", "a Cholesky factor has no unit diagonal");
    let factor = factor.broadcast("factor", count)?;
    Ok(if factor.uplo() == Uplo::Lower { factor } else { factor.adjoint() })
}

/// The fused op that solves with `L Lᴴ`, where `L` is the lower triangle of `l`.
pub(crate) fn cholesky_solve_op(l: Operand, b: Output) -> Solve {
    let l = l.with_structure(Structure::Triangular(Uplo::Lower));
    Solve::new([l.transpose().conjugate(), l], b)
}

/// Overwrites a Cholesky factor with the same triangle of `A⁻¹`.
pub(crate) fn potri(queue: &Queue, factor: AnyTriMut) -> Result<()> {
    span!("potri", queue, factor.precision());
    let mut l = check_as_lower("factor", queue, factor)?;
    let inverse = l.output().with_structure(Structure::Hermitian(Uplo::Lower));
    let whole = Solve { inverts: true, ..cholesky_solve_op(l.operand(), inverse) };
    if l.is_empty() || offer_solve(queue, whole)? {
        return Ok(());
    }
    // A⁻¹ = L⁻ᴴ L⁻¹
    trtri(queue, l.rb_mut().lower())?;
    lauum(queue, l)
}

/// Overwrites the lower triangle `X` with the lower triangle of `Xᴴ X`, as LAPACK's `lauum` does.
fn lauum(queue: &Queue, x: AnyMut) -> Result<()> {
    let order = x.rows();
    let leaf = queue.parameters(&POTRI, x.precision(), x.factor_shape()).leaf;
    if order <= leaf {
        let with_zeros = copy_to_scratch(queue, x.rb().lower().into())?;
        return herk(queue, ONE, with_zeros.view().adjoint(), ZERO, x.lower());
    }
    let half = split_point(order, leaf);
    let (mut x11, _, mut x21, x22) = x.split_at(half, half)?;
    // Y11 = X11ᴴ X11 + X21ᴴ X21
    lauum(queue, x11.rb_mut())?;
    herk(queue, ONE, x21.rb().adjoint(), ONE, x11.lower())?;
    // Y21 = X22ᴴ X21
    trmm(queue, Side::Left, ONE, x22.rb().lower().adjoint(), x21.rb_mut())?;
    lauum(queue, x22)
}
