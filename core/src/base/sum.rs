//! Sums whose error does not grow with their length.

use num_traits::Float;

use super::scalar::{Field, Real};

/// The terms that are added one by one between two carries.
const RUN: usize = 128;

/// Adds a partial sum to a total, and replaces the partial sum with the rounding error of that
/// addition.
///
/// Further terms are added to that error, so a sum of any length is as accurate as one run of terms
/// between two carries.
#[inline(always)]
pub fn carry<T: Field>(total: &mut T, partial: &mut T) {
    let [re, re_rest] = two_sum(total.real(), partial.real());
    let [im, im_rest] = two_sum(total.imag(), partial.imag());
    (*total, *partial) = (T::from_parts(re, im), T::from_parts(re_rest, im_rest));
}

/// Knuth's two-sum: the rounded `x + y`, and its exact rounding error, which is zero if the sum is
/// not finite.
#[inline(always)]
fn two_sum<R: Real>(x: R, y: R) -> [R; 2] {
    let sum = x + y;
    let of_y = sum - x;
    let error = (x - (sum - of_y)) + (y - of_y);
    [sum, if Float::is_finite(error) { error } else { R::ZERO }]
}

/// Adds up any number of terms, with a [`carry`] after every [`RUN`] of them.
pub(crate) fn sum<T: Field>(terms: impl Iterator<Item = T>) -> T {
    let (mut total, mut partial) = (T::ZERO, T::ZERO);
    for (count, term) in (1usize..).zip(terms) {
        partial += term;
        if count.is_multiple_of(RUN) {
            carry(&mut total, &mut partial);
        }
    }
    total + partial
}
