//! Choosing the target of a symbol for a caller, at its first call.

use std::cell::Cell;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use super::loader::{Follower, Process};
use super::{Alternative, Family, Route, Symbol, probe};
use crate::devices::{self, Trace};

thread_local! {
    /// Whether the thread is probing a follower, which may call back.
    static IS_PROBING: Cell<bool> = const { Cell::new(false) };
}

/// Returns the target of a call that returns to the address `caller`, and adds a route for later
/// calls.
pub extern "C" fn bind(symbol: &Symbol, caller: usize) -> usize {
    let (process, is_nested) = (Process::snapshot(), IS_PROBING.replace(true));
    let (follower, callers) = find_follower(&process, symbol.name, caller, is_nested);
    if is_nested {
        return follower.map_or(symbol.routine as usize, |follower| follower.address);
    }
    let target = follower.map_or(symbol.routine as usize, |follower| symbol.target(follower));
    IS_PROBING.set(false);
    symbol.add_route(callers, target);
    target
}

/// Returns the caller's follower for a symbol, and the addresses of all callers that share it.
fn find_follower<'a>(
    process: &'a Process,
    name: &str,
    caller: usize,
    is_nested: bool,
) -> (Option<Follower<'a>>, Range<usize>) {
    if let Some(follower) = process.global_follower(name) {
        return (Some(follower), 0..usize::MAX);
    }
    // A call may come from a module that has no BLAS among its dependencies, through a pointer or a tail call. It is then
    // meant for one that has been loaded. But a program that chose to link this library has its 32-bit integers.
    let may_be_meant =
        |other: &Follower| is_nested || process.is_tessal_preloaded() || !probe::is_ilp64(other);
    let follower = process
        .local_follower(name, caller)
        .or_else(|| process.later_definitions(name).find(may_be_meant));
    (follower, process.module_around(caller))
}

impl Symbol {
    /// Chooses between Tessal's routine and a follower's, by the table in the parent module. It
    /// keeps the follower as the alternative if each call is to be decided separately.
    fn target(&self, follower: Follower) -> usize {
        let (is_ilp64, routine) = (probe::is_ilp64(&follower), self.routine as usize);
        if devices::is_forced() && !is_ilp64 {
            return routine;
        }
        let (name, path) = (self.name.trim_end_matches('_'), follower.path());
        let is_traced = Trace::of_environment() != Trace::Off;
        if !is_ilp64 && self.family != Family::Vector {
            let alternative = Alternative {
                address: follower.address,
                is_reference: self.family == Family::Level3 && probe::is_reference(&follower),
                trace: is_traced.then(|| format!("{name} was handed to {path}")),
            };
            // The routine has one alternative, so a caller with another follower keeps to that.
            if self.alternative.get_or_init(|| alternative).address == follower.address {
                let address = follower.keep_loaded();
                if !is_traced {
                    self.tiny_calls.store(address as _, Release);
                }
                return routine;
            }
        }
        if is_traced {
            let why = if is_ilp64 { ", whose integers have 64 bits" } else { "" };
            crate::print_line(format_args!("{name} is always handed to {path}{why}"));
        }
        follower.keep_loaded()
    }

    /// Appends a route, so that those of earlier callers stay in force.
    fn add_route(&self, callers: Range<usize>, target: usize) {
        let (start, len) = (callers.start, callers.len());
        let route =
            Box::into_raw(Box::new(Route { next: AtomicPtr::default(), start, len, target }));
        let mut link = &self.routes;
        while let Err(taken) = link.compare_exchange(null_mut(), route, AcqRel, Acquire) {
            // SAFETY: it is not null, and routes are never freed.
            link = unsafe { &(*taken).next };
        }
    }
}
