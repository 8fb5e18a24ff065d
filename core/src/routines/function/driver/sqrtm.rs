//! The principal square root, by the Schur method of Björck and Hammarling in its recursive form. A
//! real matrix keeps its 2 × 2 blocks, as Higham showed.

use super::triangular_function::TriangularFunction;
use crate::base::{Precision, Result};
use crate::routines::factorization::driver::{PivotFailure, Status};
use crate::routines::function::op::SchurStage;
use crate::runtime::{AnyMut, AnyRef, Queue};

const NO_ROOT: PivotFailure = PivotFailure::Undefined(
    "has no principal square root: it has a defective zero eigenvalue, or nearly so",
);

/// `X = √A`, where `X` has the precision of `A` or its complex one.
pub(crate) fn sqrtm(queue: &Queue, a: AnyRef, x: AnyMut, status: &mut Status) -> Result<()> {
    span!("sqrtm", queue, x.precision());
    let is_real = !x.precision().is_complex();
    let Some(mut function) = TriangularFunction::begin(queue, a, x, status, NO_ROOT)? else {
        return Ok(());
    };
    if is_real {
        function.measure_eigenvalues(a)?;
    }
    // What the QR iteration may leave in place of a zero, as a share of the largest element.
    let is_double = a.precision().real() == Precision::F64;
    let epsilon = if is_double { f64::EPSILON } else { f32::EPSILON.into() };
    let noise = 4.0 * (a.rows() as f64).sqrt() * epsilon;
    let root = function.root(function.padded()?.view(), noise)?;
    let root = function.unpadded(root.view())?;
    function.finish(root.view(), SchurStage::JudgeRoot(noise))
}
