//! Streams and events. All work is done at once, so they only check how they are used.

use std::ffi::{c_int, c_uint};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::handles::Handles;
use crate::{SUCCESS, Status};

pub static STREAMS: Handles<()> = Handles::new("stream");
/// The live events, and whether each has been recorded.
pub static EVENTS: Handles<Arc<AtomicBool>> = Handles::new("event");

/// Panics unless a handle is a default stream, or a live stream of the current device.
pub fn check_stream(stream: usize) {
    const DEFAULT_STREAMS: [usize; 2] = [0, 2];
    if !DEFAULT_STREAMS.contains(&stream) {
        STREAMS.get(stream);
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipDeviceGetStreamPriorityRange(least: &mut c_int, greatest: &mut c_int) -> Status {
    (*least, *greatest) = (1, -1);
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamCreateWithPriority(
    stream: &mut usize,
    flags: c_uint,
    priority: c_int,
) -> Status {
    assert_eq!(flags, 1, "the stream would wait for the program's default stream");
    assert!((-1..=0).contains(&priority), "priority {priority} is neither normal nor high");
    STREAMS.create(stream, ())
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamSynchronize(stream: usize) -> Status {
    check_stream(stream);
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamWaitEvent(stream: usize, event: usize, flags: c_uint) -> Status {
    check_stream(stream);
    assert!(EVENTS.get(event).load(Ordering::Relaxed), "the event has not been recorded");
    assert_eq!(flags, 0);
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamDestroy(stream: usize) -> Status {
    STREAMS.destroy(stream)
}

#[unsafe(no_mangle)]
extern "C" fn hipEventCreateWithFlags(event: &mut usize, flags: c_uint) -> Status {
    assert_eq!(flags, 2, "the event would be timed");
    EVENTS.create(event, Arc::default())
}

#[unsafe(no_mangle)]
extern "C" fn hipEventRecord(event: usize, stream: usize) -> Status {
    check_stream(stream);
    EVENTS.get(event).store(true, Ordering::Relaxed);
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hipEventDestroy(event: usize) -> Status {
    EVENTS.destroy(event)
}
