//! The versions of the tuning format, and the migration of an older table.
//!
//! Version 2 differs from version 1 only in the names of some ops and parameters.

use std::borrow::Cow;
use std::ops::Range;

use toml::de::{DeTable, DeValue};

/// The version of the format that this release writes. It also reads every earlier one.
pub const VERSION: u32 = 2;

/// The ops that version 2 renames: the name in version 1, and the name in version 2.
const RENAMED_ROUTINES: &[(&str, &str)] = &[
    ("bundles", "front_tile_qr"),
    ("chase", "bulge_chase"),
    ("collect", "segmented_sum"),
    ("conquer", "divide_and_conquer"),
    ("mend", "trmm_repair"),
    ("noise", "random_sketch"),
    ("probe", "norm_estimate"),
    ("rank", "rank_estimate"),
    ("spectrum", "scale_and_select"),
    ("spread", "front_assembly"),
    ("substitute", "front_solve"),
    ("sweeps", "bulge_back_transform"),
];

/// A parameter that version 2 renames.
struct RenamedParam {
    /// The routines, as version 1 names them, in whose entries it is renamed.
    routines: &'static [&'static str],
    old: &'static str,
    new: &'static str,
}

const RENAMED_PARAMS: &[RenamedParam] = &[
    RenamedParam { routines: &["gemm"], old: "spread", new: "partial_outputs" },
    RenamedParam { routines: &["sparse-qr"], old: "spread", new: "update_tasks" },
    RenamedParam { routines: &["sparse-qr"], old: "bold", new: "speculate" },
    RenamedParam {
        routines: &["dot", "gemv", "reduce", "swap_rows", "symv"],
        old: "spread",
        new: "blocks_per_unit",
    },
    RenamedParam { routines: &["bisect"], old: "spread", new: "threads_per_unit" },
    RenamedParam { routines: &["conquer"], old: "wide", new: "factor_threads" },
    RenamedParam { routines: &["sweeps"], old: "group", new: "sweeps" },
    RenamedParam { routines: &["sweeps"], old: "lanes", new: "cols" },
];

/// Rewrites the text of a table of an earlier version in the current [`VERSION`]. Comments, spacing
/// and line numbers stay as they are.
///
/// Any other text is returned unchanged, so that reading it reports what is wrong with it.
pub fn migrate(text: &str) -> Cow<'_, str> {
    let Some(mut edits) = edits_from_version_1(text) else { return text.into() };
    edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    let mut migrated = text.to_owned();
    for (span, replacement) in edits {
        migrated.replace_range(span, &replacement);
    }
    migrated.into()
}

/// The spans to replace and their new text, if `text` is a table of version 1.
fn edits_from_version_1(text: &str) -> Option<Vec<(Range<usize>, String)>> {
    let table = DeTable::parse(text).ok()?.into_inner();
    let version = table.get("version")?;
    let number = version.get_ref().as_integer()?;
    (u32::from_str_radix(number.as_str(), number.radix()) == Ok(1)).then_some(())?;
    let mut edits = vec![(version.span(), VERSION.to_string())];
    let entries = table.get("entry").and_then(|entries| entries.get_ref().as_array());
    for entry in entries.into_iter().flatten().filter_map(|entry| entry.get_ref().as_table()) {
        let Some(routine) = entry.get("routine") else { continue };
        let Some(name) = routine.get_ref().as_str() else { continue };
        if let Some((_, new)) = RENAMED_ROUTINES.iter().find(|(old, _)| *old == name) {
            edits.push((routine.span(), format!("\"{new}\"")));
        }
        let Some(DeValue::Table(params)) = entry.get("params").map(|params| params.get_ref())
        else {
            continue;
        };
        for renamed in RENAMED_PARAMS.iter().filter(|renamed| renamed.routines.contains(&name)) {
            edits.extend(
                params
                    .get_key_value(renamed.old)
                    .map(|(key, _)| (key.span(), renamed.new.to_owned())),
            );
        }
    }
    Some(edits)
}

#[cfg(test)]
mod tests {
    use super::migrate;

    #[test]
    fn names_change_and_all_else_stays() {
        let old = "version = 1 # mine\n[[entry]]\nroutine = 'chase'  # spread\n[[entry]]\nroutine = \"gemm\"\nparams.\"spread\" = 7\n";
        let new = "version = 2 # mine\n[[entry]]\nroutine = \"bulge_chase\"  # spread\n[[entry]]\nroutine = \"gemm\"\nparams.partial_outputs = 7\n";
        assert_eq!(migrate(old), new);
        assert_eq!(migrate(new), new);
    }

    #[test]
    fn other_versions_and_damaged_text_are_left_alone() {
        for text in ["version = 3\nentry = [{ routine = 'chase' }]", "version = 1\n[[entry", ""] {
            assert_eq!(migrate(text), text);
        }
    }
}
