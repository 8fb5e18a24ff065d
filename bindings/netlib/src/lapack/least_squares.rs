//! LAPACK's least squares by QR, and QR with column pivots.

use std::ffi::{c_int, c_void};

use tessal::lapack::{self, ColumnPivoting, Norm, Pivots, Ranks};
use tessal::{Field, MatMut, Matrix, Queue, Result, Scalar, blas, c32, c64};

use super::qr::qr_multiply_adds;
use super::workspace::{Workspace, is_query, is_query_for};
use super::{general, orthogonal_transpose, pivots, volume, with_status};
use crate::abi::{Array, Checked, Flag, Info, Int, Strided, Trans, export};
use crate::call::Call;
use crate::host::HostOperand;

/// Solves `op(A) X = B` at full rank, by least squares or for the smallest `X`.
fn gels<T: Field>(
    call: &Call,
    trans: Flag<Trans>,
    [m, n, nrhs]: [Int; 3],
    [a, b]: [Strided<T>; 2],
    workspace: Workspace<T>,
) -> Checked<Info> {
    let transpose = orthogonal_transpose::<T>(trans)?;
    let (m, n, nrhs) = (m.size()?, n.size()?, nrhs.size()?);
    let (a, b) = (general(a, m, n)?.written(), general(b, m.max(n), nrhs)?.written());
    if is_query(workspace, m.min(n) + m.min(n).max(nrhs))? || b.stored.is_empty() {
        return Ok(Info::DONE);
    }
    let ran =
        call.run(qr_multiply_adds(m, n) + 2.0 * volume(m, n, nrhs), [b, a], |queue, [b, a]| {
            let mut largest = Matrix::zeros(queue, 1, 1)?;
            lapack::norm(queue, Norm::Max, a.view()?, largest.view_mut())?;
            // The reference does not count a matrix of zeros as a failure.
            if largest.to_column_major()? == [T::Real::ZERO] {
                return blas::fill(queue, T::ZERO, b.view_mut()?).map(|()| Info::DONE);
            }
            let (a, b) = (a.view_mut()?, b.view_mut()?);
            with_status(queue, |status| lapack::gels(queue, transpose, a, b, status))
        });
    Ok(ran.unwrap_or(Info::NOT_RUN))
}

export!([lapack] [sgels: f32, dgels: f64, cgels: c32, zgels: c64]
    |call, trans: Flag<Trans>, m: Int, n: Int, nrhs: Int, a: Array<T>, lda: Int, b: Array<T>,
     ldb: Int, work: Array<T>, lwork: Int| {
        gels(call, trans, [m, n, nrhs], [(a, lda), (b, ldb)], (work, lwork))
    }
);

/// The columns that the argument `jpvt` marks, which go to the front and stay there.
struct FixedColumns {
    /// The interchanges that bring those columns to the front.
    steps: Vec<usize>,
    count: usize,
}

impl FixedColumns {
    fn new(jpvt: Array<c_int>, n: usize) -> Self {
        let marks = jpvt.read(n).enumerate();
        let mut steps = Vec::from_iter(marks.filter_map(|(j, mark)| (mark != 0).then_some(j)));
        let count = steps.len();
        steps.extend(count..n);
        Self { steps, count }
    }

    /// Moves the fixed columns to the front, and lets `factor` pivot the others. It returns the
    /// interchanges of that move, and where each column of the result came from.
    fn pivot<T: Field>(
        &self,
        queue: &Queue,
        mut a: MatMut<T>,
        factor: impl FnOnce(MatMut<T>, &mut Pivots, ColumnPivoting) -> Result<()>,
    ) -> Result<(Pivots, Vec<usize>)> {
        let first = Pivots::from_indices(queue, a.cols(), 1, &self.steps)?;
        first.apply(queue, a.rb_mut().transpose())?;
        let mut later = Pivots::new(queue, a.rows().min(a.cols()), 1)?;
        factor(
            a,
            &mut later,
            ColumnPivoting::default().with_classical(true).with_fixed(self.count),
        )?;
        let (origins, places) = (first.to_permutations(queue)?, later.to_permutations(queue)?);
        Ok((first, places.into_iter().map(|place| origins[place]).collect()))
    }
}

/// Factors `A P = Q R`, with the classical choice of pivots.
fn geqp3<T: Field>(
    call: &Call,
    [m, n]: [Int; 2],
    a: Strided<T>,
    jpvt: Array<c_int>,
    tau: Array<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (m, n) = (m.size()?, n.size()?);
    let (a, k) = (general(a, m, n)?.written(), m.min(n));
    let least = if T::PRECISION.is_complex() { n + 1 } else { 3 * n + 1 };
    if is_query_for(workspace, if k == 0 { 1 } else { least }, least)? {
        return Ok(Info::DONE);
    }
    let (fixed, tau) = (FixedColumns::new(jpvt, n), HostOperand::vector(tau, k, 1).overwritten());
    let ran = call.run(qr_multiply_adds(m, n), [tau, a], |queue, [tau, a]| {
        let factor = |a: MatMut<T>, pivots: &mut _, pivoting| {
            lapack::geqp3(queue, a, pivots, tau.view_mut()?, pivoting)
        };
        Ok(fixed.pivot(queue, a.view_mut()?, factor)?.1)
    });
    Ok(Info::of(ran.map(|origins| pivots::export(jpvt, origins))))
}

/// Finds the smallest least-squares solution at any rank, by QR with column pivots.
fn gelsy<T: Field>(
    call: &Call,
    [m, n, nrhs]: [Int; 3],
    [a, b]: [Strided<T>; 2],
    jpvt: Array<c_int>,
    rcond: T::Real,
    rank: Array<c_int>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (m, n, nrhs) = (m.size()?, n.size()?, nrhs.size()?);
    let (a, b) = (general(a, m, n)?.written(), general(b, m.max(n), nrhs)?.written());
    let (k, is_empty) = (m.min(n), m.min(n).min(nrhs) == 0);
    let least = k + (2 * k).max(n + 1).max(k + nrhs);
    let (least, documented) = match T::PRECISION.is_complex() {
        true => (least, least),
        false => (if is_empty { 1 } else { least }, least.max(k + 3 * n + 1)),
    };
    if is_query_for(workspace, least, documented)? {
        return Ok(Info::DONE);
    }
    rank.set(0);
    if is_empty {
        return Ok(Info::DONE);
    }
    let tolerance = Some(if rcond > T::Real::ZERO { rcond } else { T::Real::ZERO });
    let fixed = FixedColumns::new(jpvt, n);
    let ran =
        call.run(qr_multiply_adds(m, n) + 2.0 * volume(m, n, nrhs), [b, a], |queue, [b, a]| {
            let mut ranks = Ranks::new(queue, 1)?;
            let (first, origins) = fixed.pivot(queue, a.view_mut()?, |a, pivots, pivoting| {
                lapack::gelsy(queue, a, b.view_mut()?, tolerance, pivots, &mut ranks, pivoting)
            })?;
            first.undo(queue, b.view_mut()?.split_rows(n)?.0)?;
            // The reference leaves an upper triangle with the singular values of what was kept.
            let found = ranks.to_vec(queue)?[0];
            let kept = a.view_mut()?.block(0..found, 0..found)?;
            let lower = Matrix::from_view(queue, kept.rb().lower())?;
            blas::copy(queue, lower.view().transpose(), kept).map(|()| (origins, found))
        });
    ran.iter().for_each(|&(_, found)| rank.set(found as c_int));
    Ok(Info::of(ran.map(|(origins, _)| pivots::export(jpvt, origins))))
}

/// Exports geqp3 and gelsy. The complex routines take a second workspace.
macro_rules! pivoted {
    ($geqp3:tt, $gelsy:tt $(, $rwork:ident)?) => {
        export!([lapack] $geqp3
            |call, m: Int, n: Int, a: Array<T>, lda: Int, jpvt: Array<c_int>, tau: Array<T>,
             work: Array<T>, lwork: Int $(, $rwork: Array<c_void>)?| {
                geqp3(call, [m, n], (a, lda), jpvt, tau, (work, lwork))
            }
        );
        export!([lapack] $gelsy
            |call, m: Int, n: Int, nrhs: Int, a: Array<T>, lda: Int, b: Array<T>, ldb: Int,
             jpvt: Array<c_int>, rcond: <T as Scalar>::Real, rank: Array<c_int>, work: Array<T>,
             lwork: Int $(, $rwork: Array<c_void>)?| {
                gelsy(call, [m, n, nrhs], [(a, lda), (b, ldb)], jpvt, rcond, rank, (work, lwork))
            }
        );
    };
}

pivoted!([sgeqp3: f32, dgeqp3: f64], [sgelsy: f32, dgelsy: f64]);
pivoted!([cgeqp3: c32, zgeqp3: c64], [cgelsy: c32, zgelsy: c64], _rwork);
