//! The version and devices that are posed as, and each thread's current device and last error.

use std::cell::Cell;
use std::env;
use std::ffi::{c_char, c_int, c_uint};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{SUCCESS, Status};

pub const MEMORY_BYTES: usize = 4 << 30;
pub const LOCAL_BYTES: usize = 64 << 10;
pub const THREADS: usize = 1024;
const UNITS: c_int = 6;

pub const OUT_OF_MEMORY: Status = 2;
const NO_DEVICE: Status = 100;
pub const INVALID_DEVICE: Status = 101;

pub static MAJOR: LazyLock<c_int> =
    LazyLock::new(|| env::var("STAND_IN_ROCM").map_or(6, |major| major.parse().unwrap()));

static TARGETS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let targets = env::var("STAND_IN_DEVICES").unwrap_or("gfx942:sramecc+:xnack-,gfx1100".into());
    targets.split_terminator(',').map(str::to_owned).collect()
});

/// Whether no device can be made current any more.
static IS_LOST: AtomicBool = AtomicBool::new(false);

thread_local! {
    static CURRENT: Cell<c_int> = const { Cell::new(0) };
    static LAST_ERROR: Cell<Status> = const { Cell::new(SUCCESS) };
}

pub fn current() -> c_int {
    CURRENT.get()
}

/// The processor of the current device, such as `gfx942`.
pub fn processor() -> &'static str {
    TARGETS[current() as usize].split(':').next().unwrap()
}

pub fn wave_of(target: &str) -> usize {
    if target.starts_with("gfx9") { 64 } else { 32 }
}

/// Records and returns an error. As in ROCm 7, it stays until it is asked for.
pub fn fail(status: Status) -> Status {
    LAST_ERROR.set(status);
    status
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> Status {
    LAST_ERROR.replace(SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorString(_: Status) -> *const c_char {
    c"an error of the stand-in".as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipInit(flags: c_uint) -> Status {
    assert_eq!(flags, 0);
    if TARGETS.is_empty() { fail(NO_DEVICE) } else { SUCCESS }
}

#[unsafe(no_mangle)]
extern "C" fn hipRuntimeGetVersion(version: &mut c_int) -> Status {
    // No release has this patch number, so a kernel cache keeps the two apart.
    *version = *MAJOR * 10_000_000 + 2 * 100_000 + 1;
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDeviceCount(count: &mut c_int) -> Status {
    *count = TARGETS.len() as c_int;
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDevice(device: &mut c_int) -> Status {
    *device = current();
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hipSetDevice(device: c_int) -> Status {
    assert!((device as usize) < TARGETS.len(), "there is no device {device}");
    if IS_LOST.load(Ordering::Relaxed) {
        return fail(INVALID_DEVICE);
    }
    CURRENT.set(device);
    SUCCESS
}

/// For tests of faults: makes `hipSetDevice` fail from now on.
#[unsafe(no_mangle)]
extern "C" fn stand_in_lose_devices() {
    IS_LOST.store(true, Ordering::Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDeviceProperties(properties: &mut [u8; 792], device: c_int) -> Status {
    describe(properties, device, [256, 264, 276, 280, 336, 396])
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDevicePropertiesR0600(properties: &mut [u8; 1472], device: c_int) -> Status {
    assert!(*MAJOR >= 6, "ROCm 5 has no such function");
    describe(properties, device, [288, 296, 308, 320, 388, 1160])
}

/// Fills a `hipDeviceProp_t`. `offsets` are those of `totalGlobalMem`, `sharedMemPerBlock`,
/// `warpSize`, `maxThreadsPerBlock`, `multiProcessorCount` and `gcnArchName`.
fn describe(properties: &mut [u8], device: c_int, offsets: [usize; 6]) -> Status {
    let target = &TARGETS[device as usize];
    let fields: [&[u8]; 6] = [
        &MEMORY_BYTES.to_ne_bytes(),
        &LOCAL_BYTES.to_ne_bytes(),
        &(wave_of(target) as c_int).to_ne_bytes(),
        &(THREADS as c_int).to_ne_bytes(),
        &UNITS.to_ne_bytes(),
        &[target.as_bytes(), b"\0"].concat(),
    ];
    properties.fill(0xff);
    for (offset, field) in offsets.into_iter().zip(fields).chain([(0, &b"Stand-in\0"[..])]) {
        properties[offset..][..field.len()].copy_from_slice(field);
    }
    SUCCESS
}
