//! Warnings that must reach the user of any program.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Mutex;

use super::lock::lock;

/// Gives a warning once in the process: through `tracing`, or on standard error if nothing would
/// show it there. It is for faults of the machine that leave a program right, but many times slower
/// with no other sign of the cause.
pub(crate) fn warn_once(warning: String) {
    static GIVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if !lock(&GIVEN).insert(warning.clone()) {
        return;
    }
    if tracing::enabled!(tracing::Level::WARN) {
        tracing::warn!("{warning}");
    } else {
        let _ = writeln!(io::stderr(), "tessal: warning: {warning}");
    }
}
