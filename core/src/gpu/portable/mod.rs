//! The launches of the kernels in `kernels/`, which every GPU backend has.

use super::plan::{Case, Variant};
use crate::backend::Operand;
use crate::backend::tuning::{Entry, Param};

/// The source of a kernel, after some headers.
macro_rules! source {
    ($name:literal $(, $header:literal)*) => {
        const {
            &$crate::gpu::Source::new(
                concat!("tessal_", $name),
                &[
                    $(include_str!(concat!("../../../kernels/", $header)),)*
                    include_str!(concat!("../../../kernels/", $name, ".cl")),
                ],
            )
        }
    };
}

mod crews;
mod elementwise;
mod factor;
mod gemm;
mod indefinite;
mod lines;
mod qr;
mod reduction;
mod sparse;
mod spectral;

pub(crate) const VARIANTS: &[Variant] = &[
    crews::BDSQR,
    crews::GEBRD,
    crews::GEQP3,
    crews::GEQRF,
    crews::GETRF,
    crews::ORMQR,
    crews::POTRF,
    crews::POTRF_LEAF,
    crews::SOLVE,
    crews::STEQR,
    crews::SYTRD,
    elementwise::CONVERT,
    elementwise::COPY,
    elementwise::FILL,
    elementwise::GATHER,
    elementwise::GEAM,
    elementwise::GER,
    elementwise::NOISE,
    elementwise::POINTWISE,
    elementwise::REPACK,
    elementwise::ROTATE,
    elementwise::ROTG,
    elementwise::ROTMG,
    elementwise::SCALE,
    factor::GETRF,
    factor::PROBE,
    factor::SWAP_ROWS,
    factor::TRSM,
    factor::TRSV,
    gemm::GEMM,
    gemm::MEND,
    gemm::SEMIRING,
    gemm::STRUCTURED,
    indefinite::SYTRF,
    indefinite::SYTRS,
    lines::DOT,
    lines::GEMV,
    lines::REDUCE,
    lines::SYMV,
    lines::SYMV_TILED,
    qr::GEQP3,
    qr::GEQRF,
    qr::RANK,
    qr::RESCALE,
    qr::ZERO_PIVOT,
    reduction::CHASE,
    reduction::SWEEPS,
    reduction::SYTRD,
    sparse::BUNDLES,
    sparse::COLLECT,
    sparse::SPREAD,
    sparse::SUBSTITUTE,
    spectral::BISECT,
    spectral::CONQUER,
    spectral::SPECTRUM,
];

const THREADS: Param = ("threads", &[1, 8, 32, 64, 128, 256, 512, 1024]);
const ITEMS: Param = ("items", &[1, 2, 4, 8, 16]);
const RESIDENT: Param = ("resident", &[1, 2, 3, 4, 6, 8]);

fn are_powers_of_two<const N: usize>(entry: &Entry, names: [&str; N]) -> bool {
    entry.values(names).iter().all(|value| value.is_power_of_two())
}

/// The threads that share each column of an output which nearly always needs no work: as many as fill the device once.
fn idle_lanes(case: &Case, c: &Operand) -> usize {
    /// The threads that fill a multiprocessor, and the fewest elements that a thread takes.
    const UNIT_THREADS: usize = 1024;
    const LEAST_RUN: usize = 16;
    (case.limits.units * UNIT_THREADS / (c.cols() * c.count())).min(c.rows() / LEAST_RUN).max(1)
}

/// The exponent of the smallest power of two that covers `len`, up to `most`.
fn lane_shift(len: usize, most: usize) -> usize {
    len.min(most).next_power_of_two().ilog2() as usize
}
