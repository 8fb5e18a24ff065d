//! The part of Tessal that every backend shares: scalars, views, queues, operations and drivers.
//!
//! Programs depend on the `tessal` crate, which re-exports this one and links the backends.

/// Enters a routine's span, for the rest of its block. The span has the device and the precision.
macro_rules! span {
    ($name:literal, $queue:expr, $precision:expr) => {
        let _span = {
            #[inline(never)]
            fn enter(queue: &$crate::Queue, precision: $crate::Precision) -> tracing::span::EnteredSpan {
                tracing::debug_span!($name, device = queue.info().name, %precision).entered()
            }
            enter($queue, $precision)
        };
    };
}

pub mod blas;
pub mod device;
pub mod gpu;
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod internal;
pub mod lapack;
pub mod mixed;
pub mod op;
pub mod registry;
pub mod solver;
pub mod sparse;
pub mod tuning;
pub mod view;

mod buffer;
mod context;
mod divisor;
mod error;
mod factor;
mod ldl;
mod least_squares;
mod log_det;
mod matrix;
mod pool;
mod queue;
mod scalar;
mod spectrum;

pub use buffer::Buffer;
pub use context::{Context, MemoryUse};
pub use error::{Error, Result};
pub use factor::{Cholesky, Lu};
pub use half::{bf16, f16};
pub use ldl::Ldl;
pub use least_squares::{LeastSquares, Qr};
pub use log_det::LogDet;
pub use matrix::Matrix;
pub use queue::{Allocator, Queue};
pub use scalar::{Field, Precision, Real, Scalar, c32, c64};
pub use spectrum::{Eigh, Svd};
pub use view::{BatchTable, Coefficient, Layout, MatMut, MatRef, Structured, TriMut, TriRef, Uplo};
