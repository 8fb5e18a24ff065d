//! The plans of the kernels in `kernels/`, which are for OpenCL on a CPU. A block is one thread.

use tessal_core::Precision;
use tessal_core::gpu::{Case, Header, Plan, Source, Variant};
use tessal_core::op::{Op, Operand};
use tessal_core::tuning::{Entry, Param, Space};

const HEADERS: &[Header] = &[Header::new("columns.h", include_str!("../kernels/columns.h"))];

static GEMM: Source =
    Source::new("tessal_gemm_packed", include_str!("../kernels/gemm.cl")).with_headers(HEADERS);
static GEMV: Source =
    Source::new("tessal_gemv_streamed", include_str!("../kernels/gemv.cl")).with_headers(HEADERS);
static GER: Source =
    Source::new("tessal_ger_streamed", include_str!("../kernels/ger.cl")).with_headers(HEADERS);

pub(crate) const FOR_CPUS: &[Variant] = &[
    Variant::new(Space::kernel("gemm", "packed", PACKED).with_rule(is_packable), gemm),
    Variant::new(streamed("gemv"), gemv),
    Variant::new(streamed("ger"), ger),
];

/// The lengths of OpenCL's vector types.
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

/// No CPU has more vector registers, and the time to compile grows with the unrolling.
const REGISTERS: usize = 32;

/// The rule of `gemm.cl`: its sums fit the registers, and its panels the private memory.
fn is_packable(entry: &Entry, precision: Precision) -> bool {
    let [width, vectors, columns, down, across, depth] = entry.values(PACKED_NAMES);
    let (rows, cols) = (width * vectors * down, columns * across);
    WIDTHS.contains(&(width as u32))
        && vectors * (columns + 1) < REGISTERS
        && depth % 2 == 0
        && (rows * cols + (rows + cols) * depth) * precision.acc().real().bytes() <= PRIVATE_BYTES
}

/// The space of `gemv.cl` or `ger.cl`.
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

/// The fewest elements of a matrix that are worth a separate block.
const LEAST_ELEMENTS: usize = 1 << 15;

/// Cuts `len` into about `wanted` equal pieces, and returns their length. That is a multiple of
/// `grain`, and at most `most` grains, so there may be more pieces.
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

/// The number of blocks into which to cut each member, so that every core has one if the work is
/// worth it.
fn blocks_per_member(case: &Case, a: &Operand) -> usize {
    case.limits.units.div_ceil(a.count()).min(a.rows() * a.cols() / LEAST_ELEMENTS).max(1)
}

fn gemm(case: &Case) -> Option<Plan> {
    let Op::Gemm(op) = case.op else { return None };
    let (left, right_transposed, c) = match op.c.runs_down_columns() {
        true => (&op.a, &op.b.transpose(), &*op.c),
        false => (&op.b.transpose(), &op.a, &op.c.transpose()),
    };
    let (call, [width, vectors, columns, down, across, _]) =
        case.tuned_call(&GEMM, PACKED_NAMES)?;
    let strip = width * vectors / (1 + usize::from(c.precision().is_complex()));
    // Smaller blocks pack more for each product, so they are only for cores that would be idle.
    let wanted = case.limits.units.div_ceil(c.count());
    let height = piece(c.rows(), strip, down, wanted.isqrt());
    let breadth = piece(c.cols(), columns, across, wanted.div_ceil(c.rows().div_ceil(height)));
    let call = call
        .define("wide_output", c.precision() != op.a.precision())
        .grid(c.rows().div_ceil(height) * c.cols().div_ceil(breadth) * c.count(), 1)
        .integer(height)
        .integer(breadth)
        .coefficient(&op.alpha)
        .matrix(left)
        .matrix(right_transposed)
        .coefficient(&op.beta)
        .matrix(c);
    Some(call.into())
}

fn gemv(case: &Case) -> Option<Plan> {
    let Op::Gemv(op) = case.op else { return None };
    let (call, [width, _, panel]) = case.tuned_call(&GEMV, STREAMED_NAMES)?;
    let transposed = !has_columns(&op.a);
    let a = if transposed { &op.a.transpose() } else { &op.a };
    let height = piece(op.y.rows(), width, panel / width, blocks_per_member(case, a));
    let call = call
        .grid(op.y.rows().div_ceil(height) * op.y.count(), 1)
        .integer(height)
        .integer(transposed)
        .coefficient(&op.alpha)
        .matrix(a)
        .matrix(&op.x)
        .coefficient(&op.beta)
        .matrix(&op.y);
    Some(call.into())
}

fn ger(case: &Case) -> Option<Plan> {
    let Op::Ger(op) = case.op else { return None };
    let (call, [_, columns, panel]) = case.tuned_call(&GER, STREAMED_NAMES)?;
    let (x, y, a) = match has_columns(&op.a) {
        true => (&op.x, &op.y, &*op.a),
        false => (&op.y, &op.x, &op.a.transpose()),
    };
    // A bound on a block's columns gives each core several blocks, which evens out a triangle.
    const MOST_COLUMNS: usize = 256;
    let breadth = piece(a.cols(), columns, MOST_COLUMNS / columns, blocks_per_member(case, a));
    let call = call
        .grid(a.rows().div_ceil(panel) * a.cols().div_ceil(breadth) * a.count(), 1)
        .integer(breadth)
        .integer(op.rank_two)
        .coefficient(&op.alpha)
        .matrix(x)
        .matrix(y)
        .matrix(a);
    Some(call.into())
}
