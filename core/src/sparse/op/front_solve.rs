//! The op that takes steps of a triangular solve with the rows of `R` that many fronts have.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Operand, Operation, Output, elements, list_operands, records, reference_by_member,
};
use crate::base::{Field, Precision};

/// Consecutive unknowns of a front.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Unknowns {
    /// The first unknown, as a column of the front's `R`.
    pub col: u64,
    /// The first unknown, as a row of [`FrontSolve::z`].
    pub row: u64,
    /// The number of unknowns.
    pub len: u64,
}

/// A step with one front's trapezoid `R`, whose rows follow each other, each from its diagonal
/// element on. The front has an unknown, which is a row of [`FrontSolve::z`], for each column.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Strip {
    /// Where `R` starts in [`FrontSolve::r`].
    pub r: u64,
    /// The number of columns of `R`.
    pub cols: u64,
    /// The unknowns that change, which number at most [`FrontSolve::STRIP`].
    pub changed: Unknowns,
    /// The unknowns that are already known, in any number.
    pub known: Unknowns,
    /// 1 if the step ends in a solve with the triangle of the changed unknowns, and else 0.
    pub solves: u64,
}

impl Strip {
    /// Where element `(i, j)` lies in a trapezoid of so many columns.
    #[inline]
    pub fn place(cols: usize, i: usize, j: usize) -> usize {
        i * cols + j - i * (i + 1) / 2
    }
}

/// For each of some [`Strip`]s, `z(changed) -= M(changed, known) z(known)`, and then its solve,
/// where `M` is `R` or `Rᴴ`. No strip touches what another writes.
///
/// A strip is the gemm and the trsm of one step of a blocked trsm.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrontSolve {
    /// A column of `u64` that holds [`Strip`] records.
    pub strips: Operand,
    /// The strips to take.
    pub taken: Range<usize>,
    /// A column that holds the trapezoids. Their diagonal elements are real.
    pub r: Operand,
    /// Whether `M` is `Rᴴ`.
    pub adjoint: bool,
    /// The unknowns, with one column for each right-hand side. The rows are contiguous and follow
    /// each other.
    pub z: Output,
}

impl FrontSolve {
    /// The most unknowns that a strip changes.
    pub const STRIP: usize = 32;

    unsafe fn member<T: Field>(&self, _: usize) {
        let sides = self.z.cols();
        // SAFETY: the conditions of `reference` hold, and the driver's tables keep to the operands.
        for strip in unsafe { &records::<Strip>(&self.strips)[self.taken.clone()] } {
            let (first, len) = (strip.changed.col as usize, strip.changed.len as usize);
            let (from, depth) = (strip.known.col as usize, strip.known.len as usize);
            // SAFETY: as above.
            let ([changed, known], part) = unsafe {
                let unknowns = |Unknowns { row, len, .. }| {
                    elements::<T>(&self.z, row * sides as u64, len as usize * sides)
                };
                let start = |i, j| strip.r + Strip::place(strip.cols as usize, i, j) as u64;
                ([strip.changed, strip.known].map(unknowns), move |i, j, len| {
                    &*elements::<T>(&self.r, start(i, j), len)
                })
            };
            if self.adjoint {
                (0..depth).for_each(|k| {
                    subtract_outer_product(
                        changed,
                        part(from + k, first, len),
                        &known[k * sides..][..sides],
                    )
                });
            } else {
                (0..len).for_each(|i| {
                    subtract_combination(
                        &mut changed[i * sides..][..sides],
                        part(first + i, from, depth),
                        known,
                    )
                });
            }
            for step in 0..len * strip.solves as usize {
                let i = if self.adjoint { step } else { len - 1 - step };
                let (row, (unknown, later)) =
                    (part(first + i, first + i, len - i), changed[i * sides..].split_at_mut(sides));
                if !self.adjoint {
                    subtract_combination(unknown, &row[1..], later);
                }
                unknown.iter_mut().for_each(|x| {
                    *x = T::from_parts(x.real() / row[0].real(), x.imag() / row[0].real())
                });
                if self.adjoint {
                    subtract_outer_product(later, &row[1..], unknown);
                }
            }
        }
    }
}

/// `y -= Σ factors(k) x(k, :)`.
fn subtract_combination<T: Field>(y: &mut [T], factors: &[T], x: &[T]) {
    match y {
        [y] => *y -= factors.iter().zip(x).fold(T::ZERO, |sum, (&factor, &x)| sum + factor * x),
        _ => factors
            .iter()
            .zip(x.chunks(y.len()))
            .for_each(|(&factor, x)| subtract_multiple(y, factor, x)),
    }
}

/// `y(k, :) -= conj(factors(k)) x`.
fn subtract_outer_product<T: Field>(y: &mut [T], factors: &[T], x: &[T]) {
    match x {
        &[x] => y.iter_mut().zip(factors).for_each(|(y, factor)| *y -= factor.conjugate() * x),
        _ => y
            .chunks_mut(x.len())
            .zip(factors)
            .for_each(|(y, factor)| subtract_multiple(y, factor.conjugate(), x)),
    }
}

/// `y -= factor x`.
fn subtract_multiple<T: Field>(y: &mut [T], factor: T, x: &[T]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y -= factor * x);
}

impl Operation for FrontSolve {
    fn name(&self) -> &'static str {
        "front_solve"
    }

    fn precision(&self) -> Precision {
        self.z.precision()
    }

    fn shape(&self) -> Shape {
        Shape::new(self.taken.len(), self.z.cols(), Self::STRIP, 1)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.strips, &mut self.r], [&mut self.z], [])
    }

    reference_by_member!(z);
}
