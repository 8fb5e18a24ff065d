//! Checks the fused kernels of batches, on both sides of each size at which a table changes its
//! choice.

use std::collections::BTreeSet;

use proptest::strategy::Strategy;
use tessal_core::Precision;
use tessal_core::tuning::Tuning;

use super::{Trial, answer, property};
use crate::case::{Case, Data};
use crate::fused::with_fused;
use crate::{Effort, FusedRoute, Outcome, Routine};

/// Parameters with which a subgroup holds so few elements that it takes a small matrix in several
/// panels.
const NARROW: &str = "down = 4, across = 2, threads = 32, held = 24, spare = 56, depth = 4";

/// One check of the fused kernels: its title, and the sizes that it visits.
pub struct Crossing {
    pub title: String,
    /// The sizes, each with whether the driver is to use fused kernels there.
    sizes: Vec<([usize; 3], bool)>,
    /// Tuning entries that go before the device's, as inline tables of TOML.
    entries: String,
}

/// Lists the checks of a routine's fused kernels. There are none unless the tuning uses those
/// kernels.
pub fn crossings(
    tuning: &Tuning,
    routine: &Routine,
    precision: Precision,
    effort: Effort,
) -> Vec<Crossing> {
    let Some(route) = FusedRoute::of(routine) else { return Vec::new() };
    let entries = tuning.entries().iter().filter(|entry| entry.precisions().contains(&precision));
    let entries = Vec::from_iter(entries.filter(|entry| route.is_chosen_by(entry)));
    if entries.is_empty() {
        return Vec::new();
    }
    let fused = |title: &str, sizes: &[[usize; 3]]| Crossing {
        title: format!("fused, {title}"),
        sizes: sizes.iter().map(|&size| (size, true)).collect(),
        entries: String::new(),
    };
    let shapes =
        [[7, 7, 5], [8, 5, 5], [1, 1, 1], [5, 8, 1], [33, 33, 33], [100, 70, 3], [20, 50, 9]];
    let mut all = vec![fused("shapes", &shapes[..effort.pick(3, 7, 7)])];
    let has_kernels = entries.iter().any(|entry| entry.variant() == Some("portable"));
    if has_kernels && !matches!(route.driver(), "geqp3" | "checked_solve" | "syevd" | "gesdd") {
        let entries = format!(
            "{{ routine = '{}', variant = 'portable', params = {{ {NARROW} }} }}",
            route.ops()[0]
        );
        all.push(Crossing { entries, ..fused("in panels", &[[19, 19, 19], [20, 17, 17]]) });
    }
    let bounds =
        entries.iter().filter(|_| route.routine().name() == routine.name()).filter_map(|entry| {
            let most = |size| entry.max().find(|bound| bound.0 == size).map(|bound| bound.1);
            Some((most("m")?, most("n"), entry.variant().is_some()))
        });
    let bounds = bounds.filter(|bound| bound.0 <= effort.pick(8, 512, 512));
    for (m, n, is_kernel) in BTreeSet::from_iter(bounds) {
        let width = |rows: usize| n.filter(|&n| n < m).unwrap_or(rows);
        let mut sizes = vec![([m, width(m), m], true), ([m + 1, width(m + 1), m + 1], is_kernel)];
        sizes.extend(n.filter(|&n| n < m).map(|n| ([m, n + 1, m], is_kernel)));
        let kind = if is_kernel { "kernels" } else { "drivers" };
        all.push(Crossing {
            sizes,
            ..fused(&format!("{kind} that meet at {m} × {}", width(m)), &[])
        });
    }
    all
}

pub fn check(trial: &Trial, routine: &Routine, crossing: &Crossing) -> Outcome {
    let name = routine.name();
    for &(size, is_fused) in &crossing.sizes {
        let tuning = with_fused(trial.queue.tuning(), is_fused, &crossing.entries)?;
        let trial = &Trial { queue: trial.queue.with_tuning(tuning), ..trial.clone() };
        let count =
            if size[0] > 64 { trial.effort.pick(1, 2, 8) } else { trial.effort.pick(2, 6, 24) };
        let cases = Case::any(trial.precision, trial.effort, 0)
            .prop_map(move |case| fused_case(name, case, size));
        property::search(trial, count, cases.boxed(), &|case| answer::check(trial, routine, case))?;
    }
    Ok(())
}

/// Adapts a random case to a size that fused kernels take, with a batch whose last block has idle
/// subgroups.
pub fn fused_case(routine: &str, case: Case, size: [usize; 3]) -> Case {
    let step = match routine {
        // With an option that is a multiple of three, these leave the stages to the driver.
        "syevd" | "syevd-values" | "syevx" | "gesdd" | "gesdd-values" => 3,
        // Other options solve from factors, for which there is no fused kernel.
        "gesvx" | "gesvx-unchecked" => 3,
        // An even option multiplies from the left, so the rows are those of Q.
        "ormqr" if size[1] < size[0] => 2,
        _ => 1,
    };
    // A hard member of gesvx would go to the checked solver, which has other checks and is slow.
    let case = if routine == "gesvx" { Case { data: Data::Random, ..case } } else { case };
    let batch = if size[0] <= 16 && case.data != Data::Clear { 19 } else { 3 };
    Case { size, batch, option: case.option * step, blocks: None, repeats: 0, ..case }
}
