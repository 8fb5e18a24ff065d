//! The state of a numerical factorization, which the steps of each wave share.

use super::assembly::Ledger;
use super::settings::Settings;
use crate::base::Precision;
use crate::runtime::Queue;
use crate::sparse::multifrontal::{Budget, Forest};
use crate::sparse::qr::scaling::Scaling;

/// Appends the bytes of the matrix's values at some places to a list. It is all that the
/// factorization needs of their type.
pub type ValueGatherer<'a> = &'a dyn Fn(&[usize], &mut Vec<u8>);

/// A factorization under way.
pub(super) struct Job<'a> {
    pub queue: &'a Queue,
    pub precision: Precision,
    pub forest: &'a Forest,
    pub gather_values: ValueGatherer<'a>,
    pub scaling: Scaling,
    pub settings: Settings,
    /// Whether the reflectors are stored, rather than applied to right-hand sides and dropped.
    pub keeps_q: bool,
    pub budget: Budget<'a>,
    pub ledger: Ledger<'a>,
}
