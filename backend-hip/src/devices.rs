//! The devices that HIP has and hipRTC can compile for.

use std::ffi::c_int;
use std::sync::OnceLock;

use tessal_core::device::{Info, Kind};
use tessal_core::gpu::Limits;
use tessal_core::{Error, Result};

use crate::driver::Driver;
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

/// Loads ROCm and describes its devices, once for the process.
pub(crate) fn rocm() -> Result<&'static Rocm> {
    static ROCM: OnceLock<Result<Rocm>> = OnceLock::new();
    // Without this warning, a program that asks for the best device would get the CPU and no hint.
    let warn = |error: &Error| tracing::warn!("an AMD GPU is not used: {error}");
    let find = || {
        let (driver, count) = Driver::start()?;
        let hiprtc = Hiprtc::find(&driver).inspect_err(warn)?;
        let all = (0..count).map(|ordinal| describe(&driver, &hiprtc, ordinal).inspect_err(warn));
        let all = Vec::from_iter(all);
        // A card that cannot be used does not hide the others.
        let usable = all.iter().any(Result::is_ok);
        let devices = all.into_iter().filter(|found| found.is_ok() || !usable);
        Ok(Rocm { devices: devices.collect::<Result<_>>()?, driver, hiprtc })
    };
    ROCM.get_or_init(find).as_ref().map_err(Error::clone)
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
