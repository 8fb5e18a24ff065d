//! The choice among a device's variants: the first that the tuning table names, that compiles, and
//! that the device can launch.

use super::call::KernelCall;
use super::plan::Plan;
use super::runtime::Runtime;
use super::variant::{Case, Variant};
use crate::backend::Operation;
use crate::backend::tuning::{Entry, Source, Tuning};
use crate::base::{Error, Result};
use crate::families::{self, Op};

/// All variants of a device: the backend's, and then the portable ones.
pub(super) fn variants(runtime: &impl Runtime) -> impl Iterator<Item = &'static Variant> {
    runtime.variants().iter().chain(families::portable_variants())
}

/// The plan that an op gets.
pub(super) struct Choice<'a, K> {
    /// The tuning entry that chose the plan.
    pub entry: &'a Entry,
    pub plan: Plan,
    /// A kernel for each of the plan's calls.
    pub kernels: Vec<K>,
}

/// Finds the best plan for an op, or `None` if no plan fits the device.
///
/// `kernel_for` gives the kernel of a call, or `None` if the device cannot launch it, or
/// [`Error::KernelRefused`] if it cannot be built. That error is returned only if no later plan
/// works. An entry that the program itself gave is never passed over for it.
pub(super) fn choose<'a, K>(
    runtime: &impl Runtime,
    op: &Op,
    tuning: &'a Tuning,
    mut kernel_for: impl FnMut(&Entry, &KernelCall) -> Result<Option<K>>,
) -> Result<Option<Choice<'a, K>>> {
    let mut first_failure = None;
    let entries = tuning.matching(op.name(), op.precision(), op.shape());
    for entry in entries.filter(|entry| entry.variant().is_some()) {
        let Some(variant) = variants(runtime).find(|variant| variant.space().is_for(entry)) else {
            continue;
        };
        let mut limits = runtime.limits().clone();
        while let Some(plan) =
            (variant.plan)(&Case { op, entry, limits: &limits }).filter(|plan| plan.fits(&limits))
        {
            let kernels: Result<Option<_>> =
                plan.calls().map(|call| kernel_for(entry, call)).collect();
            match kernels {
                Ok(Some(kernels)) => return Ok(Some(Choice { entry, plan, kernels })),
                Ok(None) => {}
                Err(Error::KernelRefused { cause }) if *entry.source() == Source::Program => {
                    return Err(Error::device(cause));
                }
                Err(error @ Error::KernelRefused { .. }) => _ = first_failure.get_or_insert(error),
                Err(error) => return Err(error),
            }
            // Many kernels can make do with fewer blocks that wait for each other, or with none.
            if limits.cooperative_blocks == 0 {
                break;
            }
            limits.cooperative_blocks = plan.cooperative_blocks() / 2;
        }
    }
    first_failure.map_or(Ok(None), Err)
}
