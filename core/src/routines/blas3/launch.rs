//! The plans of the family's portable kernels, which lie in `kernels/`.

use Precision::{Bf16, F16, F32, F64};

use super::op::{Algebra, Gemm};
use crate::backend::tuning::{Param, Space};
use crate::backend::{Operand, Operation, Value};
use crate::base::{Precision, Structure};
use crate::families::Op;
use crate::gpu::mapping::threads_per_idle_column;
use crate::gpu::spaces::{THREADS, portable, portable_in_fields};
use crate::gpu::{Case, KernelCall, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(product_space("gemm"), gemm),
    Variant::new(product_space("gemm_structured"), gemm),
    Variant::new(product_space("semiring").in_precisions(&[F16, Bf16, F32, F64]), semiring),
    Variant::new(portable("trmm_repair", &[THREADS]), trmm_repair),
    Variant::new(TRSM, trsm),
];

const PRODUCT_PARAMS: &[Param] = &[
    ("tile_m", &[16, 32, 64, 128, 256]),
    ("tile_n", &[16, 32, 64, 128]),
    ("tile_k", &[8, 16, 32]),
    ("threads_m", &[4, 8, 16, 32]),
    ("threads_n", &[4, 8, 16, 32]),
    ("stages", &[1, 2]),
];

const PRODUCT_NAMES: [&str; 6] = ["tile_m", "tile_n", "tile_k", "threads_m", "threads_n", "stages"];

/// The space of an op that `gemm.cl` computes.
const fn product_space(op: &'static str) -> Space {
    portable(op, PRODUCT_PARAMS).with_rule(|entry, precision| {
        let [tile_m, tile_n, _, threads_m, threads_n, stages] = entry.values(PRODUCT_NAMES);
        // A thread's sums are to stay in registers.
        let sum_bytes = tile_m * tile_n * precision.acc().bytes() / (threads_m * threads_n);
        tile_m % threads_m == 0 && tile_n % threads_n == 0 && sum_bytes <= 512 && stages <= 2
    })
}

/// What `gemm.cl` computes: `C = alpha A B + beta C`, in ordinary arithmetic or in a semiring.
struct Product<'a> {
    alpha: &'a Value,
    a: &'a Operand,
    b: &'a Operand,
    beta: &'a Value,
    c: &'a Operand,
    algebra: Option<Algebra>,
}

impl Product<'_> {
    fn call(self, case: &Case) -> Option<KernelCall> {
        /// The padding of each line of a slice in local memory.
        const PADDING_BYTES: usize = 16;
        let Self { alpha, a, b, beta, c, algebra } = self;
        // The kernel takes the transpose of B, and writes C down its columns. A C that is stored by
        // rows is computed as Cᵀ = Bᵀ Aᵀ.
        let (left, right_transposed, c) = match c.runs_down_columns() {
            true => (a, &b.transpose(), c),
            false => (&b.transpose(), a, &c.transpose()),
        };
        let (call, [tile_m, tile_n, tile_k, threads_m, threads_n, stages]) =
            case.tuned_call(source!("gemm"), PRODUCT_NAMES)?;
        // The drivers split every other long sum.
        let is_never_split = c.sizes.is_some() || algebra == Some(Algebra::PlusMin);
        let tiles = c.rows().div_ceil(tile_m) * c.cols().div_ceil(tile_n);
        let line_bytes = (tile_m + tile_n) * a.precision().acc().bytes() + 2 * PADDING_BYTES;
        let call = call
            .define("min_plus", algebra == Some(Algebra::MinPlus))
            .define("plus_min", algebra == Some(Algebra::PlusMin))
            .define("long_sums", is_never_split && a.cols() > Gemm::LONGEST_SUM)
            .define("structured", a.structure != Structure::General)
            .grid(tiles * c.count(), threads_m * threads_n)
            .local_bytes(stages * tile_k * line_bytes)
            .mixed(c)
            .coefficient(alpha)
            .matrix(left)
            .matrix(right_transposed)
            .coefficient(beta)
            .matrix(c);
        Some(call)
    }
}

fn gemm(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let product =
        Product { alpha: &op.alpha, a: &op.a, b: &op.b, beta: &op.beta, c: &op.c, algebra: None };
    Some(product.call(case)?.define("wide_output", op.c.precision() != op.a.precision()).into())
}

fn semiring(case: &Case) -> Option<Plan> {
    let Op::Semiring(op) = case.op else { return None };
    let algebra = Some(op.algebra);
    let product =
        Product { alpha: &op.alpha, a: &op.a, b: &op.b, beta: &op.beta, c: &op.c, algebra };
    Some(product.call(case)?.into())
}

fn trmm_repair(case: &Case) -> Option<Plan> {
    let Op::TrmmRepair(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("trmm_repair"), ["threads"])?;
    let members = op.c.count();
    let column_threads = threads_per_idle_column(case, &op.c);
    let call = call
        .grid((op.c.cols() * members * column_threads).div_ceil(threads), threads)
        .integer(members)
        .integer(column_threads)
        .coefficient(&op.alpha)
        .matrix(&op.a)
        .matrix(&op.b)
        .matrix(&op.c);
    Some(call.into())
}

const TRSM_PARAMS: &[Param] =
    &[("step", &[8, 16, 32]), ("cols", &[4, 8, 16, 32, 64]), ("groups", &[1, 2, 4, 8, 16])];

const TRSM: Space = portable_in_fields("trsm", TRSM_PARAMS).with_rule(|entry, _| {
    let [step, groups] = entry.values(["step", "groups"]);
    step % groups == 0
});

fn trsm(case: &Case) -> Option<Plan> {
    let Op::Trsm(op) = case.op else { return None };
    let (call, [step, cols, groups]) =
        case.tuned_call(source!("trsm"), ["step", "cols", "groups"])?;
    let call = call
        .grid(op.b.cols().div_ceil(cols) * op.b.count(), cols * groups)
        .local_bytes(step * (step + cols + 4) * op.precision().bytes())
        .matrix(&op.l)
        .matrix(&op.b);
    Some(call.into())
}
