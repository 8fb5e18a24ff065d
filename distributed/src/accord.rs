//! How ranks come to the same outcome.
//!
//! Ranks meet by gathering a message from each: with data, or on leaving a scope. One that leaves with an error keeps
//! coming to the meetings, where the others learn of it, until they are all leaving that scope too.

use std::cell::Cell;

use tessal_core::internal::{decode, encode};
use tessal_core::{Error, Result};

use crate::transport::Transport;

/// The first byte of a message with data. Any other is the depth of the scope that its rank is leaving.
const DATA: u8 = 0;
const PLACE: &str = " (on rank ";

#[derive(Default)]
pub struct Accord {
    depth: Cell<u8>,
}

impl Accord {
    /// Each rank's bytes.
    pub fn gather(transport: &dyn Transport, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut all = transport.all_gather(&[&[DATA], bytes].concat())?;
        if let Some(error) = objection(&all, DATA) {
            return Err(error);
        }
        all.iter_mut().for_each(|message| _ = message.remove(0));
        Ok(all)
    }

    /// Enters a scope, if all ranks describe it alike.
    pub fn enter(&self, transport: &dyn Transport, call: &str) -> Result<()> {
        let depth = self
            .depth
            .get()
            .checked_add(1)
            .ok_or_else(|| Error::invalid("grid", "calls are nested too deeply"))?;
        let all = Self::gather(transport, call.as_bytes())?;
        if let Some(rank) = all.iter().position(|theirs| *theirs != all[0]) {
            let [first, other] = [0, rank].map(|rank| String::from_utf8_lossy(&all[rank]));
            return Err(Error::invalid(
                "grid",
                format!("rank 0 called {first}, but rank {rank} called {other}"),
            ));
        }
        self.depth.set(depth);
        Ok(())
    }

    pub fn leave(&self, transport: &dyn Transport, mut error: Option<Error>) -> Result<()> {
        let depth = self.depth.replace(self.depth.get() - 1);
        loop {
            let text = error.as_ref().map(encode).unwrap_or_default();
            let all = transport
                .all_gather(&[&[depth], text.as_bytes()].concat())
                .map_err(|lost| error.unwrap_or(lost))?;
            error = objection(&all, depth);
            let mut depths = all.iter().map(|message| message[0]);
            if depths.clone().all(|own| own == depth)
                || depths.any(|own| own != DATA && own < depth)
            {
                return error.map_or(Ok(()), Err);
            }
        }
    }
}

/// The first error that a rank has brought, or else one for ranks that are not all at the expected point.
fn objection(all: &[Vec<u8>], expected: u8) -> Option<Error> {
    let Some(rank) = all.iter().position(|message| message[0] != DATA && message.len() > 1) else {
        let is_apart = all.iter().any(|message| message[0] != expected);
        return is_apart.then(|| Error::invalid("grid", "its ranks have not made the same calls"));
    };
    let text = String::from_utf8_lossy(&all[rank][1..]);
    let mut error = decode(&text).unwrap_or_else(|| Error::device(text));
    if let Error::InvalidArgument { cause: text, .. } | Error::Device { message: text, .. } =
        &mut error
        && all.iter().any(|message| *message != all[rank])
        && !text.contains(PLACE)
    {
        *text += &format!("{PLACE}{rank})");
    }
    Some(error)
}
