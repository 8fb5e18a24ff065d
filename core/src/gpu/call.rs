//! A kernel with its defines, its grid and its resources. `arguments.rs` adds the arguments.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use super::arg::Arg;
use super::limits::Limits;
use super::source::Source;
use crate::base::Precision;

/// A kernel as it is compiled. Sizes and strides are arguments, and so no part of the form.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Form {
    pub source: &'static Source,
    pub precision: Precision,
    pub defines: Vec<(&'static str, usize)>,
}

impl Hash for Form {
    /// Every launch looks its form up, so this leaves out the defines' names, which seldom differ.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let fold = |all: usize, (_, value): &(_, usize)| all.wrapping_mul(31).wrapping_add(*value);
        (self.source, self.defines.iter().fold(self.precision as usize, fold)).hash(hasher);
    }
}

/// Which blocks of a launch must run at the same time, so that they may wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Grouping {
    /// No block waits for another.
    Independent,
    /// All blocks run at once, as in CUDA's cooperative launch.
    Cooperative,
    /// Thread block clusters of this size, whose blocks can also reach each other's local memory.
    Clusters(usize),
}

/// What a launch needs of the device at one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Demands {
    /// Threads in a block.
    pub threads: usize,
    /// Local memory beyond what the kernel declares.
    pub dynamic_local_bytes: usize,
    /// Which blocks must run at the same time.
    pub grouping: Grouping,
    /// How many blocks must run at the same time.
    pub resident_blocks: usize,
}

impl Demands {
    /// Whether a device that refuses `other` must refuse these demands too.
    pub(super) fn include(&self, other: &Self) -> bool {
        discriminant(&self.grouping) == discriminant(&other.grouping)
            && self.threads >= other.threads
            && self.dynamic_local_bytes >= other.dynamic_local_bytes
            && self.resident_blocks >= other.resident_blocks
    }
}

/// The memory that a call or a plan needs from the pool. The default is none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scratch {
    pub bytes: usize,
    /// Whether the memory must be full of zeros when the plan starts.
    pub zeroed: bool,
}

/// A kernel, its grid and its arguments. [`Case::call`](super::Case::call) starts one.
///
/// Every kernel's first parameter is the `GRID` of `matrix.h`, which is passed without being asked
/// for. The other arguments must be added in the order of the kernel's declaration.
#[derive(Clone)]
#[must_use]
pub struct KernelCall {
    pub(super) form: Form,
    /// The `BLOCK` that the first block of the first launch sees.
    pub(super) first_block: usize,
    /// The blocks of each launch.
    pub(super) blocks: usize,
    pub(super) launches: usize,
    pub(super) threads: usize,
    local_bytes: usize,
    pub(super) dynamic_local_bytes: usize,
    pub(super) grouping: Grouping,
    pub(super) args: Vec<Arg>,
    pub(super) scratch: Scratch,
    /// The index in `args` of the pointer to the plan's scratch.
    pub(super) scratch_argument: Option<usize>,
    /// The index in `args` of the pointer to the device's stall flag.
    pub(super) stall_argument: Option<usize>,
    /// Whether some matrix argument has members of mixed sizes.
    pub(super) has_mixed_sizes: bool,
    /// Whether the kernel is compiled to read such sizes.
    pub(super) reads_mixed_sizes: bool,
}

impl KernelCall {
    pub(super) fn new(source: &'static Source, precision: Precision) -> Self {
        // The capacities serve nearly every kernel, and a call is built for each launch.
        let call = Self {
            form: Form { source, precision, defines: Vec::with_capacity(16) },
            first_block: 0,
            blocks: 0,
            launches: 1,
            threads: 0,
            local_bytes: 0,
            dynamic_local_bytes: 0,
            grouping: Grouping::Independent,
            args: Vec::with_capacity(20),
            scratch: Scratch::default(),
            scratch_argument: None,
            stall_argument: None,
            has_mixed_sizes: false,
            reads_mixed_sizes: false,
        };
        // This holds the place of `GRID`, which is set at each launch.
        call.integer(0usize)
    }

    /// Defines the macro `name`, in upper case. The kernel is compiled once for each value.
    pub fn define(mut self, name: &'static str, value: impl Into<usize>) -> Self {
        self.form.defines.push((name, value.into()));
        self
    }

    /// Sets the number of blocks, and the threads in each.
    pub fn grid(self, blocks: usize, threads: usize) -> Self {
        Self { blocks, threads, ..self }
    }

    /// Launches the grid so many times, one after the other. The blocks of each launch are numbered
    /// after those of the one before, so that the kernel can tell its phase from `BLOCK`.
    pub fn repeated(self, launches: usize) -> Self {
        Self { launches, ..self }
    }

    /// A second call of the kernel with the same arguments, on a grid of `blocks` that are numbered
    /// after all of this call's.
    pub fn next_pass(&self, blocks: usize) -> Self {
        let first_block = self.first_block + self.launches * self.blocks;
        Self { first_block, blocks, launches: 1, ..self.clone() }
    }

    /// States how much local memory the kernel declares, so that a device with less passes it over.
    pub fn local_bytes(self, local_bytes: usize) -> Self {
        Self { local_bytes, ..self }
    }

    /// Asks for local memory at launch, as CUDA's dynamic shared memory.
    pub fn dynamic_local_bytes(self, dynamic_local_bytes: usize) -> Self {
        Self { dynamic_local_bytes, ..self }
    }

    /// Asks for blocks to run at the same time.
    pub fn grouping(self, grouping: Grouping) -> Self {
        Self { grouping, ..self }
    }

    pub(super) fn demands(&self) -> Demands {
        let Self { threads, dynamic_local_bytes, grouping, .. } = *self;
        let resident_blocks = match grouping {
            Grouping::Independent => 1,
            Grouping::Cooperative => self.blocks,
            Grouping::Clusters(size) => size,
        };
        Demands { threads, dynamic_local_bytes, grouping, resident_blocks }
    }

    /// Whether a device can run the call, and the kernel can read its operands.
    pub(super) fn fits(&self, limits: &Limits) -> bool {
        let has_grouping = match self.grouping {
            Grouping::Independent => true,
            Grouping::Cooperative => self.blocks <= limits.cooperative_blocks,
            Grouping::Clusters(size) => {
                size <= limits.cluster_blocks && self.blocks <= limits.blocks
            }
        };
        has_grouping
            && (self.reads_mixed_sizes || !self.has_mixed_sizes)
            && self.threads <= limits.threads
            && self.local_bytes <= limits.local_bytes
            && self.dynamic_local_bytes <= limits.dynamic_local_bytes
    }
}

impl fmt::Debug for KernelCall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("KernelCall")
            .field("kernel", &self.form.source.name)
            .field("blocks", &self.blocks)
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}
