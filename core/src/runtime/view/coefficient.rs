//! Scalar arguments such as `alpha` and `beta`, from the host or the device.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Neg;

use super::matrix::MatRef;
use super::untyped::AnyRef;
use crate::backend::Value;
use crate::base::{Result, Scalar, c64};
use crate::runtime::queue::Queue;

/// A scalar argument. Routines take whatever converts into one: a value, or a 1 × 1 view, which is
/// read on the device when the routine runs and may give each member of a batch a different value.
#[derive(Clone, Copy)]
pub struct Coefficient<'a, T>(AnyCoefficient<'a>, PhantomData<T>);

impl<T: Scalar> From<T> for Coefficient<'_, T> {
    fn from(value: T) -> Self {
        Self(AnyCoefficient::Host(value.to_c64()), PhantomData)
    }
}

impl<'a, T: Scalar> From<MatRef<'a, T>> for Coefficient<'a, T> {
    fn from(view: MatRef<'a, T>) -> Self {
        Self(AnyCoefficient::Device(view.untyped()), PhantomData)
    }
}

impl<'a, T> Coefficient<'a, T> {
    /// Drops the scalar's type.
    pub(crate) fn untyped(self) -> AnyCoefficient<'a> {
        self.0
    }
}

impl<T> fmt::Debug for Coefficient<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Coefficient").finish_non_exhaustive()
    }
}

/// A [`Coefficient`] as drivers take it.
#[derive(Clone, Copy)]
pub(crate) enum AnyCoefficient<'a> {
    /// One value for all members, which the precision of the routine's sums holds exactly.
    Host(c64),
    /// A 1 × 1 view.
    Device(AnyRef<'a>),
}

/// The coefficient 0, in any precision.
pub(crate) const ZERO: AnyCoefficient = AnyCoefficient::Host(c64::new(0.0, 0.0));

/// The coefficient 1, in any precision. Drivers write `-ONE` for its negative.
pub(crate) const ONE: AnyCoefficient = AnyCoefficient::Host(c64::new(1.0, 0.0));

impl Neg for AnyCoefficient<'static> {
    type Output = Self;

    /// Negates a constant. No view lives long enough to be one.
    fn neg(self) -> Self {
        let Self::Host(value) = self else { unreachable!("a view is not a constant") };
        Self::Host(-value)
    }
}

impl<'a> From<AnyRef<'a>> for AnyCoefficient<'a> {
    fn from(view: AnyRef<'a>) -> Self {
        Self::Device(view)
    }
}

impl AnyCoefficient<'_> {
    /// The coefficient of an argument that must be real. It drops the imaginary −0 of `-ONE`.
    pub fn real(self) -> Self {
        match self {
            Self::Host(value) => Self::Host(value.re.into()),
            view => view,
        }
    }

    /// Checks the argument, and gives it as the scalar of an op on a batch of `count`.
    pub fn value(self, argument: &'static str, queue: &Queue, count: usize) -> Result<Value> {
        match self {
            Self::Host(value) => Ok(Value::Host(value)),
            Self::Device(view) => {
                let operand = view.check_input(argument, queue, 1, 1, count)?.operand();
                require!(
                    operand.offsets.is_none(),
                    argument,
                    "a scalar's members must be a stride apart"
                );
                Ok(Value::Device(operand))
            }
        }
    }
}
