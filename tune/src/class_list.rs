//! The classes of sizes that are tuned.
//!
//! Classes that choose the same thing do not overlap, and sizes outside all of them keep the
//! built-in values. An op or driver that has no line here gets one [`derived`] class for all sizes.

use tessal_conformance::{FusedRoute, Routine};
use tessal_core::tuning::{Shape, Space};

use crate::class::{Bounds, SizeClass};

/// A class for a kernel that the routine launches among others.
fn part(subject: &'static str, routine: &str, [m, n, k]: [usize; 3]) -> SizeClass {
    SizeClass {
        subject,
        chooses_kernel: true,
        driver_params: Vec::new(),
        min: &[],
        max: &[],
        routine: Routine::named(routine).unwrap_or_else(|| panic!("`{routine}` is no routine")),
        shape: Shape::new(m, n, k, 1),
        is_one_op: false,
        is_fused: false,
    }
}

/// A class for a kernel that is the whole of a routine.
fn op(subject: &'static str, routine: &str, size: [usize; 3]) -> SizeClass {
    SizeClass { is_one_op: true, ..part(subject, routine, size) }
}

/// A class for the kernel at the bottom of a recursion, and for the order at which it takes over.
fn leaf(subject: &'static str, routine: &str, size: [usize; 3]) -> SizeClass {
    part(subject, routine, size).with_driver(&["leaf"]).between(&[], &[("batch", 1)])
}

/// A class for some parameters of a routine's driver.
fn driver(routine: &'static str, params: &[&'static str], size: [usize; 3]) -> SizeClass {
    SizeClass { chooses_kernel: false, ..part(routine, routine, size).with_driver(params) }
}

impl SizeClass {
    fn between(self, min: Bounds, max: Bounds) -> Self {
        Self { min, max, ..self }
    }

    fn at_least(self, min: Bounds) -> Self {
        Self { min, ..self }
    }

    fn with_members(mut self, members: usize) -> Self {
        self.shape.batch = members;
        self
    }

    fn with_driver(self, params: &[&'static str]) -> Self {
        Self { driver_params: params.to_vec(), ..self }
    }

    fn by_output_precision(self) -> Self {
        Self { routine: self.routine.by_output_precision(), ..self }
    }
}

/// The size of a vector that is larger than any cache.
const VECTOR: [usize; 3] = [1 << 25, 1, 1];
/// The size of a matrix that is larger than any cache.
const MATRIX: [usize; 3] = [8192; 3];
/// The points of the grid on which sparse QR is timed.
const SPARSE_GRID: [usize; 3] = [32_768; 3];
/// The order, the right-hand sides and the diagonals on each side of a member of a batch of bands.
const NARROW_BAND: [usize; 3] = [512, 1, 8];
/// The size of a tridiagonal system that is larger than any cache.
const LONG_TRIDIAGONAL: [usize; 3] = [1 << 23, 1, 1];
/// The size at which a [`derived`] class is timed.
const DERIVED: [usize; 3] = [512; 3];

const MANY_OUTPUTS: Bounds = &[("outputs", 1 << 16)];
const LONG_SYSTEMS: Bounds = &[("m", 1 << 16)];

const PANEL_PARAMS: &[&str] = &["block", "look_ahead"];
const CHOLESKY_PARAMS: &[&str] = &["block", "look_ahead", "left_looking"];
const REFINE_PARAMS: &[&str] = &["halves", "block"];
const REDUCTION_PARAMS: &[&str] = &["stages", "band", "block"];
const FRONT_PARAMS: &[&str] =
    &["width", "tiles", "look_ahead", "speculate", "update_tasks", "dense"];
const STRUCTURED_PARAMS: &[&str] = &["block", "leaf"];

/// The classes of every device, in the order in which to tune them.
pub fn unfused() -> Vec<SizeClass> {
    vec![
        op("gemm", "gemm", [1024; 3])
            .between(&[("m", 33), ("n", 33), ("outputs", 250_001)], &[("outputs", 4_000_000)]),
        op("gemm", "gemm", [4096; 3]).at_least(&[("m", 65), ("n", 65), ("outputs", 4_000_001)]),
        op("gemv", "gemv", MATRIX).at_least(&[("m", 2049), ("k", 256)]),
        op("ger", "ger", MATRIX).at_least(MANY_OUTPUTS),
        op("gemm", "gemm", [256; 3]).between(&[("m", 33), ("n", 33)], &[("outputs", 250_000)]),
        op("gemm", "gemm", [32; 3])
            .with_members(8192)
            .between(&[("m", 17), ("n", 17), ("batch", 256)], &[("m", 32), ("n", 32)]),
        driver("gemm", &["partial_outputs", "least_depth"], [128, 128, 1 << 16])
            .between(&[("k", 4096)], &[("outputs", 270_000)]),
        op("gemv", "gemv", [1024; 3])
            .between(&[("m", 256), ("k", 256)], &[("m", 2048), ("k", 2048), ("batch", 1)]),
        op("geam", "axpy", VECTOR).at_least(MANY_OUTPUTS),
        op("dot", "dot", VECTOR).at_least(MANY_OUTPUTS),
        op("reduce", "nrm2", VECTOR).at_least(MANY_OUTPUTS),
        op("copy", "copy", [4096; 3]).at_least(MANY_OUTPUTS),
        op("symv", "symv", MATRIX).at_least(&[("k", 4096)]),
        op("symv", "symv", [1024; 3]).between(&[("k", 256)], &[("k", 1536), ("batch", 1)]),
        leaf("trsm", "trsm", [512, 512, 512]).at_least(&[("n", 3)]),
        leaf("trsv", "trsv", [2048; 3]),
        part("swap_rows", "getrs", [1024, 256, 256]).at_least(&[("n", 16)]),
        leaf("potrf", "potrf", [512; 3]),
        leaf("getrf", "getrf", [1024, 128, 128]).between(&[], &[("m", 2048), ("batch", 1)]),
        leaf("getrf", "getrf", [8192, 128, 128]).at_least(&[("m", 2049)]),
        driver("potrf", CHOLESKY_PARAMS, [2048; 3]).between(&[("k", 512)], &[("k", 4096)]),
        driver("getrf", PANEL_PARAMS, [2048; 3]).between(&[("k", 512)], &[("k", 4096)]),
        driver("potrf", CHOLESKY_PARAMS, MATRIX).at_least(&[("k", 4097)]),
        driver("getrf", PANEL_PARAMS, MATRIX).at_least(&[("k", 4097)]),
        leaf("geqrf", "geqrf", [4096, 128, 128]).between(&[], &[("m", 65_535), ("batch", 1)]),
        driver("geqrf", PANEL_PARAMS, [2048; 3]).between(&[("k", 512)], &[("k", 4096)]),
        driver("geqrf", PANEL_PARAMS, MATRIX).at_least(&[("k", 4097)]),
        driver("geqrf", &["tallest", "part"], [1 << 18, 64, 64])
            .between(&[("m", 65_536)], &[("k", 511)]),
        driver("ormqr", &["block"], [2048; 3]).at_least(&[("n", 33), ("k", 512)]),
        part("geqp3", "geqp3", [1024; 3]).between(&[], &[("batch", 1)]),
        driver("geqp3", &["block", "leaf"], [2048; 3]).between(&[("k", 128)], &[("batch", 1)]),
        driver("gesv-refine", REFINE_PARAMS, MATRIX).at_least(&[("k", 4097)]),
        driver("posv-refine", REFINE_PARAMS, MATRIX).at_least(&[("k", 4097)]),
        part("sytrf", "sytrf", [1024; 3])
            .with_driver(&["block"])
            .between(&[("m", 129)], &[("m", 2048), ("batch", 1)]),
        part("sytrf", "sytrf", MATRIX)
            .with_driver(&["block"])
            .between(&[("m", 2049)], &[("batch", 1)]),
        driver("sytrf_nopiv", &["block"], [4096; 3]).at_least(&[("k", 512)]),
        part("sytrs", "sytrs", [2048, 64, 64])
            .with_driver(&["block"])
            .between(&[("m", 512)], &[("batch", 1)]),
        driver("syevd", &["stages"], [512; 3]).between(&[("k", 33)], &[("k", 1024), ("batch", 1)]),
        driver("syevd", REDUCTION_PARAMS, [2048; 3]).between(&[("k", 1025)], &[("k", 4096)]),
        driver("syevd", REDUCTION_PARAMS, MATRIX).at_least(&[("k", 4097)]),
        driver("gesdd", REDUCTION_PARAMS, [512; 3])
            .between(&[("k", 33)], &[("k", 1024), ("batch", 1)]),
        driver("gesdd", REDUCTION_PARAMS, [4096; 3]).at_least(&[("k", 1025)]),
        driver("syevd", &["hybrid"], [2048; 3]).between(&[], &[("batch", 1)]),
        driver("gesdd", &["hybrid"], [2048; 3]).between(&[], &[("batch", 1)]),
        driver("stedc", &["leaf"], [1024; 3]).between(&[("m", 65)], &[("batch", 1)]),
        part("bulge_chase", "syevd-values", [2048; 3]).between(&[], &[("batch", 1)]),
        part("bulge_back_transform", "syevd", [4096; 3]).at_least(&[("n", 1025)]),
        part("sytrd", "syevd-values", [512; 3]).between(&[("m", 257)], &[("m", 512), ("batch", 1)]),
        driver("sytrd", &["block"], [2048; 3]).at_least(&[("k", 512)]),
        driver("gebrd", &["block"], [2048; 3]).at_least(&[("k", 512)]),
        driver("gehrd", &["block"], [2048; 3]).at_least(&[("k", 512)]),
        part("lahr2", "gehrd", [2048; 3]).at_least(&[("m", 512)]),
        driver("hseqr", &["deflation", "shifts", "window", "nibble"], [1024; 3])
            .at_least(&[("m", 512)]),
        part("multishift_chase", "hseqr", [1024; 3]),
        part("multishift_update", "hseqr", [1024; 3]),
        part("small_schur", "geev", [32; 3]).with_members(2048).between(&[("m", 17)], &[("m", 32)]),
        part("divide_and_conquer", "stedc", [2048; 3]),
        part("bisect", "syevd-values", [512; 3]),
        part("scale_and_select", "stedc", [512; 3]),
        part("gtsv", "gtsv", [512, 1, 1]).with_members(1 << 16),
        part("band_factor", "gbsv", NARROW_BAND).with_members(4096).between(&[], &[("k", 24)]),
        part("band_substitute", "gbsv", NARROW_BAND).with_members(4096).between(&[], &[("k", 16)]),
        driver("gtsv", &["part"], LONG_TRIDIAGONAL)
            .between(LONG_SYSTEMS, &[("n", 1024), ("batch", 64)]),
        driver("gbsv_keep", &["part"], [1 << 18, 1, 8])
            .between(LONG_SYSTEMS, &[("n", 1024), ("batch", 64)]),
        part("partition_reduce", "gtsv", LONG_TRIDIAGONAL).between(&[], &[("k", 2)]),
        part("partition_expand", "gtsv", LONG_TRIDIAGONAL).between(&[], &[("k", 2)]),
        driver("sparse-qr", FRONT_PARAMS, SPARSE_GRID),
        part("front_tile_qr", "sparse-qr", SPARSE_GRID),
        part("front_assembly", "sparse-qr", SPARSE_GRID),
        part("front_solve", "sparse-qr", SPARSE_GRID),
        part("gemm_structured", "symm", [512; 3]).at_least(&[("m", 33), ("n", 33)]),
        driver("symm", STRUCTURED_PARAMS, [2048; 3]).between(&[("m", 65)], &[("m", 4096)]),
        driver("trmm", STRUCTURED_PARAMS, [2048; 3]).between(&[("m", 65)], &[("m", 4096)]),
        driver("symm", STRUCTURED_PARAMS, MATRIX).at_least(&[("m", 4097)]),
        driver("trmm", STRUCTURED_PARAMS, MATRIX).at_least(&[("m", 4097)]),
        driver("trtri", &["leaf"], [1024; 3]).between(&[], &[("batch", 1)]),
        driver("potri", &["leaf"], [1024; 3]).between(&[], &[("batch", 1)]),
        driver("getri", &["block"], [2048; 3]).at_least(&[("k", 512)]),
        op("scale", "scal", VECTOR).at_least(MANY_OUTPUTS),
        op("rotate", "rot", VECTOR).at_least(MANY_OUTPUTS),
        op("fill", "fill", [4096; 3]).at_least(MANY_OUTPUTS),
        op("convert", "convert", [4096; 3]).by_output_precision().at_least(MANY_OUTPUTS),
        op("gather", "gather", [2048; 3]).at_least(MANY_OUTPUTS),
        op("semiring", "min_plus", [2048; 3]).at_least(&[("m", 33), ("n", 33)]),
        op("gemm_tf32", "gemm_tf32", [4096; 3]).at_least(&[
            ("m", 65),
            ("n", 65),
            ("outputs", 500_000),
        ]),
        part("trmm_repair", "trmm", [512; 3]),
        part("norm_estimate", "gecon", [512; 3]),
        part("rank_estimate", "gelsy", [512, 512, 1]),
        part("pointwise", "gelsy", [2048, 512, 1]),
        part("random_sketch", "geqp3", [2048; 3]),
        part("rescale", "gels", [512, 512, 1]),
        part("zero_pivot", "gels", [512, 512, 1]),
        part("rotg", "rotg", [1; 3]).with_members(1 << 16),
        part("rotmg", "rotmg", [1; 3]).with_members(1 << 16),
    ]
}

/// The least and the most sizes of each class of small matrices in a batch. A class is timed at its
/// largest order.
const FUSED_BOUNDS: [[Bounds; 2]; 7] = [
    [&[("n", 5), ("batch", 256)], &[("m", 8), ("n", 8)]],
    [&[("m", 9), ("n", 5), ("batch", 256)], &[("m", 16), ("n", 16)]],
    [&[("m", 17), ("n", 5), ("batch", 256)], &[("m", 32), ("n", 32)]],
    [&[("m", 33), ("n", 5), ("batch", 256)], &[("m", 64), ("n", 64)]],
    [&[("m", 65), ("n", 5), ("batch", 256)], &[("m", 96), ("n", 96)]],
    [&[("m", 97), ("n", 5), ("batch", 256)], &[("m", 128), ("n", 128)]],
    [&[("m", 129), ("n", 5), ("batch", 256)], &[("m", 160), ("n", 160)]],
];

/// The classes of the fused kernels of batches.
pub fn fused() -> impl Iterator<Item = SizeClass> {
    FusedRoute::all()
        .iter()
        .flat_map(|route| FUSED_BOUNDS.into_iter().flat_map(|[min, max]| of_route(route, min, max)))
}

/// A class for each fused kernel of a route, and then one for whether the driver is to use them.
fn of_route(route: &FusedRoute, min: Bounds, max: Bounds) -> impl Iterator<Item = SizeClass> {
    let (order, routine) = (max[0].1, route.routine().name());
    // Routes that share kernels tune them once.
    let first = FusedRoute::all().iter().find(|other| other.ops() == route.ops());
    let is_first = first.is_some_and(|first| first.driver() == route.driver());
    let ops = if is_first { route.ops() } else { &[] };
    let kernels = ops.iter().map(move |op| part(op, routine, [order; 3]));
    let choice = SizeClass { subject: route.driver(), ..driver(routine, &["fused"], [order; 3]) };
    let members = ((1 << 23) / (order * order)).max(1024);
    kernels.chain([choice]).map(move |class| SizeClass {
        is_fused: true,
        ..class.between(min, max).with_members(members)
    })
}

/// A class of all sizes for the parameters of a space that have values to try, but that none of
/// `classes` chooses. A kernel is timed through the first routine that lists its op, and a driver
/// through the routine of its name. Returns `None` if nothing is left, or no such routine exists.
pub fn derived(space: &Space, classes: &[SizeClass]) -> Option<SizeClass> {
    let subject = space.routine();
    let is_open = |name| !classes.iter().any(|class| class.chooses(space, name));
    let with_values = space.params().iter().filter(|(_, values)| !values.is_empty());
    let open = Vec::from_iter(with_values.map(|&(name, _)| name).filter(|name| is_open(name)));
    if open.is_empty() {
        return None;
    }
    match space.variant() {
        Some(_) => {
            let routine = Routine::all().iter().find(|routine| routine.ops().contains(&subject))?;
            Some(part(subject, routine.name(), DERIVED))
        }
        None => Routine::named(subject).map(|_| driver(subject, &open, DERIVED)),
    }
}
