//! The tuning entries in force for a device, and the look-up of those that fit a problem.

use std::collections::BTreeMap;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::entry::{Entry, Source};
use super::shape::Shape;
use super::space::Space;
use super::table::{Target, read_table};
use super::user::read_user_file;
use crate::backend::info::Info;
use crate::base::{Precision, Result};

/// What Tessal's routines declare for tuning, whatever the device.
pub(crate) struct Catalog {
    /// The spaces of all drivers.
    pub drivers: Vec<Space>,
    /// The spaces of the kernels that every GPU backend has.
    pub portable_kernels: Vec<Space>,
    /// The tables that are searched last, as TOML.
    pub default_tables: Vec<&'static str>,
}

/// The entries in force for a device, in the order in which they are searched.
#[derive(Clone, Debug)]
pub struct Tuning(Arc<Entries>);

#[derive(Debug)]
struct Entries {
    all: Vec<Entry>,
    /// The indices in `all` of each routine's entries, since every launch looks them up. The key is
    /// the hash of the routine's name.
    of_routine: BTreeMap<u64, Vec<usize>>,
    target: Arc<Target>,
}

impl Tuning {
    fn new(target: &Arc<Target>, entries: impl Iterator<Item = Entry>) -> Self {
        let all = Vec::from_iter(entries);
        let mut of_routine = BTreeMap::<_, Vec<_>>::new();
        for (index, entry) in all.iter().enumerate() {
            of_routine.entry(xxh3_64(entry.routine().as_bytes())).or_default().push(index);
        }
        Self(Arc::new(Entries { all, of_routine, target: target.clone() }))
    }

    /// Reads a device's tuning: the user's file, then the backend's entries that are for the
    /// device, then the defaults. `kernels` are the spaces of the kernels that the device has.
    pub(crate) fn for_device(
        info: &Info,
        kernels: Vec<Space>,
        backend_tables: &[&str],
        catalog: Catalog,
    ) -> Result<Self> {
        let target = Target {
            info: info.clone(),
            spaces: [catalog.drivers, kernels].concat(),
            portable_kernels: catalog.portable_kernels,
        };
        let mut entries = Vec::new();
        for table in backend_tables {
            entries.extend(read_table(table, &target, &Source::Backend)?);
        }
        entries
            .sort_by_key(|entry| (entry.distance(info), entry.measured_on() != Some(&info.model)));
        for table in catalog.default_tables {
            entries.extend(read_table(table, &target, &Source::Defaults)?);
        }
        let entries = read_user_file(&target).into_iter().chain(entries);
        Ok(Self::new(&Arc::new(target), entries))
    }

    /// A tuning in which the entries of a TOML table come first, as far as their scope fits the
    /// device, and this tuning's entries follow.
    pub fn with_table(&self, toml: &str) -> Result<Self> {
        let entries = read_table(toml, &self.0.target, &Source::Program)?;
        Ok(Self::new(&self.0.target, entries.into_iter().chain(self.entries().iter().cloned())))
    }

    /// A copy of this tuning with only the entries that are `wanted`.
    pub fn keeping(&self, wanted: impl FnMut(&&Entry) -> bool) -> Self {
        Self::new(&self.0.target, self.entries().iter().filter(wanted).cloned())
    }

    /// A copy of this tuning in which `entry` serves every size, and no other kernel serves the
    /// same op and precision. With it a test reaches just that kernel, and fails if that does
    /// not compile.
    ///
    /// An entry that a table for this device could not hold is left out with a warning, and nothing
    /// changes.
    pub fn forcing(&self, entry: &Entry) -> Self {
        let Some(entry) = &self.admit(entry) else {
            tracing::warn!("{} cannot take the forced entry {entry:?}", self.0.target.info.name);
            return self.clone();
        };
        let others = self.entries().iter().cloned().filter_map(|mut other| {
            let both_are_kernels = other.variant().is_some() && entry.variant().is_some();
            if both_are_kernels && other.routine() == entry.routine() {
                other
                    .precisions
                    .as_mut()?
                    .retain(|precision| !entry.precisions().contains(precision));
            }
            (!other.precisions().is_empty()).then_some(other)
        });
        let mut forced = entry.for_every_size();
        forced.source = Source::Program;
        Self::new(&self.0.target, [forced].into_iter().chain(others))
    }

    /// The `other` tuning, less the entries that this device cannot take. A tuning that was made
    /// for this device is kept whole.
    pub(crate) fn admitting(&self, other: Self) -> Self {
        if Arc::ptr_eq(&self.0.target, &other.0.target) {
            return other;
        }
        Self::new(&self.0.target, other.entries().iter().filter_map(|entry| self.admit(entry)))
    }

    /// A copy of the entry, if it keeps the rules of this device's space. The space that made it
    /// may have had other rules.
    fn admit(&self, entry: &Entry) -> Option<Entry> {
        self.spaces().iter().find(|space| space.is_for(entry))?.admit(entry.clone()).ok()
    }

    /// All entries, in the order in which they are searched.
    pub fn entries(&self) -> &[Entry] {
        &self.0.all
    }

    /// All that can be tuned on the device: the drivers, and the device's kernels.
    pub fn spaces(&self) -> &[Space] {
        &self.0.target.spaces
    }

    /// The entries that fit a problem, best first.
    pub fn matching(
        &self,
        routine: &str,
        precision: Precision,
        shape: Shape,
    ) -> impl Iterator<Item = &Entry> {
        self.of_routine(routine).filter(move |entry| entry.fits(precision, shape))
    }

    /// The [`matching`](Self::matching) entries that are for a driver, and not for a kernel of the
    /// same name.
    pub(super) fn matching_driver(
        &self,
        routine: &str,
        precision: Precision,
        shape: Shape,
    ) -> impl Iterator<Item = &Entry> {
        self.of_routine(routine)
            .filter(move |entry| entry.variant().is_none() && entry.fits(precision, shape))
    }

    fn of_routine(&self, routine: &str) -> impl Iterator<Item = &Entry> + use<'_> {
        let indices = self.0.of_routine.get(&xxh3_64(routine.as_bytes()));
        indices.map_or(&[][..], Vec::as_slice).iter().map(|&index| &self.0.all[index])
    }
}
