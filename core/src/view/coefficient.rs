//! `alpha` and `beta`, from the host or the device.

use std::fmt;

use crate::error::require;
use crate::op::Value;
use crate::{MatRef, Queue, Result, Scalar};

/// A scalar argument. Routines take whatever converts into one: a value, or a 1 × 1 view, which is
/// read on the device when the routine runs and may give each member of a batch its own.
#[derive(Clone, Copy)]
pub struct Coefficient<'a, T>(Source<'a, T>);

#[derive(Clone, Copy)]
enum Source<'a, T> {
    Host(T),
    Device(MatRef<'a, T>),
}

impl<T: Scalar> From<T> for Coefficient<'_, T> {
    fn from(value: T) -> Self {
        Self(Source::Host(value))
    }
}

impl<'a, T: Scalar> From<MatRef<'a, T>> for Coefficient<'a, T> {
    fn from(view: MatRef<'a, T>) -> Self {
        Self(Source::Device(view))
    }
}

impl<T: Scalar> Coefficient<'_, T> {
    /// The coefficient of an op on a batch of `count`.
    pub(crate) fn value(
        self,
        argument: &'static str,
        queue: &Queue,
        count: usize,
    ) -> Result<Value> {
        match self.0 {
            Source::Host(value) => Ok(Value::Host(value.to_c64())),
            Source::Device(view) => {
                let operand = view.input(argument, queue, [1, 1, count])?;
                let strided = operand.offsets.is_none();
                require!(strided, argument, "a scalar's members must be a stride apart");
                Ok(Value::Device(operand))
            }
        }
    }
}

impl Value {
    /// The arguments `alpha` and `beta` of an op on a batch of `count`.
    pub(crate) fn pair<S: Scalar, T: Scalar>(
        queue: &Queue,
        alpha: Coefficient<S>,
        beta: Coefficient<T>,
        count: usize,
    ) -> Result<[Self; 2]> {
        Ok([alpha.value("alpha", queue, count)?, beta.value("beta", queue, count)?])
    }
}

impl<T> fmt::Debug for Coefficient<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Coefficient").finish_non_exhaustive()
    }
}
