//! What can be tuned: the parameters of each kernel and driver, and the values worth trying.

use std::fmt;

use super::entry::Entry;
use crate::base::{Precision, Result};

/// A parameter's name, and the values that the tuner tries, ascending. A table may give others,
/// and the tuner leaves alone a parameter that lists none.
pub type Param = (&'static str, &'static [u32]);

/// The largest value of a kernel's parameter, which keeps its sizes far from overflow.
const LARGEST: usize = 1 << 15;

/// The parameters of one kernel or driver. Tables are checked against it when they are read.
#[derive(Clone, Copy)]
pub struct Space {
    routine: &'static str,
    variant: Option<&'static str>,
    params: &'static [Param],
    precisions: &'static [Precision],
    aligned_only: &'static [Precision],
    rule: fn(&Entry, Precision) -> bool,
}

impl Space {
    /// The space of the kernel `variant` for the op called `routine`, in every precision. An entry
    /// for it must give every parameter a value from 1 to 32768.
    pub const fn kernel(
        routine: &'static str,
        variant: &'static str,
        params: &'static [Param],
    ) -> Self {
        Self { variant: Some(variant), ..Self::driver(routine, params) }
    }

    /// The space of a driver, or of other settings that choose no kernel. An entry for it may give
    /// any of the parameters.
    pub const fn driver(routine: &'static str, params: &'static [Param]) -> Self {
        let (precisions, aligned_only) = (Precision::ALL, &[]);
        Self { routine, variant: None, params, precisions, aligned_only, rule: |_, _| true }
    }

    /// Restricts the space to these precisions.
    pub const fn in_precisions(self, precisions: &'static [Precision]) -> Self {
        Self { precisions, ..self }
    }

    /// Declares that in these precisions the kernel declines operands whose contiguous rows or
    /// columns do not start on 16-byte boundaries.
    pub const fn aligned_only_in(self, aligned_only: &'static [Precision]) -> Self {
        Self { aligned_only, ..self }
    }

    /// Restricts the space to the entries that pass `rule`, on which the kernel may then rely.
    pub const fn with_rule(self, rule: fn(&Entry, Precision) -> bool) -> Self {
        Self { rule, ..self }
    }

    /// The name of the op or driver.
    pub fn routine(&self) -> &'static str {
        self.routine
    }

    /// The name of the kernel. A driver's space has none.
    pub fn variant(&self) -> Option<&'static str> {
        self.variant
    }

    /// The parameters, each with the values that the tuner tries.
    pub fn params(&self) -> &'static [Param] {
        self.params
    }

    /// The precisions in which the kernel or driver exists.
    pub fn precisions(&self) -> &'static [Precision] {
        self.precisions
    }

    /// Makes an entry for every size, with `values` for the parameters in turn. There is none if
    /// the space refuses those values.
    pub fn entry(&self, precision: Precision, values: &[u32]) -> Option<Entry> {
        let params = self.params.iter().zip(values).map(|(&(name, _), &value)| (name, value));
        self.admit(Entry::new(self.routine, self.variant, precision, params)).ok()
    }

    /// Whether an entry names this kernel or driver.
    pub fn is_for(&self, entry: &Entry) -> bool {
        self.routine == entry.routine() && self.variant == entry.variant()
    }

    /// Checks an entry against the space. It returns the entry with what the space implies filled
    /// in, or what is wrong with it.
    pub(super) fn admit(&self, mut entry: Entry) -> Result<Entry, String> {
        let names = || self.params.iter().map(|&(name, _)| name);
        if let Some((name, _)) =
            entry.params().find(|(name, _)| names().all(|known| known != *name))
        {
            return Err(format!("{self} has no parameter `{name}`, only {}", sorted_list(names())));
        }
        for name in names().filter(|_| self.variant.is_some()) {
            match entry.param(name) {
                None => return Err(format!("{self} needs the parameter `{name}`")),
                Some(1..=LARGEST) => {}
                Some(value) => return Err(format!("`{name}` is {value}, not 1 to {LARGEST}")),
            }
        }
        let empty = ["block", "leaf"].into_iter().find(|name| entry.param(name) == Some(0));
        if let Some(name) = empty {
            return Err(format!("`{name}` is 0"));
        }
        entry.precisions.get_or_insert_with(|| self.precisions.to_vec());
        for &precision in entry.precisions() {
            if !self.precisions.contains(&precision) {
                return Err(format!("{self} has no precision {precision}"));
            }
            if !(self.rule)(&entry, precision) {
                return Err(format!("{self} cannot take these parameters together in {precision}"));
            }
        }
        entry.aligned_only = self.aligned_only.iter().any(|p| entry.precisions().contains(p));
        Ok(entry)
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.variant {
            Some(variant) => write!(f, "the kernel `{variant}` of {}", self.routine),
            None => write!(f, "the driver of {}", self.routine),
        }
    }
}

impl fmt::Debug for Space {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The distinct names, sorted and with commas between.
pub(super) fn sorted_list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(std::collections::BTreeSet::from_iter(names)).join(", ")
}
