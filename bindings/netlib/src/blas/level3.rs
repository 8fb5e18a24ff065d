//! Level 3 of BLAS: operations on matrices.

use num_traits::Float;
use tessal::blas::{self, Side};
use tessal::lapack::{Norm, norm};
use tessal::{Field, MatMut, Queue, Result, Scalar, TriRef, Uplo, c32, c64};

use super::level1::read_result;
use super::{Strided, multiply_adds, triangular};
use crate::abi::{Array, Checked, Diag, Flag, Int, Trans, export};
use crate::call::Call;
use crate::host::HostOperand;

/// Whether the triangle that is not stored is the transpose or the conjugate transpose of the
/// stored one.
#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    Symmetric,
    Hermitian,
}

/// The order of the matrix that multiplies an `m × n` one from this side.
fn order(side: Side, m: usize, n: usize) -> usize {
    if side == Side::Left { m } else { n }
}

/// `C = α op(A) op(B) + β C`.
fn gemm<T: Field>(
    call: &Call,
    [transa, transb]: [Flag<Trans>; 2],
    [m, n, k]: [Int; 3],
    [alpha, beta]: [T; 2],
    [a, b, c]: [Strided<T>; 3],
) -> Checked {
    let (transa, transb, m, n, k) = (transa.get()?, transb.get()?, m.size()?, n.size()?, k.size()?);
    let a = HostOperand::matrix(a, transa.size(m, k), call.by_rows)?.scaled_by(alpha);
    let b = HostOperand::matrix(b, transb.size(k, n), call.by_rows)?.scaled_by(alpha);
    let c = HostOperand::matrix(c, (m, n), call.by_rows)?.scaled_by(beta).written();
    if m == 0 || n == 0 || ((alpha == T::ZERO || k == 0) && beta == T::ONE) {
        return Ok(());
    }
    call.run(multiply_adds(alpha, [m, n, k]), [a, b, c], |queue, [a, b, c]| {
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

/// symm or hemm: `C = α A B + β C` or `C = α B A + β C`, from one triangle of `A`.
fn symm<T: Field>(
    call: &Call,
    symmetry: Symmetry,
    side: Flag<Side>,
    uplo: Flag<Uplo>,
    [m, n]: [Int; 2],
    [alpha, beta]: [T; 2],
    [a, b, c]: [Strided<T>; 3],
) -> Checked {
    let (side, uplo, m, n) = (side.get()?, uplo.get()?, m.size()?, n.size()?);
    let k = order(side, m, n);
    let a = HostOperand::matrix(a, (k, k), call.by_rows)?.triangle(uplo).scaled_by(alpha);
    let b = HostOperand::matrix(b, (m, n), call.by_rows)?.scaled_by(alpha);
    let c = HostOperand::matrix(c, (m, n), call.by_rows)?.scaled_by(beta).written();
    if m == 0 || n == 0 || (alpha == T::ZERO && beta == T::ONE) {
        return Ok(());
    }
    call.run(multiply_adds(alpha, [m, n, k]), [a, b, c], |queue, [a, b, c]| {
        let (a, b, c) = (a.view()?.triangle(uplo), b.view()?, c.view_mut()?);
        match symmetry {
            Symmetry::Symmetric => blas::symm(queue, side, alpha, a, b, beta, c),
            Symmetry::Hermitian => blas::hemm(queue, side, alpha, a, b, beta, c),
        }
    });
    Ok(())
}

export!([fortran_level3, c_level3] [ssymm: f32, dsymm: f64, csymm: c32, zsymm: c64]
    |call, side: Flag<Side>, uplo: Flag<Uplo>, m: Int, n: Int, alpha: T,
     a: Array<T>, lda: Int, b: Array<T>, ldb: Int, beta: T, c: Array<T>, ldc: Int| {
        let matrices = [(a, lda), (b, ldb), (c, ldc)];
        symm(call, Symmetry::Symmetric, side, uplo, [m, n], [alpha, beta], matrices)
    }
);
export!([fortran_level3, c_level3] [chemm: c32, zhemm: c64]
    |call, side: Flag<Side>, uplo: Flag<Uplo>, m: Int, n: Int, alpha: T,
     a: Array<T>, lda: Int, b: Array<T>, ldb: Int, beta: T, c: Array<T>, ldc: Int| {
        let matrices = [(a, lda), (b, ldb), (c, ldc)];
        symm(call, Symmetry::Hermitian, side, uplo, [m, n], [alpha, beta], matrices)
    }
);

/// Updates a triangle of `C` by rank `k` from `A` (syrk, herk), or by rank `2 k` from `A` and `B`
/// (syr2k, her2k).
fn rank_update<T: Field>(
    call: &Call,
    symmetry: Symmetry,
    uplo: Flag<Uplo>,
    trans: Flag<Trans>,
    [n, k]: [Int; 2],
    [alpha, beta]: [T; 2],
    a: Strided<T>,
    b: Option<Strided<T>>,
    c: Strided<T>,
) -> Checked {
    let trans = match symmetry {
        Symmetry::Hermitian => trans.except(Trans::Transpose),
        Symmetry::Symmetric if T::PRECISION.is_complex() => trans.except(Trans::Adjoint),
        Symmetry::Symmetric => trans,
    };
    let (uplo, trans, n, k) = (uplo.get()?, trans.get()?, n.size()?, k.size()?);
    let factor = |a| Ok(HostOperand::matrix(a, trans.size(n, k), call.by_rows)?.scaled_by(alpha));
    let (a, b) = (factor(a)?, b.map(factor).transpose()?);
    let c = HostOperand::matrix(c, (n, n), call.by_rows)?.triangle(uplo).scaled_by(beta).written();
    if n == 0 || ((alpha == T::ZERO || k == 0) && beta == T::ONE) {
        return Ok(());
    }
    match b {
        None => call.run(multiply_adds(alpha, [n, n, k]) / 2.0, [a, c], |queue, [a, c]| {
            let (a, c) = (trans.of(a.view()?), c.view_mut()?.triangle(uplo));
            match symmetry {
                Symmetry::Symmetric => blas::syrk(queue, alpha, a, beta, c),
                Symmetry::Hermitian => blas::herk(queue, alpha.real(), a, beta.real(), c),
            }
        }),
        Some(b) => call.run(multiply_adds(alpha, [n, n, k]), [a, b, c], |queue, [a, b, c]| {
            let (a, b, c) =
                (trans.of(a.view()?), trans.of(b.view()?), c.view_mut()?.triangle(uplo));
            match symmetry {
                Symmetry::Symmetric => blas::syr2k(queue, alpha, a, b, beta, c),
                Symmetry::Hermitian => blas::her2k(queue, alpha, a, b, beta.real(), c),
            }
        }),
    };
    Ok(())
}

export!([fortran_level3, c_level3] [ssyrk: f32, dsyrk: f64, csyrk: c32, zsyrk: c64]
    |call, uplo: Flag<Uplo>, trans: Flag<Trans>, n: Int, k: Int, alpha: T,
     a: Array<T>, lda: Int, beta: T, c: Array<T>, ldc: Int| {
        let (a, c) = ((a, lda), (c, ldc));
        rank_update(call, Symmetry::Symmetric, uplo, trans, [n, k], [alpha, beta], a, None, c)
    }
);
export!([fortran_level3, c_level3] [cherk: c32, zherk: c64]
    |call, uplo: Flag<Uplo>, trans: Flag<Trans>, n: Int, k: Int, alpha: <T as Scalar>::Real,
     a: Array<T>, lda: Int, beta: <T as Scalar>::Real, c: Array<T>, ldc: Int| {
        let factors = [alpha, beta].map(T::from_real);
        let (a, c) = ((a, lda), (c, ldc));
        rank_update(call, Symmetry::Hermitian, uplo, trans, [n, k], factors, a, None, c)
    }
);
export!([fortran_level3, c_level3] [ssyr2k: f32, dsyr2k: f64, csyr2k: c32, zsyr2k: c64]
    |call, uplo: Flag<Uplo>, trans: Flag<Trans>, n: Int, k: Int, alpha: T,
     a: Array<T>, lda: Int, b: Array<T>, ldb: Int, beta: T, c: Array<T>, ldc: Int| {
        let (a, b, c) = ((a, lda), Some((b, ldb)), (c, ldc));
        rank_update(call, Symmetry::Symmetric, uplo, trans, [n, k], [alpha, beta], a, b, c)
    }
);
export!([fortran_level3, c_level3] [cher2k: c32, zher2k: c64]
    |call, uplo: Flag<Uplo>, trans: Flag<Trans>, n: Int, k: Int, alpha: T, a: Array<T>, lda: Int,
     b: Array<T>, ldb: Int, beta: <T as Scalar>::Real, c: Array<T>, ldc: Int| {
        let factors = [alpha, T::from_real(beta)];
        let (a, b, c) = ((a, lda), Some((b, ldb)), (c, ldc));
        rank_update(call, Symmetry::Hermitian, uplo, trans, [n, k], factors, a, b, c)
    }
);

/// Multiplies `α B` from a side by the triangular `op(A)` (trmm), or by its inverse if `solve`
/// (trsm).
fn trmm_or_trsm<T: Field>(
    call: &Call,
    solve: bool,
    side: Flag<Side>,
    uplo: Flag<Uplo>,
    trans: Flag<Trans>,
    diag: Flag<Diag>,
    [m, n]: [Int; 2],
    alpha: T,
    [a, b]: [Strided<T>; 2],
) -> Checked {
    let (side, uplo, trans, diag) = (side.get()?, uplo.get()?, trans.get()?, diag.get()?);
    let (m, n) = (m.size()?, n.size()?);
    let k = order(side, m, n);
    let a = HostOperand::matrix(a, (k, k), call.by_rows)?.triangle(uplo).scaled_by(alpha);
    let b = HostOperand::matrix(b, (m, n), call.by_rows)?.scaled_by(alpha).written();
    if m == 0 || n == 0 {
        return Ok(());
    }
    call.run(multiply_adds(alpha, [m, n, k]) / 2.0, [a, b], |queue, [a, b]| {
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
    if alpha == T::ZERO
        || read_result(queue, |out| norm(queue, Norm::Max, b.rb(), out))?.is_finite()
    {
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
        trmm_or_trsm(call, false, side, uplo, trans, diag, [m, n], alpha, [(a, lda), (b, ldb)])
    }
);
export!([fortran_level3, c_level3] [strsm: f32, dtrsm: f64, ctrsm: c32, ztrsm: c64]
    |call, side: Flag<Side>, uplo: Flag<Uplo>, trans: Flag<Trans>, diag: Flag<Diag>,
     m: Int, n: Int, alpha: T, a: Array<T>, lda: Int, b: Array<T>, ldb: Int| {
        trmm_or_trsm(call, true, side, uplo, trans, diag, [m, n], alpha, [(a, lda), (b, ldb)])
    }
);
