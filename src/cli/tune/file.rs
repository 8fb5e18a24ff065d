//! A tuning file that entries are added to. All else in it stays as it was, comments included.

use std::io::ErrorKind;
use std::path::Path;

use tessal::Precision;
use tessal::device::Info;
use tessal::tuning::{Entry, VERSION};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, Value, value};

use crate::cli::{Error, Result, output};

/// What tells the entries that one device has for one class from all others.
const KEY: [&str; 6] = ["scope", "measured_on", "routine", "precisions", "min", "max"];

/// Names and their numbers.
type Pairs<'a> = &'a [(&'a str, usize)];

pub fn entry_table(
    routine: &str,
    precisions: &[Precision],
    [min, max]: [Pairs; 2],
    variant: Option<&str>,
    params: Pairs,
) -> Table {
    let inline = |key, pairs: Pairs| {
        let table = InlineTable::from_iter(pairs.iter().map(|&(name, n)| (name, n as i64)));
        (!pairs.is_empty()).then_some((key, table))
    };
    let mut table = Table::new();
    table.insert("routine", value(routine));
    table.insert("precisions", value(Array::from_iter(precisions.iter().map(|p| p.name()))));
    table.extend(inline("min", min).into_iter().chain(inline("max", max)));
    table.extend(variant.map(|variant| ("variant", variant)));
    table.extend(inline("params", params));
    table
}

pub fn table_of(entry: &Entry) -> Table {
    let (min, max) = (Vec::from_iter(entry.min()), Vec::from_iter(entry.max()));
    let params = Vec::from_iter(entry.params().map(|(name, value)| (name, value as usize)));
    entry_table(entry.routine(), entry.precisions(), [&min, &max], entry.variant(), &params)
}

/// A table of these entries, for any device.
pub fn text_of(entries: Vec<Table>) -> String {
    let mut document = DocumentMut::new();
    document.insert("version", value(i64::from(VERSION)));
    document.insert("entry", ArrayOfTables::from_iter(entries).into());
    document.to_string()
}

/// The text of a file, which is an empty table if there is no such file.
pub fn read(path: &Path) -> Result<String> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::file(path, error)),
        Ok(text) if !text.trim().is_empty() => Ok(text),
        _ => Ok(text_of(Vec::new())),
    }
}

/// Whom the entries that are added serve.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// The model of device on which they were measured.
    Model,
    /// All devices in the file's scope, or that model if it has none.
    File,
}

/// Puts entries at the front of a file, in place of any that the same model had for the same cases.
/// The file is read anew, since another process may be tuning another device.
pub fn add(path: &Path, entries: Vec<Table>, info: &Info, reach: Reach) -> Result<()> {
    let mut document: DocumentMut =
        read(path)?.parse().map_err(|error| Error::file(path, error))?;
    let scope = InlineTable::from_iter([("backend", &info.backend), ("model", &info.model)]);
    let scope = Some(scope).filter(|_| reach == Reach::Model || !document.contains_key("scope"));
    let mut all = Vec::from_iter(entries.into_iter().map(|mut entry| {
        entry.extend(scope.clone().map(|scope| ("scope", scope)));
        entry.insert("measured_on", value(&info.model));
        entry
    }));
    let new_keys = Vec::from_iter(all.iter().map(key));
    let old = document.remove("entry").filter(|old| old.as_array().is_none_or(|a| !a.is_empty()));
    if let Some(old) = old {
        let old = old.into_array_of_tables();
        let old = old.map_err(|_| Error::file(path, "`entry` is not a list of tables"))?;
        all.extend(old.into_iter().filter(|entry| !new_keys.contains(&key(entry))));
    }
    document.insert("entry", ArrayOfTables::from_iter(all).into());
    output::write_file(path, |file| write!(file, "{document}"))
}

fn key(entry: &Table) -> (bool, [Option<String>; KEY.len()]) {
    let plain = |value: &Value| value.clone().decorated("", "").to_string();
    let field = |name| entry.get(name).and_then(Item::as_value).map(plain);
    (entry.contains_key("variant"), KEY.map(field))
}
