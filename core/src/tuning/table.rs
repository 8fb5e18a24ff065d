//! The reading of a tuning table.

use std::fmt;

use serde::Deserialize;
use toml::Spanned;

use super::entry::Written;
use super::space::listed;
use super::{Entry, Source, Space};
use crate::device::{Info, Kind};
use crate::{Error, Result, gpu};

/// The version of the format that this release reads and writes.
pub const VERSION: u32 = 1;

/// The devices that a table or an entry is for. Every field that is given must match.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Scope {
    backend: Option<String>,
    model: Option<String>,
    architecture: Option<String>,
    vendor: Option<String>,
    kind: Option<Kind>,
}

impl Scope {
    /// How loosely it describes the device, from 0 for its very model; none if it does not.
    pub fn distance(&self, info: &Info) -> Option<usize> {
        let tests = [
            self.model.as_ref().map(|model| *model == info.model),
            self.architecture.as_ref().map(|architecture| *architecture == info.architecture),
            self.vendor.as_ref().map(|vendor| *vendor == info.vendor),
            self.kind.map(|kind| kind == info.kind),
        ];
        let distance = tests.iter().position(Option::is_some).unwrap_or(tests.len());
        let own_backend = self.backend.as_ref().is_none_or(|backend| *backend == info.backend);
        (own_backend && !tests.contains(&Some(false))).then_some(distance)
    }
}

/// Its narrowest field.
impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self { model: Some(model), .. } => write!(f, "model {model}"),
            Self { architecture: Some(name), .. } => write!(f, "architecture {name}"),
            Self { vendor: Some(vendor), .. } => write!(f, "vendor {vendor}"),
            Self { kind: Some(Kind::Cpu), .. } => write!(f, "processors"),
            Self { kind: Some(Kind::Gpu), .. } => write!(f, "GPUs"),
            _ => write!(f, "all devices"),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    version: u32,
    #[serde(default)]
    scope: Scope,
    measured_on: Option<String>,
    #[serde(default)]
    entry: Vec<Spanned<Written>>,
}

pub(super) struct Table<'a> {
    text: &'a str,
    fields: Fields,
}

impl<'a> Table<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let fields = toml::from_str::<Fields>(text);
        // A later version may well have keys that this one refuses.
        let version = fields.as_ref().map(|fields| fields.version);
        let version = version.or_else(|_| toml::from_str(text).map(|v: Versioned| v.version));
        match (version, fields) {
            (Ok(version), _) if version != VERSION => {
                let cause = format!("it has version {version}, and this release reads {VERSION}");
                Err(Error::Tuning { cause })
            }
            (_, Ok(fields)) => Ok(Self { text, fields }),
            // Comments alone need no version.
            _ if text.parse::<toml::Table>().is_ok_and(|keys| keys.is_empty()) => {
                Ok(Self { text, fields: Fields::default() })
            }
            (_, Err(error)) => {
                Err(fault(text, error.span().map_or(0, |span| span.start), error.message()))
            }
        }
    }

    /// The entries for a device, each checked against its space. Those for the portable kernels
    /// are left out if the device has none.
    pub fn entries(self, info: &Info, spaces: &[Space], source: &Source) -> Result<Vec<Entry>> {
        let (Fields { scope, measured_on, entry: written, .. }, mut entries) =
            (self.fields, Vec::new());
        for (start, mut written) in written.into_iter().map(|w| (w.span().start, w.into_inner())) {
            if written.scope.get_or_insert_with(|| scope.clone()).distance(info).is_none() {
                continue;
            }
            written.measured_on = written.measured_on.or_else(|| measured_on.clone());
            let entry = written.coming_from(source.clone());
            let own = spaces.iter().copied().find(|space| space.is_for(&entry));
            let space = own.or_else(|| gpu::portable_spaces().find(|space| space.is_for(&entry)));
            let admitted = match space {
                Some(space) => space.admit(entry),
                None => Err(unknown(&entry, info, spaces)),
            };
            let entry = admitted.map_err(|cause| fault(self.text, start, &cause))?;
            entries.extend(own.map(|_| entry));
        }
        Ok(entries)
    }
}

/// Why an entry has no space.
fn unknown(entry: &Entry, info: &Info, spaces: &[Space]) -> String {
    let routine = entry.routine();
    let all = || spaces.iter().copied().chain(gpu::portable_spaces());
    let own = || all().filter(|space| space.routine() == routine);
    let variants = listed(own().filter_map(|space| space.variant()));
    match entry.variant() {
        _ if own().next().is_none() => {
            format!("there is no routine `{routine}`, only {}", listed(all().map(|s| s.routine())))
        }
        None => format!("{routine} needs a `variant`: {variants}"),
        Some(_) if variants.is_empty() => format!("{routine} is a driver, and takes no `variant`"),
        Some(variant) => format!(
            "{} has no kernel `{variant}` of {routine}, only {variants} (an entry for another \
             device needs a `scope`)",
            info.name
        ),
    }
}

/// An error that names the line and the entry in which byte `offset` lies.
fn fault(text: &str, offset: usize, cause: &str) -> Error {
    let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
    let headers = text.lines().take(line).filter(|line| line.trim_start().starts_with("[["));
    Error::Tuning {
        cause: match headers.count() {
            0 => format!("line {line}: {cause}"),
            entry => format!("entry {entry}, line {line}: {cause}"),
        },
    }
}
