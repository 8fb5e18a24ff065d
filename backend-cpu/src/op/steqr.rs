//! The QR iteration on small tridiagonal and bidiagonal matrices: one thread for each member.

use std::slice;

use tessal_core::op::Steqr;
use tessal_core::{Field, Result};

use crate::kernel::Kernels;
use crate::scratch::Scratch;
use crate::simd::parts;
use crate::threads::{MOVE, Threads};

/// Runs the reference's iteration, with the kernel that rotates the vectors.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Field>(op: &Steqr, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    let (n, lanes) = (op.diagonals.rows(), kernels.lanes * parts::<T>());
    // There are about n² rotations, each of which waits for a square root and a division.
    let (work, len) = ((n * n).saturating_mul(32 * MOVE), op.scratch_len(lanes));
    threads.each_run(op.values.count(), work, &|members| {
        let scratch = Scratch::<T::Real>::new(len)?;
        // SAFETY: the scratch has that length, each task has members to itself, and the kernel
        // takes whole vectors.
        unsafe {
            let scratch = slice::from_raw_parts_mut(scratch.at(0), len);
            op.compute::<T>(members, scratch, lanes, kernels.rotate);
        }
        Ok(())
    })
}
