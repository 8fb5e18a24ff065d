//! `C = α A B + β C`.

use tessal_core::view::Structure;
use tessal_core::{Field, Precision, Queue, Result, Scalar, Uplo, blas, mixed};

use crate::case::{Blocks, Case, Coefficient, Data, Value};
use crate::oracle::{Accuracy, Equation};
use crate::problem::{Answer, Argument, LINEAR, Problem, UNSCALED};
use crate::routines::{DEFAULTS, Group, Routine, identity, subnormal};
use crate::stage::{Place, Spacing, Stage, unpack};
use crate::workload::mixed::{MixedSizes, MixedStage};
use crate::{Effort, Outcome};

pub const PRODUCT: Routine = Routine {
    dimensions: &["rows", "columns", "inner size"],
    flops: |[m, n, k]| 2.0 * m * n * k,
    traffic: |[m, n, k]| m * k + k * n + 2.0 * m * n,
    verify,
    transposable: 2,
    ops: &["gemm"],
    ..DEFAULTS
};

pub static GEMM: Routine = Routine {
    name: "gemm",
    precisions: Precision::ALL,
    problem,
    call: dispatch!(call for every scalar),
    mixed_sizes: Some(MixedSizes::new(dispatch!(call_mixed))),
    fixed,
    for_each_kernel: Some(|effort| exact_products(effort.pick(2, 16, 216), effort)),
    ..PRODUCT
};

pub fn problem(case: &Case) -> Problem {
    let [m, n, k] = case.size;
    let a = Argument::input(case, "a", 0, move |s| s.with_non_finite(m, k));
    let b = Argument::input(case, "b", 1, move |s| s.uniform(k, n));
    update(case, [a, b, Argument::output(case, "c", 2, move |s| s.uniform(m, n))])
}

/// Declares the arguments of `C = α A B + β C`, from its three matrices.
pub fn update(case: &Case, [a, b, c]: [Argument; 3]) -> Problem {
    let no_product = case.alpha.is_zero();
    // The diagonal of a unit triangle cannot be scaled.
    let is_unit = matches!(a.structure, Structure::UnitTriangular(_));
    let (a_degree, b_degree) = if is_unit { (UNSCALED, LINEAR) } else { (LINEAR, UNSCALED) };
    Problem::new([
        Argument::coefficient(case, "alpha", case.alpha).widened(),
        a.unread_if(no_product).scaling(a_degree),
        b.unread_if(no_product).scaling(b_degree),
        Argument::coefficient(case, "beta", case.beta).widened(),
        c.unread_if(case.beta.is_zero()).scaling(LINEAR),
    ])
}

fn call<T: Scalar>(queue: &Queue, _: &Case, stage: &mut Stage) -> Result<()> {
    let [alpha, a, b, beta, c] = unpack(&mut stage.slots);
    let alpha = alpha.coefficient::<T::Acc>()?;
    let beta = beta.coefficient::<T::Acc>()?;
    blas::gemm::<T>(queue, alpha, a.view()?, b.view()?, beta, c.view_mut()?)
}

fn call_mixed<T: Field>(queue: &Queue, _: &Case, stage: &mut MixedStage) -> Result<()> {
    let [alpha, a, b, beta, c] = unpack(&mut stage.operands);
    mixed::gemm::<T>(queue, alpha.value(), a.view()?, b.view()?, beta.value(), c.view_mut()?)
}

pub fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let [alpha, a, b, beta, c] = answer.before();
    Equation::update(alpha.at(0, 0), a, b, beta.at(0, 0), c, answer.output().clone())
        .check_product(answer)
}

/// Makes products of small integers, which are exact. Any 16 in a row have every storage order of
/// the three operands, aligned and not, and 216 have every triple of sizes.
pub fn exact_products(count: usize, effort: Effort) -> Vec<Case> {
    let sizes =
        effort.pick([17, 7, 1, 33, 9, 16], [65, 520, 7, 257, 64, 1], [65, 520, 7, 257, 64, 1]);
    let case = |index: usize| {
        // Steps of 91 reach every triple, and change all three sizes each time.
        let triple = index * 91 % 216;
        let bit = |bit: usize| (index * 7) >> bit & 1 == 1;
        let spacing = if bit(0) { Spacing::Odd } else { Spacing::Aligned };
        let place = |operand: usize| Place {
            conjugated: index / (operand + 1) % 3 == 1,
            ..Place::new(spacing, bit(operand + 1))
        };
        Case {
            data: Data::Integers,
            places: [0, 1, 2].map(place),
            uplo: if index % 4 < 2 { Uplo::Lower } else { Uplo::Upper },
            beta: if index % 5 == 2 { Coefficient::ZERO } else { Coefficient::RANDOM },
            batch: if index % 7 == 5 { 2 } else { 1 },
            repeats: 0,
            ..Case::new([1, 6, 36].map(|digit| sizes[triple / digit % 6]))
        }
    };
    (0..count).map(case).collect()
}

/// Makes a few [`exact_products`] that also vary the routine's options, for each kernel of the
/// simpler ops.
pub fn kernel_cases(effort: Effort) -> Vec<Case> {
    let cases = exact_products(effort.pick(1, 6, 36), effort).into_iter().enumerate();
    cases.map(|(option, case)| Case { option: option / 2, unit: option % 3 == 2, ..case }).collect()
}

/// Makes cases with zeros in `alpha` and `beta`, on the host and the device, which must hide
/// operands full of NaN.
pub fn zero_coefficients(order: usize) -> impl Iterator<Item = Case> {
    let case = Case::new([order; 3]);
    let zero = Coefficient::Device(Value::Zero);
    let one = Coefficient::Device(Value::One);
    let pairs = [(Coefficient::RANDOM, Coefficient::ZERO), (one, zero), (zero, zero), (zero, one)];
    pairs.into_iter().map(move |(alpha, beta)| Case { alpha, beta, repeats: 0, ..case })
}

fn fixed() -> Vec<Group> {
    let plain = |size| Case { alpha: Coefficient::ONE, beta: Coefficient::ZERO, ..Case::new(size) };
    let unread = Case { alpha: Coefficient::ZERO, ..Case::new([1; 3]) };
    fn near_one(case: &Case) -> f64 {
        1.0 + case.stored_epsilon().max(1.0 / 4096.0)
    }
    vec![
        Group::quick("zero alpha and beta", zero_coefficients(2)),
        Group::quick(
            "only scaling",
            [unread.with_known_output(
                &[("beta", |_, _, _, _| 2.0), ("c", |_, _, _, _| 3.0)],
                |_, _, _, _| 6.0,
            )],
        ),
        Group::standard(
            "zero alpha and beta past a tile",
            zero_coefficients(33).chain(zero_coefficients(257)),
        ),
        Group::quick(
            "subnormals",
            [plain([3; 3]).with_known_output(
                &[("a", |case, _, _, _| subnormal(case)), ("b", |_, _, _, _| 1.0)],
                |case, _, _, _| 3.0 * subnormal(case),
            )],
        ),
        Group::standard(
            "full precision",
            [
                plain([256; 3]).with_known_output(
                    &[
                        ("a", |case, _, i, j| near_one(case) * identity(i, j)),
                        ("b", |_, _, i, j| identity(i, j)),
                    ],
                    |case, _, i, j| near_one(case) * identity(i, j),
                ),
                plain([1, 1, 4096]).with_known_output(
                    &[("a", |_, _, _, _| 1.0), ("b", |_, _, _, _| 1.0)],
                    |_, _, _, _| 4096.0,
                ),
            ],
        ),
        Group::standard("exact products", exact_products(8, Effort::Standard)),
        Group::standard(
            "large",
            [
                Case::new([520, 516, 524]).placed(Place::ALIGNED),
                Case {
                    places: [Place::ROWS, Place::ODD, Place::ODD],
                    ..Case::new([1030, 1025, 70])
                },
            ],
        ),
        // More tiles than a GPU has multiprocessors, so that a block which stays takes several.
        Group::standard(
            "many tiles",
            [Coefficient::RANDOM, Coefficient::PerMember].map(|factor| {
                let case =
                    Case { batch: 150, alpha: factor, beta: factor, ..Case::new([20, 260, 130]) };
                Case { data: Data::Integers, repeats: 0, ..case }.placed(Place::ALIGNED)
            }),
        ),
        // Columns that end inside a 16-byte unit, several tiles down.
        Group::standard(
            "ragged and tall",
            [[333, 70, 9], [70, 1030, 9]].map(|size| {
                let case = Case { data: Data::Integers, ..Case::new(size) };
                case.placed(if size[0] > size[1] { Place::ALIGNED } else { Place::ROWS })
            }),
        ),
        split_sums(|size| size),
        Group::standard("thin", [[70_000, 2, 3], [2, 70_000, 3], [5, 3, 20_000]].map(Case::new)),
        Group::thorough(
            "larger",
            [Place::ALIGNED, Place::ODD].map(|p| Case::new([1030; 3]).placed(p)),
        ),
        Group::many_members(Case { alpha: Coefficient::PerMember, ..Case::new([2, 1, 2]) }),
    ]
}

/// Makes cases whose long sums are split into parts, with and without a remainder. `sizes` turns
/// `m`, `n` and `k` into the routine's sizes.
pub fn split_sums(sizes: fn([usize; 3]) -> [usize; 3]) -> Group {
    let cases = [
        ([5, 3, 100], Place::ODD, Coefficient::Device(Value::Random)),
        ([33, 40, 96], Place::ROWS, Coefficient::RANDOM),
        ([4, 2, 64], Place::ALIGNED, Coefficient::ONE),
        ([1, 9, 1025], Place::PACKED, Coefficient::ZERO),
    ];
    let case = |(size, place, beta)| {
        let blocks = Some(Blocks::new(1, 1));
        Case { blocks, beta, data: Data::Integers, ..Case::new(sizes(size)).placed(place) }
    };
    Group::standard("split sums", cases.map(case))
}
