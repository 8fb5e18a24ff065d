//! All that a GPU backend must supply.

use super::arg::Arg;
use super::call::{Demands, Grouping};
use super::limits::Limits;
use super::variant::Variant;
use crate::backend::tuning::Entry;
use crate::backend::{Info, Memory, Priority, Stream};
use crate::base::{Error, Result};

/// A vendor's GPU driver and run-time compiler, for one device.
///
/// # Safety
/// `alloc` and `alloc_pinned` make the promises of [`Device`](crate::device::Device). The variants
/// compute their ops, as [`Stream`] demands, and launches take effect in their stream's order.
pub unsafe trait Runtime: Send + Sync + 'static {
    /// The GPU driver's stream, which transfers data and waits. Its [`Stream::launch`] is never
    /// called.
    type Stream: Stream;
    /// A kernel that is ready to launch.
    type Kernel: Send + Sync;

    /// The device's name, model and precisions.
    fn info(&self) -> &Info;

    /// What a launch may ask for.
    fn limits(&self) -> &Limits;

    /// The text of `dialect.h`, which spells the portable kernels' macros in the compiler's
    /// language.
    fn dialect(&self) -> &'static str;

    /// The kernels that the backend has beside the portable ones.
    fn variants(&self) -> &'static [Variant] {
        &[]
    }

    /// The backend's tuning tables, as TOML.
    fn tuning_tables(&self) -> &[&'static str] {
        &[]
    }

    /// Everything but the source that decides what `compile` returns: version, target and options.
    /// It is a part of the disk cache's key. With `None`, nothing is kept on disk.
    fn compiler(&self) -> Option<&str>;

    /// Compiles a program, whose includes have been resolved, to a binary that can be kept on disk.
    /// A program that keeps failing while others compile is passed over.
    fn compile(&self, source: &str) -> Result<Vec<u8>>;

    /// Loads the kernel called `name` from what `compile` returned. [`Error::KernelRefused`] means
    /// that the device will never take this binary.
    fn load(&self, binary: &[u8], name: &str) -> Result<Self::Kernel>;

    /// Asks whether the device can launch this kernel so, which may depend on its registers and its
    /// local memory. On [`Error::KernelRefused`] the plan is passed over. This comes before every
    /// launch, so what the GPU's driver has answered once should be kept.
    fn check_launch(&self, kernel: &Self::Kernel, demands: &Demands) -> Result<()> {
        let _ = (kernel, demands);
        Ok(())
    }

    /// The handle of a word that a kernel sets when it gives up waiting for another block. The
    /// streams must then fail their next wait. Only a device with cooperative launches or clusters
    /// needs one.
    fn stall_flag(&self) -> usize {
        0
    }

    /// Allocates device memory, for [`Device::alloc`](crate::device::Device::alloc).
    fn alloc(&self, bytes: usize) -> Result<Memory>;

    /// Allocates page-locked host memory, for
    /// [`Device::alloc_pinned`](crate::device::Device::alloc_pinned).
    fn alloc_pinned(&self, bytes: usize) -> Result<Memory> {
        Memory::host(bytes)
    }

    /// Creates a stream.
    fn stream(&self, priority: Priority) -> Result<Self::Stream>;

    /// Wraps a stream that the program made, for [`Device::adopt`](crate::device::Device::adopt).
    ///
    /// # Safety
    /// The conditions of `Device::adopt` hold.
    unsafe fn adopt(&self, native: usize) -> Result<Self::Stream> {
        let _ = native;
        Err(Error::invalid("stream", format!("{} takes no foreign streams", self.info().name)))
    }

    /// Whether a handle may be memory of this device, for
    /// [`Device::may_own`](crate::device::Device::may_own).
    ///
    /// # Safety
    /// The conditions of `Device::may_own` hold.
    unsafe fn may_own(&self, handle: usize) -> bool {
        let _ = handle;
        true
    }

    /// Makes a call with this device current, for
    /// [`Device::with_current`](crate::device::Device::with_current).
    fn with_current(&self, call: &mut dyn FnMut()) -> Result<()> {
        call();
        Ok(())
    }

    /// Enqueues a kernel. [`Error::KernelRefused`] means that the device lacks the resources, and
    /// that the stream is as it was.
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
    /// The tuning entry that chose the kernel, by which a backend can label the launch.
    pub entry: &'a Entry,
}
