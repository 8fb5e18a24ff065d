//! Checks of the routines on a grid.
//!
//! Every rank draws the same cases and gathers every result through the host, so all come to the same verdict.

mod calls;
mod case;
mod placed;
mod properties;

use std::time::Instant;

use tessal_core::{Precision, Result};
use tessal_distributed::Grid;

use crate::data::{mix, seed_for};
use crate::{Check, Options, Report, Verdict};
use case::Case;
use properties::PROPERTIES;

/// Checks the routines of [`tessal_distributed`]. All ranks call it with the same options, and get the same report.
///
/// The names of routines are those of [`Routine`](crate::Routine), with `copy` for redistribution and `scatter` for batches.
pub fn run_on_grid(grid: &Grid, options: &Options) -> Result<Report> {
    let mut checks = Vec::new();
    for &(routine, name, property) in PROPERTIES
        .iter()
        .filter(|(routine, name, _)| options.wants(routine) && name.contains(&options.only))
    {
        for precision in options.among(Precision::FIELDS) {
            let (start, before) = (Instant::now(), grid.queue().host_fallbacks());
            let lacks = grid
                .all_gather(&[u8::from(!grid.queue().info().precisions.contains(&precision))])?
                .concat()
                .contains(&1);
            let seed = seed_for(options.seed, &format!("{routine} {precision} {name}"));
            let mut cases = (0..options.effort.pick(4, 16, 100))
                .map(|index| Case::new(grid, precision, index, mix(seed, index as u64)));
            let failure = if lacks {
                None
            } else {
                cases.find_map(|case| {
                    property(&case).err().map(|why| format!("{why}\n  in {case:?}"))
                })
            };
            let counts =
                grid.all_gather(&(grid.queue().host_fallbacks() - before).to_ne_bytes())?;
            let host_fallbacks =
                counts.iter().map(|bytes| bytemuck::pod_read_unaligned::<u64>(bytes)).sum();
            let verdict = match failure {
                _ if lacks => Verdict::Skipped(format!("a device has no {precision}")),
                Some(why) => Verdict::Failed(why),
                None if host_fallbacks > 0 && !options.allow_host_fallbacks => {
                    Verdict::Failed(format!(
                        "the devices declined {host_fallbacks} ops, which fell back to the host"
                    ))
                }
                None => Verdict::Passed,
            };
            checks.push(Check {
                routine: routine.into(),
                precision,
                name: name.into(),
                verdict,
                host_fallbacks,
                time: start.elapsed(),
            });
        }
    }
    Ok(Report(checks))
}
