//! The ways to compute an op.

use super::call::KernelCall;
use super::limits::Limits;
use super::plan::Plan;
use super::source::Source;
use crate::backend::Operation;
use crate::backend::tuning::{Entry, Space};
use crate::families::Op;

/// One way to compute an op. A tuning entry chooses it by `routine` and `variant`.
#[derive(Debug)]
pub struct Variant {
    space: Space,
    pub(super) plan: fn(&Case) -> Option<Plan>,
}

impl Variant {
    /// A variant whose function `plan` turns an op into launches. That function is given only
    /// entries that `space` admits, and returns `None` for an op that its kernel cannot take.
    pub const fn new(space: Space, plan: fn(&Case) -> Option<Plan>) -> Self {
        Self { space, plan }
    }

    /// The op that the variant computes, and the parameters that a tuning entry gives it.
    pub const fn space(&self) -> Space {
        self.space
    }
}

/// What a [`Variant`] makes a plan for.
#[derive(Debug)]
#[non_exhaustive]
pub struct Case<'a> {
    /// The op to compute.
    pub op: &'a Op,
    /// The tuning entry that chose the variant.
    pub entry: &'a Entry,
    /// The device's resources.
    pub limits: &'a Limits,
}

impl Case<'_> {
    /// Starts a call of a kernel, which is compiled for the op's precision.
    pub fn call(&self, source: &'static Source) -> KernelCall {
        KernelCall::new(source, self.op.precision())
    }

    /// Starts a [`call`](Self::call) in which the entry's parameters of these `names` are defined
    /// in upper case, and returns their values too. Returns `None` if the entry lacks one.
    pub fn tuned_call<const N: usize>(
        &self,
        source: &'static Source,
        names: [&'static str; N],
    ) -> Option<(KernelCall, [usize; N])> {
        let mut call = self.call(source);
        let mut values = [0; N];
        for (value, name) in values.iter_mut().zip(names) {
            *value = self.entry.param(name)?;
            call = call.define(name, *value);
        }
        Some((call, values))
    }
}
