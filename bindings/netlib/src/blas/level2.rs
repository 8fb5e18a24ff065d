//! Level 2 of BLAS for general and band matrices.

use tessal::{Field, Structured, blas, c32, c64};

use super::{Strided, multiply_adds};
use crate::abi::{Array, Checked, Flag, Int, Trans, export};
use crate::call::Call;
use crate::host::HostOperand;

/// Describes a vector, and checks that its increment is not zero.
pub(super) fn vector<T: Field>(len: usize, (x, inc): Strided<T>) -> Checked<HostOperand<T>> {
    Ok(HostOperand::vector(x, len, inc.nonzero()?))
}

/// `y = α op(A) x + β y`. It is gbmv if `band` has the numbers of subdiagonals and superdiagonals.
fn gemv<T: Field>(
    call: &Call,
    trans: Flag<Trans>,
    [m, n]: [Int; 2],
    band: Option<[Int; 2]>,
    [alpha, beta]: [T; 2],
    [a, x, y]: [Strided<T>; 3],
) -> Checked {
    let (trans, m, n) = (trans.get()?, m.size()?, n.size()?);
    let band = band.map(|[lower, upper]| Ok((lower.size()?, upper.size()?))).transpose()?;
    // Storage by rows is that of the transpose by columns.
    let stored = if call.by_rows { Trans::Transpose } else { Trans::No };
    let ((rows, cols), band) = (stored.size(m, n), band.map(|(kl, ku)| stored.size(kl, ku)));
    let height = band.map_or(rows, |(lower, upper)| lower + upper + 1);
    let a = HostOperand::matrix(a, (height, cols), false)?.scaled_by(alpha);
    let (outputs, inputs) = trans.size(m, n);
    let (x, y) =
        (vector(inputs, x)?.scaled_by(alpha), vector(outputs, y)?.scaled_by(beta).written());
    if m == 0 || n == 0 || (alpha == T::ZERO && beta == T::ONE) {
        return Ok(());
    }
    call.run(multiply_adds(alpha, [height, cols]), [a, x, y], |queue, [a, x, y]| {
        let a = if trans == Trans::Adjoint { a.view()?.conjugate() } else { a.view()? };
        let a = match band {
            Some((lower, upper)) => a.band(rows, lower, upper)?,
            None => Structured::from(a),
        };
        let a = if call.by_rows == (trans == Trans::No) { a.transpose() } else { a };
        blas::gemv(queue, alpha, a, x.view()?, beta, y.view_mut()?)
    });
    Ok(())
}

export!([fortran, c_layout] [sgemv: f32, dgemv: f64, cgemv: c32, zgemv: c64]
    |call, trans: Flag<Trans>, m: Int, n: Int, alpha: T, a: Array<T>, lda: Int,
     x: Array<T>, incx: Int, beta: T, y: Array<T>, incy: Int| {
        gemv(call, trans, [m, n], None, [alpha, beta], [(a, lda), (x, incx), (y, incy)])
    }
);
export!([fortran, c_layout] [sgbmv: f32, dgbmv: f64, cgbmv: c32, zgbmv: c64]
    |call, trans: Flag<Trans>, m: Int, n: Int, kl: Int, ku: Int, alpha: T, a: Array<T>, lda: Int,
     x: Array<T>, incx: Int, beta: T, y: Array<T>, incy: Int| {
        gemv(call, trans, [m, n], Some([kl, ku]), [alpha, beta], [(a, lda), (x, incx), (y, incy)])
    }
);

/// `A += α x yᵀ`, or `A += α x yᴴ` if `conjugate`.
fn ger<T: Field>(
    call: &Call,
    conjugate: bool,
    [m, n]: [Int; 2],
    alpha: T,
    [x, y, a]: [Strided<T>; 3],
) -> Checked {
    let (m, n) = (m.size()?, n.size()?);
    let (x, y, a) = (vector(m, x)?, vector(n, y)?, HostOperand::matrix(a, (m, n), call.by_rows)?);
    if m == 0 || n == 0 || alpha == T::ZERO {
        return Ok(());
    }
    call.run(multiply_adds(alpha, [m, n]), [x, y, a.written()], |queue, [x, y, a]| {
        let y = if conjugate { y.view()?.conjugate() } else { y.view()? };
        blas::ger(queue, alpha, x.view()?, y, a.view_mut()?)
    });
    Ok(())
}

export!([fortran, c_layout] [sger: f32, dger: f64, cgeru: c32, zgeru: c64]
    |call, m: Int, n: Int, alpha: T, x: Array<T>, incx: Int, y: Array<T>, incy: Int,
     a: Array<T>, lda: Int| {
        ger(call, false, [m, n], alpha, [(x, incx), (y, incy), (a, lda)])
    }
);
export!([fortran, c_layout] [cgerc: c32, zgerc: c64]
    |call, m: Int, n: Int, alpha: T, x: Array<T>, incx: Int, y: Array<T>, incy: Int,
     a: Array<T>, lda: Int| {
        ger(call, true, [m, n], alpha, [(x, incx), (y, incy), (a, lda)])
    }
);
