//! A row of the table that `tessal tune` prints, with the times before and after.

use std::fmt;

use serde::Serialize;

use tessal_tune::ClassResult;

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
    pub fn new(result: &ClassResult) -> Self {
        let routine = result.class.routine;
        Self {
            routine: routine.name(),
            precision: result.precision.name(),
            size: routine.size_text(result.shape),
            batch: result.shape.batch,
            before_seconds: result.before_seconds,
            after_seconds: result.after_seconds,
            timed: result.timed,
            skipped: result.skipped,
            choice: result.choice.clone(),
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
