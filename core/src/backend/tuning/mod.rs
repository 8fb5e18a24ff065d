//! Tuning tables: their format, the spaces that entries are checked against, and the look-up of an
//! entry.

mod driver;
mod entry;
mod in_force;
mod migration;
mod scope;
mod shape;
mod space;
mod table;
mod user;

pub use driver::{Driver, DriverParameters, SMALLEST_SPLIT};
pub(crate) use driver::{FromParam, WHOLE, driver_parameters};
pub use entry::{Entry, Source};
pub(crate) use in_force::Catalog;
pub use in_force::Tuning;
pub use migration::{VERSION, migrate};
pub use shape::Shape;
pub use space::{Param, Space};
pub use user::user_file;
