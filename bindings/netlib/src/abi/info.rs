//! LAPACK's argument `info`, and the entry of a routine that sets it.

use std::ffi::c_int;

use super::{Array, Checked, Illegal, Interface, run_or_decline};
use crate::call::Call;
use crate::handover::Alternative;

/// How a routine with legal arguments ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Info(c_int);

impl Info {
    /// The routine succeeded.
    pub const DONE: Self = Self(0);
    /// No device could run the routine. LAPACK has no such code, so this is LAPACKE's for a lack of
    /// memory.
    pub const NOT_RUN: Self = Self(-1010);

    /// An eigensolver did not converge, as the reference also reports for NaN or an infinity.
    pub const NOT_CONVERGED: Self = Self(1);
    /// The matrix of `gesdd` holds NaN or an infinity. No other routine has a code for that.
    pub const NAN_IN_GESDD: Self = Self(-4);

    /// Returns the `info` for the step, counted from 0, at which a factorization failed, if it did.
    pub fn failed_at(step: Option<usize>) -> Self {
        Self(step.map_or(0, |step| step as c_int + 1))
    }

    /// Returns the `info` for a result of [`Call::run`], in a routine that has no numerical
    /// failures.
    pub fn of(ran: Option<()>) -> Self {
        ran.map_or(Self::NOT_RUN, |()| Self::DONE)
    }
}

/// Runs a routine for a symbol of LAPACK, as [`run_or_decline`] does. `info` is set before `xerbla_`, which may not return.
pub fn enter_lapack(
    name: &'static str,
    info: Array<c_int>,
    alternative: Option<&Alternative>,
    routine: impl Fn(&Call) -> Checked<Info>,
) -> bool {
    info.set(Info::NOT_RUN.0);
    run_or_decline(Interface::Fortran, name, alternative, &mut |call| {
        let outcome = routine(call);
        info.set(match outcome {
            Ok(Info(code)) => code,
            Err(Illegal(position)) => -position,
        });
        outcome.map(drop)
    })
}
