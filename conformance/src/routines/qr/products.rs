//! Forming `Q`, and multiplying by it.

use tessal_core::blas::Side;
use tessal_core::lapack::{self, Transpose};
use tessal_core::{Field, Queue, Result, c64};

use super::{LQ, QL, QR, Residual, check_small, mirrored, mirrored_tau, probed, probes};
use crate::Outcome;
use crate::case::Case;
use crate::data::Source;
use crate::oracle::{Accuracy, Mat, Reflectors};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::{DEFAULTS, Group, Routine, identity, side};
use crate::stage::{Place, Stage, unpack};

pub static ORGQR: Routine = forming::<QR>("orgqr");
pub static ORGLQ: Routine = forming::<LQ>("orglq");
pub static ORGQL: Routine = forming::<QL>("orgql");
pub static ORMQR: Routine = Routine { cases: 24, ..multiplying::<QR>("ormqr") };
pub static ORMLQ: Routine = multiplying::<LQ>("ormlq");
pub static ORMQL: Routine = multiplying::<QL>("ormql");

const fn forming<const KIND: u8>(name: &'static str) -> Routine {
    Routine {
        name,
        dimensions: &["length", "vectors", "reflectors"],
        flops: |[m, n, k]| {
            let (n, k) = (n.min(m), k.min(n).min(m));
            4.0 * m * n * k - 2.0 * (m + n) * k * k + 4.0 / 3.0 * k.powi(3)
        },
        traffic: |[m, n, k]| m * (n.min(m) + k.min(n).min(m)),
        problem: to_form::<KIND>,
        call: dispatch!(form::<KIND>),
        verify: verify_formed::<KIND>,
        fixed: || {
            let large = [Case::new([520, 300, 270]).placed(Place::ODD), Case::new([5000, 40, 40])];
            vec![
                Group::standard("large", large).sampled(),
                Group::many_members(Case::new([3, 2, 2])).sampled(),
            ]
        },
        cases: 12,
        ..DEFAULTS
    }
}

const fn multiplying<const KIND: u8>(name: &'static str) -> Routine {
    Routine {
        dimensions: &["rows", "columns", "reflectors"],
        flops: |[m, n, k]| 2.0 * n * k.min(m) * (2.0 * m - k.min(m)),
        traffic: |[m, n, k]| 2.0 * m * n + k.min(m) * (m - k.min(m) / 2.0),
        problem: to_multiply::<KIND>,
        call: dispatch!(multiply::<KIND>),
        verify: verify_product::<KIND>,
        fixed: || {
            let every = (0..6).map(|option| Case { option, ..Case::new([7, 6, 5]) });
            let large = [0, 5].map(|option| Case { option, ..Case::new([520, 300, 270]) });
            vec![
                Group::quick("every side and transpose", every),
                Group::standard("large", large).sampled(),
                Group::many_members(Case::new([3, 1, 2])).sampled(),
            ]
        },
        ..forming::<KIND>(name)
    }
}

/// Makes `k` Householder vectors of length `m` in `n` columns, with NaN wherever nothing is stored.
/// Each tail has length one, so that `tau` can be made without it.
fn vectors(source: Source, [m, n, k]: [usize; 3]) -> Mat {
    source.uniform(m, n).map(move |i, j, z| match i > j && j < k {
        true => unit(z) / ((m - j - 1) as f64).sqrt(),
        false => f64::NAN.into(),
    })
}

/// Returns a number of modulus one in the direction of `z`.
pub fn unit(z: c64) -> c64 {
    if z == 0.0.into() { 1.0.into() } else { z / z.norm() }
}

/// Declares the `tau` that makes unitary reflectors of [`vectors`]. Some of its elements are zero.
fn tau(case: &Case, kind: u8, m: usize, k: usize) -> Argument {
    Argument::input(case, "tau", 1, move |s| {
        let squares = move |j| if j + 1 == m { 1.0 } else { 2.0 };
        mirrored_tau(kind, &s.uniform(k, 1).map(move |j, _, z| (unit(z + 0.5) + 1.0) / squares(j)))
    })
}

fn to_form<const KIND: u8>(case: &Case) -> Problem {
    let [m, n, k] = case.size;
    let size = [m, n.min(m), k.min(n).min(m)];
    let a = Argument::output(case, "a", 0, move |s| mirrored(KIND, &vectors(s, size)));
    Problem::new([a.with_any_rows(), tau(case, KIND, m, size[2])])
}

fn form<T: Field, const KIND: u8>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, tau] = unpack(&mut stage.slots);
    let form = [lapack::orgqr::<T>, lapack::orglq, lapack::orgql][usize::from(KIND)];
    form(queue, a.view_mut()?, tau.view()?)
}

fn verify_formed<const KIND: u8>(answer: &Answer) -> Outcome<Accuracy> {
    let ([v, tau], q) = (answer.before(), mirrored(KIND, answer.output()));
    let reflectors = Reflectors::new(&mirrored(KIND, v), &mirrored_tau(KIND, tau));
    let leading = Mat::new(q.rows, q.cols, |i, j| identity(i, j).into());
    check_product(answer, &reflectors, false, &leading, &q)
}

fn transpose(case: &Case) -> Transpose {
    case.choose(&[Transpose::No, Transpose::Adjoint, Transpose::Yes])
}

fn to_multiply<const KIND: u8>(case: &Case) -> Problem {
    let [m, n, k] = case.size;
    let (order, left) = if side(case) == Side::Left { (m, true) } else { (n, false) };
    let size = [order, k.min(order), k.min(order)];
    let v = Argument::input(case, "v", 0, move |s| mirrored(KIND, &vectors(s, size)));
    let c = Argument::output(case, "c", 2, move |s| s.with_non_finite(m, n)).scaling(LINEAR);
    Problem::new([v, tau(case, KIND, order, size[2]), if left { c } else { c.with_any_rows() }])
}

fn multiply<T: Field, const KIND: u8>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [v, tau, c] = unpack(&mut stage.slots);
    let multiply = [lapack::ormqr::<T>, lapack::ormlq, lapack::ormql][usize::from(KIND)];
    multiply(queue, side(case), transpose(case), v.view()?, tau.view()?, c.view_mut()?)
}

fn verify_product<const KIND: u8>(answer: &Answer) -> Outcome<Accuracy> {
    let ([v, tau, c], case) = (answer.before(), answer.case);
    if answer.has_non_finite(c) {
        return answer.check_propagated();
    }
    let right = side(case) == Side::Right;
    let [c, product] = [c, answer.output()].map(|c| {
        // C Qᵀ is the conjugate of conj(C) Qᴴ, which is the adjoint of a product from the left.
        let c = if transpose(case) == Transpose::Yes { c.adjoint().transpose() } else { c.clone() };
        let c = if right { c.adjoint() } else { c };
        if KIND == QL { c.reversed() } else { c }
    });
    let adjoint = (transpose(case) != Transpose::No) ^ right ^ (KIND == LQ);
    let reflectors = Reflectors::new(&mirrored(KIND, v), &mirrored_tau(KIND, tau));
    check_product(answer, &reflectors, adjoint, &c, &product)
}

fn check_product(
    answer: &Answer,
    q: &Reflectors,
    adjoint: bool,
    c: &Mat,
    product: &Mat,
) -> Outcome<Accuracy> {
    let probes = probes(answer, c.cols, c.rows * q.count());
    let expected = q.times(adjoint, &probed(c, &probes));
    let error = Residual {
        error: expected.minus(&probed(product, &probes)).frobenius(),
        size: expected.frobenius(),
    };
    let accuracy = check_small(answer, "the product's error", error, [c.rows, q.count()])?;
    Ok(answer.well_conditioned(accuracy, c.rows, product))
}
