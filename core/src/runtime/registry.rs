//! The backends linked into this program, and their devices by name.
//!
//! A backend registers itself with `inventory::submit! { Backend::new("name", list, open) }`.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::context::Context;
use crate::backend::{Device, Info, Kind};
use crate::base::{Error, Precision, Result, lock, warn_once};

/// A registered backend, which lists and opens its devices.
#[derive(Debug)]
pub struct Backend {
    name: &'static str,
    preference: i32,
    list: fn() -> Result<Vec<Info>>,
    open: fn(usize) -> Result<Box<dyn Device>>,
    open_foreign: Option<OpenForStream>,
    left_out: fn() -> Vec<Error>,
}

/// A function that opens the device to which a stream of the caller's belongs, under the conditions
/// of [`Device::adopt`].
pub type OpenForStream = unsafe fn(usize) -> Result<Box<dyn Device>>;

inventory::collect!(Backend);

impl Backend {
    /// Describes a backend. `list` describes its devices, or says why there are none. `open` opens
    /// the device with an [`Info::index`].
    pub const fn new(
        name: &'static str,
        list: fn() -> Result<Vec<Info>>,
        open: fn(usize) -> Result<Box<dyn Device>>,
    ) -> Self {
        Self { name, preference: 0, list, open, open_foreign: None, left_out: Vec::new }
    }

    /// Sets how much the backend is preferred: among devices of one [`Kind`], [`best`] takes that
    /// of the backend with the highest number. The default is 0.
    pub const fn with_preference(mut self, preference: i32) -> Self {
        self.preference = preference;
        self
    }

    /// Sets how to open the device of a stream that the caller made. A backend needs this if such a
    /// stream brings a context with it, as an OpenCL queue does.
    pub const fn with_foreign_streams(mut self, open_foreign: OpenForStream) -> Self {
        self.open_foreign = Some(open_foreign);
        self
    }

    /// Sets how to find the GPUs that are present but cannot work. Each error names one, and gives
    /// the reason.
    pub const fn with_left_out(mut self, left_out: fn() -> Vec<Error>) -> Self {
        self.left_out = left_out;
        self
    }

    /// The backend's name, such as `cuda`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The usable devices, at least one, or the reason why there is none.
    pub fn devices(&self) -> Result<Vec<Info>> {
        match (self.list)()? {
            devices if devices.is_empty() => Err(Error::device("no device was found")),
            devices => Ok(devices),
        }
    }

    /// The GPUs that are present but cannot work, each with the reason.
    pub fn left_out(&self) -> Vec<Error> {
        (self.left_out)()
    }

    /// Opens a device once for the process, so that all its queues share memory and kernels.
    fn context(&self, index: usize) -> Result<Context> {
        static OPEN: Mutex<BTreeMap<(&str, usize), Context>> = Mutex::new(BTreeMap::new());
        if let Some(context) = lock(&OPEN).get(&(self.name, index)) {
            return Ok(context.clone());
        }
        let unavailable =
            |why| Error::device(format!("{}:{index} is not available: {why}", self.name));
        let devices = self.devices().map_err(|error| unavailable(error.to_string()))?;
        if devices.iter().all(|info| info.index() != index) {
            let names = Vec::from_iter(devices.into_iter().map(|info| info.name));
            let reasons = self.left_out().into_iter().map(|reason| format!("; left out: {reason}"));
            let reasons = String::from_iter(reasons);
            return Err(unavailable(format!("there is only {}{reasons}", names.join(", "))));
        }
        // The lock is not held here: a backend may wrap a device of another.
        let context = Context::new((self.open)(index)?)?;
        Ok(lock(&OPEN).entry((self.name, index)).or_insert(context).clone())
    }
}

/// Every linked backend, sorted by name.
pub fn backends() -> Vec<&'static Backend> {
    let mut backends: Vec<_> = inventory::iter::<Backend>().collect();
    backends.sort_by_key(|backend| backend.name);
    backends
}

/// Opens the device called `name`, which is a backend and an optional index, such as `cpu`, `cuda`
/// or `opencl:1`.
pub fn open(name: &str) -> Result<Context> {
    let (family, index) = name.split_once(':').unwrap_or((name, "0"));
    let backends = backends();
    match (backends.iter().find(|backend| backend.name == family), index.parse()) {
        (Some(backend), Ok(index)) => backend.context(index),
        _ => {
            let names: Vec<_> = backends.iter().map(|backend| backend.name).collect();
            let expected =
                format!("expected one of {}, or one with an index such as `:0`", names.join(", "));
            Err(Error::UnknownDevice { name: name.to_owned(), expected })
        }
    }
}

/// The context in which a foreign stream of the device called `name` can be used.
///
/// # Safety
/// As for [`Device::adopt`].
pub(crate) unsafe fn open_for_stream(name: &str, stream: usize) -> Result<Context> {
    let backend =
        backends().into_iter().find(|backend| name.split(':').next() == Some(backend.name));
    match backend.and_then(|backend| backend.open_foreign) {
        // SAFETY: the backend's function has the conditions of this one.
        Some(open_foreign) => Context::new(unsafe { open_foreign(stream) }?),
        None => open(name),
    }
}

/// Opens the device that `TESSAL_DEVICE` names, or else the best there is: one with every precision
/// before one without, then a GPU before a CPU, then a native backend before OpenCL.
///
/// A GPU that is passed over because it cannot work gets a warning through `tracing`, or on
/// standard error if the program takes no such warnings.
pub fn best() -> Result<Context> {
    match preferred() {
        Some(name) => open(&name),
        None => best_from(0),
    }
}

/// Opens the device for one of several processes on a machine, which are dealt the GPUs of a
/// backend round robin. `place` is the number of the process on its machine.
///
/// The backend is `name`, or else the one that [`best`] would choose. A name with an index is the
/// same device for all processes.
pub fn in_turn(name: Option<&str>, place: usize) -> Result<Context> {
    let Some(name) = name.map(str::to_owned).or_else(preferred) else { return best_from(place) };
    let backend = backends().into_iter().find(|backend| backend.name == name);
    let devices = backend.map(|backend| devices_from(backend, place)).unwrap_or_default();
    open(devices.iter().find(|info| info.kind == Kind::Gpu).map_or(&name, |info| &info.name))
}

/// The name in `TESSAL_DEVICE`, if there is one.
fn preferred() -> Option<String> {
    let name = std::env::var_os("TESSAL_DEVICE").filter(|name| !name.is_empty())?;
    Some(name.to_string_lossy().into_owned())
}

/// A backend's GPUs, starting with the one for the process at `place`, and then its other devices.
fn devices_from(backend: &Backend, place: usize) -> Vec<Info> {
    let (mut gpus, others): (Vec<_>, _) =
        backend.devices().unwrap_or_default().into_iter().partition(|info| info.kind == Kind::Gpu);
    let first = place % gpus.len().max(1);
    gpus.rotate_left(first);
    [gpus, others].concat()
}

/// Opens the best device for the process at `place`.
fn best_from(place: usize) -> Result<Context> {
    let mut backends = backends();
    backends.sort_by_key(|backend| -backend.preference);
    let mut cpus = Vec::new();
    let mut partial = Vec::new();
    // Backends are asked in turn, since starting a driver that is not needed takes time.
    for backend in backends {
        backend
            .left_out()
            .iter()
            .for_each(|reason| warn_once(format!("a GPU is not used: {reason}")));
        for info in devices_from(backend, place) {
            let index = info.index();
            if info.precisions.len() < Precision::ALL.len() {
                partial.push((backend, index));
            } else if info.kind == Kind::Cpu {
                cpus.push((backend, index));
            } else {
                match backend.context(index) {
                    Ok(context) => return Ok(context),
                    Err(error) => warn_once(format!(
                        "a GPU is not used: {} ({}): {error}",
                        info.name, info.model
                    )),
                }
            }
        }
    }
    let (backend, index) = cpus.first().or(partial.first()).ok_or_else(|| {
        Error::device("no device was found: enable the `cpu` feature of `tessal`")
    })?;
    backend.context(*index)
}
