//! What a device allows a launch.

/// The resources of a device. A plan that asks for more is passed over.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The number of multiprocessors, which OpenCL calls compute units.
    pub units: usize,
    /// The most threads in a block.
    pub threads: usize,
    /// The most blocks in a launch. A larger grid is cut into several launches.
    pub blocks: usize,
    /// The local memory that a kernel may declare.
    pub local_bytes: usize,
    /// The local memory that a launch may add.
    pub dynamic_local_bytes: usize,
    /// The most blocks in a cooperative launch, or 0 if the device has no such launch.
    pub cooperative_blocks: usize,
    /// The most blocks in a cluster, or 0 if the device has no clusters.
    pub cluster_blocks: usize,
    /// Whether the dialect has `SHUFFLE_XOR`, which saves local memory.
    pub has_shuffles: bool,
}

impl Limits {
    /// The limits of a device that has only plain launches, of fewer than 2³¹ threads each.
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
            has_shuffles: false,
        }
    }
}
