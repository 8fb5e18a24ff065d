//! What the tuning spaces of the portable kernels share.

use crate::backend::tuning::{Entry, Param, Space};
use crate::base::Precision;

/// The threads in a block.
pub const THREADS: Param = ("threads", &[1, 8, 32, 64, 128, 256, 512, 1024]);
/// The elements that a thread loads together, before it uses any.
pub const ITEMS: Param = ("items", &[1, 2, 4, 8, 16]);
/// The blocks that must fit on a multiprocessor at once, which bounds a thread's registers.
pub const RESIDENT: Param = ("resident", &[1, 2, 3, 4, 6, 8]);

/// The space of an op's portable kernel, in every precision.
pub const fn portable(op: &'static str, params: &'static [Param]) -> Space {
    Space::kernel(op, "portable", params)
}

/// The space of an op's portable kernel, in `f32`, `f64`, `c32` and `c64`.
pub const fn portable_in_fields(op: &'static str, params: &'static [Param]) -> Space {
    portable(op, params).in_precisions(Precision::FIELDS)
}

/// The space of an op's portable kernel, in `f32` and `f64`.
pub const fn portable_in_reals(op: &'static str, params: &'static [Param]) -> Space {
    portable(op, params).in_precisions(&[Precision::F32, Precision::F64])
}

/// Whether all the named parameters of an entry are powers of two.
pub fn are_powers_of_two<const N: usize>(entry: &Entry, names: [&str; N]) -> bool {
    entry.values(names).iter().all(|value| value.is_power_of_two())
}

/// The rule of a kernel that reduces over its threads by halving, as `block.h` does.
pub fn threads_are_a_power_of_two(entry: &Entry, _: Precision) -> bool {
    are_powers_of_two(entry, ["threads"])
}
