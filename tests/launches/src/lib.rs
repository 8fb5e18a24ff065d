//! What the GPU backends' tests share, none of which needs a GPU.
//!
//! [`launch`] reaches the kernel of any tuning entry. On a [`Simulated`] device it runs nothing,
//! and the arguments of each launch are held to the kernel's declaration. [`check_arguments`] does
//! that for all variants of a device, and [`check_migration`] opens its tuning tables of version 1.

mod batches;
mod calls;
mod declaration;
mod migration;
mod simulated;

use std::collections::BTreeSet;

pub use batches::batch;
pub use calls::{is_fused, is_sparse_square, launch};
pub use migration::check_migration;
pub use simulated::{Log, OnLoad, Simulated};
use tessal_core::gpu::Variant;

/// Launches the variants of a device's backend, or the portable ones if the backend has none, from
/// each of their tuning entries and in each precision. Returns the names of the kernel functions
/// that were reached.
///
/// # Panics
/// If the arguments of a launch differ from the kernel's parameters in number, kind or size, or if
/// one of those variants is never launched.
pub fn check_arguments(device: Simulated) -> BTreeSet<String> {
    let log = device.log.clone();
    let mut spaces = Vec::from_iter(device.variants.iter().map(Variant::space));
    let queue = device.open();
    let tuning = queue.tuning();
    if spaces.is_empty() {
        spaces.extend(tuning.spaces().iter().filter(|space| space.variant().is_some()));
    }
    for entry in
        tuning.entries().iter().filter(|entry| spaces.iter().any(|space| space.is_for(entry)))
    {
        let queue = queue.with_tuning(tuning.forcing(entry));
        for &precision in entry.precisions() {
            let launched = launch(&queue, entry, precision);
            launched.unwrap_or_else(|error| panic!("{} in {precision}: {error}", entry.routine()));
        }
    }
    let missed = Vec::from_iter(spaces.iter().filter(|space| !log.has_launched(space)));
    assert!(
        missed.is_empty(),
        "never launched: {missed:?}. Each needs a tuning entry, and a routine of conformance that \
         lists its op"
    );
    log.kernels()
}

#[cfg(test)]
mod tests;
