//! Level 1 of BLAS: operations on vectors. The reference takes no argument of these as illegal.

use tessal::blas::{self, Positions};
use tessal::{Buffer, Field, Layout, MatMut, MatRef, Queue, Result, Scalar, c32, c64};

use super::Strided;
use crate::abi::{Array, Checked, Int, export};
use crate::call::Call;
use crate::host::{HostOperand, nan};
use crate::staged::Staged;

/// Describes a vector of `n` elements with any increment.
pub(super) fn vector<T: Field>(n: Int, (x, inc): Strided<T>) -> HostOperand<T> {
    HostOperand::vector(x, n.or_zero(), inc.get())
}

/// Describes a vector for the routines that take it as empty unless its increment is positive.
fn ascending<T: Field>(n: Int, (x, inc): Strided<T>) -> HostOperand<T> {
    HostOperand::vector(x, if inc.get() > 0 { n.or_zero() } else { 0 }, inc.get())
}

/// Runs an element-wise routine. If an output has an increment of zero, the elements are taken one
/// at a time, as in the reference.
pub(super) fn element_wise<T: Field, const N: usize>(
    call: &Call,
    vectors: [HostOperand<T>; N],
    body: impl Fn(&Queue, &mut [Staged<T>; N]) -> Result<()>,
) -> Checked {
    let n = vectors[0].stored.rows();
    if vectors.iter().any(|vector| vector.writes && vector.stored.row_stride() == 0) {
        (0..n).try_for_each(|i| call.run(1.0, vectors.map(|vector| vector.element(i)), &body));
    } else if n > 0 {
        call.run(n as f64, vectors, &body);
    }
    Ok(())
}

/// Returns the value that `write` leaves in a 1 × 1 matrix on the device. It waits.
pub(super) fn read_result<R: Scalar>(
    queue: &Queue,
    write: impl FnOnce(MatMut<R>) -> Result<()>,
) -> Result<R> {
    let mut out = Buffer::zeros(queue, 1)?;
    write(out.view_mut(Layout::column_major(1, 1))?)?;
    Ok(out.to_vec(queue)?[0])
}

/// Runs a routine that reduces some vectors to a number, which is zero if they are empty and NaN if
/// no device could run it.
fn reduce<T: Field, R: Field, const N: usize>(
    call: &Call,
    vectors: [HostOperand<T>; N],
    body: impl Fn(&Queue, &[Staged<T>; N], MatMut<R>) -> Result<()>,
) -> Checked<R> {
    let n = vectors[0].stored.rows();
    if n == 0 {
        return Ok(R::ZERO);
    }
    let result = call.run(n as f64, vectors, |queue, vectors| {
        read_result(queue, |out| body(queue, vectors, out))
    });
    Ok(result.unwrap_or(nan()))
}

/// `y += α x`.
fn axpy<T: Field>(call: &Call, n: Int, alpha: T, x: Strided<T>, y: Strided<T>) -> Checked {
    if alpha == T::ZERO {
        return Ok(());
    }
    element_wise(call, [vector(n, x), vector(n, y).written()], |queue, [x, y]| {
        blas::axpy(queue, alpha, x.view()?, y.view_mut()?)
    })
}

export!([fortran, c] [saxpy: f32, daxpy: f64, caxpy: c32, zaxpy: c64]
    |call, n: Int, alpha: T, x: Array<T>, incx: Int, y: Array<T>, incy: Int| {
        axpy(call, n, alpha, (x, incx), (y, incy))
    }
);

/// `y = x`.
fn copy<T: Field>(call: &Call, n: Int, x: Strided<T>, y: Strided<T>) -> Checked {
    element_wise(
        call,
        [vector(n, x), vector(n, y).scaled_by(T::ZERO).written()],
        |queue, [x, y]| blas::copy(queue, x.view()?, y.view_mut()?),
    )
}

export!([fortran, c] [scopy: f32, dcopy: f64, ccopy: c32, zcopy: c64]
    |call, n: Int, x: Array<T>, incx: Int, y: Array<T>, incy: Int| {
        copy(call, n, (x, incx), (y, incy))
    }
);

/// Exchanges `x` and `y`.
fn swap<T: Field>(call: &Call, n: Int, x: Strided<T>, y: Strided<T>) -> Checked {
    element_wise(call, [vector(n, x).written(), vector(n, y).written()], |queue, [x, y]| {
        blas::swap(queue, x.view_mut()?, y.view_mut()?)
    })
}

export!([fortran, c] [sswap: f32, dswap: f64, cswap: c32, zswap: c64]
    |call, n: Int, x: Array<T>, incx: Int, y: Array<T>, incy: Int| {
        swap(call, n, (x, incx), (y, incy))
    }
);

/// `x = α x`, where `scale` takes a real or a complex `α`.
fn scal<T: Field, S: Field>(
    call: &Call,
    n: Int,
    alpha: S,
    x: Strided<T>,
    scale: fn(&Queue, S, MatMut<T>) -> Result<()>,
) -> Checked {
    if alpha == S::ONE {
        return Ok(());
    }
    element_wise(call, [ascending(n, x).written()], |queue, [x]| scale(queue, alpha, x.view_mut()?))
}

export!([fortran, c] [sscal: f32, dscal: f64, cscal: c32, zscal: c64]
    |call, n: Int, alpha: T, x: Array<T>, incx: Int| {
        scal(call, n, alpha, (x, incx), blas::scal)
    }
);
export!([fortran, c] [csscal: c32, zdscal: c64]
    |call, n: Int, alpha: <T as Scalar>::Real, x: Array<T>, incx: Int| {
        scal(call, n, alpha, (x, incx), blas::scal_real)
    }
);

/// `xᵀ y`, or `xᴴ y` if `conjugate`.
fn dot<T: Field>(call: &Call, conjugate: bool, n: Int, x: Strided<T>, y: Strided<T>) -> Checked<T> {
    let product = if conjugate { blas::dotc } else { blas::dot };
    reduce(call, [vector(n, x), vector(n, y)], |queue, [x, y], out| {
        product(queue, x.view()?, y.view()?, out)
    })
}

export!([fortran, fortran_sub, c] [sdot: f32, ddot: f64]
    |call, n: Int, x: Array<T>, incx: Int, y: Array<T>, incy: Int| -> T {
        dot(call, false, n, (x, incx), (y, incy))
    }
);
export!([fortran, fortran_sub, c_sub] [cdotu: c32, zdotu: c64]
    |call, n: Int, x: Array<T>, incx: Int, y: Array<T>, incy: Int| -> T {
        dot(call, false, n, (x, incx), (y, incy))
    }
);
export!([fortran, fortran_sub, c_sub] [cdotc: c32, zdotc: c64]
    |call, n: Int, x: Array<T>, incx: Int, y: Array<T>, incy: Int| -> T {
        dot(call, true, n, (x, incx), (y, incy))
    }
);

/// The product of single-precision vectors, formed in double precision.
fn dsdot(call: &Call, n: Int, x: Strided<f32>, y: Strided<f32>) -> Checked<f64> {
    let layout = Layout::column_major(n.or_zero(), 1);
    reduce(call, [vector(n, x), vector(n, y)], |queue, [x, y], out| {
        let widen = |x: MatRef<f32>| {
            let mut wide = Buffer::<f64>::zeros(queue, x.rows())?;
            blas::convert(queue, x, wide.view_mut(layout)?).map(|()| wide)
        };
        blas::dot(queue, widen(x.view()?)?.view(layout)?, widen(y.view()?)?.view(layout)?, out)
    })
}

export!([fortran, fortran_sub, c] [dsdot: f32]
    |call, n: Int, x: Array<T>, incx: Int, y: Array<T>, incy: Int| -> f64 {
        dsdot(call, n, (x, incx), (y, incy))
    }
);
export!([fortran, fortran_sub, c] [sdsdot: f32]
    |call, n: Int, first: T, x: Array<T>, incx: Int, y: Array<T>, incy: Int| -> T {
        dsdot(call, n, (x, incx), (y, incy)).map(|sum| (f64::from(first) + sum) as f32)
    }
);

export!([fortran, fortran_sub, c] [sasum: f32, dasum: f64, scasum: c32, dzasum: c64]
    |call, n: Int, x: Array<T>, incx: Int| -> <T as Scalar>::Real {
        reduce(call, [ascending(n, (x, incx))], |queue, [x], out| blas::asum(queue, x.view()?, out))
    }
);
export!([fortran, fortran_sub, c] [snrm2: f32, dnrm2: f64, scnrm2: c32, dznrm2: c64]
    |call, n: Int, x: Array<T>, incx: Int| -> <T as Scalar>::Real {
        reduce(call, [vector(n, (x, incx))], |queue, [x], out| blas::nrm2(queue, x.view()?, out))
    }
);

/// Returns the position, from 0, of the element with the largest `|re| + |im|`, unless the vector
/// is empty.
fn iamax<T: Field>(call: &Call, n: Int, x: Strided<T>) -> Option<usize> {
    let x = Some(ascending(n, x)).filter(|x| !x.stored.is_empty())?;
    call.run(x.stored.rows() as f64, [x], |queue, [x]| {
        let mut position = Positions::new(queue, 1, 1)?;
        blas::iamax(queue, x.view()?, &mut position)?;
        Ok(position.to_vec(queue)?[0])
    })?
}

export!([fortran, fortran_sub] [isamax: f32, idamax: f64, icamax: c32, izamax: c64]
    |call, n: Int, x: Array<T>, incx: Int| -> i32 {
        Ok(iamax(call, n, (x, incx)).map_or(0, |position| position as i32 + 1))
    }
);
export!([c] [isamax: f32, idamax: f64, icamax: c32, izamax: c64]
    |call, n: Int, x: Array<T>, incx: Int| -> usize { Ok(iamax(call, n, (x, incx)).unwrap_or(0)) }
);

export!([fortran, fortran_sub, c] [scabs1: c32, dcabs1: c64]
    |_, z: T| -> <T as Scalar>::Real { Ok(z.abs1()) }
);
