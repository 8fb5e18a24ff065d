//! The devices that a tuning table, or one of its entries, is for.

use std::fmt;

use serde::Deserialize;

use crate::backend::info::{Info, Kind};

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
    /// How loosely the scope describes a device: 0 if it names the model, then more for the
    /// architecture, the vendor, the kind, and none of them. There is no distance if the scope
    /// leaves the device out.
    pub fn distance(&self, info: &Info) -> Option<usize> {
        let tests = [
            self.model.as_ref().map(|model| *model == info.model),
            self.architecture.as_ref().map(|architecture| *architecture == info.architecture),
            self.vendor.as_ref().map(|vendor| *vendor == info.vendor),
            self.kind.map(|kind| kind == info.kind),
        ];
        let distance = tests.iter().position(Option::is_some).unwrap_or(tests.len());
        let is_same_backend = self.backend.as_ref().is_none_or(|backend| *backend == info.backend);
        (is_same_backend && !tests.contains(&Some(false))).then_some(distance)
    }
}

/// Shows the narrowest field of the scope.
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
