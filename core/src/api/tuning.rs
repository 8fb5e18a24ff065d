//! Block sizes and kernel choices, as data.
//!
//! A table is TOML: a version, an optional scope, and entries. An entry with a `variant` chooses a
//! kernel for an op; one without sets the block sizes of a driver. Each is checked against the
//! [`Space`] that its kernel or driver declares.
//!
//! ```toml
//! version = 2
//! scope = { architecture = "sm_90" }   # or backend, model, vendor, kind = "cpu" | "gpu"
//!
//! [[entry]]
//! routine = "getrf"
//! precisions = ["f64"]                 # default: all
//! min = { n = 8192 }                   # or max; bounds m, n, k, batch or outputs = m n batch
//! params = { block = 512, leaf = 128, look_ahead = 1 }
//! ```
//!
//! The first entry that fits wins. Tables are searched in this order: the [`user_file`], then the
//! backend's by model, architecture, vendor, kind and no scope, then the defaults.

pub use crate::backend::tuning::{
    Driver, DriverParameters, Entry, Param, SMALLEST_SPLIT, Shape, Source, Space, Tuning, VERSION,
    migrate, user_file,
};
pub use crate::routines::clients::*;
