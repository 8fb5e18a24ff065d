//! Kernels that HIP allows fewer threads than the device has.

use tessal_core::{Matrix, Queue, blas};

use crate::installation::Installation;

/// Multiplies matrices for which the first entry of the table has 256 threads.
fn multiplies_with_the_next_entry() {
    const N: usize = 40;
    let queue = Queue::open("hip").unwrap();
    let a = Matrix::from_column_major(&queue, N, N, &[2f32; N * N]).unwrap();
    let mut c = Matrix::zeros(&queue, N, N).unwrap();
    blas::gemm(&queue, 1.0, a.view(), a.view(), 0.0, c.view_mut()).unwrap();
    assert_eq!(c.to_column_major().unwrap(), [4.0 * N as f32; N * N]);
    assert_eq!(queue.host_fallbacks(), 0);
}

#[test]
#[ignore = "needs g++"]
fn a_kernel_is_never_launched_beyond_its_reported_limit() {
    let rocm = Installation::new(6, "gfx942").with_variable("STAND_IN_KERNEL_THREADS", "64");
    rocm.run(multiplies_with_the_next_entry);
}

#[test]
#[ignore = "needs g++"]
fn a_refused_launch_passes_to_the_next_entry() {
    let rocm = Installation::new(6, "gfx942").with_variable("STAND_IN_LAUNCH_THREADS", "64");
    rocm.run(multiplies_with_the_next_entry);
}
