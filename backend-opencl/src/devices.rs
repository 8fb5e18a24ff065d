//! The devices of all OpenCL platforms, in one list.

use std::sync::OnceLock;

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::get_platforms;
use tessal_core::device::{Info, Kind};
use tessal_core::{Error, Precision, Result};

use crate::failed;

/// The outcome of the search for devices.
struct Survey {
    usable: Result<Vec<(Device, Info)>>,
    /// The reason for each GPU that cannot be used.
    left_out: Vec<Error>,
}

/// Looks for devices once, since the numbering must not change, and since some drivers cannot start
/// on two threads at once.
fn survey() -> &'static Survey {
    static SURVEY: OnceLock<Survey> = OnceLock::new();
    SURVEY.get_or_init(|| {
        let mut left_out = Vec::new();
        Survey { usable: find(&mut left_out), left_out }
    })
}

pub(crate) fn list() -> Result<Vec<Info>> {
    Ok(all()?.iter().map(|(_, info)| info.clone()).collect())
}

/// The usable devices.
pub(crate) fn all() -> Result<&'static [(Device, Info)]> {
    survey().usable.as_deref().map_err(Error::clone)
}

pub(crate) fn left_out() -> Vec<Error> {
    survey().left_out.clone()
}

/// Returns the usable devices, and adds the other GPUs to `left_out`. One broken platform or device
/// does not hide the others.
fn find(left_out: &mut Vec<Error>) -> Result<Vec<(Device, Info)>> {
    const REMEDY: &str = "install your GPU's OpenCL driver, or PoCL for the processor";
    let platforms = match get_platforms() {
        Ok(platforms) => platforms,
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            return Err(Error::device(format!("the OpenCL library was not found: {REMEDY}")));
        }
        Err(error) => return Err(failed("list its platforms")(error)),
    };
    let mut devices = Vec::new();
    for platform in platforms {
        let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_else(|error| {
            let name = platform.name().unwrap_or_default();
            left_out.push(Error::device(format!("`{name}` could not list its devices: {error}")));
            Vec::new()
        });
        for device in ids.into_iter().map(Device::new) {
            match admit(device, devices.len()) {
                Ok(info) => devices.push((device, info)),
                Err(_) if kind(device) == Ok(Kind::Cpu) => {}
                Err(cause) => {
                    let model = device.name().unwrap_or_default();
                    left_out.push(Error::device(format!("{}: {cause}", model.trim())));
                }
            }
        }
    }
    if devices.is_empty() {
        let none = || Error::device(format!("no OpenCL platform has a device: {REMEDY}"));
        return Err(left_out.first().cloned().unwrap_or_else(none));
    }
    Ok(devices)
}

/// Describes a device as `opencl:index`, or says why no kernel could run on it.
pub(crate) fn admit(device: Device, index: usize) -> Result<Info> {
    let unanswered = failed("describe a device");
    match obstacle(device).map_err(&unanswered)? {
        Some(cause) => Err(Error::device(cause)),
        None => describe(device, index).map_err(unanswered),
    }
}

fn obstacle(device: Device) -> Result<Option<&'static str>, ClError> {
    let is_too_old = |version: String| {
        ["OpenCL C 1.0", "OpenCL C 1.1"].iter().any(|old| version.starts_with(old))
    };
    Ok(if !device.available()? {
        Some("its driver reports it as not available")
    } else if !device.compiler_available()? {
        Some("its driver has no compiler")
    } else if is_too_old(device.opencl_c_version()?) {
        Some("its driver lacks OpenCL C 1.2")
    } else if device.profile()? == "EMBEDDED_PROFILE" && !has_extension(device, "cles_khr_int64")? {
        Some("it has no 64-bit integers (cles_khr_int64)")
    } else {
        None
    })
}

fn describe(device: Device, index: usize) -> Result<Info, ClError> {
    let mut info = Info::new(format!("opencl:{index}"), kind(device)?, device.global_mem_size()?);
    info.compiles_in_parallel = false;
    info.model = device.name()?.trim().to_owned();
    info.vendor = vendor(device.vendor_id()?, &device.vendor()?);
    if !has_extension(device, "cl_khr_fp64")? {
        info.precisions.retain(|precision| precision.real() != Precision::F64);
    }
    Ok(info)
}

fn kind(device: Device) -> Result<Kind, ClError> {
    Ok(if device.dev_type()? & CL_DEVICE_TYPE_CPU != 0 { Kind::Cpu } else { Kind::Gpu })
}

fn has_extension(device: Device, name: &str) -> Result<bool, ClError> {
    Ok(device.extensions()?.split_whitespace().any(|extension| extension == name))
}

/// The maker of a device, as the tuning tables name it.
///
/// A driver that is layered on Vulkan or Direct3D may give its own name, with the PCI id of the
/// maker. Apple's and Arm's drivers give the maker's name, with an id that stands for the model.
pub(crate) fn vendor(id: u32, name: &str) -> String {
    let name = name.trim().to_lowercase();
    let first_word = name.split(|letter: char| !letter.is_alphanumeric()).next();
    let vendor = match (id, first_word) {
        (0x10de, _) => "nvidia",
        (0x1002 | 0x1022, _) => "amd",
        (0x8086, _) => "intel",
        (0x106b, _) => "apple",
        (0x13b5, _) => "arm",
        (_, Some(maker @ ("nvidia" | "amd" | "intel" | "apple" | "arm"))) => maker,
        _ if name.starts_with("advanced micro devices") => "amd",
        _ => &name,
    };
    vendor.to_owned()
}
