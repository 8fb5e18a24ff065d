//! Tests that the imports within `core` point one way.
//!
//! The source is read as text. A `use` of a name counts as an import of the file that defines the name, however it is re-exported. Only `families.rs`, which lists all ops, may be part of a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The layers of `core`, each of which may import only from itself and those before it.
const LAYERS: [&str; 8] =
    ["base", "backend", "gpu", "runtime", "routines", "dense", "sparse", "api"];

/// A module's path from the crate's root, such as `["routines", "lu", "op"]`.
type Module = Vec<String>;

/// Adds the text of every module under a folder, without its comments and unit tests.
fn read_modules(folder: &Path, parent: &Module, all: &mut BTreeMap<Module, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut module = parent.clone();
        module.extend((!["mod", "lib"].contains(&name)).then(|| name.to_owned()));
        if path.is_dir() {
            read_modules(&path, &module, all);
        } else if path.extension().is_some_and(|kind| kind == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.lines().take_while(|line| *line != "#[cfg(test)]");
            let code = code.filter(|line| !line.trim_start().starts_with("//"));
            all.insert(module, Vec::from_iter(code).join("\n"));
        }
    }
}

/// The paths that the tree of a `use` stands for: `a::{b, c::d}` is `a::b` and `a::c::d`.
fn expand(tree: &str) -> Vec<String> {
    let (mut paths, mut prefixes, mut path) = (Vec::new(), vec![String::new()], String::new());
    for letter in tree.chars().chain([',']) {
        match letter {
            '{' => {
                prefixes.push(prefixes.last().unwrap().clone() + std::mem::take(&mut path).trim())
            }
            ',' | '}' => {
                let last = std::mem::take(&mut path);
                paths.extend(
                    last.split_whitespace()
                        .next()
                        .map(|last| prefixes.last().unwrap().clone() + last),
                );
                prefixes.truncate(prefixes.len() - usize::from(letter == '}'));
            }
            _ => path.push(letter),
        }
    }
    paths
}

fn defines(code: &str, name: &str) -> bool {
    let items = code.lines().map(str::trim_start).filter(|line| line.starts_with("pub"));
    items.map(|line| Vec::from_iter(line.split([' ', '(', '<', ':', ';']))).any(|words| {
        let kinds = ["const", "enum", "fn", "static", "struct", "trait", "type"];
        words.windows(2).any(|pair| kinds.contains(&pair[0]) && pair[1] == name)
    })
}

/// The module that defines what `importer` names by `path`, if that is in this crate.
fn resolve<'a>(
    all: &'a BTreeMap<Module, String>,
    importer: &Module,
    path: &str,
) -> Option<&'a Module> {
    let mut module = importer.clone();
    for (position, name) in path.split("::").enumerate() {
        let child = [&module[..], &[name.to_owned()]].concat();
        match name {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            _ if all.contains_key(&child) => module = child,
            _ if position == 0 => return None,
            _ => {
                let within = all.iter().filter(|(other, _)| other.starts_with(&module));
                let defining =
                    within.filter(|(other, code)| *other != importer && defines(code, name));
                if let Some((nearest, _)) = defining.min_by_key(|(other, _)| other.len()) {
                    return Some(nearest);
                }
                break;
            }
        }
    }
    all.get_key_value(&module).map(|(module, _)| module)
}

/// The modules that each module of `core` imports, leaving out the root and the list of families.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let mut all = BTreeMap::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("core/src"), &Module::new(), &mut all);
    let counts = |module: &&Module| !module.is_empty() && module[0] != "families";
    let of_module = |module: &Module| {
        let code = format!("\n{}", all[module]);
        let trees = code.split("\nuse ").skip(1).map(|rest| rest.split_once(';').unwrap().0);
        let imported = trees.flat_map(expand).filter_map(|path| resolve(&all, module, &path));
        (
            module.clone(),
            imported.filter(counts).filter(|other| *other != module).cloned().collect(),
        )
    };
    all.keys().filter(counts).map(of_module).collect()
}

#[test]
fn a_layer_imports_only_from_those_below_it() {
    let layer = |module: &Module| LAYERS.iter().position(|name| *name == module[0]).unwrap();
    let imports = imports();
    assert!(
        imports.values().map(BTreeSet::len).sum::<usize>() > 1000,
        "the imports were not found"
    );
    for (module, imported) in &imports {
        for other in imported.iter().filter(|other| other[0] != "api") {
            assert!(
                layer(other) <= layer(module),
                "{} imports {}",
                module.join("::"),
                other.join("::")
            );
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    // Modules that import none of the rest, or that none of the rest imports, are in no circle.
    let mut rest = imports();
    loop {
        let is_outside = |(module, imported): &(&Module, &BTreeSet<Module>)| {
            !imported.iter().any(|other| rest.contains_key(other))
                || !rest.values().any(|others| others.contains(*module))
        };
        let outside =
            Vec::from_iter(rest.iter().filter(is_outside).map(|(module, _)| module.clone()));
        if outside.is_empty() {
            break;
        }
        rest.retain(|module, _| !outside.contains(module));
    }
    let line = |(module, imported): (&Module, &BTreeSet<Module>)| {
        let within = imported.iter().filter(|other| rest.contains_key(*other));
        format!(
            "{} imports {}\n",
            module.join("::"),
            Vec::from_iter(within.map(|other| other.join("::"))).join(", ")
        )
    };
    assert!(rest.is_empty(), "\n{}", String::from_iter(rest.iter().map(line)));
}
