//! The unitary factors of the three reductions: forming them, and multiplying by them. The routines
//! for the bidiagonal reduction are declared with the SVD.

use std::ops::Range;

use tessal_core::blas::Side;
use tessal_core::lapack::{self, BidiagonalFactor, Transpose};
use tessal_core::{Field, Queue, Result, Uplo, c64};

use super::shared::{product, sample};
use crate::Outcome;
use crate::case::Case;
use crate::oracle::{Accuracy, Mat, Reflectors};
use crate::problem::{Answer, Argument, LINEAR, Problem};
use crate::routines::qr::{Residual, check_small, unit};
use crate::routines::{DEFAULTS, Group, Routine, side};
use crate::stage::{Stage, unpack};

/// The kinds of reduction, as values of a const parameter.
pub const TRIDIAGONAL: u8 = 0;
pub const BIDIAGONAL: u8 = 1;
pub const HESSENBERG: u8 = 2;

pub static ORGTR: Routine = forming::<TRIDIAGONAL>("orgtr");
pub static ORGHR: Routine = forming::<HESSENBERG>("orghr");
pub static ORMTR: Routine = multiplying::<TRIDIAGONAL>("ormtr");
pub static ORMHR: Routine = multiplying::<HESSENBERG>("ormhr");

pub const fn forming<const KIND: u8>(name: &'static str) -> Routine {
    Routine {
        name,
        dimensions: &["order"],
        flops: |[n, ..]| 4.0 / 3.0 * n * n * n,
        traffic: |[n, ..]| 1.5 * n * n,
        problem: to_form::<KIND>,
        call: dispatch!(form::<KIND>),
        verify: verify_formed::<KIND>,
        fixed: || vec![Group::standard("large", [Case::new([300, 310, 0])]).sampled()],
        cases: 8,
        largest: 40,
        ..DEFAULTS
    }
}

pub const fn multiplying<const KIND: u8>(name: &'static str) -> Routine {
    Routine {
        dimensions: &["order", "other", "vectors"],
        flops: |[n, _, k]| 2.0 * n * n * k,
        traffic: |[n, _, k]| n * n / 2.0 + 2.0 * n * k,
        problem: to_multiply::<KIND>,
        call: dispatch!(multiply::<KIND>),
        verify: verify_product::<KIND>,
        fixed: Vec::new,
        ..forming::<KIND>(name)
    }
}

/// Where the reflectors of a unitary factor lie in a reduced matrix.
#[derive(Clone)]
pub struct ReflectorLayout {
    /// The rows on which the reflectors act, once the matrix is laid out [as in QR](Self::as_qr).
    rows: Range<usize>,
    /// The columns that then hold the reflectors.
    cols: Range<usize>,
    is_adjoint: bool,
    is_reversed: bool,
}

impl ReflectorLayout {
    /// Finds the layout for a factor of an `order`, in a matrix whose other size is `other`.
    pub fn new(
        kind: u8,
        case: &Case,
        [order, other]: [usize; 2],
        factor: BidiagonalFactor,
    ) -> Self {
        let is_adjoint = kind == BIDIAGONAL && factor == BidiagonalFactor::P;
        let (rows, cols) = match if kind == HESSENBERG { active(case) } else { 0..order } {
            _ if kind == BIDIAGONAL && order >= other + usize::from(is_adjoint) => {
                (0..order, 0..other)
            }
            rows if rows.is_empty() => (0..0, 0..0),
            rows => (rows.start + 1..rows.end, rows.start..rows.end - 1),
        };
        Self {
            rows,
            cols,
            is_adjoint,
            is_reversed: kind == TRIDIAGONAL && case.uplo == Uplo::Upper,
        }
    }

    /// Reverses a matrix if the reduction was of an upper triangle.
    fn flipped(&self, a: &Mat) -> Mat {
        if self.is_reversed { a.reversed() } else { a.clone() }
    }

    /// Rearranges a matrix so that its reflectors are in its columns under the diagonal, or back.
    fn as_qr(&self, a: &Mat) -> Mat {
        if self.is_adjoint { a.adjoint() } else { self.flipped(a) }
    }

    fn reflectors(&self, stored: &Mat, tau: &Mat) -> Reflectors {
        let tau = self.flipped(tau).block(self.cols.clone(), 0..1);
        Reflectors::new(&self.as_qr(stored).block(self.rows.clone(), self.cols.clone()), &tau)
    }

    /// Returns `Q C`, or `Qᴴ C` if `adjoint`.
    pub fn times(&self, [stored, tau]: [&Mat; 2], adjoint: bool, c: &Mat) -> Mat {
        let (c, rows) = (self.flipped(c), self.rows.clone());
        let changed =
            self.reflectors(stored, tau).times(adjoint, &c.block(rows.clone(), 0..c.cols));
        self.flipped(
            &c.map(
                move |i, j, z| if rows.contains(&i) { changed.at(i - rows.start, j) } else { z },
            ),
        )
    }

    /// Returns how far the worst reflector is from being unitary.
    pub fn defect(&self, [stored, tau]: [&Mat; 2]) -> f64 {
        self.reflectors(stored, tau).worst_defect()
    }

    /// Makes a matrix with Householder vectors whose tails have length one, and NaN elsewhere.
    fn vectors(&self, values: &Mat) -> Mat {
        let Self { rows, cols, .. } = self.clone();
        self.as_qr(&values.map(move |i, j, z| {
            let head = (j + rows.start).saturating_sub(cols.start);
            match cols.contains(&j) && head < i && i < rows.end {
                true => unit(z) / ((rows.end - head - 1) as f64).sqrt(),
                false => f64::NAN.into(),
            }
        }))
    }

    /// Declares the `tau` that makes unitary reflectors of those vectors.
    fn tau(&self, case: &Case, len: usize) -> Argument {
        let layout = self.clone();
        Argument::input(case, "tau", 1, move |s| {
            let has_tail = {
                let layout = layout.clone();
                move |j| j + layout.rows.start + 1 < layout.rows.end + layout.cols.start
            };
            let factor =
                move |j, _, z: c64| (unit(z + 0.5) + 1.0) / if has_tail(j) { 2.0 } else { 1.0 };
            layout.flipped(&s.uniform(len, 1).map(factor))
        })
    }
}

/// The rows that a Hessenberg reduction works on.
pub fn active(case: &Case) -> Range<usize> {
    let n = case.size[0];
    if case.unit { n / 3..n - n / 4 } else { 0..n }
}

fn factor(case: &Case) -> BidiagonalFactor {
    [BidiagonalFactor::Q, BidiagonalFactor::P][case.option / 6 % 2]
}

fn transpose(case: &Case) -> Transpose {
    case.choose(&[Transpose::No, Transpose::Adjoint, Transpose::Yes])
}

/// Returns the layout of the reflectors, the size of the matrix as in QR, and the length of `tau`.
fn sizes(kind: u8, case: &Case) -> (ReflectorLayout, [usize; 2], usize) {
    let [order, other, _] = case.size;
    let size = [order, if kind == BIDIAGONAL { other } else { order }];
    let len = if kind == BIDIAGONAL { order.min(other) } else { order.saturating_sub(1) };
    (ReflectorLayout::new(kind, case, size, factor(case)), size, len)
}

fn to_form<const KIND: u8>(case: &Case) -> Problem {
    let (layout, [order, other], len) = sizes(KIND, case);
    let tau = layout.tau(case, len);
    let cols = if case.unit { order } else { order.min(other) };
    let a = Argument::output(case, "a", 0, move |s| layout.vectors(&s.uniform(order, cols)));
    Problem::new([a, tau])
}

fn form<T: Field, const KIND: u8>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, tau] = unpack(&mut stage.slots);
    let (a, tau) = (a.view_mut::<T>()?, tau.view()?);
    match KIND {
        TRIDIAGONAL => lapack::orgtr(queue, case.uplo, a, tau),
        BIDIAGONAL => lapack::orgbr(queue, factor(case), a, case.size[1], tau),
        _ => lapack::orghr(queue, a, active(case), tau),
    }
}

fn verify_formed<const KIND: u8>(answer: &Answer) -> Outcome<Accuracy> {
    let ([stored, tau], layout) = (answer.before(), sizes(KIND, answer.case).0);
    let q = if layout.is_adjoint { answer.output().adjoint() } else { answer.output().clone() };
    let x = sample(answer, q.cols, q.rows * q.rows);
    let padded = {
        let x = x.clone();
        Mat::new(q.rows, x.cols, move |i, j| if i < x.rows { x.at(i, j) } else { 0.0.into() })
    };
    check(answer, &layout.times([stored, tau], false, &padded), &product(&[&q], &x))
}

fn to_multiply<const KIND: u8>(case: &Case) -> Problem {
    let (layout, [order, other], len) = sizes(KIND, case);
    let tau = layout.tau(case, len);
    let [m, n] =
        if side(case) == Side::Left { [order, case.size[2]] } else { [case.size[2], order] };
    let a = Argument::input(case, "a", 0, move |s| layout.vectors(&s.uniform(order, other)));
    Problem::new([
        a,
        tau,
        Argument::output(case, "c", 2, move |s| s.with_non_finite(m, n)).scaling(LINEAR),
    ])
}

fn multiply<T: Field, const KIND: u8>(queue: &Queue, case: &Case, stage: &mut Stage) -> Result<()> {
    let [a, tau, c] = unpack(&mut stage.slots);
    let side = side(case);
    let transpose = transpose(case);
    let (a, tau, c) = (a.view::<T>()?, tau.view()?, c.view_mut()?);
    match KIND {
        TRIDIAGONAL => lapack::ormtr(queue, side, transpose, a.triangle(case.uplo), tau, c),
        BIDIAGONAL => lapack::ormbr(queue, factor(case), side, transpose, a, tau, c),
        _ => lapack::ormhr(queue, side, transpose, a, active(case), tau, c),
    }
}

fn verify_product<const KIND: u8>(answer: &Answer) -> Outcome<Accuracy> {
    let ([stored, tau, c], case) = (answer.before(), answer.case);
    if answer.has_non_finite(c) {
        return answer.check_propagated();
    }
    let right = side(case) == Side::Right;
    // C Qᵀ is the conjugate of conj(C) Qᴴ, which is the adjoint of a product from the left.
    let [c, found] = [c, answer.output()].map(|c| {
        let c = if transpose(case) == Transpose::Yes { c.adjoint().transpose() } else { c.clone() };
        if right { c.adjoint() } else { c }
    });
    let x = sample(answer, c.cols, c.rows * c.rows);
    let adjoint = (transpose(case) != Transpose::No) != right;
    let expected = sizes(KIND, case).0.times([stored, tau], adjoint, &product(&[&c], &x));
    check(answer, &expected, &product(&[&found], &x))
}

fn check(answer: &Answer, expected: &Mat, found: &Mat) -> Outcome<Accuracy> {
    let error = Residual { error: expected.minus(found).frobenius(), size: expected.frobenius() };
    let accuracy = check_small(answer, "the product's error", error, [expected.rows; 2])?;
    Ok(answer.well_conditioned(accuracy, expected.rows, answer.output()))
}
