//! The op that multiplies the diagonal of a triangular factor.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, largest_part};
use crate::routines::scaling::op::{ilogb, ldexp};

/// The product of a diagonal, with the sign of any interchanges. The powers of two are summed
/// apart, so nothing overflows or underflows on the way.
///
/// LAPACK has no such routine. LINPACK's is `gedi`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Determinant {
    /// The diagonal, as a column: `n × 1`, general, where `n` is not 0.
    pub diagonal: Operand,
    /// The interchanges, as in [`SwapRows`](crate::op::SwapRows): `n × 1` indices.
    pub pivots: Option<Operand>,
    /// Receives the product: 1 × 1.
    pub value: Output,
    /// Receives the product over its modulus, or 0 if the product is: 1 × 1.
    pub sign: Output,
    /// Receives the natural logarithm of the product's modulus: 1 × 1, real.
    pub ln_abs: Output,
}

/// `x 2^power`.
fn shifted<T: Field>(x: T, power: i64) -> T {
    // Any larger power overflows or underflows too.
    let power = power.clamp(-4096, 4096) as i32;
    T::from_parts(ldexp(x.real(), power), ldexp(x.imag(), power))
}

/// Divides a finite number that is not zero by the power of two that leaves its larger part between
/// 1 and 2, and adds that power to `exponent`.
fn normalized<T: Field>(x: T, exponent: &mut i64) -> T {
    let size: f64 = largest_part(x).into();
    let power = if size > 0.0 && size.is_finite() { ilogb(size).into() } else { 0 };
    *exponent += power;
    shifted(x, -power)
}

impl Determinant {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (diagonal, pivots, mut value, mut sign, mut ln_abs) = unsafe {
            (
                Host::<T>::new(&self.diagonal, member),
                self.pivots.as_ref().map(|pivots| Host::<u32>::new(pivots, member)),
                Host::<T>::new(&self.value, member),
                Host::<T>::new(&self.sign, member),
                Host::<T::Real>::new(&self.ln_abs, member),
            )
        };
        let (mut product, mut exponent) = (T::ONE, 0);
        for i in 0..self.diagonal.rows() {
            let factor = normalized(diagonal.stored(i, 0), &mut exponent);
            let is_swapped =
                pivots.as_ref().is_some_and(|pivots| pivots.stored(i, 0) as usize != i);
            product *= if is_swapped { -factor } else { factor };
            // A run of 32 factors stays under 2⁴⁸.
            if i % 32 == 31 {
                product = normalized(product, &mut exponent);
            }
        }
        let product = normalized(product, &mut exponent);
        let size = product.modulus();
        let is_zero = size == T::Real::ZERO;
        let unit = match T::PRECISION.is_complex() {
            true => T::from_parts(product.real() / size, product.imag() / size),
            false => T::from_real(product.real().signum()),
        };
        let ln_power = T::Real::from_c64((exponent as f64 * std::f64::consts::LN_2).into());
        value.set(0, 0, if is_zero { T::ZERO } else { shifted(product, exponent) });
        sign.set(0, 0, if is_zero { T::ZERO } else { unit });
        ln_abs.set(0, 0, size.ln() + ln_power);
    }
}

impl Operation for Determinant {
    fn name(&self) -> &'static str {
        "determinant"
    }

    fn precision(&self) -> Precision {
        self.diagonal.precision()
    }

    fn shape(&self) -> Shape {
        self.diagonal.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let inputs = [&mut self.diagonal].into_iter().chain(&mut self.pivots);
        list_operands(inputs, [&mut self.value, &mut self.sign, &mut self.ln_abs], [])
    }

    reference_by_member!(diagonal);
}
