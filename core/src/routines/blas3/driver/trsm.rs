//! The triangular solve, by recursive halving. Every side and triangle becomes a solve from the
//! left.

use super::gemm::multiply;
use super::parameters::TRSM;
use crate::backend::Value;
use crate::backend::tuning::Shape;
use crate::base::{Result, c64};
use crate::routines::blas2::driver::{SolveHalves, lower_system, solve_vector};
use crate::routines::blas3::op::{Gemm, Trsm};
use crate::routines::elementwise::driver::{convert_stored, scale_output};
use crate::routines::elementwise::op::Fill;
use crate::routines::options::Side;
use crate::routines::recursion::{offer_leaf, split_point};
use crate::runtime::{AnyCoefficient, AnyMut, AnyTriRef, Queue};

/// Overwrites `B` with `X`, where `A X = α B` or `X A = α B` for a triangular `A`.
pub(crate) fn trsm(
    queue: &Queue,
    side: Side,
    alpha: AnyCoefficient,
    a: AnyTriRef,
    b: AnyMut,
) -> Result<()> {
    let precision = b.precision();
    span!("trsm", queue, precision);
    let mut b = side.on_the_left("b", queue, a.view.check_square("a", queue)?, b)?;
    a.broadcast("a", b.count())?;
    let alpha = alpha.value("alpha", queue, b.count())?;
    let a = if side == Side::Left { a } else { a.transpose() };
    if b.is_empty() || alpha.is(0.0) {
        return queue.launch(Fill::new(c64::ZERO, b.output()));
    }
    if !precision.is_half() {
        return solve_scaled(queue, alpha, a, b);
    }
    // Halves are solved in `f32`, so that each element is rounded once.
    let mut triangle = queue.scratch_like_in(precision.acc(), a.view)?;
    let mut x = queue.scratch_like_in(precision.acc(), b.rb())?;
    convert_stored(queue, a.operand(), a.with_view(triangle.view_mut()).output())?;
    convert_stored(queue, b.operand(), x.view_mut().output())?;
    solve_scaled(queue, alpha, a.with_view(triangle.view()), x.view_mut())?;
    convert_stored(queue, x.view().operand(), b.output())
}

/// `B = A⁻¹ (α B)`.
fn solve_scaled(queue: &Queue, alpha: Value, a: AnyTriRef, mut b: AnyMut) -> Result<()> {
    scale_output(queue, alpha.clone(), b.output())?;
    let a = a.broadcast("a", b.count())?;
    match b.cols() {
        1 => solve_vector(queue, a, b.rb_mut())?,
        _ => solve_left(queue, a, b.rb_mut())?,
    }
    match alpha {
        Value::Host(_) => Ok(()),
        // The solve may have made NaN of a member whose α is zero, and whose A is not to matter.
        unless => queue.launch(Fill { unless, ..Fill::new(c64::ZERO, b.output()) }),
    }
}

/// `B = A⁻¹ B` for several columns.
fn solve_left(queue: &Queue, a: AnyTriRef, mut b: AnyMut) -> Result<()> {
    let order = b.rows();
    let leaf =
        queue.parameters(&TRSM, b.precision(), Shape::new(order, b.cols(), order, b.count())).leaf;
    let whole = || {
        let (l, b) = lower_system(a, b.rb_mut());
        Trsm { l, b }.into()
    };
    if offer_leaf(queue, order, leaf, whole)? {
        return Ok(());
    }
    let mut halves = SolveHalves::new(a, b, split_point(order, leaf))?;
    solve_left(queue, halves.first_triangle, halves.first_unknowns.rb_mut())?;
    // B2 -= A21 X1, or B1 -= A12 X2
    let (coupling, solved) = (halves.coupling.operand(), halves.first_unknowns.operand());
    multiply(
        queue,
        Gemm::new(Value::MINUS_ONE, coupling, solved, Value::ONE, halves.second_unknowns.output()),
    )?;
    solve_left(queue, halves.second_triangle, halves.second_unknowns)
}
