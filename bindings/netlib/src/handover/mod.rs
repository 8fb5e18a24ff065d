//! Handing calls to the follower: the BLAS or LAPACK that a caller would have reached without this library.
//!
//! An exported symbol is a `trampoline`, which jumps to the target that its caller has been bound to.
//!
//! | Case | Target |
//! |---|---|
//! | The follower's integers have 64 bits | The follower |
//! | There is no follower, or `TESSAL_DEVICE` is set | Tessal's routine |
//! | Levels 1 and 2 | The follower |
//! | Level 3 and LAPACK | Tessal's routine, with the follower as its [`Alternative`] |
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

/// The kinds of routine, by where Tessal may be faster than the follower.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// Levels 1 and 2, which are bound by memory. Tessal is never faster.
    Vector,
    /// Level 3. Tessal may be faster on a GPU, or on the CPU if the follower is the reference BLAS.
    Level3,
    /// LAPACK. Tessal may be faster on a GPU. The reference LAPACK gains on the CPU too, since its
    /// products come back to this library.
    Lapack,
}

/// The state of an exported symbol. Its trampoline reads `routes`, which must be the first field.
#[repr(C)]
pub struct Symbol {
    /// The head of the list of targets for the symbol's callers.
    routes: AtomicPtr<Route>,
    name: &'static str,
    family: Family,
    /// Tessal's routine.
    routine: *const (),
    /// Where `routine` sends a call whose sizes are all under [`SMALLEST_ORDER`]: straight to the
    /// alternative, once there is one and unless calls are traced.
    tiny_calls: AtomicPtr<()>,
    alternative: OnceLock<Alternative>,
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
        tiny_target: *mut (),
    ) -> Self {
        let (routes, tiny_calls) =
            (AtomicPtr::new(std::ptr::null_mut()), AtomicPtr::new(tiny_target));
        Self { routes, name, family, routine, tiny_calls, alternative: OnceLock::new() }
    }

    /// Returns `tiny_calls` if a call's sizes are at most an `order` that is tiny, and else
    /// `otherwise`. A branch here would make the compiler copy the call's arguments.
    #[inline]
    pub fn target_for(&self, order: u32, otherwise: *mut ()) -> *mut () {
        let tiny_target = self.tiny_calls.load(Ordering::Relaxed);
        std::hint::select_unpredictable(order < SMALLEST_ORDER, tiny_target, otherwise)
    }

    #[inline]
    pub fn alternative(&self) -> Option<&Alternative> {
        self.alternative.get()
    }
}

/// A follower's version of a routine, with 32-bit integers, which gets each call that Tessal does
/// not run.
pub struct Alternative {
    address: usize,
    /// Whether the routine is level 3 of the reference BLAS, and so is plain loops.
    is_reference: bool,
    /// The line that `TESSAL_TRACE` asks for.
    trace: Option<String>,
}

impl Alternative {
    /// Whether Tessal may be faster for a call none of whose sizes is over `order`, so that its
    /// exact cost is worth finding.
    #[inline]
    pub fn may_lose(&self, order: u32) -> bool {
        order >= SMALLEST_ORDER
            && (self.is_reference || Devices::of_process().is_ok_and(|all| all.may_offload(order)))
    }

    /// Whether the CPU backend is faster than this routine for a call.
    pub fn loses_to_cpu(&self, cost: &Cost) -> bool {
        self.is_reference && cost.flops >= FLOPS_TO_BEAT_REFERENCE.max(cost.bytes)
    }

    /// Returns the routine's address for a call that is about to be handed to it, and prints any
    /// trace.
    #[inline]
    pub fn hand_over(&self) -> *const () {
        if let Some(line) = &self.trace {
            crate::print_line(format_args!("{line}"));
        }
        self.address as _
    }
}
