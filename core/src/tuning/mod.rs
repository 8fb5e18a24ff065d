//! Block sizes and kernel choices, as data.
//!
//! A table is TOML: a version, an optional scope, and entries. An entry with a `variant` chooses a
//! kernel for an op; one without sets the block sizes of a driver. Each is checked against the
//! [`Space`] that its kernel or driver declares.
//!
//! ```toml
//! version = 1
//! scope = { architecture = "sm_90" }   # or backend, model, vendor, kind = "cpu" | "gpu"
//!
//! [[entry]]
//! routine = "getrf"
//! precisions = ["f64"]                 # default: all
//! min = { n = 8192 }                   # and max; on m, n, k, batch and outputs = m n batch
//! params = { block = 512, leaf = 128, look_ahead = 1 }
//! ```
//!
//! The first entry that fits wins. Tables are searched in this order: the [`user_file`], then the
//! backend's by model, architecture, vendor, kind and no scope, then the defaults.

mod blocking;
mod entry;
mod space;
mod table;
mod user;

use std::collections::HashMap;
use std::sync::Arc;

pub use blocking::SMALLEST_SPLIT;
pub(crate) use blocking::{Blocking, driver_param};
pub(crate) use blocking::{SMALLEST_HEIGHT, WIDEST_BAND};
pub use entry::{Entry, Shape, Source};
pub use space::{Param, Space};
use table::Table;
pub use table::VERSION;
pub use user::user_file;

use crate::device::{Device, Info};
use crate::{Precision, Result};

const DEFAULTS: [&str; 2] =
    [include_str!("../../tuning/fused.toml"), include_str!("../../tuning/default.toml")];

/// The entries in force for a device, in the order in which they are searched.
#[derive(Clone, Debug)]
pub struct Tuning(Arc<Entries>);

#[derive(Debug)]
struct Entries {
    all: Vec<Entry>,
    /// The places in `all` of each routine's entries, since every launch looks them up.
    of_routine: HashMap<String, Vec<usize>>,
    device: Arc<(Info, Vec<Space>)>,
}

impl Tuning {
    fn new(device: &Arc<(Info, Vec<Space>)>, entries: impl Iterator<Item = Entry>) -> Self {
        let (all, mut of_routine) = (Vec::from_iter(entries), HashMap::<_, Vec<_>>::new());
        for (place, entry) in all.iter().enumerate() {
            of_routine.entry(entry.routine().to_owned()).or_default().push(place);
        }
        Self(Arc::new(Entries { all, of_routine, device: device.clone() }))
    }

    /// The user's file, those of the backend's tables that fit the device, and the defaults.
    pub(crate) fn for_device(device: &dyn Device) -> Result<Self> {
        let (info, spaces) = (device.info(), [blocking::DRIVERS, &device.tuning_spaces()].concat());
        let read = |text, source| Table::parse(text)?.entries(info, &spaces, &source);
        let mut entries = Vec::new();
        for table in device.tuning_tables() {
            entries.extend(read(table, Source::Backend)?);
        }
        entries
            .sort_by_key(|entry| (entry.distance(info), entry.measured_on() != Some(&info.model)));
        for table in DEFAULTS {
            entries.extend(read(table, Source::Defaults)?);
        }
        let entries = user::entries(info, &spaces).into_iter().chain(entries);
        Ok(Self::new(&Arc::new((info.clone(), spaces)), entries))
    }

    /// This tuning behind those of a table's entries whose scope fits the device.
    pub fn with_table(&self, toml: &str) -> Result<Self> {
        let (info, spaces) = &*self.0.device;
        let entries = Table::parse(toml)?.entries(info, spaces, &Source::Program)?;
        Ok(Self::new(&self.0.device, entries.into_iter().chain(self.entries().iter().cloned())))
    }

    /// This tuning with only the entries that pass a test.
    pub fn keeping(&self, wanted: impl FnMut(&&Entry) -> bool) -> Self {
        Self::new(&self.0.device, self.entries().iter().filter(wanted).cloned())
    }

    /// This tuning with `entry` serving every size, and no other kernel behind it for the same op
    /// and precision, so that a test reaches just that kernel.
    ///
    /// An entry that a table for this device could not hold is left out with a warning, and nothing changes.
    pub fn forcing(&self, entry: &Entry) -> Self {
        let Some(entry) = &self.admit(entry) else {
            tracing::warn!("{} cannot take the forced entry {entry:?}", self.0.device.0.name);
            return self.clone();
        };
        let others = self.entries().iter().cloned().filter_map(|mut other| {
            let kernels = other.variant().is_some() && entry.variant().is_some();
            if kernels && other.routine() == entry.routine() {
                other.precisions.as_mut()?.retain(|own| !entry.precisions().contains(own));
            }
            (!other.precisions().is_empty()).then_some(other)
        });
        Self::new(&self.0.device, [entry.for_every_size()].into_iter().chain(others))
    }

    /// The `other` tuning, less the entries that this device cannot take. One made for this device is kept whole.
    pub(crate) fn admitting(&self, other: Self) -> Self {
        if Arc::ptr_eq(&self.0.device, &other.0.device) {
            return other;
        }
        Self::new(&self.0.device, other.entries().iter().filter_map(|entry| self.admit(entry)))
    }

    /// The entry, if it keeps the rules of this device's space. The space that made it may have had others.
    fn admit(&self, entry: &Entry) -> Option<Entry> {
        self.spaces().iter().find(|space| space.is_for(entry))?.admit(entry.clone()).ok()
    }

    /// All entries.
    pub fn entries(&self) -> &[Entry] {
        &self.0.all
    }

    /// All that can be tuned on the device: the drivers, and its kernels.
    pub fn spaces(&self) -> &[Space] {
        &self.0.device.1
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
