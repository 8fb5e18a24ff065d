//! `Pᵀ A P = L Lᴴ`, for a positive semidefinite `A`.

use tessal_core::lapack::{self, Ranks};
use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo};

use super::potrf::lower_factor;
use crate::Outcome;
use crate::case::{Blocks, Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Equation, Mat, THRESHOLD};
use crate::problem::{Answer, Argument, Indices, LINEAR, Problem, ROOT};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};

pub static PSTRF: Routine = Routine {
    name: "pstrf",
    dimensions: &["order"],
    flops: |[n, ..]| n * n * n / 3.0,
    traffic: |[n, ..]| n * n,
    problem,
    call: dispatch!(call),
    verify,
    fixed,
    ops: &["pstrf"],
    cases: 20,
    largest: 129,
    ..DEFAULTS
};

/// Makes a definite matrix, or `G Gᴴ` for a narrower `G` whose large rows come last.
fn matrix(source: Source, n: usize) -> Mat {
    if let Some(value) = source.non_finite() {
        let row = source.index(0, n);
        return source.definite(n).with((row, row), value);
    } else if !source.has(Data::Singular) {
        return source.definite(n);
    }
    let g = source.dominant(n, source.index(1, n.min(40))).reversed();
    Mat::new(n, n, move |i, j| (0..g.cols).map(|k| g.at(i, k) * g.at(j, k).conj()).sum())
}

fn problem(case: &Case) -> Problem {
    let n = case.size[0];
    let a = Argument::output(case, "a", 0, move |source| matrix(source, n));
    let a = a.stored_as(Structure::Hermitian(case.uplo)).scaling(LINEAR).output_scaling(ROOT);
    Problem { indices: Indices::NewPivots(n), ..Problem::new([a]) }
}

fn call<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a] = unpack(&mut stage.slots);
    let ranks = match &mut stage.ranks {
        Some(ranks) => ranks,
        absent => absent.insert(Ranks::new(queue, case.batch)?),
    };
    lapack::pstrf::<T>(queue, a.triangle_mut()?, None, &mut stage.pivots, ranks, &mut stage.status)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let ([a], pivots) = (answer.before(), answer.indices);
    for (step, &row) in pivots.iter().enumerate() {
        ensure!((step..a.rows).contains(&row), "pivot {step} is row {row}");
    }
    let is_spoiled = answer.has_non_finite(a);
    ensure!(answer.failure == is_spoiled.then_some(0), "the status is {:?}", answer.failure);
    if is_spoiled {
        return Ok(Accuracy::UNSPECIFIED);
    }
    let l = lower_factor(answer.output(), answer.case.uplo);
    let mut previous = f64::INFINITY;
    for (i, pivot) in (0..l.rows).map(|i| (i, l.at(i, i))) {
        let is_in_order = pivot.re <= previous * (1.0 + THRESHOLD * answer.case.epsilon());
        ensure!(pivot.re >= 0.0 && pivot.im == 0.0 && is_in_order, "pivot {i} is {pivot}");
        previous = pivot.re;
    }
    let permuted = a.interchanged(pivots).transpose().interchanged(pivots).transpose();
    Equation::new(&[l.clone(), l.adjoint()], permuted).check_ratio(answer, a.rows)
}

fn fixed() -> Vec<Group> {
    let of = |data, n| Case { data, repeats: 0, ..Case::new([n, 0, 0]) };
    vec![
        Group::quick(
            "ranks that differ",
            [Case { batch: 3, blocks: Some(Blocks::new(3, 3)), ..of(Data::Singular, 8) }],
        ),
        Group::standard(
            "large",
            [of(Data::Random, 520), Case { uplo: Uplo::Upper, ..of(Data::Singular, 300) }]
                .map(|case| case.placed(Place::ODD)),
        ),
        Group::many_members(of(Data::Singular, 2)),
    ]
}
