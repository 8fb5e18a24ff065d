//! The launches of `gemm.cl`.

use crate::gpu::{Case, Plan};
use crate::op::{Algebra, Op, Operand, Value};
use crate::view::Structure;

pub(super) fn gemm(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let plan = tiled(case, [&op.alpha, &op.beta], [&op.a, &op.b, &op.c], None)?;
    let plan = plan.define("structured", op.a.structure != Structure::General);
    Some(plan.define("wide_output", op.c.precision() != op.a.precision()))
}

pub(super) fn semiring(case: &Case) -> Option<Plan> {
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
    (tile_m % threads_m == 0 && tile_n % threads_n == 0).then(|| {
        plan.define("min_plus", algebra == Some(Algebra::MinPlus))
            .define("plus_min", algebra == Some(Algebra::PlusMin))
            .grid(tiles * c.count(), threads_m * threads_n)
            .local_bytes((tile_m + tile_n + 2) * tile_k * a.precision().acc().bytes())
            .coefficient(alpha)
            .matrix(left)
            .matrix(right)
            .coefficient(beta)
            .matrix(c)
    })
}
