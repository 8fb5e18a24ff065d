//! The ops, each as its reference in `tessal_core::op` defines it.
//!
//! Every `run` here has the conditions of `Stream::launch`, with handles that are host addresses.
//! They make each member of each operand a valid `Mat`, and the members of an output disjoint.

mod copy;
mod factor;
mod gemm;
mod halves;
mod packed;
mod probe;
mod reduce;
mod swap_rows;
mod thin;
mod trsm;

use tessal_core::device::Launch;
use tessal_core::op::{Op, Operation};
use tessal_core::tuning::Tuning;
use tessal_core::{Precision, Result, bf16, f16, with_field, with_scalar};

use crate::kernel::{Element, Level};
use crate::threads::Threads;

/// # Safety
/// See the module.
pub unsafe fn run(op: &Op, level: Level, tuning: &Tuning) -> Result<Launch> {
    let (threads, precision) = (Threads::of_caller(), op.precision());
    // SAFETY: the conditions are passed on, and `T` is the op's precision.
    unsafe {
        match op {
            Op::CopyMatrix(op) => with_scalar!(precision, T => copy::run::<T>(op, threads)),
            Op::Fill(op) => with_scalar!(precision, T => copy::fill::<T>(op, threads)),
            Op::SwapRows(op) => with_scalar!(precision, T => swap_rows::run::<T>(op, threads)),
            Op::Gemm(op) if precision == Precision::F16 => {
                halves::multiply::<f16>(op, f32::kernels(level), tuning, threads)
            }
            Op::Gemm(op) if precision == Precision::Bf16 => {
                halves::multiply::<bf16>(op, f32::kernels(level), tuning, threads)
            }
            _ => with_field!(precision, T => match op {
                Op::Gemm(op) => gemm::run(op, T::kernels(level), tuning, threads),
                Op::Trsm(op) => trsm::run(op, T::kernels(level), threads),
                Op::Getrf(op) => factor::getrf(op, T::kernels(level), threads),
                Op::Potrf(op) => factor::potrf(op, T::kernels(level), threads),
                Op::Reduce(op) => reduce::run::<T>(op, threads),
                Op::Probe(op) => probe::run(op, threads),
                _ => return Ok(Launch::Declined),
            }, _ => return Ok(Launch::Declined)),
        }
    }
    .map(|()| Launch::Accepted)
}
