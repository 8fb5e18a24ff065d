//! The launches of `gemm.cl`.

use crate::Precision::{Bf16, F16, F32, F64};
use crate::gpu::{Case, Plan, Variant};
use crate::op::{Algebra, Op, Operand, Value};
use crate::tuning::{Param, Space};
use crate::view::Structure;

const PARAMS: &[Param] = &[
    ("tile_m", &[16, 32, 64, 128]),
    ("tile_n", &[16, 32, 64, 128]),
    ("tile_k", &[8, 16, 32]),
    ("threads_m", &[1, 4, 8, 16, 32]),
    ("threads_n", &[1, 4, 8, 16, 32]),
];

const fn space(routine: &'static str) -> Space {
    Space::kernel(routine, "portable", PARAMS).with_rule(|entry, _| {
        let [m, n, threads_m, threads_n] =
            entry.values(["tile_m", "tile_n", "threads_m", "threads_n"]);
        // A thread's sums are to stay in registers.
        m % threads_m == 0 && n % threads_n == 0 && m * n <= 64 * threads_m * threads_n
    })
}

pub(super) const GEMM: Variant = Variant::new(space("gemm"), gemm);
pub(super) const STRUCTURED: Variant = Variant::new(space("gemm_structured"), gemm);
pub(super) const SEMIRING: Variant =
    Variant::new(space("semiring").in_precisions(&[F16, Bf16, F32, F64]), semiring);

fn gemm(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let plan = tiled(case, [&op.alpha, &op.beta], [&op.a, &op.b, &op.c], None)?;
    let plan = plan.define("structured", op.a.structure != Structure::General);
    Some(plan.define("wide_output", op.c.precision() != op.a.precision()))
}

fn semiring(case: &Case) -> Option<Plan> {
    let Op::Semiring(op) = case.op else { return None };
    tiled(case, [&op.alpha, &op.beta], [&op.a, &op.b, &op.c], Some(op.algebra))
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
    let (plan, [tile_m, tile_n, tile_k, threads_m, threads_n]) =
        case.plan(source!("gemm"), ["tile_m", "tile_n", "tile_k", "threads_m", "threads_n"])?;
    let tiles = c.rows().div_ceil(tile_m) * c.cols().div_ceil(tile_n);
    Some(
        plan.define("min_plus", algebra == Some(Algebra::MinPlus))
            .define("plus_min", algebra == Some(Algebra::PlusMin))
            .grid(tiles * c.count(), threads_m * threads_n)
            .local_bytes((tile_m + tile_n + 2) * tile_k * a.precision().acc().bytes())
            .coefficient(alpha)
            .matrix(left)
            .matrix(right)
            .coefficient(beta)
            .matrix(c),
    )
}
