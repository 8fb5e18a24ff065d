//! Operations on matrices.

use num_traits::Float;
use tessal::blas::{self, Side};
use tessal::lapack::{Norm, norm};
use tessal::{Field, MatMut, Queue, Result, Scalar, TriRef, Uplo, c32, c64};

use super::level1::fetch;
use super::{Strided, triangular, work};
use crate::abi::{Array, Checked, Diag, Flag, Int, Trans, export};
use crate::call::Call;
use crate::host::Host;

/// What the other triangle of a matrix is.
#[derive(Clone, Copy, PartialEq)]
enum Mirror {
    Symmetric,
    Hermitian,
}

/// The order of the matrix that multiplies an `m × n` one from this side.
fn order(side: Side, m: usize, n: usize) -> usize {
    if side == Side::Left { m } else { n }
}

fn gemm<T: Field>(
    call: &Call,
    [transa, transb]: [Flag<Trans>; 2],
    [m, n, k]: [Int; 3],
    [alpha, beta]: [T; 2],
    [a, b, c]: [Strided<T>; 3],
) -> Checked {
    let (transa, transb, m, n, k) = (transa.get()?, transb.get()?, m.size()?, n.size()?, k.size()?);
    let a = Host::matrix(a, transa.size(m, k), call.by_rows)?.times(alpha);
    let b = Host::matrix(b, transb.size(k, n), call.by_rows)?.times(alpha);
    let c = Host::matrix(c, (m, n), call.by_rows)?.times(beta).written();
    if m == 0 || n == 0 || ((alpha == T::ZERO || k == 0) && beta == T::ONE) {
        return Ok(());
    }
    call.run(work(alpha, [m, n, k]), [a, b, c], |queue, [a, b, c]| {
        blas::gemm(queue, alpha, transa.of(a.view()?), transb.of(b.view()?), beta, c.view_mut()?)
    });
    Ok(())
}

export!([fortran_level3, c_level3] [sgemm: f32, dgemm: f64, cgemm: c32, zgemm: c64]
    |call, transa: Flag<Trans>, transb: Flag<Trans>, m: Int, n: Int, k: Int, alpha: T,
     a: Array<T>, lda: Int, b: Array<T>, ldb: Int, beta: T, c: Array<T>, ldc: Int| {
        gemm(call, [transa, transb], [m, n, k], [alpha, beta], [(a, lda), (b, ldb), (c, ldc)])
    }
);

fn symm<T: Field>(
    call: &Call,
    mirror: Mirror,
    (side, uplo): (Flag<Side>, Flag<Uplo>),
    [m, n]: [Int; 2],
    [alpha, beta]: [T; 2],
    [a, b, c]: [Strided<T>; 3],
) -> Checked {
    let (side, uplo, m, n) = (side.get()?, uplo.get()?, m.size()?, n.size()?);
    let k = order(side, m, n);
    let a = Host::matrix(a, (k, k), call.by_rows)?.triangle(uplo).times(alpha);
    let b = Host::matrix(b, (m, n), call.by_rows)?.times(alpha);
    let c = Host::matrix(c, (m, n), call.by_rows)?.times(beta).written();
    if m == 0 || n == 0 || (alpha == T::ZERO && beta == T::ONE) {
        return Ok(());
    }
    call.run(work(alpha, [m, n, k]), [a, b, c], |queue, [a, b, c]| {
        let (a, b, c) = (a.view()?.triangle(uplo), b.view()?, c.view_mut()?);
        match mirror {
            Mirror::Symmetric => blas::symm(queue, side, alpha, a, b, beta, c),
            Mirror::Hermitian => blas::hemm(queue, side, alpha, a, b, beta, c),
        }
    });
    Ok(())
}

export!([fortran_level3, c_level3] [ssymm: f32, dsymm: f64, csymm: c32, zsymm: c64]
    |call, side: Flag<Side>, uplo: Flag<Uplo>, m: Int, n: Int, alpha: T,
     a: Array<T>, lda: Int, b: Array<T>, ldb: Int, beta: T, c: Array<T>, ldc: Int| {
        let matrices = [(a, lda), (b, ldb), (c, ldc)];
        symm(call, Mirror::Symmetric, (side, uplo), [m, n], [alpha, beta], matrices)
    }
);
export!([fortran_level3, c_level3] [chemm: c32, zhemm: c64]
    |call, side: Flag<Side>, uplo: Flag<Uplo>, m: Int, n: Int, alpha: T,
     a: Array<T>, lda: Int, b: Array<T>, ldb: Int, beta: T, c: Array<T>, ldc: Int| {
        let matrices = [(a, lda), (b, ldb), (c, ldc)];
        symm(call, Mirror::Hermitian, (side, uplo), [m, n], [alpha, beta], matrices)
    }
);

/// The update of rank `k` from `A`, or of rank `2 k` from `A` and `B`.
fn rank_update<T: Field>(
    call: &Call,
    mirror: Mirror,
    (uplo, trans): (Flag<Uplo>, Flag<Trans>),
    [n, k]: [Int; 2],
    [alpha, beta]: [T; 2],
    (a, b, c): (Strided<T>, Option<Strided<T>>, Strided<T>),
) -> Checked {
    let trans = match mirror {
        Mirror::Hermitian => trans.except(Trans::Transpose),
        Mirror::Symmetric if T::PRECISION.is_complex() => trans.except(Trans::Adjoint),
        Mirror::Symmetric => trans,
    };
    let (uplo, trans, n, k) = (uplo.get()?, trans.get()?, n.size()?, k.size()?);
    let factor = |a| Ok(Host::matrix(a, trans.size(n, k), call.by_rows)?.times(alpha));
    let (a, b) = (factor(a)?, b.map(factor).transpose()?);
    let c = Host::matrix(c, (n, n), call.by_rows)?.triangle(uplo).times(beta).written();
    if n == 0 || ((alpha == T::ZERO || k == 0) && beta == T::ONE) {
        return Ok(());
    }
    match b {
        None => call.run(work(alpha, [n, n, k]) / 2.0, [a, c], |queue, [a, c]| {
            let (a, c) = (trans.of(a.view()?), c.view_mut()?.triangle(uplo));
            match mirror {
                Mirror::Symmetric => blas::syrk(queue, alpha, a, beta, c),
                Mirror::Hermitian => blas::herk(queue, alpha.real(), a, beta.real(), c),
            }
        }),
        Some(b) => call.run(work(alpha, [n, n, k]), [a, b, c], |queue, [a, b, c]| {
            let (a, b, c) =
                (trans.of(a.view()?), trans.of(b.view()?), c.view_mut()?.triangle(uplo));
            match mirror {
                Mirror::Symmetric => blas::syr2k(queue, alpha, a, b, beta, c),
                Mirror::Hermitian => blas::her2k(queue, alpha, a, b, beta.real(), c),
            }
        }),
    };
    Ok(())
}

export!([fortran_level3, c_level3] [ssyrk: f32, dsyrk: f64, csyrk: c32, zsyrk: c64]
    |call, uplo: Flag<Uplo>, trans: Flag<Trans>, n: Int, k: Int, alpha: T,
     a: Array<T>, lda: Int, beta: T, c: Array<T>, ldc: Int| {
        let matrices = ((a, lda), None, (c, ldc));
        rank_update(call, Mirror::Symmetric, (uplo, trans), [n, k], [alpha, beta], matrices)
    }
);
export!([fortran_level3, c_level3] [cherk: c32, zherk: c64]
    |call, uplo: Flag<Uplo>, trans: Flag<Trans>, n: Int, k: Int, alpha: <T as Scalar>::Real,
     a: Array<T>, lda: Int, beta: <T as Scalar>::Real, c: Array<T>, ldc: Int| {
        let (factors, matrices) = ([alpha, beta].map(T::from_real), ((a, lda), None, (c, ldc)));
        rank_update(call, Mirror::Hermitian, (uplo, trans), [n, k], factors, matrices)
    }
);
export!([fortran_level3, c_level3] [ssyr2k: f32, dsyr2k: f64, csyr2k: c32, zsyr2k: c64]
    |call, uplo: Flag<Uplo>, trans: Flag<Trans>, n: Int, k: Int, alpha: T,
     a: Array<T>, lda: Int, b: Array<T>, ldb: Int, beta: T, c: Array<T>, ldc: Int| {
        let matrices = ((a, lda), Some((b, ldb)), (c, ldc));
        rank_update(call, Mirror::Symmetric, (uplo, trans), [n, k], [alpha, beta], matrices)
    }
);
export!([fortran_level3, c_level3] [cher2k: c32, zher2k: c64]
    |call, uplo: Flag<Uplo>, trans: Flag<Trans>, n: Int, k: Int, alpha: T, a: Array<T>, lda: Int,
     b: Array<T>, ldb: Int, beta: <T as Scalar>::Real, c: Array<T>, ldc: Int| {
        let (factors, matrices) = ([alpha, T::from_real(beta)], ((a, lda), Some((b, ldb)), (c, ldc)));
        rank_update(call, Mirror::Hermitian, (uplo, trans), [n, k], factors, matrices)
    }
);

/// trmm, or trsm if `solve`.
fn by_triangle<T: Field>(
    call: &Call,
    solve: bool,
    (side, uplo, trans, diag): (Flag<Side>, Flag<Uplo>, Flag<Trans>, Flag<Diag>),
    [m, n]: [Int; 2],
    alpha: T,
    [a, b]: [Strided<T>; 2],
) -> Checked {
    let (side, uplo, trans, diag) = (side.get()?, uplo.get()?, trans.get()?, diag.get()?);
    let (m, n) = (m.size()?, n.size()?);
    let k = order(side, m, n);
    let a = Host::matrix(a, (k, k), call.by_rows)?.triangle(uplo).times(alpha);
    let b = Host::matrix(b, (m, n), call.by_rows)?.times(alpha).written();
    if m == 0 || n == 0 {
        return Ok(());
    }
    call.run(work(alpha, [m, n, k]) / 2.0, [a, b], |queue, [a, b]| {
        let (a, b) = (triangular(a.view()?.triangle(uplo), trans, diag), b.view_mut()?);
        if solve {
            blas::trsm(queue, side, alpha, a, b)
        } else {
            multiply_by_triangle(queue, side, alpha, a, b)
        }
    });
    Ok(())
}

/// trmm, in which NaN or an infinity in `B` reaches only the elements that depend on it. The fast product would also
/// multiply it by the zeros of the triangle, so such a `B` is taken a vector at a time.
fn multiply_by_triangle<T: Field>(
    queue: &Queue,
    side: Side,
    alpha: T,
    a: TriRef<T>,
    b: MatMut<T>,
) -> Result<()> {
    if alpha == T::ZERO || fetch(queue, |out| norm(queue, Norm::Max, b.rb(), out))?.is_finite() {
        return blas::trmm(queue, side, alpha, a, b);
    }
    let (a, mut b) = if side == Side::Left { (a, b) } else { (a.transpose(), b.transpose()) };
    let rows = b.rows();
    (0..b.cols()).try_for_each(|j| blas::trmv(queue, a, b.rb_mut().block(0..rows, j..j + 1)?))?;
    if alpha == T::ONE { Ok(()) } else { blas::scal(queue, alpha, b) }
}

export!([fortran_level3, c_level3] [strmm: f32, dtrmm: f64, ctrmm: c32, ztrmm: c64]
    |call, side: Flag<Side>, uplo: Flag<Uplo>, trans: Flag<Trans>, diag: Flag<Diag>,
     m: Int, n: Int, alpha: T, a: Array<T>, lda: Int, b: Array<T>, ldb: Int| {
        by_triangle(call, false, (side, uplo, trans, diag), [m, n], alpha, [(a, lda), (b, ldb)])
    }
);
export!([fortran_level3, c_level3] [strsm: f32, dtrsm: f64, ctrsm: c32, ztrsm: c64]
    |call, side: Flag<Side>, uplo: Flag<Uplo>, trans: Flag<Trans>, diag: Flag<Diag>,
     m: Int, n: Int, alpha: T, a: Array<T>, lda: Int, b: Array<T>, ldb: Int| {
        by_triangle(call, true, (side, uplo, trans, diag), [m, n], alpha, [(a, lda), (b, ldb)])
    }
);
