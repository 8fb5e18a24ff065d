//! Reading a tuning table, and checking each entry against its space.

use serde::Deserialize;
use toml::Spanned;

use super::entry::{Entry, Source, Written};
use super::migration::{VERSION, migrate};
use super::scope::Scope;
use super::space::{Space, sorted_list};
use crate::backend::info::Info;
use crate::base::{Error, Result};

/// The device for which tables are read.
#[derive(Debug)]
pub(super) struct Target {
    pub info: Info,
    /// The spaces of the drivers, and of the device's kernels.
    pub spaces: Vec<Space>,
    /// The spaces of the portable kernels. A table may name these even if the device, such as the
    /// CPU, lacks them.
    pub portable_kernels: Vec<Space>,
}

impl Target {
    fn known_spaces(&self) -> impl Iterator<Item = &Space> {
        self.spaces.iter().chain(&self.portable_kernels)
    }
}

/// A table as its text has it.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    version: u32,
    #[serde(default)]
    scope: Scope,
    measured_on: Option<String>,
    #[serde(default)]
    entry: Vec<Spanned<Written>>,
}

/// Reads the entries of a table that are for a device, each checked against its space. Entries for
/// portable kernels are checked but left out if the device has no such kernels.
pub(super) fn read_table(text: &str, target: &Target, source: &Source) -> Result<Vec<Entry>> {
    let table = parse(text)?;
    if table.version == 1 {
        return read_table(&migrate(text), target, source);
    }
    let mut entries = Vec::new();
    for spanned in table.entry {
        let start = spanned.span().start;
        let mut written = spanned.into_inner();
        if written.scope.get_or_insert_with(|| table.scope.clone()).distance(&target.info).is_none()
        {
            continue;
        }
        written.measured_on = written.measured_on.or_else(|| table.measured_on.clone());
        let entry = written.coming_from(source.clone());
        let is_for_device = target.spaces.iter().any(|space| space.is_for(&entry));
        let admitted = match target.known_spaces().find(|space| space.is_for(&entry)) {
            Some(space) => space.admit(entry),
            None => Err(why_no_space(&entry, target)),
        };
        let entry = admitted.map_err(|cause| error_at(text, start, &cause))?;
        entries.extend(is_for_device.then_some(entry));
    }
    Ok(entries)
}

/// Parses the text of a table, and checks its version.
fn parse(text: &str) -> Result<Table> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }

    let table = toml::from_str::<Table>(text);
    // A later version may well have keys that this one refuses.
    let version = table.as_ref().map(|table| table.version);
    let version = version.or_else(|_| toml::from_str(text).map(|only: Versioned| only.version));
    match (version, table) {
        (Ok(version), _) if !(1..=VERSION).contains(&version) => {
            let cause = format!("it has version {version}, and this release reads 1 to {VERSION}");
            Err(Error::Tuning { cause })
        }
        (_, Ok(table)) => Ok(table),
        // Comments alone need no version.
        _ if text.parse::<toml::Table>().is_ok_and(|keys| keys.is_empty()) => Ok(Table::default()),
        (_, Err(error)) => {
            Err(error_at(text, error.span().map_or(0, |span| span.start), error.message()))
        }
    }
}

/// Explains why no space is for an entry.
fn why_no_space(entry: &Entry, target: &Target) -> String {
    let routine = entry.routine();
    let of_routine = || target.known_spaces().filter(|space| space.routine() == routine);
    let variants = sorted_list(of_routine().filter_map(Space::variant));
    match entry.variant() {
        _ if of_routine().next().is_none() => {
            let routines = sorted_list(target.known_spaces().map(Space::routine));
            format!("there is no routine `{routine}`, only {routines}")
        }
        None => format!("{routine} needs a `variant`: {variants}"),
        Some(_) if variants.is_empty() => format!("{routine} is a driver, and takes no `variant`"),
        Some(variant) => format!(
            "{} has no kernel `{variant}` of {routine}, only {variants} (an entry for another \
                device needs a `scope`)",
            target.info.name
        ),
    }
}

/// An error that names the line and the entry in which byte `offset` lies.
fn error_at(text: &str, offset: usize, cause: &str) -> Error {
    let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
    let headers = text.lines().take(line).filter(|line| line.trim_start().starts_with("[["));
    Error::Tuning {
        cause: match headers.count() {
            0 => format!("line {line}: {cause}"),
            entry => format!("entry {entry}, line {line}: {cause}"),
        },
    }
}
