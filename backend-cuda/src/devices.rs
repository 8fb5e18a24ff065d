//! The GPUs that the driver has: what each allows, and why any cannot be used.

use std::ffi::CStr;
use std::sync::OnceLock;

use cudarc::driver::sys::CUdevice_attribute::{self, *};
use cudarc::driver::sys::{CUcomputemode, CUdevice};
use tessal_core::device::{Info, Kind};
use tessal_core::gpu::Limits;
use tessal_core::{Error, Result};

use crate::api::output;
use crate::driver::{Driver, NoDriver};
use crate::nvrtc::Nvrtc;
use crate::target::Target;

/// The first compute capability for which the kernels are written, that of Pascal.
const OLDEST_CAPABILITY: i32 = 60;

/// The largest cluster that a kernel is planned for. Whether the device can place it is asked for
/// each kernel.
const LARGEST_CLUSTER: usize = 16;

/// A usable device and its compiler.
pub(crate) struct Found {
    pub driver: &'static Driver,
    pub handle: CUdevice,
    pub info: Info,
    pub limits: Limits,
    pub target: Target,
    pub nvrtc: Nvrtc,
}

/// Each device, or the reason why it cannot be used. They are looked for once.
fn all() -> Result<&'static [Result<Found>]> {
    static ALL: OnceLock<Result<Vec<Result<Found>>>> = OnceLock::new();
    let find = || match Driver::get() {
        Err(NoDriver::Absent(cause)) => Err(cause.clone()),
        Err(NoDriver::Broken(cause)) => Ok(vec![Err(cause.clone())]),
        // SAFETY: the call writes one integer.
        Ok(driver) => Ok(match output(|out| unsafe { (driver.api.cuDeviceGetCount)(out) }) {
            Ok(count) => (0..count).map(|ordinal| Card::new(driver, ordinal)?.examine()).collect(),
            Err(status) => vec![Err(driver.failed("count its devices", status))],
        }),
    };
    ALL.get_or_init(find).as_deref().map_err(Error::clone)
}

/// The usable devices, or if there is none, the reason.
pub(crate) fn list() -> Result<Vec<Info>> {
    let usable = Vec::from_iter(all()?.iter().flatten().map(|found| found.info.clone()));
    match left_out().into_iter().next() {
        Some(cause) if usable.is_empty() => Err(cause),
        _ => Ok(usable),
    }
}

/// The reason for each GPU that cannot be used.
pub(crate) fn left_out() -> Vec<Error> {
    all().unwrap_or_default().iter().filter_map(|found| found.as_ref().err().cloned()).collect()
}

/// The device that has an index.
pub(crate) fn get(index: usize) -> Result<&'static Found> {
    let found = all()?.get(index).ok_or_else(|| Error::device("no such CUDA device"))?;
    found.as_ref().map_err(Error::clone)
}

/// A device, before anything is known of it.
struct Card {
    driver: &'static Driver,
    handle: CUdevice,
    ordinal: i32,
}

impl Card {
    fn new(driver: &'static Driver, ordinal: i32) -> Result<Self> {
        // SAFETY: the call writes one handle.
        let handle = output(|out| unsafe { (driver.api.cuDeviceGet)(out, ordinal) });
        let handle = handle.map_err(|status| driver.failed("find a device", status))?;
        Ok(Self { driver, handle, ordinal })
    }

    fn examine(self) -> Result<Found> {
        let mut info = self.info()?;
        let title = format!("{} ({})", info.name, info.model);
        let unusable = |cause: Error| Error::device(format!("{title}: {cause}"));
        let target = self.target().map_err(unusable)?;
        info.architecture = format!("sm_{}", target.capability);
        let limits = self.limits().map_err(unusable)?;
        let nvrtc = Nvrtc::find(self.driver.major, target.capability).map_err(unusable)?;
        Ok(Found { driver: self.driver, handle: self.handle, info, limits, target, nvrtc })
    }

    fn info(&self) -> Result<Info> {
        let (api, mut name) = (&self.driver.api, [0u8; 256]);
        // SAFETY: the handle came from the driver, and the name's last byte stays zero.
        let bytes = unsafe {
            (api.cuDeviceGetName)(name.as_mut_ptr().cast(), name.len() as i32 - 1, self.handle)
                .result()
                .and_then(|()| output(|out| (api.cuDeviceTotalMem_v2)(out, self.handle)))
        };
        let bytes = bytes.map_err(|status| self.driver.failed("describe a device", status))?;
        let mut info = Info::new(format!("cuda:{}", self.ordinal), Kind::Gpu, bytes as u64);
        info.model = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into();
        info.vendor = "nvidia".to_owned();
        Ok(info)
    }

    fn target(&self) -> Result<Target> {
        let major = self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let capability =
            (10 * major + self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?) as i32;
        if capability < OLDEST_CAPABILITY {
            return Err(Error::device(format!(
                "it is sm_{capability}; sm_{OLDEST_CAPABILITY} or later is needed"
            )));
        }
        if self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)?
            == CUcomputemode::CU_COMPUTEMODE_PROHIBITED as usize
        {
            return Err(Error::device("its compute mode is set to prohibited"));
        }
        let f32_over_f64 =
            self.attribute(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?;
        Ok(Target { capability, f32_over_f64 })
    }

    fn limits(&self) -> Result<Limits> {
        let mut limits = Limits::new(
            self.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            self.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            self.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
        );
        limits.has_shuffles = true;
        limits.blocks = self.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?;
        // What a kernel declares counts against this too, which is checked once it is loaded.
        limits.dynamic_local_bytes = self
            .attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            .max(limits.local_bytes);
        // Blocks that wait for each other are planned one to a multiprocessor.
        limits.cooperative_blocks =
            limits.units * self.attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)?;
        limits.cluster_blocks =
            LARGEST_CLUSTER * self.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)?;
        Ok(limits)
    }

    fn attribute(&self, attribute: CUdevice_attribute) -> Result<usize> {
        // SAFETY: the handle came from the driver.
        let value = output(|out| unsafe {
            (self.driver.api.cuDeviceGetAttribute)(out, attribute, self.handle)
        });
        value
            .map(|value| value as usize)
            .map_err(|status| self.driver.failed("describe a device", status))
    }
}
