//! Householder reflectors and level 1 operations on contiguous columns. They are fast enough for
//! the references that the CPU backend runs as they are. The methods at the end apply them to an
//! operand of any layout.

use super::reflector::Reflector;
use crate::backend::{Host, Reused};
use crate::base::{Field, Scalar, max_or_nan, scaled, sum};
use crate::routines::scaling::op::Rescale;

/// The inner product `xᴴ y`, with a rounding error that does not grow with the length.
pub(crate) fn dot<T: Field>(x: &[T], y: &[T]) -> T {
    const RUN: usize = 512;
    match x.len() {
        ..=RUN => short_dot(x, y),
        _ => sum(x.chunks(RUN).zip(y.chunks(RUN)).map(|(x, y)| short_dot(x, y))),
    }
}

/// The inner product `xᴴ y`, in four independent sums whose additions overlap.
#[inline(always)]
fn short_dot<T: Field>(x: &[T], y: &[T]) -> T {
    let (mut sums, (xs, x_rest), (ys, y_rest)) =
        ([T::ZERO; 4], x.as_chunks::<4>(), y[..x.len()].as_chunks::<4>());
    for (x, y) in xs.iter().zip(ys) {
        (0..4).for_each(|chain| sums[chain] += x[chain].conjugate() * y[chain]);
    }
    let sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    x_rest.iter().zip(y_rest).fold(sum, |sum, (x, &y)| sum + x.conjugate() * y)
}

/// `y += factor x`, as BLAS's `axpy` computes it.
pub(crate) fn add_multiple<T: Field>(y: &mut [T], factor: T, x: &[T]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y += factor * x);
}

/// Overwrites a column with the vector `v` of its Householder reflector, and returns `[β, τ]`, as
/// LAPACK's `larfg` defines them.
pub(crate) fn make_reflector<T: Field>(x: &mut [T]) -> [T; 2] {
    let scale = Reflector::<T>::scale(x.iter().map(|x| x.abs1()).fold(T::Real::ZERO, max_or_nan));
    x.iter_mut().for_each(|x| *x = scaled(T::from_real(scale), *x));
    let Reflector { beta, tau, factor } = Reflector::new(x[0], dot(&x[1..], &x[1..]).real());
    x.iter_mut().for_each(|x| *x *= factor);
    x[0] = T::ONE;
    [T::from_real(beta / scale), tau]
}

/// Applies a reflector to a column, as LAPACK's `larf` does: `x = (I − τ v vᴴ) x`.
pub(crate) fn reflect<T: Field>(tau: T, v: &[T], x: &mut [T]) {
    add_multiple(x, -tau * dot(v, x), v);
}

/// Applies a linear map to a column, which is scaled meanwhile if it is near overflow or underflow.
pub(crate) fn in_range<T: Field>(x: &mut [T], map: impl FnOnce(&mut [T])) {
    // A sum that overflows still asks for the right factor.
    let factor = Rescale::factor(x.iter().fold(T::Real::ZERO, |size, x| size + x.abs1()));
    if factor == T::Real::ONE {
        return map(x);
    }
    x.iter_mut().for_each(|x| *x = scaled(T::from_real(factor), *x));
    map(x);
    x.iter_mut().for_each(|x| *x = scaled(T::from_real(T::Real::ONE / factor), *x));
}

impl<T: Field> Host<'_, T> {
    /// Replaces column `j`, from row `top` down, with `β` and the tail of `v`, applies `Hᴴ` to the
    /// later columns, and returns `τ`. It works within the leading `rows × cols` block.
    pub(crate) fn reflect(&mut self, top: usize, j: usize, [rows, cols]: [usize; 2]) -> T {
        let size = (top..rows).map(|i| self.get(i, j).abs1()).fold(T::Real::ZERO, max_or_nan);
        let scale = Reflector::<T>::scale(size);
        let rescaled = |x| scaled(T::from_real(scale), x);
        let tail = (top + 1..rows).map(|i| rescaled(self.get(i, j)));
        let squares = sum(tail.map(|x| (x.conjugate() * x).real()));
        let Reflector { beta, tau, factor } = Reflector::new(rescaled(self.get(top, j)), squares);
        self.set(top, j, T::ONE);
        for i in top + 1..rows {
            self.set(i, j, factor * rescaled(self.get(i, j)));
        }
        let v = Reused::from_iter((top..rows).map(|i| self.get(i, j)));
        for col in j + 1..cols {
            let mut x = Reused::from_iter((top..rows).map(|i| self.get(i, col)));
            in_range(&mut x, |x| reflect(tau.conjugate(), &v, x));
            (top..).zip(x.iter()).for_each(|(i, &x)| self.set(i, col, x));
        }
        self.set(top, j, T::from_real(beta / scale));
        tau
    }

    /// The inner product of two columns over some rows, with the first conjugated.
    pub(crate) fn dot(&self, rows: std::ops::Range<usize>, first: usize, second: usize) -> T {
        sum(rows.map(|i| self.get(i, first).conjugate() * self.get(i, second)))
    }
}
