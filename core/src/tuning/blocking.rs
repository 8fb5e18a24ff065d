//! How a driver cuts its problem up.

use super::{Entry, Param, Shape, Space};
use crate::op::Op;
use crate::{Precision, Queue, Result, Scalar};

/// A backend that declines an op this small has no kernel for it, so halving would not help.
/// Every kernel of a leaf must therefore take this order.
pub const SMALLEST_SPLIT: usize = 16;

/// The same for the rows of a QR panel under its top square.
pub const SMALLEST_HEIGHT: usize = 64;

/// The most diagonals that the first of two stages leaves beside the main one.
pub const WIDEST_BAND: usize = 32;

const BLOCK: Param = ("block", &[32, 64, 96, 128, 192, 256, 384, 512, 768, 1024]);
const LEAF: Param = ("leaf", &[8, 16, 32, 48, 64, 128, 256]);
const LOOK_AHEAD: Param = ("look_ahead", &[0, 1]);
/// Whether panels go to the host of a queue that has one.
const HYBRID: Param = ("hybrid", &[]);
/// Whether a batch is first offered to the kernels that do the whole routine for a small member.
const FUSED: Param = ("fused", &[0, 1]);
/// The `f16` that stand for a number in a refined solve's updates unless it is told, and their rank.
const REFINED: &[Param] =
    &[("halves", &[0, 1, 2]), ("block", &[128, 256, 384, 512, 768, 1024, 2048])];
/// A QR leaf of more rows than the first is reduced in parts of the second.
const TALLEST: Param = ("tallest", &[144, 288, 544, 2080, 8224, 16416, 32800]);
const PART: Param = ("part", &[128, 144, 256, 288, 512, 544, 1024, 2048]);
/// A leaf or a block that takes any order.
const WHOLE: u32 = 1 << 31;
const PANELS: &[Param] = &[("block", &[128, 256, 512, 1024, 2048]), ("leaf", &[64, 512, WHOLE])];

const NARROW: Param = ("block", &[8, 16, 24, 32, 48, 64, 96, 128]);
const STAGES: Param = ("stages", &[1, 2]);
const BAND: Param = ("band", &[8, 16, 32]);
/// The percentage of the vectors that the host of a queue transforms.
const SHARE: Param = ("hybrid", &[0, 5, 10, 15, 20, 25, 30, 40, 50, 60]);
/// A crossover between shapes, which timing one shape cannot place.
const TALL: Param = ("tall", &[]);

const ALIGN: Param = ("align", &[]);

fn aligns_within_a_page(entry: &Entry, _: Precision) -> bool {
    entry.param("align").is_none_or(|bytes| bytes <= 4096)
}

const fn in_stages(routine: &'static str, params: &'static [Param]) -> Space {
    Space::driver(routine, params).with_rule(|entry, _| {
        entry.param("band").is_none_or(|band| (2..=WIDEST_BAND).contains(&band))
    })
}

pub(super) const DRIVERS: &[Space] = &[
    Space::driver(
        "gemm",
        &[
            ("spread", &[0, 1 << 16, 1 << 17, 1 << 18, 1 << 19, 1 << 20, 1 << 21, 1 << 22]),
            ("least_depth", &[128, 256, 512, 1024, 2048]),
            ALIGN,
        ],
    )
    .with_rule(aligns_within_a_page),
    Space::driver("gemm_tf32", &[ALIGN]).with_rule(aligns_within_a_page),
    Space::driver("symm", PANELS),
    Space::driver("trmm", PANELS),
    Space::driver("trsm", &[LEAF]),
    Space::driver("trsv", &[("leaf", &[32, 64, 128, 256, 512, 1024, WHOLE])]),
    Space::driver("trtri", &[LEAF]),
    Space::driver(
        "potrf",
        &[
            ("block", &[32, 64, 96, 128, 192, 256, 384, 512, 768, 1024, WHOLE]),
            ("leaf", &[8, 16, 32, 48, 64, 128, 256, WHOLE]),
            LOOK_AHEAD,
            ("left_looking", &[0, 1]),
            HYBRID,
            FUSED,
        ],
    ),
    Space::driver("getrf", &[BLOCK, LEAF, LOOK_AHEAD, HYBRID, FUSED]),
    Space::driver("solve", &[FUSED]),
    Space::driver("inverse", &[FUSED]),
    // Whether the classes of a mixed batch take two streams in turn.
    Space::driver("mixed", &[("overlap", &[])]),
    Space::driver("gesv-refine", REFINED),
    Space::driver("posv-refine", REFINED),
    Space::driver("sytrf", &[("block", &[16, 32, 48, 64, 96, 128, 192, 256])]),
    Space::driver("sytrf_nopiv", &[BLOCK]),
    Space::driver("sytrs", &[BLOCK]),
    Space::driver("potri", &[LEAF]),
    Space::driver("getri", &[BLOCK]),
    Space::driver("geqrf", &[BLOCK, LEAF, LOOK_AHEAD, TALLEST, PART, HYBRID, FUSED]),
    Space::driver("ormqr", &[BLOCK, FUSED]),
    Space::driver("geqp3", &[BLOCK, ("leaf", &[128, 256, 512, 1024, 2048]), FUSED]),
    Space::driver("sytrd", &[NARROW]),
    Space::driver("gebrd", &[NARROW]),
    Space::driver("gehrd", &[NARROW]),
    Space::driver("stedc", &[("leaf", &[4, 8, 16, 32, 64])]),
    in_stages("syevd", &[STAGES, BAND, BLOCK, SHARE, FUSED]),
    in_stages("gesdd", &[STAGES, BAND, BLOCK, TALL, SHARE, FUSED]),
    Space::driver(
        "sparse-qr",
        &[
            ("width", &[16, 24, 32, 48, 64]),
            ("tiles", &[2, 3, 4, 6, 8, 12, 16]),
            LOOK_AHEAD,
            ("bold", &[0, 1]),
            ("spread", &[1, 64, 256, 512, 1024, 2048]),
            ("dense", &[10_000, 30_000, 100_000, 300_000, WHOLE]),
            ("wave", &[]),
            ("least_wave", &[]),
        ],
    )
    .with_rule(|entry, _| {
        entry.param("width").is_none_or(|width| (1..=64).contains(&width))
            && entry.param("tiles").is_none_or(|tiles| (2..=1024).contains(&tiles))
    }),
    // The blocks of a matrix on several devices, and those of its eigensolver.
    Space::driver("grid", &[("block", &[])]),
    in_stages("grid-syevd", &[("band", &[]), ("block", &[])]),
    // The crossover of the drop-in library.
    Space::driver("offload", &[("least_mflop", &[]), ("least_flops_a_byte", &[])]),
];

/// A driver's parameter, from the first entry that fits the case and sets it.
pub(crate) fn driver_param(
    queue: &Queue,
    routine: &str,
    precision: Precision,
    shape: Shape,
    name: &str,
) -> Option<usize> {
    let entries = queue.tuning().matching(routine, precision, shape);
    entries.filter(|entry| entry.variant().is_none()).find_map(|entry| entry.param(name))
}

/// A factorization's or a solve's parameters for one case.
pub(crate) struct Blocking {
    /// The width of a panel.
    pub block: usize,
    /// Whether the next panel overlaps the update.
    pub look_ahead: bool,
    /// The largest order that is offered to the backend as one op.
    pub leaf: usize,
}

impl Blocking {
    pub fn of<T: Scalar>(queue: &Queue, routine: &str, shape: Shape) -> Self {
        let param = |name| driver_param(queue, routine, T::PRECISION, shape, name);
        Self {
            block: param("block").unwrap_or(usize::MAX),
            look_ahead: param("look_ahead").is_some_and(|depth| depth > 0),
            leaf: param("leaf").unwrap_or(usize::MAX),
        }
    }

    /// Offers a problem whole if it is small enough, and says whether it is taken care of.
    pub fn offer<O: Into<Op>>(
        &self,
        queue: &Queue,
        order: usize,
        op: impl FnOnce() -> O,
    ) -> Result<bool> {
        Ok(order <= self.leaf && queue.offer(op(), order <= SMALLEST_SPLIT)?)
    }

    /// Where to split a problem that was not taken: near the middle, after a whole number of leaves.
    pub fn half(&self, order: usize) -> usize {
        let unit = if order > self.leaf { self.leaf } else { SMALLEST_SPLIT };
        order.div_ceil(unit) / 2 * unit
    }
}
