//! The launches of the kernels in `kernels/`, which every GPU backend has.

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

mod elementwise;
mod factor;
mod gemm;
mod lines;

use super::Variant;

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new("convert", "portable", elementwise::convert),
    Variant::new("copy", "portable", elementwise::copy),
    Variant::new("dot", "portable", lines::dot),
    Variant::new("fill", "portable", elementwise::fill),
    Variant::new("gather", "portable", elementwise::gather),
    Variant::new("geam", "portable", elementwise::geam),
    Variant::new("gemm", "portable", gemm::gemm),
    Variant::new("gemm_structured", "portable", gemm::gemm),
    Variant::new("gemv", "portable", lines::gemv),
    Variant::new("ger", "portable", elementwise::ger),
    Variant::new("getrf", "portable", factor::getrf),
    Variant::new("potrf", "portable", factor::potrf),
    Variant::new("probe", "portable", factor::probe),
    Variant::new("reduce", "portable", lines::reduce),
    Variant::new("rotate", "portable", elementwise::rotate),
    Variant::new("rotg", "portable", elementwise::rotg),
    Variant::new("rotmg", "portable", elementwise::rotmg),
    Variant::new("scale", "portable", elementwise::scale),
    Variant::new("semiring", "portable", gemm::semiring),
    Variant::new("swap_rows", "portable", factor::swap_rows),
    Variant::new("symv", "portable", lines::gemv),
    Variant::new("symv", "tiled", lines::symv),
    Variant::new("trsm", "portable", factor::trsm),
    Variant::new("trsv", "portable", factor::trsv),
];

/// The exponent of the smallest power of two that covers `len`, up to `most`.
fn lane_shift(len: usize, most: usize) -> usize {
    len.min(most).next_power_of_two().ilog2() as usize
}
