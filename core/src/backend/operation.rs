//! What all ops have in common.

use enum_dispatch::enum_dispatch;

use super::operand::{Access, Operand};
use super::tuning::Shape;
use crate::base::Precision;

/// What every op can tell about itself. Only Tessal implements it.
#[enum_dispatch]
pub trait Operation {
    /// Its name in tuning tables.
    fn name(&self) -> &'static str;

    /// The precision of its main operand.
    fn precision(&self) -> Precision;

    /// Its sizes, by which a tuning entry is chosen.
    fn shape(&self) -> Shape;

    /// Its operands, including scalars on the device.
    fn operands(&mut self) -> Vec<(&mut Operand, Access)>;

    /// Computes it with plain loops.
    ///
    /// # Safety
    /// The op was made by a driver, its operands' handles are host addresses, and nothing else is
    /// using what it writes or writing what it reads.
    unsafe fn reference(&self);
}
