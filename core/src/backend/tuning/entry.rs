//! One entry of a tuning table: a choice of kernel or of block sizes, and the problems that it
//! serves.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::scope::Scope;
use super::shape::Shape;
use crate::backend::info::Info;
use crate::base::Precision;

/// A size of a problem that an entry's `min` or `max` may bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Size {
    M,
    N,
    K,
    Batch,
    Outputs,
}

impl Size {
    fn of(self, shape: Shape) -> usize {
        match self {
            Self::M => shape.m,
            Self::N => shape.n,
            Self::K => shape.k,
            Self::Batch => shape.batch,
            Self::Outputs => shape.m.saturating_mul(shape.n).saturating_mul(shape.batch),
        }
    }

    fn name(self) -> &'static str {
        ["m", "n", "k", "batch", "outputs"][self as usize]
    }
}

/// One entry of a tuning table: the choice for one op or driver, in some precisions and a range of
/// sizes.
#[derive(Clone, Debug)]
pub struct Entry {
    written: Written,
    pub(super) precisions: Option<Vec<Precision>>,
    pub(super) aligned_only: bool,
    pub(super) source: Source,
}

/// Where an entry came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// The program, through [`Tuning::with_table`](super::Tuning::with_table) or
    /// [`Space::entry`](super::Space::entry).
    Program,
    /// The user's file.
    File(Arc<std::path::Path>),
    /// One of the backend's tables.
    Backend,
    /// The defaults of every device.
    Defaults,
}

/// An entry as a table has it, before it has been checked against its space.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    pub scope: Option<Scope>,
    pub measured_on: Option<String>,
    pub routine: String,
    precisions: Option<Vec<Precision>>,
    #[serde(default)]
    min: BTreeMap<Size, usize>,
    #[serde(default)]
    max: BTreeMap<Size, usize>,
    variant: Option<String>,
    #[serde(default)]
    params: BTreeMap<String, u32>,
}

impl Written {
    /// Makes an entry of this text, which is still to be checked against its space.
    pub fn coming_from(mut self, source: Source) -> Entry {
        Entry { precisions: self.precisions.take(), written: self, aligned_only: false, source }
    }
}

impl Entry {
    /// An entry that the program makes, for one precision and every size.
    pub(super) fn new<'a>(
        routine: &str,
        variant: Option<&str>,
        precision: Precision,
        params: impl Iterator<Item = (&'a str, u32)>,
    ) -> Self {
        let written = Written {
            routine: routine.to_owned(),
            precisions: Some(vec![precision]),
            variant: variant.map(str::to_owned),
            params: params.map(|(name, value)| (name.to_owned(), value)).collect(),
            ..Written::default()
        };
        written.coming_from(Source::Program)
    }

    /// The name of the op or driver.
    pub fn routine(&self) -> &str {
        &self.written.routine
    }

    /// The precisions that the entry serves.
    pub fn precisions(&self) -> &[Precision] {
        self.precisions.as_deref().unwrap_or(Precision::ALL)
    }

    /// The name of the kernel that the entry chooses. An entry for a driver has none.
    pub fn variant(&self) -> Option<&str> {
        self.written.variant.as_deref()
    }

    /// Whether the entry's kernel declines operands whose contiguous rows or columns do not start
    /// on 16-byte boundaries. A test must not offer it such operands.
    pub fn is_aligned_only(&self) -> bool {
        self.aligned_only
    }

    /// The value of one parameter, if the entry sets it.
    pub fn param(&self, name: &str) -> Option<usize> {
        self.params().find(|param| param.0 == name).map(|param| param.1 as usize)
    }

    /// The values of several parameters, with 0 for any that the entry does not set.
    pub fn values<const N: usize>(&self, names: [&str; N]) -> [usize; N] {
        names.map(|name| self.param(name).unwrap_or(0))
    }

    /// The name and the value of each parameter that the entry sets.
    pub fn params(&self) -> impl Iterator<Item = (&str, u32)> {
        self.written.params.iter().map(|(name, &value)| (&**name, value))
    }

    /// The entry's lower bounds, each with the name of its size.
    pub fn min(&self) -> impl Iterator<Item = (&'static str, usize)> {
        self.written.min.iter().map(|(size, &bound)| (size.name(), bound))
    }

    /// The entry's upper bounds, each with the name of its size.
    pub fn max(&self) -> impl Iterator<Item = (&'static str, usize)> {
        self.written.max.iter().map(|(size, &bound)| (size.name(), bound))
    }

    /// Where the entry came from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Describes the devices that the entry is for, such as `architecture sm_90`.
    pub fn scope(&self) -> String {
        self.written.scope.clone().unwrap_or_default().to_string()
    }

    /// How loosely the entry's scope describes a device, as [`Scope::distance`] measures it.
    pub(super) fn distance(&self, info: &Info) -> Option<usize> {
        self.written.scope.as_ref()?.distance(info)
    }

    /// The model of the device on which the entry's values were timed, if they were.
    pub fn measured_on(&self) -> Option<&str> {
        self.written.measured_on.as_deref()
    }

    /// Whether the entry serves a problem.
    pub(super) fn fits(&self, precision: Precision, shape: Shape) -> bool {
        self.precisions().contains(&precision)
            && self.written.min.iter().all(|(size, &least)| size.of(shape) >= least)
            && self.written.max.iter().all(|(size, &most)| size.of(shape) <= most)
    }

    /// A copy of the entry without its bounds on sizes.
    pub(super) fn for_every_size(&self) -> Self {
        let mut entry = self.clone();
        entry.written.min.clear();
        entry.written.max.clear();
        entry
    }
}
