//! The op for functions of single elements, from which equilibration and backward errors are made.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Real, Scalar, largest_part};

/// What [`PointwiseFunction::Exponent`] adds to every exponent, so that all are positive and 0 can
/// stand for an element that is zero.
pub const EXPONENT_BIAS: f64 = 32768.0;

/// What a [`Pointwise`] computes from an element `a`, and from the sum `s` of the
/// [`terms`](Pointwise::terms) at its place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PointwiseFunction {
    /// The scaled element `a 2ˢ`, for an integer `s`, with no overflow or underflow that the result
    /// does not have.
    Ldexp,
    /// The biased exponent of `a 2ˢ`, which is real: [`EXPONENT_BIAS`]
    /// `+ s + ⌊log₂ max(|re a|, |im a|)⌋`. It is 0 for a zero or NaN, and an infinity counts as the
    /// largest number.
    Exponent,
    /// The real number that must be added to the biased exponent `a` to bring it within the
    /// unbiased bounds `[low, high]`, or 0 if `a` is 0.
    Shift([f64; 2]),
    /// The real sum `|re a| + |im a| + s`.
    Magnitude,
    /// The real quotient `(|re a| + |im a|) / s`, or 0 if `a` is 0.
    Ratio,
    /// The element `a` itself, or 0 if `|re a| + |im a| ≤ s`.
    Flush,
}

impl PointwiseFunction {
    /// Whether the function's result is real even for a complex element.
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

/// Computes `x 2^power`, with no overflow or underflow that the result does not have.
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

/// The exponent `⌊log₂ x⌋` of a positive finite number.
#[inline(always)]
pub fn ilogb(x: f64) -> i32 {
    match (x.to_bits() >> 52) as i32 {
        0 => x.to_bits().max(1).ilog2() as i32 - 1074,
        biased => biased - 1023,
    }
}

/// Applies a function to each element: `out(i, j) = function(a(i, j), s)`, where
/// `s = w₁ T₁(i, j) + w₂ T₂(i, j)` is the sum of the terms.
///
/// LAPACK has no counterpart. It has such loops inside `geequb`, `laqge` and `gerfs`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pointwise {
    /// The function to apply.
    pub function: PointwiseFunction,
    /// The input: `m × n`, general. If it is absent, the op works in place on `out`.
    pub a: Option<Operand>,
    /// Up to two terms, each a weight `w` and a real `m × n` matrix `T`. With a stride of 0, a
    /// matrix has one number for each row or column.
    pub terms: [Option<(f64, Operand)>; 2],
    /// Receives the results: `m × n`, general. It is in the precision of the input, or in its real
    /// precision if [`PointwiseFunction::is_real`].
    pub out: Output,
}

impl Pointwise {
    /// The operand that is read: `a`, or else `out`.
    pub fn input(&self) -> &Operand {
        self.a.as_ref().unwrap_or(&self.out)
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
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
