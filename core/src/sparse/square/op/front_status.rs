//! The op that condenses the marks of a factorization's pivots to a status.

use super::fronts::{
    Factorization, Fronts, HostFronts, MARK_FAILED, MARK_PERTURBED, operation_on_fronts,
};
use crate::backend::{Host, Output};
use crate::base::Field;
use crate::routines::factorization::op::{IN_DOUBT, NOT_FINITE};

/// Writes the status of each member. For Cholesky that names the unknown of the first pivot that
/// failed. Otherwise it is [`NOT_FINITE`] if a pivot failed, or else [`IN_DOUBT`] if one was perturbed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrontStatus {
    /// The factorizations. Their marks are followed by an index of scratch for each [`RUN`](Self::RUN).
    pub fronts: Fronts,
    /// The number of pivots that were eliminated.
    pub pivots: usize,
    /// Where [`Fronts::indices`] has the unknown at each position.
    pub unknowns: usize,
    /// Whether a perturbed pivot counts.
    pub doubts: bool,
    /// The status, which is overwritten: 1 × 1 indices.
    pub status: Output,
}

impl FrontStatus {
    /// The marks that one block of threads reads.
    pub const RUN: usize = 4096;

    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        unsafe {
            let fronts = HostFronts::<T>::new(&self.fronts, member);
            let (_, _, marks) = fronts.pivots(0..self.pivots);
            let info = match marks.iter().position(|mark| mark & MARK_FAILED != 0) {
                Some(position) if fronts.kind == Factorization::Cholesky => {
                    fronts.indices[self.unknowns + position] as u32 + 1
                }
                Some(_) => NOT_FINITE,
                None if self.doubts && marks.iter().any(|mark| mark & MARK_PERTURBED != 0) => {
                    IN_DOUBT
                }
                None => 0,
            };
            Host::<u32>::new(&self.status, member).set(0, 0, info);
        }
    }
}

operation_on_fronts!(FrontStatus, "front_status", |op| [op.pivots, 1], [], Some(&mut op.status));
