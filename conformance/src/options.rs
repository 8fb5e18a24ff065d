//! What to check, and how hard.

use std::fmt;
use std::str::FromStr;

use tessal_core::Precision;

use crate::Routine;
use crate::checks::{queues, solver};

/// How many cases to run, and how large.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Effort {
    /// A few small cases, for simulators such as oclgrind.
    Quick,
    /// Every kind of case, at sizes that reach the blocked code.
    #[default]
    Standard,
    /// Many more cases, 100 runs of each routine and, on a large GPU, operands of over 2³¹ elements.
    Thorough,
}

impl Effort {
    /// Returns the one of three values that goes with this effort.
    pub(crate) fn pick<T>(self, quick: T, standard: T, thorough: T) -> T {
        match self {
            Self::Quick => quick,
            Self::Standard => standard,
            Self::Thorough => thorough,
        }
    }
}

impl fmt::Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.pick("quick", "standard", "thorough"))
    }
}

impl FromStr for Effort {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut all = [Self::Quick, Self::Standard, Self::Thorough].into_iter();
        all.find(|effort| effort.to_string() == name)
            .ok_or_else(|| format!("`{name}` is not quick, standard or thorough"))
    }
}

/// The settings of a [`run`](crate::run). The default is everything, at the standard effort.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) routines: Vec<String>,
    pub(crate) precisions: Vec<Precision>,
    pub(crate) only: String,
    pub(crate) seed: u64,
    pub(crate) effort: Effort,
    pub(crate) allow_host_fallbacks: bool,
}

impl Options {
    /// The names that [`with_routines`](Self::with_routines) takes: every [`Routine`], `solver` for the
    /// solvers that choose a rank, and `queue` for the ordering between threads and queues.
    pub fn routine_names() -> impl Iterator<Item = &'static str> {
        Routine::all().iter().map(|routine| routine.name()).chain([solver::NAME, queues::NAME])
    }

    pub(crate) fn wants(&self, routine: &str) -> bool {
        self.routines.is_empty() || self.routines.iter().any(|name| name == routine)
    }

    /// Returns the precisions in `all` that are wanted.
    pub(crate) fn among(&self, all: &'static [Precision]) -> impl Iterator<Item = Precision> {
        all.iter()
            .copied()
            .filter(|precision| self.precisions.is_empty() || self.precisions.contains(precision))
    }

    /// Checks only these routines, or all if there are none. An unknown name is a failed check.
    pub fn with_routines(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { routines: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Checks only these precisions, or all if there are none.
    pub fn with_precisions(self, precisions: impl IntoIterator<Item = Precision>) -> Self {
        Self { precisions: precisions.into_iter().collect(), ..self }
    }

    /// Runs only the checks whose names contain this text, such as `fused` or `mixed sizes`.
    pub fn with_only(self, text: impl Into<String>) -> Self {
        Self { only: text.into(), ..self }
    }

    /// Chooses other cases. A routine's cases do not depend on what else is checked.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the effort.
    pub fn with_effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }

    /// Lets a check pass although ops ran on the host, for a backend that still lacks kernels.
    pub fn with_host_fallbacks_allowed(self, allow_host_fallbacks: bool) -> Self {
        Self { allow_host_fallbacks, ..self }
    }
}
