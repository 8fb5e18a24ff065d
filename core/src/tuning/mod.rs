//! Block sizes and kernel choices, as data.
//!
//! A table is TOML: a version, an optional scope, and entries. An entry with a `variant` chooses a
//! kernel for an op; one without sets the block sizes of a driver.
//!
//! ```toml
//! version = 1
//! scope = { architecture = "sm_90" }   # or model, vendor, kind = "cpu" | "gpu"
//!
//! [[entry]]
//! routine = "getrf"
//! precisions = ["f64"]                 # default: all
//! min = { n = 8192 }                   # and max; on m, n, k, batch and outputs = m n batch
//! params = { block = 512, leaf = 128, look_ahead = 1 }
//! ```
//!
//! The first entry that fits wins. Tables are searched in this order: the file that
//! `TESSAL_TUNING` names, then the backend's by model, architecture, vendor, kind and no scope,
//! then the defaults.

mod blocking;
mod table;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use blocking::{Blocking, driver_param};
use table::Table;
pub use table::{Entry, Shape};

use crate::device::Info;
use crate::{Error, Precision, Result};

const DEFAULTS: &str = include_str!("../../tuning/default.toml");

/// The entries in force for a device, in the order in which they are searched.
#[derive(Clone, Debug)]
pub struct Tuning(Arc<Entries>);

#[derive(Debug)]
struct Entries {
    all: Vec<Entry>,
    /// The places in `all` of each routine's entries, since every launch looks them up.
    of_routine: HashMap<String, Vec<usize>>,
}

impl Tuning {
    fn new(entries: impl Iterator<Item = Entry>) -> Self {
        let (all, mut of_routine) = (Vec::from_iter(entries), HashMap::<_, Vec<_>>::new());
        for (place, entry) in all.iter().enumerate() {
            of_routine.entry(entry.routine().to_owned()).or_default().push(place);
        }
        Self(Arc::new(Entries { all, of_routine }))
    }

    /// The user's file, those of `tables` that fit the device, and the defaults.
    pub(crate) fn for_device(info: &Info, tables: &[&str]) -> Result<Self> {
        let mut fitting = Vec::new();
        for text in tables.iter().chain([&DEFAULTS]) {
            let table = Table::parse(text)?;
            fitting.extend(table.scope.distance(info).map(|distance| (distance, table.entries)));
        }
        fitting.sort_by_key(|(distance, _)| *distance);
        let built_in = fitting.into_iter().flat_map(|(_, entries)| entries);
        Ok(Self::new(users_entries(info).into_iter().chain(built_in)))
    }

    /// This tuning with a table's entries in front, whatever the table's scope.
    pub fn with_table(&self, toml: &str) -> Result<Self> {
        let entries = Table::parse(toml)?.entries;
        Ok(Self::new(entries.into_iter().chain(self.entries().iter().cloned())))
    }

    /// This tuning with `entry` serving every size, and no other kernel behind it for the same op
    /// and precision, so that a test reaches just that kernel.
    pub fn forcing(&self, entry: &Entry) -> Self {
        let rival = |other: &Entry| {
            other.routine() == entry.routine()
                && other.variant().is_some()
                && entry.variant().is_some()
                && other.precisions().iter().any(|precision| entry.precisions().contains(precision))
        };
        let others = self.entries().iter().filter(|other| !rival(other)).cloned();
        Self::new([entry.for_every_size()].into_iter().chain(others))
    }

    /// All entries.
    pub fn entries(&self) -> &[Entry] {
        &self.0.all
    }

    /// The entries that fit a case, best first.
    pub fn matching(
        &self,
        routine: &str,
        precision: Precision,
        shape: Shape,
    ) -> impl Iterator<Item = &Entry> {
        let places = self.0.of_routine.get(routine).into_iter().flatten();
        places.map(|&place| &self.0.all[place]).filter(move |entry| entry.fits(precision, shape))
    }
}

/// A file that cannot be used gets a warning, and never fails a call.
fn users_entries(info: &Info) -> Vec<Entry> {
    let Some(path) = std::env::var_os("TESSAL_TUNING").filter(|path| !path.is_empty()) else {
        return Vec::new();
    };
    let text =
        std::fs::read_to_string(&path).map_err(|error| Error::Tuning { cause: error.to_string() });
    match text.and_then(|text| Table::parse(&text)) {
        Ok(table) if table.scope.distance(info).is_some() => table.entries,
        Ok(_) => Vec::new(),
        Err(error) => {
            tracing::warn!("using the built-in tuning instead of {}: {error}", path.display());
            Vec::new()
        }
    }
}
