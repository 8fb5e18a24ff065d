//! NumPy's routines, from Tessal's. No input is written.

use tessal::lapack::{self, Eigenpairs, Pivots, Ranks, Status, Transpose, Triplets};
use tessal::{Error, Field, MatRef, Matrix, Result, Scalar, blas};

use crate::dlpack::{Output, Tensor};
use crate::stack::{Call, MATRIX, SCALAR, VECTOR};

type Outputs = Result<Vec<Output>>;

fn order<T: Scalar>(a: MatRef<T>) -> Result<usize> {
    let (m, n) = (a.rows(), a.cols());
    if m == n {
        Ok(n)
    } else {
        Err(Error::invalid("a", format!("it is {m} × {n}, and must be square")))
    }
}

fn check_rows<T: Scalar>(b: MatRef<T>, rows: usize) -> Result<()> {
    (b.rows() == rows).then_some(()).ok_or_else(|| {
        Error::invalid("b", format!("it has {} rows, and must have {rows}", b.rows()))
    })
}

/// Runs a routine, and waits for its status.
fn checked<R>(
    call: &Call,
    count: usize,
    routine: impl FnOnce(&mut Status) -> Result<R>,
) -> Result<()> {
    let mut status = Status::new(call.queue, count)?;
    routine(&mut status).and_then(|_| status.check(call.queue))
}

pub fn matmul<T: Scalar>(call: &Call, a: &Tensor, b: &Tensor, kept: [bool; 2]) -> Outputs {
    let (a, b) = (call.input::<T>(a)?, call.input::<T>(b)?);
    let (a, b) = (a.view()?, b.view()?);
    check_rows(b, a.cols())?;
    let mut c = call.room(a.rows(), b.cols())?;
    blas::gemm(call.queue, T::Acc::ONE, a, b, T::Acc::ZERO, c.view_mut())?;
    Ok(vec![call.output(c, kept)])
}

pub fn solve<T: Field>(call: &Call, a: &Tensor, b: &Tensor, kept: [bool; 2]) -> Outputs {
    let (queue, a, b) = (call.queue, call.input::<T>(a)?, call.input::<T>(b)?);
    let (a, b, n) = (a.view()?, b.view()?, order(a.view()?)?);
    check_rows(b, n)?;
    let mut x = call.copy([n, b.cols()], b)?;
    let is_one = a.count() > 1 && a.layout().batch_stride() == 0 && a.operand().offsets.is_none();
    let mut lu = Matrix::from_view(queue, if is_one { a.members(0..1)? } else { a })?;
    let mut pivots = Pivots::new(queue, n, lu.count())?;
    checked(call, lu.count(), |status| {
        lapack::getrf(queue, lu.view_mut(), &mut pivots, status)?;
        lapack::getrs(queue, Transpose::No, lu.view(), &pivots, x.view_mut())
    })?;
    Ok(vec![call.output(x, kept)])
}

pub fn inv<T: Field>(call: &Call, a: &Tensor) -> Outputs {
    let (queue, a) = (call.queue, call.input::<T>(a)?);
    let n = order(a.view()?)?;
    let (mut x, mut pivots) = (call.copy([n, n], a.view()?)?, Pivots::new(queue, n, call.count())?);
    checked(call, call.count(), |status| {
        lapack::getrf(queue, x.view_mut(), &mut pivots, status)?;
        lapack::getri(queue, x.view_mut(), &pivots)
    })?;
    Ok(vec![call.output(x, MATRIX)])
}

pub fn cholesky<T: Field>(call: &Call, a: &Tensor, uplo: tessal::Uplo) -> Outputs {
    let a = call.input::<T>(a)?;
    let mut factor = call.copy([order(a.view()?)?; 2], a.view()?.triangle(uplo))?;
    checked(call, call.count(), |status| {
        lapack::potrf(call.queue, factor.view_mut().triangle(uplo), status)
    })?;
    Ok(vec![call.output(factor, MATRIX)])
}

/// `Q` if it is wanted, `R`, and any permutation.
pub fn qr<T: Field>(call: &Call, a: &Tensor, [has_q, is_complete, pivoting]: [bool; 3]) -> Outputs {
    let (queue, count, a) = (call.queue, call.count(), call.input::<T>(a)?);
    let (m, n) = (a.view()?.rows(), a.view()?.cols());
    let (k, width) = (m.min(n), if is_complete { m } else { m.min(n) });
    let (mut room, mut tau) =
        (call.room(m, n.max(width))?, Matrix::batch_of_zeros(queue, k, 1, count)?);
    let mut factors = room.view_mut().split_cols(n)?.0;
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
        let mut q =
            if n > width { call.copy([m, width], room.view().split_cols(width)?.0)? } else { room };
        lapack::orgqr(queue, q.view_mut(), tau.view())?;
        all.insert(0, call.output(q, MATRIX));
    }
    if let Some(pivots) = pivots {
        all.push(call.integers(n, &pivots.to_permutations(queue)?, VECTOR)?);
    }
    Ok(all)
}

pub fn eigh<T: Field>(call: &Call, a: &Tensor, uplo: tessal::Uplo, has_vectors: bool) -> Outputs {
    let a = call.input::<T>(a)?;
    let n = order(a.view()?)?;
    let (mut values, mut vectors) =
        (call.room(n, 1)?, has_vectors.then(|| call.room::<T>(n, n)).transpose()?);
    let out = vectors
        .iter_mut()
        .fold(Eigenpairs::values(values.view_mut()), |out, z| out.with_vectors(z.view_mut()));
    checked(call, call.count(), |status| {
        lapack::heevd(call.queue, a.view()?.triangle(uplo), out, status)
    })?;
    Ok([call.output(values, VECTOR)]
        .into_iter()
        .chain(vectors.map(|z| call.output(z, MATRIX)))
        .collect())
}

pub fn svd<T: Field>(call: &Call, a: &Tensor, is_full: bool, has_vectors: bool) -> Outputs {
    let a = call.input::<T>(a)?;
    let (a, m, n) = a.view().map(|a| (a, a.rows(), a.cols()))?;
    let (mut values, [left, right]) =
        (call.room(m.min(n), 1)?, if is_full { [m, n] } else { [m.min(n); 2] });
    let out = Triplets::values(values.view_mut());
    if !has_vectors {
        checked(call, call.count(), |status| lapack::gesdd(call.queue, a, out, status))?;
        return Ok(vec![call.output(values, VECTOR)]);
    }
    let (mut u, mut vt) = (call.room(m, left)?, call.room(right, n)?);
    let out = out.with_left(u.view_mut()).with_right(vt.view_mut());
    checked(call, call.count(), |status| lapack::gesdd(call.queue, a, out, status))?;
    Ok(vec![call.output(u, MATRIX), call.output(values, VECTOR), call.output(vt, MATRIX)])
}

pub fn slogdet<T: Field>(call: &Call, a: &Tensor) -> Outputs {
    let (queue, a) = (call.queue, call.input::<T>(a)?);
    order(a.view()?)?;
    let all = Matrix::from_view(queue, a.view()?)?.log_det()?;
    let signs = Matrix::batch_from_fn(queue, 1, 1, all.len(), |member, _, _| all[member].sign)?;
    let sizes = Matrix::batch_from_fn(queue, 1, 1, all.len(), |member, _, _| all[member].ln_abs)?;
    Ok(vec![call.output(signs, SCALAR), call.output(sizes, SCALAR)])
}

/// The solution, the squares of the residuals, the ranks and the singular values.
pub fn lstsq<T: Field>(
    call: &Call,
    a: &Tensor,
    b: &Tensor,
    kept: [bool; 2],
    rcond: Option<f64>,
) -> Outputs {
    let (queue, count, a, b) = (call.queue, call.count(), call.input::<T>(a)?, call.input::<T>(b)?);
    let (mut a, b) = (Matrix::from_view(queue, a.view()?)?, b.view()?);
    let (m, n, sides) = (a.rows(), a.cols(), b.cols());
    check_rows(b, m)?;
    let (mut both, mut values) =
        (Matrix::batch_of_zeros(queue, m.max(n), sides, count)?, call.room(m.min(n), 1)?);
    blas::copy(queue, b, both.view_mut().split_rows(m)?.0)?;
    let epsilon = if size_of::<T::Real>() == 4 { f32::EPSILON.into() } else { f64::EPSILON };
    let tolerance =
        rcond.map(|own| T::Real::from_c64(if own < 0.0 { epsilon } else { own }.into()));
    let mut ranks = Ranks::new(queue, count)?;
    checked(call, count, |status| {
        lapack::gelsd(
            queue,
            a.view_mut(),
            both.view_mut(),
            values.view_mut(),
            tolerance,
            &mut ranks,
            status,
        )
    })?;
    let (ranks, (x, rest)) = (ranks.to_vec(queue)?, both.view().split_rows(n)?);
    let rest =
        rest.split_cols(if m > n && ranks.iter().all(|&rank| rank == n) { sides } else { 0 })?.0;
    let mut squares = call.room(rest.cols(), 1)?;
    blas::dotc(queue, rest, rest, squares.view_mut())?;
    Ok(vec![
        call.output(call.copy([n, sides], x)?, kept),
        call.output(call.copy([rest.cols(), 1], squares.view().real_part())?, VECTOR),
        call.integers(1, &ranks, SCALAR)?,
        call.output(values, VECTOR),
    ])
}
