//! The products and factorizations of `numpy.linalg`, in terms of Tessal's routines. No input is
//! written.

use tessal::lapack::{self, Eigenpairs, Pivots, Status, Triplets};
use tessal::{Error, Field, MatRef, Matrix, Result, Scalar, blas};

use crate::call::{Call, KeptAxes, MATRIX, SCALAR, VECTOR};
use crate::dlpack::{Output, Tensor};

type Outputs = Result<Vec<Output>>;

/// Checks that `a` is square, and returns its order.
pub fn square_order<T: Scalar>(a: MatRef<T>) -> Result<usize> {
    let (m, n) = (a.rows(), a.cols());
    if m == n {
        Ok(n)
    } else {
        Err(Error::invalid("a", format!("it is {m} × {n}, and must be square")))
    }
}

/// Checks that `b` has so many rows.
pub fn check_rows<T: Scalar>(b: MatRef<T>, rows: usize) -> Result<()> {
    (b.rows() == rows).then_some(()).ok_or_else(|| {
        Error::invalid("b", format!("it has {} rows, and must have {rows}", b.rows()))
    })
}

/// Runs a routine with a status for `count` members, waits, and returns the first member's failure
/// as an error.
pub fn with_status<R>(
    call: &Call,
    count: usize,
    routine: impl FnOnce(&mut Status) -> Result<R>,
) -> Result<()> {
    let mut status = Status::new(call.queue, count)?;
    routine(&mut status).and_then(|_| status.check(call.queue))
}

/// Returns `A B`, by `gemm`.
pub fn matmul<T: Scalar>(call: &Call, a: &Tensor, b: &Tensor, kept: KeptAxes) -> Outputs {
    let (a, b) = (call.input::<T>(a)?, call.input::<T>(b)?);
    let (a, b) = (a.view()?, b.view()?);
    check_rows(b, a.cols())?;
    let mut c = call.zeros(a.rows(), b.cols())?;
    blas::gemm(call.queue, T::Acc::ONE, a, b, T::Acc::ZERO, c.view_mut())?;
    Ok(vec![call.output(c, kept)])
}

/// Returns `A⁻¹`, by `getrf` and `getri`.
pub fn inv<T: Field>(call: &Call, a: &Tensor) -> Outputs {
    let (queue, a) = (call.queue, call.input::<T>(a)?);
    let n = square_order(a.view()?)?;
    let (mut x, mut pivots) = (call.copy([n, n], a.view()?)?, Pivots::new(queue, n, call.count())?);
    with_status(call, call.count(), |status| {
        lapack::getrf(queue, x.view_mut(), &mut pivots, status)?;
        lapack::getri(queue, x.view_mut(), &pivots)
    })?;
    Ok(vec![call.output(x, MATRIX)])
}

/// Returns the Cholesky factor of one triangle, with zeros in the other.
pub fn cholesky<T: Field>(call: &Call, a: &Tensor, uplo: tessal::Uplo) -> Outputs {
    let a = call.input::<T>(a)?;
    let mut factor = call.copy([square_order(a.view()?)?; 2], a.view()?.triangle(uplo))?;
    with_status(call, call.count(), |status| {
        lapack::potrf(call.queue, factor.view_mut().triangle(uplo), status)
    })?;
    Ok(vec![call.output(factor, MATRIX)])
}

/// The options of [`qr`].
#[derive(Clone, Copy)]
pub struct QrMode {
    /// Whether `Q` is formed.
    pub has_q: bool,
    /// Whether `Q` is square and `R` has all `m` rows, not `min(m, n)`.
    pub is_complete: bool,
    /// Whether columns are pivoted, as by LAPACK's `geqp3`.
    pub pivoting: bool,
}

/// Returns `Q` if it is wanted, `R`, and the permutation if columns are pivoted.
pub fn qr<T: Field>(call: &Call, a: &Tensor, mode: QrMode) -> Outputs {
    let QrMode { has_q, is_complete, pivoting } = mode;
    let (queue, count, a) = (call.queue, call.count(), call.input::<T>(a)?);
    let (m, n) = (a.view()?.rows(), a.view()?.cols());
    let (k, width) = (m.min(n), if is_complete { m } else { m.min(n) });
    let (mut storage, mut tau) =
        (call.zeros(m, n.max(width))?, Matrix::batch_of_zeros(queue, k, 1, count)?);
    let mut factors = storage.view_mut().split_cols(n)?.0;
    blas::copy(queue, a.view()?, factors.rb_mut())?;
    let mut pivots = pivoting.then(|| Pivots::new(queue, k, count)).transpose()?;
    match &mut pivots {
        Some(pivots) => {
            let classical = lapack::ColumnPivoting::default().with_classical(true);
            lapack::geqp3(queue, factors.rb_mut(), pivots, tau.view_mut(), classical)
        }
        None => lapack::geqrf(queue, factors.rb_mut(), tau.view_mut()),
    }?;
    let mut all = vec![
        call.output(call.copy([width, n], factors.rb().split_rows(width)?.0.upper())?, MATRIX),
    ];
    if has_q {
        let mut q = if n > width {
            call.copy([m, width], storage.view().split_cols(width)?.0)?
        } else {
            storage
        };
        lapack::orgqr(queue, q.view_mut(), tau.view())?;
        all.insert(0, call.output(q, MATRIX));
    }
    if let Some(pivots) = pivots {
        all.push(call.integers(n, &pivots.to_permutations(queue)?, VECTOR)?);
    }
    Ok(all)
}

/// Returns the eigenvalues, and the vectors if they are wanted, by `heevd`.
pub fn eigh<T: Field>(call: &Call, a: &Tensor, uplo: tessal::Uplo, has_vectors: bool) -> Outputs {
    let a = call.input::<T>(a)?;
    let n = square_order(a.view()?)?;
    let (mut values, mut vectors) =
        (call.zeros(n, 1)?, has_vectors.then(|| call.zeros::<T>(n, n)).transpose()?);
    let out = vectors
        .iter_mut()
        .fold(Eigenpairs::values(values.view_mut()), |out, z| out.with_vectors(z.view_mut()));
    with_status(call, call.count(), |status| {
        lapack::heevd(call.queue, a.view()?.triangle(uplo), out, status)
    })?;
    Ok([call.output(values, VECTOR)]
        .into_iter()
        .chain(vectors.map(|z| call.output(z, MATRIX)))
        .collect())
}

/// Returns `U`, the singular values and `Vᴴ`, or the values alone, by `gesdd`.
pub fn svd<T: Field>(call: &Call, a: &Tensor, is_full: bool, has_vectors: bool) -> Outputs {
    let a = call.input::<T>(a)?;
    let (a, m, n) = a.view().map(|a| (a, a.rows(), a.cols()))?;
    let (mut values, [left, right]) =
        (call.zeros(m.min(n), 1)?, if is_full { [m, n] } else { [m.min(n); 2] });
    let out = Triplets::values(values.view_mut());
    if !has_vectors {
        with_status(call, call.count(), |status| lapack::gesdd(call.queue, a, out, status))?;
        return Ok(vec![call.output(values, VECTOR)]);
    }
    let (mut u, mut vt) = (call.zeros(m, left)?, call.zeros(right, n)?);
    let out = out.with_left(u.view_mut()).with_right(vt.view_mut());
    with_status(call, call.count(), |status| lapack::gesdd(call.queue, a, out, status))?;
    Ok(vec![call.output(u, MATRIX), call.output(values, VECTOR), call.output(vt, MATRIX)])
}

/// Returns the sign of the determinant, and the logarithm of its modulus.
pub fn slogdet<T: Field>(call: &Call, a: &Tensor) -> Outputs {
    let (queue, a) = (call.queue, call.input::<T>(a)?);
    square_order(a.view()?)?;
    let all = Matrix::from_view(queue, a.view()?)?.log_det()?;
    let signs = Matrix::batch_from_fn(queue, 1, 1, all.len(), |member, _, _| all[member].sign)?;
    let sizes = Matrix::batch_from_fn(queue, 1, 1, all.len(), |member, _, _| all[member].ln_abs)?;
    Ok(vec![call.output(signs, SCALAR), call.output(sizes, SCALAR)])
}
