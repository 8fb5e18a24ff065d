//! Francis's double-shift QR iteration, as in LAPACK's `lahqr`.

use std::ops::Range;

use num_traits::Float;

use super::eigenvalues::{TwoEigenvalues, from_complex, to_complex};
use super::similarity::{Similarity, times};
use crate::base::{Field, Real, Scalar};
use crate::routines::tridiagonal::driver::SIZE_FOR_REDUCTION;

/// The sweeps with no deflation after which any element that is small beside the whole matrix is
/// dropped. Until then the small eigenvalues of a graded matrix keep their digits.
const STRICT_SWEEPS: usize = 40;

/// Every so many sweeps with no deflation, the shifts are exceptional.
const SWEEPS_BETWEEN_EXCEPTIONS: usize = 10;

/// The bound on the sweeps for a matrix of an order, given the bound for each eigenvalue.
pub(crate) fn sweep_limit(for_each: usize, order: usize) -> usize {
    for_each.saturating_mul(order.max(10))
}

/// The size up to which any element of a normalized matrix counts as zero, after so many sweeps in a
/// row have deflated nothing.
pub(crate) fn negligible_size<R: Real>(stalled: usize) -> R {
    match stalled < STRICT_SWEEPS {
        true => R::min_positive_value() / R::epsilon(),
        false => R::epsilon() * R::from_c64(SIZE_FOR_REDUCTION.into()),
    }
}

/// Whether `H(k, k − 1)` can be dropped, by the test of Ahues and Tisseur. `H` ends at row `end`.
#[inline(always)]
pub(crate) fn is_negligible<T: Field>(
    h: impl Fn(usize, usize) -> T,
    k: usize,
    end: usize,
    floor: T::Real,
) -> bool {
    let (epsilon, under) = (T::Real::epsilon(), h(k, k - 1).abs1());
    let mut neighbours = h(k - 1, k - 1).abs1() + h(k, k).abs1();
    if neighbours == T::Real::ZERO {
        let before = if k > 1 { h(k - 1, k - 2) } else { T::ZERO };
        neighbours = before.abs1() + if k + 1 < end { h(k + 1, k) } else { T::ZERO }.abs1();
    }
    if under <= floor || under > epsilon * neighbours {
        return under <= floor;
    }
    let (over, gap, last) =
        (h(k - 1, k).abs1(), (h(k - 1, k - 1) - h(k, k)).abs1(), h(k, k).abs1());
    let sum = under.max(over) + gap.max(last);
    under.min(over) * (under.max(over) / sum)
        <= floor.max(epsilon * (gap.min(last) * (gap.max(last) / sum)))
}

/// A pair of shifts that breaks a cycle, near an element of the diagonal and at a distance of about
/// `size` from it. The constants are those of EISPACK.
pub(crate) fn exceptional_shifts<T: Field>(diagonal: T, size: T::Real) -> [T::Complex; 2] {
    [1.0, -1.0].map(|sign| {
        let direction = T::Complex::from_c64(crate::base::c64::new(0.75, sign * 0.4375f64.sqrt()));
        to_complex(diagonal) + times(size, direction)
    })
}

impl<T: Field> Similarity<'_, T> {
    /// A multiple of the first column of `(H − s₁ I) (H − s₂ I)`, for the block of at least three rows
    /// that starts at `k`. The shifts of a real matrix must be real or conjugate.
    pub fn first_column(&self, k: usize, [s1, s2]: [T::Complex; 2]) -> [T; 3] {
        let [a, b, c, d] = self.block_at(k).map(to_complex);
        let size = (a - s2).abs1() + c.abs1();
        if size == T::Real::ZERO {
            return [T::ZERO; 3];
        }
        let over = |z: T::Complex| T::Complex::from_parts(z.real() / size, z.imag() / size);
        let (c, under) = (over(c), to_complex(self[(k + 2, k + 1)]));
        [(a - s1) * over(a - s2) + b * c, c * ((a - s1) + (d - s2)), c * under].map(from_complex)
    }

    /// The shifts for the next sweep over some rows.
    fn shifts(&self, rows: &Range<usize>, stalled: usize) -> [T::Complex; 2] {
        if stalled.is_multiple_of(SWEEPS_BETWEEN_EXCEPTIONS) {
            let is_at_top = !stalled.is_multiple_of(2 * SWEEPS_BETWEEN_EXCEPTIONS);
            let (k, at) =
                if is_at_top { (rows.start, rows.start) } else { (rows.end - 3, rows.end - 1) };
            let size = self[(k + 1, k)].abs1() + self[(k + 2, k + 1)].abs1();
            return exceptional_shifts(self[(at, at)], size);
        }
        let found = TwoEigenvalues::of(self.block_at(rows.end - 2));
        // A real matrix takes the nearer of two real shifts twice, or some would never converge.
        match (found.are_beyond::<T>(), T::PRECISION.is_complex()) {
            (true, _) => [found.values[0], found.values[0].conjugate()],
            (false, true) => found.values,
            (false, false) => [found.values[1]; 2],
        }
    }

    /// Brings a normalized Hessenberg matrix to Schur form from row `first` on, and says whether the
    /// `sweeps` for each eigenvalue sufficed. Unless it `wants_form`, only the diagonal blocks are right.
    pub fn iterate(&mut self, first: usize, wants_form: bool, sweeps: usize) -> bool {
        let (mut end, mut stalled) = (self.order, 0);
        let mut left = sweep_limit(sweeps, self.order);
        while end > first {
            let floor = negligible_size(stalled);
            let splits = |&k: &usize| is_negligible(|i, j| self[(i, j)], k, end, floor);
            let start = (first + 1..end).rfind(splits).unwrap_or(first);
            if start > first {
                self[(start, start - 1)] = T::ZERO;
            }
            let updated = if wants_form { 0..self.order } else { start..end };
            if end - start <= 2 {
                if end - start == 2 {
                    self.standardize(start, updated);
                }
                (end, stalled) = (start, 0);
                continue;
            } else if left == 0 {
                return false;
            }
            (left, stalled) = (left - 1, stalled + 1);
            let column = self.first_column(start, self.shifts(&(start..end), stalled));
            for k in start..end - 1 {
                self.chase(k, (k == start).then_some(column), end, updated.clone());
            }
        }
        true
    }
}
