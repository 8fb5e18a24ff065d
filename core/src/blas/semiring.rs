//! The products of rocBLAS's `geam_ex`, with a minimum in place of the sum or the product.

use super::gemm::product;
use crate::error::require;
use crate::op::{Algebra, Gemm, Semiring};
use crate::{Coefficient, MatMut, MatRef, Queue, Result, Scalar};

/// `C(i, j)` becomes the least of `β C(i, j)` and of `α A(i, p) + α B(p, j)` for each `p`. The
/// matrices are real, with the sizes of [`gemm`](super::gemm()).
///
/// A matrix whose factor is zero is not read, and counts as zeros. So a plain product, such as a
/// step towards shortest paths, starts from a `C` of infinities and `β = 1`. A minimum with NaN is NaN.
#[doc(alias("geam_ex", "tropical"))]
pub fn min_plus<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: MatMut<T>,
) -> Result<()> {
    span!("min_plus", queue, T::PRECISION);
    launch(queue, Algebra::MinPlus, product(queue, alpha.into(), a, b, beta.into(), c)?)
}

/// `C(i, j)` becomes the sum of `β C(i, j)` and of `min(α A(i, p), α B(p, j))` for each `p`. The rest
/// is as for [`min_plus`].
pub fn plus_min<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: MatMut<T>,
) -> Result<()> {
    span!("plus_min", queue, T::PRECISION);
    launch(queue, Algebra::PlusMin, product(queue, alpha.into(), a, b, beta.into(), c)?)
}

fn launch(queue: &Queue, algebra: Algebra, Gemm { alpha, a, b, beta, c, .. }: Gemm) -> Result<()> {
    require!(!a.precision().is_complex(), "a", "it is {}, which has no minimum", a.precision());
    queue.launch(Semiring { algebra, alpha, a, b, beta, c })
}
