//! `tessal tune --show`, which lists the entries in force and where each came from.

use std::collections::BTreeMap;

use serde::Serialize;
use tessal::tuning::{Entry, Source};

use crate::cli::{Global, Result, output};

#[derive(Serialize)]
struct Line<'a> {
    routine: &'a str,
    precisions: Vec<&'static str>,
    min: BTreeMap<&'static str, usize>,
    max: BTreeMap<&'static str, usize>,
    variant: Option<&'a str>,
    params: BTreeMap<&'a str, u32>,
    source: &'static str,
    path: Option<String>,
    /// The source, for people.
    #[serde(skip)]
    origin: String,
    measured_on: Option<&'a str>,
}

impl<'a> Line<'a> {
    fn new(entry: &'a Entry, backend: &str) -> Self {
        Self {
            routine: entry.routine(),
            precisions: entry.precisions().iter().map(|precision| precision.name()).collect(),
            min: entry.min().collect(),
            max: entry.max().collect(),
            variant: entry.variant(),
            params: entry.params().collect(),
            source: match entry.source() {
                Source::File(_) => "file",
                Source::Backend => "backend",
                _ => "defaults",
            },
            path: match entry.source() {
                Source::File(path) => Some(path.display().to_string()),
                _ => None,
            },
            origin: match entry.source() {
                Source::File(path) => path.display().to_string(),
                Source::Backend => format!("the {backend} backend's table for {}", entry.scope()),
                _ => "the defaults".to_owned(),
            },
            measured_on: entry.measured_on(),
        }
    }

    fn text(&self) -> String {
        let least = self.min.iter().map(|(size, bound)| format!(", {size} >= {bound}"));
        let most = self.max.iter().map(|(size, bound)| format!(", {size} <= {bound}"));
        let params = self.params.iter().map(|(name, value)| format!(" {name}={value}"));
        format!(
            "{} in {}{}\n    {}:{}\n    from {}, {}",
            self.routine,
            self.precisions.join(" "),
            String::from_iter(least.chain(most)),
            self.variant.unwrap_or("driver"),
            String::from_iter(params),
            self.origin,
            self.measured_on.map_or("not measured".into(), |model| format!("measured on {model}")),
        )
    }
}

/// Prints entries by routine, and within that in the order in which they are searched.
pub fn print(global: &Global, mut entries: Vec<&Entry>, backend: &str) -> Result<()> {
    entries.sort_by_key(|entry| (entry.routine(), entry.variant().is_some()));
    entries.into_iter().map(|entry| Line::new(entry, backend)).try_for_each(|line| {
        if global.json { output::print_json(&line) } else { output::print(line.text()) }
    })
}
