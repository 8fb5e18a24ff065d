//! A row of the before-and-after table.

use std::fmt;

use serde::Serialize;

use super::choices::Choices;
use super::contest::Outcome;

pub const HEADING: &str = "routine         precision size                         before       after  gain  tried  choice";

#[derive(Serialize)]
pub struct Row {
    routine: &'static str,
    precision: &'static str,
    size: String,
    batch: usize,
    before_seconds: f64,
    after_seconds: f64,
    timed: usize,
    skipped: usize,
    /// The new values, unless the old ones stay.
    choice: Option<String>,
}

impl Row {
    pub fn new(choices: &Choices, outcome: &Outcome) -> Self {
        let Outcome { shape, before, ref winner, timed, skipped } = *outcome;
        Self {
            routine: choices.class.routine.name(),
            precision: choices.precision.name(),
            size: crate::cli::bench::size_text(choices.class.routine, shape),
            batch: shape.batch,
            before_seconds: before,
            after_seconds: winner.as_ref().map_or(before, |(_, seconds)| *seconds),
            timed,
            skipped,
            choice: winner.as_ref().map(|(point, _)| choices.describe(point)),
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { routine, precision, size, batch, timed, .. } = self;
        let size = if *batch > 1 { format!("{batch} of {size}") } else { size.clone() };
        let (before, after) = (1e3 * self.before_seconds, 1e3 * self.after_seconds);
        write!(
            f,
            "{routine:<15} {precision:<9} {size:<22} {before:>9.3} ms {after:>8.3} ms {:>5.2} {timed:>6}  {}",
            before / after,
            self.choice.as_deref().unwrap_or("unchanged"),
        )
    }
}
