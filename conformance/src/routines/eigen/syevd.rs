//! `A Z = Z Λ`, for a Hermitian or a tridiagonal `A`.

use tessal_core::lapack::{self, Counts, Eigenpairs};
use tessal_core::mixed;
use tessal_core::view::Structure;
use tessal_core::{Field, Queue, Result, Scalar};

use super::shared::{
    LARGEST_KNOWN, banded, check_orthonormal, check_same, check_status, check_values, diagonals,
    hermitian, last, overwritten_input, product, reals, sample, stages, unread,
};
use crate::Outcome;
use crate::case::{Blocks, Case, Data};
use crate::oracle::{Accuracy, Mat, eigenvalues};
use crate::problem::{Answer, Argument, Indices, Problem};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Place, Slot, Stage};
use crate::workload::mixed::{MixedSizes, MixedStage, Operand};

pub static SYEVD: Routine = Routine {
    name: "syevd",
    dimensions: &["order"],
    flops: |[n, ..]| 14.0 / 3.0 * n * n * n,
    traffic: |[n, ..]| 1.5 * n * n,
    for_workload: |case| Case { unit: true, ..case },
    problem: |case| Problem::new([matrix(case), values(case), vectors(case)]),
    call: dispatch!(call),
    verify: |answer| verify(answer, &answer.before[0], true),
    fixed,
    mixed_sizes: Some(MixedSizes::new(dispatch!(call_mixed))),
    ops: &["sytrd", "bulge_chase", "bulge_back_transform"],
    for_each_kernel: Some(|effort| {
        let orders =
            [[9, 1], [40, 2], [16, 1], [130, 2], [2, 2]].into_iter().take(effort.pick(2, 4, 5));
        orders.map(|[n, option]| Case { option, batch: 2, ..Case::new([n, 0, 0]) }).collect()
    }),
    cases: 20,
    largest: 65,
    has_spectrum: true,
    ..DEFAULTS
};

pub static SYEVD_VALUES: Routine = Routine {
    name: "syevd-values",
    flops: |[n, ..]| 4.0 / 3.0 * n * n * n,
    traffic: |[n, ..]| n * n / 2.0,
    problem: |case| Problem::new([matrix(case), values(case)]),
    verify: |answer| verify(answer, &answer.before[0], false),
    fixed: || {
        // The members are [2 1; 1 2] and diag(5, 7), in both orders.
        let pair = |option| {
            Case { batch: 2, option, ..Case::new([2, 0, 0]) }.with_inputs(&[(
                "a",
                |case, member, i, j| {
                    [[2.0, 1.0, 2.0], [5.0, 0.0, 7.0]][(member + case.option) % 2][i + j]
                },
            )])
        };
        vec![
            Group::quick("members that differ", [pair(0), pair(1)]),
            Group::standard("large", [Case { option: 2, repeats: 0, ..Case::new([300, 0, 0]) }])
                .sampled(),
        ]
    },
    ops: &[],
    cases: 8,
    ..SYEVD
};

/// Finds some of the values and their vectors, by index or by value.
pub static SYEVX: Routine = Routine {
    name: "syevx",
    problem: |case| {
        let ([n, ..], len) = (case.size, wanted(case).len());
        let w = reals(case, "values", len).with_any_rows();
        let arguments = vec![matrix(case), w, unread(case, "vectors", 2, [n, len])];
        Problem {
            arguments,
            indices: if by_value(case) { Indices::Ranks(0) } else { Indices::None },
        }
    },
    call: dispatch!(call_for_some),
    verify: verify_some,
    mixed_sizes: None,
    fixed: Vec::new,
    ops: &[],
    cases: 12,
    has_spectrum: false,
    ..SYEVD
};

pub static STEDC: Routine = Routine {
    name: "stedc",
    flops: |[n, ..]| 4.0 / 3.0 * n * n * n,
    traffic: |[n, ..]| n * n,
    for_workload: |case| case,
    problem: |case| {
        let outputs = [values(case), vectors(case)].into_iter().take(if case.unit { 1 } else { 2 });
        Problem::new(Vec::from_iter(diagonals(case).into_iter().chain(outputs)))
    },
    call: dispatch!(call_stedc),
    verify: |answer| {
        let (d, e) = (&answer.before[0], &answer.before[1]);
        verify(answer, &banded(d, [Some(e); 2], [d.rows; 2]), !answer.case.unit)
    },
    fixed: of_two_diagonals,
    mixed_sizes: None,
    ops: &["divide_and_conquer", "bisect", "scale_and_select"],
    for_each_kernel: None,
    cases: 16,
    largest: 129,
    has_spectrum: false,
    ..SYEVD
};

pub fn matrix(case: &Case) -> Argument {
    let (n, data) = (case.size[0], case.data);
    overwritten_input(case, move |s| hermitian(s, data, n))
        .stored_as(Structure::Hermitian(case.uplo))
}

pub fn values(case: &Case) -> Argument {
    reals(case, "values", case.size[0])
}

pub fn vectors(case: &Case) -> Argument {
    unread(case, "vectors", 2, [case.size[0]; 2])
}

/// Takes the outputs from some slots: the values, and perhaps vectors.
pub fn outputs<'a, T: Field>(case: &Case, slots: &'a mut [Slot]) -> Result<Eigenpairs<'a, T>> {
    let (values, vectors) = slots.split_first_mut().expect("there are values");
    let mut out = Eigenpairs::values(values.view_mut()?);
    if let [vectors] = vectors {
        out = out.with_vectors(vectors.view_mut()?);
    }
    Ok(match stages(case) {
        Some(stages) => out.with_stages(stages),
        None => out,
    })
}

fn call<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let (a, rest) = stage.slots.split_at_mut(1);
    lapack::heevd::<T>(queue, a[0].triangle()?, outputs(case, rest)?, &mut stage.status).map(drop)
}

fn call_mixed<T: Field>(queue: &Queue, _: &Case, stage: &mut MixedStage) -> Result<()> {
    let ([a, values], vectors) = stage.operands.split_first_chunk_mut().expect("there are values");
    let vectors = vectors.first_mut().map(Operand::view_mut).transpose()?;
    mixed::heevd::<T>(queue, a.triangle()?, values.view_mut()?, vectors, &mut stage.status)
}

fn call_stedc<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let ([d, e], rest) = stage.slots.split_first_chunk_mut().expect("there are two diagonals");
    lapack::stedc::<T>(queue, d.view()?, e.view()?, outputs(case, rest)?, &mut stage.status)
}

pub fn verify(answer: &Answer, a: &Mat, has_vectors: bool) -> Outcome<Accuracy> {
    let w = if has_vectors { last::<2>(answer)[0] } else { last::<1>(answer)[0] };
    if !check_status(answer, &[a], w)? {
        return Ok(Accuracy::UNSPECIFIED);
    }
    if has_vectors {
        return Ok(check_values(answer, w, true, None, a.frobenius())?.and(check_pairs(answer, a)?));
    }
    let known = (a.rows <= LARGEST_KNOWN).then(|| eigenvalues(a));
    let (norm, root) = (a.frobenius(), (a.rows as f64).sqrt());
    let sums = [(0..a.rows).map(|i| a.at(i, i)).sum(), w.column(0).into_iter().sum()];
    let [trace, sum] = sums.map(|sum| Mat::constant(1, 1, sum));
    check_same(answer, "the trace", [&trace, &sum], root * norm)?;
    check_values(answer, w, true, known.as_deref(), norm)
}

/// Holds the last two outputs to `A Z = Z Λ` and `Zᴴ Z = I`.
fn check_pairs(answer: &Answer, a: &Mat) -> Outcome<Accuracy> {
    let [w, z] = last(answer);
    let x = sample(answer, z.cols, a.rows * a.cols);
    let values = banded(w, [None; 2], [w.rows; 2]);
    let sides = [product(&[a, z], &x), product(&[z, &values], &x)];
    let size = a.frobenius() * x.frobenius() / (z.cols.max(1) as f64).sqrt();
    let residual = check_same(answer, "A Z - Z Λ", sides.each_ref(), size)?;
    Ok(residual.and(check_orthonormal(answer, "Zᴴ Z - I", z)?))
}

fn by_value(case: &Case) -> bool {
    case.option / 3 % 2 == 1 && case.scale == 0
}

/// The indices of the values that are asked for. In a search by value, only their number counts, as
/// the length of the output.
fn wanted(case: &Case) -> std::ops::Range<usize> {
    let [n, first, len] = case.size;
    first % (n + 1)..n.min(first % (n + 1) + len)
}

/// The interval of a search by value. No matrix here has an eigenvalue near its ends, except by
/// chance.
const BOUNDS: [f64; 2] = [-0.3671875, 2.7109375];

fn call_for_some<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let (a, rest) = stage.slots.split_at_mut(1);
    let [low, high] = BOUNDS.map(|x| T::Real::from_c64(x.into()));
    let out = outputs::<T>(case, rest)?;
    let out = match stage.ranks.as_mut() {
        Some::<&mut Counts>(found) => out.within(low, high, found),
        None => out.starting_at(wanted(case).start),
    };
    lapack::heevd(queue, a[0].triangle()?, out, &mut stage.status).map(drop)
}

fn verify_some(answer: &Answer) -> Outcome<Accuracy> {
    let (a, case, [w, _]) = (&answer.before[0], answer.case, last(answer));
    if !check_status(answer, &[a], w)? {
        return Ok(Accuracy::UNSPECIFIED);
    } else if answer.is_workload {
        return check_pairs(answer, a);
    }
    let (known, mut range) = (eigenvalues(a), wanted(case));
    if by_value(case) {
        let up_to = |bound: f64| known.partition_point(|&value| value <= bound);
        let margin = 100.0 * case.epsilon() * a.frobenius();
        if BOUNDS.iter().any(|bound| up_to(bound - margin) != up_to(bound + margin)) {
            return Ok(Accuracy::UNSPECIFIED);
        }
        let ([first, end], found) = (BOUNDS.map(up_to), answer.indices[0]);
        ensure!(found == end - first, "it found {found} values, not {}", end - first);
        range = first..end.min(first + w.rows);
    }
    let mut outputs = answer.outputs.to_vec();
    let [.., w, z] = &mut outputs[..] else { unreachable!("there are values and vectors") };
    (w.values, z.values) =
        (w.values.leading(range.len(), 1), z.values.leading(a.rows, range.len()));
    let kept = Answer { outputs, before: answer.before.clone(), ..*answer };
    check_values(&kept, last::<2>(&kept)[0], true, Some(&known[range]), a.frobenius())?;
    check_pairs(&kept, a)
}

/// The fixed cases of divide and conquer: orders with many levels, with and without deflation.
pub fn of_two_diagonals() -> Vec<Group> {
    let of = |n, data, batch| Case { data, batch, repeats: 0, ..Case::new([n, 0, 0]) };
    let large =
        [of(530, Data::Random, 1), of(200, Data::IllConditioned, 4), of(150, Data::Singular, 7)];
    // The members couple by 1 to 2¹⁹ ε, and in so small a matrix a deflation that comes too early shows.
    let weak = Case { blocks: Some(Blocks::new(2, 2)), ..of(4, Data::Random, 20) }.with_inputs(&[
        ("d", |_, _, i, _| [1.0, 0.5, 0.75, 0.25][i]),
        ("e", |case, member, _, _| case.epsilon() * f64::from(1 << member)),
    ]);
    vec![
        Group::quick("couplings near the rounding error", [weak]),
        Group::standard("large", large).sampled(),
    ]
}

fn fixed() -> Vec<Group> {
    let of = |n, data, option| Case { data, option, repeats: 0, ..Case::new([n, 0, 0]) };
    let low_rank = |n| {
        let case = of(n, Data::Random, 0);
        [
            case.with_inputs(&[("a", |_, _, _, _| 0.0)]),
            case.with_inputs(&[("a", |_, _, _, _| 1.0)]),
            case.with_inputs(&[(
                "a",
                |_, _, i, j| if i == j && i < 6 { 1.0 + i as f64 } else { 0.0 },
            )]),
        ]
    };
    let blocks = Some(Blocks { hybrid: true, ..Blocks::new(40, 16) });
    vec![
        Group::standard("zeros, ones and six nonzeros", low_rank(64)),
        Group::standard(
            "large",
            [of(300, Data::Random, 2).placed(Place::ROWS), of(130, Data::IllConditioned, 1)],
        )
        .sampled(),
        Group::standard(
            "vectors on the host",
            [1, 2].map(|option| Case { blocks, ..of(50, Data::Random, option) }),
        )
        .sampled(),
        Group::thorough(
            "larger",
            low_rank(2048).into_iter().chain([1000, 2100].map(|n| of(n, Data::Random, 0))),
        ),
        Group::many_members(of(2, Data::Singular, 0)).sampled(),
    ]
}
