//! The secular equation `1 + Σ wᵢ² / (pᵢ − λ) = 0`, and the vectors of its roots.

use crate::backend::Reused;
use crate::base::Real;
use crate::routines::tridiagonal::op::bisect::middle;

/// The steps of the root finder after which every other step is a bisection.
const TRUSTED_STEPS: usize = 12;
/// The most steps for one root, which is more than bisection needs over the whole range.
const MOST_STEPS: usize = 250;

/// A secular equation after deflation: its poles ascend and are distinct, and no weight is zero.
#[derive(Clone, Copy)]
pub(super) struct Equation<'a, R> {
    pub poles: &'a [R],
    pub weights: &'a [R],
    /// Whether `p` and `λ` are the squares of the poles and of the value.
    pub is_bidiagonal: bool,
}

/// A root of the secular equation. It is kept as an offset from a pole, so that its distance from
/// every pole is known to full relative accuracy.
#[derive(Clone, Copy)]
pub(super) struct Root<R> {
    /// The eigenvalue or singular value.
    pub value: R,
    /// The pole that is nearest to the root.
    pub anchor: R,
    /// `λ − p` for that pole.
    pub offset: R,
}
/// The sum of the terms of the poles on one side of a root.
#[derive(Clone, Copy)]
struct Side<R> {
    sum: R,
    /// The derivative of the sum by `λ`.
    slope: R,
    /// The sizes of the partial sums, which bound the rounding error.
    sizes: R,
}

impl<R: Real> Equation<'_, R> {
    /// The difference of the `p` of two poles, to full relative accuracy.
    #[inline(always)]
    fn gap(&self, pole: R, anchor: R) -> R {
        (pole - anchor) * if self.is_bidiagonal { pole + anchor } else { R::ONE }
    }

    /// Sums the terms of some `slots`, for the `λ` at an `offset` from the pole `anchor`.
    fn side(&self, slots: impl Iterator<Item = usize>, anchor: R, offset: R) -> Side<R> {
        slots.fold(Side { sum: R::ZERO, slope: R::ZERO, sizes: R::ZERO }, |side, slot| {
            let ratio = self.weights[slot] / (self.gap(self.poles[slot], anchor) - offset);
            let sum = side.sum + self.weights[slot] * ratio;
            Side { sum, slope: side.slope + ratio * ratio, sizes: side.sizes + sum.abs() }
        })
    }

    /// Finds the root that follows the pole in `slot`, as LAPACK's `laed4` and `lasd4` do.
    ///
    /// Each step solves a model with the two nearest poles. The terms of the other poles are
    /// replaced with a constant and with more weight on those two, so that the value and the slope
    /// stay. That weight goes to the farther of the two, and is shared between them when a step
    /// gains too little.
    pub fn root(&self, slot: usize) -> Root<R> {
        let (Self { poles, weights, is_bidiagonal }, two) = (*self, R::ONE + R::ONE);
        let (len, square) = (poles.len(), |slot: usize| weights[slot] * weights[slot]);
        if len == 1 {
            let value = if is_bidiagonal { weights[0] } else { poles[0] + square(0) };
            return Root { value, anchor: poles[0], offset: R::ONE };
        }
        let (is_last, lower) = (slot == len - 1, slot.min(len - 2));
        let mut offset = match is_last {
            true => (0..len).map(square).fold(R::ZERO, R::add),
            false => self.gap(poles[slot + 1], poles[slot]) / two,
        };
        let (mut near, mut far) = if is_last { (slot, lower) } else { (slot, slot + 1) };
        // A root that is nearer to its pole would underflow, and the exact weights make up for
        // that.
        let least = R::min_positive_value() * two.powi(6);
        let mut bounds = [least, two * offset];
        let (mut previous_f, mut to_far) = (R::ZERO, true);
        for step in 0..MOST_STEPS {
            let below = self.side(0..lower, poles[near], offset);
            let above = self.side((lower + 2..len).rev(), poles[near], offset);
            let term = |slot: usize| square(slot) / (self.gap(poles[slot], poles[near]) - offset);
            let (rest, terms) = (R::ONE + below.sum + above.sum, [term(near), term(far)]);
            let f = rest + terms[0] + terms[1];
            if step == 0 && !is_last && f < R::ZERO {
                (near, far, offset) = (far, near, -offset);
            }
            // The bounds are on the size of the offset.
            bounds[usize::from((f < R::ZERO) == (offset < R::ZERO))] = offset.abs();
            let sizes = above.sum - below.sum + terms[0].abs() + terms[1].abs();
            let rounding = R::epsilon() * (R::ONE + sizes + (below.sizes + above.sizes) / two);
            if f.abs() <= rounding {
                break;
            }

            to_far ^= f * previous_f > R::ZERO && f.abs() * two.powi(3) > previous_f.abs();
            previous_f = f;
            let (behind, beyond) = if offset < R::ZERO { (above, below) } else { (below, above) };
            let [at_near, at_far] = if to_far {
                [R::ZERO, behind.slope + beyond.slope]
            } else {
                [behind.slope, beyond.slope]
            };
            let span = self.gap(poles[far], poles[near]);
            let a = square(near) + at_near * offset * offset;
            let b = square(far) + at_far * (span - offset) * (span - offset);
            let c = rest + at_near * offset - at_far * (span - offset);
            // c − a / x + b / (span − x) = 0. The sum is c span + a + b, without the terms that
            // would cancel.
            let moved = (at_near * (span + offset) - at_far * (span - offset)) * offset;
            let sum = rest * span + square(near) + square(far) + moved;
            let root = (sum - two * a).hypot(two * a.sqrt() * b.sqrt());
            let larger = (sum + root.copysign(sum)) / two;
            let mut next = if (sum >= R::ZERO) != is_last { a / larger * span } else { larger / c };

            let size = next * offset.signum();
            if (next - offset).abs() <= R::epsilon() * offset.abs()
                && f.abs() <= two.powi(3) * rounding
            {
                break;
            }
            if !(bounds[0] < size && size < bounds[1]) || (step >= TRUSTED_STEPS && step % 2 == 0) {
                next = middle(bounds[0].max(bounds[1] * R::epsilon()), bounds[1]);
                if bounds.contains(&next) {
                    break;
                }
                next = next.copysign(offset);
            }
            offset = next;
        }
        let anchor = poles[near];
        let value = if is_bidiagonal { (anchor * anchor + offset).sqrt() } else { anchor + offset };
        Root { value, anchor, offset }
    }

    /// The weight in `slot` for which the computed roots are exact, by Löwner's formula. Using it
    /// keeps the vectors orthogonal, as Gu and Eisenstat showed.
    pub fn exact_weight(&self, slot: usize, anchors: &[R], offsets: &[R]) -> R {
        let pole = self.poles[slot];
        let distance = |root: usize| offsets[root] - self.gap(pole, anchors[root]);
        let others = (0..self.poles.len()).filter(|&other| other != slot);
        let ratios = others.map(|other| distance(other) / self.gap(self.poles[other], pole));
        (ratios.fold(R::ONE, R::mul) * distance(slot)).sqrt().copysign(self.weights[slot])
    }

    /// The normalized vector of a root, from the exact `weights`. It is the left singular vector if
    /// `is_left`.
    pub fn vector(
        &self,
        weights: &[R],
        Root { value, anchor, offset }: Root<R>,
        is_left: bool,
    ) -> Reused<R> {
        if self.poles.len() == 1 {
            return Reused::filled(R::ONE, 1);
        }
        // This factor keeps the squares in range.
        let factor = if is_left { offset / value } else { offset };
        let mut vector =
            Reused::from_iter(self.poles.iter().zip(weights).map(|(&pole, &weight)| {
                factor / (self.gap(pole, anchor) - offset)
                    * if is_left { weight * pole } else { weight }
            }));
        if is_left {
            vector[0] = -factor;
        }
        let inverse = vector.iter().fold(R::ZERO, |sum, &x| sum + x * x).sqrt().recip();
        vector.iter_mut().for_each(|x| *x *= inverse);
        vector
    }
}
