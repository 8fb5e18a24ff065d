//! The launches of the kernels in `kernels/`, which are for processors: a block is one thread.

use tessal_core::Precision;
use tessal_core::gpu::{Case, Plan, Source, Variant};
use tessal_core::op::{Op, Operand};
use tessal_core::tuning::{Entry, Param, Space};

/// The source of a kernel, after `columns.h`.
macro_rules! source {
    ($name:literal, $file:literal) => {
        Source::new(
            $name,
            &[include_str!("../kernels/columns.h"), include_str!(concat!("../kernels/", $file))],
        )
    };
}

static GEMM: Source = source!("tessal_gemm_packed", "gemm.cl");
static GEMV: Source = source!("tessal_gemv_streamed", "gemv.cl");
static GER: Source = source!("tessal_ger_streamed", "ger.cl");

pub(crate) const FOR_PROCESSORS: &[Variant] = &[
    Variant::new(Space::kernel("gemm", "packed", PACKED).with_rule(is_packable), gemm),
    Variant::new(streamed("gemv"), gemv),
    Variant::new(streamed("ger"), ger),
];

const WIDTHS: &[u32] = &[2, 4, 8, 16];

const PACKED_NAMES: [&str; 6] = ["width", "vectors", "columns", "down", "across", "depth"];
const PACKED: &[Param] = &[
    ("width", WIDTHS),
    ("vectors", &[2, 3, 4]),
    ("columns", &[4, 6, 8, 12]),
    ("down", &[4, 8, 12, 16, 24, 32]),
    ("across", &[8, 16, 24, 32, 48]),
    ("depth", &[64, 96, 128, 192, 256]),
];

const STREAMED_NAMES: [&str; 3] = ["width", "columns", "panel"];
const STREAMED: &[Param] =
    &[("width", WIDTHS), ("columns", &[1, 2, 4, 8]), ("panel", &[512, 1024, 2048, 4096, 8192])];

/// The most private memory of a block, which lies on the stack of one of the driver's threads.
const PRIVATE_BYTES: usize = 448 << 10;

/// No processor has more vector registers, and the time to compile grows with the unrolling.
const REGISTERS: usize = 32;

fn is_packable(entry: &Entry, precision: Precision) -> bool {
    let [width, vectors, columns, down, across, depth] = entry.values(PACKED_NAMES);
    let (rows, cols) = (width * vectors * down, columns * across);
    WIDTHS.contains(&(width as u32))
        && vectors * (columns + 1) < REGISTERS
        && depth % 2 == 0
        && (rows * cols + (rows + cols) * depth) * precision.acc().real().bytes() <= PRIVATE_BYTES
}

const fn streamed(routine: &'static str) -> Space {
    let space = Space::kernel(routine, "streamed", STREAMED);
    space.in_precisions(&[Precision::F32, Precision::F64]).with_rule(|entry, precision| {
        let [width, columns, panel] = entry.values(STREAMED_NAMES);
        WIDTHS.contains(&(width as u32))
            && 2 * columns <= REGISTERS
            && panel % width == 0
            && 2 * panel * precision.bytes() <= PRIVATE_BYTES
    })
}

/// The fewest elements of a matrix that are worth a block of their own.
const LEAST_ELEMENTS: usize = 1 << 15;

/// The length of the equal pieces, each a multiple of `grain` and at most `most` grains, into which
/// `len` is cut. There are about `wanted` of them if it is long enough, or else more.
fn piece(len: usize, grain: usize, most: usize, wanted: usize) -> usize {
    let grains = len.div_ceil(grain).max(1);
    grains.div_ceil(grains.div_ceil(most).max(wanted)) * grain
}

/// Whether a column's elements are evenly spaced, and no further apart than a row's.
fn has_columns(a: &Operand) -> bool {
    match a.layout.growth() {
        [0, 0] => a.runs_down_columns(),
        [down, _] => down == 0,
    }
}

/// Into how many blocks to cut each member, so that every core has one if the work is worth it.
fn shares(case: &Case, a: &Operand) -> usize {
    case.limits.units.div_ceil(a.count()).min(a.rows() * a.cols() / LEAST_ELEMENTS).max(1)
}

fn gemm(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let (left, right, c) = match op.c.runs_down_columns() {
        true => (&op.a, &op.b.transpose(), &*op.c),
        false => (&op.b.transpose(), &op.a, &op.c.transpose()),
    };
    let (plan, [width, vectors, columns, down, across, _]) = case.plan(&GEMM, PACKED_NAMES)?;
    let strip = width * vectors / (1 + usize::from(c.precision().is_complex()));
    // Smaller blocks pack more for each product, so they are only for cores that would be idle.
    let wanted = case.limits.units.div_ceil(c.count());
    let height = piece(c.rows(), strip, down, wanted.isqrt());
    let breadth = piece(c.cols(), columns, across, wanted.div_ceil(c.rows().div_ceil(height)));
    let plan = plan
        .define("wide_output", c.precision() != op.a.precision())
        .grid(c.rows().div_ceil(height) * c.cols().div_ceil(breadth) * c.count(), 1);
    let plan = plan.integer(height).integer(breadth).coefficient(&op.alpha);
    Some(plan.matrix(left).matrix(right).coefficient(&op.beta).matrix(c))
}

fn gemv(case: &Case) -> Option<Plan> {
    let Op::Gemv(op) = case.op else { return None };
    let (plan, [width, _, panel]) = case.plan(&GEMV, STREAMED_NAMES)?;
    let transposed = !has_columns(&op.a);
    let a = if transposed { &op.a.transpose() } else { &op.a };
    let height = piece(op.y.rows(), width, panel / width, shares(case, a));
    let plan = plan.grid(op.y.rows().div_ceil(height) * op.y.count(), 1);
    let plan = plan.integer(height).integer(transposed).coefficient(&op.alpha);
    Some(plan.matrix(a).matrix(&op.x).coefficient(&op.beta).matrix(&op.y))
}

fn ger(case: &Case) -> Option<Plan> {
    let Op::Ger(op) = case.op else { return None };
    let (plan, [_, columns, panel]) = case.plan(&GER, STREAMED_NAMES)?;
    let (x, y, a) = match has_columns(&op.a) {
        true => (&op.x, &op.y, &*op.a),
        false => (&op.y, &op.x, &op.a.transpose()),
    };
    // Several blocks for each core even out a triangle.
    let breadth = piece(a.cols(), columns, 256 / columns, shares(case, a));
    let plan = plan.grid(a.rows().div_ceil(panel) * a.cols().div_ceil(breadth) * a.count(), 1);
    let plan = plan.integer(breadth).integer(op.rank_two).coefficient(&op.alpha);
    Some(plan.matrix(x).matrix(y).matrix(a))
}
