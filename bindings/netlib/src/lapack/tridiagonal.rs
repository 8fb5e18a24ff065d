//! LAPACK's routines for tridiagonal systems.

use std::ffi::c_int;

use tessal::lapack::{self, Pivots, Transpose};
use tessal::{Field, Matrix, Uplo, c32, c64};

use super::{Reals, general, pivots, transpose, volume, with_status};
use crate::abi::{Array, Checked, Flag, Info, Int, Positional, Strided, Trans, export};
use crate::call::Call;
use crate::host::HostOperand;

/// Describes a diagonal that lies so far from the main one.
fn diagonal<T: Field>(values: Array<T>, n: usize, offset: usize) -> HostOperand<T> {
    HostOperand::vector(values, n.saturating_sub(offset), 1)
}

/// Describes the diagonals `dl`, `d`, `du` and `du2` of LU factors.
fn factors<T: Field>([dl, d, du, du2]: [Array<T>; 4], n: usize) -> [HostOperand<T>; 4] {
    [diagonal(dl, n, 1), diagonal(d, n, 0), diagonal(du, n, 1), diagonal(du2, n, 2)]
}

/// Overwrites the diagonals with LU factors.
fn gttrf<T: Field>(call: &Call, n: Int, a: [Array<T>; 4], ipiv: Array<c_int>) -> Checked<Info> {
    let n = n.size()?;
    if n == 0 {
        return Ok(Info::DONE);
    }
    let [dl, d, du, du2] = factors(a, n).map(HostOperand::written);
    let ran =
        call.run(volume(n, 3, 1), [dl, d, du, du2.overwritten()], |queue, [dl, d, du, du2]| {
            let a = [dl.view_mut()?, d.view_mut()?, du.view_mut()?, du2.view_mut()?];
            let mut rows = Pivots::new(queue, n, 1)?;
            let info = with_status(queue, |status| lapack::gttrf(queue, a, &mut rows, status))?;
            Ok((info, rows.to_vec(queue)?))
        });
    Ok(pivots::write_results(ran, ipiv, n))
}

export!([lapack] [sgttrf: f32, dgttrf: f64, cgttrf: c32, zgttrf: c64]
    |call, n: Int, dl: Array<T>, d: Array<T>, du: Array<T>, du2: Array<T>, ipiv: Array<c_int>| {
        gttrf(call, n, [dl, d, du, du2], ipiv)
    }
);

/// Solves `op(A) X = B` from the LU factors.
fn gttrs<T: Field>(
    call: &Call,
    trans: Flag<Trans>,
    [n, nrhs]: [Int; 2],
    lu: [Array<T>; 4],
    ipiv: Positional<Array<c_int>>,
    b: Strided<T>,
) -> Checked<Info> {
    let (transpose, n, nrhs) = (transpose(trans)?, n.size()?, nrhs.size()?);
    let ([dl, d, du, du2], b) = (factors(lu, n), general(b, n, nrhs)?.written());
    if n == 0 || nrhs == 0 {
        return Ok(Info::DONE);
    }
    // The reference does not read the last pivot.
    let mut rows = pivots::import_steps(ipiv, n, n - 1)?;
    rows.push(n - 1);
    Ok(Info::of(call.run(volume(n, 4, nrhs), [dl, d, du, du2, b], |queue, [dl, d, du, du2, b]| {
        let lu = [dl.view()?, d.view()?, du.view()?, du2.view()?];
        lapack::gttrs(
            queue,
            transpose,
            lu,
            &Pivots::from_indices(queue, n, 1, &rows)?,
            b.view_mut()?,
        )
    })))
}

export!([lapack] [sgttrs: f32, dgttrs: f64, cgttrs: c32, zgttrs: c64]
    |call, trans: Flag<Trans>, n: Int, nrhs: Int, dl: Array<T>, d: Array<T>, du: Array<T>,
     du2: Array<T>, ipiv: Positional<Array<c_int>>, b: Array<T>, ldb: Int| {
        gttrs(call, trans, [n, nrhs], [dl, d, du, du2], ipiv, (b, ldb))
    }
);

/// Solves `A X = B`, and leaves the three diagonals of `U` in `d`, `du` and `dl`.
fn gtsv<T: Field>(
    call: &Call,
    [n, nrhs]: [Int; 2],
    [dl, d, du]: [Array<T>; 3],
    b: Strided<T>,
) -> Checked<Info> {
    let (n, nrhs) = (n.size()?, nrhs.size()?);
    let ([dl, d, du, _], b) = (factors([dl, d, du, du], n), general(b, n, nrhs)?);
    if n == 0 {
        return Ok(Info::DONE);
    }
    let operands = [dl, d, du, b].map(HostOperand::written);
    let ran = call.run(volume(n, 4, nrhs + 1), operands, |queue, [dl, d, du, b]| {
        let mut du2 = Matrix::zeros(queue, n.saturating_sub(2), 1)?;
        let mut rows = Pivots::new(queue, n, 1)?;
        let a = [dl.view_mut()?, d.view_mut()?, du.view_mut()?, du2.view_mut()];
        let info = with_status(queue, |status| lapack::gttrf(queue, a, &mut rows, status))?;
        if info == Info::DONE {
            let lu = [dl.view()?, d.view()?, du.view()?, du2.view()];
            lapack::gttrs(queue, Transpose::No, lu, &rows, b.view_mut()?)?;
        }
        tessal::blas::copy(queue, du2.view(), dl.view_mut()?.split_rows(du2.rows())?.0)?;
        Ok(info)
    });
    Ok(ran.unwrap_or(Info::NOT_RUN))
}

export!([lapack] [sgtsv: f32, dgtsv: f64, cgtsv: c32, zgtsv: c64]
    |call, n: Int, nrhs: Int, dl: Array<T>, d: Array<T>, du: Array<T>, b: Array<T>, ldb: Int| {
        gtsv(call, [n, nrhs], [dl, d, du], (b, ldb))
    }
);

/// Factors `A = L D Lᴴ`, and solves `A X = B` if `A` is positive definite. `B` may be empty.
fn factor_and_solve<T: Field>(
    call: &Call,
    n: usize,
    (d, e): (Reals<T>, Array<T>),
    b: HostOperand<T>,
) -> Info {
    if n == 0 {
        return Info::DONE;
    }
    let (nrhs, operands) = (b.stored.cols(), [diagonal(e, n, 1).written(), b.written()]);
    let is_empty = b.stored.is_empty();
    let ran = call.run(volume(n, 3, nrhs + 1), operands, |queue, [e, b]| {
        let mut pivots = Matrix::from_column_major(queue, n, 1, &Vec::from_iter(d.read(n)))?;
        let info = with_status(queue, |status| {
            lapack::pttrf(queue, pivots.view_mut(), e.view_mut()?, status)
        })?;
        if info == Info::DONE && !is_empty {
            lapack::pttrs(queue, pivots.view(), e.view()?, b.view_mut()?)?;
        }
        Ok((info, pivots.to_column_major()?))
    });
    let Some((info, pivots)) = ran else { return Info::NOT_RUN };
    d.write(pivots);
    info
}

export!([lapack] [spttrf: f32, dpttrf: f64, cpttrf: c32, zpttrf: c64]
    |call, n: Int, d: Reals<T>, e: Array<T>| {
        Ok(factor_and_solve(call, n.size()?, (d, e), diagonal(e, 0, 0)))
    }
);

export!([lapack] [sptsv: f32, dptsv: f64, cptsv: c32, zptsv: c64]
    |call, n: Int, nrhs: Int, d: Reals<T>, e: Array<T>, b: Array<T>, ldb: Int| {
        let (n, nrhs) = (n.size()?, nrhs.size()?);
        Ok(factor_and_solve(call, n, (d, e), general((b, ldb), n, nrhs)?))
    }
);

/// Solves `A X = B` from the factors, where `e` lies on the side `uplo` of the diagonal.
fn pttrs<T: Field>(
    call: &Call,
    uplo: Uplo,
    [n, nrhs]: [Int; 2],
    (d, e): (Reals<T>, Array<T>),
    b: Strided<T>,
) -> Checked<Info> {
    let (n, nrhs) = (n.size()?, nrhs.size()?);
    let b = general(b, n, nrhs)?.written();
    if n == 0 || nrhs == 0 {
        return Ok(Info::DONE);
    }
    Ok(Info::of(call.run(volume(n, 3, nrhs), [diagonal(e, n, 1), b], |queue, [e, b]| {
        let d = Matrix::from_column_major(queue, n, 1, &Vec::from_iter(d.read(n)))?;
        let e = if uplo == Uplo::Upper { e.view()?.conjugate() } else { e.view()? };
        lapack::pttrs(queue, d.view(), e, b.view_mut()?)
    })))
}

export!([lapack] [spttrs: f32, dpttrs: f64]
    |call, n: Int, nrhs: Int, d: Reals<T>, e: Array<T>, b: Array<T>, ldb: Int| {
        pttrs(call, Uplo::Lower, [n, nrhs], (d, e), (b, ldb))
    }
);

export!([lapack] [cpttrs: c32, zpttrs: c64]
    |call, uplo: Flag<Uplo>, n: Int, nrhs: Int, d: Reals<T>, e: Array<T>, b: Array<T>, ldb: Int| {
        pttrs(call, uplo.get()?, [n, nrhs], (d, e), (b, ldb))
    }
);
