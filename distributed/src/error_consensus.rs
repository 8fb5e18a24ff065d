//! Error consensus: how all ranks of a grid come to the same outcome of a call.
//!
//! A call on a grid is a scope that all ranks enter and leave together. Ranks meet in an
//! all-gather, to which each brings either data or the news that it is leaving a scope. A rank that
//! leaves with an error keeps joining the all-gathers, in which the others learn of that error,
//! until they are all leaving the scope too.

use std::cell::Cell;

use tessal_core::{Error, Result};

use crate::transport::Transport;

/// The first byte of a message that carries data. Any other first byte is the depth of the scope
/// that the sender is leaving, and is followed by the sender's error, in JSON, if it has one.
const DATA: u8 = 0;
/// Starts the note that is added to an error's text when not all ranks had that error.
const RANK_SUFFIX: &str = " (on rank ";

/// One rank's state in the protocol.
#[derive(Default)]
pub struct ErrorConsensus {
    /// The number of scopes that this rank is in.
    depth: Cell<u8>,
}

impl ErrorConsensus {
    /// Returns the bytes of every rank, or the error with which some rank is leaving its scope.
    pub fn gather(transport: &dyn Transport, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut all = transport.all_gather(&[&[DATA], bytes].concat())?;
        if let Some(error) = first_error(&all, DATA) {
            return Err(error);
        }
        all.iter_mut().for_each(|message| _ = message.remove(0));
        Ok(all)
    }

    /// Enters a scope. It fails unless all ranks pass the same description of the `call`.
    pub fn enter(&self, transport: &dyn Transport, call: &str) -> Result<()> {
        let depth = self
            .depth
            .get()
            .checked_add(1)
            .ok_or_else(|| Error::invalid("grid", "calls are nested too deeply"))?;
        let all = Self::gather(transport, call.as_bytes())?;
        if let Some(rank) = all.iter().position(|description| *description != all[0]) {
            let [first, other] = [0, rank].map(|rank| String::from_utf8_lossy(&all[rank]));
            return Err(Error::invalid(
                "grid",
                format!("rank 0 called {first}, but rank {rank} called {other}"),
            ));
        }
        self.depth.set(depth);
        Ok(())
    }

    /// Leaves the innermost scope with this rank's `error`, and returns the outcome that all ranks
    /// share.
    pub fn leave(&self, transport: &dyn Transport, mut error: Option<Error>) -> Result<()> {
        let depth = self.depth.replace(self.depth.get() - 1);
        loop {
            let json = error.as_ref().map_or(Vec::new(), |error| {
                serde_json::to_vec(error).expect("an error is plain data")
            });
            let all = transport
                .all_gather(&[&[depth], json.as_slice()].concat())
                .map_err(|lost| error.unwrap_or(lost))?;
            error = first_error(&all, depth);
            let mut depths = all.iter().map(|message| message[0]);
            if depths.clone().all(|depth_of_rank| depth_of_rank == depth)
                || depths.any(|depth_of_rank| depth_of_rank != DATA && depth_of_rank < depth)
            {
                return error.map_or(Ok(()), Err);
            }
        }
    }
}

/// Returns the error of the lowest rank that has sent one. If none has, but some message does not
/// start with the `expected` byte, it returns an error for ranks that are out of step.
fn first_error(all: &[Vec<u8>], expected: u8) -> Option<Error> {
    let Some(rank) = all.iter().position(|message| message[0] != DATA && message.len() > 1) else {
        let is_out_of_step = all.iter().any(|message| message[0] != expected);
        return is_out_of_step
            .then(|| Error::invalid("grid", "its ranks have not made the same calls"));
    };
    let json = &all[rank][1..];
    // A rank of another release may send an error that this one does not know.
    let mut error = serde_json::from_slice(json)
        .unwrap_or_else(|_| Error::device(String::from_utf8_lossy(json)));
    if let Error::InvalidArgument { cause: text, .. } | Error::Device { message: text, .. } =
        &mut error
        && all.iter().any(|message| *message != all[rank])
        && !text.contains(RANK_SUFFIX)
    {
        *text += &format!("{RANK_SUFFIX}{rank})");
    }
    Some(error)
}
