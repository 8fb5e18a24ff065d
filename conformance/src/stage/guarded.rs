//! A call whose operands lie among NaN, with a watch on all that it must not write.

use std::sync::Arc;

use tessal_core::view::Structure;
use tessal_core::{Layout, Queue, Result, c64};

use super::{Image, Results, Slot, Stage};
use crate::case::Case;
use crate::problem::{Argument, Problem};
use crate::{Outcome, Routine};

pub struct Guarded<'a> {
    problem: &'a Problem,
    /// What each buffer holds before the call.
    images: Vec<(Layout, Image)>,
}

impl<'a> Guarded<'a> {
    pub fn new(problem: &'a Problem) -> Result<Self> {
        Ok(Self { problem, images: problem.arguments.iter().map(image).collect::<Result<_>>()? })
    }

    /// Calls the routine on fresh copies of the operands.
    pub fn call(&self, queue: &Queue, routine: &Routine, case: &Case) -> Outcome<Results> {
        let mut stage = self.upload(case, queue, |_| queue)?;
        (routine.call)(queue, case, &mut stage)?;
        let index = self.problem.output_index();
        for (input, slot) in stage.slots.iter().enumerate().filter(|(input, _)| *input != index) {
            self.check_unchanged(input, &slot.read(queue)?)?;
        }
        let (output, (layout, before)) = (stage.slots[index].read(queue)?, &self.images[index]);
        let mut outside = output.clone();
        for member in 0..layout.count() {
            for_stored(self.problem.output().structure, layout, |i, j| {
                outside.take(layout.index(member, i, j), before);
            });
        }
        self.check_unchanged(index, &outside)?;
        Ok(Results {
            output: Arc::new(output),
            layout: *layout,
            pivots: stage.read_pivots(queue, self.problem)?,
            failures: stage.status.failures(queue)?,
        })
    }

    /// Makes each argument's buffer on the queue that `home` gives for its position.
    pub fn upload<'q>(
        &self,
        case: &Case,
        queue: &Queue,
        home: impl Fn(usize) -> &'q Queue,
    ) -> Result<Stage> {
        let slots = self.images.iter().enumerate().map(|(index, (layout, image))| {
            Slot::from_image(home(index), &self.problem.arguments[index], *layout, image)
        });
        Stage::new(queue, case, self.problem, slots.collect::<Result<_>>()?)
    }

    pub fn check_unchanged(&self, index: usize, now: &Image) -> Outcome {
        let ((layout, before), name) = (&self.images[index], self.problem.arguments[index].name);
        let Some(at) = before.first_difference(now) else { return Ok(()) };
        let (old, new) = (before.get(at), now.get(at));
        Err(format!(
            "a stray write changed element {at} of the buffer of `{name}` from {old} to {new}, in {layout:?}"
        )
        .into())
    }
}

fn for_stored(structure: Structure, layout: &Layout, mut visit: impl FnMut(usize, usize)) {
    for j in 0..layout.cols() {
        structure.stored_rows(layout.rows(), j).for_each(|i| visit(i, j));
    }
}

/// The argument's buffer, with NaN wherever the routine may not read.
fn image(argument: &Argument) -> Result<(Layout, Image)> {
    let (first, place) = (argument.unrounded(0), argument.place);
    let (layout, len) = place.guarded(first.rows, first.cols, argument.count);
    let mut image = Image::poisoned(argument.precision, len)?;
    let hermitian = matches!(argument.structure, Structure::Hermitian(_));
    for member in (0..argument.count).filter(|_| argument.is_read) {
        let values = argument.unrounded(member);
        for_stored(argument.structure, &layout, |i, j| {
            let value = match values.at(i, j) {
                z if hermitian && i == j => c64::new(z.re, f64::NAN),
                z if place.conjugated => z.conj(),
                z => z,
            };
            image.set(layout.index(member, i, j), value);
        });
    }
    Ok((layout, image))
}
