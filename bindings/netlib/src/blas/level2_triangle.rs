//! The routines of level 2 whose matrix is one triangle, in full, band or packed storage.
//!
//! A real symmetric matrix is Hermitian, so it needs no routines of its own.

use tessal::view::{Exclusive, Shared, Triangle};
use tessal::{Field, MatMut, MatRef, Queue, Result, Scalar, Uplo, blas, c32, c64};

use super::level2::vector;
use super::{Strided, multiply_adds, triangular};
use crate::abi::{Array, Checked, Diag, Flag, Int, Trans, export};
use crate::call::Call;
use crate::host::HostOperand;

use Storage::{Band, Full, Packed};

/// The arguments that give a triangle.
#[derive(Clone, Copy)]
enum Storage<T> {
    Full(Strided<T>),
    /// Band storage, with the number of diagonals beside the main one.
    Band(Int, Strided<T>),
    Packed(Array<T>),
}

impl<T: Field> Storage<T> {
    /// Describes the stored array, and checks its arguments.
    fn host(self, n: usize, uplo: Uplo) -> Checked<HostOperand<T>> {
        match self {
            Full(a) => Ok(HostOperand::matrix(a, (n, n), false)?.triangle(uplo)),
            Band(k, a) => HostOperand::matrix(a, (k.size()? + 1, n), false),
            Packed(a) => Ok(HostOperand::vector(a, n * (n + 1) / 2, 1)),
        }
    }

    /// About how many elements of a row are not zero.
    fn width(self, n: usize) -> usize {
        if let Band(k, _) = self { n.min(2 * k.or_zero() + 1) } else { n }
    }
}

/// The triangle that is stored by columns: one stored by rows is the other one of the transpose.
fn stored(call: &Call, uplo: Flag<Uplo>) -> Checked<Uplo> {
    uplo.get().map(|uplo| if call.by_rows { uplo.flip() } else { uplo })
}

/// The caller's triangle, from the [`stored`] one.
fn oriented<'a, T: Field, A, S>(call: &Call, a: Triangle<'a, T, A, S>) -> Triangle<'a, T, A, S> {
    if call.by_rows { a.transpose() } else { a }
}

/// `y = α A x + β y` for a Hermitian `A`: hemv, hbmv or hpmv.
fn hemv<T: Field>(
    call: &Call,
    uplo: Flag<Uplo>,
    n: Int,
    [alpha, beta]: [T; 2],
    storage: Storage<T>,
    [x, y]: [Strided<T>; 2],
) -> Checked {
    let (uplo, n) = (stored(call, uplo)?, n.size()?);
    let a = storage.host(n, uplo)?.scaled_by(alpha);
    let (x, y) = (vector(n, x)?.scaled_by(alpha), vector(n, y)?.scaled_by(beta).written());
    if n == 0 || (alpha == T::ZERO && beta == T::ONE) {
        return Ok(());
    }
    call.run(multiply_adds(alpha, [n, storage.width(n)]), [a, x, y], |queue, [a, x, y]| {
        let a = match storage {
            Full(_) => oriented(call, a.view()?.triangle(uplo)).hermitian(),
            Band(..) => oriented(call, a.view()?.triangular_band(uplo)?).hermitian(),
            Packed(_) => oriented(call, a.view()?.packed(uplo)?).hermitian(),
        };
        blas::gemv(queue, alpha, a, x.view()?, beta, y.view_mut()?)
    });
    Ok(())
}

export!([fortran, c_layout] [ssymv: f32, dsymv: f64, chemv: c32, zhemv: c64]
    |call, uplo: Flag<Uplo>, n: Int, alpha: T, a: Array<T>, lda: Int,
     x: Array<T>, incx: Int, beta: T, y: Array<T>, incy: Int| {
        hemv(call, uplo, n, [alpha, beta], Full((a, lda)), [(x, incx), (y, incy)])
    }
);
export!([fortran, c_layout] [ssbmv: f32, dsbmv: f64, chbmv: c32, zhbmv: c64]
    |call, uplo: Flag<Uplo>, n: Int, k: Int, alpha: T, a: Array<T>, lda: Int,
     x: Array<T>, incx: Int, beta: T, y: Array<T>, incy: Int| {
        hemv(call, uplo, n, [alpha, beta], Band(k, (a, lda)), [(x, incx), (y, incy)])
    }
);
export!([fortran, c_layout] [sspmv: f32, dspmv: f64, chpmv: c32, zhpmv: c64]
    |call, uplo: Flag<Uplo>, n: Int, alpha: T, a: Array<T>,
     x: Array<T>, incx: Int, beta: T, y: Array<T>, incy: Int| {
        hemv(call, uplo, n, [alpha, beta], Packed(a), [(x, incx), (y, incy)])
    }
);

/// `x = op(A) x` for a triangular `A` (trmv, tbmv, tpmv), or `x = op(A)⁻¹ x` if `solve` (trsv,
/// tbsv, tpsv).
fn trmv_or_trsv<T: Field>(
    call: &Call,
    solve: bool,
    uplo: Flag<Uplo>,
    trans: Flag<Trans>,
    diag: Flag<Diag>,
    n: Int,
    storage: Storage<T>,
    x: Strided<T>,
) -> Checked {
    fn apply<T: Field, S: Copy>(
        call: &Call,
        queue: &Queue,
        solve: bool,
        trans: Trans,
        diag: Diag,
        a: Triangle<T, Shared, S>,
        x: MatMut<T>,
    ) -> Result<()> {
        let a = triangular(oriented(call, a), trans, diag);
        if solve { blas::trsv(queue, a, x) } else { blas::trmv(queue, a, x) }
    }

    let (uplo, trans, diag, n) = (stored(call, uplo)?, trans.get()?, diag.get()?, n.size()?);
    let (a, x) = (storage.host(n, uplo)?, vector(n, x)?.written());
    if n == 0 {
        return Ok(());
    }
    call.run(multiply_adds(T::ONE, [n, storage.width(n)]) / 2.0, [a, x], |queue, [a, x]| {
        let (a, x) = (a.view()?, x.view_mut()?);
        match storage {
            Full(_) => apply(call, queue, solve, trans, diag, a.triangle(uplo), x),
            Band(..) => apply(call, queue, solve, trans, diag, a.triangular_band(uplo)?, x),
            Packed(_) => apply(call, queue, solve, trans, diag, a.packed(uplo)?, x),
        }
    });
    Ok(())
}

/// The symbols of one routine in full, band and packed storage.
macro_rules! export_storages {
    ($solve:literal, $full:tt, $band:tt, $packed:tt) => {
        export!([fortran, c_layout] $full
            |call, uplo: Flag<Uplo>, trans: Flag<Trans>, diag: Flag<Diag>, n: Int,
             a: Array<T>, lda: Int, x: Array<T>, incx: Int| {
                trmv_or_trsv(call, $solve, uplo, trans, diag, n, Full((a, lda)), (x, incx))
            }
        );
        export!([fortran, c_layout] $band
            |call, uplo: Flag<Uplo>, trans: Flag<Trans>, diag: Flag<Diag>, n: Int, k: Int,
             a: Array<T>, lda: Int, x: Array<T>, incx: Int| {
                trmv_or_trsv(call, $solve, uplo, trans, diag, n, Band(k, (a, lda)), (x, incx))
            }
        );
        export!([fortran, c_layout] $packed
            |call, uplo: Flag<Uplo>, trans: Flag<Trans>, diag: Flag<Diag>, n: Int,
             a: Array<T>, x: Array<T>, incx: Int| {
                trmv_or_trsv(call, $solve, uplo, trans, diag, n, Packed(a), (x, incx))
            }
        );
    };
}

export_storages!(
    false,
    [strmv: f32, dtrmv: f64, ctrmv: c32, ztrmv: c64],
    [stbmv: f32, dtbmv: f64, ctbmv: c32, ztbmv: c64],
    [stpmv: f32, dtpmv: f64, ctpmv: c32, ztpmv: c64]
);
export_storages!(
    true,
    [strsv: f32, dtrsv: f64, ctrsv: c32, ztrsv: c64],
    [stbsv: f32, dtbsv: f64, ctbsv: c32, ztbsv: c64],
    [stpsv: f32, dtpsv: f64, ctpsv: c32, ztpsv: c64]
);

/// `A += α x xᴴ` with a real `α` (her, hpr), or `A += α x yᴴ + ᾱ y xᴴ` if there is a `y` (her2,
/// hpr2). The storage is not a band.
fn her<T: Field>(
    call: &Call,
    uplo: Flag<Uplo>,
    n: Int,
    alpha: T,
    x: Strided<T>,
    y: Option<Strided<T>>,
    storage: Storage<T>,
) -> Checked {
    fn apply<T: Field, S>(
        queue: &Queue,
        alpha: T,
        x: MatRef<T>,
        y: Option<MatRef<T>>,
        a: Triangle<T, Exclusive, S>,
    ) -> Result<()> {
        match y {
            None => blas::her(queue, alpha.real(), x, a),
            Some(y) => blas::her2(queue, alpha, x, y, a),
        }
    }

    let (uplo, n) = (stored(call, uplo)?, n.size()?);
    let (x, y) = (vector(n, x)?, y.map(|y| vector(n, y)).transpose()?);
    let a = storage.host(n, uplo)?.written();
    if n == 0 || alpha == T::ZERO {
        return Ok(());
    }
    let update = |queue: &Queue, x: MatRef<T>, y: Option<MatRef<T>>, a: MatMut<T>| match storage {
        Packed(_) => apply(queue, alpha, x, y, oriented(call, a.packed(uplo)?)),
        _ => apply(queue, alpha, x, y, oriented(call, a.triangle(uplo))),
    };
    match y {
        None => call.run(multiply_adds(alpha, [n, n]) / 2.0, [x, a], |queue, [x, a]| {
            update(queue, x.view()?, None, a.view_mut()?)
        }),
        Some(y) => call.run(multiply_adds(alpha, [n, n]), [x, y, a], |queue, [x, y, a]| {
            update(queue, x.view()?, Some(y.view()?), a.view_mut()?)
        }),
    };
    Ok(())
}

export!([fortran, c_layout] [ssyr: f32, dsyr: f64, cher: c32, zher: c64]
    |call, uplo: Flag<Uplo>, n: Int, alpha: <T as Scalar>::Real, x: Array<T>, incx: Int,
     a: Array<T>, lda: Int| {
        her(call, uplo, n, T::from_real(alpha), (x, incx), None, Full((a, lda)))
    }
);
export!([fortran, c_layout] [sspr: f32, dspr: f64, chpr: c32, zhpr: c64]
    |call, uplo: Flag<Uplo>, n: Int, alpha: <T as Scalar>::Real, x: Array<T>, incx: Int,
     a: Array<T>| {
        her(call, uplo, n, T::from_real(alpha), (x, incx), None, Packed(a))
    }
);
export!([fortran, c_layout] [ssyr2: f32, dsyr2: f64, cher2: c32, zher2: c64]
    |call, uplo: Flag<Uplo>, n: Int, alpha: T, x: Array<T>, incx: Int, y: Array<T>, incy: Int,
     a: Array<T>, lda: Int| {
        her(call, uplo, n, alpha, (x, incx), Some((y, incy)), Full((a, lda)))
    }
);
export!([fortran, c_layout] [sspr2: f32, dspr2: f64, chpr2: c32, zhpr2: c64]
    |call, uplo: Flag<Uplo>, n: Int, alpha: T, x: Array<T>, incx: Int, y: Array<T>, incy: Int,
     a: Array<T>| {
        her(call, uplo, n, alpha, (x, incx), Some((y, incy)), Packed(a))
    }
);
