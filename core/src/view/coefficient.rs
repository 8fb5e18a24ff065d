//! `alpha` and `beta`, from the host or the device.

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
                view.check_size(argument, queue, 1, 1)?;
                Ok(Value::Device(view.broadcast(argument, count)?.operand()))
            }
        }
    }
}
