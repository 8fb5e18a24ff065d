//! What to tune, and for how long.

use tessal_conformance::Routine;
use tessal_core::Precision;
use tessal_core::tuning::{Entry, Tuning};

use crate::SizeClass;

/// The settings of a [`Tuner`](crate::Tuner). The default is every routine, in `f32` and `f64`, in
/// ten minutes.
#[derive(Clone, Debug)]
pub struct Options {
    routines: Vec<&'static Routine>,
    classes: Option<Vec<SizeClass>>,
    pub(crate) precisions: Vec<Precision>,
    pub(crate) budget: f64,
    pub(crate) is_batched: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            routines: Vec::new(),
            classes: None,
            precisions: Vec::new(),
            budget: 600.0,
            is_batched: false,
        }
    }
}

impl Options {
    /// Tunes only what these routines run on, or everything if there are none.
    pub fn with_routines(self, routines: impl IntoIterator<Item = &'static Routine>) -> Self {
        Self { routines: routines.into_iter().collect(), ..self }
    }

    /// Tunes these classes, in this order, in place of [`SizeClass::all`].
    pub fn with_classes(self, classes: impl IntoIterator<Item = SizeClass>) -> Self {
        Self { classes: Some(classes.into_iter().collect()), ..self }
    }

    /// Tunes these precisions. If there are none, it tunes `f32`, and `f64` if the device has it.
    pub fn with_precisions(self, precisions: impl IntoIterator<Item = Precision>) -> Self {
        Self { precisions: precisions.into_iter().collect(), ..self }
    }

    /// Sets the seconds for the whole run. A short budget goes to fewer classes.
    pub fn with_budget(self, seconds: f64) -> Self {
        Self { budget: seconds, ..self }
    }

    /// Tunes the fused kernels of batches and their crossovers, in place of all else.
    pub fn with_batched(self, is_batched: bool) -> Self {
        Self { is_batched, ..self }
    }

    /// Returns the entries of a tuning that bear on the routines and precisions that were named.
    pub fn entries<'a>(&self, tuning: &'a Tuning) -> Vec<&'a Entry> {
        let classes = self.classes(tuning);
        let is_wanted = |entry: &&Entry| {
            let is_subject = |class: &SizeClass| class.subject == entry.routine();
            let has = |precision| entry.precisions().contains(precision);
            (self.routines.is_empty() || classes.iter().any(is_subject))
                && (self.precisions.is_empty() || self.precisions.iter().any(has))
        };
        tuning.entries().iter().filter(is_wanted).collect()
    }

    /// The classes that serve the routines that were named.
    pub(crate) fn classes(&self, tuning: &Tuning) -> Vec<SizeClass> {
        let mut classes = self.classes.clone().unwrap_or_else(|| SizeClass::all(tuning));
        classes.retain(|class| {
            self.routines.is_empty() || self.routines.iter().any(|routine| class.serves(routine))
        });
        classes
    }
}
