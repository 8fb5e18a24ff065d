//! The eigenvalues of 2 × 2 blocks, and the standard form of such a block.

use std::ops::Range;

use num_traits::Float;

use super::similarity::{ShortReflector, Similarity, times};
use crate::base::{Field, Real, Scalar, power_of_two};

/// A number as a complex one.
pub(crate) fn to_complex<T: Field>(x: T) -> T::Complex {
    T::Complex::from_parts(x.real(), x.imag())
}

/// A complex number as a `T`, which if it is real drops the imaginary part.
pub(crate) fn from_complex<T: Field>(z: T::Complex) -> T {
    T::from_parts(z.real(), z.imag())
}

fn half<R: Real>() -> R {
    power_of_two(-1, -1)
}

/// A square root of a complex number of moderate size.
fn square_root<C: Field>(z: C) -> C {
    let size = if z.imag() == C::Real::ZERO { z.real().abs() } else { z.modulus() };
    let larger = (half::<C::Real>() * (size + z.real().abs())).sqrt();
    let smaller =
        if larger == C::Real::ZERO { larger } else { half::<C::Real>() * z.imag() / larger };
    match z.real() < C::Real::ZERO {
        true => C::from_parts(smaller, larger),
        false => C::from_parts(larger, smaller),
    }
}

/// The eigenvalues of `[a b; c d]`, of which the second is the nearer to `d`.
pub(super) struct TwoEigenvalues<C> {
    pub values: [C; 2],
    /// The first eigenvalue less `d`, without cancellation.
    offset: C,
}

impl<C: Field> TwoEigenvalues<C> {
    pub fn of<T: Field<Complex = C, Real = C::Real>>([a, b, c, d]: [T; 4]) -> Self {
        let p = times(half(), a - d);
        let scale = p.abs1().max(b.abs1().sqrt() * c.abs1().sqrt());
        if scale == C::Real::ZERO {
            return Self { values: [a, d].map(to_complex), offset: C::ZERO };
        }
        let over = |x: T| T::from_parts(x.real() / scale, x.imag() / scale);
        let root = square_root(to_complex(over(p) * over(p) + over(b) * over(c)));
        let is_opposed = (to_complex(over(p)).conjugate() * root).real() < C::Real::ZERO;
        let offset = to_complex(p) + times(if is_opposed { -scale } else { scale }, root);
        let (larger, smaller) = if b.abs1() > c.abs1() { (b, c) } else { (c, b) };
        let other = to_complex(larger).quotient(offset) * to_complex(smaller);
        Self { values: [to_complex(d) + offset, to_complex(d) - other], offset }
    }

    /// Whether a `T` cannot hold the values.
    pub fn are_beyond<T: Field>(&self) -> bool {
        !T::PRECISION.is_complex() && self.offset.imag() != C::Real::ZERO
    }
}

/// Eigenvalue `i` of a Schur form of an order, which is given by its elements. Of a conjugate pair,
/// that with the positive imaginary part comes first.
pub(crate) fn eigenvalue<T: Field>(
    t: impl Fn(usize, usize) -> T,
    order: usize,
    i: usize,
) -> T::Complex {
    let imaginary = |k: usize| t(k + 1, k).abs1().sqrt() * t(k, k + 1).abs1().sqrt();
    if T::PRECISION.is_complex() {
        to_complex(t(i, i))
    } else if i + 1 < order && t(i + 1, i) != T::ZERO {
        T::Complex::from_parts(t(i, i).real(), imaginary(i))
    } else if i > 0 && t(i, i - 1) != T::ZERO {
        T::Complex::from_parts(t(i, i).real(), -imaginary(i - 1))
    } else {
        to_complex(t(i, i))
    }
}

impl<T: Field> Similarity<'_, T> {
    /// The 2 × 2 block that starts at `(k, k)`, by rows.
    pub(super) fn block_at(&self, k: usize) -> [T; 4] {
        [self[(k, k)], self[(k, k + 1)], self[(k + 1, k)], self[(k + 1, k + 1)]]
    }

    /// Eigenvalue `i`, which must have converged.
    pub fn eigenvalue(&self, i: usize) -> T::Complex {
        eigenvalue(|i, j| self[(i, j)], self.order, i)
    }

    /// Brings the isolated 2 × 2 block at `k` to the standard form of LAPACK's `lanv2`. That is
    /// triangular, unless the matrix is real and the eigenvalues are not. The diagonal elements are
    /// then equal, and the other two differ in sign. Only the rows and columns in `updated` change.
    pub(super) fn standardize(&mut self, k: usize, updated: Range<usize>) {
        // Making the diagonal elements equal can show that the eigenvalues are real after all.
        for _ in 0..2 {
            let block @ [a, b, c, d] = self.block_at(k);
            let found = TwoEigenvalues::of(block);
            let is_pair = found.are_beyond::<T>();
            if c == T::ZERO || (is_pair && a == d) {
                return;
            }
            let direction = if is_pair {
                // The angle θ that makes them equal has tan 2θ = (d − a) / (b + c).
                let (sum, gap) = ((b + c).real(), (d - a).real());
                [sum + sum.hypot(gap).copysign(sum), gap].map(T::from_real)
            } else {
                [from_complex(found.offset), c]
            };
            self.transform(
                k,
                &ShortReflector::new(direction),
                k..updated.end,
                updated.start..k + 2,
            );
            let mean = times(half(), a + d);
            [self[(k, k)], self[(k + 1, k + 1)]] =
                if is_pair { [mean; 2] } else { found.values.map(from_complex) };
            if !is_pair {
                self[(k + 1, k)] = T::ZERO;
            }
        }
    }
}
