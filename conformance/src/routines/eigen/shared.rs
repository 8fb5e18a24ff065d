//! The matrices, arguments and tests that the eigensolvers and the SVD share.

use tessal_core::lapack::Stages;

use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat, THRESHOLD};
use crate::problem::{Answer, Argument, Degree, LINEAR, UNSCALED};
use crate::routines::identity;
use crate::routines::qr::{Residual, check_small, probes};

/// The largest order whose values are held to those of the oracle.
pub const LARGEST_KNOWN: usize = 70;

/// Returns the `usual` degree, unless the matrix is graded or of low rank. Such a matrix gives
/// numbers so small that scaling it would underflow.
pub fn degree(case: &Case, usual: Degree) -> Degree {
    if matches!(case.data, Data::IllConditioned | Data::Singular) { UNSCALED } else { usual }
}

/// Declares an input that a peer would overwrite. In a `unit` case it counts as an output, which a
/// workload restores before each call.
pub fn overwritten_input(
    case: &Case,
    values: impl Fn(Source) -> Mat + Send + Sync + 'static,
) -> Argument {
    if case.unit {
        Argument::output(case, "a", 0, values)
    } else {
        Argument::input(case, "a", 0, values)
    }
    .scaling(degree(case, LINEAR))
}

/// Declares an output that is only written.
pub fn unread(case: &Case, name: &'static str, place: usize, [rows, cols]: [usize; 2]) -> Argument {
    Argument::output(case, name, place, move |s| s.uniform(rows, cols)).unread_if(true)
}

/// Declares an output that is a column of reals, and scales with the matrix.
pub fn reals(case: &Case, name: &'static str, len: usize) -> Argument {
    unread(case, name, 1, [len, 1]).real().scaling(degree(case, LINEAR))
}

/// The last `N` outputs, which follow any [`overwritten_input`] input.
pub fn last<'a, const N: usize>(answer: &'a Answer) -> [&'a Mat; N] {
    std::array::from_fn(|index| &answer.outputs[answer.outputs.len() - N + index].values)
}

pub fn stages(case: &Case) -> Option<Stages> {
    case.choose(&[None, Some(Stages::One), Some(Stages::Two)])
}

/// Makes a matrix of the kind that the case asks for. Some members have rank one, rank zero, or
/// only a few diagonal elements.
pub fn general(source: Source, data: Data, m: usize, n: usize) -> Mat {
    let (a, kind) = (source.with_non_finite(m, n), source.index(2, 4));
    let falling = move |i: usize| 0.5f64.powi((40 * i / m.max(n)) as i32);
    match data {
        Data::Clear => source.dominant(m, n),
        Data::IllConditioned if kind < 2 => a.map(move |i, j, z| z * falling(i) * falling(j)),
        // Wilkinson's matrices of order 7, loosely joined, whose values lie in tight clusters.
        Data::IllConditioned => a.map(move |i, j, _| match i.abs_diff(j) {
            0 => ((i % 7).abs_diff(3) as f64).into(),
            1 => if i.max(j) % 7 == 0 { 1e-6 } else { 1.0 }.into(),
            _ => 0.0.into(),
        }),
        Data::Singular if source.has(data) => a.map(move |i, j, z| match kind {
            0 => 1.0.into(),
            1 => 0.0.into(),
            2 => z * f64::from(i == j && i % (1 + m / 6) == 0),
            _ => source.at(i % 3, j % 3),
        }),
        _ => a,
    }
}

/// Makes a Hermitian matrix from the lower triangle of a [`general`] one.
pub fn hermitian(source: Source, data: Data, n: usize) -> Mat {
    let a = general(source, data, n, n);
    let place = [0, 1].map(|draw| source.index(draw, n));
    let place = (place[0].max(place[1]), place[0].min(place[1]));
    let a = source.non_finite().map_or(a.clone(), |value| a.with(place, value));
    Mat::new(n, n, move |i, j| if i >= j { a.at(i, j) } else { a.at(j, i).conj() })
}

/// Declares the diagonal `d` and the off-diagonal `e`.
pub fn diagonals(case: &Case) -> [Argument; 2] {
    let (n, data) = (case.size[0], case.data);
    [("d", 0), ("e", 1)].map(|(name, below)| {
        let values = move |source: Source| {
            let (a, len) = (general(source, data, n, n), n.saturating_sub(below));
            let a = Mat::new(len, 1, move |i, _| a.at(i + below, i).re.into());
            source.non_finite().map_or(a.clone(), |value| a.with((source.index(0, len), 0), value))
        };
        Argument::input(case, name, 0, values).real().scaling(degree(case, LINEAR))
    })
}

/// Makes an `m × n` matrix from its diagonal, and any diagonals below and above it.
pub fn banded(d: &Mat, [below, above]: [Option<&Mat>; 2], [m, n]: [usize; 2]) -> Mat {
    let (d, below, above) = (d.clone(), below.cloned(), above.cloned());
    let at = |line: Option<&Mat>, i| {
        line.filter(|line| i < line.rows).map_or(0.0.into(), |x| x.at(i, 0))
    };
    let a = Mat::new(m, n, move |i, j| match i.cmp(&j) {
        std::cmp::Ordering::Equal => at(Some(&d), i),
        std::cmp::Ordering::Greater => at(below.as_ref(), j),
        std::cmp::Ordering::Less => at(above.as_ref(), i),
    });
    a.banded([1, 1])
}

/// Returns the columns by which an equation is multiplied for its test: the identity, or one random
/// vector if each of the `cols` columns takes too much `work`.
pub fn sample(answer: &Answer, cols: usize, work: usize) -> Mat {
    probes(answer, cols, 8 * work).unwrap_or(Mat::new(cols, cols, |i, j| identity(i, j).into()))
}

/// Returns `F₁ ⋯ Fₙ X`.
pub fn product(factors: &[&Mat], x: &Mat) -> Mat {
    factors.iter().rev().fold(x.clone(), |x, factor| factor.times_in_threads(&x))
}

/// Applies LAPACK's test to the difference of two matrices, relative to a size.
pub fn check_same(answer: &Answer, what: &str, [x, y]: [&Mat; 2], size: f64) -> Outcome<Accuracy> {
    let [m, n, _] = answer.case.size;
    let order = if answer.before[0].cols == n { [m, n] } else { [m; 2] };
    check_small(answer, what, Residual { error: x.minus(y).frobenius(), size }, order)
}

pub fn check_orthonormal(answer: &Answer, what: &str, z: &Mat) -> Outcome<Accuracy> {
    let x = sample(answer, z.cols, z.rows * z.cols);
    check_same(answer, what, [&product(&[&z.adjoint(), z], &x), &x], x.frobenius())
}

/// Checks that the status says whether the inputs are finite, and returns whether they are. If they
/// are not, the values must be NaN.
pub fn check_status(answer: &Answer, inputs: &[&Mat], values: &Mat) -> Outcome<bool> {
    let spoiled = inputs.iter().any(|input| answer.has_non_finite(input));
    ensure!(answer.failure == spoiled.then_some(0), "the status is {:?}", answer.failure);
    ensure!(
        !spoiled || values.column(0).iter().all(|x| x.is_nan()),
        "NaN or an infinity left a value"
    );
    Ok(!spoiled)
}

/// Checks the order of the values, and compares them with any that are `known`. Otherwise they must
/// be all the values of a matrix of this `norm`, and only the sum of their squares is checked.
pub fn check_values(
    answer: &Answer,
    values: &Mat,
    ascend: bool,
    known: Option<&[f64]>,
    norm: f64,
) -> Outcome<Accuracy> {
    let list = Vec::from_iter(values.column(0).iter().map(|value| value.re));
    let is_sorted = list.is_sorted_by(|x, y| if ascend { x <= y } else { x >= y && *y >= 0.0 });
    ensure!(is_sorted, "the values are out of order");
    let expected = match known {
        Some(known) => Mat::from_columns(list.len(), 1, known.iter().map(|&x| x.into()).collect()),
        None => Mat::constant(1, 1, norm.into()),
    };
    let found = known.map_or(Mat::constant(1, 1, values.frobenius().into()), |_| values.clone());
    let accuracy = check_same(answer, "the values", [&found, &expected], norm)?;
    let max_distance =
        THRESHOLD * answer.case.size[0].max(list.len()) as f64 * answer.case.epsilon() * norm;
    Ok(Accuracy { max_distance: (!answer.is_workload).then_some(max_distance), ..accuracy })
}
