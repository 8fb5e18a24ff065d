//! `A = U Σ Vᴴ`, for a general or a bidiagonal `A`.

use tessal_core::lapack::{self, Triplets};
use tessal_core::mixed;
use tessal_core::{Field, Queue, Result, Uplo};

use crate::Outcome;
use crate::case::{Blocks, Case, Data};
use crate::oracle::{Accuracy, Mat, singular_values};
use crate::problem::{Answer, Argument, Problem};
use crate::routines::eigen::shared::{
    LARGEST_KNOWN, banded, check_orthonormal, check_same, check_status, check_values, diagonals,
    general, last, overwritten_input, product, reals, sample, stages, unread,
};
use crate::routines::eigen::syevd::of_two_diagonals;
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Slot, Stage};
use crate::workload::mixed::{MixedSizes, MixedStage, Operand};

pub static GESDD: Routine = Routine {
    name: "gesdd",
    dimensions: &["rows", "columns"],
    flops: |[m, n, _]| m.min(n).powi(2) * (6.0 * m.max(n) + 10.0 / 3.0 * m.min(n)),
    traffic: |[m, n, _]| 2.0 * m * n + m.min(n).powi(2),
    for_workload: |case| Case { unit: true, ..case },
    problem: |case| with_outputs(case, vec![matrix(case)], size(case), wanted(case)),
    call: dispatch!(call),
    verify: |answer| verify(answer, &answer.before[0], wanted(answer.case)),
    fixed,
    mixed_sizes: Some(MixedSizes {
        // The vectors of a mixed batch are the thin ones, for which a lower triangle asks.
        restrict: |case| Case { uplo: Uplo::Lower, ..case },
        ..MixedSizes::new(dispatch!(call_mixed))
    }),
    cases: 20,
    largest: 65,
    has_spectrum: true,
    ..DEFAULTS
};

/// gesdd under another name, for which the benchmark takes another peer.
pub static GESVD: Routine =
    Routine { name: "gesvd", mixed_sizes: None, fixed: Vec::new, cases: 1, ..GESDD };

pub static GESDD_VALUES: Routine = Routine {
    name: "gesdd-values",
    mixed_sizes: Some(MixedSizes::new(dispatch!(call_mixed))),
    flops: |[m, n, _]| m.min(n).powi(2) * (2.0 * m.max(n) + 2.0 / 3.0 * m.min(n)),
    traffic: |[m, n, _]| m * n,
    problem: |case| with_outputs(case, vec![matrix(case)], size(case), [false; 2]),
    verify: |answer| verify(answer, &answer.before[0], [false; 2]),
    fixed: Vec::new,
    cases: 8,
    ..GESDD
};

pub static BDSDC: Routine = Routine {
    name: "bdsdc",
    dimensions: &["order"],
    flops: |[n, ..]| 8.0 / 3.0 * n * n * n,
    traffic: |[n, ..]| 2.0 * n * n,
    problem: |case| {
        with_outputs(case, diagonals(case).into(), [case.size[0]; 2], of_diagonals(case))
    },
    call: dispatch!(call_bdsdc),
    verify: |answer| {
        let (d, e) = (&answer.before[0], &answer.before[1]);
        verify(answer, &banded(d, [None, Some(e)], [d.rows; 2]), of_diagonals(answer.case))
    },
    fixed: of_two_diagonals,
    cases: 16,
    largest: 129,
    ..DEFAULTS
};

fn size(case: &Case) -> [usize; 2] {
    [case.size[0], case.size[1]]
}

fn matrix(case: &Case) -> Argument {
    let ([m, n], data) = (size(case), case.data);
    overwritten_input(case, move |s| general(s, data, m, n))
}

/// Returns whether the left vectors are wanted, and whether the right ones are.
fn wanted(case: &Case) -> [bool; 2] {
    [[true; 2], [true; 2], [true, false], [false, true]][case.option / 3 % 4]
}

fn of_diagonals(case: &Case) -> [bool; 2] {
    wanted(case).map(|wanted| wanted && !case.unit)
}

/// Adds the values and the wanted vectors to the arguments. A case with an upper triangle asks for
/// full vectors, and else for thin ones.
fn with_outputs(
    case: &Case,
    mut arguments: Vec<Argument>,
    [m, n]: [usize; 2],
    wanted: [bool; 2],
) -> Problem {
    let [left, right] = if case.uplo == Uplo::Upper { [m, n] } else { [m.min(n); 2] };
    arguments.push(reals(case, "values", m.min(n)));
    let vectors =
        [unread(case, "u", 2, [m, left]), unread(case, "vt", 2, [right, n]).with_any_rows()];
    arguments.extend(
        vectors.into_iter().zip(wanted).filter_map(|(side, wanted)| wanted.then_some(side)),
    );
    // A wide matrix with a row more may have the same outputs.
    arguments[0].any_rows |= arguments[0].name == "a";
    Problem::new(arguments)
}

fn outputs<'a, T: Field>(case: &Case, slots: &'a mut [Slot]) -> Result<Triplets<'a, T>> {
    let (values, vectors) = slots.split_first_mut().expect("there are values");
    let mut out = Triplets::values(values.view_mut()?);
    for slot in vectors {
        let add =
            if slot.argument.name == "u" { Triplets::with_left } else { Triplets::with_right };
        out = add(out, slot.view_mut()?);
    }
    Ok(match stages(case) {
        Some(stages) => out.with_stages(stages),
        None => out,
    })
}

fn call<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let (a, rest) = stage.slots.split_at_mut(1);
    lapack::gesdd::<T>(queue, a[0].view()?, outputs(case, rest)?, &mut stage.status).map(drop)
}

fn call_mixed<T: Field>(queue: &Queue, _: &Case, stage: &mut MixedStage) -> Result<()> {
    let ([a, values], vectors) = stage.operands.split_first_chunk_mut().expect("there are values");
    let lefts = vectors.iter().filter(|operand| operand.argument.name == "u").count();
    let (u, vt) = vectors.split_at_mut(lefts);
    let [u, vt] = [u, vt].map(|side| side.first_mut().map(Operand::view_mut).transpose());
    mixed::gesdd::<T>(queue, a.view()?, values.view_mut()?, u?, vt?, &mut stage.status)
}

fn call_bdsdc<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let ([d, e], rest) = stage.slots.split_first_chunk_mut().expect("there are two diagonals");
    lapack::bdsdc::<T>(queue, d.view()?, e.view()?, outputs(case, rest)?, &mut stage.status)
}

fn verify(answer: &Answer, a: &Mat, [has_left, has_right]: [bool; 2]) -> Outcome<Accuracy> {
    let outputs = &answer.outputs
        [answer.outputs.len() - 1 - usize::from(has_left) - usize::from(has_right)..];
    let s = &outputs[0].values;
    if !check_status(answer, &[a], s)? {
        return Ok(Accuracy::UNSPECIFIED);
    }
    let (k, norm) = (s.rows, a.frobenius());
    let known = (k <= LARGEST_KNOWN && !(has_left && has_right)).then(|| singular_values(a));
    let mut accuracy = check_values(answer, s, false, known.as_deref(), norm)?;
    let u = has_left.then(|| outputs[1].values.clone());
    let v = has_right.then(|| last::<1>(answer)[0].adjoint());
    for (name, vectors) in [("Uᴴ U - I", &u), ("Vᴴ V - I", &v)] {
        accuracy = vectors.iter().try_fold(accuracy, |accuracy, vectors| {
            check_orthonormal(answer, name, vectors).map(|part| accuracy.and(part))
        })?;
    }
    let x = sample(answer, k, a.rows * a.cols);
    let sigma = banded(s, [None; 2], [k; 2]);
    let [u, v] = [u, v].map(|side| side.map(|vectors| vectors.leading(vectors.rows, k)));
    let size = norm * x.frobenius() / (k.max(1) as f64).sqrt();
    let adjoint = a.adjoint();
    // With one side alone, A Aᴴ U = U Σ² or Aᴴ A V = V Σ².
    let ([left, right], size): ([&[&Mat]; 2], _) = match (&u, &v) {
        (Some(u), Some(v)) if a.rows >= a.cols => ([&[a, v], &[u, &sigma]], size),
        (Some(u), Some(v)) => ([&[&adjoint, u], &[v, &sigma]], size),
        (Some(u), None) => ([&[a, &adjoint, u], &[u, &sigma, &sigma]], size * norm),
        (None, Some(v)) => ([&[&adjoint, a, v], &[v, &sigma, &sigma]], size * norm),
        (None, None) => return Ok(accuracy),
    };
    Ok(accuracy.and(check_same(
        answer,
        "the residual",
        [&product(left, &x), &product(right, &x)],
        size,
    )?))
}

fn fixed() -> Vec<Group> {
    let of = |m, n, data, option| Case { data, option, repeats: 0, ..Case::new([m, n, 0]) };
    let infinite = of(3, 3, Data::Infinity, 0)
        .with_inputs(&[("a", |_, _, i, j| if (i, j) == (1, 2) { f64::INFINITY } else { 1.0 })]);
    let large = [
        of(270, 230, Data::Random, 2).placed(Place::ODD),
        of(90, 130, Data::IllConditioned, 1),
        Case { uplo: Uplo::Upper, ..of(400, 50, Data::Singular, 0) },
    ];
    let blocks = Some(Blocks { hybrid: true, ..Blocks::new(40, 16) });
    vec![
        Group::quick(
            "an infinity, and both stages",
            [infinite, of(20, 19, Data::Random, 2), of(5, 6, Data::Random, 1)],
        ),
        Group::standard("large", large).sampled(),
        Group::standard(
            "vectors on the host",
            [1, 2].map(|option| Case { blocks, ..of(50, 45, Data::Random, option) }),
        )
        .sampled(),
        Group::thorough(
            "larger",
            [of(2100, 2100, Data::Random, 0), of(1000, 1100, Data::Singular, 0)],
        ),
        Group::many_members(of(2, 2, Data::Singular, 0)).sampled(),
    ]
}
