//! All that a GPU backend must supply.

use super::plan::{Arg, Grouping, Variant};
use crate::backend::{Info, Memory, Priority, Stream};
use crate::base::{Error, Result};

/// A driver and a compiler for one device.
///
/// # Safety
/// `alloc` and `alloc_pinned` make the promises of [`Device`](crate::device::Device). The variants compute their
/// ops, as [`Stream`] demands, and launches take effect in their stream's order.
pub unsafe trait Runtime: Send + Sync + 'static {
    /// The driver's stream. Its own `launch` is never called.
    type Stream: Stream;
    /// A kernel that is ready to launch.
    type Kernel: Send + Sync;

    /// What the device is.
    fn info(&self) -> &Info;

    /// What a launch may ask for.
    fn limits(&self) -> &Limits;

    /// The header that spells the portable kernels' macros in this language.
    fn dialect(&self) -> &'static str;

    /// The backend's own kernels.
    fn variants(&self) -> &'static [Variant] {
        &[]
    }

    /// The backend's tuning tables, as TOML.
    fn tuning_tables(&self) -> &[&'static str] {
        &[]
    }

    /// All but the source that decides what `compile` returns: version, target and options.
    /// With none, nothing is kept on disk.
    fn compiler(&self) -> Option<&str>;

    /// Compiles a program to a binary that can be kept on disk.
    fn compile(&self, source: &str) -> Result<Vec<u8>>;

    /// Loads the kernel called `name` from what `compile` returned.
    fn load(&self, binary: &[u8], name: &str) -> Result<Self::Kernel>;

    /// As [`Device::alloc`](crate::device::Device::alloc).
    fn alloc(&self, bytes: usize) -> Result<Memory>;

    /// As [`Device::alloc_pinned`](crate::device::Device::alloc_pinned).
    fn alloc_pinned(&self, bytes: usize) -> Result<Memory> {
        Memory::host(bytes)
    }

    /// Creates a stream.
    fn stream(&self, priority: Priority) -> Result<Self::Stream>;

    /// As [`Device::adopt`](crate::device::Device::adopt).
    ///
    /// # Safety
    /// The conditions are the same.
    unsafe fn adopt(&self, native: usize) -> Result<Self::Stream> {
        let _ = native;
        Err(Error::invalid("stream", format!("{} takes no foreign streams", self.info().name)))
    }

    /// As [`Device::may_own`](crate::device::Device::may_own).
    ///
    /// # Safety
    /// The conditions are the same.
    unsafe fn may_own(&self, handle: usize) -> bool {
        let _ = handle;
        true
    }

    /// Enqueues a kernel.
    ///
    /// # Safety
    /// The arguments match the kernel's, and it is sound to run with them.
    unsafe fn launch(
        &self,
        stream: &mut Self::Stream,
        kernel: &Self::Kernel,
        dispatch: &Dispatch,
    ) -> Result<()>;
}

/// The resources of a device. A plan that asks for more is passed over.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Multiprocessors.
    pub units: usize,
    /// Threads in a block.
    pub threads: usize,
    /// Blocks in a launch. A plan with more is cut into several.
    pub blocks: usize,
    /// Local memory that a kernel may declare.
    pub local_bytes: usize,
    /// Local memory that a launch may add.
    pub dynamic_local_bytes: usize,
    /// Blocks in a cooperative launch, or 0 if there is none.
    pub cooperative_blocks: usize,
    /// Blocks in a cluster, or 0 if there are none.
    pub cluster_blocks: usize,
    /// Whether the dialect has `EXCHANGE`, which saves local memory.
    pub exchanges: bool,
}

impl Limits {
    /// A device with plain launches of fewer than 2³¹ threads each.
    pub fn new(units: usize, threads: usize, local_bytes: usize) -> Self {
        let blocks = i32::MAX as usize / threads.max(1);
        Self {
            units,
            threads,
            blocks,
            local_bytes,
            dynamic_local_bytes: 0,
            cooperative_blocks: 0,
            cluster_blocks: 0,
            exchanges: false,
        }
    }
}

/// One launch of a one-dimensional grid, within the [`Limits`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Dispatch<'a> {
    /// Blocks in the grid.
    pub blocks: usize,
    /// Threads in a block.
    pub threads: usize,
    /// Local memory beyond what the kernel declares.
    pub dynamic_local_bytes: usize,
    /// Which blocks must run at the same time.
    pub grouping: Grouping,
    /// The kernel's arguments.
    pub args: &'a [Arg],
}
