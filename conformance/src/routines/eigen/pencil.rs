//! The generalized eigenproblems `A x = λ B x`, `A B x = λ x` and `B A x = λ x`, and their
//! reduction to the standard one.

use super::shared::{banded, check_same, check_status, degree, hermitian, last, product, sample};
use super::syevd::{SYEVD, matrix, outputs, values, vectors};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::cholesky::potrf::lower_factor;
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Stage, unpack};
use tessal_core::lapack::{self, Pencil};
use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo};

pub static HEGVD: Routine = Routine {
    name: "hegvd",
    flops: |[n, ..]| 7.0 * n * n * n,
    traffic: |[n, ..]| 2.5 * n * n,
    problem: |case| Problem::new([matrix(case), second(case), values(case), vectors(case)]),
    call: dispatch!(call_hegvd),
    verify: verify_pencil,
    mixed_sizes: None,
    fixed: || {
        let every = (0..3).map(|type_| Case { option: 3 * type_, ..Case::new([6, 0, 0]) });
        let indefinite = Case { data: Data::Singular, batch: 3, ..Case::new([5, 0, 0]) };
        vec![
            Group::quick("every type, and an indefinite B", every.chain([indefinite])),
            Group::standard(
                "large",
                [Case { uplo: Uplo::Upper, repeats: 0, ..Case::new([200, 0, 0]) }],
            )
            .sampled(),
        ]
    },
    ops: &[],
    cases: 8,
    largest: 40,
    ..SYEVD
};

pub static SYGVD: Routine = Routine { name: "sygvd", fixed: Vec::new, cases: 1, ..HEGVD };

pub static SYGST: Routine = Routine {
    name: "sygst",
    dimensions: &["order"],
    flops: |[n, ..]| n * n * n,
    traffic: |[n, ..]| 1.5 * n * n,
    problem: |case| {
        let (n, data, uplo) = (case.size[0], case.data, case.uplo);
        let a = Argument::output(case, "a", 0, move |s| hermitian(s, data, n))
            .scaling(degree(case, LINEAR));
        let factor = Argument::input(case, "factor", 1, move |s| s.definite(n));
        Problem::new([
            a.stored_as(Structure::Hermitian(uplo)),
            factor.stored_as(Structure::Triangular(uplo)),
        ])
    },
    call: dispatch!(call_sygst),
    verify: verify_reduced,
    cases: 10,
    largest: 65,
    ..DEFAULTS
};

fn pencil(case: &Case) -> Pencil {
    [Pencil::AxBx, Pencil::ABx, Pencil::BAx][case.option / 3 % 3]
}

/// The pivot at which a member's `B` is not positive definite.
fn bad_pivot(source: Source, n: usize) -> Option<usize> {
    (source.has(Data::Singular) && source.member > 0 && n > 0).then(|| source.index(0, n))
}

/// Declares the matrix `B`.
fn second(case: &Case) -> Argument {
    let n = case.size[0];
    let b = Argument::output(case, "b", 1, move |s| {
        bad_pivot(s, n).map_or(s.definite(n), |pivot| s.definite(n).with((pivot, pivot), -1.0))
    });
    b.stored_as(Structure::Hermitian(case.uplo))
}

fn call_hegvd<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let ([a, b], rest) = stage.slots.split_first_chunk_mut().expect("there are two matrices");
    let (a, b, out) = (a.triangle()?, b.triangle_mut()?, outputs(case, rest)?);
    lapack::hegvd::<T>(queue, pencil(case), a, b, out, &mut stage.status).map(drop)
}

fn verify_pencil(answer: &Answer) -> Outcome<Accuracy> {
    let [a, b, ..] = answer.before::<4>();
    let case = answer.case;
    let [factor, w, z] = last(answer);
    if let pivot @ Some(_) = bad_pivot(Source::new(case, "b", answer.member), a.rows) {
        ensure!(answer.failure == pivot, "the status is {:?}, not {pivot:?}", answer.failure);
        return Ok(Accuracy::UNSPECIFIED);
    } else if !check_status(answer, &[a], w)? {
        return Ok(Accuracy::UNSPECIFIED);
    }
    ensure!(w.column(0).is_sorted_by(|x, y| x.re <= y.re), "the values are out of order");
    let x = sample(answer, a.cols, 2 * a.rows * a.cols);
    let values = banded(w, [None; 2], [w.rows; 2]);
    let (adjoint, l) = (z.adjoint(), lower_factor(factor, case.uplo));
    // The size of B is about 2.5, and so is that of the squares of the vectors or of their inverses.
    let ([left, right], [gram, expected], size): ([&[&Mat]; 2], [&[&Mat]; 2], _) =
        match pencil(case) {
            Pencil::AxBx => ([&[a, z], &[b, z, &values]], [&[&adjoint, b, z], &[]], 1.0),
            Pencil::ABx => ([&[a, b, z], &[z, &values]], [&[&adjoint, b, z], &[]], 2.0),
            Pencil::BAx => ([&[b, a, z], &[z, &values]], [&[z, &adjoint], &[b]], 4.0),
        };
    let size = size * a.frobenius() * x.frobenius() / (a.rows.max(1) as f64).sqrt();
    let residual =
        check_same(answer, "the residual", [&product(left, &x), &product(right, &x)], size)?;
    let expected = product(expected, &x);
    let normal = check_same(
        answer,
        "the vectors' products",
        [&product(gram, &x), &expected],
        expected.frobenius(),
    )?;
    let whole = product(&[b], &x);
    check_same(answer, "B - L Lᴴ", [&product(&[&l, &l.adjoint()], &x), &whole], whole.frobenius())?;
    Ok(residual.and(normal))
}

fn call_sygst<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, factor] = unpack(&mut stage.slots);
    lapack::hegst::<T>(queue, pencil(case), a.triangle_mut()?, factor.triangle()?)
}

fn verify_reduced(answer: &Answer) -> Outcome<Accuracy> {
    let ([a, factor], c) = (answer.before(), answer.expanded());
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let l = lower_factor(factor, answer.case.uplo);
    let x = sample(answer, a.cols, 2 * a.rows * a.cols);
    let [found, expected] = match pencil(answer.case) {
        Pencil::AxBx => [product(&[&l, &c, &l.adjoint()], &x), product(&[a], &x)],
        _ => [product(&[&c], &x), product(&[&l.adjoint(), a, &l], &x)],
    };
    let accuracy =
        check_same(answer, "the reduced matrix", [&found, &expected], expected.frobenius())?;
    Ok(answer.well_conditioned(accuracy, a.rows, &c))
}
