//! Tuning files. Adding entries to one leaves all else in it as it was, comments included.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tessal_core::device::Info;
use tessal_core::tuning::{self, Entry, Source, Tuning, VERSION};
use tessal_core::{Precision, Queue};
use toml_edit::{
    Array, ArrayOfTables, Decor, DocumentMut, InlineTable, Item, RawString, Table, TableLike,
    Value, value,
};

use crate::{Error, Options, Result};

/// The fields that tell one device's entry for one class from all other entries.
const KEY: [&str; 6] = ["scope", "measured_on", "routine", "precisions", "min", "max"];

/// The names and values of bounds or parameters.
type Pairs<'a> = &'a [(&'a str, usize)];

/// A tuning file, which need not exist yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TuningFile {
    path: PathBuf,
}

impl TuningFile {
    /// Names a file, without touching it.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// The [user's file](tuning::user_file), which a context reads when it is opened.
    pub fn of_user() -> Option<Self> {
        tuning::user_file().map(Self::new)
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the file's text, which is empty if the file does not exist.
    pub fn read(&self) -> Result<String> {
        read(&self.path)
    }

    /// Returns `tuning` with the file's entries for its device in front.
    pub fn applied_to(&self, tuning: &Tuning) -> Result<Tuning> {
        tuning.with_table(&self.read()?).map_err(|error| file_error(&self.path, error))
    }

    /// Writes a file with no entries if none exists, and otherwise checks that it can be replaced.
    pub fn create(&self) -> Result<()> {
        if !self.path.exists() {
            return write(&self.path, &text_of(Vec::new()));
        }
        tessal_io::writable_target(&self.path)?;
        Ok(())
    }

    /// Copies results from the user's file into this one, which is a table that a backend ships.
    ///
    /// They are the [entries](Options::entries) of the queue's tuning that were measured on its
    /// model of device. Here they serve every device in the file's scope, or that model alone if
    /// the file has no scope.
    pub fn export(&self, queue: &Queue, options: &Options) -> Result<()> {
        let (path, info) = (&self.path, queue.info());
        let measured = options.entries(queue.tuning()).into_iter().filter(|entry| {
            matches!(entry.source(), Source::File(_)) && entry.measured_on() == Some(&info.model)
        });
        let entries = Vec::from_iter(measured.map(table_of));
        if entries.is_empty() {
            return Err(Error::NothingToExport { device: info.name.clone() });
        }
        let text = extended(path, entries, info, Reach::File)?;
        let read_back = queue.tuning().keeping(|_| false).with_table(&text);
        if read_back.map_err(|error| file_error(path, error))?.entries().is_empty() {
            return Err(file_error(path, format_args!("its scope leaves out {}", info.name)));
        }
        write(path, &text)
    }

    /// Adds entries that were measured on a device, for that model of device alone.
    pub(crate) fn add(&self, entries: Vec<Table>, info: &Info) -> Result<()> {
        write(&self.path, &extended(&self.path, entries, info, Reach::Model)?)
    }
}

/// Makes the TOML table of an entry.
pub fn entry_table(
    routine: &str,
    precisions: &[Precision],
    min: Pairs,
    max: Pairs,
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

fn table_of(entry: &Entry) -> Table {
    let (min, max) = (Vec::from_iter(entry.min()), Vec::from_iter(entry.max()));
    let params = Vec::from_iter(entry.params().map(|(name, value)| (name, value as usize)));
    entry_table(entry.routine(), entry.precisions(), &min, &max, entry.variant(), &params)
}

/// Writes a tuning table of these entries, with no scope.
pub fn text_of(entries: Vec<Table>) -> String {
    let mut document = DocumentMut::new();
    document.insert("version", value(i64::from(VERSION)));
    document.insert("entry", ArrayOfTables::from_iter(entries).into());
    document.to_string()
}

/// The text of a file, which is empty if there is no such file.
fn read(path: &Path) -> Result<String> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(file_error(path, error)),
        text => Ok(text.unwrap_or_default()),
    }
}

/// Which devices the entries that are added serve.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// The model of device on which they were measured.
    Model,
    /// All devices in the file's scope, or that model if it has none.
    File,
}

/// Returns a file's text with `new` entries at the front, in place of any that the same model had
/// for the same cases. The file is read afresh, since another process may be tuning another device. A file of an earlier version is migrated.
fn extended(path: &Path, mut new: Vec<Table>, info: &Info, reach: Reach) -> Result<String> {
    let text = read(path)?;
    let mut document: DocumentMut =
        tuning::migrate(&text).parse().map_err(|error| file_error(path, error))?;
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
    // The comments above an entry that is replaced are kept above its replacement.
    let mut above = vec![None; new.len()];
    let mut stays = |old: &dyn TableLike, decor: &Decor| {
        let replacement = keys.iter().position(|new| *new == key(old));
        let text = decor.prefix().and_then(RawString::as_str).unwrap_or_default();
        replacement
            .map(|replacement| above[replacement].get_or_insert_with(String::new).push_str(text))
            .is_none()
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
            all.retain(|old| old.as_inline_table().is_none_or(|table| stays(table, old.decor())));
            for (entry, above) in new.into_iter().zip(above).rev() {
                let entry = Value::from(entry.into_inline_table());
                all.insert_formatted(0, entry.decorated(above.unwrap_or("\n  ".into()), ""));
            }
        }
        _ => return Err(file_error(path, "`entry` is not a list of tables")),
    }
    Ok(document.to_string())
}

fn write(path: &Path, text: &str) -> Result<()> {
    Ok(tessal_io::write_file(path, &|file| file.write_all(text.as_bytes()))?)
}

fn file_error(path: &Path, cause: impl std::fmt::Display) -> Error {
    tessal_io::Error::file(path, cause).into()
}

/// Returns what two entries share if one is to replace the other.
fn key(entry: &dyn TableLike) -> (bool, [Option<String>; KEY.len()]) {
    (entry.contains_key("variant"), KEY.map(|name| entry.get(name).map(canonical_text)))
}

/// Returns the same text for all the ways in which TOML can write a value.
fn canonical_text(item: &Item) -> String {
    let plain = |value: &Value| format!("{:?}", (value.as_str(), value.as_integer()));
    match (item.as_table_like(), item.as_value()) {
        (Some(table), _) => {
            format!(
                "{:?}",
                BTreeMap::from_iter(table.iter().map(|(key, item)| (key, canonical_text(item))))
            )
        }
        (_, Some(Value::Array(values))) => values.iter().map(plain).collect(),
        (_, value) => value.map(plain).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    /// Adds a leaf for trsv twice, and gives the text and the leaves that come from it, in order.
    fn after_two_results(text: &str) -> (String, Vec<usize>) {
        tessal_backend_cpu::link();
        let file = tempfile::NamedTempFile::new().unwrap();
        let queue = Queue::open("cpu").unwrap();
        let mut text =
            text.replace("MODEL", &queue.info().model).replace("VERSION", &VERSION.to_string());
        for leaf in [8, 9] {
            write(file.path(), &text).unwrap();
            let max = [("batch", 1), ("m", 99)];
            let entry = entry_table("trsv", &[Precision::F64], &[], &max, None, &[("leaf", leaf)]);
            text = extended(file.path(), vec![entry], queue.info(), Reach::Model).unwrap();
        }
        let tuning = queue.tuning().keeping(|_| false).with_table(&text).unwrap();
        let leaves = tuning.entries().iter().filter_map(|entry| entry.param("leaf")).collect();
        (text, leaves)
    }

    #[test]
    fn a_file_of_version_1_is_migrated_when_a_result_is_added() {
        let old = "version = 1\n# note\n[[entry]]\nroutine = 'sparse-qr'\nparams.bold = 0\n";
        let (after, leaves) = after_two_results(old);
        assert_eq!(leaves, [9]);
        assert!(after.starts_with(&format!("version = {VERSION}\n")), "{after}");
        assert!(after.contains("# note") && after.contains("params.speculate = 0"), "{after}");
    }

    #[test]
    fn a_result_goes_first_and_replaces_only_its_own_kind_however_the_file_is_written() {
        let tuned = "[[entry]]\nroutine='trsv'\nprecisions=['f64']\nmeasured_on='MODEL'\n\
                     scope={model='MODEL',backend='cpu'}\nmax.m=99\nmax.batch=1\nparams.leaf=2\n";
        let by_user = "routine = 'trsv', params.leaf = 1";
        for (text, leaves) in [
            (String::new(), &[9][..]),
            ("# note\n".into(), &[9]),
            ("version = VERSION\n# note\nentry = [] # note\n".into(), &[9]),
            (
                format!("version = VERSION\nentry = [\n# note\n{{ {by_user} }}, # note\n]\n"),
                &[9, 1],
            ),
            (format!("version = VERSION\n# note\n{tuned}"), &[9]),
            (format!("version = VERSION\n{tuned}min.k = 5 # note\n"), &[9, 2]),
            (
                format!("version = VERSION\n{tuned}[entry.min]\nk = 5\n[scope]\nkind = 'cpu'\n"),
                &[9, 2],
            ),
        ] {
            let (after, found) = after_two_results(&text);
            assert_eq!(found, leaves, "{after}");
            assert_eq!(after.matches("# note").count(), text.matches("# note").count(), "{after}");
        }
    }
}
