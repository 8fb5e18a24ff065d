//! The trait that all ops implement.

use enum_dispatch::enum_dispatch;

use super::operand::{Access, Operand};
use super::tuning::Shape;
use crate::base::Precision;

/// What every op can tell about itself, and its reference implementation. Only Tessal implements
/// this trait.
#[enum_dispatch]
pub trait Operation {
    /// The op's name in tuning tables.
    fn name(&self) -> &'static str;

    /// The precision of the op's main operand.
    fn precision(&self) -> Precision;

    /// The op's sizes, by which a tuning entry is chosen.
    fn shape(&self) -> Shape;

    /// Lists the op's operands, including scalars on the device, each with whether it is written.
    fn operands(&mut self) -> Vec<(&mut Operand, Access)>;

    /// Computes the op on the host with plain loops. This defines what the op means. A long op
    /// returns early if [`check_interrupt`](crate::device::check_interrupt) fails.
    ///
    /// # Safety
    /// The op was made by a driver, its operands' handles are host addresses, and nothing else is
    /// using what it writes or writing what it reads.
    unsafe fn reference(&self);
}
