//! The driver's start, its devices and their contexts.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int, c_uint};
use std::{mem, ptr};

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::CUresult::*;
use cudarc::driver::sys::{
    CUcontext, CUdevResource, CUdevResourceType, CUdevSmResourceSplit_flags, CUdevice,
    CUdevice_attribute, CUgreenCtxCreate_flags, CUresult,
};

use crate::real::is_held;
use crate::{Card, setting};

/// The shared memory that any kernel may have without opting in.
pub const DEFAULT_SHARED_BYTES: usize = 48 << 10;
pub const MOST_THREADS: usize = 1024;

thread_local! {
    /// The thread's stack of contexts. A context is its device's ordinal, plus one.
    static CONTEXTS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// The context that is current on this thread, where there is no real one.
pub fn current_context() -> usize {
    CONTEXTS.with_borrow(|stack| *stack.last().expect("a context is current"))
}

pub fn current_card() -> &'static Card {
    Card::present()[if is_held() { 0 } else { current_context() - 1 }]
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuInit(flags: c_uint) -> c_uint {
    match setting("INIT") {
        Some(code) => code,
        None if is_held() => real!(DRIVER, cuInit(flags)) as c_uint,
        None if Card::present().is_empty() => CUDA_ERROR_NO_DEVICE as c_uint,
        None => CUDA_SUCCESS as c_uint,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetCount(count: *mut c_int) -> CUresult {
    *count = Card::present().len() as c_int;
    CUDA_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, len: c_int, device: CUdevice) -> CUresult {
    let model = CString::new(&*Card::present()[device as usize].model).unwrap();
    assert!(model.count_bytes() < len as usize);
    name.copy_from(model.as_ptr(), model.count_bytes() + 1);
    CUDA_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice) -> CUresult {
    *bytes = Card::present()[device as usize].memory_gib << 30;
    CUDA_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetAttribute(
    value: *mut c_int,
    attribute: CUdevice_attribute,
    device: CUdevice,
) -> CUresult {
    let card = Card::present()[device as usize];
    *value = match attribute {
        CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH => (card.cluster > 0).into(),
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => card.capability / 10,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR => card.capability % 10,
        CU_DEVICE_ATTRIBUTE_COMPUTE_MODE => 0,
        CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH => 1,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X => i32::MAX as usize,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK => DEFAULT_SHARED_BYTES,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => card.shared_kib << 10,
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK => MOST_THREADS,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT => card.multiprocessors,
        CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO => card.f32_over_f64,
        _ => return CUDA_ERROR_INVALID_VALUE,
    } as c_int;
    CUDA_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDevicePrimaryCtxRetain(
    context: *mut CUcontext,
    device: CUdevice,
) -> CUresult {
    *context = if is_held() { green_context(device) } else { (device as usize + 1) as CUcontext };
    CUDA_SUCCESS
}

/// A context of the real GPU, whose kernels run on only as many multiprocessors as the card has.
unsafe fn green_context(device: CUdevice) -> CUcontext {
    let check = |code: CUresult| assert_eq!(code, CUDA_SUCCESS, "no green context");
    let card = Card::present()[0];
    let [mut all, mut part]: [CUdevResource; 2] = mem::zeroed();
    let [mut description, mut green, mut context]: [CUcontext; 3] = [ptr::null_mut(); 3];
    check(real!(DRIVER, cuDevicePrimaryCtxRetain(&raw mut context, device)));
    let kind = CUdevResourceType::CU_DEV_RESOURCE_TYPE_SM;
    check(real!(DRIVER, cuDeviceGetDevResource(device, &raw mut all, kind)));
    if all.__bindgen_anon_1.sm.smCount as usize == card.multiprocessors {
        return context;
    }
    // Without clusters, any even number of multiprocessors can be had.
    let flags = match card.cluster {
        0 => CUdevSmResourceSplit_flags::CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING as c_uint,
        _ => 0,
    };
    let (mut parts, wanted, rest) = (1u32, card.multiprocessors as c_uint, ptr::null_mut::<u8>());
    check(real!(
        DRIVER,
        cuDevSmResourceSplitByCount(
            &raw mut part,
            &raw mut parts,
            &raw const all,
            rest,
            flags,
            wanted
        )
    ));
    assert_eq!(part.__bindgen_anon_1.sm.smCount, wanted, "the GPU cannot be split so");
    check(real!(DRIVER, cuDevResourceGenerateDesc(&raw mut description, &raw mut part, parts)));
    let flags = CUgreenCtxCreate_flags::CU_GREEN_CTX_DEFAULT_STREAM;
    check(real!(DRIVER, cuGreenCtxCreate(&raw mut green, description, device, flags)));
    check(real!(DRIVER, cuCtxFromGreenCtx(&raw mut context, green)));
    context
}

/// Refuses NVRTC the private functions through which it would use the driver's cache.
#[unsafe(no_mangle)]
extern "C" fn cuGetExportTable() -> CUresult {
    CUDA_ERROR_NOT_SUPPORTED
}

passed_through! {
    fn cuDriverGetVersion(version: *mut c_int) {
        *version = setting("VERSION").unwrap_or(13000);
    }

    fn cuGetErrorString(code: c_uint, text: *mut *const c_char) {
        *text = CString::new(format!("the stand-in's error {code}")).unwrap().into_raw();
    }

    fn cuDeviceGet(device: *mut CUdevice, ordinal: c_int) {
        *device = ordinal;
    }

    fn cuCtxPushCurrent_v2(context: usize) {
        CONTEXTS.with_borrow_mut(|stack| stack.push(context));
    }

    fn cuCtxPopCurrent_v2(context: *mut usize) {
        *context = CONTEXTS.with_borrow_mut(Vec::pop).expect("a context is current");
    }

    fn cuCtxEnablePeerAccess(_peer: CUcontext, _flags: c_uint) {}
}
