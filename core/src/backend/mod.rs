//! The boundary between Tessal and a backend: the traits that a backend implements, and the
//! operands and tuning that it is given.

mod device;
mod info;
mod interrupt;
mod memory;
mod offsets;
mod operand;
mod operation;
mod reference;
mod reused;
mod sizes;
pub(crate) mod tuning;

pub use device::{Device, DryRun, Event, Launch, Priority, Stream};
pub use info::{Info, Kind};
pub use interrupt::{WORK_BETWEEN_CHECKS, check_interrupt, interruptible, is_interruptible};
pub use memory::{Memory, Region};
pub use offsets::Offsets;
pub(crate) use operand::list_operands;
pub use operand::{Access, Element, Operand, Output, Value};
pub use operation::Operation;
pub use reference::records;
pub(crate) use reference::{Host, elements, reference_by_member};
pub use reused::Reused;
pub(crate) use reused::sorted_indices;
pub use sizes::Sizes;
pub(crate) use sizes::{Member, size_class};
