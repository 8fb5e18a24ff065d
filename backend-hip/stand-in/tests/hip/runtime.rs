//! The state in which calls leave HIP: its last error, its current device and its live handles.

use std::ffi::c_int;
use std::thread;

use tessal_core::device::Priority;
use tessal_core::{Error, Matrix, Queue, blas};

use crate::installation::{Installation, function};

fn live_handles() -> usize {
    // SAFETY: the function has this type.
    unsafe { function::<extern "C" fn() -> usize>("stand_in_live_handles")() }
}

fn current_device() -> c_int {
    let mut device = -1;
    // SAFETY: the function has this type.
    unsafe { function::<extern "C" fn(&mut c_int) -> u32>("hipGetDevice")(&mut device) };
    device
}

#[test]
fn running_out_of_memory_is_survived_and_leaves_no_error_for_the_program() {
    Installation::new(7, "gfx942").run(|| {
        let queue = Queue::open("hip").unwrap();
        let refused = queue.context().device().alloc(5 << 30);
        assert_eq!(refused.unwrap_err(), Error::out_of_memory(5 << 30));
        // SAFETY: the function has this type.
        assert_eq!(unsafe { function::<extern "C" fn() -> u32>("hipGetLastError")() }, 0);
        assert_eq!(queue.context().device().alloc(100).unwrap().bytes(), 100);
    });
}

#[test]
fn memory_streams_and_events_are_released_on_their_device() {
    Installation::new(6, "gfx942,gfx1100").run(|| {
        let queue = Queue::open("hip:1").unwrap();
        let (device, before) = (queue.context().device(), live_handles());
        let mut streams = [Priority::Normal, Priority::Urgent].map(|p| device.stream(p).unwrap());
        let (memory, event) = (device.alloc(64).unwrap(), streams[0].record().unwrap());
        streams[1].wait(&event).unwrap();
        assert_eq!(live_handles(), before + 4);
        drop((streams, memory, event));
        assert_eq!((live_handles(), current_device()), (before, 0));
    });
}

#[test]
fn another_library_is_called_with_the_device_current() {
    Installation::new(6, "gfx942,gfx1100").run(|| {
        let (queue, mut seen) = (Queue::open("hip:1").unwrap(), Vec::new());
        queue.context().device().with_current(&mut || seen.push(current_device())).unwrap();
        assert_eq!((seen, current_device()), (vec![1], 0));
    });
}

/// ROCm 5 also takes the path on which kernels compile with hipRTC's built-in header.
fn threads_share_two_devices(major: u32) {
    Installation::new(major, "gfx90a,gfx1100").run(|| {
        let square = |index: usize| {
            let (queue, x) = (Queue::open(&format!("hip:{}", index % 2)).unwrap(), index as f64);
            let a = Matrix::from_row_major(&queue, 2, 2, &[1.0, x, 0.0, 1.0]).unwrap();
            let mut c = Matrix::zeros(&queue, 2, 2).unwrap();
            blas::gemm(&queue, 1.0, a.view(), a.view(), 0.0, c.view_mut()).unwrap();
            assert_eq!(c.to_column_major().unwrap(), [1.0, 0.0, 2.0 * x, 1.0]);
            assert_eq!((queue.host_fallbacks(), current_device()), (0, 0));
            queue.context().clone()
        };
        let contexts = thread::scope(|scope| {
            let threads = Vec::from_iter((0..8).map(|index| scope.spawn(move || square(index))));
            Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
        });
        contexts.iter().for_each(|context| context.trim());
        assert_eq!(live_handles(), 0);
    });
}

#[test]
#[ignore = "needs g++"]
fn threads_share_two_devices_of_rocm_5() {
    threads_share_two_devices(5);
}

#[test]
#[ignore = "needs g++"]
fn threads_share_two_devices_of_rocm_7() {
    threads_share_two_devices(7);
}

#[test]
fn a_threads_default_stream_is_reached_from_others_through_the_null_stream() {
    const PER_THREAD: usize = 2;
    Installation::new(6, "gfx942").run(|| {
        // SAFETY: the default stream lives as long as the thread.
        let queue = unsafe { Queue::from_native("hip:0", PER_THREAD) }.unwrap();
        let handle = || queue.sync().map(|()| queue.native_stream()).unwrap();
        assert_eq!(handle(), Some(PER_THREAD));
        assert_eq!(std::thread::scope(|scope| scope.spawn(handle).join().unwrap()), Some(0));
    });
}
