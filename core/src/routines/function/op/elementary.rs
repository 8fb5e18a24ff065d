//! Elementary functions of complex numbers, as `kernels/elementary.h` has them.

use crate::base::{Field, c64};
use crate::routines::scaling::op::ldexp;

/// `x 2^power`.
#[inline]
pub(super) fn times_power_of_two<T: Field>(x: T, power: i32) -> T {
    T::from_parts(ldexp(x.real(), power), ldexp(x.imag(), power))
}

/// `exp(z)`, which is real for a real `z` even if it overflows.
pub(super) fn exponential(z: c64) -> c64 {
    if z.im == 0.0 { z.re.exp().into() } else { c64::from_polar(z.re.exp(), z.im) }
}

/// `exp(z) − 1`, with no cancellation near `z = 0`.
pub(super) fn exp_minus_one(z: c64) -> c64 {
    let versine = 2.0 * (z.im / 2.0).sin().powi(2);
    c64::new(z.re.exp_m1() * (1.0 - versine) - versine, exponential(z).im)
}

/// The principal logarithm. The negative axis belongs to the upper half-plane, whatever the sign of
/// its zero.
pub(super) fn logarithm(z: c64) -> c64 {
    let (large, small) = (z.re.abs().max(z.im.abs()), z.re.abs().min(z.im.abs()));
    c64::new(large.ln() + (small / large).powi(2).ln_1p() / 2.0, (z.im + 0.0).atan2(z.re))
}

/// The principal square root, with the negative axis as in [`logarithm`].
pub(super) fn square_root(z: c64) -> c64 {
    if z.im == 0.0 {
        return if z.re < 0.0 { c64::new(0.0, (-z.re).sqrt()) } else { z.re.sqrt().into() };
    }
    let unit = if z.re.abs().max(z.im.abs()) > 1.0 { 0.5 } else { f64::from(1 << 30) };
    let (x, y) = (z.re.abs() * unit * unit, z.im * unit * unit);
    let large = ((x + x.hypot(y)) / 2.0).sqrt() / unit;
    let small = z.im.abs() / (2.0 * large);
    let (re, im) = if z.re < 0.0 { (small, large) } else { (large, small) };
    c64::new(re, im.copysign(z.im))
}
