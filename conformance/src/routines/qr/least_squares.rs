//! Least squares of minimum norm.
//!
//! The matrices repeat a well conditioned square in their rows and columns, with changing signs. So
//! their rank is exact, and a solution has the least norm just if it repeats in the same way.

use tessal_core::lapack::{self, ColumnPivoting, Transpose};
use tessal_core::{Field, Queue, Result, Scalar, mixed};

use super::factor::{OF_LQ, OF_QR};
use super::{Residual, check_small, probed, probes};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, Indices, LINEAR, Problem, UNSCALED};
use crate::routines::lu::getrs::transpose;
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};
use crate::workload::mixed::{MixedSizes, MixedStage};

pub static GELS: Routine = Routine {
    name: "gels",
    dimensions: &["rows", "columns", "right-hand sides"],
    flops: |[m, n, r]| {
        let (long, k) = (m.max(n), m.min(n));
        2.0 * k * k * (long - k / 3.0) + k * r * (4.0 * long - k)
    },
    traffic: |[m, n, r]| 2.0 * m * n + (m + n) * r,
    problem: of_full_rank,
    call: dispatch!(call_gels),
    mixed_sizes: Some(MixedSizes {
        call: dispatch!(call_mixed),
        restrict: tall_and_of_full_rank,
        needs_tau: true,
    }),
    verify: verify_gels,
    fixed: || {
        let shapes = [[7, 4, 2], [4, 7, 2]];
        let every = (0..6).map(|option| Case { option, ..Case::new(shapes[option / 3]) });
        let singular = Case { data: Data::Singular, batch: 3, ..Case::new([90, 70, 1]) };
        vec![
            Group::quick("every shape and transpose", every),
            Group::standard("singular", [singular]),
            Group::standard("large", [[5000, 70, 3], [300, 520, 70]].map(Case::new)).sampled(),
            Group::many_members(Case::new([3, 2, 1])).sampled(),
        ]
    },
    ops: &["rescale", "zero_pivot"],
    cases: 16,
    largest: 129,
    ..DEFAULTS
};

pub static GELSY: Routine = Routine {
    name: "gelsy",
    problem: of_any_rank,
    call: dispatch!(call_gelsy),
    mixed_sizes: None,
    verify: verify_gelsy,
    fixed: || {
        let of = |size| Case { data: Data::Singular, repeats: 0, ..Case::new(size) };
        let large = [of([1100, 150, 3]).placed(Place::ODD), of([150, 300, 1])];
        vec![
            Group::quick("ranks that differ", [Case { batch: 5, ..of([6, 7, 2]) }]),
            Group::standard("large", large).sampled(),
            Group::thorough("larger", [of([2100, 2100, 2])]),
            Group::many_members(of([3, 2, 1])).sampled(),
        ]
    },
    ops: &["rank_estimate"],
    ..GELS
};

pub static GELSD: Routine = Routine {
    name: "gelsd",
    problem: |case| {
        let Problem { mut arguments, .. } = of_any_rank(case);
        let [m, n, _] = case.size;
        let values = Argument::output(case, "values", 2, move |s| s.uniform(m.min(n), 1)).real();
        // What is left of the matrix has been normalized.
        arguments[0].degrees[1] = UNSCALED;
        arguments.push(values.unread_if(true).scaling(arguments[0].degrees[0]));
        Problem { arguments, indices: Indices::Ranks(0) }
    },
    call: dispatch!(call_gelsd),
    fixed: || {
        let of = |size| Case { data: Data::Singular, repeats: 0, ..Case::new(size) };
        vec![Group::quick(
            "ranks that differ",
            [Case { batch: 5, ..of([6, 7, 2]) }, of([200, 30, 3])],
        )]
    },
    ops: &[],
    cases: 8,
    largest: 40,
    ..GELSY
};

fn sign(index: usize, rank: usize) -> f64 {
    if (index / rank).is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// Makes a matrix of an exact rank, which repeats a well conditioned square with changing signs.
pub fn repeating(source: Source, [m, n]: [usize; 2], rank: usize) -> Mat {
    let square = source.dominant(rank, rank);
    let a = Mat::new(m, n, move |i, j| match rank {
        0 => 0.0.into(),
        _ => square.at(i % rank, j % rank) * sign(i, rank) * sign(j, rank),
    });
    let place = (source.index(0, m), source.index(1, n));
    source.non_finite().map_or(a.clone(), |value| a.with(place, value))
}

/// Declares `a` and `b`, where `b` has NaN below its first `equations` rows. If some of its rows
/// are left holding a residual, only `b` is scaled.
fn arguments(
    case: &Case,
    equations: usize,
    factors: crate::problem::Degree,
    a: impl Fn(Source) -> Mat + Send + Sync + 'static,
) -> Vec<Argument> {
    let [m, n, r] = case.size;
    let a = Argument::output(case, "a", 0, a).with_any_rows();
    let b = Argument::output(case, "b", 1, move |s| {
        s.uniform(m.max(n), r).map(move |i, _, z| if i < equations { z } else { f64::NAN.into() })
    });
    match equations == m.min(n) {
        true => vec![
            a.scaling(LINEAR).output_scaling(factors),
            b.scaling(LINEAR).output_scaling(UNSCALED),
        ],
        false => vec![a, b.scaling(LINEAR)],
    }
}

/// The column of a tall matrix, or the row of a wide one, that is zero.
fn zero_line(source: Source, [m, n, _]: [usize; 3]) -> Option<usize> {
    (source.has(Data::Singular) && m.min(n) > 0).then(|| source.index(0, m.min(n)))
}

fn of_full_rank(case: &Case) -> Problem {
    let size @ [m, n, _] = case.size;
    let equations = if transpose(case) == Transpose::No { m } else { n };
    Problem::new(arguments(case, equations, if m < n { OF_LQ } else { OF_QR }, move |s| {
        let zero = zero_line(s, size);
        let is_zero = move |i, j| zero == Some(if m < n { i } else { j });
        let a = repeating(s, [m, n], m.min(n));
        a.map(move |i, j, z| if is_zero(i, j) { 0.0.into() } else { z })
    }))
}

fn call_gels<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, b] = unpack(&mut stage.slots);
    lapack::gels::<T>(queue, transpose(case), a.view_mut()?, b.view_mut()?, &mut stage.status)
}

/// A mixed batch has no gels, so it calls geqrf and then geqrs.
fn call_mixed<T: Field>(queue: &Queue, _: &Case, stage: &mut MixedStage) -> Result<()> {
    let [a, b] = unpack(&mut stage.operands);
    let tau = stage.tau.as_mut().expect("the declaration asks for `tau`");
    mixed::geqrf::<T>(queue, a.view_mut()?, tau.view_mut()?)?;
    mixed::geqrs::<T>(queue, a.view()?, tau.view()?, b.view_mut()?)
}

/// Restricts a case to what [`call_mixed`] takes, which has no status and no transposition.
fn tall_and_of_full_rank(case: Case) -> Case {
    let [m, n, k] = case.size;
    let data = if case.data == Data::Singular { Data::Random } else { case.data };
    Case { size: [m.max(n), m.min(n), k], option: 0, data, ..case }
}

fn verify_gels(answer: &Answer) -> Outcome<Accuracy> {
    let ([a, b], case, failure) = (answer.before(), answer.case, answer.failure);
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let zero = zero_line(Source::new(case, "a", answer.member), case.size);
    ensure!(failure == zero, "the status reports pivot {failure:?}, but {zero:?} is zero");
    if zero.is_some() {
        return Ok(Accuracy::UNSPECIFIED);
    }
    let a = match transpose(case) {
        Transpose::No => a.clone(),
        Transpose::Yes => a.transpose(),
        Transpose::Adjoint => a.adjoint(),
    };
    check_solution(answer, &a, b, a.rows.min(a.cols))
}

pub fn rank(source: Source, [m, n, _]: [usize; 3]) -> usize {
    if source.is_of(Data::Singular) { source.index(2, m.min(n) + 1) } else { m.min(n) }
}

fn of_any_rank(case: &Case) -> Problem {
    let size @ [m, n, _] = case.size;
    let mut arguments = arguments(case, m, OF_LQ, move |s| repeating(s, [m, n], rank(s, size)));
    if tolerance::<f64>(case).is_none() {
        // What is left of the matrix has been equilibrated.
        arguments[0].degrees[1] = UNSCALED;
    }
    Problem { arguments, indices: Indices::Ranks(m.min(n)) }
}

/// Rounding may reach the usual tolerance of a very small matrix.
fn tolerance<R: Scalar>(case: &Case) -> Option<R> {
    (case.data == Data::Singular).then(|| R::from_c64(1e-3.into()))
}

fn call_gelsd<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, b, s] = unpack(&mut stage.slots);
    let ranks = stage.ranks.as_mut().expect("it was asked for");
    let (a, b, s) = (a.view_mut()?, b.view_mut()?, s.view_mut()?);
    lapack::gelsd::<T>(queue, a, b, s, tolerance(case), ranks, &mut stage.status)
}

fn call_gelsy<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, b] = unpack(&mut stage.slots);
    let ranks = stage.ranks.as_mut().expect("it was asked for");
    let pivoting = ColumnPivoting::default().with_classical(case.choose(&[false, true]));
    let (a, b) = (a.view_mut()?, b.view_mut()?);
    lapack::gelsy::<T>(queue, a, b, tolerance(case), &mut stage.pivots, ranks, pivoting)
}

fn verify_gelsy(answer: &Answer) -> Outcome<Accuracy> {
    let [a, b] = [0, 1].map(|index| &answer.before[index]);
    let case = answer.case;
    let found = answer.indices[0];
    if answer.has_non_finite(a) {
        let x = answer.outputs[1].values.leading(a.cols, b.cols);
        ensure!(found <= a.rows.min(a.cols), "the rank is {found}");
        ensure!(b.cols == 0 || !x.is_finite(), "NaN or an infinity left a finite solution");
        return Ok(Accuracy::UNSPECIFIED);
    }
    let rank = rank(Source::new(case, "a", answer.member), case.size);
    ensure!(found == rank, "the rank is {rank}, not {found}");
    check_solution(answer, a, b, rank)
}

fn check_solution(answer: &Answer, a: &Mat, b: &Mat, rank: usize) -> Outcome<Accuracy> {
    let size @ [m, n] = [a.rows, a.cols];
    let probes = probes(answer, b.cols, m * n);
    let (b, output) = (b.leading(m, b.cols), &answer.outputs[1].values);
    let b = probed(&b, &probes);
    let x = probed(&output.leading(n, output.cols), &probes);
    let first = x.clone();
    let repeated = x.map(move |i, j, _| match rank {
        0 => 0.0.into(),
        _ => first.at(i % rank, j) * sign(i, rank),
    });
    let scale = x.frobenius() + b.frobenius() / (n.max(m) as f64).sqrt();
    let null_part = Residual { error: x.minus(&repeated).frobenius(), size: scale };
    let smallest = check_small(answer, "X in the null space", null_part, size)?;
    // Aᴴ (B − A X) = 0
    let (residual, norm) = (b.minus(&a.times_in_threads(&x)), a.frobenius());
    let norm = norm / (rank.max(1) as f64).sqrt();
    let gradient = a.adjoint().times_in_threads(&residual).frobenius();
    let terms = norm * (b.frobenius() + norm * x.frobenius());
    let normal = Residual { error: gradient, size: terms };
    let nearest = check_small(answer, "the normal equations", normal, size)?;
    if rank == n && m > n {
        let whole = probed(output, &probes);
        let under = whole.map(move |i, _, z| if i < n { 0.0.into() } else { z }).frobenius();
        let error = Residual { error: (under - residual.frobenius()).abs(), size: b.frobenius() };
        check_small(answer, "the residual's norm", error, size)?;
    }
    Ok(smallest.and(nearest))
}
