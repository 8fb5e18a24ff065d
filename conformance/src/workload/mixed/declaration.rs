//! How a routine declares that it takes batches of mixed sizes.

use tessal_core::lapack::Status;
use tessal_core::mixed::Pivots;
use tessal_core::{Queue, Result};

use super::Operand;
use crate::case::{Case, Coefficient, Value};
use crate::stage::Place;

/// Calls a routine of [`tessal_core::mixed`] on the arguments that it declares for one size.
type Call = fn(&Queue, &Case, &mut MixedStage) -> Result<()>;

/// The part of a routine's declaration that is about batches of mixed sizes.
#[derive(Clone, Copy)]
pub struct MixedSizes {
    pub call: Call,
    /// Changes a case to the nearest one that the routine takes for a member.
    pub restrict: fn(Case) -> Case,
    /// Whether the call needs [`MixedStage::tau`].
    pub needs_tau: bool,
}

/// The arguments of a call on a batch of mixed sizes, on a device.
pub struct MixedStage {
    pub operands: Vec<Operand>,
    pub status: Status,
    pub pivots: Option<Pivots>,
    /// The factors of reflectors, for a routine that does not declare them as an argument.
    pub tau: Option<Operand>,
}

impl MixedSizes {
    /// Declares a call that takes every case.
    pub const fn new(call: Call) -> Self {
        Self { call, restrict: |case| case, needs_tau: false }
    }

    /// Returns the nearest case that the routine takes for a member. A mixed batch has `alpha` and
    /// `beta` on the host, and neither broadcast operands nor offset tables.
    pub fn member_case(&self, case: Case) -> Case {
        let on_host = |factor| match factor {
            Coefficient::Host(value) | Coefficient::Device(value) => Coefficient::Host(value),
            Coefficient::PerMember => Coefficient::Host(Value::Random),
        };
        let places = case.places.map(|place| Place { broadcast: false, tabled: false, ..place });
        (self.restrict)(Case {
            alpha: on_host(case.alpha),
            beta: on_host(case.beta),
            places,
            ..case
        })
    }
}

impl MixedStage {
    /// Takes the pivots apart from the operands and the status, for a routine that declares some.
    pub fn with_pivots(&mut self) -> (&mut [Operand], &mut Pivots, &mut Status) {
        let pivots = self.pivots.as_mut().expect("the routine declares pivots");
        (&mut self.operands, pivots, &mut self.status)
    }
}
