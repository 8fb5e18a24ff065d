//! LAPACK's routines for the Schur form and the eigenvalues of a general matrix.

use std::ffi::c_int;

use tessal::lapack::{self, Status};
use tessal::{Error, Field, Matrix, Queue, Result, Scalar, blas, c32, c64};

use super::workspace::{Workspace, is_query};
use super::{Reals, general, indices, volume};
use crate::abi::{Array, Checked, Info, Int, Letter, Strided, export};
use crate::call::Call;
use crate::host::HostOperand;

/// Where the eigenvalues go: `wr` and `wi` for a real matrix, and `w` twice for a complex one.
#[derive(Clone, Copy)]
struct Values<T>([Array<T>; 2]);

impl<T: Field> Values<T> {
    fn write(self, values: &[T::Complex]) {
        self.0[0].write(values.iter().map(|value| T::from_parts(value.real(), value.imag())));
        if !T::PRECISION.is_complex() {
            self.0[1].write(values.iter().map(|value| T::from_real(value.imag())));
        }
    }

    /// Writes the values of a routine that ran, and gives its `info`.
    fn conclude(self, ran: Option<(Info, Vec<T::Complex>)>) -> Info {
        ran.map_or(Info::NOT_RUN, |(info, values)| {
            self.write(&values);
            info
        })
    }
}

/// Describes a square matrix of vectors, which has no elements unless it `is_wanted`.
fn vectors<T: Field>(v: Strided<T>, n: usize, is_wanted: bool) -> Checked<HostOperand<T>> {
    let n = if is_wanted { n } else { 0 };
    Ok(general(v, n, n)?.overwritten())
}

/// Runs a routine with a column for its `n` eigenvalues. If it fails, `info` says that none converged.
fn with_values<T: Field>(
    queue: &Queue,
    n: usize,
    routine: impl FnOnce(&mut Matrix<T::Complex>, &mut Status) -> Result<()>,
) -> Result<(Info, Vec<T::Complex>)> {
    let (mut values, mut status) = (Matrix::zeros(queue, n, 1)?, Status::new(queue, 1)?);
    routine(&mut values, &mut status)?;
    Ok((Info::failed_at(status.failures(queue)?[0].map(|_| n - 1)), values.to_column_major()?))
}

fn hseqr<T: Field>(
    call: &Call,
    [job, compz]: [Letter; 2],
    [n, ilo, ihi]: [Int; 3],
    h: Strided<T>,
    values: Values<T>,
    z: Strided<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (wants_form, compz, n) = (job.among(b"ES")? == b'S', compz.among(b"NIV")?, n.size()?);
    let (active, h) = (indices([ilo, ihi], n)?, general(h, n, n)?.written());
    let z = if compz == b'V' { general(z, n, n)?.written() } else { vectors(z, n, compz == b'I')? };
    if is_query(workspace, n)? || n == 0 {
        return Ok(Info::DONE);
    }
    Ok(values.conclude(call.run(
        volume(n, active.len(), 8 * active.len()),
        [z, h],
        |queue, [z, h]| {
            let (mut h, mut z) = (h.view_mut()?, z.view_mut()?);
            for isolated in [0..active.start, active.end - 1..n - 1] {
                let subdiagonal =
                    h.rb_mut().block(isolated.start + 1..isolated.end + 1, isolated)?.diagonal();
                blas::fill(queue, T::ZERO, subdiagonal)?;
            }
            if compz == b'I' {
                blas::fill(queue, T::ZERO, z.rb_mut())?;
                blas::fill(queue, T::ONE, z.rb_mut().diagonal())?;
            }
            with_values::<T>(queue, n, |values, status| match wants_form || compz != b'N' {
                true => {
                    lapack::hseqr(queue, h, values.view_mut(), (compz != b'N').then_some(z), status)
                }
                false => lapack::hseqr_values(queue, h, values.view_mut(), status),
            })
        },
    )))
}

fn geev<T: Field>(
    call: &Call,
    jobs: [Letter; 2],
    n: Int,
    a: Strided<T>,
    values: Values<T>,
    [vl, vr]: [Strided<T>; 2],
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (has_left, has_right) = (jobs[0].among(b"NV")? == b'V', jobs[1].among(b"NV")? == b'V');
    let n = n.size()?;
    let (a, vl, vr) = (general(a, n, n)?, vectors(vl, n, has_left)?, vectors(vr, n, has_right)?);
    let has_vectors = usize::from(has_left || has_right);
    if is_query(workspace, if T::PRECISION.is_complex() { 2 } else { 3 + has_vectors } * n)?
        || n == 0
    {
        return Ok(Info::DONE);
    }
    Ok(values.conclude(call.run(
        volume(n, n, (5 + 8 * has_vectors) * n),
        [vl, vr, a],
        |queue, [vl, vr, a]| {
            let (left, right) =
                (has_left.then_some(vl.view_mut()?), has_right.then_some(vr.view_mut()?));
            with_values::<T>(queue, n, |values, status| {
                lapack::geev(queue, a.view()?, values.view_mut(), left, right, status)
            })
        },
    )))
}

/// The arguments with which gees sorts the eigenvalues.
struct Sorting {
    sort: Letter,
    /// The caller's function of an eigenvalue, which takes the two parts of a real matrix's apart.
    select: Array<u8>,
    /// Receives the number of eigenvalues that it selects.
    sdim: Array<c_int>,
}

impl Sorting {
    /// Asks the caller about each eigenvalue. A conjugate pair of a real matrix is selected if either is.
    fn selected<T: Field>(&self, values: &[T::Complex]) -> Vec<bool> {
        type Select<A, B> = unsafe extern "C-unwind" fn(&A, &B) -> c_int;
        let ask = |value: &T::Complex| {
            // SAFETY: the caller vouches for the function. That of a complex matrix ignores a second argument.
            unsafe {
                std::mem::transmute::<*mut u8, Select<T::Complex, T::Real>>(self.select.address())(
                    value,
                    &value.imag(),
                ) != 0
            }
        };
        let mut selected = Vec::from_iter(values.iter().map(ask));
        for i in (0..values.len())
            .filter(|&i| !T::PRECISION.is_complex() && values[i].imag() > T::Real::ZERO)
        {
            let either = selected[i] || selected[i + 1];
            selected[i..i + 2].fill(either);
        }
        selected
    }
}

fn gees<T: Field>(
    call: &Call,
    jobvs: Letter,
    sorting: Sorting,
    n: Int,
    a: Strided<T>,
    values: Values<T>,
    vs: Strided<T>,
    workspace: Workspace<T>,
) -> Checked<Info> {
    let (has_vectors, sorts, n) =
        (jobvs.among(b"NV")? == b'V', sorting.sort.among(b"NS")? == b'S', n.size()?);
    let (a, vs) = (general(a, n, n)?.written(), vectors(vs, n, has_vectors)?);
    if is_query(workspace, if T::PRECISION.is_complex() { 2 } else { 3 } * n)? {
        return Ok(Info::DONE);
    }
    sorting.sdim.set(0);
    if n == 0 {
        return Ok(Info::DONE);
    }
    Ok(values.conclude(call.run(volume(n, n, 12 * n), [vs, a], |queue, [vs, a]| {
        let (mut t, mut z) = (a.view_mut()?, has_vectors.then_some(vs.view_mut()?));
        let (info, found) = with_values::<T>(queue, n, |values, status| {
            lapack::gees(
                queue,
                t.rb_mut(),
                values.view_mut(),
                z.as_mut().map(|z| z.rb_mut()),
                status,
            )
        })?;
        if !sorts || info != Info::DONE {
            return Ok((info, found));
        }
        let mut values = Matrix::zeros(queue, n, 1)?;
        let is_sorted =
            match lapack::trsen(queue, t, &sorting.selected::<T>(&found), values.view_mut(), z) {
                Err(Error::Inaccurate { .. }) => false,
                outcome => outcome.map(|_| true)?,
            };
        // Rounding may have moved a value out of the selection.
        let found = values.to_column_major()?;
        let selected = sorting.selected::<T>(&found);
        sorting.sdim.set(selected.iter().filter(|&&is_selected| is_selected).count() as c_int);
        let failure = if is_sorted {
            (!selected.is_sorted_by(|x, y| x >= y)).then_some(n + 1)
        } else {
            Some(n)
        };
        Ok((Info::failed_at(failure), found))
    })))
}

export!([lapack] [shseqr: f32, dhseqr: f64]
    |call, job: Letter, compz: Letter, n: Int, ilo: Int, ihi: Int, h: Array<T>, ldh: Int, wr: Array<T>,
    wi: Array<T>, z: Array<T>, ldz: Int, work: Array<T>, lwork: Int| {
        hseqr(call, [job, compz], [n, ilo, ihi], (h, ldh), Values([wr, wi]), (z, ldz), (work, lwork))
    }
);
export!([lapack] [chseqr: c32, zhseqr: c64]
    |call, job: Letter, compz: Letter, n: Int, ilo: Int, ihi: Int, h: Array<T>, ldh: Int, w: Array<T>,
    z: Array<T>, ldz: Int, work: Array<T>, lwork: Int| {
        hseqr(call, [job, compz], [n, ilo, ihi], (h, ldh), Values([w; 2]), (z, ldz), (work, lwork))
    }
);
export!([lapack] [sgeev: f32, dgeev: f64]
    |call, jobvl: Letter, jobvr: Letter, n: Int, a: Array<T>, lda: Int, wr: Array<T>, wi: Array<T>,
    vl: Array<T>, ldvl: Int, vr: Array<T>, ldvr: Int, work: Array<T>, lwork: Int| {
        geev(call, [jobvl, jobvr], n, (a, lda), Values([wr, wi]), [(vl, ldvl), (vr, ldvr)], (work, lwork))
    }
);
export!([lapack] [cgeev: c32, zgeev: c64]
    |call, jobvl: Letter, jobvr: Letter, n: Int, a: Array<T>, lda: Int, w: Array<T>, vl: Array<T>,
    ldvl: Int, vr: Array<T>, ldvr: Int, work: Array<T>, lwork: Int, _rwork: Reals<T>| {
        geev(call, [jobvl, jobvr], n, (a, lda), Values([w; 2]), [(vl, ldvl), (vr, ldvr)], (work, lwork))
    }
);
export!([lapack] [sgees: f32, dgees: f64]
    |call, jobvs: Letter, sort: Letter, select: Array<u8>, n: Int, a: Array<T>, lda: Int,
    sdim: Array<c_int>, wr: Array<T>, wi: Array<T>, vs: Array<T>, ldvs: Int, work: Array<T>, lwork: Int,
    _bwork: Array<c_int>| {
        let sorting = Sorting { sort, select, sdim };
        gees(call, jobvs, sorting, n, (a, lda), Values([wr, wi]), (vs, ldvs), (work, lwork))
    }
);
export!([lapack] [cgees: c32, zgees: c64]
    |call, jobvs: Letter, sort: Letter, select: Array<u8>, n: Int, a: Array<T>, lda: Int,
    sdim: Array<c_int>, w: Array<T>, vs: Array<T>, ldvs: Int, work: Array<T>, lwork: Int,
    _rwork: Reals<T>, _bwork: Array<c_int>| {
        let sorting = Sorting { sort, select, sdim };
        gees(call, jobvs, sorting, n, (a, lda), Values([w; 2]), (vs, ldvs), (work, lwork))
    }
);
