//! The boundary with Fortran and C: running a routine for an exported symbol, and reporting its
//! illegal arguments.

mod argument;
mod export;
mod info;
mod lsame;
mod xerbla;

use std::cell::Cell;
use std::ffi::c_int;

pub use argument::{
    Argument, Array, Checked, Diag, Flag, Illegal, Int, Letter, Positional, Strided, Trans,
};
pub(crate) use export::export;
pub use info::{Info, enter_lapack};

use crate::call::{Call, catch_panic};
use crate::devices::Devices;
use crate::handover::Alternative;

/// The interface through which a routine was called.
#[derive(Clone, Copy, PartialEq)]
pub enum Interface {
    /// Fortran 77, in which matrices are stored by columns.
    Fortran,
    /// CBLAS, with the caller's `CBLAS_LAYOUT`, which has not been checked.
    C(c_int),
}

/// `CblasRowMajor`.
pub const ROW_MAJOR: c_int = 101;
/// `CblasColMajor`.
pub const COLUMN_MAJOR: c_int = 102;

/// Runs a routine for a symbol that has no [`Alternative`], and returns its result, or zero if it
/// failed. It lets no panic out.
pub fn enter<R: Default>(
    interface: Interface,
    name: &'static str,
    routine: impl Fn(&Call) -> Checked<R>,
) -> R {
    let mut result = R::default();
    run_or_decline(interface, name, None, &mut |call| routine(call).map(|value| result = value));
    result
}

/// Runs a routine for a symbol, and returns whether the call is finished. It lets no panic out.
///
/// If there is an `alternative` and no device has run the call, it returns false, and the caller
/// must hand the call on. So the alternative also answers workspace queries and judges illegal
/// arguments, as it would have without this library.
pub fn run_or_decline(
    interface: Interface,
    name: &'static str,
    alternative: Option<&Alternative>,
    routine: &mut dyn FnMut(&Call) -> Checked,
) -> bool {
    let has_run = &Cell::new(false);
    let outcome = catch_panic(|| {
        let by_rows = match interface {
            Interface::Fortran | Interface::C(COLUMN_MAJOR) => false,
            Interface::C(ROW_MAJOR) => true,
            Interface::C(_) => return Ok(Err(Illegal(1))),
        };
        Ok(routine(&Call { name, by_rows, devices: Devices::of_process()?, alternative, has_run }))
    });
    if alternative.is_some() && !has_run.get() {
        return false;
    }
    // A handler may leave by `longjmp` or an exception, so it runs with nothing left to drop.
    match outcome.map_err(|error| crate::print_line(format_args!("{name} failed: {error}"))) {
        Ok(Err(Illegal(position))) if interface == Interface::Fortran => {
            xerbla::report_to_fortran(name, position)
        }
        Ok(Err(Illegal(position))) => xerbla::report_to_c(name, position),
        Ok(Ok(())) | Err(()) => {}
    }
    true
}
