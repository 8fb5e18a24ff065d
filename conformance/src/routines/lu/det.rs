//! The determinant, its sign and its logarithm.
//!
//! The matrix is a lower triangle with its rows shuffled, so its determinant can be read off at any
//! size. The factorization of a full matrix has its checks in `getrf.rs`.

use tessal_core::linalg::{self, Determinant};
use tessal_core::{Field, Queue, Result, c64};

use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat, THRESHOLD, max_or_nan};
use crate::problem::{Answer, Argument, Problem};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Stage, unpack};

pub static DET: Routine = Routine {
    name: "det",
    dimensions: &["order"],
    flops: |[n, ..]| 2.0 * n * n * n / 3.0,
    traffic: |[n, ..]| n * n,
    problem,
    call: dispatch!(call),
    verify,
    fixed,
    ops: &["determinant"],
    cases: 16,
    largest: 129,
    ..DEFAULTS
};

fn matrix(source: Source, n: usize) -> Mat {
    if source.non_finite().is_some() {
        return source.with_non_finite(n, n);
    }
    let zero = source.has(Data::Singular).then(|| source.index(0, n));
    let is_graded = source.is_of(Data::IllConditioned);
    let triangle = source.dominant(n, n).banded([n, 0]).map(move |_, j, z| match j {
        _ if Some(j) == zero => 0.0.into(),
        // The product of the first half overflows, and the second half brings it back.
        _ if is_graded => z * 2f64.powi(100 * (n - 1).cmp(&(2 * j)) as i32),
        _ => z / 2.0,
    });
    // Row i is row n − 1 − i of the triangle, rotated.
    let shift = source.index(1, n);
    Mat::new(n, n, move |i, j| triangle.at((n + shift - i) % n, j))
}

fn problem(case: &Case) -> Problem {
    let n = case.size[0];
    let number = |name| Argument::output(case, name, 1, |s| s.uniform(1, 1)).unread_if(true);
    let a = Argument::input(case, "a", 0, move |s| matrix(s, n));
    Problem::new([a, number("value"), number("sign"), Argument::measure(case, "ln_abs")])
}

fn call<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, value, sign, ln_abs] = unpack(&mut stage.slots);
    let (value, sign, ln_abs) = (value.view_mut()?, sign.view_mut()?, ln_abs.view_mut()?);
    linalg::det::<T>(queue, a.view()?, Determinant { value, sign, ln_abs })
}

/// Returns the sign and the logarithm of the determinant of a lower triangle whose rows are
/// shuffled, unless it is singular.
fn determinant(a: &Mat) -> Option<(c64, f64)> {
    let last_column = |i| (0..a.cols).rfind(|&j| a.at(i, j) != c64::ZERO);
    let mut columns: Vec<usize> = (0..a.rows).map(last_column).collect::<Option<_>>()?;
    let (mut sign, mut ln_abs) = (c64::ONE, 0.0);
    for pivot in columns.iter().enumerate().map(|(i, &j)| a.at(i, j)) {
        (sign, ln_abs) = (sign * pivot.unscale(pivot.norm()), ln_abs + pivot.norm().ln());
    }
    for i in 0..a.rows {
        while columns[i] != i {
            let other = columns[i];
            if columns[other] == other {
                return None;
            }
            columns.swap(i, other);
            sign = -sign;
        }
    }
    Some((sign, ln_abs))
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let (a, case) = (&answer.before[0], answer.case);
    let found = [0, 1, 2].map(|output| answer.outputs[output].values.at(0, 0));
    if answer.has_non_finite(a) {
        ensure!(
            !found[0].is_finite() && !found[2].is_finite(),
            "NaN or an infinity gives {found:?}"
        );
        return Ok(Accuracy::UNSPECIFIED);
    }
    let Some((sign, ln_abs)) = determinant(a) else {
        let expected = [0.0, 0.0, f64::NEG_INFINITY].map(c64::from);
        ensure!(found == expected, "a singular matrix gives {found:?}");
        return Ok(Accuracy::EXACT);
    };
    // The oracle's sum of logarithms is no more exact than its largest part.
    let parts: f64 = (0..a.rows)
        .map(|j| (0..a.rows).map(|i| a.at(i, j).norm()).fold(0.0, f64::max).ln().abs())
        .sum();
    let unit = THRESHOLD * (a.rows + 1) as f64 * case.epsilon() / 2.0 + 4.0 * parts * f64::EPSILON;
    let mut error = max_or_nan(
        (found[1] - sign).norm() / unit,
        (found[2].re - ln_abs).abs() / (unit + 2.0 * case.epsilon() * ln_abs.abs()),
    );
    // The largest number is four times the reciprocal of the smallest normal one.
    let ln_largest = 4f64.ln() - case.smallest_normal().ln();
    if ln_abs < ln_largest - 1.0 {
        error = max_or_nan(error, (found[0].unscale(ln_abs.exp()) - sign).norm() / unit);
    }
    let must_overflow = ln_abs > ln_largest + 1.0;
    ensure!(
        error <= 1.0 && !(must_overflow && found[0].is_finite()),
        "the value, sign and logarithm are {found:?}, but the last two must be {sign} and {ln_abs}"
    );
    Ok(Accuracy { error, max_distance: None })
}

fn fixed() -> Vec<Group> {
    let of = |data, n| Case { data, repeats: 0, ..Case::new([n, 0, 0]) };
    vec![
        Group::quick("partial products that overflow", [of(Data::IllConditioned, 5)]),
        // Above 64 rows, the threads of a block share a member.
        Group::standard(
            "long diagonals",
            [Data::IllConditioned, Data::Singular, Data::Nan]
                .map(|data| Case { batch: 2, ..of(data, 70) }),
        ),
        Group::standard("large", [of(Data::Random, 520)]).sampled(),
        Group::many_members(of(Data::Singular, 2)).sampled(),
    ]
}
