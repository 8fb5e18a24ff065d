//! `op(A) X ± X op(B) = scale C`, for `A` and `B` in Schur form.

use tessal_core::lapack::{self, Sylvester, Transpose};
use tessal_core::{Field, Precision, Queue, Result, c64};

use super::expm::typical_gain;
use crate::case::{Blocks, Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Argument, LINEAR, Problem, UNSCALED};
use crate::routines::eigen::shared::{check_same, degree, product, sample};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};
use crate::{Effort, Outcome};

pub static TRSYL: Routine = Routine {
    name: "trsyl",
    dimensions: &["rows", "columns"],
    flops: |[m, n, _]| m * n * (m + n),
    traffic: |[m, n, _]| (m * m + n * n) / 2.0 + 2.0 * m * n,
    problem,
    call: dispatch!(call),
    verify,
    fixed,
    for_each_kernel: Some(for_each_kernel),
    ops: &["trsyl", "schur_step"],
    cases: 24,
    largest: 65,
    ..DEFAULTS
};

/// Returns how `A` and `B` are transposed, and whether the sign is minus.
fn form(case: &Case) -> ([Transpose; 2], bool) {
    let all = [Transpose::No, Transpose::Adjoint, Transpose::Yes];
    ([all[case.option % 3], all[case.option / 3 % 3]], case.option / 9 % 2 == 1)
}

/// A power of two near the largest number.
fn huge(case: &Case) -> f64 {
    2f64.powi(if case.precision.real() == Precision::F64 { 1022 } else { 126 })
}

/// Makes a Schur form whose eigenvalues have real parts near `center`, with NaN where it must not
/// be read. Singular data have `±1` as their first eigenvalue, and ill conditioned data are small.
fn schur_form(source: Source, case: &Case, order: usize, center: f64, first: f64) -> Mat {
    let is_real = !case.precision.is_complex();
    let is_marked = move |k: usize| k > 1 && source.index(k + 2, 2) == 0;
    let joins = move |k: usize| is_real && is_marked(k) && !is_marked(k - 1);
    let factor = if case.data == Data::IllConditioned { 1.0 / 1024.0 } else { 1.0 };
    let element = move |i: usize, j: usize| match source.at(i, j) {
        _ if i > j + usize::from(is_real) => f64::NAN.into(),
        _ if i + j == 0 && source.has(Data::Singular) => first.into(),
        z if i > j => c64::from(if joins(i) { -1.5 - z.re } else { 0.0 }),
        z if i + 1 == j && joins(j) => z + 1.5,
        _ if i == j => source.at(0, i - usize::from(joins(i))) / 2.0 + center,
        z => z / (order as f64).sqrt(),
    };
    Mat::new(order, order, move |i, j| element(i, j) * factor)
}

fn problem(case: &Case) -> Problem {
    let ([m, n, _], copy) = (case.size, *case);
    let sign = if form(case).1 { -1.0 } else { 1.0 };
    // Ill conditioned data have a solution that would overflow in every other member.
    let c = Argument::output(case, "c", 2, move |s| {
        let factor = if s.has(Data::IllConditioned) { huge(&copy) } else { 1.0 };
        s.with_non_finite(m, n).map(move |_, _, z| z * factor)
    });
    let arguments = [
        Argument::input(case, "a", 0, move |s| schur_form(s, &copy, m, 2.5, 1.0)),
        Argument::input(case, "b", 1, move |s| schur_form(s, &copy, n, 2.5 * sign, -sign)),
        c,
    ];
    let [a, b, c] = arguments.map(|argument| argument.scaling(degree(case, LINEAR)));
    Problem::new([a, b, c.output_scaling(UNSCALED), Argument::measure(case, "scale")])
}

fn call<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, b, c, scale] = unpack(&mut stage.slots);
    let ([of_a, of_b], is_difference) = form(case);
    let equation = Sylvester::default().with_transposes(of_a, of_b).with_difference(is_difference);
    let (a, b, c) = (a.view()?, b.view()?, c.view_mut()?);
    lapack::trsyl::<T>(queue, equation, a, b, c, scale.view_mut()?, &mut stage.status)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let ([a, b, c, _], x, case) = (answer.before(), answer.output(), answer.case);
    let (scale, (transposes, is_difference)) = (answer.outputs[1].values.at(0, 0).re, form(case));
    let is_empty = c.rows * c.cols == 0;
    let is_singular = !is_empty && a.at(0, 0).re == 1.0 && b.at(0, 0).re.abs() == 1.0;
    ensure!(answer.failure == is_singular.then_some(0), "the status is {:?}", answer.failure);
    if answer.has_non_finite(c) {
        return answer.check_propagated();
    }
    let overflows = !is_empty && Source::new(case, "c", answer.member).has(Data::IllConditioned);
    ensure!(scale == 1.0 || overflows && 0.0 < scale && scale < 1.0, "the scale is {scale}");

    let [a, b] = [(a, transposes[0]), (b, transposes[1])].map(|(t, transpose)| {
        let t = t.map(|_, _, z| if z.is_nan() { 0.0.into() } else { z });
        match transpose {
            Transpose::No => t,
            Transpose::Yes => t.transpose(),
            Transpose::Adjoint => t.adjoint(),
        }
    });
    let b = if is_difference { b.map(|_, _, z| -z) } else { b };
    let unit = if overflows { 1.0 / huge(case) } else { 1.0 };
    let [x, c] =
        [(x, unit), (c, scale * unit)].map(|(of, factor)| of.map(move |_, _, z| z * factor));
    check_sylvester(answer, [&a, &b], &x, &c)
}

/// Checks the residual of `A X + X B = C`.
pub fn check_sylvester(answer: &Answer, [a, b]: [&Mat; 2], x: &Mat, c: &Mat) -> Outcome<Accuracy> {
    let probes = sample(answer, x.cols, (x.rows + x.cols).pow(2));
    let rest = product(&[c], &probes).minus(&product(&[x, b], &probes));
    let size = (typical_gain(a) + typical_gain(b)) * typical_gain(x) * probes.frobenius();
    check_same(answer, "the residual", [&product(&[a, x], &probes), &rest], size)
}

/// Makes cases for the op that scales, and for the recursion with leaves of one or several tiles.
fn for_each_kernel(effort: Effort) -> Vec<Case> {
    let case = |index: usize| {
        let case = Case {
            data: [Data::IllConditioned, Data::Singular, Data::Random][index % 3],
            option: 7 * index,
            batch: [2, 1, 3][index % 3],
            blocks: [Some(3), Some(40), None, Some(20)][index % 4].map(|leaf| Blocks::new(7, leaf)),
            repeats: 0,
            ..Case::new([[5, 4, 0], [18, 17, 0], [9, 40, 0], [70, 65, 0], [1, 33, 0]][index % 5])
        };
        case.placed([Place::ALIGNED, Place::ROWS, Place::TABLED][index % 3])
    };
    (0..effort.pick(2, 10, 60)).map(case).collect()
}

fn fixed() -> Vec<Group> {
    let of = |data, m, n| Case { data, repeats: 0, ..Case::new([m, n, 0]) };
    let large =
        [Case { option: 4, ..of(Data::Random, 1100, 40) }, of(Data::IllConditioned, 70, 130)];
    vec![Group::standard("large", large), Group::many_members(of(Data::Singular, 3, 1)).sampled()]
}
