//! Calls on batches of any size, whose operands are never filled.

use tessal_core::lapack::{self, Eigenpairs, Pivots, Status, Transpose, Triplets};
use tessal_core::{Field, Matrix, Queue, Result};

/// Calls a routine on `count` members of order `n`. `before` is called once the operands exist, so
/// that a test can count the launches of the routine alone.
pub fn batch<T: Field>(
    queue: &Queue,
    routine: &str,
    n: usize,
    count: usize,
    before: &dyn Fn(),
) -> Result<()> {
    let zeros = |cols| Matrix::<T>::batch_of_zeros(queue, n, cols, count);
    let (mut a, mut u, mut v) = (zeros(n)?, zeros(n)?, zeros(n)?);
    let (mut tau, mut b) = (zeros(1)?, zeros(1)?);
    let (mut values, mut status) =
        (Matrix::batch_of_zeros(queue, n, 1, count)?, Status::new(queue, count)?);
    let (mut pivots, given) =
        (Pivots::new(queue, n, count)?, Pivots::from_indices(queue, n, 1, &vec![0; n])?);
    let (a, status) = (a.view_mut(), &mut status);
    before();
    match routine {
        "potrf" => lapack::potrf(queue, a.lower(), status),
        "getrf" => lapack::getrf(queue, a, &mut pivots, status),
        "getrs" => lapack::getrs(queue, Transpose::No, a.rb(), &given, b.view_mut()),
        "geqrf" => lapack::geqrf(queue, a, tau.view_mut()),
        "geqp3" => lapack::geqp3(queue, a, &mut pivots, tau.view_mut(), Default::default()),
        "orgqr" => lapack::orgqr(queue, a, tau.view()),
        "syevd" => {
            let out = Eigenpairs::values(values.view_mut()).with_vectors(v.view_mut());
            lapack::heevd(queue, a.rb().lower(), out, status).map(drop)
        }
        "gesdd" => {
            let out = Triplets::values(values.view_mut())
                .with_left(u.view_mut())
                .with_right(v.view_mut());
            lapack::gesdd(queue, a.rb(), out, status).map(drop)
        }
        other => panic!("nothing here launches `{other}`"),
    }
}
