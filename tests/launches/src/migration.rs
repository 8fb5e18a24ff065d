//! Checks that the tuning tables of version 1 still mean what they did. They lie in `version-1/`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use tessal_core::tuning::{self, Entry};
use tessal_core::{Precision, Queue};

#[derive(Deserialize)]
struct OldTable {
    entry: Vec<OldEntry>,
}

/// An entry as version 1 has it, read without the code that is under test.
#[derive(Debug, Deserialize)]
struct OldEntry {
    routine: String,
    precisions: Option<Vec<Precision>>,
    #[serde(default)]
    min: BTreeMap<String, usize>,
    #[serde(default)]
    max: BTreeMap<String, usize>,
    variant: Option<String>,
    params: BTreeMap<String, usize>,
}

impl OldEntry {
    /// The name under which the entry's op or driver is looked up today.
    fn routine_today(&self) -> &str {
        match &*self.routine {
            "bundles" => "front_tile_qr",
            "chase" => "bulge_chase",
            "collect" => "segmented_sum",
            "conquer" => "divide_and_conquer",
            "noise" => "random_sketch",
            "probe" => "norm_estimate",
            "rank" => "rank_estimate",
            "spectrum" => "scale_and_select",
            "spread" => "front_assembly",
            "substitute" => "front_solve",
            "sweeps" => "bulge_back_transform",
            unchanged => unchanged,
        }
    }

    /// The name under which one of the entry's parameters is read today.
    fn param_today<'a>(&self, name: &'a str) -> &'a str {
        match (&*self.routine, name) {
            ("gemm", "spread") => "partial_outputs",
            ("sparse-qr", "spread") => "update_tasks",
            ("sparse-qr", "bold") => "speculate",
            ("bisect", "spread") => "threads_per_unit",
            (_, "spread") => "blocks_per_unit",
            ("conquer", "wide") => "factor_threads",
            ("sweeps", "group") => "sweeps",
            ("sweeps", "lanes") => "cols",
            _ => name,
        }
    }

    /// Whether an entry of today serves the same problems, with the same kernel and values.
    fn became(&self, new: &Entry) -> bool {
        let owned = |(name, value): (&str, usize)| (name.to_owned(), value);
        self.routine_today() == new.routine()
            && self.variant.as_deref() == new.variant()
            && self.precisions.as_ref().is_none_or(|precisions| precisions == new.precisions())
            && self.min == new.min().map(owned).collect()
            && self.max == new.max().map(owned).collect()
            && self.params.len() == new.params().count()
            && self
                .params
                .iter()
                .all(|(name, &value)| new.param(self.param_today(name)) == Some(value))
    }
}

/// Opens the named tables of version 1 on a device that they are for, both as they are and once
/// migrated.
///
/// # Panics
/// Unless each gives all its entries, in their order and with their meaning. The first entry that
/// fits a problem wins, so every problem then selects the entry that it did.
pub fn check_migration(queue: &Queue, tables: &[&str]) {
    let empty = queue.tuning().keeping(|_| false);
    for name in tables {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("version-1/{name}.toml"));
        let text = fs::read_to_string(path).unwrap();
        let old = toml::from_str::<OldTable>(&text).unwrap().entry;
        for text in [&*text, &tuning::migrate(&text)] {
            let tuning = empty.with_table(text).unwrap_or_else(|error| panic!("{name}: {error}"));
            assert_eq!(tuning.entries().len(), old.len(), "{name} has lost entries");
            for (old, new) in old.iter().zip(tuning.entries()) {
                assert!(old.became(new), "in {name}, {old:?} has become {new:?}");
            }
        }
    }
}
