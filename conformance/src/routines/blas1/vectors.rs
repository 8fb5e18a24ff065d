//! What the routines of level 1 share. They take matrices too, and most cases have one column.

use crate::case::{Case, Data};
use crate::data::Source;
use crate::problem::{Argument, LINEAR};
use crate::routines::{BLAS_DEFAULTS, Group, Routine};
use crate::stage::Place;

pub const LEVEL_1: Routine =
    Routine { dimensions: &["length"], fixed, largest: 257, ..BLAS_DEFAULTS };

/// The option that gives a case its second size as columns.
pub const MATRIX: usize = 4;

/// The rows and columns of the operands.
pub fn size(case: &Case) -> (usize, usize) {
    (case.size[0], case.choose(&[1, case.size[1], 1]))
}

/// Declares the operand `x`, which may hold NaN or an infinity.
pub fn x(case: &Case, is_output: bool) -> Argument {
    let (m, n) = size(case);
    let kind = if is_output { Argument::output } else { Argument::input };
    kind(case, "x", 0, move |s: Source| s.with_non_finite(m, n)).scaling(LINEAR)
}

/// Declares the operand `y`, which is finite.
pub fn y(case: &Case, is_output: bool) -> Argument {
    let (m, n) = size(case);
    let kind = if is_output { Argument::output } else { Argument::input };
    kind(case, "y", 1, move |s: Source| s.uniform(m, n))
}

/// The fixed cases of level 1. Sums of their integers are exact, so no term can go missing.
pub fn fixed() -> Vec<Group> {
    let of = |size, option, place| Case {
        data: Data::Integers,
        option,
        repeats: 0,
        ..Case::new(size).placed(place)
    };
    vec![
        Group::increments(Case::new([33, 1, 0])),
        Group::standard(
            "past a block",
            [Place::ALIGNED, Place::ODD].map(|p| of([4099, 1, 0], 3, p)),
        ),
        Group::standard(
            "long",
            [
                of([300_007, 1, 0], 0, Place::ALIGNED),
                Case { data: Data::Random, repeats: 1, ..of([70_001, 1, 0], 0, Place::ODD) },
                Case { batch: 2, ..of([20_001, 2, 0], MATRIX, Place::STRIDED.backwards()) },
                of([1, 70_001, 0], MATRIX, Place::PACKED),
                of([1025, 33, 0], MATRIX, Place::ROWS),
            ],
        )
        .sampled(),
        Group::many_members(Case::new([2, 1, 0])).sampled(),
    ]
}
