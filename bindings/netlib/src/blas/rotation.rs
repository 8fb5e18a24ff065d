//! Plane rotations: making them, and applying them.

use tessal::{Buffer, Field, Layout, Real, Scalar, blas, c32, c64};

use super::Strided;
use super::level1::{element_wise, read_result, vector};
use crate::abi::{Array, Checked, Int, export};
use crate::call::Call;
use crate::host::{HostOperand, nan};

/// Describes an argument that is one number, and is read and written.
fn variable<T: Field>(x: Array<T>) -> HostOperand<T> {
    HostOperand::vector(x, 1, 1).written()
}

/// Makes the Givens rotation `c`, `s` that takes `(a, b)` to `(r, 0)`.
fn rotg<T: Field>(call: &Call, [a, b, s]: [Array<T>; 3], c: Array<T::Real>) -> Checked {
    // A complex `b` is only read, and may be a constant.
    let b = if T::PRECISION.is_complex() { HostOperand::vector(b, 1, 1) } else { variable(b) };
    let cosine =
        call.run(1.0, [variable(a), b, variable(s).scaled_by(T::ZERO)], |queue, [a, b, s]| {
            read_result(queue, |c| {
                blas::rotg(queue, a.view_mut()?, b.view_mut()?, c, s.view_mut()?)
            })
        });
    c.set(cosine.unwrap_or(nan()));
    Ok(())
}

export!([fortran, c] [srotg: f32, drotg: f64, crotg: c32, zrotg: c64]
    |call, a: Array<T>, b: Array<T>, c: Array<<T as Scalar>::Real>, s: Array<T>| {
        rotg(call, [a, b, s], c)
    }
);

/// Applies a rotation with a real cosine and sine to `x` and `y`.
fn rot<T: Field>(
    call: &Call,
    n: Int,
    x: Strided<T>,
    y: Strided<T>,
    [c, s]: [T::Real; 2],
) -> Checked {
    element_wise(call, [vector(n, x).written(), vector(n, y).written()], |queue, [x, y]| {
        blas::rot_real(queue, x.view_mut()?, y.view_mut()?, c, s)
    })
}

export!([fortran, c] [srot: f32, drot: f64, csrot: c32, zdrot: c64]
    |call, n: Int, x: Array<T>, incx: Int, y: Array<T>, incy: Int,
     c: <T as Scalar>::Real, s: <T as Scalar>::Real| {
        rot(call, n, (x, incx), (y, incy), [c, s])
    }
);

/// Makes a modified Givens rotation in `param`.
fn rotmg<T: Real>(call: &Call, [d1, d2, x1, param]: [Array<T>; 4], y1: T) -> Checked {
    // `param` is read too, so that the entries that the flag implies come back as they were.
    let operands =
        [variable(d1), variable(d2), variable(x1), HostOperand::vector(param, 5, 1).written()];
    call.run(1.0, operands, |queue, [d1, d2, x1, param]| {
        let y1 = Buffer::from_slice(queue, &[y1])?;
        let y1 = y1.view(Layout::column_major(1, 1))?;
        blas::rotmg(queue, d1.view_mut()?, d2.view_mut()?, x1.view_mut()?, y1, param.view_mut()?)
    });
    Ok(())
}

export!([fortran, c] [srotmg: f32, drotmg: f64]
    |call, d1: Array<T>, d2: Array<T>, x1: Array<T>, y1: T, param: Array<T>| {
        rotmg(call, [d1, d2, x1, param], y1)
    }
);

/// Applies the modified Givens rotation in `param` to `x` and `y`.
fn rotm<T: Real>(call: &Call, n: Int, x: Strided<T>, y: Strided<T>, param: Array<T>) -> Checked {
    if n.get() <= 0 {
        return Ok(());
    }
    // SAFETY: the array has five entries.
    let param: [T; 5] = unsafe { *param.address().cast() };
    element_wise(call, [vector(n, x).written(), vector(n, y).written()], |queue, [x, y]| {
        blas::rotm(queue, x.view_mut()?, y.view_mut()?, param)
    })
}

export!([fortran, c] [srotm: f32, drotm: f64]
    |call, n: Int, x: Array<T>, incx: Int, y: Array<T>, incy: Int, param: Array<T>| {
        rotm(call, n, (x, incx), (y, incy), param)
    }
);
