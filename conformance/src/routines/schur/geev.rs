//! `A V = V Λ` and `Uᴴ A = Λ Uᴴ`, and the steps before and after the Schur form.

use tessal_core::blas::Side;
use tessal_core::lapack::{self, Balance};
use tessal_core::{Field, Queue, Result, c64};

use super::shared::{eigenvalues_of, unpacked, unsymmetric, values};
use crate::Outcome;
use crate::case::{Blocks, Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat, THRESHOLD};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::eigen::shared::{
    banded, check_same, check_status, degree, overwritten_input, product, sample, unread,
};
use crate::routines::{DEFAULTS, Group, Routine, identity};
use crate::stage::{Place, Stage, unpack};

/// It finds the right vectors, the left ones, or both.
pub static GEEV: Routine = Routine {
    name: "geev",
    dimensions: &["order"],
    flops: |[n, ..]| 26.33 * n * n * n,
    traffic: |[n, ..]| 2.0 * n * n,
    for_workload: |case| Case { unit: true, ..case },
    problem: |case| {
        let vectors =
            sides(case).iter().map(|&side| unread(case, name_of(side), 2, [case.size[0]; 2]));
        Problem::new(Vec::from_iter([matrix(case), values(case)].into_iter().chain(vectors)))
    },
    call: dispatch!(geev),
    verify: verify_geev,
    fixed: || {
        let large = |n, option| Case { option, repeats: 0, ..Case::new([n, 0, 0]) };
        let hard = Case { batch: 8, data: Data::IllConditioned, ..large(140, 2) };
        vec![
            Group::standard("large", [large(64, 0), large(170, 2).placed(Place::ODD)]).sampled(),
            Group::thorough("65,537 members", [Case { batch: 65_537, ..large(3, 0) }]),
            Group::thorough(
                "larger",
                [hard, Case { data: Data::Singular, ..hard }, large(1100, 0)],
            ),
        ]
    },
    ops: &["small_schur", "normalize_vectors"],
    for_each_kernel: Some(|effort| {
        let orders = [6, 16, 11, 2].into_iter().take(effort.pick(1, 3, 4));
        orders.map(|n| Case { batch: 2, ..Case::new([n, 0, 0]) }).collect()
    }),
    cases: 16,
    largest: 33,
    waits: true,
    ..DEFAULTS
};

pub static GEEV_VALUES: Routine = Routine {
    name: "geev-values",
    flops: |[n, ..]| 10.0 * n * n * n,
    traffic: |[n, ..]| n * n,
    problem: |case| Problem::new([matrix(case), values(case)]),
    fixed: || {
        let in_windows =
            Case { blocks: Some(Blocks::new(7, 7)), repeats: 0, ..Case::new([60, 0, 0]) };
        vec![Group::standard("large", [in_windows]).sampled()]
    },
    ops: &[],
    cases: 6,
    ..GEEV
};

pub static TREVC: Routine = Routine {
    name: "trevc",
    dimensions: &["order"],
    flops: |[n, ..]| 4.0 / 3.0 * n * n * n,
    traffic: |[n, ..]| 2.5 * n * n,
    problem: |case| {
        let (n, data, is_complex) = (case.size[0], case.data, case.precision.is_complex());
        let t = Argument::input(case, "t", 0, move |s| schur_form(s, data, n, is_complex));
        Problem::new([t, identity_output(case)])
    },
    call: dispatch!(trevc),
    verify: verify_trevc,
    fixed: || {
        let hard =
            Case { batch: 2, data: Data::IllConditioned, repeats: 0, ..Case::new([150, 0, 0]) };
        vec![Group::standard("large", [hard, Case { unit: true, ..hard }]).sampled()]
    },
    ops: &["trevc"],
    cases: 12,
    largest: 40,
    ..DEFAULTS
};

/// It balances a matrix whose rows are in many units, and gives `gebak` the identity.
pub static GEBAL: Routine = Routine {
    name: "gebal",
    dimensions: &["order"],
    flops: |[n, ..]| 4.0 * n * n,
    traffic: |[n, ..]| 4.0 * n * n,
    problem: |case| {
        let (n, data) = (case.size[0], case.data);
        let a = Argument::output(case, "a", 0, move |s| {
            let unit = move |i| s.index(4 + i, 21) as i32;
            unsymmetric(s, data, n).map(move |i, j, z| z * 2f64.powi(unit(i) - unit(j)))
        });
        Problem::new([a.scaling(degree(case, LINEAR)), identity_output(case)])
    },
    call: dispatch!(gebal),
    verify: verify_gebal,
    ops: &["gebal"],
    cases: 10,
    largest: 40,
    ..DEFAULTS
};

fn matrix(case: &Case) -> Argument {
    let (n, data) = (case.size[0], case.data);
    overwritten_input(case, move |s| unsymmetric(s, data, n))
}

fn identity_output(case: &Case) -> Argument {
    let n = case.size[0];
    Argument::output(case, "v", 1, move |_| Mat::new(n, n, |i, j| identity(i, j).into()))
}

fn sides(case: &Case) -> &'static [Side] {
    case.choose(&[&[Side::Right][..], &[Side::Left], &[Side::Left, Side::Right]])
}

fn name_of(side: Side) -> &'static str {
    if side == Side::Left { "left" } else { "right" }
}

fn side(case: &Case) -> Side {
    if case.unit { Side::Left } else { Side::Right }
}

fn job(case: &Case) -> Balance {
    case.choose(&[Balance::Both, Balance::Permute, Balance::Scale])
}

/// Makes a Schur form. If it is to be ill conditioned it has only a few eigenvalues, so that its vectors
/// would overflow unless they were scaled on the way.
fn schur_form(source: Source, data: Data, n: usize, is_complex: bool) -> Mat {
    let starts_block = move |i: usize| {
        !is_complex && i + 1 < n && matches!((i + source.index(0, 7)) % 7, 0 | 2 | 5)
    };
    let period = if data == Data::IllConditioned { 7 } else { usize::MAX };
    Mat::new(n, n, move |i, j| {
        let first = if i > 0 && starts_block(i - 1) { i - 1 } else { i };
        match (starts_block(first) && (first..first + 2).contains(&j), i.cmp(&j)) {
            (_, std::cmp::Ordering::Equal) => source.at(first % period, 0),
            (true, _) => {
                (source.at(i % period, 1).re.abs() + 0.125).copysign(j as f64 - i as f64).into()
            }
            (false, order) => source.at(i, j) * f64::from(order.is_lt()),
        }
    })
}

fn geev<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let ([a, values], vectors) = stage.slots.split_first_chunk_mut().expect("there are values");
    let [mut left, mut right] = [None, None];
    for (&side, slot) in sides(case).iter().zip(vectors) {
        *(if side == Side::Left { &mut left } else { &mut right }) = Some(slot.view_mut()?);
    }
    lapack::geev::<T>(queue, a.view()?, values.view_mut()?, left, right, &mut stage.status)
}

fn trevc<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [t, v] = unpack(&mut stage.slots);
    lapack::trevc::<T>(queue, side(case), t.view()?, v.view_mut()?)
}

fn gebal<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, v] = unpack(&mut stage.slots);
    // `gebak` would refuse a wrong `v` only after `gebal` had written.
    v.view::<T>()?.check_size("v", queue, case.size[0], case.size[0])?;
    let balancing = lapack::gebal::<T>(queue, a.view_mut()?, job(case))?;
    lapack::gebak::<T>(queue, &balancing, side(case), v.view_mut()?)?;
    // It is an output, and freeing one may wait.
    stage.prepared = Some(Box::new(balancing));
    Ok(())
}

/// Holds packed vectors to `A V = V Λ` or `Aᴴ V = V Λᴴ`, and each to a size of one by some `measure`.
fn check_vectors(
    answer: &Answer,
    side: Side,
    [a, values, packed]: [&Mat; 3],
    measure: fn(&[c64]) -> f64,
) -> Outcome<Accuracy> {
    let (n, v) = (a.rows, unpacked(answer, packed, values)?);
    for j in 0..n {
        let size = measure(&v.column(j));
        ensure!(
            (size - 1.0).abs() <= THRESHOLD * answer.case.epsilon(),
            "vector {j} has the size {size}"
        );
    }
    let diagonal = banded(values, [None; 2], [n; 2]);
    let (a, diagonal) =
        if side == Side::Left { (a.adjoint(), diagonal.adjoint()) } else { (a.clone(), diagonal) };
    let x = sample(answer, n, n * n);
    let size = a.frobenius() * v.frobenius() * x.frobenius() / n.max(1) as f64;
    check_same(answer, "A V - V Λ", [&product(&[&a, &v], &x), &product(&[&v, &diagonal], &x)], size)
}

fn verify_geev(answer: &Answer) -> Outcome<Accuracy> {
    let (a, mut outputs) = (&answer.before[0], answer.outputs.iter().map(|output| &output.values));
    let values = outputs.nth(answer.case.unit.into()).expect("there are values");
    if !check_status(answer, &[a], values)? {
        return Ok(Accuracy::UNSPECIFIED);
    }
    // The traces of A and of its square are sums of the values, however ill conditioned each is.
    let (list, norm) = (values.column(0), a.frobenius());
    let traces = [
        (0..a.rows).map(|i| a.at(i, i)).sum(),
        a.positions().map(|(i, j)| a.at(i, j) * a.at(j, i)).sum(),
    ];
    let sums = [list.iter().sum(), list.iter().map(|value| value * value).sum()];
    let mut accuracy = Accuracy::UNSPECIFIED;
    for (power, size) in [norm * (a.rows as f64).sqrt(), norm * norm].into_iter().enumerate() {
        let both = [traces[power], sums[power]].map(|sum| Mat::constant(1, 1, sum));
        accuracy = accuracy.and(check_same(answer, "a trace", both.each_ref(), size)?);
    }
    // A vector's length counts only if an element that is about the largest is real.
    let length = |v: &[c64]| {
        let most = |real_only: bool| {
            v.iter().filter(|z| !real_only || z.im == 0.0).fold(0.0, |most, z| z.norm().max(most))
        };
        v.iter().map(c64::norm_sqr).sum::<f64>().sqrt()
            * f64::from(most(true) >= 0.999 * most(false))
    };
    for (&side, vectors) in sides(answer.case).iter().zip(outputs) {
        accuracy = accuracy.and(check_vectors(answer, side, [a, values, vectors], length)?);
    }
    Ok(accuracy)
}

fn verify_trevc(answer: &Answer) -> Outcome<Accuracy> {
    let t = &answer.before[0];
    let largest = |v: &[c64]| v.iter().fold(0.0, |most, z| z.l1_norm().max(most));
    let accuracy = check_vectors(
        answer,
        side(answer.case),
        [t, &eigenvalues_of(t), answer.output()],
        largest,
    )?;
    Ok(accuracy.and(Accuracy::UNSPECIFIED))
}

fn verify_gebal(answer: &Answer) -> Outcome<Accuracy> {
    let (a, b, v) = (&answer.before[0], answer.output(), &answer.outputs[1].values);
    let (n, job) = (a.rows, job(answer.case));
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    // Column j of V has one element, which is D(j) or its inverse, in the row that row j of B came from.
    let mut from = Vec::new();
    for j in 0..n {
        let rows = Vec::from_iter((0..n).filter(|&i| v.at(i, j) != c64::ZERO));
        ensure!(
            rows.len() == 1 && from.iter().all(|&(row, _)| row != rows[0]),
            "V is no scaled permutation"
        );
        let factor = v.at(rows[0], j).re.powi(if answer.case.unit { -1 } else { 1 });
        ensure!(job != Balance::Scale || rows[0] == j, "it permuted");
        ensure!(job != Balance::Permute || factor == 1.0, "it scaled");
        from.push((rows[0], factor));
    }
    answer.outputs[0].check_equal(&|i, j| a.at(from[i].0, from[j].0) * (from[j].1 / from[i].1))?;

    // The isolated rows must all be at the ends, and the others balanced.
    let mut active = 0..n;
    let is_free = |active: &std::ops::Range<usize>, i: usize, b: &Mat| {
        active.clone().all(|j| j == i || b.at(i, j) == c64::ZERO)
    };
    while job != Balance::Scale && active.len() > 1 && is_free(&active, active.end - 1, b) {
        active.end -= 1;
    }
    while job != Balance::Scale
        && active.len() > 1
        && is_free(&active, active.start, &b.transpose())
    {
        active.start += 1;
    }
    for i in active.clone().filter(|_| active.len() > 1) {
        let lines = [b.clone(), b.transpose()];
        let is_isolated = lines.iter().any(|b| is_free(&active, i, b));
        ensure!(job == Balance::Scale || !is_isolated, "row {i} could be isolated");
        let [row, column] = lines.map(|b| b.block(i..i + 1, active.clone()).frobenius());
        let is_even = row.max(column) <= 2.5 * row.min(column) || row.min(column) == 0.0;
        ensure!(
            job == Balance::Permute || is_even,
            "row {i} has the norm {row}, and its column {column}"
        );
    }
    Ok(Accuracy::UNSPECIFIED)
}
