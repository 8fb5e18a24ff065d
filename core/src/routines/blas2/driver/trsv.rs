//! The triangular solve for one vector, by recursive halving. The solve for several vectors shares
//! its steps.

use crate::backend::tuning::{Driver, Shape, WHOLE, driver_parameters};
use crate::backend::{Operand, Output, Value};
use crate::base::{Result, Uplo};
use crate::routines::blas2::op::{Gemv, Trsv};
use crate::routines::recursion::{offer_leaf, split_point};
use crate::runtime::{AnyMut, AnyRef, AnyTriRef, Queue};

driver_parameters! {
    /// How trsv splits a triangle.
    pub(crate) struct TrsvParameters {
        /// The largest order that is offered to the backend as one op.
        leaf: usize = usize::MAX, tuned &[32, 64, 128, 256, 512, 1024, WHOLE];
    }
}

pub(crate) const TRSV: Driver<TrsvParameters> = Driver::new("trsv");

/// `x = A⁻¹ x` for a triangular `A` of any storage.
pub(crate) fn trsv(queue: &Queue, a: AnyTriRef, x: AnyMut) -> Result<()> {
    span!("trsv", queue, x.precision());
    x.check_size("x", queue, a.view.check_square("a", queue)?, 1)?;
    let a = a.broadcast("a", x.count())?;
    // A band has little to gain from halving, and halves would be rounded at each update.
    match x.is_empty() || a.view.layout().band().is_some() || x.precision().is_half() {
        true => queue.launch(trsv_op(a, x)),
        false => solve_vector(queue, a, x),
    }
}

/// `x = A⁻¹ x` for arguments that have been checked.
pub(crate) fn solve_vector(queue: &Queue, a: AnyTriRef, mut x: AnyMut) -> Result<()> {
    let order = x.rows();
    let leaf = queue.parameters(&TRSV, x.precision(), Shape::new(order, 1, order, x.count())).leaf;
    if offer_leaf(queue, order, leaf, || trsv_op(a, x.rb_mut()).into())? {
        return Ok(());
    }
    let mut halves = SolveHalves::new(a, x, split_point(order, leaf))?;
    solve_vector(queue, halves.first_triangle, halves.first_unknowns.rb_mut())?;
    // x2 -= A21 x1, or x1 -= A12 x2
    queue.launch(Gemv {
        alpha: Value::MINUS_ONE,
        a: halves.coupling.operand(),
        x: halves.first_unknowns.operand(),
        beta: Value::ONE,
        y: halves.second_unknowns.output(),
    })?;
    solve_vector(queue, halves.second_triangle, halves.second_unknowns)
}

fn trsv_op(a: AnyTriRef, x: AnyMut) -> Trsv {
    let (l, x) = lower_system(a, x);
    Trsv { l, x }
}

/// The operands of a triangular system as a lower one. An upper triangle is a lower one with both
/// indices reversed.
pub(crate) fn lower_system(a: AnyTriRef, mut b: AnyMut) -> (Operand, Output) {
    match a.uplo() {
        Uplo::Lower => (a.operand(), b.output()),
        Uplo::Upper => (a.reverse().operand(), b.reverse_rows().output()),
    }
}

/// A triangular system in two halves, in the order of substitution: the top half first for a lower
/// triangle, and the bottom half first for an upper one.
pub(crate) struct SolveHalves<'a> {
    pub first_triangle: AnyTriRef<'a>,
    pub first_unknowns: AnyMut<'a>,
    /// The block of `A` through which the first unknowns enter the second half's equations.
    pub coupling: AnyRef<'a>,
    pub second_triangle: AnyTriRef<'a>,
    pub second_unknowns: AnyMut<'a>,
}

impl<'a> SolveHalves<'a> {
    /// Splits `A X = B` after row `half`.
    pub fn new(a: AnyTriRef<'a>, b: AnyMut<'a>, half: usize) -> Result<Self> {
        let (a11, a12, a21, a22) = a.view.split_at(half, half)?;
        let (a11, a22) = (a.with_view(a11), a.with_view(a22));
        let (b1, b2) = b.split_rows(half)?;
        Ok(match a.uplo() {
            Uplo::Lower => Self {
                first_triangle: a11,
                first_unknowns: b1,
                coupling: a21,
                second_triangle: a22,
                second_unknowns: b2,
            },
            Uplo::Upper => Self {
                first_triangle: a22,
                first_unknowns: b2,
                coupling: a12,
                second_triangle: a11,
                second_unknowns: b1,
            },
        })
    }
}
