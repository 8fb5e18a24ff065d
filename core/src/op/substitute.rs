//! Steps of a solve with the rows of `R` that many fronts have.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::host::{elements, records, reference_by_member};
use super::{Access, Operand, Operation, listed};
use crate::tuning::Shape;
use crate::{Field, Precision};

/// A step with one front's trapezoid `R`, whose rows follow each other, each from its diagonal element on.
/// The front has an unknown, which is a row of [`Substitute::z`], for each column.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Strip {
    /// Where `R` starts.
    pub r: u64,
    /// Its number of columns.
    pub cols: u64,
    /// The first unknown that changes, as a column of `R` and as a row of `z`, and their number. That is at most
    /// [`Substitute::STRIP`].
    pub changed: [u64; 3],
    /// The same for any number that are known.
    pub known: [u64; 3],
    /// 1 if the step ends in a solve with the triangle of the changed ones, and else 0.
    pub solves: u64,
}

impl Strip {
    /// Where element `(i, j)` lies in a trapezoid of so many columns.
    #[inline]
    pub fn place(cols: usize, i: usize, j: usize) -> usize {
        i * cols + j - i * (i + 1) / 2
    }
}

/// For each of some [`Strip`]s, `z(changed) -= M(changed, known) z(known)`, and then its solve, where `M` is `R` or
/// `Rᴴ`. No strip touches what another writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Substitute {
    /// A column of `u64` that holds the records.
    pub strips: Operand,
    /// The ones to take.
    pub taken: Range<usize>,
    /// A column of elements. Those on a diagonal are real.
    pub r: Operand,
    /// Whether `M` is `Rᴴ`.
    pub adjoint: bool,
    /// A matrix whose rows follow each other.
    pub z: Operand,
}

impl Substitute {
    /// The most unknowns that a strip changes.
    pub const STRIP: usize = 32;

    unsafe fn member<T: Field>(&self, _: usize) {
        let sides = self.z.cols();
        // SAFETY: the conditions of `reference` hold, and the driver's tables keep to the operands.
        for strip in unsafe { &records::<Strip>(&self.strips)[self.taken.clone()] } {
            let [[first, _, len], [from, _, depth]] =
                [strip.changed, strip.known].map(|all| all.map(|x| x as usize));
            // SAFETY: as above.
            let ([changed, known], part) = unsafe {
                let unknowns = |[_, row, len]: [u64; 3]| {
                    elements::<T>(&self.z, row * sides as u64, len as usize * sides)
                };
                let start = |i, j| strip.r + Strip::place(strip.cols as usize, i, j) as u64;
                ([strip.changed, strip.known].map(unknowns), move |i, j, len| {
                    &*elements::<T>(&self.r, start(i, j), len)
                })
            };
            if self.adjoint {
                (0..depth).for_each(|k| {
                    take_from_each(
                        changed,
                        part(from + k, first, len),
                        &known[k * sides..][..sides],
                    )
                });
            } else {
                (0..len).for_each(|i| {
                    take_each(
                        &mut changed[i * sides..][..sides],
                        part(first + i, from, depth),
                        known,
                    )
                });
            }
            for step in 0..len * strip.solves as usize {
                let i = if self.adjoint { step } else { len - 1 - step };
                let (row, (own, later)) =
                    (part(first + i, first + i, len - i), changed[i * sides..].split_at_mut(sides));
                if !self.adjoint {
                    take_each(own, &row[1..], later);
                }
                own.iter_mut().for_each(|x| {
                    *x = T::from_parts(x.real() / row[0].real(), x.imag() / row[0].real())
                });
                if self.adjoint {
                    take_from_each(later, &row[1..], own);
                }
            }
        }
    }
}

/// `y -= Σ factors(k) x(k, :)`.
fn take_each<T: Field>(y: &mut [T], factors: &[T], x: &[T]) {
    match y {
        [y] => *y -= factors.iter().zip(x).fold(T::ZERO, |sum, (&factor, &x)| sum + factor * x),
        _ => factors
            .iter()
            .zip(x.chunks(y.len()))
            .for_each(|(&factor, x)| take_multiple(y, factor, x)),
    }
}

/// `y(k, :) -= conj(factors(k)) x`.
fn take_from_each<T: Field>(y: &mut [T], factors: &[T], x: &[T]) {
    match x {
        &[x] => y.iter_mut().zip(factors).for_each(|(y, factor)| *y -= factor.conjugate() * x),
        _ => y
            .chunks_mut(x.len())
            .zip(factors)
            .for_each(|(y, factor)| take_multiple(y, factor.conjugate(), x)),
    }
}

fn take_multiple<T: Field>(y: &mut [T], factor: T, x: &[T]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y -= factor * x);
}

impl Operation for Substitute {
    fn name(&self) -> &'static str {
        "substitute"
    }

    fn precision(&self) -> Precision {
        self.z.precision()
    }

    fn shape(&self) -> Shape {
        Shape::new(self.taken.len(), self.z.cols(), Self::STRIP, 1)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        listed([&mut self.strips, &mut self.r], [&mut self.z], [])
    }

    reference_by_member!(z);
}
