//! Launches of the fused kernels of batches, in which a subgroup of threads holds a tile of a small
//! member in registers, as `subgroup.h` describes.

use crate::backend::tuning::{Param, Space};
use crate::backend::{Operand, Operation, size_class};
use crate::gpu::spaces::{are_powers_of_two, portable_in_fields};
use crate::gpu::{Case, KernelCall, Source};

const PARAMS: &[Param] = &[
    // A subgroup is a grid of `down × across` threads.
    ("down", &[4, 8, 16, 32]),
    ("across", &[1, 2, 4, 8, 16, 32]),
    // The threads in a block, unless a single subgroup has more.
    ("threads", &[32, 64, 128]),
    // The most 32-bit registers that a thread's part of the tile may take.
    ("held", &[64, 72, 100, 128, 200]),
    // The registers that a thread needs beside its part of the tile.
    ("spare", &[40, 56, 72]),
    // The columns, or the QR sweeps, that are staged in local memory at a time.
    ("depth", &[4, 8, 16]),
];

/// The 32-bit registers of a multiprocessor.
pub const UNIT_REGISTERS: usize = 1 << 16;
/// The most threads that a multiprocessor runs at once.
const UNIT_THREADS: usize = 2048;
/// The most blocks that a multiprocessor runs at once.
const UNIT_BLOCKS: usize = 32;
/// The most rows that a thread takes, which bounds the length of the unrolled code.
const MOST_ROWS: usize = 32;
/// The most columns that a thread takes, so that a word has a bit for each.
const MOST_COLS: usize = 64;

/// The space of a kernel that is planned by [`Subgroup::fitted`].
pub const fn space(op: &'static str) -> Space {
    portable_in_fields(op, PARAMS).with_rule(|entry, _| {
        let [down, threads, depth] = entry.values(["down", "threads", "depth"]);
        are_powers_of_two(entry, ["down", "across", "depth"])
            && down <= 32
            && threads % 32 == 0
            && depth >= 2
    })
}

/// The part of a member that a subgroup holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Tile {
    Rectangle,
    LowerTriangle,
}

/// The shape of a subgroup and its tile, which become the defines of `subgroup.h`.
#[derive(Clone, Copy)]
pub struct Subgroup {
    /// The threads that share each column.
    pub down: usize,
    /// The threads that share each row.
    pub across: usize,
    /// The rows of the tile that a thread holds.
    pub rows: usize,
    /// The columns of the tile that a thread holds.
    pub cols: usize,
    /// The subgroups in a block.
    pub per_block: usize,
    /// The columns that are staged in local memory at a time.
    pub depth: usize,
    /// Whether the matrix may be wider than the tile, and is then taken in panels.
    pub panels: bool,
    /// The registers that a thread needs in all.
    pub registers: usize,
}

/// What a kernel declares in local memory, beside a few elements for each thread column.
#[derive(Clone, Copy, Default)]
pub struct LocalMemory {
    /// The sum of the counts of its `LOCAL_COLUMNS`.
    pub columns: usize,
    /// Whether it has `REDUCTION_SCRATCH`.
    pub reductions: bool,
    /// Whether it has `LOCAL_ROWS`.
    pub rows: bool,
    pub other_bytes: usize,
}

impl LocalMemory {
    /// So many columns, and `REDUCTION_SCRATCH`.
    pub fn with_reductions(columns: usize) -> Self {
        Self { columns, reductions: true, ..Self::default() }
    }
}

impl Subgroup {
    /// The entry's subgroup, with the smallest tile that covers the op's size class, or else with
    /// the widest that fits its registers. Returns `None` if the op is too tall for it.
    pub fn fitted(case: &Case, tile: Tile) -> Option<Self> {
        let [down, across, threads, held, spare, depth] =
            case.entry.values(["down", "across", "threads", "held", "spare", "depth"]);
        let shape = case.op.shape();
        let height = size_class(shape.m);
        let width = shape.n.next_power_of_two();
        let width = if shape.n <= height { width.min(height) } else { width };
        let rows = height.div_ceil(down);
        let all_cols = width.div_ceil(across);

        let is_lower = tile == Tile::LowerTriangle;
        let rows_in_col = |col: usize| if is_lower { rows - col * across / down } else { rows };
        let element_registers = case.op.precision().bytes() / size_of::<u32>();
        let registers = |cols: usize| element_registers * (0..cols).map(rows_in_col).sum::<usize>();
        let most_cols =
            (1..=all_cols.min(MOST_COLS)).take_while(|&cols| registers(cols) <= held).last()?;
        // The panels of a triangle shrink, so only those of a rectangle gain from equal widths.
        let cols =
            if is_lower { most_cols } else { all_cols.div_ceil(all_cols.div_ceil(most_cols)) };
        (rows <= MOST_ROWS && shape.n < 1 << 30).then(|| Self {
            down,
            across,
            rows,
            cols,
            per_block: (threads / (down * across)).max(1),
            depth,
            panels: cols < all_cols,
            registers: registers(cols) + spare,
        })
    }

    /// The entry's subgroup, if its tile holds all of a member.
    pub fn holding_all(case: &Case) -> Option<Self> {
        Self::fitted(case, Tile::Rectangle).filter(|subgroup| !subgroup.panels)
    }

    /// The threads in a block.
    pub fn threads(self) -> usize {
        self.down * self.across * self.per_block
    }

    /// The rows of the tile.
    pub fn height(self) -> usize {
        self.down * self.rows
    }

    /// The columns that a factorization keeps in local memory.
    pub fn staged_columns(self) -> usize {
        if self.panels { self.depth } else { 2 }
    }

    /// Starts a call, and adds its `SUBGROUP_ARGUMENTS`. `lead` is one of the operands that may
    /// have members of mixed sizes.
    pub fn call(
        self,
        case: &Case,
        source: &'static Source,
        lead: &Operand,
        local: LocalMemory,
    ) -> KernelCall {
        let members = case.op.shape().batch;
        let resident = (UNIT_REGISTERS / self.registers).min(UNIT_THREADS) / self.threads();
        case.call(source)
            .define("down", self.down)
            .define("across", self.across)
            .define("rows", self.rows)
            .define("cols", self.cols)
            .define("subgroups", self.per_block)
            .define("depth", self.depth)
            .define("panels", self.panels)
            .define("resident", resident.clamp(1, UNIT_BLOCKS))
            .local_bytes(self.local_bytes(case, local))
            .grid(members.div_ceil(self.per_block), self.threads())
            .integer(members)
            .mixed(lead)
    }

    /// An upper bound on a block's local memory.
    fn local_bytes(self, case: &Case, local: LocalMemory) -> usize {
        let columns = (local.columns * self.height() + self.depth) * self.per_block;
        let reduces_in_memory = local.reductions && !case.limits.has_shuffles;
        let reductions = if reduces_in_memory { self.threads() * self.cols } else { 0 };
        let padded_rows = if local.rows { 2 * (self.cols + 3) } else { 0 };
        let of_thread_columns = self.across * self.per_block * (4 + padded_rows);
        (columns + reductions + of_thread_columns) * case.op.precision().bytes() + local.other_bytes
    }
}
