//! LAPACK's solver of Sylvester's equation, for coefficients in Schur form.

use tessal::lapack::{self, Sylvester, Transpose};
use tessal::{Field, Matrix, Scalar, c32, c64};

use super::{Reals, general, volume, with_status};
use crate::abi::{Array, Checked, Flag, Info, Int, Strided, Trans, export};
use crate::call::Call;

/// Checks how a coefficient is transposed. A real one takes `T` and `C`, and a complex one only
/// `C`.
fn transpose<T: Field>(trans: Flag<Trans>) -> Checked<Transpose> {
    let trans = if T::PRECISION.is_complex() { trans.except(Trans::Transpose) } else { trans };
    Ok(if trans.get()? == Trans::No { Transpose::No } else { Transpose::Adjoint })
}

/// Solves `op(A) X ± X op(B) = scale C`.
fn trsyl<T: Field>(
    call: &Call,
    [trana, tranb]: [Flag<Trans>; 2],
    isgn: Int,
    [m, n]: [Int; 2],
    [a, b, c]: [Strided<T>; 3],
    scale: Reals<T>,
) -> Checked<Info> {
    let equation =
        Sylvester::default().with_transposes(transpose::<T>(trana)?, transpose::<T>(tranb)?);
    isgn.only_if(matches!(isgn.get(), 1 | -1))?;
    let (equation, m, n) = (equation.with_difference(isgn.get() < 0), m.size()?, n.size()?);
    let (a, b, c) = (general(a, m, m)?, general(b, n, n)?, general(c, m, n)?.written());
    scale.set(T::Real::ONE);
    if m == 0 || n == 0 {
        return Ok(Info::DONE);
    }
    let ran = call.run(volume(m, n, m + n) / 2.0, [a, b, c], |queue, [a, b, c]| {
        let (a, b, c, mut found) =
            (a.view()?, b.view()?, c.view_mut()?, Matrix::zeros(queue, 1, 1)?);
        let info = with_status(queue, |status| {
            lapack::trsyl(queue, equation, a, b, c, found.view_mut(), status)
        })?;
        Ok((info, found.to_column_major()?[0]))
    });
    ran.iter().for_each(|&(_, found)| scale.set(found));
    Ok(ran.map_or(Info::NOT_RUN, |(info, _)| info))
}

export!([lapack] [strsyl: f32, dtrsyl: f64, ctrsyl: c32, ztrsyl: c64]
    |call, trana: Flag<Trans>, tranb: Flag<Trans>, isgn: Int, m: Int, n: Int, a: Array<T>, lda: Int,
     b: Array<T>, ldb: Int, c: Array<T>, ldc: Int, scale: Reals<T>| {
        trsyl(call, [trana, tranb], isgn, [m, n], [(a, lda), (b, ldb), (c, ldc)], scale)
    }
);
