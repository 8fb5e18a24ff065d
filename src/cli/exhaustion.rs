//! The exit status for a host that has run out of memory.
//!
//! Matrices and scratch are allocated so that a refusal is an error. For any other allocation, Rust prints the
//! size and aborts, and this module turns that abort into the status of a device with too little memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

static HAS_REFUSED: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: Watched = Watched;

/// The system's allocator, which also notes that it has refused a request.
struct Watched;

/// Passes on the result of an allocation, and notes if it is null.
fn noted(address: *mut u8) -> *mut u8 {
    if address.is_null() {
        HAS_REFUSED.store(true, Ordering::Relaxed);
    }
    address
}

// SAFETY: each call is passed on unchanged, with its conditions.
#[expect(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        noted(System.alloc(layout))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        noted(System.alloc_zeroed(layout))
    }

    unsafe fn realloc(&self, address: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        noted(System.realloc(address, layout, size))
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        System.dealloc(address, layout)
    }
}

/// Installs a handler that turns the abort after a refused allocation into exit status 3.
pub fn exit_instead_of_aborting() {
    extern "C" fn on_abort(_: libc::c_int) {
        if HAS_REFUSED.load(Ordering::Relaxed) {
            // SAFETY: a signal handler may call it.
            unsafe { libc::_exit(3) }
        }
    }
    // SAFETY: the handler does only what a handler may, and the abort goes on if it returns.
    unsafe { libc::signal(libc::SIGABRT, on_abort as *const () as libc::sighandler_t) };
}
