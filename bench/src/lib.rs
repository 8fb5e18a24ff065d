//! Times Tessal's routines, beside a peer: the fastest call of a vendor's library that gives the
//! same result. `tessal bench` is a front for this crate.
//!
//! [`Options`] expand into [`Case`]s, and [`measure`] gives a [`Line`] for each. Every answer is
//! checked before it is timed. Tessal and the peer then take turns on the same resident data, and
//! the median of each side's runs is reported.

mod case;
pub mod distributed;
mod error;
pub mod grid;
mod line;
mod mixed;
mod options;
mod peer;
pub mod plot;
pub mod residual;
mod sparse;
mod timing;
mod uniform;

use tessal_core::Queue;

pub use case::Case;
pub use error::{Error, Result};
pub use line::Line;
pub use options::{BatchSize, Decay, Options, Size};
pub use peer::Peers;
pub use sparse::{SparsePhases, real_flops};

/// The benchmark's queue under one of the tunings that are compared.
#[derive(Clone, Debug)]
pub struct Tuned {
    /// The name of the tuning file that is in front of the device's tables, if one is.
    pub file: Option<String>,
    /// The benchmark's stream with that tuning.
    pub queue: Queue,
}

/// Times a case under each tuning, and beside the fastest of any `peers`.
///
/// Returns a line or an error for each tuning, or one error if the whole case failed.
pub fn measure(
    queue: &Queue,
    case: &Case,
    tunings: &[Tuned],
    peers: Option<&Peers>,
    options: &Options,
) -> Vec<Result<Line>> {
    let vendor = peers.map(Peers::vendor);
    let all_right = |lines: Vec<Line>| lines.into_iter().map(Ok).collect();
    let lines = match case.least_order {
        _ if case.is_sparse() => sparse::measure(case, tunings, options).map(all_right),
        Some(least) => mixed::measure(queue, case, least, tunings, vendor, options).map(all_right),
        None => uniform::measure(queue, case, tunings, vendor, options),
    };
    lines.unwrap_or_else(|error| vec![Err(error)])
}
