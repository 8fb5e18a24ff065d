//! The ops of sparse Cholesky, LDL and LU, each with its reference.

mod extend_add;
mod front_factor;
mod front_panel;
mod front_status;
mod front_substitute;
mod front_update;
mod fronts;
mod sparse_rows;

pub use extend_add::*;
pub use front_factor::*;
pub use front_panel::*;
pub use front_status::*;
pub use front_substitute::*;
pub use front_update::*;
pub use fronts::*;
pub use sparse_rows::*;
