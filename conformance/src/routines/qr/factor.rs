//! `A = Q R`, `A = L Q` and `A = Q L`.

use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Uplo, lapack, mixed};

use super::{LQ, QL, QR, Residual, check_small, mirrored, mirrored_tau, probed, probes};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat, Reflectors};
use crate::problem::{Answer, Argument, Degree, LINEAR, Problem, UNSCALED};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Stage, unpack};
use crate::workload::mixed::{MixedSizes, MixedStage};

pub static GEQRF: Routine = Routine {
    mixed_sizes: Some(MixedSizes::new(dispatch!(call_mixed))),
    fixed,
    ops: &["geqrf"],
    cases: DEFAULTS.cases,
    looks_ahead: true,
    ..routine::<QR>("geqrf")
};
pub static GELQF: Routine = routine::<LQ>("gelqf");
pub static GEQLF: Routine = routine::<QL>("geqlf");

/// geqrf and then orgqr, on no more columns than rows.
pub static FORMED_QR: Routine = Routine {
    flops: |[m, n, _]| 4.0 * m.min(n).powi(2) * (m - m.min(n) / 3.0),
    problem: |case| {
        let [m, n, k] = case.size;
        let mut problem = problem::<QR>(&Case { size: [m, n.min(m), k], ..*case });
        problem.arguments[0] =
            problem.arguments[0].clone().output_scaling(UNSCALED).with_any_rows();
        problem
    },
    call: dispatch!(call_and_form),
    verify: verify_formed,
    fixed: Vec::new,
    cases: 4,
    largest: 65,
    ..routine::<QR>("qr")
};

pub(super) const fn routine<const KIND: u8>(name: &'static str) -> Routine {
    Routine {
        name,
        dimensions: &["rows", "columns"],
        flops: |[m, n, _]| 2.0 * m.min(n).powi(2) * (m.max(n) - m.min(n) / 3.0),
        traffic: |[m, n, _]| 2.0 * m * n,
        problem: problem::<KIND>,
        call: dispatch!(call::<KIND>),
        verify: verify::<KIND>,
        fixed: || {
            let sizes = [[1100, 70, 0], [70, 1100, 0], [300, 300, 0]];
            vec![Group::standard("large", sizes.map(Case::new)).sampled()]
        },
        cases: 12,
        ..DEFAULTS
    }
}

/// The degree of QR factors: `R` scales with the matrix, and the reflectors do not.
pub(super) const OF_QR: Degree = |i, j| if i <= j { 2 } else { 0 };
pub(super) const OF_LQ: Degree = |i, j| OF_QR(j, i);

pub(super) fn matrix(source: Source, data: Data, m: usize, n: usize) -> Mat {
    let a = source.with_non_finite(m, n);
    match data {
        Data::Clear => source.dominant(m, n),
        // Rows that differ in size by up to 2¹⁵, and columns that are all nearly the first.
        Data::IllConditioned => a.map(move |i, _, z| {
            (z / 1024.0 + source.at(i, 0)) / f64::from(1 << source.index(i, 16))
        }),
        Data::Singular if source.has(data) => {
            let [zero, copy] = [0, 1].map(|draw| source.index(draw, n));
            a.map(move |i, j, z| match j {
                _ if j == zero => 0.0.into(),
                _ if j == copy => source.at(i, 0),
                _ => z,
            })
        }
        _ => a,
    }
}

/// Declares a `tau` that is only written.
pub fn new_tau(case: &Case) -> Argument {
    let k = case.size[0].min(case.size[1]);
    Argument::output(case, "tau", 1, move |s| s.uniform(k, 1)).unread_if(true)
}

fn problem<const KIND: u8>(case: &Case) -> Problem {
    let ([m, n, _], data) = (case.size, case.data);
    let (rows, cols) = if KIND == LQ { (n, m) } else { (m, n) };
    let a = Argument::output(case, "a", 0, move |s| mirrored(KIND, &matrix(s, data, rows, cols)));
    let a = match KIND {
        QR => a.scaling(LINEAR).output_scaling(OF_QR),
        LQ => a.scaling(LINEAR).output_scaling(OF_LQ),
        _ if m == n => a.scaling(LINEAR).output_scaling(OF_LQ),
        // Where `L` begins depends on the shape, which a degree cannot know.
        _ => a.scaling(UNSCALED),
    };
    Problem::new([a, new_tau(case)])
}

fn call<T: Field, const KIND: u8>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, tau] = unpack(&mut stage.slots);
    let factor = [lapack::geqrf::<T>, lapack::gelqf, lapack::geqlf][usize::from(KIND)];
    factor(queue, a.view_mut()?, tau.view_mut()?)
}

fn call_mixed<T: Field>(queue: &Queue, _: &Case, stage: &mut MixedStage) -> Result<()> {
    let [a, tau] = unpack(&mut stage.operands);
    mixed::geqrf::<T>(queue, a.view_mut()?, tau.view_mut()?)
}

fn call_and_form<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    call::<T, QR>(queue, case, stage)?;
    let [a, tau] = unpack(&mut stage.slots);
    lapack::orgqr::<T>(queue, a.view_mut()?, tau.view()?)
}

/// Checks that `Q` has orthonormal columns, and that `A` is `Q` times the upper triangle of `Qᴴ A`.
fn verify_formed(answer: &Answer) -> Outcome<Accuracy> {
    let ([a, _], q) = (answer.before(), answer.output());
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let size = [a.rows, a.cols];
    let x = Source::new(answer.case, "probe", answer.member).uniform(a.cols, 1);
    let defect = Residual {
        error: q.adjoint().times(&q.times(&x)).minus(&x).frobenius(),
        size: x.frobenius(),
    };
    let mut accuracy = check_small(answer, "Qᴴ Q - I", defect, size)?;
    // A benchmark affords a few leading blocks of columns.
    for j in (1..=a.cols).filter(|j| !answer.is_workload || j.is_power_of_two() || *j == a.cols) {
        let q = q.leading(a.rows, j);
        let y = a.leading(a.rows, j).times(&x.leading(j, 1));
        let rest = Residual {
            error: q.times(&q.adjoint().times(&y)).minus(&y).frobenius(),
            size: a.frobenius(),
        };
        accuracy = accuracy.and(check_small(answer, "A - Q R", rest, size)?);
    }
    Ok(accuracy)
}

fn verify<const KIND: u8>(answer: &Answer) -> Outcome<Accuracy> {
    let ([a, _], tau) = (answer.before(), &answer.outputs[1].values);
    if answer.has_non_finite(a) {
        return answer.check_propagated();
    }
    let [a, qr] = [a, answer.output()].map(|matrix| mirrored(KIND, matrix));
    let accuracy = check_factors(answer, &a, &qr, &mirrored_tau(KIND, tau))?;
    Ok(match answer.case.data {
        Data::Clear => answer.well_conditioned(accuracy, a.rows.min(a.cols), &qr),
        _ => accuracy,
    })
}

/// Holds factors in the storage of geqrf to `A = Q R`, with a unitary `Q` and a real diagonal.
pub(super) fn check_factors(answer: &Answer, a: &Mat, qr: &Mat, tau: &Mat) -> Outcome<Accuracy> {
    let (q, size) = (Reflectors::new(qr, tau), [a.rows, a.cols]);
    for j in 0..tau.rows {
        ensure!(qr.at(j, j).im == 0.0, "element {j} of the diagonal is {}", qr.at(j, j));
    }
    let defect = Residual { error: q.worst_defect(), size: 1.0 };
    let unitary = check_small(answer, "a reflector's defect", defect, size)?;
    let probes = probes(answer, a.cols, a.rows * tau.rows);
    let r = qr.expanded(Structure::Triangular(Uplo::Upper));
    let product = q.times(false, &probed(&r, &probes));
    let a = probed(a, &probes);
    let residual = Residual { error: product.minus(&a).frobenius(), size: a.frobenius() };
    Ok(unitary.and(check_small(answer, "A - Q R", residual, size)?))
}

fn fixed() -> Vec<Group> {
    let of = |data, m, n| Case { data, ..Case::new([m, n, 0]) };
    let once = |data, m, n| Case { repeats: 0, ..of(data, m, n) };
    vec![
        Group::quick(
            "nothing to reduce",
            [
                of(Data::Random, 5, 4)
                    .with_known_output(&[("a", |_, _, _, _| 0.0)], |_, _, _, _| 0.0),
                of(Data::Random, 5, 4).with_known_output(
                    &[("a", |_, _, i, j| if i <= j { -3.0 } else { 0.0 })],
                    |_, _, i, j| if i <= j { -3.0 } else { 0.0 },
                ),
            ],
        ),
        Group::quick("taller than a block", [once(Data::Random, 300, 5)]),
        Group::standard(
            "tall",
            [
                Case { batch: 2, ..of(Data::Clear, 1025, 33) },
                Case { batch: 40, ..once(Data::Random, 700, 9) },
                of(Data::IllConditioned, 5000, 130).placed(Place::ODD),
                once(Data::Random, 20_000, 70).placed(Place::ROWS),
            ],
        ),
        Group::standard("very tall", [once(Data::IllConditioned, 70_000, 40)]).sampled(),
        Group::standard(
            "tall with a zero column or NaN",
            [once(Data::Singular, 5000, 40), once(Data::Nan, 5000, 40)],
        ),
        Group::standard(
            "large",
            [
                of(Data::Clear, 520, 520).placed(Place::ODD),
                once(Data::Singular, 300, 600).placed(Place::ROWS),
            ],
        ),
        Group::hybrid([
            of(Data::Clear, 200, 150),
            of(Data::Singular, 100, 150).placed(Place::ROWS),
        ]),
        Group::thorough("larger", [of(Data::Random, 2100, 2100), of(Data::Clear, 200_000, 130)]),
        Group::many_members(of(Data::Singular, 3, 2)),
    ]
}
