//! Which routines reach the fused kernels, which take a whole small matrix of a batch in one
//! launch.

use tessal_core::Result;
use tessal_core::tuning::{Entry, Tuning, VERSION};

use crate::Routine;

/// A driver that can hand a batch to fused kernels, with those kernels' ops and the routines that
/// lead there.
#[derive(Debug)]
pub struct FusedRoute {
    /// The first routine is checked at every crossover. The others use the same kernels.
    routines: &'static [&'static str],
    driver: &'static str,
    ops: &'static [&'static str],
}

const ROUTES: &[FusedRoute] = &[
    FusedRoute { routines: &["potrf"], driver: "potrf", ops: &["potrf_fused"] },
    FusedRoute { routines: &["getrf", "getrf_nopiv"], driver: "getrf", ops: &["getrf_fused"] },
    FusedRoute { routines: &["geqrf", "gelqf", "qr"], driver: "geqrf", ops: &["geqrf_fused"] },
    FusedRoute { routines: &["geqp3"], driver: "geqp3", ops: &["geqp3_fused"] },
    FusedRoute { routines: &["ormqr", "orgqr", "ormql"], driver: "ormqr", ops: &["ormqr"] },
    FusedRoute {
        routines: &["getrs", "getrs_nopiv", "potrs", "gels"],
        driver: "solve",
        ops: &["solve"],
    },
    FusedRoute {
        routines: &["gesvx-unchecked", "gesvx"],
        driver: "checked_solve",
        ops: &["checked_solve"],
    },
    FusedRoute { routines: &["getri", "potri"], driver: "inverse", ops: &["solve"] },
    FusedRoute {
        routines: &["syevd", "syevd-values", "syevx"],
        driver: "syevd",
        ops: &["sytrd_fused", "steqr"],
    },
    FusedRoute {
        routines: &["gesdd", "gesdd-values", "pinv"],
        driver: "gesdd",
        ops: &["gebrd_fused", "bdsqr"],
    },
];

impl FusedRoute {
    /// Every route.
    pub fn all() -> &'static [Self] {
        ROUTES
    }

    /// The route that a routine takes, if it has fused kernels.
    pub fn of(routine: &Routine) -> Option<&'static Self> {
        ROUTES.iter().find(|route| route.routines.contains(&routine.name()))
    }

    /// The routine through which the route is timed, and its crossovers checked.
    pub fn routine(&self) -> &'static Routine {
        Routine::named(self.routines[0]).expect("there is such a routine")
    }

    /// The driver, as tuning tables name it, whose parameter `fused` chooses the kernels.
    pub fn driver(&self) -> &'static str {
        self.driver
    }

    /// The ops of the fused kernels, as tuning tables name them.
    pub fn ops(&self) -> &'static [&'static str] {
        self.ops
    }

    /// Returns `tuning` with the driver of every route set to use its fused kernels.
    pub fn force_all(tuning: &Tuning) -> Result<Tuning> {
        with_fused(tuning, true, "")
    }

    /// Whether an entry names one of the route's kernels, or has its driver use them.
    pub(crate) fn is_chosen_by(&self, entry: &Entry) -> bool {
        match entry.variant() {
            Some(_) => self.ops.contains(&entry.routine()),
            None => entry.routine() == self.driver && entry.param("fused") > Some(0),
        }
    }
}

/// Returns `tuning` with every driver's `fused` set to `is_fused`. Any further `entries`, which are
/// inline tables of TOML, also go in front.
pub fn with_fused(tuning: &Tuning, is_fused: bool, entries: &str) -> Result<Tuning> {
    let choice = |route: &FusedRoute| {
        format!("{{ routine = '{}', params.fused = {} }},", route.driver, u8::from(is_fused))
    };
    let choices = String::from_iter(ROUTES.iter().map(choice));
    tuning.with_table(&format!("version = {VERSION}\nentry = [{choices}{entries}]"))
}
