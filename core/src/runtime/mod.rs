//! What drivers run on: an open device, its queues and memory, and borrowed views of that memory.

mod allocator;
mod any_matrix;
mod buffer;
mod context;
mod interrupt;
mod pool;
mod queue;
pub mod registry;
mod reserve;
mod storage;
mod stream;
mod view;

pub use allocator::Allocator;
pub(crate) use any_matrix::AnyMatrix;
pub use buffer::Buffer;
pub use context::Context;
pub use pool::MemoryUse;
pub use queue::Queue;
pub(crate) use storage::{Purpose, Storage};
pub use view::*;
