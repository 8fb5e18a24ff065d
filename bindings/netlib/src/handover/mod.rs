//! Handing calls to the follower: the BLAS or LAPACK that a caller would have reached without this library.
//!
//! An exported symbol is a `trampoline`, which jumps to the target that its caller has been bound to.
//!
//! | Case | Target |
//! |---|---|
//! | The follower's integers have 64 bits | The follower |
//! | There is no follower, or `TESSAL_DEVICE` is set | Tessal's routine |
//! | Levels 1 and 2 | The follower |
//! | Level 3 and LAPACK | Tessal's routine, with the follower as its [`Rival`] |
//!
//! A jump leaves the arguments as they are, whatever their size. Each caller is bound separately, since libraries
//! that were loaded with `RTLD_LOCAL` may have different followers. `loader` finds those, and `probe` examines them.

#![cfg_attr(not(trampolines), allow(dead_code, reason = "no call is handed on there"))]

#[cfg(trampolines)]
mod bind;
#[cfg(trampolines)]
mod loader;
#[cfg(trampolines)]
mod probe;
#[cfg(trampolines)]
pub mod trampoline;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::devices::{Cost, Devices};

/// A call whose sizes are all smaller is handed on at once, before any table has been read.
const SMALLEST_ORDER: u32 = 32;

/// The CPU backend takes a product from the reference BLAS if it has this many operations, and one for each byte.
/// The reference then needs over ten times the fixed cost of a call.
const FLOPS_TO_BEAT_REFERENCE: f64 = 2e5;

/// Where Tessal may win a routine's calls.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// Levels 1 and 2, which memory bounds: nowhere.
    Vector,
    /// On a GPU, or on the CPU if the follower is the reference BLAS.
    Level3,
    /// On a GPU. The reference LAPACK gains on the CPU too, since its products come back to this library.
    Lapack,
}

/// An exported symbol. Its trampoline reads the first field.
#[repr(C)]
pub struct Symbol {
    routes: AtomicPtr<Route>,
    name: &'static str,
    family: Family,
    /// Tessal's routine.
    routine: *const (),
    /// Where that sends a tiny call: straight to the rival, once there is one and unless it is traced.
    tiny_calls: AtomicPtr<()>,
    rival: OnceLock<Rival>,
}

// SAFETY: the one plain pointer is the address of a function.
unsafe impl Sync for Symbol {}

/// A link in a list that only grows: the target for calls that return to `start..start + len`.
#[repr(C)]
struct Route {
    next: AtomicPtr<Route>,
    start: usize,
    len: usize,
    target: usize,
}

impl Symbol {
    pub const fn new(
        name: &'static str,
        family: Family,
        routine: *const (),
        for_tiny: *mut (),
    ) -> Self {
        let (routes, tiny_calls) = (AtomicPtr::new(std::ptr::null_mut()), AtomicPtr::new(for_tiny));
        Self { routes, name, family, routine, tiny_calls, rival: OnceLock::new() }
    }

    /// The target of a call whose sizes are at most `order`. A branch here would make the compiler copy the arguments.
    #[inline]
    pub fn if_tiny_or(&self, order: u32, otherwise: *mut ()) -> *mut () {
        let for_tiny = self.tiny_calls.load(Ordering::Relaxed);
        std::hint::select_unpredictable(order < SMALLEST_ORDER, for_tiny, otherwise)
    }

    #[inline]
    pub fn rival(&self) -> Option<&Rival> {
        self.rival.get()
    }
}

/// A follower's routine with 32-bit integers, which gets each call that Tessal does not run.
pub struct Rival {
    address: usize,
    /// Whether it is level 3 in plain loops.
    is_reference: bool,
    /// The line that `TESSAL_TRACE` asks for.
    trace: Option<String>,
}

impl Rival {
    /// Whether a call is worth a closer look, if none of its sizes is over `order`.
    #[inline]
    pub fn may_lose(&self, order: u32) -> bool {
        order >= SMALLEST_ORDER
            && (self.is_reference || Devices::of_process().is_ok_and(|all| all.may_offload(order)))
    }

    /// Whether the CPU backend is faster.
    pub fn loses_to_cpu(&self, cost: &Cost) -> bool {
        self.is_reference && cost.flops >= FLOPS_TO_BEAT_REFERENCE.max(cost.bytes)
    }

    /// The routine's address, for a call that is about to be handed to it.
    #[inline]
    pub fn take_call(&self) -> *const () {
        if let Some(line) = &self.trace {
            crate::say(format_args!("{line}"));
        }
        self.address as _
    }
}
