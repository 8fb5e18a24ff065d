//! The tunable parameters of drivers, as typed structs.
//!
//! [`driver_parameters!`] declares each parameter once, with its type, its value when no entry sets
//! it, and the values that the tuner tries. A [`Driver`] joins such a struct to a routine's name in
//! the tables. So a misspelt parameter does not compile.

use std::marker::PhantomData;

use super::entry::Entry;
use super::in_force::Tuning;
use super::shape::Shape;
use super::space::{Param, Space};
use crate::base::Precision;

/// The order at which drivers stop halving a problem that the backend declines: a backend that
/// declines an op this small has no kernel for it. Every kernel of a leaf must therefore take this
/// order.
pub const SMALLEST_SPLIT: usize = 16;

/// The value of a `leaf` or a `block` that takes a matrix of any order whole.
pub(crate) const WHOLE: u32 = 1 << 31;

/// The most parameters that a driver may have.
const MOST_PARAMETERS: usize = 12;

/// A struct with a field for each parameter of a driver.
pub trait DriverParameters {
    /// The names of the fields, each with the values that the tuner tries.
    const PARAMS: &'static [Param];

    /// Makes the struct from what the tables give for each of [`PARAMS`](Self::PARAMS) in turn.
    fn from_values(values: impl Iterator<Item = Option<usize>>) -> Self;
}

/// A driver as the tuning tables know it: its name, and its parameters `P`.
#[derive(Debug)]
pub struct Driver<P> {
    space: Space,
    parameters: PhantomData<fn() -> P>,
}

impl<P: DriverParameters> Driver<P> {
    /// The driver that entries name as `routine`.
    pub(crate) const fn new(routine: &'static str) -> Self {
        assert!(P::PARAMS.len() <= MOST_PARAMETERS);
        Self { space: Space::driver(routine, P::PARAMS), parameters: PhantomData }
    }

    /// Restricts the driver's entries to those that pass `rule`.
    pub(crate) const fn with_rule(self, rule: fn(&Entry, Precision) -> bool) -> Self {
        Self { space: self.space.with_rule(rule), ..self }
    }

    /// The space against which the driver's entries are checked.
    pub const fn space(&self) -> Space {
        self.space
    }

    /// The parameters for one problem. Each comes from the first entry that fits the problem and
    /// sets it.
    pub fn parameters(&self, tuning: &Tuning, precision: Precision, shape: Shape) -> P {
        let mut values = [None; MOST_PARAMETERS];
        for entry in tuning.matching_driver(self.space.routine(), precision, shape) {
            for (name, value) in entry.params() {
                if let Some(index) = P::PARAMS.iter().position(|param| param.0 == name) {
                    values[index].get_or_insert(value as usize);
                }
            }
        }
        P::from_values(values.into_iter())
    }
}

/// A type that a driver's parameter may have. It is made from the integer in a table.
pub(crate) trait FromParam {
    fn from_param(value: usize) -> Self;
}

impl FromParam for usize {
    fn from_param(value: usize) -> Self {
        value
    }
}

impl FromParam for bool {
    fn from_param(value: usize) -> Self {
        value > 0
    }
}

impl FromParam for Option<usize> {
    fn from_param(value: usize) -> Self {
        Some(value)
    }
}

/// Declares the struct of a driver's parameters.
///
/// Each field is written `name: type = fallback, tuned &[values]`. The fallback applies when no
/// entry sets the parameter. The tuner tries the values, and leaves the parameter alone if there
/// are none.
macro_rules! driver_parameters {
    (
        $(#[$struct_doc:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_doc:meta])* $field:ident: $type:ty = $fallback:expr, tuned $values:expr;)+
        }
    ) => {
        $(#[$struct_doc])*
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        $visibility struct $name {
            $($(#[$field_doc])* pub $field: $type,)+
        }

        impl $crate::backend::tuning::DriverParameters for $name {
            const PARAMS: &'static [$crate::backend::tuning::Param] =
            &[$((stringify!($field), $values)),+];

            fn from_values(mut values: impl Iterator<Item = Option<usize>>) -> Self {
                use $crate::backend::tuning::FromParam;
                Self { $($field: values.next().flatten().map_or($fallback, FromParam::from_param),)+ }
            }
        }
    };
}

pub(crate) use driver_parameters;
