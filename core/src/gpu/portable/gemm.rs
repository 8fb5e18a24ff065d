//! The launches of `gemm.cl`, and of `mend.cl`, which follows a product with a triangle.

use Precision::{Bf16, F16, F32, F64};

use super::{THREADS, idle_lanes};
use crate::backend::tuning::{Param, Space};
use crate::backend::{Operand, Value};
use crate::base::{Precision, Structure};
use crate::families::Op;
use crate::gpu::plan::{Case, Plan, Variant};
use crate::routines::blas3::op::{Algebra, Gemm};

const PARAMS: &[Param] = &[
    ("tile_m", &[16, 32, 64, 128, 256]),
    ("tile_n", &[16, 32, 64, 128]),
    ("tile_k", &[8, 16, 32]),
    ("threads_m", &[4, 8, 16, 32]),
    ("threads_n", &[4, 8, 16, 32]),
    ("stages", &[1, 2]),
];

const NAMES: [&str; 6] = ["tile_m", "tile_n", "tile_k", "threads_m", "threads_n", "stages"];

const fn space(routine: &'static str) -> Space {
    Space::kernel(routine, "portable", PARAMS).with_rule(|entry, precision| {
        let [m, n, _, threads_m, threads_n, stages] = entry.values(NAMES);
        // A thread's sums are to stay in registers.
        let sums = m * n * precision.acc().bytes() / (threads_m * threads_n);
        m % threads_m == 0 && n % threads_n == 0 && sums <= 512 && stages <= 2
    })
}

pub(super) const GEMM: Variant = Variant::new(space("gemm"), gemm);
pub(super) const MEND: Variant =
    Variant::new(Space::kernel("trmm_repair", "portable", &[THREADS]), mend);
pub(super) const STRUCTURED: Variant = Variant::new(space("gemm_structured"), gemm);
pub(super) const SEMIRING: Variant =
    Variant::new(space("semiring").in_precisions(&[F16, Bf16, F32, F64]), semiring);

fn gemm(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let plan = tiled(case, [&op.alpha, &op.beta], [&op.a, &op.b, &op.c], None)?;

    Some(plan.define("wide_output", op.c.precision() != op.a.precision()))
}

fn semiring(case: &Case) -> Option<Plan> {
    let Op::Semiring(op) = case.op else { return None };
    tiled(case, [&op.alpha, &op.beta], [&op.a, &op.b, &op.c], Some(op.algebra))
}

fn mend(case: &Case) -> Option<Plan> {
    let Op::TrmmRepair(op) = case.op else { return None };
    let (plan, [threads]) = case.plan(source!("mend"), ["threads"])?;
    let (count, lanes) = (op.c.count(), idle_lanes(case, &op.c));
    let plan = plan.grid((op.c.cols() * count * lanes).div_ceil(threads), threads).integer(count);
    Some(plan.integer(lanes).coefficient(&op.alpha).matrix(&op.a).matrix(&op.b).matrix(&op.c))
}

fn tiled(
    case: &Case,
    [alpha, beta]: [&Value; 2],
    [a, b, c]: [&Operand; 3],
    algebra: Option<Algebra>,
) -> Option<Plan> {
    let (left, right, c) = match c.runs_down_columns() {
        true => (a, &b.transpose(), c),
        false => (&b.transpose(), a, &c.transpose()),
    };
    let (plan, [tile_m, tile_n, tile_k, threads_m, threads_n, stages]) =
        case.plan(source!("gemm", "mixed.h"), NAMES)?;
    let is_never_split = c.sizes.is_some() || algebra == Some(Algebra::PlusMin);
    let tiles = c.rows().div_ceil(tile_m) * c.cols().div_ceil(tile_n);
    Some(
        plan.define("min_plus", algebra == Some(Algebra::MinPlus))
            .define("plus_min", algebra == Some(Algebra::PlusMin))
            .define("long_sums", is_never_split && a.cols() > Gemm::LONGEST_SUM)
            .define("structured", a.structure != Structure::General)
            .grid(tiles * c.count(), threads_m * threads_n)
            .local_bytes(
                stages * tile_k * ((tile_m + tile_n) * a.precision().acc().bytes() + 2 * 16),
            )
            .mixed(c)
            .coefficient(alpha)
            .matrix(left)
            .matrix(right)
            .coefficient(beta)
            .matrix(c),
    )
}
