//! The modified rotation `H` with `H (x1, y1)ᵀ = (x1', 0)ᵀ` and `Hᵀ D' H = D`.

use tessal_core::{Precision, Queue, Real, Result, blas};

use super::rot::{implied, matrix_of};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, Mat, share};
use crate::problem::{Answer, Argument, Problem};
use crate::routines::{BLAS_DEFAULTS, Group, Routine};
use crate::stage::{Stage, unpack};

pub static ROTMG: Routine = Routine {
    name: "rotmg",
    precisions: &[Precision::F32, Precision::F64],
    dimensions: &["unused"],
    flops: |_| 12.0,
    traffic: |_| 10.0,
    problem,
    call: |queue, case, stage| match case.precision {
        Precision::F32 => call::<f32>(queue, stage),
        _ => call::<f64>(queue, stage),
    },
    verify,
    fixed,
    ops: &["rotmg"],
    ..BLAS_DEFAULTS
};

/// rotmg rescales its weights to lie between this number and its inverse.
const GAMMA_SQUARED: f64 = 4096.0 * 4096.0;
/// What `param` holds before the call.
const UNWRITTEN: f64 = 7.0;

fn problem(case: &Case) -> Problem {
    let data = case.data;
    let weight = |name, place| {
        Argument::output(case, name, place, move |s| {
            let value = match data {
                Data::Integers => s.at(0, 0).re,
                // These weights need rescaling up to twice.
                Data::Clear => s.at(0, 0).re.abs() * 2f64.powi(s.index(0, 111) as i32 - 55),
                _ => s.non_finite().filter(|_| place == 0).unwrap_or(s.at(0, 0).re.abs()),
            };
            Mat::constant(1, 1, value.into())
        })
    };
    Problem::new([
        weight("d1", 0),
        weight("d2", 1),
        Argument::output(case, "x1", 2, |s| s.uniform(1, 1)),
        Argument::input(case, "y1", 0, |s| s.uniform(1, 1)),
        Argument::output(case, "param", 1, |_| Mat::constant(5, 1, UNWRITTEN.into())),
    ])
}

fn call<T: Real>(queue: &Queue, stage: &mut Stage) -> Result<()> {
    let [d1, d2, x1, y1, param] = unpack(&mut stage.slots);
    let (d1, d2, x1) = (d1.view_mut::<T>()?, d2.view_mut()?, x1.view_mut()?);
    blas::rotmg(queue, d1, d2, x1, y1.view()?, param.view_mut()?)
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    if answer.has_non_finite(&answer.before[0]) {
        return answer.check_propagated();
    }
    let [d1, d2, x1, y1] = [0, 1, 2, 3].map(|index| answer.before[index].at(0, 0).re);
    let now @ [e1, e2, r] = [0, 1, 2].map(|index| answer.outputs[index].values.at(0, 0).re);
    let param = &answer.outputs[3].values;
    let flag = param.at(0, 0).re;
    let h = matrix_of(param).map(|row| row.map(|z| z.re));
    let [[h11, h12], [h21, h22]] = h;
    let got = format!("the flag is {flag}, H is {h:?}, and d1, d2 and x1 are {now:?}");
    let untouched = |at: usize| implied(flag)[at].is_none() || param.at(at + 1, 0).re == UNWRITTEN;
    ensure!((0..4).all(untouched), "{got}, but an implied entry was written");

    let (q1, q2) = (d1 * x1 * x1, d2 * y1 * y1);
    if d1 < 0.0 || (q2 < 0.0 && -q2 >= q1) {
        let zeroed = flag == -1.0 && h == [[0.0; 2]; 2] && now == [0.0; 3];
        ensure!(zeroed, "{got}, but a negative weight must zero them all");
        return Ok(Accuracy::EXACT);
    }
    if q2 == 0.0 {
        ensure!(flag == -2.0 && now == [d1, d2, x1], "{got}, but there is nothing to do");
        return Ok(Accuracy::EXACT);
    }
    let within = |bound: f64, d: f64| d == 0.0 || (1.0 / bound..=bound).contains(&d.abs());
    let may_scale = !(within(4096.0, d1) && within(4096.0, d2));
    let near_tie = q1 != q2 && (q1 - q2).abs() < 8.0 * answer.case.epsilon() * q1;
    let expected = f64::from(q1 <= q2.abs());
    ensure!(flag == expected || near_tie || (flag == -1.0 && may_scale), "{got}: a wrong flag");
    ensure!(
        within(1.001 * GAMMA_SQUARED, e1) && within(1.001 * GAMMA_SQUARED, e2),
        "{got}: unscaled"
    );

    let equations = [
        (h11 * x1, h12 * y1, r),
        (h21 * x1, h22 * y1, 0.0),
        (e1 * h11 * h11, e2 * h21 * h21, d1),
        (e1 * h11 * h12, e2 * h21 * h22, 0.0),
        (e1 * h12 * h12, e2 * h22 * h22, d2),
    ];
    equations.into_iter().try_fold(Accuracy::UNSPECIFIED, |all, (x, y, sum)| {
        let limit = 8.0 * answer.case.epsilon() * (x.abs() + y.abs());
        let error = share((x + y - sum).abs(), limit);
        ensure!(error <= 1.0, "{got}, so {x:e} + {y:e} should be {sum:e}");
        Ok(all.and(Accuracy { error, max_distance: None }))
    })
}

fn fixed() -> Vec<Group> {
    let of = |data, batch| Case { data, batch, ..Case::new([1; 3]) };
    vec![
        Group::quick("zeros, ties and signs", [of(Data::Integers, 400)]),
        Group::quick("weights out of range", [of(Data::Clear, 200), of(Data::Infinity, 2)]),
        Group::many_members(of(Data::Random, 1)).sampled(),
    ]
}
