//! Borrowed views of matrices and batches on a device.
//!
//! A view says everything that BLAS says with flags: transposition is a swap of strides,
//! conjugation a flag, and a triangle a wrapper. A borrow may end as soon as a call is enqueued,
//! since the device keeps that order.

pub use crate::base::{Layout, Structure, Uplo};
pub use crate::runtime::{
    Band, BatchTable, Coefficient, Exclusive, Full, MatMut, MatRef, Packed, Shared, Structured,
    TriMut, TriRef, Triangle, View,
};
