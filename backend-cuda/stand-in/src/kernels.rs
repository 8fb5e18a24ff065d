//! Modules and launches, which are held to the limits of the card.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};

use cudarc::driver::sys::CUfunction_attribute::{self, *};
use cudarc::driver::sys::CUlaunchAttributeID::*;
use cudarc::driver::sys::CUlaunchConfig;
use cudarc::driver::sys::CUresult::{self, *};

use crate::cubin::Cubin;
use crate::devices::{DEFAULT_SHARED_BYTES, MOST_THREADS, current_card};
use crate::real::is_held;
use crate::streams::REGISTERED;
use crate::{Card, setting};

/// The largest cluster that needs no permission.
const PORTABLE_CLUSTER: usize = 8;

/// The launches of each kernel since a test last took them.
static LAUNCHES: Mutex<BTreeMap<&str, usize>> = Mutex::new(BTreeMap::new());

/// The launches that were refused.
static REFUSALS: AtomicUsize = AtomicUsize::new(0);

/// A module, which also stands for its one function.
struct Kernel {
    card: &'static Card,
    name: &'static str,
    /// The real driver's module, and then its function.
    real: usize,
    declared_bytes: usize,
    most_dynamic_bytes: usize,
    may_exceed_portable_cluster: bool,
}

impl Kernel {
    fn largest_cluster(&self) -> usize {
        match self.may_exceed_portable_cluster {
            true => self.card.cluster,
            false => self.card.cluster.min(PORTABLE_CLUSTER),
        }
    }

    /// Why the card would refuse a launch, if it would. A multiprocessor is taken to hold one
    /// block.
    unsafe fn refusal(&self, config: &CUlaunchConfig) -> Option<CUresult> {
        static UNANNOUNCED: LazyLock<Option<usize>> =
            LazyLock::new(|| setting("COOPERATIVE_BLOCKS"));
        let (blocks, cluster) = (config.gridDimX as usize, cluster_size(config));
        if !(1..=MOST_THREADS).contains(&(config.blockDimX as usize))
            || !(1..=i32::MAX as usize).contains(&blocks)
            || config.sharedMemBytes as usize > self.most_dynamic_bytes
        {
            Some(CUDA_ERROR_INVALID_VALUE)
        } else if is_cooperative(config)
            && blocks > UNANNOUNCED.unwrap_or(self.card.multiprocessors)
        {
            Some(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
        } else if cluster.is_some_and(|size| size > self.largest_cluster() || blocks % size != 0) {
            Some(CUDA_ERROR_INVALID_CLUSTER_SIZE)
        } else {
            None
        }
    }
}

unsafe fn is_cooperative(config: &CUlaunchConfig) -> bool {
    config.numAttrs > 0 && (*config.attrs).id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE
}

unsafe fn cluster_size(config: &CUlaunchConfig) -> Option<usize> {
    (config.numAttrs > 0 && (*config.attrs).id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        .then(|| (*config.attrs).value.clusterDim.x as usize)
}

/// Gives a test the launches of each kernel since it last asked.
#[unsafe(no_mangle)]
fn stand_in_take_launches() -> BTreeMap<&'static str, usize> {
    std::mem::take(&mut LAUNCHES.lock().unwrap())
}

#[unsafe(no_mangle)]
extern "C" fn stand_in_refusals() -> usize {
    REFUSALS.load(Ordering::Relaxed)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(module: *mut *mut Kernel, image: *const u8) -> CUresult {
    let (card, cubin, mut real) = (current_card(), Cubin::at(image), 0usize);
    let status = match cubin {
        _ if is_held() => real!(DRIVER, cuModuleLoadData(&raw mut real, image)),
        Some(cubin) if cubin.capability() != card.capability => CUDA_ERROR_NO_BINARY_FOR_GPU,
        _ => CUDA_SUCCESS,
    };
    let declared_bytes = cubin.map_or(0, |cubin| cubin.shared_bytes());
    let most_dynamic_bytes = DEFAULT_SHARED_BYTES.saturating_sub(declared_bytes);
    let kernel = Kernel {
        card,
        name: "",
        real,
        declared_bytes,
        most_dynamic_bytes,
        may_exceed_portable_cluster: false,
    };
    *module = Box::into_raw(Box::new(kernel));
    status
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    function: *mut *mut Kernel,
    module: &mut Kernel,
    name: *const c_char,
) -> CUresult {
    module.name = CStr::from_ptr(name).to_str().unwrap().to_owned().leak();
    *function = module;
    match is_held() {
        true => real!(DRIVER, cuModuleGetFunction(&raw mut module.real, module.real, name)),
        false => CUDA_SUCCESS,
    }
}

/// Leaves the module loaded, which a test can afford.
#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(_module: &Kernel) -> CUresult {
    CUDA_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuFuncGetAttribute(
    value: *mut c_int,
    attribute: CUfunction_attribute,
    kernel: &Kernel,
) -> CUresult {
    *value = match attribute {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => kernel.most_dynamic_bytes,
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => MOST_THREADS,
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => kernel.declared_bytes,
        _ => return CUDA_ERROR_INVALID_VALUE,
    } as c_int;
    CUDA_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuFuncSetAttribute(
    kernel: &mut Kernel,
    attribute: CUfunction_attribute,
    value: c_int,
) -> CUresult {
    let fits = kernel.declared_bytes + value as usize <= kernel.card.shared_kib << 10;
    match attribute {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES if fits => {
            kernel.most_dynamic_bytes = value as usize
        }
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED if kernel.card.cluster > 0 => {
            kernel.may_exceed_portable_cluster = value != 0
        }
        _ => return CUDA_ERROR_INVALID_VALUE,
    }
    match is_held() {
        true => real!(DRIVER, cuFuncSetAttribute(kernel.real, attribute, value)),
        false => CUDA_SUCCESS,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: *mut c_int,
    kernel: &Kernel,
    _threads: c_int,
    dynamic_bytes: usize,
) -> CUresult {
    *blocks = (dynamic_bytes <= kernel.most_dynamic_bytes).into();
    CUDA_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuOccupancyMaxActiveClusters(
    clusters: *mut c_int,
    kernel: &Kernel,
    config: &CUlaunchConfig,
) -> CUresult {
    let Some(size) = cluster_size(config) else { return CUDA_ERROR_INVALID_VALUE };
    match kernel.refusal(config) {
        Some(_) => *clusters = 0,
        None if is_held() => {
            return real!(DRIVER, cuOccupancyMaxActiveClusters(clusters, kernel.real, config));
        }
        None => *clusters = (kernel.card.multiprocessors / size) as c_int,
    }
    CUDA_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernelEx(
    config: &CUlaunchConfig,
    kernel: &Kernel,
    arguments: *mut c_void,
    extra: *mut c_void,
) -> CUresult {
    static LOSES_BLOCK: LazyLock<bool> =
        LazyLock::new(|| setting::<String>("LOSE_BLOCK").is_some());
    assert!(std::ptr::eq(kernel.card, current_card()), "the kernel is of another context");
    if let Some(refusal) = kernel.refusal(config) {
        eprintln!("{} refuses {} with {config:?}", kernel.card.name, kernel.name);
        REFUSALS.fetch_add(1, Ordering::Relaxed);
        return refusal;
    }
    *LAUNCHES.lock().unwrap().entry(kernel.name).or_default() += 1;
    let loses_block = *LOSES_BLOCK && is_cooperative(config);
    if is_held() {
        let config =
            CUlaunchConfig { gridDimX: config.gridDimX - u32::from(loses_block), ..*config };
        return real!(DRIVER, cuLaunchKernelEx(&raw const config, kernel.real, arguments, extra));
    }
    if loses_block {
        AtomicU32::from_ptr(REGISTERED.load(Ordering::Relaxed) as _).store(1, Ordering::Relaxed);
    }
    CUDA_SUCCESS
}
