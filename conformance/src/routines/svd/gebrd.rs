//! `A = Q B Pᴴ`, where `B` is bidiagonal, and the forming of `Q` and `P` and products with them.

use crate::Outcome;
use crate::case::Case;
use crate::oracle::Accuracy;
use crate::problem::{Answer, Argument, Degree, LINEAR, Problem};
use crate::routines::Routine;
use crate::routines::eigen::reductions::{SYTRD, verify};
use crate::routines::eigen::shared::{banded, degree, general, reals, unread};
use crate::routines::eigen::unitary::{BIDIAGONAL, ReflectorLayout, forming, multiplying};
use crate::stage::{Stage, unpack};
use tessal_core::lapack::{self, BidiagonalFactor};
use tessal_core::{Field, Queue, Result};

pub static GEBRD: Routine = Routine {
    name: "gebrd",
    dimensions: &["rows", "columns"],
    flops: |[m, n, _]| 4.0 * m.min(n).powi(2) * (m.max(n) - m.min(n) / 3.0),
    traffic: |[m, n, _]| 2.0 * m * n,
    problem: |case| {
        let [m, n, _] = case.size;
        let data = case.data;
        let k = case.size[0].min(case.size[1]);
        let kept: Degree = match m < n {
            true => |i, j| 2 * i32::from(i == j || i == j + 1),
            false => |i, j| 2 * i32::from(i == j || j == i + 1),
        };
        let a = Argument::output(case, "a", 0, move |s| general(s, data, m, n))
            .scaling(degree(case, LINEAR))
            .output_scaling(degree(case, kept));
        let [of_q, of_p] = ["tauq", "taup"].map(|name| unread(case, name, 2, [k, 1]));
        Problem::new([a, reals(case, "d", k), reals(case, "e", k.saturating_sub(1)), of_q, of_p])
    },
    call: dispatch!(gebrd),
    verify: verify_gebrd,
    ..SYTRD
};

fn gebrd<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [a, d, e, of_q, of_p] = unpack(&mut stage.slots);
    lapack::gebrd::<T>(
        queue,
        a.view_mut()?,
        d.view_mut()?,
        e.view_mut()?,
        of_q.view_mut()?,
        of_p.view_mut()?,
    )
}

fn verify_gebrd(answer: &Answer) -> Outcome<Accuracy> {
    let [d, e, of_q, of_p] = [1, 2, 3, 4].map(|index| &answer.outputs[index].values);
    let [m, n, _] = answer.case.size;
    let q = ReflectorLayout::new(BIDIAGONAL, answer.case, [m, n], BidiagonalFactor::Q);
    let p = ReflectorLayout::new(BIDIAGONAL, answer.case, [n, m], BidiagonalFactor::P);
    let beside = if m < n { [Some(e), None] } else { [None, Some(e)] };
    verify(answer, &banded(d, beside, [m, n]), [(q, of_q), (p, of_p)])
}

pub static ORGBR: Routine =
    Routine { dimensions: &["length", "other"], ..forming::<BIDIAGONAL>("orgbr") };

pub static ORMBR: Routine = Routine { cases: 14, ..multiplying::<BIDIAGONAL>("ormbr") };
