//! The routines by name. `tessal/_primitives.py` gives each one's inputs, options and outputs.

use tessal::blas::{self, Side};
use tessal::lapack::{self, Eigenpairs, Norm, Pivots, Status, Transpose, Triplets, auxiliary};
use tessal::linalg::{self, Determinant, Factors};
use tessal::{Error, Field, MatMut, MatRef, Result, Scalar, host, with_field, with_scalar};

use crate::call::Call;
use crate::functions;
use crate::options::Options;
use crate::stack::Stack;
use crate::tensor::Dtype;

/// Runs a routine, and returns its status if it has one.
pub fn run(name: &str, options: Options, call: &Call) -> Result<Option<Status>> {
    let wrong_type = || Error::invalid("arrays", format!("{name} does not take their type"));
    if name == "permute_rows" && call.inputs.first().is_some_and(|b| b.dtype == Dtype::INT32) {
        return permute_rows(
            call,
            options,
            call.integers(0, 2)?.view()?,
            call.integer_output(0)?.view_mut()?,
        );
    }
    let precision = call.precision().ok_or_else(wrong_type)?;
    match name {
        "matmul" => with_scalar!(precision, T => matmul::<T>(call, options)).map(|()| None),
        _ => {
            with_field!(precision, T => in_field::<T>(name, options, call), _ => Err(wrong_type()))
        }
    }
}

fn matmul<T: Scalar>(call: &Call, options: Options) -> Result<()> {
    let (a, b) = (call.matrix::<T>(0)?, call.matrix::<T>(1)?);
    let (a, b) = (a.view()?, b.view()?);
    let (a, b) = (
        if options.flag(0) { a.adjoint() } else { a },
        if options.flag(1) { b.adjoint() } else { b },
    );
    let (mut c, [one, zero]) = (call.output(0)?, [T::Acc::ONE, T::Acc::ZERO]);
    let c = c.view_mut()?;
    match (c.rows(), c.cols()) {
        (1.., 1) if a.cols() > 0 => blas::gemv(call.queue, one, a, b, zero, c),
        (1, 1..) if a.cols() > 0 => {
            blas::gemv(call.queue, one, b.transpose(), a.transpose(), zero, c.transpose())
        }
        _ => blas::gemm(call.queue, one, a, b, zero, c),
    }
}

/// Writes `P B` or `Pᵀ B` to `x`, for the pivots in the second input.
fn permute_rows<T: Field>(
    call: &Call,
    options: Options,
    b: MatRef<T>,
    mut x: MatMut<T>,
) -> Result<Option<Status>> {
    let (queue, mut status) = (call.queue, call.status()?);
    let pivots = Pivots::from_device(queue, b.rows(), call.integers(1, 1)?.view()?, &mut status)?;
    blas::copy(queue, b, x.rb_mut())?;
    if options.flag(0) { pivots.undo(queue, x) } else { pivots.apply(queue, x) }
        .map(|()| Some(status))
}

/// Runs a routine whose first input is a matrix of `T`.
fn in_field<T: Field>(name: &str, options: Options, call: &Call) -> Result<Option<Status>> {
    let (queue, first) = (call.queue, call.matrix::<T>(0)?);
    let a = first.view()?;
    let (output, real_output) =
        (|index| call.output::<T>(index), |index| call.output::<T::Real>(index));
    // The second input, copied to the first output to be solved in place.
    let right_hand_sides = || {
        let mut x = output(0)?;
        blas::copy(queue, call.matrix::<T>(1)?.view()?, x.view_mut()?).map(|()| x)
    };
    let with_status = |routine: &mut dyn FnMut(&mut Status) -> Result<()>| {
        let mut status = call.status()?;
        routine(&mut status).map(|()| Some(status))
    };
    match name {
        "column_norms" => blas::nrm2(queue, a, real_output(0)?.view_mut()?).map(|()| None),
        "permute_rows" => permute_rows(call, options, a, output(0)?.view_mut()?),
        "cholesky" => with_status(&mut |status| {
            linalg::cholesky(queue, a.triangle(options.uplo(0)), output(0)?.view_mut()?, status)
        }),
        "cho_solve" => {
            lapack::potrs(queue, a.triangle(options.uplo(0)), right_hand_sides()?.view_mut()?)
                .map(|()| None)
        }
        "solve_banded" => with_status(&mut |status| {
            let widths =
                lapack::Bandwidths::new(options.number(0) as usize, options.number(1) as usize);
            lapack::gbsv_keep(queue, widths, a, right_hand_sides()?.view_mut()?, status)
        }),
        "solveh_banded" => with_status(&mut |status| {
            let (mut factor, mut x) = (output(1)?, right_hand_sides()?);
            blas::copy(queue, a, factor.view_mut()?)?;
            lapack::pbsv(queue, options.uplo(0), factor.view_mut()?, x.view_mut()?, status)
        }),
        "mirror" => {
            let a = a.triangle(options.uplo(0));
            blas::copy(
                queue,
                if options.flag(1) { a.hermitian() } else { a.symmetric() },
                output(0)?.view_mut()?,
            )
            .map(|()| None)
        }
        "zero_pivot" => with_status(&mut |status| auxiliary::find_zero_pivot(queue, a, status)),
        "solve_triangular" => {
            let a = if options.flag(1) {
                a.triangle(options.uplo(0)).unit()
            } else {
                a.triangle(options.uplo(0))
            };
            let a = if options.flag(2) { a.adjoint() } else { a };
            blas::trsm(queue, Side::Left, T::ONE, a, right_hand_sides()?.view_mut()?).map(|()| None)
        }
        "multiply_triangular" => {
            let a = a.triangle(options.uplo(0));
            let a = if options.flag(1) { a.adjoint() } else { a };
            blas::trmm(queue, Side::Left, T::ONE, a, right_hand_sides()?.view_mut()?).map(|()| None)
        }
        "lu_factor" => with_status(&mut |status| {
            linalg::lu(queue, a, output(0)?.view_mut()?, &mut call.pivots(1)?, status)
        }),
        "lu_solve" => with_status(&mut |status| {
            let pivots =
                Pivots::from_device(queue, a.rows(), call.integers(2, 1)?.view()?, status)?;
            let transpose = if options.flag(0) { Transpose::Adjoint } else { Transpose::No };
            lapack::getrs(queue, transpose, a, &pivots, right_hand_sides()?.view_mut()?)
        }),
        "inv" => {
            with_status(&mut |status| linalg::inverse(queue, a, output(0)?.view_mut()?, status))
        }
        "det" => {
            let (mut sign, mut ln_abs) =
                (Stack::unused(queue, call.count())?, Stack::unused(queue, call.count())?);
            det(call, a, &mut output(0)?, &mut sign, &mut ln_abs)
        }
        "slogdet" => det(
            call,
            a,
            &mut Stack::unused(queue, call.count())?,
            &mut output(0)?,
            &mut real_output(1)?,
        ),
        "ldl" => {
            let (mut l, mut d) = (output(0)?, output(1)?);
            linalg::ldl(
                queue,
                options.flag(0),
                a,
                l.view_mut()?,
                d.view_mut()?,
                &mut call.pivots(2)?,
            )
            .map(|()| None)
        }
        "solve" => with_status(&mut |status| {
            let (a, b) = (first.shared()?, call.matrix::<T>(1)?);
            let a = if options.flag(1) { a.adjoint() } else { a };
            linalg::solve(queue, options.solver(0)?, a, b.view()?, output(0)?.view_mut()?, status)
        }),
        "factor_for_solves" => {
            let (mut lu, mut shifts) = (output(0)?, real_output(2)?);
            linalg::factor_for_solves(
                queue,
                a,
                lu.view_mut()?,
                &mut call.pivots(1)?,
                shifts.view_mut()?,
            )
            .map(|()| None)
        }
        "solve_factored" => with_status(&mut |status| {
            let (b, lu, shifts) =
                (call.matrix::<T>(1)?, call.matrix::<T>(2)?, call.input::<T::Real>(4, 1)?);
            let indices = call.integers(3, 1)?;
            let indices = indices.shared()?;
            let pivots = &Pivots::from_device(
                queue,
                a.rows(),
                indices,
                &mut Status::new(queue, indices.count())?,
            )?;
            let factors = Factors { lu: lu.shared()?, pivots, shifts: shifts.shared()? };
            linalg::solve_factored(
                queue,
                options.solver(0)?,
                options.flag(1),
                first.shared()?,
                factors,
                b.view()?,
                output(0)?.view_mut()?,
                status,
            )
        }),
        "rcond" => {
            let norm = options.choice(1, &[Norm::One, Norm::Infinity])?;
            let (a_norm, mut rcond) = (call.input::<T::Real>(1, 0)?, real_output(0)?);
            let (a_norm, rcond) = (a_norm.view()?, rcond.view_mut()?);
            match options.number(0) as usize {
                0 => lapack::gecon(queue, norm, a, a_norm, rcond),
                1 => lapack::pocon(queue, a.triangle(options.uplo(2)), a_norm, rcond),
                _ => lapack::trcon(queue, norm, a.triangle(options.uplo(2)), rcond),
            }
            .map(|()| None)
        }
        "qr" => linalg::qr(queue, a, Some(output(0)?.view_mut()?), output(1)?.view_mut()?, None)
            .map(|()| None),
        "qr_r" => linalg::qr(queue, a, None, output(0)?.view_mut()?, None).map(|()| None),
        "qr_pivoted" => {
            let (mut q, mut r) = (output(0)?, output(1)?);
            linalg::qr(queue, a, Some(q.view_mut()?), r.view_mut()?, Some(&mut call.pivots(2)?))
                .map(|()| None)
        }
        "geqrf" => {
            let mut factors = output(0)?;
            blas::copy(queue, a, factors.view_mut()?)?;
            lapack::geqrf(queue, factors.view_mut()?, output(1)?.view_mut()?).map(|()| None)
        }
        "eigh" | "eigvalsh" => with_status(&mut |status| {
            let (mut values, mut vectors) =
                (real_output(0)?, (name == "eigh").then(|| output(1)).transpose()?);
            let mut out = Eigenpairs::values(values.view_mut()?);
            if let Some(vectors) = &mut vectors {
                out = out.with_vectors(vectors.view_mut()?);
            }
            lapack::heevd(queue, a.triangle(options.uplo(0)), out, status).map(drop)
        }),
        "eig" | "eigvals" => with_status(&mut |status| {
            let mut vectors = (name == "eig").then(|| call.output::<T::Complex>(1)).transpose()?;
            let right = vectors.as_mut().map(Stack::view_mut).transpose()?;
            linalg::eig(queue, a, call.output(0)?.view_mut()?, None, right, status)
        }),
        "schur" => with_status(&mut |status| {
            let (mut t, mut z, mut values) = (output(0)?, output(1)?, call.output(2)?);
            blas::copy(queue, a, t.view_mut()?)?;
            lapack::gees(queue, t.view_mut()?, values.view_mut()?, Some(z.view_mut()?), status)
        }),
        "reorder_schur" => {
            let (mut t, mut z, mut values) = (output(0)?, output(1)?, call.output(2)?);
            blas::copy(queue, a, t.view_mut()?)?;
            blas::copy(queue, call.matrix::<T>(1)?.view()?, z.view_mut()?)?;
            let marks = call.matrix::<T>(2)?.view()?.to_column_major(queue)?;
            let selected = host::collect(marks.into_iter().map(|mark| mark != T::ZERO))?;
            lapack::trsen(queue, t.view_mut()?, &selected, values.view_mut()?, Some(z.view_mut()?))
                .map(|_| None)
        }
        "svd" => with_status(&mut |status| {
            let (mut u, mut values, mut vt) = (output(0)?, real_output(1)?, output(2)?);
            let out = Triplets::values(values.view_mut()?)
                .with_left(u.view_mut()?)
                .with_right(vt.view_mut()?);
            lapack::gesdd(queue, a, out, status).map(drop)
        }),
        "svdvals" => with_status(&mut |status| {
            lapack::gesdd(queue, a, Triplets::values(real_output(0)?.view_mut()?), status).map(drop)
        }),
        "pinv" if call.may_wait => {
            with_status(&mut |status| linalg::pinv(queue, a, output(0)?.view_mut()?, status))
        }
        "pinv" => with_status(&mut |status| {
            let ranks = &mut lapack::Ranks::new(queue, call.count())?;
            lapack::pinv(queue, a, output(0)?.view_mut()?, None, ranks, status)
        }),
        "lstsq" => with_status(&mut |status| {
            let (b, mut x, mut values) = (call.matrix::<T>(1)?, output(0)?, real_output(1)?);
            let ranks = linalg::lstsq(
                queue,
                first.shared()?,
                b.view()?,
                options.tolerance::<T>(),
                x.view_mut()?,
                values.view_mut()?,
                status,
            )?;
            let bits = host::collect(ranks.into_iter().map(|rank| f32::from_bits(rank as u32)))?;
            call.integer_buffer(2)?.write(queue, 0, &bits)
        }),
        _ => functions::run::<T>(name, options, call),
    }
}

fn det<T: Field>(
    call: &Call,
    a: MatRef<T>,
    value: &mut Stack<T>,
    sign: &mut Stack<T>,
    ln_abs: &mut Stack<T::Real>,
) -> Result<Option<Status>> {
    let out = Determinant {
        value: value.view_mut()?,
        sign: sign.view_mut()?,
        ln_abs: ln_abs.view_mut()?,
    };
    linalg::det(call.queue, a, out).map(|()| None)
}
