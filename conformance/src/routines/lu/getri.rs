//! `A⁻¹`, from the LU factors of `A`.

use tessal_core::{Field, Queue, Result, lapack};

use super::getrf::{FACTORS, factors};
use super::getrs::pivots;
use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, Equation, Mat};
use crate::problem::{Answer, Argument, INVERSE, Problem};
use crate::routines::{DEFAULTS, Group, Routine, identity};
use crate::stage::{Place, Stage, unpack};

pub static GETRI: Routine = Routine {
    name: "getri",
    dimensions: &["order"],
    flops: |[n, ..]| 4.0 * n * n * n / 3.0,
    traffic: |[n, ..]| 2.0 * n * n,
    problem: |case| {
        let n = case.size[0];
        let lu = Argument::output(case, "lu", 0, move |s| match s.has(Data::Nan) {
            true => s.dominant(n, n).with((s.index(0, n), s.index(1, n)), f64::NAN),
            false => s.dominant(n, n),
        });
        Problem {
            indices: pivots(case),
            ..Problem::new([lu.scaling(FACTORS).output_scaling(INVERSE)])
        }
    },
    call: dispatch!(getri),
    verify: |answer| {
        let ([lu], x) = (answer.before(), answer.output());
        if answer.has_non_finite(lu) {
            return answer.check_propagated();
        }
        // L U X = P
        check(answer, factors(lu), x, identity_like(lu).interchanged(answer.indices))
    },
    fixed,
    cases: 20,
    ..DEFAULTS
};

fn getri<T: Field>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [lu] = unpack(&mut stage.slots);
    lapack::getri::<T>(queue, lu.view_mut()?, &stage.pivots)
}

/// Returns the identity of a matrix's size.
pub fn identity_like(a: &Mat) -> Mat {
    Mat::new(a.rows, a.cols, |i, j| identity(i, j).into())
}

/// Checks that `x` is the inverse of the product of two factors, up to the permutation `right`.
pub fn check(answer: &Answer, [first, second]: [Mat; 2], x: &Mat, right: Mat) -> Outcome<Accuracy> {
    let accuracy = Equation::new(&[first, second, x.clone()], right).check_ratio(answer, x.rows)?;
    Ok(answer.well_conditioned(accuracy, x.rows, x))
}

pub fn fixed() -> Vec<Group> {
    let order = |n, place| Case { repeats: 0, ..Case::new([n, 0, 0]).placed(place) };
    vec![
        Group::standard("large", [order(520, Place::ROWS), order(300, Place::ODD)]).sampled(),
        Group::many_members(Case::new([2, 0, 0])).sampled(),
    ]
}
