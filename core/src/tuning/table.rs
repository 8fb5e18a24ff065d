//! The format of a tuning table.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::device::{Info, Kind};
use crate::{Error, Precision, Result};

const VERSION: u32 = 1;

/// The sizes of a problem. `m × n` is the output, and `k` the inner size or the number of steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// Rows.
    pub m: usize,
    /// Columns.
    pub n: usize,
    /// The inner size.
    pub k: usize,
    /// Members.
    pub batch: usize,
}

impl Shape {
    /// A shape from its sizes.
    pub fn new(m: usize, n: usize, k: usize, batch: usize) -> Self {
        Self { m, n, k, batch }
    }
}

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
}

/// The choice for one routine, in some precisions and a class of sizes.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    routine: String,
    precisions: Option<Vec<Precision>>,
    #[serde(default)]
    min: BTreeMap<Size, usize>,
    #[serde(default)]
    max: BTreeMap<Size, usize>,
    variant: Option<String>,
    #[serde(default)]
    aligned_only: bool,
    #[serde(default)]
    params: BTreeMap<String, u32>,
}

impl Entry {
    /// The name of the op or driver.
    pub fn routine(&self) -> &str {
        &self.routine
    }

    /// The precisions that it serves.
    pub fn precisions(&self) -> &[Precision] {
        self.precisions.as_deref().unwrap_or(Precision::ALL)
    }

    /// The kernel that it chooses, unless it is for a driver.
    pub fn variant(&self) -> Option<&str> {
        self.variant.as_deref()
    }

    /// Whether its kernel declines operands whose contiguous lines do not start on 16-byte
    /// boundaries, so that a test must not offer it those.
    pub fn is_aligned_only(&self) -> bool {
        self.aligned_only
    }

    /// One of its parameters.
    pub fn param(&self, name: &str) -> Option<usize> {
        self.params.get(name).map(|&value| value as usize)
    }

    pub(super) fn fits(&self, precision: Precision, shape: Shape) -> bool {
        self.precisions().contains(&precision)
            && self.min.iter().all(|(size, &least)| size.of(shape) >= least)
            && self.max.iter().all(|(size, &most)| size.of(shape) <= most)
    }

    pub(super) fn for_every_size(&self) -> Self {
        Self { min: BTreeMap::new(), max: BTreeMap::new(), ..self.clone() }
    }
}

/// The devices that a table is for. Every field that is given must match.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Scope {
    model: Option<String>,
    architecture: Option<String>,
    vendor: Option<String>,
    kind: Option<Kind>,
}

impl Scope {
    /// How loosely it describes the device, from 0 for its very model; none if it does not.
    pub fn distance(&self, info: &Info) -> Option<usize> {
        let tests = [
            self.model.as_ref().map(|model| *model == info.model),
            self.architecture.as_ref().map(|architecture| *architecture == info.architecture),
            self.vendor.as_ref().map(|vendor| *vendor == info.vendor),
            self.kind.map(|kind| kind == info.kind),
        ];
        let distance = tests.iter().position(Option::is_some).unwrap_or(tests.len());
        (!tests.contains(&Some(false))).then_some(distance)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    version: u32,
    #[serde(default)]
    pub scope: Scope,
    #[serde(default, rename = "entry")]
    pub entries: Vec<Entry>,
}

impl Table {
    pub fn parse(text: &str) -> Result<Self> {
        let table: Self =
            toml::from_str(text).map_err(|error| Error::Tuning { cause: error.to_string() })?;
        if table.version != VERSION {
            let cause =
                format!("it has version {}, and this release reads {VERSION}", table.version);
            return Err(Error::Tuning { cause });
        }
        Ok(table)
    }
}
