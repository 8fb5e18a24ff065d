//! A tuning file that entries are added to. All else in it stays as it was, comments included.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use tessal::Precision;
use tessal::device::Info;
use tessal::tuning::{Entry, VERSION};
use toml_edit::{
    Array, ArrayOfTables, Decor, DocumentMut, InlineTable, Item, RawString, Table, TableLike,
    Value, value,
};

use crate::cli::{Error, Result, files};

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

/// The text of a file, which is empty if there is no such file.
pub fn read(path: &Path) -> Result<String> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::file(path, error)),
        text => Ok(text.unwrap_or_default()),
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

/// A file's text with entries at the front, in place of any that the same model had for the same
/// cases. The file is read anew, since another process may be tuning another device.
pub fn extended(path: &Path, mut new: Vec<Table>, info: &Info, reach: Reach) -> Result<String> {
    let mut document: DocumentMut =
        read(path)?.parse().map_err(|error| Error::file(path, error))?;
    document.entry("version").or_insert(value(i64::from(VERSION)));
    let scope = InlineTable::from_iter([("backend", &info.backend), ("model", &info.model)]);
    let scope = Some(scope).filter(|_| reach == Reach::Model || !document.contains_key("scope"));
    for entry in &mut new {
        entry.extend(scope.clone().map(|scope| ("scope", scope)));
        entry.insert("measured_on", value(&info.model));
        // Tables are written in the order of their positions.
        entry.set_position(Some(0));
    }
    let keys = Vec::from_iter(new.iter().map(|entry| key(entry)));
    // What stands above an entry that goes is kept above the one that replaces it.
    let mut above = vec![None; new.len()];
    let mut stays = |old: &dyn TableLike, decor: &Decor| {
        let heir = keys.iter().position(|new| *new == key(old));
        let text = decor.prefix().and_then(RawString::as_str).unwrap_or_default();
        heir.map(|heir| above[heir].get_or_insert_with(String::new).push_str(text)).is_none()
    };
    match document.entry("entry").or_insert(ArrayOfTables::new().into()) {
        Item::ArrayOfTables(all) => {
            all.retain(|old| stays(old, old.decor()));
            for (entry, above) in new.iter_mut().zip(above) {
                entry.decor_mut().set_prefix(above.unwrap_or("\n".into()));
            }
            *all = new.into_iter().chain(all.iter().cloned()).collect();
        }
        Item::Value(Value::Array(all)) => {
            all.retain(|old| old.as_inline_table().is_none_or(|own| stays(own, old.decor())));
            for (entry, above) in new.into_iter().zip(above).rev() {
                let entry = Value::from(entry.into_inline_table());
                all.insert_formatted(0, entry.decorated(above.unwrap_or("\n  ".into()), ""));
            }
        }
        _ => return Err(Error::file(path, "`entry` is not a list of tables")),
    }
    Ok(document.to_string())
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    files::write_file(path, |file| file.write_all(text.as_bytes()))
}

fn key(entry: &dyn TableLike) -> (bool, [Option<String>; KEY.len()]) {
    (entry.contains_key("variant"), KEY.map(|name| entry.get(name).map(meaning)))
}

/// The same text for all the ways of writing a value.
fn meaning(item: &Item) -> String {
    let plain = |value: &Value| format!("{:?}", (value.as_str(), value.as_integer()));
    match (item.as_table_like(), item.as_value()) {
        (Some(table), _) => {
            format!("{:?}", BTreeMap::from_iter(table.iter().map(|(key, own)| (key, meaning(own)))))
        }
        (_, Some(Value::Array(values))) => values.iter().map(plain).collect(),
        (_, value) => value.map(plain).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use tessal::Queue;

    use super::*;

    /// Adds a leaf for trsv twice, and gives the text and the leaves that come from it, in order.
    fn after_two_results(text: &str) -> (String, Vec<usize>) {
        let (file, queue) = (tempfile::NamedTempFile::new().unwrap(), Queue::open("cpu").unwrap());
        let mut text = text.replace("MODEL", &queue.info().model);
        for leaf in [8, 9] {
            write(file.path(), &text).unwrap();
            let bounds = [&[][..], &[("batch", 1), ("m", 99)]];
            let entry = entry_table("trsv", &[Precision::F64], bounds, None, &[("leaf", leaf)]);
            text = extended(file.path(), vec![entry], queue.info(), Reach::Model).unwrap();
        }
        let tuning = queue.tuning().keeping(|_| false).with_table(&text).unwrap();
        let leaves = tuning.entries().iter().filter_map(|entry| entry.param("leaf")).collect();
        (text, leaves)
    }

    #[test]
    fn a_result_goes_first_and_replaces_only_its_own_kind_however_the_file_is_written() {
        let tuned = "[[entry]]\nroutine='trsv'\nprecisions=['f64']\nmeasured_on='MODEL'\n\
                     scope={model='MODEL',backend='cpu'}\nmax.m=99\nmax.batch=1\nparams.leaf=2\n";
        let own = "routine = 'trsv', params.leaf = 1";
        for (text, leaves) in [
            (String::new(), &[9][..]),
            ("# note\n".into(), &[9]),
            ("version = 1\n# note\nentry = [] # note\n".into(), &[9]),
            (format!("version = 1\nentry = [\n# note\n{{ {own} }}, # note\n]\n"), &[9, 1]),
            (format!("version = 1\n# note\n{tuned}"), &[9]),
            (format!("version = 1\n{tuned}min.k = 5 # note\n"), &[9, 2]),
            (format!("version = 1\n{tuned}[entry.min]\nk = 5\n[scope]\nkind = 'cpu'\n"), &[9, 2]),
        ] {
            let (after, found) = after_two_results(&text);
            assert_eq!(found, leaves, "{after}");
            assert_eq!(after.matches("# note").count(), text.matches("# note").count(), "{after}");
        }
    }
}
