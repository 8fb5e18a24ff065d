//! Launches of kernels that sum each line of a matrix to one result, as `lines.h` describes.

use bytemuck::{Pod, Zeroable};

use super::log2_covering;
use crate::backend::Operand;
use crate::backend::tuning::{Param, Space};
use crate::gpu::spaces::{ITEMS, RESIDENT, THREADS, are_powers_of_two, portable};
use crate::gpu::{Case, KernelCall, Plan, Source};

/// How many neighbouring threads keep to neighbouring elements.
const RUN: Param = ("run", &[1, 8, 16, 32, 64, 128]);
/// The blocks for each multiprocessor that count as filling the device.
const BLOCKS_PER_UNIT: Param = ("blocks_per_unit", &[1, 2, 4, 8, 16, 32]);

/// The number of neighbouring lines whose threads read together when they go across the lines.
pub const LINES_IN_STEP: usize = 32;

/// The most terms that a thread adds in one running sum. More would lose digits.
const LONGEST_SUM: usize = 4096;
/// The terms that a thread adds once a line is cut because of [`LONGEST_SUM`].
const SHORT_SUM: usize = 512;

/// The space of a kernel that is planned by [`Lines::of_columns`].
pub const fn space(op: &'static str) -> Space {
    portable(op, &[THREADS, ITEMS, RESIDENT, RUN, BLOCKS_PER_UNIT]).with_rule(|entry, _| {
        are_powers_of_two(entry, ["threads", "run"]) && entry.param("run") <= entry.param("threads")
    })
}

/// How the threads of a block share out its lines in one pass.
#[derive(Clone, Copy)]
pub struct LineThreads {
    /// A line has `2^shift` threads.
    pub shift: usize,
    /// Whether neighbouring threads go along a line, rather than across the lines.
    pub along: bool,
}

/// What the first pass leaves in scratch for the second: a partial sum for each part of each line.
#[derive(Clone, Copy)]
pub struct PartialSums {
    /// The size of one partial sum.
    pub bytes: usize,
    /// Whether the sums of one line are next to each other, rather than those of one part.
    pub along: bool,
}

/// The `Lines` of `lines.h`. Each array has the `shift` and the `along` of a [`LineThreads`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct LinesArgument {
    in_member: i64,
    all: i64,
    parts: i64,
    depth: i64,
    second_pass: i64,
    first_threads: [i64; 2],
    second_threads: [i64; 2],
}

/// The division of lines among blocks. If a line has several parts, a second pass adds them.
pub struct Lines {
    /// The lines of one member.
    pub in_member: usize,
    /// The lines of all members.
    pub all: usize,
    /// The parts that each line is cut into.
    pub parts: usize,
    /// The elements in a part.
    pub depth: usize,
    /// The threads in a block.
    pub threads: usize,
    /// The blocks of the first pass.
    pub blocks: usize,
    pub first_pass: LineThreads,
    pub partial_sums: PartialSums,
}

impl Lines {
    /// Starts a call that sums `len` elements of each column of `a`.
    pub fn of_columns(
        case: &Case,
        source: &'static Source,
        a: &Operand,
        len: usize,
        partial_sums: PartialSums,
    ) -> Option<(KernelCall, Self)> {
        /// So many threads together read a whole memory sector.
        const SECTOR_THREADS: usize = 4;
        /// A part is worth a second pass only if its threads load their items so many times.
        const LEAST_TURNS: usize = 4;
        let (call, [threads, items, _]) =
            case.tuned_call(source, ["threads", "items", "resident"])?;
        let [run, blocks_per_unit] = case.entry.values(["run", "blocks_per_unit"]);
        let all = a.cols() * a.count();
        let along = a.runs_down_columns();

        // The threads for each line that would fill the device, and those that it has work for.
        let wanted = (case.limits.units * blocks_per_unit * threads).div_ceil(all);
        let useful = len.div_ceil(items);
        let shift = match along {
            true => log2_covering(useful.max(len.min(SECTOR_THREADS)), wanted.clamp(run, threads)),
            false => log2_covering(useful.min(wanted), threads >> log2_covering(all, run)),
        };

        let parts = (wanted >> shift).min(len / ((LEAST_TURNS * items) << shift)).max(1);
        let is_long = len / parts > LONGEST_SUM << shift;
        let parts = if is_long { len.div_ceil(SHORT_SUM << shift) } else { parts };
        let depth = len.div_ceil(parts).max(1).next_multiple_of(items << shift);
        let parts = len.div_ceil(depth).max(1);
        let lines = Self {
            in_member: a.cols(),
            all,
            parts,
            depth,
            threads,
            blocks: all.div_ceil(threads >> shift) * parts,
            first_pass: LineThreads { shift, along },
            partial_sums,
        };
        Some((call, lines))
    }

    fn second_pass(&self) -> LineThreads {
        const PARTS_PER_THREAD: usize = 4;
        let along = self.partial_sums.along;
        let most_threads = match along {
            true => self.threads,
            false => self.threads >> log2_covering(self.all, LINES_IN_STEP.min(self.threads)),
        };
        let shift = log2_covering(self.parts.div_ceil(PARTS_PER_THREAD), most_threads);
        LineThreads { shift, along }
    }

    /// Sets the grid of the first pass, and adds two arguments: the `Lines`, and the scratch for
    /// the partial sums.
    pub fn add_to(&self, call: KernelCall) -> KernelCall {
        let fields = |threads: LineThreads| [threads.shift as i64, threads.along.into()];
        let partial_sums = if self.parts > 1 { self.all * self.parts } else { 0 };
        call.define("log_threads", self.threads.ilog2() as usize)
            .grid(self.blocks, self.threads)
            .local_bytes(self.threads * self.partial_sums.bytes)
            .record(LinesArgument {
                in_member: self.in_member as i64,
                all: self.all as i64,
                parts: self.parts as i64,
                depth: self.depth as i64,
                second_pass: self.blocks as i64,
                first_threads: fields(self.first_pass),
                second_threads: fields(self.second_pass()),
            })
            .scratch(partial_sums * self.partial_sums.bytes)
    }

    /// The plan that runs a finished call, and then a second pass if there are parts to add.
    pub fn plan(&self, first_pass: KernelCall) -> Plan {
        if self.parts == 1 {
            return first_pass.into();
        }
        let lines_per_block = self.threads >> self.second_pass().shift;
        let second_pass = first_pass.next_pass(self.all.div_ceil(lines_per_block));
        Plan::from(first_pass).then(second_pass)
    }
}
