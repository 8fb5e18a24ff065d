//! Device memory: host memory that starts full of NaN, between margins that must stay so.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint};
use std::ptr;
use std::sync::Mutex;

use crate::devices::{self, INVALID_DEVICE, MEMORY_BYTES, OUT_OF_MEMORY, current};
use crate::streams::STREAMS;
use crate::{SUCCESS, Status};

/// A byte that makes a NaN in every precision, and an index that is out of range.
pub const POISON: u8 = 0xff;
const MARGIN: usize = 256;

struct Allocation {
    device: c_int,
    /// Whether this is page-locked memory of the host.
    is_pinned: bool,
    bytes: usize,
    storage: Vec<u8>,
}

/// The live allocations, by address.
static LIVE: Mutex<BTreeMap<usize, Allocation>> = Mutex::new(BTreeMap::new());

pub fn count() -> usize {
    LIVE.lock().unwrap().len()
}

/// Demands that `bytes` from `address` on lie in one allocation of the current device.
pub fn check(address: usize, bytes: usize) {
    check_on(current(), address, bytes);
}

fn check_on(device: c_int, address: usize, bytes: usize) {
    let live = LIVE.lock().unwrap();
    let inside = live.range(..=address).next_back().is_some_and(|(start, allocation)| {
        allocation.device == device && address + bytes <= start + allocation.bytes
    });
    assert!(inside, "{bytes} bytes at {address:#x} are not memory of device {device}");
}

/// For tests of MPI: the device whose memory holds an address, or -1 for the host.
#[unsafe(no_mangle)]
extern "C" fn stand_in_device_of(address: usize) -> c_int {
    match LIVE.lock().unwrap().range(..=address).next_back() {
        Some((start, found)) if !found.is_pinned && address < start + found.bytes => found.device,
        _ => -1,
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipMalloc(address: &mut usize, bytes: usize) -> Status {
    allocate(address, bytes, false)
}

fn allocate(address: &mut usize, bytes: usize, is_pinned: bool) -> Status {
    let mut live = LIVE.lock().unwrap();
    let on_device = live.values().filter(|allocation| allocation.device == current());
    if bytes > MEMORY_BYTES - on_device.map(|allocation| allocation.bytes).sum::<usize>() {
        return devices::fail(OUT_OF_MEMORY);
    }
    let mut storage = vec![POISON; bytes + 3 * MARGIN];
    *address = (storage.as_mut_ptr() as usize + MARGIN).next_multiple_of(MARGIN);
    live.insert(*address, Allocation { device: current(), is_pinned, bytes, storage });
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hipFree(address: usize) -> Status {
    check(address, 0);
    let Allocation { bytes, storage, .. } =
        LIVE.lock().unwrap().remove(&address).expect("the start of an allocation");
    let (before, rest) = storage.split_at(address - storage.as_ptr() as usize);
    let untouched = before.iter().chain(&rest[bytes..]).all(|&byte| byte == POISON);
    assert!(untouched, "a kernel wrote next to an allocation of {bytes} bytes");
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipMemcpyHtoDAsync(
    to: *mut u8,
    from: *const u8,
    bytes: usize,
    stream: usize,
) -> Status {
    STREAMS.get(stream);
    check(to as usize, bytes);
    // SAFETY: the device's end has been checked, and the caller vouches for the host's.
    unsafe { ptr::copy_nonoverlapping(from, to, bytes) };
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipMemcpyDtoHAsync(
    to: *mut u8,
    from: *const u8,
    bytes: usize,
    stream: usize,
) -> Status {
    STREAMS.get(stream);
    check(from as usize, bytes);
    // SAFETY: the device's end has been checked, and the caller vouches for the host's.
    unsafe { ptr::copy_nonoverlapping(from, to, bytes) };
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hipHostMalloc(address: &mut usize, bytes: usize, _: c_uint) -> Status {
    allocate(address, bytes, true)
}

#[unsafe(no_mangle)]
extern "C" fn hipHostFree(address: usize) -> Status {
    hipFree(address)
}

/// Always fails, as it does for devices that have no link.
#[unsafe(no_mangle)]
extern "C" fn hipDeviceEnablePeerAccess(peer: c_int, _: c_uint) -> Status {
    assert_ne!(peer, current());
    devices::fail(INVALID_DEVICE)
}

#[unsafe(no_mangle)]
extern "C" fn hipMemcpyPeerAsync(
    to: usize,
    device: c_int,
    from: usize,
    peer: c_int,
    bytes: usize,
    stream: usize,
) -> Status {
    STREAMS.get(stream);
    check_on(device, to, bytes);
    check_on(peer, from, bytes);
    // SAFETY: both ends have been checked.
    unsafe { ptr::copy(from as *const u8, to as *mut u8, bytes) };
    SUCCESS
}
