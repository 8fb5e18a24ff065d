//! The devices that HIP has and hipRTC can compile for.

use std::ffi::c_int;
use std::sync::OnceLock;

use tessal_core::device::{Info, Kind};
use tessal_core::gpu::Limits;
use tessal_core::{Error, Result};

use crate::driver::{Driver, NotStarted};
use crate::hiprtc::Hiprtc;
use crate::target::Target;

/// The installed ROCm, and its usable devices.
pub(crate) struct Rocm {
    pub driver: Driver,
    pub hiprtc: Hiprtc,
    pub devices: Vec<Found>,
}

/// A usable device.
pub(crate) struct Found {
    pub info: Info,
    pub limits: Limits,
    pub target: Target,
}

/// The outcome of the search for ROCm and its devices.
struct Survey {
    rocm: Result<Rocm>,
    /// The reason for each GPU that cannot be used.
    left_out: Vec<Error>,
}

/// Loads ROCm and describes its devices, once for the process.
fn survey() -> &'static Survey {
    static SURVEY: OnceLock<Survey> = OnceLock::new();
    SURVEY.get_or_init(|| match Driver::start() {
        Ok((driver, count)) => survey_devices(driver, count),
        Err(NotStarted { error, hides_gpu }) => {
            Survey { left_out: Vec::from_iter(hides_gpu.then(|| error.clone())), rocm: Err(error) }
        }
    })
}

/// Describes each device of a runtime. A card that cannot be used does not hide the others.
fn survey_devices(driver: Driver, count: c_int) -> Survey {
    let hiprtc = Hiprtc::find(&driver);
    let (mut devices, mut left_out) = (Vec::new(), Vec::new());
    for ordinal in 0..count {
        let hiprtc = hiprtc.as_ref().map_err(Error::clone);
        match hiprtc.and_then(|hiprtc| describe(&driver, hiprtc, ordinal)) {
            Ok(found) => devices.push(found),
            Err(error) => left_out.push(Error::device(format!("hip:{ordinal}: {error}"))),
        }
    }
    let rocm = match left_out.first() {
        Some(error) if devices.is_empty() => Err(error.clone()),
        _ => hiprtc.map(|hiprtc| Rocm { driver, hiprtc, devices }),
    };
    Survey { rocm, left_out }
}

pub(crate) fn rocm() -> Result<&'static Rocm> {
    survey().rocm.as_ref().map_err(Error::clone)
}

pub(crate) fn left_out() -> Vec<Error> {
    survey().left_out.clone()
}

fn describe(driver: &Driver, hiprtc: &Hiprtc, ordinal: c_int) -> Result<Found> {
    let device = driver.describe(ordinal)?;
    let target = Target::new(&device.target, device.wave);
    let processor = &target.processor;
    if !hiprtc.processors.contains(processor) {
        return Err(Error::device(format!(
            "the hipRTC of ROCm {}.{} cannot compile for `{processor}`. Install a ROCm that does",
            driver.version.major(),
            driver.version.minor()
        )));
    }
    let mut info = Info::new(format!("hip:{ordinal}"), Kind::Gpu, device.memory_bytes as u64);
    // The name comes from a database that containers often lack.
    info.model = if device.model.is_empty() { format!("AMD {processor}") } else { device.model };
    info.architecture = processor.clone();
    info.vendor = "amd".to_owned();
    // `Hiprtc` compiles under a lock.
    info.compiles_in_parallel = false;
    // HIP counts a grid in threads, in 32 bits, which these limits keep to.
    let mut limits = Limits::new(device.units.max(1), device.threads, device.local_bytes);
    limits.has_shuffles = true;
    Ok(Found { info, limits, target })
}

pub(crate) fn list() -> Result<Vec<Info>> {
    Ok(rocm()?.devices.iter().map(|found| found.info.clone()).collect())
}
