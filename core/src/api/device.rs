//! What a backend implements: a [`Device`] that allocates memory, and in-order [`Stream`]s that run
//! ops.
//!
//! Arguments are validated once, above this boundary, so a backend trusts what it is given. A
//! backend with no kernels at all already works: an [`Op`](crate::op::Op) that it declines is split
//! into smaller ones, and the smallest run on the host, where they are counted by
//! [`Queue::host_fallbacks`](crate::Queue::host_fallbacks).

pub use crate::backend::{
    Device, DryRun, Event, Info, Kind, Launch, Memory, Priority, Region, Stream,
    WORK_BETWEEN_CHECKS, check_interrupt, interruptible, is_interruptible,
};
