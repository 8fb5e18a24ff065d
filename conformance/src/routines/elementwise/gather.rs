//! gather and scatter, which copy from and to selected rows or columns.

use tessal_core::{Queue, Result, Scalar, blas, c64};

use crate::Outcome;
use crate::case::Case;
use crate::data::Source;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, Indices, LINEAR, Problem};
use crate::routines::{BLAS_DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, shuffled, unpack};

/// What gather and scatter share. The sizes are the number of selected rows or columns, their
/// length, and the number that are not selected.
const SELECTED: Routine = Routine {
    dimensions: &["rows", "columns"],
    flops: |_| 0.0,
    traffic: |[m, n, _]| 2.0 * m * n,
    fixed,
    for_workload: |case| Case { size: [case.size[0], case.size[1], 0], ..case },
    ops: &["gather"],
    ..BLAS_DEFAULTS
};

pub static GATHER: Routine = Routine {
    name: "gather",
    problem: |case| {
        let ([len, _, rest], (part, whole)) = (case.size, sizes(case));
        let from = Argument::input(case, "from", 0, move |s| s.with_non_finite(whole.0, whole.1));
        let to = Argument::output(case, "to", 1, move |s| s.uniform(part.0, part.1));
        problem(case, [from.with_any_rows(), to.unread_if(true)], &|s, i| s.index(i, len + rest))
    },
    call: dispatch!(call_gather for every scalar),
    verify: |answer| {
        let from = by_rows(answer.case, &answer.before[0]);
        check_rows(answer, &|i, j| from.at(answer.indices[i], j))
    },
    ..SELECTED
};

pub static SCATTER: Routine = Routine {
    name: "scatter",
    problem: |case| {
        let ([len, _, rest], (part, whole)) = (case.size, sizes(case));
        let from = Argument::input(case, "from", 0, move |s| s.with_non_finite(part.0, part.1));
        let to = Argument::output(case, "to", 1, move |s| s.uniform(whole.0, whole.1));
        let index = |s: Source, i| shuffled(i + s.index(0, len + rest), len + rest);
        problem(case, [from, to.with_any_rows()], &index)
    },
    call: dispatch!(call_scatter for every scalar),
    verify: |answer| {
        let [from, to] = answer.before().each_ref().map(|a| by_rows(answer.case, a));
        let mut sources = vec![None; to.rows];
        answer.indices.iter().enumerate().for_each(|(i, &row)| sources[row] = Some(i));
        check_rows(answer, &|i, j| sources[i].map_or(to.at(i, j), |i| from.at(i, j)))
    },
    ..SELECTED
};

fn selects_rows(case: &Case) -> bool {
    case.choose(&[true, false])
}

/// Returns the size of the selected part, and that of the whole matrix.
fn sizes(case: &Case) -> ((usize, usize), (usize, usize)) {
    let [len, n, rest] = case.size;
    if selects_rows(case) { ((len, n), (len + rest, n)) } else { ((n, len), (n, len + rest)) }
}

fn problem(
    case: &Case,
    arguments: [Argument; 2],
    index: &dyn Fn(Source, usize) -> usize,
) -> Problem {
    let len = case.size[0];
    let count = case.choose(&[case.batch, case.batch, case.batch.min(1)]);
    let sources = (0..case.batch).map(|member| Source::new(case, "selection", member % count));
    let indices = sources.flat_map(|source| (0..len).map(move |i| index(source, i))).collect();
    let indices = Indices::Selection { len, count, indices };
    Problem { indices, ..Problem::new(arguments.map(|argument| argument.scaling(LINEAR))) }
}

const DECLARED: &str = "a gather declares its selection";

fn call_gather<T: Scalar>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [from, to] = unpack(&mut stage.slots);
    let gather = if selects_rows(case) { blas::gather_rows } else { blas::gather_cols };
    gather(queue, from.view::<T>()?, stage.selection.as_ref().expect(DECLARED), to.view_mut()?)
}

fn call_scatter<T: Scalar>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [from, to] = unpack(&mut stage.slots);
    let scatter = if selects_rows(case) { blas::scatter_rows } else { blas::scatter_cols };
    scatter(queue, from.view::<T>()?, stage.selection.as_ref().expect(DECLARED), to.view_mut()?)
}

/// Returns the matrix with what is selected as its rows.
fn by_rows(case: &Case, a: &Mat) -> Mat {
    if selects_rows(case) { a.clone() } else { a.transpose() }
}

fn check_rows(
    answer: &Answer,
    expected: &(dyn Fn(usize, usize) -> c64 + Sync),
) -> Outcome<Accuracy> {
    let rows = selects_rows(answer.case);
    answer.outputs[0].check_equal(&|i, j| if rows { expected(i, j) } else { expected(j, i) })
}

fn fixed() -> Vec<Group> {
    let large = [([520, 260, 7], 0), ([70_000, 2, 5], 1), ([2, 70_000, 1], 0)];
    let large = large.map(|(size, option)| Case { option, ..Case::new(size).placed(Place::ODD) });
    vec![
        Group::standard("large", large).sampled(),
        Group::many_members(Case::new([2, 1, 1])).sampled(),
    ]
}
