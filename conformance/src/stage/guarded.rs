//! A call whose operands lie among NaN, and which fails if it writes anywhere that it should not.

use std::sync::Arc;

use tessal_core::lapack::Status;
use tessal_core::{Queue, Result};

use super::{Image, Results, Site, Slot, Stage};
use crate::case::Case;
use crate::problem::{Argument, Problem};
use crate::{Outcome, Routine};

/// A problem, with the exact contents that each of its buffers has before a call.
pub struct Guarded<'a> {
    problem: &'a Problem,
    /// What each buffer holds before the call.
    images: Vec<(Site, Image)>,
}

impl<'a> Guarded<'a> {
    pub fn new(problem: &'a Problem) -> Result<Self> {
        Ok(Self { problem, images: problem.arguments.iter().map(image).collect::<Result<_>>()? })
    }

    /// Calls the routine on fresh copies of the operands.
    pub fn call(&self, queue: &Queue, routine: &Routine, case: &Case) -> Outcome<Results> {
        self.call_reusing(&mut None, queue, routine, case)
    }

    /// Calls the routine with the status of an earlier call, if there is one, and leaves this
    /// call's status in its place.
    pub fn call_reusing(
        &self,
        status: &mut Option<Status>,
        queue: &Queue,
        routine: &Routine,
        case: &Case,
    ) -> Outcome<Results> {
        let mut stage = self.upload(case, queue, |_| queue)?;
        stage.status = status.take().unwrap_or(stage.status);
        (routine.call)(queue, case, &mut stage)?;
        let mut outputs = Vec::new();
        for (index, slot) in stage.slots.iter().enumerate() {
            let (mut outside, (site, before)) = (slot.read(queue)?, &self.images[index]);
            if slot.argument.is_output {
                outputs.push((*site, Arc::new(outside.clone())));
                for member in 0..site.layout.count() {
                    let stored = site.form.stored();
                    stored.for_each(|(i, j)| outside.take(site.index(member, i, j), before));
                }
            }
            self.check_unchanged(index, &outside)?;
        }
        let indices = stage.read_indices(queue, self.problem)?;
        let status = status.insert(stage.status);
        let (failures, listed) = (status.failures(queue)?, status.failed_members(queue)?);
        let failed = (0..failures.len()).filter(|&member| failures[member].is_some());
        ensure!(failed.eq(listed), "`failed_members` differs from `failures`");
        Ok(Results { outputs, indices, failures })
    }

    /// Makes each argument's buffer on the queue that `home` gives for its position.
    pub fn upload<'q>(
        &self,
        case: &Case,
        queue: &Queue,
        home: impl Fn(usize) -> &'q Queue,
    ) -> Result<Stage> {
        let slots = self.images.iter().enumerate().map(|(index, (site, image))| {
            Slot::from_image(home(index), &self.problem.arguments[index], *site, image)
        });
        Stage::new(queue, case, self.problem, slots.collect::<Result<_>>()?)
    }

    /// Fails unless the buffer of an argument still has the bits that it had before the call.
    pub fn check_unchanged(&self, index: usize, now: &Image) -> Outcome {
        let (site, before) = &self.images[index];
        let name = self.problem.arguments[index].name;
        let Some(at) = before.first_difference(now) else { return Ok(()) };
        let (old, new) = (before.get(at), now.get(at));
        Err(format!(
            "a stray write changed element {at} of the buffer of `{name}` from {old} to {new}, in {site:?}"
        )
        .into())
    }
}

/// Makes the contents of an argument's buffer, with NaN wherever the routine may not read.
fn image(argument: &Argument) -> Result<(Site, Image)> {
    let (form, place) = (argument.form(), argument.array_place());
    let (rows, cols) = form.array_size();
    let (layout, len) = place.guarded(rows, cols, argument.count);
    let site = Site { form, layout, table: argument.table };
    let mut image = Image::poisoned(argument.precision, len)?;
    for member in 0..argument.count {
        argument.each_stored(member, &mut |i, j, value| image.set(site.index(member, i, j), value));
    }
    Ok((site, image))
}
