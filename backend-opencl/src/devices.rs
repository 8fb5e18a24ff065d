//! The devices of all OpenCL platforms, in one list.

use std::sync::OnceLock;

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::get_platforms;
use tessal_core::device::{Info, Kind};
use tessal_core::{Error, Precision, Result};

use crate::failed;

pub(crate) fn list() -> Result<Vec<Info>> {
    Ok(all()?.iter().map(|(_, info)| info.clone()).collect())
}

/// The usable devices. They are looked for once, since the numbering must not change, and since
/// some drivers cannot start on two threads at once.
pub(crate) fn all() -> Result<&'static [(Device, Info)]> {
    static ALL: OnceLock<Result<Vec<(Device, Info)>>> = OnceLock::new();
    ALL.get_or_init(find).as_deref().map_err(Error::clone)
}

fn find() -> Result<Vec<(Device, Info)>> {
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
    // One broken platform or device does not hide the others.
    for id in platforms
        .iter()
        .flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default())
    {
        let device = Device::new(id);
        if device.available() == Ok(true)
            && device.compiler_available() == Ok(true)
            && let Ok(info) = describe(device, devices.len())
        {
            devices.push((device, info));
        }
    }
    if devices.is_empty() {
        return Err(Error::device(format!("no OpenCL platform has a device: {REMEDY}")));
    }
    Ok(devices)
}

/// Describes a device as `opencl:index`.
pub(crate) fn describe(device: Device, index: usize) -> Result<Info, ClError> {
    let kind = if device.dev_type()? & CL_DEVICE_TYPE_CPU != 0 { Kind::Cpu } else { Kind::Gpu };
    let mut info = Info::new(format!("opencl:{index}"), kind, device.global_mem_size()?);
    info.compiles_in_parallel = false;
    info.model = device.name()?.trim().to_owned();
    info.vendor = match device.vendor_id()? {
        0x10de => "nvidia".to_owned(),
        0x1002 | 0x1022 => "amd".to_owned(),
        0x8086 => "intel".to_owned(),
        _ => device.vendor()?.trim().to_lowercase(),
    };
    if !device.extensions()?.contains("cl_khr_fp64") {
        info.precisions.retain(|precision| precision.real() != Precision::F64);
    }
    Ok(info)
}
