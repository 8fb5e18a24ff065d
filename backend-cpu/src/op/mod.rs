//! The ops, each as its reference in `tessal_core::op` defines it.
//!
//! Every function here that takes an op has the conditions of `Stream::launch`, with handles that
//! are host addresses. They make each member of each operand valid, and the members of an output
//! disjoint.

mod band;
mod bulge_back_transform;
mod by_reference;
mod checked_solve;
mod columns;
mod copy;
mod dot;
mod elementwise;
mod factor;
mod front_tile_qr;
mod fronts;
mod gemm;
mod halves;
mod multishift_update;
mod norm;
mod packed;
mod pointwise;
mod position;
mod product;
mod qr;
mod runs;
mod semiring;
mod slivers;
mod small_product;
mod small_qr;
mod small_reduction;
mod small_solve;
mod steqr;
mod stored_blocks;
mod swap_rows;
mod sytrf;
mod thin;
mod trsm;
mod trsv;
mod walk;
mod working_rows;

pub use packed::SPACE as PACKED;
use tessal_core::device::Launch;
use tessal_core::op::{Algebra, Gemm, Multiplier, Op, Operation, Reduction, Rotation};
use tessal_core::tuning::Tuning;
use tessal_core::{Precision, Result, Scalar, bf16, f16, with_field, with_scalar};

use self::small_solve::Systems;
use crate::kernel::{Element, Level};
use crate::threads::Threads;

/// Whether an op fuses steps that the drivers do better on a CPU with gemm and gemv.
pub fn is_left_to_drivers(op: &Op) -> bool {
    matches!(op, Op::Sytrd(_) | Op::Lahr2(_)) || matches!(op, Op::Geqp3(op) if op.fused)
}

/// Runs an op, or declines it. An op with no faster form here runs as its reference.
///
/// # Safety
/// See the module.
pub unsafe fn run(op: &Op, level: Level, tuning: &Tuning) -> Result<Launch> {
    let (threads, precision) = (Threads::of_caller(op, tuning), op.precision());
    // SAFETY: the conditions are passed on, and `T` is the op's precision.
    let outcome = unsafe {
        match op {
            _ if is_left_to_drivers(op) => None,
            Op::Bisect(op) => Some(by_reference::bisect(op, threads)),
            Op::FrontAssembly(op) => Some(by_reference::front_assembly(op, threads)),
            Op::FrontSolve(op) => Some(by_reference::front_solve(op, threads)),
            Op::Gemm(op) if precision == Precision::F16 => {
                Some(of_halves::<f16>(op, level, tuning, threads))
            }
            Op::Gemm(op) if precision == Precision::Bf16 => {
                Some(of_halves::<bf16>(op, level, tuning, threads))
            }
            Op::Semiring(op) if matches!(op.algebra, Algebra::MinPlus | Algebra::PlusMin) => {
                match precision {
                    Precision::F16 => Some(semiring::run::<_, f16>(op, threads)),
                    Precision::Bf16 => Some(semiring::run::<_, bf16>(op, threads)),
                    Precision::F32 => Some(semiring::run::<_, f32>(op, threads)),
                    Precision::F64 => Some(semiring::run::<_, f64>(op, threads)),
                    _ => None,
                }
            }
            _ => with_field!(precision, T => of_field::<T>(op, level, tuning, threads), _ => None)
                .or_else(|| with_scalar!(precision, T => of_scalar::<T>(op, level, threads)))
                .or_else(|| Some(by_reference::run(op, threads))),
        }
    };
    outcome.map_or(Ok(Launch::Declined), |done| done.map(|()| Launch::Accepted))
}

/// Runs an op if it is one of those that every precision has in one form.
///
/// # Safety
/// See the module.
unsafe fn of_scalar<T: Scalar<Acc: Element>>(
    op: &Op,
    level: Level,
    threads: Threads,
) -> Option<Result<()>> {
    use Reduction::{Euclidean, Largest, Max, MaxOfParts, Smallest, Sum, SumOfParts};
    let kernels = T::Acc::kernels(level);
    // SAFETY: the conditions are passed on.
    Some(unsafe {
        match op {
            Op::Convert(op) => copy::convert::<T>(op, threads),
            Op::CopyMatrix(op) => copy::run::<T>(op, threads),
            Op::Dot(op) => dot::run::<T>(op, kernels, threads),
            Op::Fill(op) => copy::fill::<T>(op, threads),
            Op::Gather(op) => copy::gather::<T>(op, threads),
            Op::Geam(op) => elementwise::geam::<T>(op, kernels, threads),
            Op::Gemv(op) => gemm::gemv::<T>(op, kernels, threads),
            Op::Ger(op) => elementwise::ger::<T>(op, kernels, threads),
            Op::Reduce(op) => match op.reduction {
                Sum | Max | MaxOfParts | Euclidean | SumOfParts => norm::run::<T>(op, threads),
                Largest | Smallest => position::run::<T>(op, threads),
                _ => return None,
            },
            Op::Rotate(op) => match op.rotation {
                Rotation::Swap | Rotation::Plane(_) | Rotation::Modified(_) => {
                    elementwise::rotate::<T>(op, threads)
                }
                _ => return None,
            },
            Op::Scale(op) if matches!(op.by, Multiplier::Scalar(_) | Multiplier::Elements(_)) => {
                elementwise::scale::<T>(op, threads)
            }
            Op::SwapRows(op) => swap_rows::run::<T>(op, threads),
            Op::Trsv(op) => trsv::run::<T>(op, kernels, threads),
            _ => return None,
        }
    })
}

/// Runs an op if it is one of those that only fields have in this form.
///
/// # Safety
/// See the module.
unsafe fn of_field<T: Element>(
    op: &Op,
    level: Level,
    tuning: &Tuning,
    threads: Threads,
) -> Option<Result<()>> {
    let kernels = T::kernels(level);
    // SAFETY: the conditions are passed on.
    Some(unsafe {
        match op {
            Op::Gemm(op) if small_product::takes(op) => small_product::run(op, kernels, threads),
            Op::Geqrf(op) if small_qr::takes(op) => small_qr::geqrf(op, kernels, threads),
            Op::Ormqr(op) if op.c.rows() <= small_qr::TALLEST => {
                small_qr::ormqr(op, kernels, threads)
            }
            Op::SmallReduction(op) => small_reduction::run(op, kernels, threads),
            Op::Solve(op) => Systems::of(op).solve(kernels, threads),
            Op::Steqr(op) => steqr::run(op, kernels, threads),
            Op::Trsm(op) if let Some(systems) = Systems::if_small(&op.l, &op.b) => {
                systems.solve(kernels, threads)
            }
            Op::Trsv(op) => Systems::if_small(&op.l, &op.x)?.solve(kernels, threads),
            Op::Gemm(op) => gemm::run::<T, T>(op, packed::multiply, kernels, tuning, threads),
            Op::BandFactor(op) => band::factor(op, kernels, threads),
            Op::BandSubstitute(op) => band::substitute(op, kernels, threads),
            Op::CheckedSolve(op) => checked_solve::run(op, kernels, threads),
            Op::ExtendAdd(op) => fronts::extend_add(op, kernels, threads),
            Op::FrontFactor(op) => fronts::factor(op, kernels, threads),
            Op::FrontPanel(op) => fronts::panel(op, kernels, threads),
            Op::FrontTileQr(op) => front_tile_qr::run(op, kernels, threads),
            Op::Geqp3(op) => qr::geqp3(op, kernels, threads),
            Op::Geqrf(op) => qr::geqrf(op, kernels, threads),
            Op::Getrf(op) => factor::getrf(op, kernels, threads),
            Op::MultishiftUpdate(op) => multishift_update::run(op, kernels, threads),
            Op::Pointwise(op) => pointwise::run::<T>(op, threads),
            Op::Potrf(op) => factor::potrf(op, kernels, threads),
            Op::BulgeBackTransform(op) => bulge_back_transform::run(op, kernels, threads),
            Op::Sytrf(op) => sytrf::run(op, kernels, threads),
            Op::Trsm(op) => trsm::run(op, kernels, threads),
            _ => return None,
        }
    })
}

/// Runs a product of half-precision matrices.
///
/// # Safety
/// See the module.
unsafe fn of_halves<T: Scalar<Acc = f32>>(
    op: &Gemm,
    level: Level,
    tuning: &Tuning,
    threads: Threads,
) -> Result<()> {
    let kernels = f32::kernels(level);
    // SAFETY: the conditions are passed on, with the precision of `C`.
    unsafe {
        match op.c.precision() {
            Precision::F32 => gemm::run::<T, f32>(op, halves::multiply, kernels, tuning, threads),
            _ => gemm::run::<T, T>(op, halves::multiply, kernels, tuning, threads),
        }
    }
}
