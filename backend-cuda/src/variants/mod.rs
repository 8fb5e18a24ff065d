//! The variants that only CUDA has, whose kernels lie in `kernels/`.

/// The `Source` of the kernel called `$name`, from a file in `kernels/`.
macro_rules! source {
    ($name:literal, $file:literal) => {
        tessal_core::gpu::Source::new($name, include_str!(concat!("../../kernels/", $file)))
            .with_headers($crate::variants::HEADERS)
    };
}

macro_rules! headers {
    ($($file:literal,)+) => {
        &[$(Header::new($file, include_str!(concat!("../../kernels/", $file))),)+]
    };
}

mod gemm;
mod getrf;
mod mainloop;
mod potrf;
mod triangular;
mod wgmma;

use tessal_core::gpu::{Header, Variant};
use tessal_core::tuning::Param;

/// The variants whose instructions a compute capability has.
pub(crate) fn of(capability: i32) -> &'static [Variant] {
    match capability {
        ..75 => &[gemm::PIPELINED_SM_60, potrf::CHAIN_SM_60, getrf::COOPERATIVE, triangular::TRSV],
        75..80 => {
            &[gemm::PIPELINED_SM_75, potrf::CHAIN_SM_60, getrf::COOPERATIVE, triangular::TRSV]
        }
        // The variants for Hopper are passed over on other cards, so a tuning file may name them.
        80.. => &[
            gemm::PIPELINED,
            gemm::SMALL,
            gemm::TF32,
            wgmma::OF_HALVES,
            wgmma::TF32,
            potrf::BATCH,
            potrf::CHAIN,
            getrf::CLUSTER,
            getrf::COOPERATIVE,
            triangular::TRSM,
            triangular::TRSV,
        ],
    }
}

/// The headers in `kernels/`, which any of the kernels may include.
const HEADERS: &[Header] = headers![
    "copy_async.h",
    "hopper.h",
    "mainloop.h",
    "mma.h",
    "pivot_search.h",
    "shuffle.h",
    "tile.h",
    "warp_c64.h",
    "warp_f64.h",
    "warp_fma.h",
    "warp_low_precision.h",
];

/// The threads in a warp.
const WARP: usize = 32;

/// Kernels index in 32 bits where they can, and so decline sizes from this on.
const SIZE_LIMIT: usize = 1 << 30;

const THREADS: Param = ("threads", &[128, 256, 512]);
