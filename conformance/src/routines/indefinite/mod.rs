//! The three factorizations of symmetric and Hermitian indefinite matrices, and what their checks
//! share.
//!
//! Each function with a parameter `HERMITIAN` serves the `sy` routine and the `he` one.

pub(crate) mod aasen;
pub(crate) mod inertia;
pub(crate) mod ldl;
pub(crate) mod sytrf;
pub(crate) mod sytrs;
pub(crate) mod unpivoted;

use tessal_core::Uplo;
use tessal_core::view::Structure;

use super::{DEFAULTS, Group, Routine};
use crate::Outcome;
use crate::case::{Blocks, Case, Data};
use crate::data::Source;
use crate::oracle::Mat;
use crate::problem::{Answer, Argument, LINEAR};
use crate::stage::{Place, Slot};

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[
    &sytrf::SYTRF,
    &sytrf::HETRF,
    &sytrs::SYTRS,
    &sytrs::HETRS,
    &sytrs::SYCON,
    &sytrs::HECON,
    &inertia::INERTIA,
    &ldl::LDL,
    &aasen::SYTRF_AA,
    &aasen::HETRF_AA,
    &aasen::SYTRS_AA,
    &aasen::HETRS_AA,
    &unpivoted::SYTRF_NOPIV,
    &unpivoted::HETRF_NOPIV,
    &unpivoted::SYTRS_NOPIV,
    &unpivoted::HETRS_NOPIV,
];

const FACTORIZATION: Routine = Routine {
    dimensions: &["order"],
    flops: |[n, ..]| n * n * n / 3.0,
    traffic: |[n, ..]| n * n,
    fixed: factorizations,
    cases: 24,
    largest: 129,
    ..DEFAULTS
};

const SOLVE: Routine = Routine {
    dimensions: &["order", "right-hand sides"],
    flops: |[n, r, _]| 2.0 * n * n * r,
    traffic: |[n, r, _]| n * n / 2.0 + 2.0 * n * r,
    fixed: solves,
    cases: 16,
    largest: 65,
    ..DEFAULTS
};

fn structure<const HERMITIAN: bool>(case: &Case) -> Structure {
    if HERMITIAN { Structure::Hermitian(case.uplo) } else { Structure::Symmetric(case.uplo) }
}

fn is_hermitian(slot: &Slot) -> bool {
    matches!(slot.site.form.structure, Structure::Hermitian(_))
}

/// Returns `Aᴴ` for a Hermitian routine, and else `Aᵀ`.
fn mirror<const HERMITIAN: bool>(a: &Mat) -> Mat {
    if HERMITIAN { a.adjoint() } else { a.transpose() }
}

fn unit_lower(a: &Mat) -> Mat {
    a.expanded(Structure::UnitTriangular(Uplo::Lower))
}

/// Returns `P A Pᵀ`.
fn interchanged(a: &Mat, rows: &[usize]) -> Mat {
    a.interchanged(rows).transpose().interchanged(rows).transpose()
}

/// Makes a random symmetric matrix. Either triangle stands for the same one, so a peer may take the
/// other.
fn uniform(source: Source, n: usize) -> Mat {
    Mat::new(n, n, move |i, j| source.at(i.max(j), i.min(j)))
}

/// Whether `(i, j)` is off the diagonal in one of the 2 × 2 blocks of [`paired`].
fn is_in_pair(i: usize, j: usize) -> bool {
    i.abs_diff(j) == 1 && i.min(j) % 3 == 1
}

/// Makes a well conditioned matrix that is dominated by 1 × 1 and 2 × 2 blocks in turn, of which
/// the latter have small diagonals. It also serves as factors.
fn paired(source: Source, n: usize) -> Mat {
    let small = 0.25 / (n as f64).sqrt();
    Mat::new(n, n, move |i, j| {
        let z = source.at(i.max(j), i.min(j));
        let single = i % 3 == 0 || (i % 3 == 1 && i + 1 == n);
        if is_in_pair(i, j) || (i == j && single) { z + 2f64.copysign(z.re) } else { z * small }
    })
}

/// The index of the row and column that are zero in a singular member. It is a 1 × 1 block of
/// [`paired`].
fn zero_line(source: Source, n: usize) -> Option<usize> {
    (n > 0 && source.has(Data::Singular)).then(|| source.index(0, n) / 3 * 3)
}

/// Returns `a` with this member's zero row and column, NaN or infinity.
fn with_defect(source: Source, a: Mat) -> Mat {
    let zero = zero_line(source, a.rows);
    let [p, q] = [0, 1].map(|draw| source.index(draw, a.rows));
    match source.non_finite() {
        Some(value) => a.with((p, q), value).with((q, p), value),
        None => {
            a.map(move |i, j, z| if zero == Some(i) || zero == Some(j) { 0.0.into() } else { z })
        }
    }
}

/// The generator of a matrix for a factorization with pivoting.
fn values_to_factor(case: &Case) -> impl Fn(Source) -> Mat + use<> {
    let (n, data, kind) = (case.size[0], case.data, case.choose(&[0, 1, 2]));
    move |source: Source| match data {
        Data::Clear => paired(source, n),
        // No diagonal, a saddle point, and a graded matrix whose largest elements come last.
        Data::IllConditioned => uniform(source, n).map(move |i, j, z| match kind {
            0 => z * f64::from(i != j),
            1 => z * f64::from(i.max(j) >= n / 3),
            _ => z * 2f64.powi((8 * (i + j) / n) as i32),
        }),
        _ => with_defect(source, uniform(source, n)),
    }
}

/// Declares the matrix that a factorization with pivoting overwrites.
fn to_factor<const HERMITIAN: bool>(case: &Case) -> Argument {
    Argument::output(case, "a", 0, values_to_factor(case)).stored_as(structure::<HERMITIAN>(case))
}

/// Declares the factors that a routine reads, which are singular in some members.
fn factors<const HERMITIAN: bool>(case: &Case, values: fn(Source, usize) -> Mat) -> Argument {
    let (n, singular) = (case.size[0], case.data == Data::Singular);
    let values = move |s| if singular { with_defect(s, values(s, n)) } else { values(s, n) };
    Argument::input(case, "factors", 0, values).stored_as(structure::<HERMITIAN>(case))
}

fn right_side(case: &Case) -> Argument {
    let [n, r, _] = case.size;
    Argument::output(case, "b", 1, move |s| s.with_non_finite(n, r)).scaling(LINEAR)
}

/// The first row of a matrix that is all zeros.
fn first_zero_row(a: &Mat) -> Option<usize> {
    (0..a.rows).find(|&i| a.reach(i..i + 1).all(|j| a.at(i, j) == 0.0.into()))
}

/// Returns the matrix whose triangle the factors fill, or fails if a Hermitian one's diagonal is
/// not real.
fn stored_factors<const HERMITIAN: bool>(answer: &Answer, order: usize) -> Outcome<Mat> {
    for (i, z) in (0..order).map(|i| (i, answer.output().at(i, i))) {
        ensure!(!HERMITIAN || z.im == 0.0, "diagonal element {i} is {z}");
    }
    Ok(answer.expanded())
}

fn factorizations() -> Vec<Group> {
    let of = |data, n| Case { data, repeats: 0, ..Case::new([n, 0, 0]) };
    let upper = |case| Case { uplo: Uplo::Upper, ..case };
    let hard = |option, n| Case { option, ..of(Data::IllConditioned, n) };
    let in_blocks = |block, case| Case { blocks: Some(Blocks::new(block, 7)), ..case };
    let all = |data, formula| of(data, 8).with_inputs(formula);
    vec![
        Group::quick(
            "zeros and NaN",
            [
                all(Data::Nan, &[("a", |_, _, _, _| f64::NAN)]),
                upper(all(Data::Random, &[("a", |_, _, _, _| 0.0)])),
                Case { batch: 3, ..upper(of(Data::Singular, 7)) },
            ],
        ),
        Group::quick(
            "pivots across panels",
            [
                in_blocks(1, hard(0, 6)),
                in_blocks(3, upper(hard(1, 11))),
                in_blocks(2, Case { scale: 33, ..of(Data::Clear, 9) }),
            ],
        ),
        Group::standard(
            "hard, in several panels",
            [
                hard(0, 200),
                upper(hard(1, 200)),
                hard(2, 200).placed(Place::ROWS),
                upper(of(Data::Singular, 200)),
                Case { batch: 2, ..of(Data::Nan, 200) },
                of(Data::Infinity, 200),
            ],
        ),
        Group::standard(
            "large",
            [
                Case { batch: 2, ..upper(of(Data::Clear, 300)).placed(Place::ODD) },
                Case { repeats: 1, ..of(Data::Random, 1030).placed(Place::ALIGNED) },
            ],
        )
        .sampled(),
        Group::thorough("larger", [of(Data::Random, 2100), upper(hard(0, 2050))]),
        Group::many_members(of(Data::Singular, 2)).sampled(),
    ]
}

fn solves() -> Vec<Group> {
    let of = |n, r| Case { repeats: 0, ..Case::new([n, r, 0]) };
    let blocks = Some(Blocks::new(2, 7));
    vec![
        Group::quick(
            "small panels, and a singular member",
            [
                Case { blocks, ..of(9, 2) },
                Case { data: Data::Singular, batch: 2, uplo: Uplo::Upper, ..of(7, 1) },
            ],
        ),
        Group::standard(
            "large",
            [of(520, 1), Case { uplo: Uplo::Upper, ..of(300, 70) }, of(3, 70_000)],
        )
        .sampled(),
        Group::many_members(of(3, 1)).sampled(),
    ]
}
