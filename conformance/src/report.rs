//! The results of a run.

use std::fmt;
use std::time::Duration;

use tessal_core::Precision;

/// How a check ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every case was right.
    Passed,
    /// A case was wrong. The text has what was wrong, the case, and the command that repeats it.
    Failed(String),
    /// The device cannot run the check, for this reason.
    Skipped(String),
}

/// One property of one routine in one precision.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    /// The routine's name.
    pub routine: String,
    /// The precision.
    pub precision: Precision,
    /// The title of the property.
    pub name: String,
    /// How the check ended.
    pub verdict: Verdict,
    /// The number of ops that the device left to the host.
    pub host_fallbacks: u64,
    /// How long the check took.
    pub time: Duration,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let title = format_args!("{} {}, {}", self.routine, self.precision, self.name);
        match &self.verdict {
            Verdict::Passed => write!(f, "passed {title}"),
            Verdict::Failed(why) => write!(f, "FAILED {title}: {why}"),
            Verdict::Skipped(why) => write!(f, "skipped {title}: {why}"),
        }
    }
}

/// Every check of a run. It displays as those that did not pass, and the totals.
#[derive(Clone, Debug)]
#[must_use]
pub struct Report(pub(crate) Vec<Check>);

impl Report {
    /// The checks, by routine and precision.
    pub fn checks(&self) -> &[Check] {
        &self.0
    }

    /// Returns the part of the report that is about one routine.
    pub fn of_routine(&self, routine: &str) -> Self {
        Self(self.0.iter().filter(|check| check.routine == routine).cloned().collect())
    }

    /// Whether there was a check, and none failed.
    pub fn is_success(&self) -> bool {
        !self.0.is_empty() && self.failed() == 0
    }

    /// The number of checks that passed.
    pub fn passed(&self) -> usize {
        self.0.iter().filter(|check| check.verdict == Verdict::Passed).count()
    }

    /// The number of checks that failed.
    pub fn failed(&self) -> usize {
        self.0.iter().filter(|check| matches!(check.verdict, Verdict::Failed(_))).count()
    }

    /// The number of checks that the device cannot run.
    pub fn skipped(&self) -> usize {
        self.0.len() - self.passed() - self.failed()
    }

    /// The number of ops that the device left to the host.
    pub fn host_fallbacks(&self) -> u64 {
        self.0.iter().map(|check| check.host_fallbacks).sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for check in self.0.iter().filter(|check| check.verdict != Verdict::Passed) {
            writeln!(f, "{check}")?;
        }
        let passed = self.passed();
        let failed = self.failed();
        let skipped = self.skipped();
        let fallbacks = self.host_fallbacks();
        write!(f, "{passed} passed, {failed} failed, {skipped} skipped, {fallbacks} host fallbacks")
    }
}
