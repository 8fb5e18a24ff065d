//! Finding and reading the user's tuning file.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Mutex;

use super::entry::{Entry, Source};
use super::table::{Target, read_table};
use crate::base::lock;

/// Where the user's file is, unless `TESSAL_TUNING` names another.
fn usual_file() -> Option<PathBuf> {
    dirs::config_dir().map(|folder| folder.join("tessal").join("tuning.toml"))
}

/// The user's tuning file, whose entries go before all others. It is the one that `TESSAL_TUNING`
/// names, or else `tessal/tuning.toml` in the user's configuration folder. There is none if the
/// variable is `off`.
pub fn user_file() -> Option<PathBuf> {
    match std::env::var_os("TESSAL_TUNING").filter(|path| !path.is_empty()) {
        Some(path) if path == "off" => None,
        Some(path) => Some(path.into()),
        None => usual_file(),
    }
}

/// Reads the entries of the user's file that are for a device. A file that cannot be used gets one
/// warning in a process, and never fails a call.
pub(super) fn read_user_file(target: &Target) -> Vec<Entry> {
    static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let Some(path) = user_file() else { return Vec::new() };
    let is_usual = Some(&path) == usual_file().as_ref();
    let entries = match std::fs::read_to_string(&path) {
        Ok(text) => read_table(&text, target, &Source::File(path.as_path().into()))
            .map_err(|error| error.to_string()),
        Err(error) if is_usual && error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error.to_string()),
    };
    entries.unwrap_or_else(|cause| {
        let warning = format!("using the built-in tuning instead of {}: {cause}", path.display());
        if lock(&WARNED).insert(warning.clone()) {
            tracing::warn!("{warning}");
        }
        Vec::new()
    })
}
