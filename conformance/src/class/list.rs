//! The classes of sizes that are tuned. A new op or driver joins the tuner with a line here.
//!
//! The classes that choose the same thing do not overlap. Sizes outside all of them keep the built-in values.

use std::sync::LazyLock;

use tessal_core::tuning::Shape;

use super::{Bounds, Class};
use crate::Routine;
use crate::checks::crossover::{ROUTES, Route};
use crate::routines::*;

/// A kernel that is the whole of a routine.
const fn op(subject: &'static str, routine: &'static Routine, [m, n, k]: [usize; 3]) -> Class {
    let shape = Shape::new(m, n, k, 1);
    Class {
        subject,
        kernel: true,
        driver: &[],
        min: &[],
        max: &[],
        routine,
        shape,
        is_one_op: true,
        is_fused: false,
    }
}

/// A kernel that a routine launches among others.
const fn part(subject: &'static str, routine: &'static Routine, size: [usize; 3]) -> Class {
    Class { is_one_op: false, ..op(subject, routine, size) }
}

/// The kernel at the bottom of a recursion, together with the order at which it takes over.
const fn leaf(subject: &'static str, routine: &'static Routine, size: [usize; 3]) -> Class {
    Class { driver: &["leaf"], max: &[("batch", 1)], ..part(subject, routine, size) }
}

const fn driver(routine: &'static Routine, driver: &'static [&str], size: [usize; 3]) -> Class {
    Class { kernel: false, driver, ..part(routine.name(), routine, size) }
}

impl Class {
    const fn between(self, min: Bounds, max: Bounds) -> Self {
        Self { min, max, ..self }
    }

    const fn from(self, min: Bounds) -> Self {
        Self { min, ..self }
    }

    const fn of_members(mut self, members: usize) -> Self {
        self.shape.batch = members;
        self
    }
}

/// Larger than any cache.
const VECTOR: [usize; 3] = [1 << 25, 1, 1];
const MATRIX: [usize; 3] = [8192; 3];
const MANY: Bounds = &[("outputs", 1 << 16)];
const PANELS: &[&str] = &["block", "look_ahead"];
const FORMS: &[&str] = &["block", "look_ahead", "left_looking"];
const REFINED: &[&str] = &["halves", "block"];
const STAGES: &[&str] = &["stages", "band", "block"];
const FRONTS: &[&str] = &["width", "tiles", "look_ahead", "bold", "spread", "dense"];
const GRID: [usize; 3] = [32_768; 3];
const EXPANDED: &[&str] = &["block", "leaf"];

/// The orders that share the choices for a batch of small matrices. The last of each stands for it.
const ORDERS: [[Bounds; 2]; 7] = [
    [&[("n", 5), ("batch", 256)], &[("m", 8), ("n", 8)]],
    [&[("m", 9), ("n", 5), ("batch", 256)], &[("m", 16), ("n", 16)]],
    [&[("m", 17), ("n", 5), ("batch", 256)], &[("m", 32), ("n", 32)]],
    [&[("m", 33), ("n", 5), ("batch", 256)], &[("m", 64), ("n", 64)]],
    [&[("m", 65), ("n", 5), ("batch", 256)], &[("m", 96), ("n", 96)]],
    [&[("m", 97), ("n", 5), ("batch", 256)], &[("m", 128), ("n", 128)]],
    [&[("m", 129), ("n", 5), ("batch", 256)], &[("m", 160), ("n", 160)]],
];

/// Each fused kernel in each of those, and then whether its driver is to use it.
fn of_batches(route: &Route, [min, max]: [Bounds; 2]) -> impl Iterator<Item = Class> {
    let (order, routine) = (max[0].1, route.routine());
    // Routes that share kernels tune them once.
    let first = ROUTES.iter().find(|other| other.ops == route.ops).map(|first| first.driver);
    let ops = if first == Some(route.driver) { route.ops } else { &[] };
    let kernels = ops.iter().map(move |op| part(op, routine, [order; 3]));
    let choice = Class { subject: route.driver, ..driver(routine, &["fused"], [order; 3]) };
    let members = ((1 << 23) / (order * order)).max(1024);
    kernels
        .chain([choice])
        .map(move |class| Class { is_fused: true, ..class.between(min, max).of_members(members) })
}

pub(super) static ALL: LazyLock<Vec<Class>> = LazyLock::new(|| {
    let fused =
        ROUTES.iter().flat_map(|route| ORDERS.into_iter().flat_map(|own| of_batches(route, own)));
    OF_ALL_DEVICES.iter().cloned().chain(fused).collect()
});

const OF_ALL_DEVICES: &[Class] = &[
    op("gemm", &gemm::GEMM, [1024; 3])
        .between(&[("m", 33), ("n", 33), ("outputs", 250_001)], &[("outputs", 4_000_000)]),
    op("gemm", &gemm::GEMM, [4096; 3]).from(&[("m", 65), ("n", 65), ("outputs", 4_000_001)]),
    op("gemv", &gemv::GEMV, MATRIX).from(&[("m", 2049), ("k", 256)]),
    op("ger", &ger::GER, MATRIX).from(MANY),
    op("gemm", &gemm::GEMM, [256; 3]).between(&[("m", 33), ("n", 33)], &[("outputs", 250_000)]),
    op("gemm", &gemm::GEMM, [32; 3])
        .of_members(8192)
        .between(&[("m", 17), ("n", 17), ("batch", 256)], &[("m", 32), ("n", 32)]),
    driver(&gemm::GEMM, &["spread", "least_depth"], [128, 128, 1 << 16])
        .between(&[("k", 4096)], &[("outputs", 270_000)]),
    op("gemv", &gemv::GEMV, [1024; 3])
        .between(&[("m", 256), ("k", 256)], &[("m", 2048), ("k", 2048), ("batch", 1)]),
    op("geam", &geam::AXPY, VECTOR).from(MANY),
    op("dot", &dot::DOT, VECTOR).from(MANY),
    op("reduce", &dot::NRM2, VECTOR).from(MANY),
    op("copy", &copy::COPY, [4096; 3]).from(MANY),
    op("symv", &gemv::SYMV, MATRIX).from(&[("k", 4096)]),
    op("symv", &gemv::SYMV, [1024; 3]).between(&[("k", 256)], &[("k", 1536), ("batch", 1)]),
    leaf("trsm", &trsm::TRSM, [512, 512, 512]).from(&[("n", 3)]),
    leaf("trsv", &trmv::TRSV, [2048; 3]),
    part("swap_rows", &getrs::GETRS, [1024, 256, 256]).from(&[("n", 16)]),
    leaf("potrf", &potrf::POTRF, [512; 3]),
    leaf("getrf", &getrf::GETRF, [1024, 128, 128]).between(&[], &[("m", 2048), ("batch", 1)]),
    leaf("getrf", &getrf::GETRF, [8192, 128, 128]).from(&[("m", 2049)]),
    driver(&potrf::POTRF, FORMS, [2048; 3]).between(&[("k", 512)], &[("k", 4096)]),
    driver(&getrf::GETRF, PANELS, [2048; 3]).between(&[("k", 512)], &[("k", 4096)]),
    driver(&potrf::POTRF, FORMS, MATRIX).from(&[("k", 4097)]),
    driver(&getrf::GETRF, PANELS, MATRIX).from(&[("k", 4097)]),
    leaf("geqrf", &qr::GEQRF, [4096, 128, 128]).between(&[], &[("m", 65_535), ("batch", 1)]),
    driver(&qr::GEQRF, PANELS, [2048; 3]).between(&[("k", 512)], &[("k", 4096)]),
    driver(&qr::GEQRF, PANELS, MATRIX).from(&[("k", 4097)]),
    driver(&qr::GEQRF, &["tallest", "part"], [1 << 18, 64, 64])
        .between(&[("m", 65_536)], &[("k", 511)]),
    driver(&qr::ORMQR, &["block"], [2048; 3]).from(&[("n", 33), ("k", 512)]),
    part("geqp3", &qr::GEQP3, [1024; 3]).between(&[], &[("batch", 1)]),
    driver(&qr::GEQP3, &["block", "leaf"], [2048; 3]).between(&[("k", 128)], &[("batch", 1)]),
    driver(&refine::GESV_REFINE, REFINED, MATRIX).from(&[("k", 4097)]),
    driver(&refine::POSV_REFINE, REFINED, MATRIX).from(&[("k", 4097)]),
    Class { driver: &["block"], ..part("sytrf", &indefinite::sytrf::SYTRF, [1024; 3]) }
        .between(&[("m", 129)], &[("m", 2048), ("batch", 1)]),
    Class { driver: &["block"], ..part("sytrf", &indefinite::sytrf::SYTRF, MATRIX) }
        .between(&[("m", 2049)], &[("batch", 1)]),
    driver(&indefinite::unpivoted::SYTRF_NOPIV, &["block"], [4096; 3]).from(&[("k", 512)]),
    Class { driver: &["block"], ..part("sytrs", &indefinite::sytrs::SYTRS, [2048, 64, 64]) }
        .between(&[("m", 512)], &[("batch", 1)]),
    driver(&spectral::SYEVD, &["stages"], [512; 3])
        .between(&[("k", 33)], &[("k", 1024), ("batch", 1)]),
    driver(&spectral::SYEVD, STAGES, [2048; 3]).between(&[("k", 1025)], &[("k", 4096)]),
    driver(&spectral::SYEVD, STAGES, MATRIX).from(&[("k", 4097)]),
    driver(&spectral::GESDD, STAGES, [512; 3]).between(&[("k", 33)], &[("k", 1024), ("batch", 1)]),
    driver(&spectral::GESDD, STAGES, [4096; 3]).from(&[("k", 1025)]),
    driver(&spectral::SYEVD, &["hybrid"], [2048; 3]).between(&[], &[("batch", 1)]),
    driver(&spectral::GESDD, &["hybrid"], [2048; 3]).between(&[], &[("batch", 1)]),
    driver(&spectral::STEDC, &["leaf"], [1024; 3]).between(&[("m", 65)], &[("batch", 1)]),
    part("chase", &spectral::SYEVD_VALUES, [2048; 3]).between(&[], &[("batch", 1)]),
    part("sweeps", &spectral::SYEVD, [4096; 3]).from(&[("n", 1025)]),
    part("sytrd", &spectral::SYEVD_VALUES, [512; 3])
        .between(&[("m", 257)], &[("m", 512), ("batch", 1)]),
    driver(&spectral::SYTRD, &["block"], [2048; 3]).from(&[("k", 512)]),
    driver(&spectral::GEBRD, &["block"], [2048; 3]).from(&[("k", 512)]),
    driver(&spectral::GEHRD, &["block"], [2048; 3]).from(&[("k", 512)]),
    part("conquer", &spectral::STEDC, [2048; 3]),
    part("bisect", &spectral::SYEVD_VALUES, [512; 3]),
    part("spectrum", &spectral::STEDC, [512; 3]),
    driver(&sparse::SPARSE_QR, FRONTS, GRID),
    part("bundles", &sparse::SPARSE_QR, GRID),
    part("spread", &sparse::SPARSE_QR, GRID),
    part("substitute", &sparse::SPARSE_QR, GRID),
    part("gemm_structured", &symm::SYMM, [512; 3]).from(&[("m", 33), ("n", 33)]),
    driver(&symm::SYMM, EXPANDED, [2048; 3]).between(&[("m", 65)], &[("m", 4096)]),
    driver(&symm::TRMM, EXPANDED, [2048; 3]).between(&[("m", 65)], &[("m", 4096)]),
    driver(&symm::SYMM, EXPANDED, MATRIX).from(&[("m", 4097)]),
    driver(&symm::TRMM, EXPANDED, MATRIX).from(&[("m", 4097)]),
    driver(&trtri::TRTRI, &["leaf"], [1024; 3]).between(&[], &[("batch", 1)]),
    driver(&inverse::POTRI, &["leaf"], [1024; 3]).between(&[], &[("batch", 1)]),
    driver(&inverse::GETRI, &["block"], [2048; 3]).from(&[("k", 512)]),
    op("scale", &scale::SCAL, VECTOR).from(MANY),
    op("rotate", &rot::ROT, VECTOR).from(MANY),
    op("fill", &fill::FILL, [4096; 3]).from(MANY),
    op("convert", &convert::INTO, [4096; 3]).from(MANY),
    op("gather", &gather::GATHER, [2048; 3]).from(MANY),
    op("semiring", &semiring::MIN_PLUS, [2048; 3]).from(&[("m", 33), ("n", 33)]),
    op("gemm_tf32", &mixed::GEMM_TF32, [4096; 3]).from(&[
        ("m", 65),
        ("n", 65),
        ("outputs", 500_000),
    ]),
    part("mend", &symm::TRMM, [512; 3]),
    part("probe", &condition::GECON, [512; 3]),
    part("rank", &qr::GELSY, [512, 512, 1]),
    part("pointwise", &qr::GELSY, [2048, 512, 1]),
    part("noise", &qr::GEQP3, [2048; 3]),
    part("rescale", &qr::GELS, [512, 512, 1]),
    part("zero_pivot", &qr::GELS, [512, 512, 1]),
    part("rotg", &rotg::ROTG, [1; 3]).of_members(1 << 16),
    part("rotmg", &rotmg::ROTMG, [1; 3]).of_members(1 << 16),
];
