//! The public modules that gather items from several layers or families. They hold no code.

pub mod blas;
pub mod device;
pub mod lapack;
pub mod op;
pub mod tuning;
pub mod view;
