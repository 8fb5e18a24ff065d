//! `A X = B`, `Aᵀ X = B` and `Aᴴ X = B`, where `P A = L U`.

use tessal_core::lapack::{self, Transpose};
use tessal_core::{Field, Queue, Result, mixed};

use super::getrf::{FACTORS, factors};
use crate::Outcome;
use crate::case::Case;
use crate::data::Source;
use crate::oracle::{Accuracy, Equation, Mat};
use crate::problem::{Answer, Argument, Indices, LINEAR, Problem, UNSCALED};
use crate::routines::{DEFAULTS, Group, Routine, identity};
use crate::stage::{Stage, unpack};
use crate::workload::mixed::{MixedSizes, MixedStage};

pub static GETRS: Routine = Routine {
    name: "getrs",
    dimensions: &["order", "right-hand sides"],
    flops: |[n, r, _]| 2.0 * n * n * r,
    traffic: |[n, r, _]| n * n + 2.0 * n * r,
    problem,
    call: dispatch!(call),
    mixed_sizes: Some(MixedSizes::new(dispatch!(call_mixed))),
    verify,
    fixed,
    ops: &["swap_rows"],
    ..DEFAULTS
};

pub fn transpose(case: &Case) -> Transpose {
    case.choose(&[Transpose::No, Transpose::Yes, Transpose::Adjoint])
}

/// Makes random pivots for the call to read, for the case's first size.
pub fn pivots(case: &Case) -> Indices {
    let n = case.size[0];
    // Imported pivots may point to any row, where those of getrf never point upwards.
    let pivot = |source: Source, i| match case.unit {
        _ if case.known.is_some() => i,
        true => source.index(i, n),
        false => i + source.index(i, n - i),
    };
    let sources = (0..case.batch).map(|member| Source::new(case, "pivots", member));
    let rows = sources.flat_map(|source| (0..n).map(move |i| pivot(source, i))).collect();
    Indices::Pivots(n, rows)
}

fn problem(case: &Case) -> Problem {
    let [n, r, _] = case.size;
    let arguments = vec![
        Argument::input(case, "lu", 0, move |s| s.dominant(n, n)).scaling(FACTORS),
        Argument::output(case, "b", 1, move |s| s.with_non_finite(n, r))
            .scaling(LINEAR)
            .output_scaling(UNSCALED),
    ];
    Problem { arguments, indices: pivots(case) }
}

fn call<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [lu, b] = unpack(&mut stage.slots);
    lapack::getrs::<T>(queue, transpose(case), lu.view()?, &stage.pivots, b.view_mut()?)
}

fn call_mixed<T: Field>(queue: &Queue, case: &Case, stage: &mut MixedStage) -> Result<()> {
    let (operands, pivots, _) = stage.with_pivots();
    let [lu, b] = unpack(operands);
    mixed::getrs::<T>(queue, transpose(case), lu.view()?, pivots, b.view_mut()?)
}

pub fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let [lu, b] = answer.before();
    let x = answer.output();
    let pivots = answer.indices;
    if answer.has_non_finite(b) {
        return answer.check_propagated();
    }
    let [l, u] = factors(lu);
    // Uᵀ Lᵀ P X = B
    let flipped = |flip: fn(&Mat) -> Mat| {
        Equation::new(&[flip(&u), flip(&l), x.interchanged(pivots)], b.clone())
    };
    let equation = match transpose(answer.case) {
        Transpose::No => Equation::new(&[l.clone(), u.clone(), x.clone()], b.interchanged(pivots)),
        Transpose::Yes => flipped(Mat::transpose),
        Transpose::Adjoint => flipped(Mat::adjoint),
    };
    Ok(answer.well_conditioned(equation.check_ratio(answer, lu.rows)?, lu.rows, x))
}

fn fixed() -> Vec<Group> {
    let halves = |size| {
        Case::new(size).with_known_output(
            &[
                ("lu", |_, _, i, j| 2.0 * identity(i, j)),
                ("b", |_, member, i, j| (member + i + 3 * j) as f64),
            ],
            |_, member, i, j| (member + i + 3 * j) as f64 / 2.0,
        )
    };
    vec![
        Group::standard(
            "large",
            [Case::new([1030, 1, 0]), Case { option: 2, ..Case::new([520, 70, 0]) }],
        ),
        Group::standard(
            "many right-hand sides",
            [
                Case { batch: 2, ..halves([4, 1025, 0]) },
                Case { batch: 2, ..Case::new([17, 1025, 0]) },
                Case::new([3, 70_000, 0]),
            ],
        ),
        Group::many_members(Case::new([2, 1, 0])),
        Group::standard(
            "65,536 halvings",
            [Case { batch: 65_536, repeats: 0, ..halves([2, 1, 0]) }],
        ),
    ]
}
