//! Sparse Cholesky, LDL and LU: a factorization of values on the device, and a solve with no
//! refinement. Only the first call analyses the pattern and allocates the factors, and so waits.

use std::sync::Arc;

use tessal_core::lapack::Transpose;
use tessal_core::sparse::{Factorization, Ordering, SparseFactors, SquareOptions, Symbolic};
use tessal_core::{Field, Queue, Result, c64};

use super::square_matrix::{Graph, Pattern, Stored};
use crate::Outcome;
use crate::case::{Blocks, Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat, THRESHOLD, max_or_nan, share};
use crate::problem::{Answer, Argument, LINEAR, Problem, UNSCALED};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Stage, shuffled, unpack};

/// The option that asks for the problem that is timed.
const TIMED: usize = usize::MAX;

/// The factorizations, by the index that stands for each as a generic argument.
const KINDS: [Factorization; 3] = [Factorization::Cholesky, Factorization::Ldl, Factorization::Lu];
const CHOLESKY: usize = 0;
const LDL: usize = 1;
const LU: usize = 2;

pub static SPARSE_CHOLESKY: Routine = Routine {
    name: "sparse-cholesky",
    problem: problem::<CHOLESKY>,
    call: dispatch!(call::<CHOLESKY>),
    verify: verify::<CHOLESKY>,
    ..SHARED
};

/// The three factorizations have the same ops, whose kernels have most to do for LDL.
pub static SPARSE_LDL: Routine = Routine {
    name: "sparse-ldl",
    problem: problem::<LDL>,
    call: dispatch!(call::<LDL>),
    verify: verify::<LDL>,
    ops: &[
        "sparse_rows",
        "extend_add",
        "listed_add",
        "front_factor",
        "front_panel",
        "front_update",
        "front_status",
        "front_substitute",
    ],
    for_each_kernel: Some(|effort| {
        // The first reaches every op, with three panels and junctions.
        let all = [of(130, 1, HUB), Case { batch: 2, unit: true, ..of(600, 5, HUB + ADJOINT) }];
        all[..effort.pick(1, 2, 2)].to_vec()
    }),
    ..SHARED
};

pub static SPARSE_LU: Routine = Routine {
    name: "sparse-lu",
    flops: |size| 2.0 * (SHARED.flops)(size),
    traffic: |size| 2.0 * (SHARED.traffic)(size),
    problem: problem::<LU>,
    call: dispatch!(call::<LU>),
    verify: verify::<LU>,
    ..SHARED
};

const SHARED: Routine = Routine {
    dimensions: &["points of a grid"],
    // The counts are those of a grid in the order of nested dissection.
    flops: |[points, ..]| 6.0 * points * points,
    traffic: |[points, ..]| 6.0 * points.powf(4.0 / 3.0),
    for_workload: |case| Case { size: [case.size[0], 1, 1], option: TIMED, ..case },
    fixed: || {
        let wild = |case| Case { data: Data::IllConditioned, unit: true, ..case };
        let large = [
            Case { batch: 3, data: Data::Singular, ..of(600, 1, HUB + TRANSPOSED) },
            wild(of(600, 5, HUB + ADJOINT + UPPER)),
            wild(of(900, 40, PLANE + TRANSPOSED)),
            Case { batch: 2, data: Data::Nan, ..of(400, 1, RANDOM + ADJOINT) },
            Case { repeats: 1, ..of(2000, 1, TIMED) },
        ];
        let blocks = Some(Blocks { hybrid: true, ..Blocks::new(7, 7) });
        let by_gemm = [1, 2].map(|batch| Case { blocks, batch, ..of(400, 1, RANDOM) });
        vec![
            Group::standard("large", large).sampled(),
            Group::standard("products by gemm", by_gemm).sampled(),
            Group::thorough("65,537 members", [Case { batch: 65_537, ..of(3, 1, PLANE) }]),
            Group::thorough("larger", [of(60_000, 1, TIMED), of(100_000, 5, HUB)]),
        ]
    },
    cases: 28,
    waits: true,
    ..DEFAULTS
};

/// Terms of a case's option, which [`Choices::of`] takes apart.
const RANDOM: usize = 0;
const PLANE: usize = 1;
const HUB: usize = 2;
const TRANSPOSED: usize = 3;
const ADJOINT: usize = 6;
const UPPER: usize = 9;

/// The second size up to which a case has one right-hand side. More take other kernels, which the
/// quick cases then need not compile.
const ONE_SIDE: usize = 18;

/// A fixed case of an order, with a number of right-hand sides.
fn of(order: usize, sides: usize, option: usize) -> Case {
    Case { option, repeats: 0, ..Case::new([order, ONE_SIDE - 1 + sides, 1]) }
}

/// What a case's option and second size select.
struct Choices {
    graph: Graph,
    transpose: Transpose,
    stored: Stored,
    ordering: usize,
    sides: usize,
}

impl Choices {
    fn of(case: &Case) -> Self {
        let (option, size) = (if case.option == TIMED { 0 } else { case.option }, case.size[1]);
        let graph = [Graph::Random, Graph::Plane, Graph::Hub][option % 3];
        Self {
            graph: if case.option == TIMED { Graph::Cube } else { graph },
            transpose: [Transpose::No, Transpose::Yes, Transpose::Adjoint][option / 3 % 3],
            stored: [Stored::Lower, Stored::Upper, Stored::Both][option / 9 % 3],
            ordering: option / 27 % 5,
            sides: size.min(1) + size.saturating_sub(ONE_SIDE) % 40,
        }
    }

    fn pattern(&self, case: &Case, kind: usize) -> Pattern {
        Pattern::new(case, KINDS[kind], self.graph, self.stored)
    }
}

fn problem<const KIND: usize>(case: &Case) -> Problem {
    let choices = Choices::of(case);
    let pattern = Arc::new(choices.pattern(case, KIND));
    let units = Arc::new(pattern.units[usize::from(choices.transpose != Transpose::No)].clone());
    let values = Argument::input(case, "values", 0, move |source| {
        let pattern = pattern.clone();
        Mat::new(pattern.len(), 1, move |place, _| pattern.value(source, place))
    });
    let b = Argument::output(case, "b", 1, move |source| {
        let units = units.clone();
        Mat::new(units.len(), choices.sides, move |i, j| source.at(i, j) * units[i])
    });
    Problem::new([values.scaling(LINEAR), b.scaling(LINEAR).output_scaling(UNSCALED)])
}

fn call<T: Field, const KIND: usize>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let choices = Choices::of(case);
    if stage.prepared.is_none() {
        let a = choices.pattern(case, KIND).analysed(case).map(T::from_c64);
        let ordering = match choices.ordering {
            0 => Ordering::Auto,
            1 => Ordering::Amd,
            2 => Ordering::NestedDissection,
            3 => Ordering::Natural,
            _ => Ordering::Given((0..a.rows()).map(|index| shuffled(index, a.rows())).collect()),
        };
        let options = SquareOptions::default().with_ordering(ordering);
        let symbolic = Symbolic::new(queue, &a, KINDS[KIND], &options)?;
        stage.prepared = Some(Box::new(SparseFactors::<T>::new(queue, &symbolic, case.batch)?));
    }
    let factors = stage.prepared.as_mut().and_then(|kept| kept.downcast_mut::<SparseFactors<T>>());
    let (factors, [values, b]) = (factors.expect("they were just made"), unpack(&mut stage.slots));
    factors.refactor(queue, values.view()?, &mut stage.status)?;
    factors.solve(queue, choices.transpose, b.view_mut()?)
}

fn verify<const KIND: usize>(answer: &Answer) -> Outcome<Accuracy> {
    let (case, [values, b], failure) = (answer.case, answer.before(), answer.failure);
    let choices = Choices::of(case);
    let pattern = choices.pattern(case, KIND);
    let (n, entries) = (pattern.order(), pattern.entries(&values.column(0)));
    let member =
        case.places[0].broadcast.then(|| if case.places[0].tabled { answer.member % 2 } else { 0 });
    let source = Source::new(case, "values", member.unwrap_or(answer.member));
    if let Some(zero) = pattern.zero_unknown(source) {
        let expected = Some(if KIND == CHOLESKY { zero } else { 0 });
        ensure!(
            failure == expected,
            "unknown {zero} has no entries, but the status is {failure:?}"
        );
        return Ok(Accuracy::UNSPECIFIED);
    } else if !entries.iter().all(|entry| entry.2.is_finite()) {
        ensure!(failure.is_some(), "NaN or an infinity left no mark in the status");
        return Ok(Accuracy::UNSPECIFIED);
    }
    ensure!(failure.is_none(), "the status of a well conditioned matrix is {failure:?}");
    let units = &pattern.units[usize::from(choices.transpose != Transpose::No)];
    let limit = THRESHOLD * case.epsilon() / 2.0 * (n as f64).sqrt().min(20.0);
    let mut error = 0f64;
    for side in 0..choices.sides {
        let (x, mut residual) = (answer.output().column(side), b.column(side));
        let mut terms = Vec::from_iter(residual.iter().map(|b| b.norm()));
        for &(i, j, a) in &entries {
            let (row, term): (_, c64) = match choices.transpose {
                Transpose::No => (i, a * x[j]),
                Transpose::Yes => (j, a * x[i]),
                Transpose::Adjoint => (j, a.conj() * x[i]),
            };
            (residual[row], terms[row]) = (residual[row] - term, terms[row] + term.norm());
        }
        let largest =
            |of: &dyn Fn(usize) -> f64| (0..n).map(|i| of(i) / units[i]).fold(0.0, max_or_nan);
        let defect = share(largest(&|i| residual[i].norm()), limit * largest(&|i| terms[i]));
        ensure!(
            defect <= 1.0,
            "the residual of right-hand side {side} is {defect:.1e} times its limit"
        );
        error = error.max(defect);
    }
    Ok(Accuracy { error, max_distance: None })
}
