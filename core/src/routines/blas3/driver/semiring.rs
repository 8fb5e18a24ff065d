//! The products of rocBLAS's `geam_ex`, with a minimum in place of the sum or the product.

use super::gemm::gemm_op;
use crate::base::Result;
use crate::routines::blas3::op::{Algebra, Gemm, Semiring};
use crate::runtime::{AnyCoefficient, AnyMut, AnyRef, Queue};

/// `C(i, j)` becomes the least of `β C(i, j)` and of `α A(i, p) + α B(p, j)` for each `p`.
pub(crate) fn min_plus(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyMut,
) -> Result<()> {
    span!("min_plus", queue, c.precision());
    launch_in(queue, Algebra::MinPlus, gemm_op(queue, alpha, a, b, beta, c)?)
}

/// `C(i, j)` becomes the sum of `β C(i, j)` and of `min(α A(i, p), α B(p, j))` for each `p`.
pub(crate) fn plus_min(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyMut,
) -> Result<()> {
    span!("plus_min", queue, c.precision());
    launch_in(queue, Algebra::PlusMin, gemm_op(queue, alpha, a, b, beta, c)?)
}

/// Launches a checked product in another algebra.
fn launch_in(
    queue: &Queue,
    algebra: Algebra,
    Gemm { alpha, a, b, beta, c, .. }: Gemm,
) -> Result<()> {
    require!(!a.precision().is_complex(), "a", "it is {}, which has no minimum", a.precision());
    queue.launch(Semiring { algebra, alpha, a, b, beta, c })
}
