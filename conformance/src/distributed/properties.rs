//! The properties that each routine on a grid must have.

use tessal_core::blas::Side;
use tessal_core::lapack::{Pencil, Transpose};
use tessal_core::view::Structure::{Hermitian, Triangular, UnitTriangular};
use tessal_core::{Error, Field, Precision, Uplo, c64};
use tessal_distributed::{Matrix, View, lapack};

use super::calls::{Call, Results};
use super::case::Case;
use crate::Outcome;
use crate::oracle::{Mat, Reflectors, THRESHOLD, eigenvalues};

type Property = fn(&Case) -> Outcome;

const RANDOM: &str = "random cases on a grid";

/// Each property, after the name of its routine and the title of its check.
pub const PROPERTIES: &[(&str, &str, Property)] = &[
    ("copy", RANDOM, copy),
    ("scatter", RANDOM, batch),
    ("gemm", RANDOM, gemm),
    ("herk", RANDOM, herk),
    ("trsm", RANDOM, |case| triangular(case, Call::Trsm)),
    ("trmm", RANDOM, |case| triangular(case, Call::Trmm)),
    ("norm", RANDOM, norm),
    ("potrf", RANDOM, potrf),
    ("potrf", "failures on a grid", not_definite),
    ("getrf", RANDOM, getrf),
    ("getrf", "failures on a grid", singular),
    ("getrf", "one rank's fault", lone_faults),
    ("getrs", RANDOM, getrs),
    ("geqrf", RANDOM, geqrf),
    ("ormqr", RANDOM, ormqr),
    ("gels", RANDOM, gels),
    ("gels", "ends of the range on a grid", out_of_range),
    ("sygst", RANDOM, hegst),
    ("syevd", RANDOM, heevd),
    ("sygvd", RANDOM, hegvd),
];

fn conjugate(a: &Mat) -> Mat {
    a.map(|_, _, z| z.conj())
}

fn scaled(factor: c64, a: &Mat) -> Mat {
    a.map(move |_, _, z| if factor == c64::default() { factor } else { factor * z })
}

fn unknown(rows: usize, cols: usize) -> Mat {
    Mat::constant(rows, cols, f64::NAN.into())
}

fn identity(order: usize) -> Mat {
    Mat::new(order, order, |i, j| f64::from(i == j).into())
}

fn column(values: &[c64]) -> Mat {
    Mat::from_columns(values.len(), 1, values.to_vec())
}

fn copy(case: &Case) -> Outcome {
    let [m, n, _] = case.sizes;
    let a = case.uniform(0, m, n);
    let Results { matrices, values, .. } = case.perform(Call::Copy, &[a.clone(), unknown(m, n)])?;
    case.check_close("the copy", [&matrices[1], &conjugate(&a)], 0.0)?;
    case.check_close("rank 0's copy", [&Mat::from_columns(m, n, values), &conjugate(&a)], 0.0)
}

fn batch(case: &Case) -> Outcome {
    let a = case.uniform(0, case.sizes[0], case.sizes[1]);
    let doubled = Mat::from_columns(
        a.rows,
        a.cols,
        case.perform(Call::Batch, std::slice::from_ref(&a))?.values,
    );
    case.check_close("the batch", [&doubled, &scaled(2.0.into(), &a)], 0.0)
}

/// Checks `result = α A B + β C`.
fn check_update(
    case: &Case,
    [alpha, beta]: [c64; 2],
    [a, b, c]: [&Mat; 3],
    result: &Mat,
) -> Outcome {
    let (a, c) = (scaled(alpha, a), scaled(beta, c));
    case.check_close(
        "the product",
        [&a.times(b), &result.minus(&c)],
        a.frobenius() * b.frobenius() + c.frobenius(),
    )
}

/// Returns the matrix, or NaN in its place if its coefficient is zero.
fn unless_ignored(factor: c64, a: Mat) -> Mat {
    if factor == c64::default() { unknown(a.rows, a.cols) } else { a }
}

fn gemm(case: &Case) -> Outcome {
    let ([m, n, k], [alpha, beta]) = (case.sizes, case.scalars);
    let a = unless_ignored(alpha, case.uniform(0, m, k));
    let b = case.uniform(1, k, n);
    let c = unless_ignored(beta, case.uniform(2, m, n));
    let result = case.perform(Call::Gemm, &[conjugate(&a), b.clone(), c.clone()])?;
    check_update(case, case.scalars, [&a, &b, &c], &result.matrices[2])
}

fn hermitian(case: &Case) -> Mat {
    case.uniform(9, case.sizes[0], case.sizes[0]).expanded(Hermitian(Uplo::Lower))
}

fn herk(case: &Case) -> Outcome {
    let a = case.uniform(0, case.sizes[0], case.sizes[2]);
    let scalars = case.scalars.map(|z| z.re.into());
    let c = unless_ignored(scalars[1], hermitian(case));
    let result = case.perform(Call::Herk, &[a.clone(), case.stored(&c)])?;
    check_update(
        case,
        scalars,
        [&a, &a.adjoint(), &c],
        &case.expanded(&result.matrices[1], Hermitian)?,
    )
}

fn triangular(case: &Case, call: Call) -> Outcome {
    let ([m, n, _], alpha) = (case.sizes, case.scalars[0]);
    let order = if case.side == Side::Left { m } else { n };
    let stored = case.stored(&case.rounded(case.source(0).dominant(order, order)));
    let b = case.uniform(1, m, n);
    let result = &case.perform(call, &[stored.clone(), b.clone()])?.matrices[1];
    let a =
        stored.expanded(if case.unit { UnitTriangular(case.uplo) } else { Triangular(case.uplo) });
    let b = &scaled(alpha, &b);
    let (a, factor, product) =
        if call == Call::Trsm { (&conjugate(&a), result, b) } else { (&a, b, result) };
    case.check_product(
        "the product",
        if case.side == Side::Left { [a, factor] } else { [factor, a] },
        product,
    )
}

fn norm(case: &Case) -> Outcome {
    let a = case.uniform(0, case.sizes[0], case.sizes[1]);
    let largest = a.positions().map(|(i, j)| a.at(i, j).norm()).fold(0.0, f64::max);
    let expected = [a.one_norm(), a.transpose().one_norm(), a.frobenius(), largest];
    for (found, expected) in
        case.perform(Call::Norm, std::slice::from_ref(&a))?.values.into_iter().zip(expected)
    {
        case.check_close("a norm", [&column(&[found]), &column(&[expected.into()])], expected)?;
    }
    if a.rows * a.cols > 0 {
        let norms = case.perform(Call::Norm, &[a.with((a.rows - 1, a.cols / 2), f64::NAN)])?.values;
        ensure!(
            norms.iter().all(|norm| norm.is_nan()),
            "a matrix with NaN has the norms {norms:?}"
        );
    }
    Ok(())
}

/// Checks an estimate of `1 / size`, which may be too high.
fn check_estimate(estimate: c64, size: f64) -> Outcome {
    let ratio = estimate.re * size;
    ensure!(
        size == 0.0 || (0.9..THRESHOLD).contains(&ratio),
        "the condition estimate is {ratio} times the true value"
    );
    Ok(())
}

fn definite(case: &Case) -> Mat {
    case.rounded(case.source(0).definite(case.sizes[0]))
}

/// Returns `L`, from a result in the case's triangle.
fn lower_factor(case: &Case, result: &Mat) -> Outcome<Mat> {
    case.expanded(result, Triangular)
        .map(|factor| if case.uplo == Uplo::Lower { factor } else { factor.adjoint() })
}

fn potrf(case: &Case) -> Outcome {
    let (a, b) = (definite(case), case.uniform(1, case.sizes[0], case.sizes[1]));
    let Results { matrices, values, .. } =
        case.perform(Call::Potrf, &[case.stored(&a), b.clone()])?;
    let l = lower_factor(case, &matrices[0])?;
    case.check_close("the factor", [&l.times(&l.adjoint()), &a], a.frobenius())?;
    case.check_product("the solution", [&a, &matrices[1]], &b)?;
    check_estimate(values[0], l.lower_inverse().adjoint().times(&l.lower_inverse()).one_norm())
}

fn not_definite(case: &Case) -> Outcome {
    let (n, first) = (case.sizes[0], case.source(1).index(0, case.sizes[0]));
    let a = definite(case)
        .with((first, first), if case.unit { -1.0 } else { f64::NAN })
        .with((n.max(1) - 1, n.max(1) - 1), -1.0);
    let outcome = case.perform(Call::Potrf, &[case.stored(&a), case.uniform(1, n, 1)]).err();
    ensure!(
        n == 0
            || matches!(outcome, Some(Error::NotPositiveDefinite { pivot, .. }) if pivot == first),
        "pivot {first} gave {outcome:?}"
    );
    Ok(())
}

/// Returns `L` and `U`, from the matrix that stores both.
fn lu_factors(lu: &Mat) -> [Mat; 2] {
    let steps = lu.rows.min(lu.cols);
    [
        lu.leading(lu.rows, steps).expanded(UnitTriangular(Uplo::Lower)),
        lu.leading(steps, lu.cols).expanded(Triangular(Uplo::Upper)),
    ]
}

fn getrf(case: &Case) -> Outcome {
    let a = case.uniform(0, case.sizes[0], case.sizes[1]);
    let Results { matrices, pivots, .. } = case.perform(Call::Getrf, std::slice::from_ref(&a))?;
    let [l, u] = lu_factors(&matrices[0]);
    // Complex pivots are chosen by |re| + |im|.
    let bound = if case.precision.is_complex() { 2f64.sqrt() } else { 1.0 } + 1e-5;
    ensure!(
        l.positions().all(|(i, j)| l.at(i, j).modulus() <= bound),
        "a pivot was not the largest candidate"
    );
    case.check_close("the factors", [&l.times(&u), &a.interchanged(&pivots)], a.frobenius())
}

fn singular(case: &Case) -> Outcome {
    let [m, n, _] = case.sizes;
    let first = case.source(1).index(0, case.sizes[0].min(case.sizes[1]));
    let a = case
        .uniform(0, m, n)
        .map(move |_, j, z| if j >= first && j % 2 == first % 2 { 0.0.into() } else { z });
    let outcome = case.perform(Call::Getrf, std::slice::from_ref(&a)).err();
    ensure!(
        m * n == 0 || matches!(outcome, Some(Error::Singular { pivot, .. }) if pivot == first),
        "column {first} gave {outcome:?}"
    );
    let outcome = case
        .perform(Call::Gels, &[if m < n { a.leading(m, m) } else { a }, case.uniform(1, m, 1)])
        .err();
    ensure!(
        m * n == 0 || matches!(outcome, Some(Error::Singular { pivot, .. }) if pivot == first),
        "in QR it gave {outcome:?}"
    );
    Ok(())
}

/// Makes one rank go wrong in several ways. Each must give every rank the same error, and leave the
/// grid usable.
fn lone_faults(case: &Case) -> Outcome {
    let (grid, n, block) = (case.grid, case.sizes[0] + 1, case.block);
    let ranks = grid.shape()[0] * grid.shape()[1];
    let queue = grid.queue();
    let is_faulty = grid.rank() == case.source(0).index(0, ranks);
    let mut a = Matrix::<f32>::from_fn(grid, n, n, block, |i, j| f32::from(i == j))?;
    let misfit = tessal_core::Matrix::<f32>::zeros(
        queue,
        a.local().rows() + usize::from(is_faulty),
        a.local().cols(),
    )?;
    let exhausting = grid.together(|| {
        tessal_core::Matrix::<f32>::zeros(queue, if is_faulty { 1 << 50 } else { 1 }, 1)?;
        lapack::getrf(a.view_mut(), &mut vec![0; n])
    });
    let mut outcomes = vec![
        ("out of memory", exhausting.err()),
        ("`local`", View::new(grid, n, n, block, misfit.view()).err()),
        ("`pivots`", lapack::getrf(a.view_mut(), &mut vec![0; n + usize::from(is_faulty)]).err()),
    ];
    if ranks > 1 {
        outcomes.push((
            "but rank",
            lapack::potrf(a.view_mut().triangle(if is_faulty { Uplo::Upper } else { Uplo::Lower }))
                .err(),
        ));
        outcomes.push((
            "the same calls",
            grid.together(|| if is_faulty { Ok(()) } else { lapack::potrf(a.view_mut().lower()) })
                .err(),
        ));
    }
    for (cause, error) in outcomes {
        let all =
            grid.all_gather(error.map(|error| error.to_string()).unwrap_or_default().as_bytes())?;
        let all = Vec::from_iter(all.iter().map(|text| String::from_utf8_lossy(text)));
        ensure!(
            all.iter().all(|text| text.contains(cause) && *text == all[0]),
            "where {cause:?} was due, the ranks got {all:?}"
        );
    }
    Ok(lapack::getrf(a.view_mut(), &mut vec![0; n])?)
}

fn getrs(case: &Case) -> Outcome {
    // The rows of the matrix are shuffled, so that it needs pivots and is still well conditioned.
    let (n, source) = (case.sizes[0], case.source(0));
    let mixed = Vec::from_iter((0..n).map(|step| step + source.index(step, n - step)));
    let a = case.rounded(source.dominant(n, n).interchanged(&mixed));
    let b = case.uniform(1, n, case.sizes[1]);
    let Results { matrices, values, .. } = case.perform(Call::Getrf, &[a.clone(), b.clone()])?;
    case.check_product("the solution", [&case.transposed(&a), &matrices[1]], &b)?;
    let [l, u] = lu_factors(&matrices[0]);
    let u_inverse = u.transpose().lower_inverse().transpose();
    let inverse = u_inverse.times(&l.lower_inverse());
    check_estimate(values[0], inverse.one_norm())?;
    check_estimate(values[1], u.one_norm() * u_inverse.one_norm())?;
    check_estimate(values[2], inverse.transpose().one_norm())?;
    check_estimate(values[3], u.transpose().one_norm() * u_inverse.transpose().one_norm())
}

fn geqrf(case: &Case) -> Outcome {
    let [m, n, k] = case.sizes;
    // Some are tall, and some have a column of zeros.
    let (n, empty) =
        (if case.side == Side::Left { n } else { n / 4 }, if case.unit { k % n.max(1) } else { n });
    let a = case.uniform(0, m, n).map(move |_, j, z| if j == empty { 0.0.into() } else { z });
    let Results { matrices, values, .. } = case.perform(Call::Geqrf, std::slice::from_ref(&a))?;
    let q = Reflectors::new(&matrices[0], &column(&values));
    case.check_close("Q", [&column(&[q.worst_defect().into()]), &column(&[0.0.into()])], 1.0)?;
    case.check_close(
        "the factors",
        [&q.times(false, &matrices[0].expanded(Triangular(Uplo::Upper))), &a],
        a.frobenius(),
    )
}

fn ormqr(case: &Case) -> Outcome {
    let [m, n, k] = case.sizes;
    let order = if case.side == Side::Left { m } else { n };
    let c = case.uniform(1, m, n);
    let Results { matrices, values, .. } =
        case.perform(Call::Ormqr, &[case.uniform(0, order, k), c.clone()])?;
    let q = case.transposed(
        &Reflectors::new(&matrices[0], &column(&values)).times(false, &identity(order)),
    );
    let expected = if case.side == Side::Left { q.times(&c) } else { c.times(&q) };
    case.check_close("the product", [&matrices[1], &expected], c.frobenius())
}

/// Checks that scaling by a power of two, to just under overflow, scales `R` and leaves the
/// solution as it is.
fn out_of_range(case: &Case) -> Outcome {
    let [m, n, k] = case.sizes;
    let top = 2f64.powi(if case.precision.real() == Precision::F32 { 126 } else { 1022 });
    let a = case.rounded(case.source(0).dominant(m, n));
    let b = case.uniform(1, m.max(n), k);
    let solve = |scale: f64| case.perform(Call::Gels, &[&a, &b].map(|x| scaled(scale.into(), x)));
    let [x, at_top] = [solve(1.0)?, solve(top)?].map(|results| results.matrices[1].leading(n, k));
    case.check_close("the solution near overflow", [&at_top, &x], x.frobenius())?;
    let r = |scale: f64| -> Outcome<Mat> {
        let factors = case.perform(Call::Geqrf, &[scaled(scale.into(), &a)])?.matrices.remove(0);
        Ok(factors.map(move |i, j, z| if i <= j { z.unscale(scale) } else { z }))
    };
    case.check_close("the factors near overflow", [&r(top)?, &r(1.0)?], a.frobenius())
}

fn gels(case: &Case) -> Outcome {
    let [m, n, k] = case.sizes;
    let by_adjoint = m <= n && case.transpose == Transpose::Adjoint;
    let a = case.rounded(case.source(0).dominant(m, n));
    let b = case.uniform(1, m.max(n), k);
    let given = b.map(move |i, _, z| if i < m { z } else { f64::NAN.into() });
    let result = if by_adjoint {
        case.perform(Call::Geqrf, &[a.adjoint(), given])
    } else {
        case.perform(Call::Gels, &[a.clone(), given])
    };
    let (x, b) = (result?.matrices[1].leading(n, k), b.leading(m, k));
    if m >= n {
        let size = a.frobenius() * (a.frobenius() * x.frobenius() + b.frobenius());
        return case.check_close(
            "the normal equations",
            [&a.adjoint().times(&a.times(&x)), &a.adjoint().times(&b)],
            size,
        );
    }
    case.check_product("the solution", [&a, &x], &b)?;
    // The solution of minimum norm is orthogonal to the null space of A, which the last columns of the Q of Aᴴ span.
    let Results { matrices, values, .. } = case.perform(Call::Geqrf, &[a.adjoint()])?;
    let unused = Reflectors::new(&matrices[0], &column(&values)).times(true, &x).block(m..n, 0..k);
    case.check_close("its norm", [&unused, &Mat::constant(n - m, k, 0.0.into())], x.frobenius())
}

fn hegst(case: &Case) -> Outcome {
    let (a, n) = (hermitian(case), case.sizes[0]);
    let l = case.rounded(case.source(1).dominant(n, n)).expanded(Triangular(Uplo::Lower));
    let c = case.expanded(
        &case.perform(Call::Hegst, &[case.stored(&a), l.clone()])?.matrices[0],
        Hermitian,
    )?;
    let (l, inner, whole) =
        if case.pencil == Pencil::AxBx { (l, &c, &a) } else { (l.adjoint(), &a, &c) };
    case.check_product("the standard form", [&l.times(inner), &l.adjoint()], whole)
}

/// Returns `Z Λ`, or fails unless the values ascend.
fn times_values(z: &Mat, values: Vec<c64>) -> Outcome<Mat> {
    ensure!(values.is_sorted_by(|x, y| x.re <= y.re), "the values are not in order");
    Ok(z.map(move |_, j, z| z * values[j]))
}

fn heevd(case: &Case) -> Outcome {
    let (a, n) = (hermitian(case), case.sizes[0]);
    let far = c64::from(if case.unit { 2f64.powi(100) } else { 2f64.powi(-100) });
    let alone = case.perform(Call::Heevd, &[case.stored(&scaled(far, &a))])?.values;
    let expected = Vec::from_iter(eigenvalues(&a).into_iter().map(c64::from));
    case.check_close(
        "the values alone",
        [&scaled(far.inv(), &column(&alone)), &column(&expected)],
        a.frobenius(),
    )?;
    let Results { matrices, values, .. } =
        case.perform(Call::Heevd, &[case.stored(&a), unknown(n, n)])?;
    let z = &matrices[1];
    case.check_close("the vectors", [&z.adjoint().times(z), &identity(n)], (n as f64).sqrt())?;
    case.check_close("the pairs", [&a.times(z), &times_values(z, values)?], a.frobenius())?;
    let outcome =
        case.perform(Call::Heevd, &[case.stored(&a.with((n / 2, n / 2), f64::INFINITY))]).err();
    ensure!(
        n == 0 || matches!(outcome, Some(Error::NotFinite { .. })),
        "an infinity gave {outcome:?}"
    );
    Ok(())
}

fn hegvd(case: &Case) -> Outcome {
    let (a, b, n) = (hermitian(case), definite(case), case.sizes[0]);
    let Results { matrices, values, .. } =
        case.perform(Call::Hegvd, &[case.stored(&a), case.stored(&b), unknown(n, n)])?;
    let (z, l) = (&matrices[2], lower_factor(case, &matrices[1])?);
    let weighted =
        if case.pencil == Pencil::BAx { l.lower_inverse() } else { l.adjoint() }.times(z);
    let scaled = times_values(z, values)?;
    case.check_close(
        "the vectors",
        [&weighted.adjoint().times(&weighted), &identity(n)],
        (n as f64).sqrt(),
    )?;
    match case.pencil {
        Pencil::AxBx => case.check_product("the pairs", [&a, z], &b.times(&scaled)),
        Pencil::ABx => case.check_product("the pairs", [&a.times(&b), z], &scaled),
        Pencil::BAx => case.check_product("the pairs", [&b.times(&a), z], &scaled),
    }
}
