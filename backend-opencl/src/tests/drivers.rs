//! Drivers that differ from PoCL: in their binaries, their limits for a kernel, and their defects.

use std::{env, fs, ptr};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::CL_DEVICE_TYPE_ALL;
use opencl3::platform::get_platforms;
use opencl3::types::cl_device_id;
use tessal_core::gpu::Runtime;
use tessal_core::{Matrix, Queue, blas, registry};

use super::pose::{Pose, logged, posing};
use super::tables::{APPLE, GpuLimits};
use crate::runtime::OpenCl;

/// The devices of each platform.
fn platforms() -> Vec<Vec<cl_device_id>> {
    let platforms = get_platforms().unwrap().into_iter();
    platforms.map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap()).collect()
}

#[test]
fn each_device_of_a_programs_context_gets_its_binary() {
    posing(|| {
        let Some(devices) = platforms().into_iter().find(|devices| devices.len() == 2) else {
            return println!("SKIPPED: no platform has two devices");
        };
        let context = Context::from_devices(&devices, &[], None, ptr::null_mut()).unwrap();
        for pose in [Pose::default(), Pose::default().with("binaries", "each")] {
            for &device in &devices {
                pose.take();
                // SAFETY: the device belongs to the context.
                let queue = unsafe { CommandQueue::create(&context, device, 0) }.unwrap();
                // SAFETY: the handle is a queue.
                let runtime = unsafe { OpenCl::around(queue.get() as usize) }.unwrap();
                let image = runtime.compile("__kernel void nothing() {}").unwrap();
                // Only the first load could make do with the program that was compiled.
                (0..2).for_each(|_| drop(runtime.load(&image, "nothing").unwrap()));
                assert_eq!((logged("source").len(), logged("binary").len()), (1, 2));
            }
        }
    });
}

/// Scales a matrix as a new process would, and returns the number of programs that it compiles.
fn compilations(pose: &Pose) -> usize {
    let queue = pose.open().queue().unwrap();
    let mut x = Matrix::from_column_major(&queue, 1, 1, &[3f32]).unwrap();
    blas::scal(&queue, 2.0, x.view_mut()).unwrap();
    assert_eq!((x.to_column_major().unwrap(), queue.host_fallbacks()), (vec![6.0], 0));
    logged("source").len()
}

#[test]
fn a_driver_whose_binaries_fail_compiles_once_in_each_process() {
    posing(|| {
        let failing_at = |step| Pose::default().with("binaries", step);
        let clear_cache = || fs::remove_dir_all(env::var_os("TESSAL_CACHE").unwrap()).unwrap();
        assert_eq!([failing_at("export"), Pose::default()].each_ref().map(compilations), [1, 1]);
        clear_cache();
        // The first fills the cache, which only a sound driver can then use.
        let poses = [failing_at("import"), failing_at("build"), failing_at("kernel")];
        assert_eq!(poses.each_ref().map(compilations), [1, 1, 1]);
        assert_eq!(compilations(&Pose::default()), 0);
    });
}

/// Checks a product that is large enough for the first entry of a GPU's table.
fn multiply(queue: &Queue) {
    const N: usize = 40;
    let a = Matrix::from_column_major(queue, N, N, &[2f32; N * N]).unwrap();
    let mut c = Matrix::from_column_major(queue, N, N, &[0f32; N * N]).unwrap();
    blas::gemm(queue, 1.0, a.view(), a.view(), 0.0, c.view_mut()).unwrap();
    assert_eq!(c.to_column_major().unwrap(), [4.0 * N as f32; N * N]);
}

/// Multiplies twice, and checks the threads of the launches that are made and that are refused.
fn assert_launches(pose: Pose, made: &[usize], refused: &[usize]) {
    let queue = pose.open().queue().unwrap();
    (0..2).for_each(|_| multiply(&queue));
    assert_eq!((&*logged("launch"), &*logged("refusal")), (made, refused));
    assert_eq!(queue.host_fallbacks() as usize, 2 - made.len());
}

#[test]
fn a_kernel_that_the_driver_cannot_launch_passes_to_the_next_entry() {
    posing(|| {
        assert_launches(APPLE.pose(), &[256; 2], &[]);
        assert_launches(APPLE.pose().with_kernel_threads(64), &[64; 2], &[]);
        let added_bytes = APPLE.local_bytes - 4096;
        assert_launches(APPLE.pose().with("added_local_bytes", added_bytes), &[64; 2], &[]);
        // A limit that is not reported costs one refusal.
        assert_launches(APPLE.pose().with("launch_threads", 64), &[64; 2], &[256]);
        // With no entry left, the host computes the product.
        assert_launches(APPLE.pose().with_kernel_threads(1), &[], &[]);
        // NVIDIA's driver is given more threads than it reports.
        let nvidia = GpuLimits { vendor: "NVIDIA Corporation", id: 0x10de, threads: 1024, ..APPLE };
        assert_launches(nvidia.pose().with("reported_threads", 64), &[128; 2], &[]);
    });
}

/// Gives the first GPU a defect, for which it alone must be left out with a `reason`.
fn is_left_out(defect: &str, reason: &str) {
    posing(|| {
        Pose::default().with("vendor", "ARM").with("defect", defect).take();
        let backends = registry::backends();
        let backend = backends.iter().find(|backend| backend.name() == "opencl").unwrap();
        let [left_out] = &backend.left_out()[..] else { panic!("{:?}", backend.left_out()) };
        assert!(left_out.to_string().contains(reason), "{left_out}");
        assert_eq!(backend.devices().unwrap_or_default().len(), platforms().concat().len() - 1);
    });
}

#[test]
fn an_unavailable_gpu_is_left_out() {
    is_left_out("unavailable", "not available");
}

#[test]
fn a_gpu_without_a_compiler_is_left_out() {
    is_left_out("no compiler", "has no compiler");
}

#[test]
fn a_gpu_of_opencl_1_1_is_left_out() {
    is_left_out("old", "lacks OpenCL C 1.2");
}

#[test]
fn a_gpu_without_64_bit_integers_is_left_out() {
    is_left_out("embedded", "cles_khr_int64");
}

#[test]
fn a_gpu_that_cannot_be_described_is_left_out() {
    is_left_out("mute", "could not describe a device: CL_OUT_OF_RESOURCES");
}

#[test]
fn a_gpu_whose_compiler_builds_nothing_is_not_opened() {
    posing(|| {
        Pose::default().with("vendor", "ARM").with("defect", "broken compiler").take();
        let error = registry::open("opencl:0").unwrap_err();
        assert!(error.to_string().contains("did not compile"), "{error}");
    });
}
