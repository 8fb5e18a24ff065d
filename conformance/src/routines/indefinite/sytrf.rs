//! `P A Pᵀ = L D Lᴴ`, with the pivots of Bunch and Kaufman.

use tessal_core::lapack::{self, BlockPivot};
use tessal_core::{Field, Queue, Result, Uplo};

use super::{
    FACTORIZATION, factorizations, first_zero_row, interchanged, is_hermitian, is_in_pair, mirror,
    stored_factors, to_factor, unit_lower, zero_line,
};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Equation, Mat};
use crate::problem::{Answer, Indices, LINEAR, Problem, block_pivot};
use crate::routines::{COMPLEX, Group, Routine};
use crate::stage::{Stage, unpack};

pub static SYTRF: Routine = Routine {
    name: "sytrf",
    problem: problem::<false>,
    call: dispatch!(call),
    verify: verify::<false>,
    fixed,
    ops: &["sytrf"],
    ..FACTORIZATION
};

pub static HETRF: Routine = Routine {
    name: "hetrf",
    precisions: COMPLEX,
    problem: problem::<true>,
    verify: verify::<true>,
    ops: &[],
    ..SYTRF
};

/// Bunch and Kaufman's threshold, `(1 + √17) / 8`.
const ALPHA: f64 = 0.640_388_203_202_207_6;

fn problem<const HERMITIAN: bool>(case: &Case) -> Problem {
    let a = match to_factor::<HERMITIAN>(case) {
        // D scales with the matrix, and only here is its shape known beforehand.
        a if case.data == Data::Clear => {
            a.scaling(LINEAR).output_scaling(|i, j| if i == j || is_in_pair(i, j) { 2 } else { 0 })
        }
        a => a,
    };
    Problem { indices: Indices::NewBlockPivots(case.size[0]), ..Problem::new([a]) }
}

fn call<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a] = unpack(&mut stage.slots);
    let factor = if is_hermitian(a) { lapack::hetrf::<T> } else { lapack::sytrf::<T> };
    factor(queue, a.triangle_mut()?, &mut stage.block_pivots, &mut stage.status)
}

/// Maps an index to the step at which it is factored, or back. An upper triangle is factored from
/// its end.
fn step_order(uplo: Uplo, n: usize, index: usize) -> usize {
    if uplo == Uplo::Lower { index } else { n - 1 - index }
}

/// Returns a matrix with its rows in the order of [`step_order`].
pub(super) fn rows_in_step_order(uplo: Uplo, a: &Mat) -> Mat {
    let a = a.clone();
    Mat::new(a.rows, a.cols, move |i, j| a.at(step_order(uplo, a.rows, i), j))
}

fn in_step_order(uplo: Uplo, a: &Mat) -> Mat {
    rows_in_step_order(uplo, &rows_in_step_order(uplo, a).transpose()).transpose()
}

/// The factors that LAPACK's storage stands for, with the indices of an upper triangle reversed.
pub(super) struct Factors {
    /// The interchanges of `P`.
    pub rows: Vec<usize>,
    pub l: Mat,
    pub d: Mat,
    /// The first row and the order of each block of `D`.
    pub blocks: Vec<(usize, usize)>,
}

impl Factors {
    pub fn new(uplo: Uplo, stored: &Mat, pivots: &[usize]) -> Outcome<Self> {
        let (n, stored) = (stored.rows, in_step_order(uplo, stored));
        let pivot = |k| block_pivot(pivots[step_order(uplo, n, k)]);
        // `ends[k]` is the row after the block that holds row `k`.
        let mut rows = Vec::from_iter(0..n);
        let mut blocks = Vec::new();
        let mut ends = Vec::new();
        while ends.len() < n {
            let k = ends.len();
            let (order, row) = match pivot(k) {
                BlockPivot::Single(row) => (1, row),
                BlockPivot::Double(row) => (2, row),
            };
            let last = k + order - 1;
            let valid =
                last < n && pivot(last) == pivot(k) && row < n && step_order(uplo, n, row) >= last;
            ensure!(valid, "pivot {} is {:?}", step_order(uplo, n, k), pivot(k));
            rows[last] = step_order(uplo, n, row);
            blocks.push((k, order));
            ends.resize(last + 1, last + 1);
        }
        // Where each row of each column of L is stored, before the later interchanges.
        let mut places = vec![Vec::new(); n];
        let mut from = Vec::from_iter(0..n as u32);
        let mut at = Vec::from_iter(0..n);
        for &(k, order) in blocks.iter().rev() {
            let last = k + order - 1;
            places[k..=last].fill(from[last + 1..].to_vec());
            from.swap(at[last], at[rows[last]]);
            at.swap(last, rows[last]);
        }
        let same_block = ends.clone();
        let d =
            stored.map(move |i, j, z| if same_block[i] == same_block[j] { z } else { 0.0.into() });
        let l = Mat::new(n, n, move |i, j| match i.checked_sub(ends[j]) {
            Some(below) => stored.at(places[j][below] as usize, j),
            None => 0.0.into(),
        });
        Ok(Self { rows, l: unit_lower(&l), d: d.banded([1, 1]), blocks })
    }
}

fn verify<const HERMITIAN: bool>(answer: &Answer) -> Outcome<Accuracy> {
    let [a] = answer.before();
    let Answer { case, indices: pivots, failure, .. } = answer;
    let (n, uplo) = (a.rows, case.uplo);
    let Factors { rows, l, d, blocks } = Factors::new(uplo, &answer.expanded(), pivots)?;
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let stored = stored_factors::<HERMITIAN>(answer, n)?;
    let zero = first_zero_row(&d).map(|k| step_order(uplo, n, k));
    ensure!(
        *failure == zero,
        "the status reports pivot {failure:?}, but the first zero is {zero:?}"
    );
    let line = zero_line(Source::new(case, "a", answer.member), n);
    ensure!(line.is_none() || zero.is_some(), "no pivot is zero, but row {line:?} is");
    // A benchmark's peer may have another rule, as cuSOLVER has for an upper triangle.
    for (k, _) in blocks.into_iter().filter(|block| block.1 == 2 && !answer.is_workload) {
        let [first, below, second] =
            [(k, k), (k + 1, k), (k + 1, k + 1)].map(|(i, j)| d.at(i, j).abs1());
        let limit = ALPHA * below * (1.0 + 8.0 * case.epsilon());
        let needed = first <= limit && first * second <= limit * limit;
        ensure!(needed, "the 2 × 2 block at step {k} has a diagonal that would have served");
    }
    let right = interchanged(&in_step_order(uplo, a), &rows);
    let accuracy =
        Equation::new(&[l.clone(), d, mirror::<HERMITIAN>(&l)], right).check_ratio(answer, n)?;
    Ok(if case.data == Data::Clear {
        answer.well_conditioned(accuracy, n, &stored)
    } else {
        accuracy
    })
}

/// Adds each of the pivoting rule's four outcomes at the first step, with factors that are exact.
fn fixed() -> Vec<Group> {
    /// For each outcome, a lower triangle by columns, and what it becomes.
    const KNOWN: [[[f64; 6]; 2]; 4] = [
        // The diagonal is large enough for its column.
        [[4.0, 6.0, 2.0, 1.0, 1.0, 2.0], [4.0, 1.5, 0.5, -8.0, 0.25, 1.5]],
        // It is not, but the rival's row is much larger still.
        [[1.0, 2.0, 0.0, 20.0, 8.0, 1.0], [1.0, 2.0, 0.0, 16.0, 0.5, -3.0]],
        // The rival's diagonal takes its place.
        [[0.0, 1.0, 2.0, 5.0, 2.0, 4.0], [4.0, 0.5, 0.5, 4.0, 0.0, -1.0]],
        // Neither will do.
        [[0.0, 1.0, 2.0, 5.0, 1.0, 0.0], [0.0, 2.0, 0.5, 0.0, 0.5, 4.0]],
    ];
    fn element(case: &Case, which: usize, i: usize, j: usize) -> f64 {
        let [i, j] = [i, j].map(|index| step_order(case.uplo, 3, index));
        KNOWN[case.option][which][i.max(j) + [0, 2, 3][i.min(j)]]
    }
    let known = |(option, uplo)| {
        Case { option, uplo, repeats: 0, ..Case::new([3, 0, 0]) }
            .with_known_output(&[("a", |case, _, i, j| element(case, 0, i, j))], |case, _, i, j| {
                element(case, 1, i, j)
            })
    };
    let all = (0..4).flat_map(|option| [(option, Uplo::Lower), (option, Uplo::Upper)]);
    Group::quick("each kind of pivot", all.map(known)).and(factorizations())
}
