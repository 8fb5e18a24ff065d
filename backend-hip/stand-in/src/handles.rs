//! Handles that are never reused, and belong to one device.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::devices::current;
use crate::{SUCCESS, Status, memory, streams};

pub struct Handles<T> {
    kind: &'static str,
    live: Mutex<BTreeMap<usize, (c_int, T)>>,
}

impl<T: Clone> Handles<T> {
    pub const fn new(kind: &'static str) -> Self {
        Self { kind, live: Mutex::new(BTreeMap::new()) }
    }

    pub fn create(&self, handle: &mut usize, value: T) -> Status {
        static NEXT: AtomicUsize = AtomicUsize::new(1 << 12);
        *handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.live.lock().unwrap().insert(*handle, (current(), value));
        SUCCESS
    }

    pub fn get(&self, handle: usize) -> T {
        let found = self.live.lock().unwrap().get(&handle).cloned();
        let (device, value) = found.unwrap_or_else(|| panic!("{handle} is no live {}", self.kind));
        assert_eq!(device, current(), "the device of a {} is not the current one", self.kind);
        value
    }

    pub fn destroy(&self, handle: usize) -> Status {
        self.get(handle);
        self.live.lock().unwrap().remove(&handle);
        SUCCESS
    }

    pub fn count(&self) -> usize {
        self.live.lock().unwrap().len()
    }
}

/// For tests of leaks: the allocations, streams and events that exist.
#[unsafe(no_mangle)]
extern "C" fn stand_in_live_handles() -> usize {
    memory::count() + streams::STREAMS.count() + streams::EVENTS.count()
}
