//! Functions of single elements, from which equilibration and backward errors are made.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Real, Scalar, largest_part};

/// What [`PointwiseFunction::Exponent`] adds, so that every exponent is above the 0 that stands for
/// a zero.
pub const EXPONENT_BIAS: f64 = 32768.0;

/// What becomes of an element `a`, where `s` is the sum of the terms at its place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PointwiseFunction {
    /// `a 2ˢ`, for an integer `s`, with no overflow or underflow that the result does not have.
    Ldexp,
    /// Real: [`EXPONENT_BIAS`] `+ s + ⌊log₂ max(|re a|, |im a|)⌋`, or 0 for a zero or NaN. An
    /// infinity counts as the largest number.
    Exponent,
    /// Real: what must be added to the biased exponent `a` to bring it within the bounds, or 0 if
    /// `a` is 0.
    Shift([f64; 2]),
    /// Real: `|re a| + |im a| + s`.
    Magnitude,
    /// Real: `(|re a| + |im a|) / s`, or 0 if `a` is 0.
    Ratio,
    /// `a`, or 0 if `|re a| + |im a| ≤ s`.
    Flush,
}

impl PointwiseFunction {
    /// Whether its result is real even for a complex element.
    pub fn is_real(self) -> bool {
        !matches!(self, Self::Ldexp | Self::Flush)
    }

    /// The function's value for one element.
    #[inline(always)]
    pub fn of<T: Field>(self, a: T, s: T::Real) -> T {
        let real = |x: f64| T::from_c64(x.into());
        match self {
            Self::Ldexp => {
                let power = Into::<f64>::into(s) as i32;
                T::from_parts(ldexp(a.real(), power), ldexp(a.imag(), power))
            }
            Self::Exponent if a.abs1() > T::Real::ZERO => {
                let size = largest_part(a).min(T::Real::max_value());
                real(EXPONENT_BIAS + s.into() + f64::from(ilogb(size.into())))
            }
            Self::Shift([low, high]) if a != T::ZERO => {
                let exponent = a.real().into() - EXPONENT_BIAS;
                real(exponent.max(low).min(high) - exponent)
            }
            Self::Magnitude => T::from_real(a.abs1() + s),
            Self::Ratio if a != T::ZERO => T::from_real(a.abs1() / s),
            Self::Flush if a.abs1() <= s => T::ZERO,
            Self::Flush => a,
            Self::Exponent | Self::Shift(_) | Self::Ratio => T::ZERO,
        }
    }
}

/// `x 2^power`, with no overflow or underflow that the result does not have.
#[inline(always)]
pub fn ldexp<R: Real>(x: R, power: i32) -> R {
    const STEP: i32 = 1000;
    let two_to = |power: i32| f64::from_bits(((power + 1023) as u64) << 52);
    let (mut x, mut power): (f64, i32) = (x.into(), power);
    while power.abs() > STEP {
        x *= two_to(STEP * power.signum());
        power -= STEP * power.signum();
    }
    R::from_c64((x * two_to(power)).into())
}

/// `⌊log₂ x⌋` of a positive finite number.
#[inline(always)]
pub fn ilogb(x: f64) -> i32 {
    match (x.to_bits() >> 52) as i32 {
        0 => x.to_bits().max(1).ilog2() as i32 - 1074,
        biased => biased - 1023,
    }
}

/// `out(i, j)` is a function of `a(i, j)` and of a weighted sum of two real matrices at that place.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pointwise {
    /// The function.
    pub function: PointwiseFunction,
    /// `m × n`, general. With none, it is `out`.
    pub a: Option<Operand>,
    /// Each a weight and a real `m × n` matrix. A stride of 0 gives one number for each row or
    /// column.
    pub terms: [Option<(f64, Operand)>; 2],
    /// `m × n`, general, in the precision of `a`, or its real one if the function [is
    /// real](PointwiseFunction::is_real).
    pub out: Output,
}

impl Pointwise {
    /// The operand that is read.
    pub fn input(&self) -> &Operand {
        self.a.as_ref().unwrap_or(&self.out)
    }

    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold, and the function says what `out` holds.
        let (fields, reals) = unsafe {
            (
                |operand| Host::<T>::new(operand, member),
                |operand| Host::<T::Real>::new(operand, member),
            )
        };
        for (i, j) in self.out.stored() {
            let terms = self.terms.iter().flatten();
            let sum = terms.fold(T::Real::ZERO, |sum, (weight, term)| {
                sum + T::Real::from_c64((*weight).into()) * reals(term).get(i, j)
            });
            let value = self.function.of(fields(self.input()).get(i, j), sum);
            match self.function.is_real() {
                true => reals(&self.out).set(i, j, value.real()),
                false => fields(&self.out).set(i, j, value),
            }
        }
    }
}

impl Operation for Pointwise {
    fn name(&self) -> &'static str {
        "pointwise"
    }

    fn precision(&self) -> Precision {
        self.input().precision()
    }

    fn shape(&self) -> Shape {
        self.out.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let terms = self.terms.iter_mut().flatten().map(|(_, term)| term);
        list_operands(terms.chain(&mut self.a), [&mut self.out], [])
    }

    reference_by_member!(out);
}
