//! LAPACK's `info`.

use std::ffi::c_int;

use super::{Array, Checked, Illegal, Interface, contest};
use crate::call::Call;
use crate::handover::Rival;

/// How a routine with legal arguments ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Info(c_int);

impl Info {
    pub const DONE: Self = Self(0);
    /// No device could run it. LAPACK has no such code, so this is LAPACKE's for a lack of memory.
    pub const NOT_RUN: Self = Self(-1010);

    /// An eigensolver did not converge, as the reference also reports for NaN or an infinity.
    pub const NOT_CONVERGED: Self = Self(1);
    /// NaN or an infinity, in the one routine that has a code for it.
    pub const NAN_IN_GESDD: Self = Self(-4);

    /// From the step at which it failed, if it did, counted from 0.
    pub fn failed_at(step: Option<usize>) -> Self {
        Self(step.map_or(0, |step| step as c_int + 1))
    }

    /// From the result of [`Call::run`], for a routine that has no numerical failures.
    pub fn of(ran: Option<()>) -> Self {
        ran.map_or(Self::NOT_RUN, |()| Self::DONE)
    }
}

/// Runs a routine for a symbol of LAPACK, as [`contest`] does. `info` is set before `xerbla_`, which may not return.
pub fn enter_lapack(
    name: &'static str,
    info: Array<c_int>,
    rival: Option<&Rival>,
    routine: impl Fn(&Call) -> Checked<Info>,
) -> bool {
    info.set(Info::NOT_RUN.0);
    contest(Interface::Fortran, name, rival, &mut |call| {
        let outcome = routine(call);
        info.set(match outcome {
            Ok(Info(code)) => code,
            Err(Illegal(position)) => -position,
        });
        outcome.map(drop)
    })
}
