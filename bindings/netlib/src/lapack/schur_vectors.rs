//! LAPACK's routines for the eigenvectors of a Schur form.

use std::ffi::c_int;

use tessal::blas::{self, Side};
use tessal::{Field, Matrix, c32, c64, lapack};

use super::workspace::{Workspace, is_query};
use super::{Reals, general, volume};
use crate::abi::{Array, Checked, Info, Int, Letter, Strided, export};
use crate::call::Call;
use crate::host::HostOperand;

/// The arguments that choose the vectors, and count their columns.
struct Choice {
    howmny: Letter,
    select: Array<c_int>,
    /// The columns that the outputs have.
    mm: Int,
    /// Receives the columns that are used.
    m: Array<c_int>,
}

/// The columns of the vectors that are selected. Selecting either of a conjugate pair selects both
/// columns, and `select` is left with a mark on the first alone.
fn selected_columns<T: Field>(select: Array<c_int>, t: &HostOperand<T>, n: usize) -> Vec<usize> {
    let (mut marks, mut columns, mut j) = (Vec::from_iter(select.read(n)), Vec::new(), 0);
    while j < n {
        // SAFETY: the subdiagonal belongs to the operand, for which the caller of the routine vouches.
        let is_pair =
            !T::PRECISION.is_complex() && j + 1 < n && unsafe { t.at(j + 1, j).read() } != T::ZERO;
        if is_pair && marks[j + 1] != 0 {
            (marks[j], marks[j + 1]) = (marks[j + 1], 0);
        }
        let end = j + 1 + usize::from(is_pair);
        columns.extend((j..end).filter(|_| marks[j] != 0));
        j = end;
    }
    // A complex routine may have been given a constant.
    if !T::PRECISION.is_complex() {
        select.write(marks);
    }
    columns
}

/// `check_workspaces` is given the order, and says whether the call is a query.
fn trevc<T: Field>(
    call: &Call,
    side: Letter,
    choice: Choice,
    n: Int,
    t: Strided<T>,
    given: [Strided<T>; 2],
    check_workspaces: &dyn Fn(usize) -> Checked<bool>,
) -> Checked<Info> {
    let (side, howmny, n) = (side.among(b"LRB")?, choice.howmny.among(b"ABS")?, n.size()?);
    let (t, are_wanted) = (general(t, n, n)?, [side != b'R', side != b'L']);
    // Only the vectors that are transformed back are read.
    let input = |index: usize| {
        let rows = if are_wanted[index] { n } else { 0 };
        general(given[index], rows, if howmny == b'B' { rows } else { 0 })
    };
    let (vl, vr, is_query) = (input(0)?, input(1)?, check_workspaces(n)?);
    let columns =
        if howmny == b'S' { selected_columns(choice.select, &t, n) } else { (0..n).collect() };
    choice.m.set(columns.len() as c_int);
    choice.mm.at_least(columns.len())?;
    if is_query || n == 0 {
        return Ok(Info::DONE);
    }
    let ran = call.run(volume(n, n, n), [vl, vr, t], |queue, [vl, vr, t]| {
        let mut found = [Vec::new(), Vec::new()];
        for (index, (side, z)) in [(Side::Left, vl), (Side::Right, vr)].into_iter().enumerate() {
            if are_wanted[index] {
                let mut v = Matrix::identity(queue, n)?;
                if howmny == b'B' {
                    blas::copy(queue, z.view()?, v.view_mut())?;
                }
                lapack::trevc(queue, side, t.view()?, v.view_mut())?;
                found[index] = v.to_column_major()?;
            }
        }
        Ok(found)
    });
    let Some(found) = ran else { return Ok(Info::NOT_RUN) };
    for ((to, lead), found) in given.into_iter().zip(&found).filter(|(_, found)| !found.is_empty())
    {
        to.write_columns(lead, columns.iter().map(|&j| &found[j * n..][..n]));
    }
    Ok(Info::DONE)
}

/// Checks the two workspaces of a complex trevc3, of which either may ask for both sizes.
fn is_complex_query<T: Field>(
    work: Workspace<T>,
    rwork: Workspace<T::Real>,
    n: usize,
) -> Checked<bool> {
    let asking = [work.1, rwork.1].into_iter().find(|length| length.get() == -1);
    is_query((work.0, asking.unwrap_or(work.1)), 2 * n)?;
    is_query((rwork.0, asking.unwrap_or(rwork.1)), n)
}

export!([lapack] [strevc: f32, dtrevc: f64]
    |call, side: Letter, howmny: Letter, select: Array<c_int>, n: Int, t: Array<T>, ldt: Int, vl: Array<T>,
    ldvl: Int, vr: Array<T>, ldvr: Int, mm: Int, m: Array<c_int>, _work: Array<T>| {
        let choice = Choice { howmny, select, mm, m };
        trevc(call, side, choice, n, (t, ldt), [(vl, ldvl), (vr, ldvr)], &|_| Ok(false))
    }
);
export!([lapack] [ctrevc: c32, ztrevc: c64]
    |call, side: Letter, howmny: Letter, select: Array<c_int>, n: Int, t: Array<T>, ldt: Int, vl: Array<T>,
    ldvl: Int, vr: Array<T>, ldvr: Int, mm: Int, m: Array<c_int>, _work: Array<T>, _rwork: Reals<T>| {
        let choice = Choice { howmny, select, mm, m };
        trevc(call, side, choice, n, (t, ldt), [(vl, ldvl), (vr, ldvr)], &|_| Ok(false))
    }
);
export!([lapack] [strevc3: f32, dtrevc3: f64]
    |call, side: Letter, howmny: Letter, select: Array<c_int>, n: Int, t: Array<T>, ldt: Int, vl: Array<T>,
    ldvl: Int, vr: Array<T>, ldvr: Int, mm: Int, m: Array<c_int>, work: Array<T>, lwork: Int| {
        let (choice, check) = (Choice { howmny, select, mm, m }, |n| is_query((work, lwork), 3 * n));
        trevc(call, side, choice, n, (t, ldt), [(vl, ldvl), (vr, ldvr)], &check)
    }
);
export!([lapack] [ctrevc3: c32, ztrevc3: c64]
    |call, side: Letter, howmny: Letter, select: Array<c_int>, n: Int, t: Array<T>, ldt: Int, vl: Array<T>,
    ldvl: Int, vr: Array<T>, ldvr: Int, mm: Int, m: Array<c_int>, work: Array<T>, lwork: Int,
    rwork: Reals<T>, lrwork: Int| {
        let check = |n| is_complex_query((work, lwork), (rwork, lrwork), n);
        trevc(call, side, Choice { howmny, select, mm, m }, n, (t, ldt), [(vl, ldvl), (vr, ldvr)], &check)
    }
);
