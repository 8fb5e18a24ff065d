//! LAPACK's drivers for the eigenvalues of Hermitian matrices and pencils.

use std::ffi::{c_int, c_void};

use tessal::lapack::{self, Counts, Eigenpairs, Pencil, Status};
use tessal::{Error, Field, Matrix, Real, Scalar, Uplo, c32, c64};

use super::workspace::{Workspace, are_queries, is_query, is_query_for};
use super::{Reals, general, indices, triangle, volume};
use crate::abi::{Array, Checked, Flag, Info, Int, Letter, Positional, Strided, export};
use crate::call::Call;
use crate::host::HostOperand;

/// The matrices of a call, which have been checked.
struct Problem<T> {
    has_vectors: bool,
    uplo: Uplo,
    n: usize,
    a: HostOperand<T>,
    /// `B`, which has no elements unless there is a pencil.
    b: HostOperand<T>,
    pencil: Option<Pencil>,
}

/// The eigenvalues that are wanted.
enum Selection<R> {
    /// The eigenvalues at these positions in ascending order, from 0.
    Indices(std::ops::Range<usize>),
    /// The eigenvalues in the interval `(vl, vu]`.
    Values(R, R),
}

/// Checks and converts the argument `itype`.
fn pencil(itype: Int) -> Checked<Pencil> {
    Ok([Pencil::AxBx, Pencil::ABx, Pencil::BAx][itype.at_least(1).and(itype.at_most(3))? - 1])
}

impl<T: Field> Problem<T> {
    /// Checks the arguments from `uplo` on.
    fn new(
        has_vectors: bool,
        uplo: Flag<Uplo>,
        n: Int,
        a: Strided<T>,
        pencil_and_b: Option<(Pencil, Strided<T>)>,
    ) -> Checked<Self> {
        let (uplo, n) = (uplo.get()?, n.size()?);
        let (b, order) = pencil_and_b.map_or((a, 0), |(_, b)| (b, n));
        let (a, b) = (triangle(a, n, uplo)?, triangle(b, order, uplo)?);
        Ok(Self { has_vectors, uplo, n, a, b, pencil: pencil_and_b.map(|(pencil, _)| pencil) })
    }

    /// Writes the selected eigenvalues to `w` and any vectors to `z`, and returns `info` and their
    /// number. `z` may be where `A` is.
    fn solve(
        &self,
        call: &Call,
        range: Selection<T::Real>,
        w: Reals<T>,
        z: Strided<T>,
    ) -> (Info, usize) {
        let &Self { has_vectors, uplo, n, pencil, .. } = self;
        let len = if let Selection::Indices(indices) = &range { indices.len() } else { n };
        let ran = call.run(
            volume(n, n, n + 2 * len * usize::from(has_vectors)),
            [self.a, self.b.written()],
            |queue, [a, b]| {
                let (mut found, mut status) = (Counts::new(queue, 1)?, Status::new(queue, 1)?);
                let mut values = Matrix::zeros(queue, len, 1)?;
                let mut vectors = Matrix::zeros(queue, n, if has_vectors { len } else { 0 })?;
                let out = Eigenpairs::values(values.view_mut());
                let out = if has_vectors { out.with_vectors(vectors.view_mut()) } else { out };
                let out = match range {
                    Selection::Indices(ref indices) => out.starting_at(indices.start),
                    Selection::Values(low, high) => out.within(low, high, &mut found),
                };
                let a = a.view()?.triangle(uplo);
                match pencil {
                    Some(pencil) => lapack::hegvd(
                        queue,
                        pencil,
                        a,
                        b.view_mut()?.triangle(uplo),
                        out,
                        &mut status,
                    ),
                    None => lapack::heevd(queue, a, out, &mut status),
                }?;
                let (info, len) = match (status.errors(queue)?.remove(0), &range) {
                    (Some(Error::NotPositiveDefinite { pivot, .. }), _) => {
                        (Info::failed_at(Some(n + pivot)), 0)
                    }
                    (Some(_), _) => (Info::NOT_CONVERGED, len),
                    (None, Selection::Indices(_)) => (Info::DONE, len),
                    (None, Selection::Values(..)) => (Info::DONE, found.to_vec(queue)?[0]),
                };
                Ok((info, len, values.to_column_major()?, vectors.to_column_major()?))
            },
        );
        let Some((info, len, values, vectors)) = ran else { return (Info::NOT_RUN, 0) };
        w.write(values.into_iter().take(len));
        z.0.write_columns(z.1, vectors.chunks(n).take(len));
        (info, len)
    }

    /// Finds all eigenvalues, unless the call `is_query`, and leaves any vectors in the place of
    /// `A`.
    fn solve_in_place(&self, call: &Call, is_query: bool, w: Reals<T>, a: Strided<T>) -> Info {
        if is_query || self.n == 0 {
            Info::DONE
        } else {
            self.solve(call, Selection::Indices(0..self.n), w, a).0
        }
    }

    /// Checks the workspaces of syevd and its kin, writes their least sizes, and says whether the
    /// call only asks for those. A real routine has no `rwork`.
    fn is_query(
        &self,
        work: Workspace<T>,
        rwork: Option<Workspace<T::Real>>,
        iwork: (Array<c_int>, Int),
    ) -> Checked<bool> {
        let n = self.n;
        // The least `lwork`, `lrwork` and `liwork` that LAPACK documents.
        let least = match (self.has_vectors, rwork.is_some()) {
            _ if n <= 1 => [1; 3],
            (true, false) => [1 + 6 * n + 2 * n * n, 0, 3 + 5 * n],
            (true, true) => [2 * n + n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n],
            (false, false) => [2 * n + 1, 0, 1],
            (false, true) => [n + 1, n, 1],
        };
        are_queries(least, work, rwork, iwork)
    }
}

fn wants_vectors(jobz: Letter) -> Checked<bool> {
    Ok(jobz.among(b"NV")? == b'V')
}

/// The arguments with which the expert drivers choose and return some eigenvalues.
struct Expert<T: Field> {
    /// `vl` and `vu`.
    bounds: (T::Real, Positional<T::Real>),
    /// `il` and `iu`.
    indices: [Int; 2],
    /// LAPACK's `m`, the number of eigenvalues that were found.
    found: Array<c_int>,
    w: Reals<T>,
    z: Strided<T>,
    workspace: Workspace<T>,
    ifail: Array<c_int>,
}

impl<T: Field> Expert<T> {
    /// Checks the remaining arguments for the letter `range`, and solves.
    fn solve(self, call: &Call, range: u8, problem: Problem<T>) -> Checked<Info> {
        let (n, (low, high)) = (problem.n, self.bounds);
        let range = match range {
            b'V' => Selection::Values(low, high.check(|high| is_above(high, low, n))?),
            b'I' => Selection::Indices(indices(self.indices, n)?),
            _ => Selection::Indices(0..n),
        };
        general(self.z, if problem.has_vectors { n } else { 0 }, 0)?;
        let per_row = if T::PRECISION.is_complex() { 2 } else { 8 };
        let least = if n <= 1 && problem.pencil.is_none() { 1 } else { per_row * n };
        if is_query_for(self.workspace, least, per_row * n)? {
            return Ok(Info::DONE);
        }
        let (info, found) =
            if n == 0 { (Info::DONE, 0) } else { problem.solve(call, range, self.w, self.z) };
        self.found.set(found as c_int);
        self.ifail.write(vec![0; if problem.has_vectors { found } else { 0 }]);
        Ok(info)
    }
}

/// Returns `high` if it is a legal upper bound: above `low`, or anything for an empty matrix.
fn is_above<R: Real>(high: R, low: R, n: usize) -> Option<R> {
    (n == 0 || low < high).then_some(high)
}

/// Reduces a pencil to a standard eigenproblem, from the Cholesky factor of `B`.
fn sygst<T: Field>(
    call: &Call,
    itype: Int,
    uplo: Flag<Uplo>,
    n: Int,
    a: Strided<T>,
    b: Strided<T>,
) -> Checked<Info> {
    let pencil = pencil(itype)?;
    let Problem { uplo, n, a, b, .. } = Problem::new(false, uplo, n, a, Some((pencil, b)))?;
    Ok(Info::of(call.run(volume(n, n, n), [b, a.written()], |queue, [b, a]| {
        lapack::hegst(queue, pencil, a.view_mut()?.triangle(uplo), b.view()?.triangle(uplo))
    })))
}

export!([lapack] [ssygst: f32, dsygst: f64, chegst: c32, zhegst: c64]
    |call, itype: Int, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int, b: Array<T>, ldb: Int| {
        sygst(call, itype, uplo, n, (a, lda), (b, ldb))
    }
);

/// Exports the simple, the divide-and-conquer and the expert driver: for a matrix, or with `itype`
/// and `b` for a pencil. The complex ones take `rwork`.
macro_rules! drivers {
    ([$ev:tt $evd:tt $evx:tt] [$($itype:ident $b:ident $ldb:ident)?] [$($rwork:ident $lrwork:ident)?]) => {
        export!([lapack] $ev
            |call, $($itype: Int,)? jobz: Letter, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int,
             $($b: Array<T>, $ldb: Int,)? w: Reals<T>, work: Array<T>, lwork: Int $(, $rwork: Array<c_void>)?| {
                let pencil_and_b = None$(.or(Some((pencil($itype)?, ($b, $ldb)))))?;
                let problem = Problem::new(wants_vectors(jobz)?, uplo, n, (a, lda), pencil_and_b)?;
                let per_row = if T::PRECISION.is_complex() { 2 } else { 3 };
                $(let _ = $rwork;)?
                let is_query = is_query((work, lwork), (per_row * problem.n).saturating_sub(1))?;
                Ok(problem.solve_in_place(call, is_query, w, (a, lda)))
            }
        );
        export!([lapack] $evd
            |call, $($itype: Int,)? jobz: Letter, uplo: Flag<Uplo>, n: Int, a: Array<T>, lda: Int,
             $($b: Array<T>, $ldb: Int,)? w: Reals<T>, work: Array<T>, lwork: Int,
             $($rwork: Reals<T>, $lrwork: Int,)? iwork: Array<c_int>, liwork: Int| {
                let pencil_and_b = None$(.or(Some((pencil($itype)?, ($b, $ldb)))))?;
                let problem = Problem::new(wants_vectors(jobz)?, uplo, n, (a, lda), pencil_and_b)?;
                let rwork = None$(.or(Some(($rwork, $lrwork))))?;
                let is_query = problem.is_query((work, lwork), rwork, (iwork, liwork))?;
                Ok(problem.solve_in_place(call, is_query, w, (a, lda)))
            }
        );
        export!([lapack] $evx
            |call, $($itype: Int,)? jobz: Letter, range: Letter, uplo: Flag<Uplo>, n: Int, a: Array<T>,
             lda: Int, $($b: Array<T>, $ldb: Int,)? vl: <T as Scalar>::Real, vu: Positional<<T as Scalar>::Real>,
             il: Int, iu: Int, _abstol: Array<c_void>, found: Array<c_int>, w: Reals<T>, z: Array<T>,
             ldz: Int, work: Array<T>, lwork: Int, $($rwork: Array<c_void>,)? _iwork: Array<c_void>,
             ifail: Array<c_int>| {
                let pencil_and_b = None$(.or(Some((pencil($itype)?, ($b, $ldb)))))?;
                let (has_vectors, range) = (wants_vectors(jobz)?, range.among(b"AVI")?);
                let problem = Problem::new(has_vectors, uplo, n, (a, lda), pencil_and_b)?;
                $(let _ = $rwork;)?
                let (bounds, z, workspace) = ((vl, vu), (z, ldz), (work, lwork));
                Expert { bounds, indices: [il, iu], found, w, z, workspace, ifail }.solve(call, range, problem)
            }
        );
    };
}

drivers!([[ssyev: f32, dsyev: f64] [ssyevd: f32, dsyevd: f64] [ssyevx: f32, dsyevx: f64]] [] []);
drivers!([[cheev: c32, zheev: c64] [cheevd: c32, zheevd: c64] [cheevx: c32, zheevx: c64]] [] [rwork lrwork]);
drivers!([[ssygv: f32, dsygv: f64] [ssygvd: f32, dsygvd: f64] [ssygvx: f32, dsygvx: f64]] [itype b ldb] []);
drivers!(
    [[chegv: c32, zhegv: c64] [chegvd: c32, zhegvd: c64] [chegvx: c32, zhegvx: c64]]
    [itype b ldb] [rwork lrwork]
);
