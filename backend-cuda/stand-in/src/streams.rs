//! Memory, streams and events. Without a real driver, device memory is only a range of addresses.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::devices::current_context;

/// The host's memory that was last registered, which is the backend's stall flag.
pub static REGISTERED: AtomicUsize = AtomicUsize::new(0);

/// The stream that was last waited for.
static LAST_AWAITED: AtomicUsize = AtomicUsize::new(0);

/// The start of a new range of addresses.
fn fresh(bytes: usize) -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1 << 20);
    NEXT.fetch_add(bytes.next_multiple_of(512), Ordering::Relaxed)
}

#[unsafe(no_mangle)]
extern "C" fn stand_in_last_awaited_stream() -> usize {
    LAST_AWAITED.load(Ordering::Relaxed)
}

passed_through! {
    fn cuMemAlloc_v2(address: *mut usize, bytes: usize) {
        *address = fresh(bytes);
    }

    fn cuMemFree_v2(_address: usize) {}
    fn cuMemHostAlloc(address: *mut usize, bytes: usize, _flags: c_uint) {
        *address = vec![0u128; bytes.div_ceil(16)].leak().as_mut_ptr() as usize;
    }

    fn cuMemHostRegister_v2(address: usize, _bytes: usize, _flags: c_uint) {
        REGISTERED.store(address, Ordering::Relaxed);
    }
    fn cuMemHostGetDevicePointer_v2(on_device: *mut usize, on_host: usize, _flags: c_uint) {
        *on_device = on_host;
    }
    fn cuMemFreeHost(_address: usize) {}
    fn cuPointerGetAttribute(value: *mut usize, _attribute: c_uint, _address: usize) {
        *value = current_context();
    }

    fn cuMemcpyHtoDAsync_v2(_to: usize, _from: *const u8, _bytes: usize, _stream: usize) {}
    fn cuMemcpyDtoHAsync_v2(to: *mut u8, _from: usize, bytes: usize, _stream: usize) {
        // With every bit set, sparse QR finds its columns live and goes on to solve.
        to.write_bytes(u8::MAX, bytes);
    }

    fn cuMemcpyPeerAsync(
        _to: usize, _to_context: usize, _from: usize, _from_context: usize, _bytes: usize,
        _stream: usize
    ) {}
    fn cuCtxGetStreamPriorityRange(lowest: *mut c_int, highest: *mut c_int) {
        (*lowest, *highest) = (0, -1);
    }

    fn cuStreamCreateWithPriority(stream: *mut usize, _flags: c_uint, _priority: c_int) {
        *stream = fresh(1);
    }

    fn cuStreamDestroy_v2(_stream: usize) {}
    fn cuStreamGetCtx(_stream: usize, context: *mut usize) {
        *context = current_context();
    }

    fn cuStreamSynchronize(stream: usize) {
        LAST_AWAITED.store(stream, Ordering::Relaxed);
    }

    fn cuStreamWaitEvent(_stream: usize, _event: usize, _flags: c_uint) {}
    fn cuEventCreate(event: *mut usize, _flags: c_uint) {
        *event = fresh(1);
    }

    fn cuEventRecord(_event: usize, _stream: usize) {}
    fn cuEventDestroy_v2(_event: usize) {}
    fn cuTensorMapEncodeTiled(
        _map: *mut c_void, _element: c_uint, _rank: u32, _address: usize, _sizes: *const u64,
        _strides: *const u64, _box_sizes: *const u32, _steps: *const u32, _interleave: c_uint,
        _swizzle: c_uint, _promotion: c_uint, _fill: c_uint
    ) {}
}
