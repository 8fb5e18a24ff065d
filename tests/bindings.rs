//! Tests that every routine has an entry in the C interface and in the Python package, or a stated
//! reason for having none.
//!
//! The routines are those that conformance declares. The entries are read from the C header and
//! from the Python modules' `__all__`, so neither a C compiler nor Python is needed. A routine with
//! no entry of its name must have a line in the binding's `routines.txt`.

#![cfg(feature = "cli")]

use std::collections::BTreeSet;

use tessal_conformance::Routine;

/// Reads a file under `bindings/`.
fn read(path: &str) -> String {
    let path = format!("{}/bindings/{path}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// Returns the functions in `tessal.h` that return a status, as every routine does.
fn c_entries() -> Vec<String> {
    let header = read("c/include/tessal.h");
    let declarations = header.lines().filter_map(|line| line.strip_prefix("tessal_status "));
    declarations.filter_map(|rest| Some(rest.split_once('(')?.0.to_owned())).collect()
}

/// Returns the public names of the Python package, such as `tessal.linalg.qr`.
fn python_entries() -> Vec<String> {
    let mut entries = Vec::new();
    for file in
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/bindings/python/tessal")).unwrap()
    {
        let name = file.unwrap().file_name().into_string().unwrap();
        let (module, file) = match name.strip_suffix(".py") {
            Some("__init__") => ("tessal".to_owned(), name),
            _ if name.starts_with('_') || name == "py.typed" => continue,
            Some(stem) => (format!("tessal.{stem}"), name),
            None => (format!("tessal.{name}"), format!("{name}/__init__.py")),
        };
        let source = read(&format!("python/tessal/{file}"));
        let (_, list) = source.split_once("__all__ = [").expect("a public module has `__all__`");
        let (list, _) = list.split_once(']').expect("the list ends");
        let quoted = list.split('"').skip(1).step_by(2);
        entries.extend(quoted.map(|name| format!("{module}.{name}")));
    }
    entries
}

/// Whether an entry has a routine's name, as `tessal_gemm` and `tessal.linalg.qr` do.
fn is_named_after(entry: &str, routine: &str) -> bool {
    let name = entry.strip_prefix("tessal_").or_else(|| entry.rsplit('.').next());
    name == Some(routine)
}

/// Returns what is missing from a `routines.txt`, and what is stale or malformed in it.
fn faults(routines: &[&str], entries: &[String], table: &str) -> Vec<String> {
    let has_entry = |routine| entries.iter().any(|entry| is_named_after(entry, routine));
    let (mut faults, mut listed) = (Vec::new(), BTreeSet::new());
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let names = match (line.split_once(" : "), line.split_once(" -> ")) {
            (Some((names, reason)), _) if !reason.trim().is_empty() => names,
            (None, Some((names, entry))) => {
                if !entries.iter().any(|known| known == entry) {
                    faults.push(format!("`{entry}` is no entry of the binding"));
                }
                names
            }
            _ => {
                faults.push(format!("`{line}` gives neither an entry nor a reason"));
                continue;
            }
        };
        for name in names.split_whitespace() {
            if !routines.contains(&name) {
                faults.push(format!("`{name}` is listed, but is no routine"));
            } else if has_entry(name) {
                faults.push(format!("`{name}` is listed, but has an entry of its name"));
            } else if !listed.insert(name) {
                faults.push(format!("`{name}` is listed twice"));
            }
        }
    }
    let missing = routines.iter().filter(|name| !has_entry(name) && !listed.contains(*name));
    faults.extend(missing.map(|name| format!("`{name}` has no entry, and no line that says why")));
    faults
}

/// Fails unless a binding's entries and its `routines.txt` account for every routine.
fn assert_complete(binding: &str, entries: &[String]) {
    let routines = Vec::from_iter(Routine::all().iter().map(|routine| routine.name()));
    let faults = faults(&routines, entries, &read(&format!("{binding}/routines.txt")));
    assert!(faults.is_empty(), "see bindings/{binding}/routines.txt:\n{}", faults.join("\n"));
}

#[test]
fn every_routine_has_a_c_entry_or_a_reason() {
    assert_complete("c", &c_entries());
}

#[test]
fn every_routine_has_a_python_entry_or_a_reason() {
    assert_complete("python", &python_entries());
}

#[test]
fn missing_and_stale_lines_are_faults() {
    let entries = ["tessal_gemm".to_owned()];
    let faults_of = |table| faults(&["gemm", "gemv"], &entries, table);
    assert!(faults_of("# A comment\n\ngemv -> tessal_gemm").is_empty());
    assert!(faults_of("gemv : not yet").is_empty());
    for (table, expected) in [
        ("", "`gemv` has no entry"),
        ("gemv gemm : not yet", "`gemm` is listed, but has an entry"),
        ("gemv gone : not yet", "`gone` is listed, but is no routine"),
        ("gemv -> tessal_gone", "`tessal_gone` is no entry"),
        ("gemv : not yet\ngemv -> tessal_gemm", "`gemv` is listed twice"),
        ("gemv : ", "neither an entry nor a reason"),
    ] {
        let faults = faults_of(table);
        assert!(
            faults.first().is_some_and(|fault| fault.contains(expected)),
            "{table}: {faults:?}"
        );
    }
}
