//! The choice among a device's variants, which the tuning table makes.

use super::plan::Plan;
use super::runtime::Runtime;
use super::variant::{Case, Variant};
use crate::backend::Operation;
use crate::backend::tuning::{Entry, Tuning};
use crate::families::{self, Op};

/// All variants of a device: the backend's, and then the portable ones.
pub(super) fn variants(runtime: &impl Runtime) -> impl Iterator<Item = &'static Variant> {
    runtime.variants().iter().chain(families::portable_variants())
}

/// The plans for an op that fit the device, best first, each with the entry that chose it.
pub(super) fn plans<'a>(
    runtime: &impl Runtime,
    op: &Op,
    tuning: &'a Tuning,
) -> impl Iterator<Item = (&'a Entry, Plan)> {
    let limits = runtime.limits();
    let entries = tuning.matching(op.name(), op.precision(), op.shape());
    entries.filter(|entry| entry.variant().is_some()).filter_map(move |entry| {
        let variant = variants(runtime).find(|variant| variant.space().is_for(entry))?;
        let plan = (variant.plan)(&Case { op, entry, limits })?;
        plan.fits(limits).then_some((entry, plan))
    })
}
