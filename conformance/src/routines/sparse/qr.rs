//! Sparse QR. The matrix is no argument on the device, but is generated from the case.
//!
//! Each of its independent columns has a dominant entry, in a different row, and the other columns
//! are empty or sums of those. So its rank is exact and clear, and its null space is known.

use std::any::Any;

use tessal_core::sparse::{self, Analysis, Options, Ordering, SparseMatrix, SparseQr};
use tessal_core::{Error, Field, MatMut, Matrix, Queue, Result, blas, c64};

use crate::Outcome;
use crate::case::{Blocks, Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, THRESHOLD, share};
use crate::problem::{Answer, Argument, Indices, LINEAR, Problem};
use crate::routines::{DEFAULTS, Group, Routine};
use crate::stage::{Stage, shuffled};

/// The option that asks for a [`grid_matrix`].
const GRID: usize = usize::MAX;
/// The rank that stands for `Error::NotFinite`.
const REFUSED: usize = usize::MAX;

pub static SPARSE_QR: Routine = Routine {
    name: "sparse-qr",
    dimensions: &["points of a grid"],
    // The counts are those of a grid in the order of nested dissection.
    flops: |[points, ..]| 50.0 * points * points,
    traffic: |[points, ..]| 10.0 * points.powf(4.0 / 3.0),
    for_workload: |case| {
        let (a, option) = (grid_matrix::<f32>(case.size[0]), GRID);
        Case { size: [a.rows(), a.cols(), 1], option, ..case }
    },
    problem: |case| {
        let [m, n, sides] = case.size;
        let b = Argument::output(case, "b", 1, move |s| s.uniform(m.max(n), sides));
        Problem { arguments: vec![b.with_any_rows().scaling(LINEAR)], indices: Indices::Found }
    },
    call: dispatch!(call),
    verify,
    fixed: || {
        let of = |size, data, option| Case { data, option, repeats: 0, ..Case::new(size) };
        let forced = |case, hybrid| Case {
            blocks: Some(Blocks { hybrid, look_ahead: true, ..Blocks::new(7, 7) }),
            ..case
        };
        let small = [
            of([7, 1, 1], Data::Singular, 0),
            of([70, 20, 1], Data::Random, 3),
            of([9, 14, 5], Data::Singular, 1),
        ];
        let whole = [Data::Random, Data::Singular]
            .into_iter()
            .flat_map(|data| [3, 4].map(|option| forced(of([90, 60, 3], data, option), true)));
        let large = [
            of([1100, 520, 3], Data::Random, 3),
            of([700, 600, 70], Data::Singular, 4),
            of([300, 1030, 2], Data::Singular, 2),
        ];
        let mesh = |points| Case { repeats: 1, ..(SPARSE_QR.for_workload)(Case::new([points; 3])) };
        vec![
            Group::quick("empty, tall and wide", small),
            Group::standard("whole fronts", whole).sampled(),
            Group::standard("large", large.into_iter().chain([mesh(2000)])).sampled(),
            Group::thorough("larger", [mesh(60_000), of([5000, 2100, 2], Data::Singular, 3)]),
        ]
    },
    ops: &["front_tile_qr", "front_assembly", "segmented_sum", "front_solve"],
    cases: 24,
    largest: 129,
    waits: true,
    ..DEFAULTS
};

/// Makes the matrix on which sparse QR is timed: a least-squares problem on a cubic grid of about
/// so many points, with a weighted difference along each edge and a weak observation of each point.
pub fn grid_matrix<T: Field>(points: usize) -> SparseMatrix<T> {
    let side = (points as f64).cbrt().round() as usize;
    let n = side.pow(3);
    let source = Source::new(&Case { precision: T::PRECISION, ..Case::new([0; 3]) }, "grid", 0);
    let edges = [1, side, side * side].into_iter().flat_map(|step| {
        (0..n).filter(move |j| j / step % side + 1 < side).map(move |j| [j, j + step])
    });
    let mut entries = Vec::from_iter((0..n).map(|j| (j, j, T::from_c64(0.1.into()))));
    for (row, [from, to]) in (n..).zip(edges) {
        let weight = T::from_c64(1.0 + source.at(row, 0) / 2.0);
        entries.extend([(row, from, -weight), (row, to, weight)]);
    }
    SparseMatrix::from_triplets((entries.len() + n) / 2, n, entries)
        .expect("the entries lie inside")
}

fn permutation(len: usize) -> Vec<usize> {
    (0..len).map(|index| shuffled(index, len)).collect()
}

/// A test matrix, as a list of entries that may repeat.
struct Sample {
    entries: Vec<(usize, usize, c64)>,
    /// Each dependent column, with the columns that it is the sum of.
    sums: Vec<(usize, Vec<usize>)>,
    is_finite: bool,
}

impl Sample {
    fn new(case: &Case, member: usize) -> Self {
        let ([m, n, _], source) = (case.size, Source::new(case, "a", member));
        if case.option == GRID {
            let a = if case.precision.is_complex() {
                grid_matrix::<c64>(n)
            } else {
                grid_matrix::<f64>(n).map(c64::from)
            };
            return Self { entries: a.triplets().collect(), sums: Vec::new(), is_finite: true };
        }
        let mut draws = 0;
        let mut draw = |len| (draws += 1, source.index(draws, len)).1;
        let rank = if source.is_of(Data::Singular) {
            (m.min(n) * 2 / 3).saturating_sub(draw(3))
        } else {
            m.min(n)
        };
        let rows = permutation(m);
        let cols = permutation(n);
        let most = 1 + case.option / 6 % 4;
        // Values have few digits, so that their sums are exact.
        let small = |i, j| {
            let z = source.at(i, j) * 16.0;
            c64::new(z.re.round(), z.im.round()) / 128.0
        };
        let dense = (case.option % 6 >= 3).then(|| draw(m));
        let mut columns = Vec::from_iter((0..rank).map(|j| {
            let others =
                Vec::from_iter((0..draw(most + 1)).map(|_| draw(m))).into_iter().chain(dense);
            // A row that is long must be weak.
            let weak = |i| if Some(i) == dense && n > 64 { 0.25 } else { 1.0 };
            Vec::from_iter(
                [(rows[j], 2.0 + small(j, j))]
                    .into_iter()
                    .chain(others.map(|i| (i, small(i, j) * weak(i)))),
            )
        }));
        let sums = Vec::from_iter((rank..n).map(|j| {
            let terms = Vec::from_iter((0..draw(3).min(rank)).map(|_| draw(rank)));
            columns.push(terms.iter().flat_map(|&term| columns[term].clone()).collect());
            (cols[j], terms.into_iter().map(|term| cols[term]).collect())
        }));
        let entries = columns
            .iter()
            .zip(cols)
            .flat_map(|(column, j)| column.iter().map(move |&(i, x)| (i, j, x)));
        let spoiled =
            source.non_finite().filter(|_| m * n > 0).map(|x| (draw(m), draw(n), x.into()));
        Self { entries: entries.chain(spoiled).collect(), sums, is_finite: spoiled.is_none() }
    }

    /// Returns `A x`, or `Aᴴ x` if `adjoint`.
    fn times(&self, adjoint: bool, x: &[c64], len: usize) -> Vec<c64> {
        let mut y = vec![c64::ZERO; len];
        for &(i, j, a) in &self.entries {
            if adjoint { y[j] += a.conj() * x[i] } else { y[i] += a * x[j] }
        }
        y
    }
}

/// Whether the case keeps `Q` and asks for the basic solution, whatever the shape.
fn keeps_q(case: &Case) -> bool {
    case.option != GRID && case.option % 3 == 1
}

fn call<T: Field>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let ([m, n, _], mut all) = (case.size, stage.slots[0].view_mut::<T>()?);
    stage.found.clear();
    for member in 0..case.batch {
        let mut b = all.rb_mut().members(member..member + 1)?;
        let outcome = match case.option {
            GRID => solve_grid(queue, n, b.rb_mut(), &mut stage.prepared),
            _ => {
                let entries = Sample::new(case, member)
                    .entries
                    .into_iter()
                    .map(|(i, j, x)| (i, j, T::from_c64(x)));
                solve(
                    queue,
                    case,
                    &SparseMatrix::from_triplets(m, n, entries)?,
                    b.rb_mut().split_rows(m)?.0,
                )
            }
        };
        stage.found.push(match outcome {
            Err(Error::NotFinite { .. }) => REFUSED,
            outcome => outcome.and_then(|(x, rank)| {
                blas::copy(queue, x.view(), b.split_rows(n)?.0).map(|()| rank)
            })?,
        });
    }
    Ok(())
}

fn solve<T: Field>(
    queue: &Queue,
    case: &Case,
    a: &SparseMatrix<T>,
    b: MatMut<T>,
) -> Result<(Matrix<T>, usize)> {
    let ordering = match case.option / 24 % 5 {
        0 => Ordering::Auto,
        1 => Ordering::Amd,
        2 => Ordering::NestedDissection,
        3 => Ordering::Natural,
        _ => Ordering::Given(permutation(if keeps_q(case) {
            a.cols()
        } else {
            a.cols().min(a.rows())
        })),
    };
    if !keeps_q(case) {
        let fit = sparse::lstsq(queue, a, b.rb(), &ordering, &Options::default())?;
        return Ok((fit.x, fit.factors.rank()));
    }
    let qr = SparseQr::new(queue, &Analysis::new(a, &ordering)?, a, &Options::default())?;
    Ok((qr.solve(b.rb())?, qr.rank()))
}

/// Solves with a [`grid_matrix`]. Only the first call analyses it, and keeps the analysis in
/// `prepared`.
fn solve_grid<T: Field>(
    queue: &Queue,
    points: usize,
    mut b: MatMut<T>,
    prepared: &mut Option<Box<dyn Any + Send + Sync>>,
) -> Result<(Matrix<T>, usize)> {
    if prepared.is_none() {
        let a = grid_matrix::<T>(points);
        *prepared = Some(Box::new((Analysis::new(&a, &Ordering::NestedDissection)?, a)));
    }
    let (analysis, a) = prepared
        .as_ref()
        .and_then(|kept| kept.downcast_ref::<(Analysis, SparseMatrix<T>)>())
        .expect("it was just made");
    let qr = SparseQr::without_q(queue, analysis, a, b.rb_mut(), &Options::default())?;
    Ok((qr.solve_reduced(b.rb())?, qr.rank()))
}

fn verify(answer: &Answer) -> Outcome<Accuracy> {
    let (case, [b], found) = (answer.case, answer.before(), answer.indices[0]);
    let ([m, n, sides], a) = (case.size, Sample::new(case, answer.member));
    ensure!(a.is_finite == (found != REFUSED), "the matrix is refused only if it is not finite");
    if !a.is_finite {
        return Ok(Accuracy::UNSPECIFIED);
    }
    let rank = n - a.sums.len();
    ensure!(found == rank, "the rank is {rank}, not {found}");
    let length = |x: &[c64]| x.iter().fold(0.0, |sum, x| x.norm().hypot(sum));
    // ‖A‖₂ is at most the root of ‖A‖₁ ‖A‖∞.
    let mut sums = [vec![0.0; m], vec![0.0; n]];
    for &(i, j, x) in &a.entries {
        (sums[0][i], sums[1][j]) = (sums[0][i] + x.norm(), sums[1][j] + x.norm());
    }
    let norm =
        sums.map(|sums| sums.into_iter().fold(0.0, f64::max).sqrt()).into_iter().product::<f64>();
    let limit = THRESHOLD * case.epsilon() / 2.0 * ((m + n) as f64).sqrt().min(20.0);
    let mut error = 0f64;
    for side in 0..sides {
        let (x, b) = (&answer.output().column(side)[..n], &b.column(side)[..m]);
        let residual =
            Vec::from_iter(a.times(false, x, m).into_iter().zip(b).map(|(ax, b)| b - ax));
        let defect = share(
            length(&a.times(true, &residual, n)),
            limit * norm * (norm * length(x) + length(b)),
        );
        ensure!(
            defect <= 1.0,
            "Aᴴ (b - A x) is {defect:.1e} times its limit for right-hand side {side}"
        );
        error = error.max(defect);
        if keeps_q(case) {
            let used = x.iter().filter(|x| **x != c64::ZERO).count();
            ensure!(
                used <= rank,
                "the solution has {used} entries at rank {rank}, so it is not basic"
            );
            continue;
        }
        for (j, terms) in &a.sums {
            let along = (terms.iter().map(|&term| x[term]).sum::<c64>() - x[*j]).norm();
            ensure!(
                along <= limit * norm * length(x),
                "the solution is not the smallest: column {j} has {along:.1e} too much"
            );
        }
    }
    Ok(Accuracy { error, max_distance: None })
}
