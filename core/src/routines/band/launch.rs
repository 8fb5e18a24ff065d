//! The plans of the family's portable kernels, which lie in `kernels/`.

use super::op::{BandFactors, BlockRows, Partitions, WIDEST_PARTITIONED};
use crate::backend::tuning::{Entry, Param, Space};
use crate::backend::{Operand, Operation};
use crate::base::Precision;
use crate::families::Op;
use crate::gpu::mapping::BLOCK_REDUCTION_BYTES;
use crate::gpu::spaces::{RESIDENT, THREADS, are_powers_of_two, portable_in_fields};
use crate::gpu::{Case, Header, KernelCall, Plan, Source, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(windowed("band_factor"), factor),
    Variant::new(windowed("band_substitute"), substitute),
    Variant::new(GTSV, gtsv),
    Variant::new(portable_in_fields("partition_reduce", &[THREADS, KIB, RESIDENT]), reduce),
    Variant::new(portable_in_fields("partition_expand", &[THREADS]), expand),
];

/// The local memory of a block, in KiB.
const KIB: Param = ("kib", &[2, 4, 6, 8, 12, 15, 16, 24, 32, 46]);

const GTSV: Space = portable_in_fields("gtsv", &[THREADS, ("chunk", &[4, 8, 16]), RESIDENT])
    .with_rule(|entry, _| {
        are_powers_of_two(entry, ["threads", "chunk"])
            && entry.param("chunk") <= entry.param("threads")
    });

const WINDOW_H: &[Header] = &[Header::new("window.h", include_str!("kernels/window.h"))];
const PARTITION_H: &[Header] = &[Header::new("partition.h", include_str!("kernels/partition.h"))];

/// The space of a kernel with a window in local memory, and another form for a band that is too
/// wide for that.
const fn windowed(op: &'static str) -> Space {
    fn rule(entry: &Entry, _: Precision) -> bool {
        are_powers_of_two(entry, ["threads", "wide_threads"])
    }
    portable_in_fields(op, &[THREADS, KIB, ("wide_threads", &[64, 128, 256, 512])]).with_rule(rule)
}

/// The elements that fit in the local memory that an entry gives a block.
fn capacity(case: &Case) -> Option<usize> {
    Some(case.entry.param("kib")?.checked_mul(1024)? / case.op.precision().bytes())
}

/// Starts a call of a kernel that includes `window.h`, and returns its threads too. With a
/// `capacity` of 0 the window stays in global memory.
fn window_call(
    case: &Case,
    source: &'static Source,
    capacity: usize,
) -> Option<(KernelCall, usize)> {
    let threads = case.entry.param(if capacity > 0 { "threads" } else { "wide_threads" })?;
    Some((case.call(source).define("threads", threads).define("capacity", capacity), threads))
}

/// Factors each member in one block if its window fits local memory, and else panel by panel.
fn factor(case: &Case) -> Option<Plan> {
    /// The columns that a block takes in a launch of the wide form.
    const WIDE_PANEL: usize = 8;
    /// The fewest steps that repay moving the window.
    const LEAST_PANEL: usize = 4;
    let Op::BandFactor(op) = case.op else { return None };
    let ([below, above], capacity) = (op.diagonals(), capacity(case)?);
    let reach = below.max(above);
    let (kind, given, pivots) = match &op.factors {
        BandFactors::Lu { above, pivots } => (0usize, *above, pivots),
        // The status stands in for pivots that are absent.
        BandFactors::Cholesky => (1, 0, &op.status),
        BandFactors::Ldl => (2, 0, &op.status),
    };
    let fitting = (capacity / (below + above + 1)).saturating_sub(reach);
    let (capacity, panel) =
        if fitting >= LEAST_PANEL { (capacity, fitting) } else { (0, WIDE_PANEL) };
    let (call, threads) = window_call(case, source!("band_factor", WINDOW_H), capacity)?;
    let call = if capacity > 0 {
        call.local_bytes(capacity * op.precision().bytes()).grid(op.a.count(), threads)
    } else {
        call.local_bytes(threads * BLOCK_REDUCTION_BYTES)
            .grid(op.a.count() * reach.div_ceil(panel).max(1), threads)
            .repeated(op.a.rows().min(op.a.cols()).div_ceil(panel) + 1)
    };
    let down = below.next_power_of_two().min(threads);
    let integers = [kind, below, above, given, panel, down, op.a.count()];
    let call = call.matrix(&op.a).matrix(pivots).matrix(&op.status);
    Some(integers.into_iter().fold(call, KernelCall::integer).into())
}

/// Solves for some right-hand sides of a member in each block.
fn substitute(case: &Case) -> Option<Plan> {
    /// The steps that the window should hold, if fewer right-hand sides let it.
    const WANTED_PANEL: usize = 16;
    /// The `MOST_STEPS` of the kernel, whose pivots are in local memory.
    const LONGEST_PANEL: usize = 128;
    let Op::BandSubstitute(op) = case.op else { return None };
    let (height, capacity) = (op.l.rows(), capacity(case)?);
    // A window has `panel` columns of L, and `panel + height` rows of `across` columns of B.
    let fitting = |across: usize| capacity.saturating_sub(height * across) / (height + across);
    let capacity = if fitting(1) >= WANTED_PANEL / 4 { capacity } else { 0 };
    let (call, threads) = window_call(case, source!("band_substitute", WINDOW_H), capacity)?;
    let mut across = op.b.cols().next_power_of_two().min(threads);
    while across > 1
        && if capacity > 0 { fitting(across) < WANTED_PANEL } else { across * height > 4 * threads }
    {
        across /= 2;
    }
    let panel = if capacity > 0 { fitting(across).min(LONGEST_PANEL) } else { LONGEST_PANEL };
    // B stands in for pivots that are absent.
    let call = call
        .define("most_steps", LONGEST_PANEL)
        .local_bytes(
            (capacity + threads) * op.precision().bytes() + LONGEST_PANEL * size_of::<u32>(),
        )
        .grid(op.b.count() * op.b.cols().div_ceil(across), threads)
        .matrix(&op.l)
        .matrix(op.pivots.as_ref().unwrap_or(&op.b))
        .matrix(&op.b)
        .integer(op.is_unit)
        .integer(op.is_transposed)
        .integer(op.pivots.is_some())
        .integer(panel)
        .integer(across);
    Some(call.into())
}

/// Solves for one right-hand side of one member in each thread.
fn gtsv(case: &Case) -> Option<Plan> {
    let Op::Gtsv(op) = case.op else { return None };
    let (call, [threads, chunk, _]) =
        case.tuned_call(source!("gtsv"), ["threads", "chunk", "resident"])?;
    let (systems, bytes) = (op.b.count() * op.b.cols(), op.precision().bytes());
    let operands: [&Operand; 4] = [&op.lower, &op.diagonal, &op.upper, &op.b];
    let layout = op.b.layout;
    let between = if op.b.cols() > 1 { layout.col_stride() } else { layout.batch_stride() };
    let is_interleaved =
        between != 0 && between.unsigned_abs() < layout.row_stride().unsigned_abs();
    let call = operands
        .into_iter()
        .fold(call, KernelCall::matrix)
        .local_bytes(4 * threads * ((chunk + 1) * bytes + size_of::<i64>()))
        .grid(systems.div_ceil(threads), threads)
        .matrix(&op.status)
        .integer(systems)
        .integer(is_interleaved)
        .scratch(3 * op.b.rows().div_ceil(chunk) * systems * bytes);
    Some(call.into())
}

/// Starts a call of a kernel that includes `partition.h`, with `tasks` for each partition, and
/// gives it the level. Blocks of order 2 take a thread for each task, and wider ones a block.
fn partition_call(
    case: &Case,
    source: &'static Source,
    level: &Partitions,
    tasks: usize,
) -> Option<KernelCall> {
    let (call, [threads]) = case.tuned_call(source, ["threads"])?;
    let (tasks, by_thread) = (tasks * level.count(), level.width == 2);
    let Partitions { order, below, width, span, length } = *level;
    let fields = [order, below, width, span, length, level.block_rows(), level.count(), tasks];
    let call = call
        .define("by_thread", by_thread)
        .grid(if by_thread { tasks.div_ceil(threads) } else { tasks }, threads)
        .record(fields.map(|field| field as i64));
    Some(call)
}

fn reduce(case: &Case) -> Option<Plan> {
    let Op::PartitionReduce(op) = case.op else { return None };
    let k = op.partitions.width;
    let capacity = if k == 2 { 0 } else { capacity(case)? };
    // The right-hand sides of a task. A row of the stack may have one more element, as padding.
    let group = match k {
        2 => 1,
        _ => (capacity / (2 * k)).saturating_sub(3 * k + 1).min(op.b.cols()).min(2 * k),
    };
    if group == 0 {
        return None;
    }
    // Other operands stand in for those that are absent.
    let (matrix, failures) = match &op.rows {
        BlockRows::Band { lower, diagonal, upper } => ([lower, diagonal, upper], &op.b),
        BlockRows::Reduced { blocks, failures } => ([blocks; 3], failures),
    };
    let tasks = op.b.count() * op.b.cols().div_ceil(group);
    let call =
        partition_call(case, source!("partition_reduce", PARTITION_H), &op.partitions, tasks)?
            .define("capacity", capacity)
            .define("resident", case.entry.param("resident")?)
            .local_bytes(capacity * op.precision().bytes());
    let call = (matrix.into_iter().fold(call, KernelCall::matrix))
        .matrix(failures)
        .matrix(&op.b)
        .matrix(&op.eliminated)
        .matrix(op.reduced.as_ref().unwrap_or(&op.eliminated))
        .matrix(&op.failures)
        .integer(group);
    Some(call.into())
}

fn expand(case: &Case) -> Option<Plan> {
    let Op::PartitionExpand(op) = case.op else { return None };
    let tasks = op.x.count() * op.x.cols();
    // The eliminated rows stand in for an outer solution that is absent.
    let call =
        partition_call(case, source!("partition_expand", PARTITION_H), &op.partitions, tasks)?
            .define("widest", WIDEST_PARTITIONED)
            .local_bytes(4 * WIDEST_PARTITIONED * op.precision().bytes())
            .matrix(&op.eliminated)
            .matrix(op.outer.as_ref().unwrap_or(&op.eliminated))
            .matrix(&op.x)
            .integer(op.skipped());
    Some(call.into())
}
