//! The singular value decomposition, and least squares by it.

use std::ffi::{c_int, c_void};

use num_traits::Float;
use tessal::lapack::{self, Ranks, Status, Triplets};
use tessal::{Error, Field, Matrix, Scalar, blas, c32, c64};

use super::workspace::{Workspace, is_query_for, rounded_up};
use super::{Reals, general, volume};
use crate::abi::{Array, Checked, Info, Int, Letter, Strided, export};
use crate::call::Call;

/// The `lwork` that LAPACK documents for gesvd.
fn gesvd_workspace<T: Field>(m: usize, n: usize) -> usize {
    let (k, long) = (m.min(n), m.max(n));
    if T::PRECISION.is_complex() { 2 * k + long } else { 3 * k + long.max(2 * k) }
}

/// The `lwork` that LAPACK documents for gesdd.
fn gesdd_workspace<T: Field>(job: u8, m: usize, n: usize) -> usize {
    // A larger order needs more than any `lwork` can hold, and might overflow.
    let (k, long) = (m.min(n).min(1 << 30), m.max(n));
    match (T::PRECISION.is_complex(), job) {
        (false, b'N') => 3 * k + long.max(7 * k),
        (false, b'O') => 3 * k + long.max(5 * k * k + 4 * k),
        (false, b'S') => 4 * k * k + 7 * k,
        (false, _) => 4 * k * k + 6 * k + long,
        (true, b'N') => 2 * k + long,
        (true, b'O') => 2 * k * k + 2 * k + long,
        (true, b'S') => k * k + 3 * k,
        (true, _) => k * k + 2 * k + long,
    }
}

/// gesvd or gesdd: `A = U Σ Vᴴ`.
///
/// `jobs` are gesvd's `jobu` and `jobvt`: `A` for all vectors, `S` for the first `min(m, n)`, `O`
/// for those in the place of `A`, and `N` for none. `documented` is the `lwork` to advise, and
/// `not_finite` the `info` for a matrix that holds NaN or an infinity.
fn svd<T: Field>(
    call: &Call,
    jobs: [u8; 2],
    [m, n]: [usize; 2],
    a: Strided<T>,
    s: Reals<T>,
    [u, vt]: [Strided<T>; 2],
    workspace: Workspace<T>,
    documented: usize,
    not_finite: Info,
) -> Checked<Info> {
    let (k, a) = (m.min(n), general(a, m, n)?);
    let vector_count = |job, all| if job == b'A' { all } else { k * usize::from(job == b'S') };
    let (left, right) = (vector_count(jobs[0], m), vector_count(jobs[1], n));
    let u = general(u, if b"AS".contains(&jobs[0]) { m } else { 0 }, left)?.overwritten();
    let vt = general(vt, right, n)?.overwritten();
    if is_query_for(workspace, 3 * k, documented)? || k == 0 {
        return Ok(Info::DONE);
    }
    let a = if jobs.contains(&b'O') { a.written() } else { a };
    let work = volume(m, n, 2 * k) + volume(m, left, k) + volume(n, right, k);
    let ran = call.run(work, [u, vt, a], |queue, [u, vt, a]| {
        let (mut values, mut status) = (Matrix::zeros(queue, k, 1)?, Status::new(queue, 1)?);
        let size = match jobs {
            [b'O', _] => [m, k],
            [_, b'O'] => [k, n],
            _ => [0, 0],
        };
        let (mut replacing_a, mut out) =
            (Matrix::zeros(queue, size[0], size[1])?, Triplets::values(values.view_mut()));
        match jobs {
            [b'O', _] => out = out.with_left(replacing_a.view_mut()),
            [_, b'O'] => out = out.with_right(replacing_a.view_mut()),
            _ => {}
        }
        let out = if left > 0 { out.with_left(u.view_mut()?) } else { out };
        let out = if right > 0 { out.with_right(vt.view_mut()?) } else { out };
        lapack::gesdd(queue, a.view()?, out, &mut status)?;
        blas::copy(queue, replacing_a.view(), a.view_mut()?.block(0..size[0], 0..size[1])?)?;
        Ok((status.errors(queue)?.remove(0), values.to_column_major()?))
    });
    Ok(write_results(ran, s, not_finite))
}

/// Writes the singular values, and gives `info`.
fn write_results<R>(ran: Option<(Option<Error>, Vec<R>)>, s: Array<R>, not_finite: Info) -> Info {
    ran.map_or(Info::NOT_RUN, |(failure, values)| {
        s.write(values);
        match failure {
            None => Info::DONE,
            Some(Error::NotFinite { .. }) => not_finite,
            Some(_) => Info::NOT_CONVERGED,
        }
    })
}

/// Finds the smallest least-squares solution at any rank, by the SVD.
fn gelsd<T: Field>(
    call: &Call,
    [m, n, nrhs]: [Int; 3],
    [a, b]: [Strided<T>; 2],
    s: Reals<T>,
    rcond: T::Real,
    rank: Array<c_int>,
    workspace: Workspace<T>,
    rwork: Option<Reals<T>>,
    iwork: Array<c_int>,
) -> Checked<Info> {
    let (m, n, nrhs) = (m.size()?, n.size()?, nrhs.size()?);
    let (a, b, k) = (general(a, m, n)?.written(), general(b, m.max(n), nrhs)?.written(), m.min(n));
    // These are the formulas of LAPACK's documentation, with its `nlvl` levels and `smlsiz = 25`.
    let levels = 1 + (k / 26).max(1).ilog2() as usize;
    let documented = match T::PRECISION.is_complex() {
        true => 2 * k + m.max(n).max(k * nrhs),
        false => (k * (62 + 8 * levels + nrhs) + 676).max(3 * k + m.max(n).max(nrhs)),
    };
    let is_query = is_query_for(workspace, 2 * k, documented)?;
    // Callers, Netlib's tester among them, put the other two arrays to further uses. So the lengths that they
    // are told are at least the reference's.
    iwork.set((k * (3 * levels + 11)).max(1) as c_int);
    if let Some(rwork) = rwork {
        rwork.set(rounded_up(k * (60 + 8 * levels) + (n + 77) * (1 + nrhs) + 676));
    }
    if is_query {
        return Ok(Info::DONE);
    }
    rank.set(0);
    if k == 0 {
        return Ok(Info::DONE);
    }
    let is_given = T::Real::ZERO < rcond && rcond < T::Real::ONE;
    // LAPACK's machine precision is the unit roundoff.
    let roundoff = T::Real::epsilon() / (T::Real::ONE + T::Real::ONE);
    let tolerance = Some(if is_given { rcond } else { roundoff });
    let ran = call.run(volume(m, n, 4 * k + nrhs), [b, a], |queue, [b, a]| {
        let (mut values, mut ranks) = (Matrix::zeros(queue, k, 1)?, Ranks::new(queue, 1)?);
        let (a, b, mut status) = (a.view_mut()?, b.view_mut()?, Status::new(queue, 1)?);
        lapack::gelsd(queue, a, b, values.view_mut(), tolerance, &mut ranks, &mut status)?;
        Ok((ranks.to_vec(queue)?[0], (status.errors(queue)?.remove(0), values.to_column_major()?)))
    });
    ran.iter().for_each(|&(found, _)| rank.set(found as c_int));
    Ok(write_results(ran.map(|(_, outcome)| outcome), s, Info::NOT_CONVERGED))
}

/// Exports gesvd, gesdd and gelsd. The complex routines take a second workspace.
macro_rules! drivers {
    ($gesvd:tt, $gesdd:tt, $gelsd:tt $(, $rwork:ident)?) => {
        export!([lapack] $gesvd
            |call, jobu: Letter, jobvt: Letter, m: Int, n: Int, a: Array<T>, lda: Int, s: Reals<T>,
             u: Array<T>, ldu: Int, vt: Array<T>, ldvt: Int, work: Array<T>, lwork: Int
             $(, $rwork: Array<c_void>)?| {
                let left = jobu.among(b"ASON")?;
                let right = jobvt.among(if left == b'O' { b"ASN" } else { b"ASON" })?;
                let (m, n) = (m.size()?, n.size()?);
                let documented = gesvd_workspace::<T>(m, n);
                let (jobs, vectors) = ([left, right], [(u, ldu), (vt, ldvt)]);
                svd(call, jobs, [m, n], (a, lda), s, vectors, (work, lwork), documented, Info::NOT_CONVERGED)
            }
        );
        export!([lapack] $gesdd
            |call, jobz: Letter, m: Int, n: Int, a: Array<T>, lda: Int, s: Reals<T>, u: Array<T>,
             ldu: Int, vt: Array<T>, ldvt: Int, work: Array<T>, lwork: Int, $($rwork: Array<c_void>,)?
             _iwork: Array<c_void>| {
                let (job, m, n) = (jobz.among(b"ASON")?, m.size()?, n.size()?);
                let jobs = match job {
                    b'O' if m >= n => *b"OA",
                    b'O' => *b"AO",
                    _ => [job; 2],
                };
                let documented = gesdd_workspace::<T>(job, m, n);
                let vectors = [(u, ldu), (vt, ldvt)];
                svd(call, jobs, [m, n], (a, lda), s, vectors, (work, lwork), documented, Info::NAN_IN_GESDD)
            }
        );
        export!([lapack] $gelsd
            |call, m: Int, n: Int, nrhs: Int, a: Array<T>, lda: Int, b: Array<T>, ldb: Int, s: Reals<T>,
             rcond: <T as Scalar>::Real, rank: Array<c_int>, work: Array<T>, lwork: Int,
             $($rwork: Reals<T>,)? iwork: Array<c_int>| {
                let rwork = None$(.or(Some($rwork)))?;
                gelsd(call, [m, n, nrhs], [(a, lda), (b, ldb)], s, rcond, rank, (work, lwork), rwork, iwork)
            }
        );
    };
}

drivers!([sgesvd: f32, dgesvd: f64], [sgesdd: f32, dgesdd: f64], [sgelsd: f32, dgelsd: f64]);
drivers!([cgesvd: c32, zgesvd: c64], [cgesdd: c32, zgesdd: c64], [cgelsd: c32, zgelsd: c64], _rwork);
