//! Sums of products in double-double arithmetic.

use tessal_core::c64;

/// A complex sum that is as accurate as if it were formed with 106 bits.
#[derive(Clone, Copy, Default)]
pub struct DoubleDouble {
    high: c64,
    low: c64,
}

impl DoubleDouble {
    /// Adds `x y`.
    #[inline]
    pub fn plus(mut self, x: c64, y: c64) -> Self {
        add_product(&mut self.high.re, &mut self.low.re, x.re, y.re);
        if x.im != 0.0 || y.im != 0.0 {
            add_product(&mut self.high.re, &mut self.low.re, -x.im, y.im);
            add_product(&mut self.high.im, &mut self.low.im, x.re, y.im);
            add_product(&mut self.high.im, &mut self.low.im, x.im, y.re);
        }
        self
    }

    /// Returns `Σ x y`.
    #[inline]
    pub fn dot(pairs: impl IntoIterator<Item = (c64, c64)>) -> Self {
        pairs.into_iter().fold(Self::default(), |sum, (x, y)| sum.plus(x, y))
    }

    /// Adds another sum.
    pub fn and(self, other: Self) -> Self {
        self.plus(other.high, 1.0.into()).plus(other.low, 1.0.into())
    }

    pub fn times(self, factor: c64) -> Self {
        Self::dot([(self.high, factor), (self.low, factor)])
    }

    #[inline]
    pub fn rounded(self) -> c64 {
        self.high + self.low
    }
}

/// Adds `x y` to `high`, and the exact rounding errors of the product and of the sum to `low`.
#[inline]
fn add_product(high: &mut f64, low: &mut f64, x: f64, y: f64) {
    let product = x * y;
    let sum = *high + product;
    let taken = sum - *high;
    *low += x.mul_add(y, -product) + ((*high - (sum - taken)) + (product - taken));
    *high = sum;
}

#[test]
fn keeps_what_double_precision_loses() {
    let (one, e) = (c64::new(1.0, 0.0), f64::EPSILON);
    let z = c64::new(0.0, 1.0 + e);
    let sum = DoubleDouble::dot([(z, z), (one, (1.0 + 2.0 * e).into())]);
    assert_eq!(sum.rounded(), c64::new(-e * e, 0.0));
}
