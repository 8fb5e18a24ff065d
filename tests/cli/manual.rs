//! The manual's generated page, and its links.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use tessal::Precision;
use tessal_conformance::{MixedWorkload, Routine};
use toml_edit::{DocumentMut, Item};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const BACKENDS: [&str; 4] = ["cpu", "cuda", "hip", "opencl"];

fn files(folder: &str) -> Vec<std::path::PathBuf> {
    let all = fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
    all.map(|entry| entry.unwrap().path()).collect()
}

/// Routines that share their precisions and habits share a row.
fn routines() -> String {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for routine in Routine::all() {
        let precisions = routine.precisions();
        let is_mixed = precisions.iter().any(|&precision| MixedWorkload::takes(routine, precision));
        let cells = Precision::ALL
            .iter()
            .map(|precision| precisions.contains(precision))
            .chain([is_mixed, routine.waits()]);
        rows.entry(Vec::from_iter(cells)).or_default().push(routine.name());
    }
    let row = |(cells, names): (Vec<bool>, Vec<&str>)| {
        let cells = String::from_iter(cells.iter().map(|&is| if is { " yes |" } else { " |" }));
        format!("| {} |{cells}\n", names.join(", "))
    };
    let precisions =
        String::from_iter(Precision::ALL.iter().map(|precision| format!(" {precision} |")));
    let rule = "---|".repeat(Precision::ALL.len() + 3);
    let rows = String::from_iter(rows.into_iter().rev().map(row));
    format!("| Routines |{precisions} Mixed sizes | Waits |\n|{rule}\n{rows}")
}

/// The variants other than the portable ones that each backend's tables name.
fn kernels() -> String {
    let mut rows = BTreeMap::<String, [BTreeSet<String>; 4]>::new();
    for (column, backend) in BACKENDS.iter().enumerate() {
        for file in files(&format!("backend-{backend}/tuning")) {
            let mut table: DocumentMut = fs::read_to_string(file).unwrap().parse().unwrap();
            for entry in table.remove("entry").unwrap().into_array_of_tables().unwrap() {
                let text = |key| entry.get(key).and_then(Item::as_str).map(str::to_owned);
                if let Some(variant) = text("variant").filter(|variant| variant != "portable") {
                    rows.entry(text("routine").unwrap()).or_default()[column]
                        .insert(format!("`{variant}`"));
                }
            }
        }
    }
    let row = |(op, cells): (String, [BTreeSet<String>; 4])| {
        format!("| {op} | {} |\n", cells.map(|cell| Vec::from_iter(cell).join(", ")).join(" | "))
    };
    let rows = String::from_iter(rows.into_iter().map(row));
    format!("| Op | {} |\n|---|---|---|---|---|\n{rows}", BACKENDS.join(" | "))
}

#[test]
fn the_page_of_routines_is_current() {
    let expected = format!(
        "# Routines by precision and backend

<!-- Generated: TESSAL_REWRITE=1 cargo test --workspace --test cli manual -->

Every routine runs on every backend, in these precisions. `c32` and `c64` are pairs of `f32` and of `f64`. An OpenCL device
without FP64 lacks `f64` and `c64`, as `tessal devices` shows. The names are those of [`check` and `bench`](conformance.md#routines).
A routine that [waits](architecture.md#order-and-memory) returns when it has finished, and the others only enqueue.

{}
## Kernels of a backend's own

Routines are made of [ops](architecture.md#from-a-call-to-a-kernel). A GPU backend has a portable kernel for each, and the CPU has
loops. These are the other variants that the shipped [tables](tuning.md) choose for some devices, sizes and precisions.

{}",
        routines(),
        kernels()
    );
    let page = Path::new(ROOT).join("docs/routines.md");
    if std::env::var_os("TESSAL_REWRITE").is_some() {
        fs::write(&page, &expected).unwrap();
    }
    assert!(fs::read_to_string(page).unwrap() == expected, "run this test with TESSAL_REWRITE=1");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |line: &str| {
        let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    let pages = files("docs").into_iter().chain([Path::new(ROOT).join("README.md")]);
    for page in pages.filter(|page| page.extension().is_some_and(|kind| kind == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let file =
                if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let target = fs::read_to_string(file)
                .unwrap_or_else(|error| panic!("{page:?}, {link}: {error}"));
            let mut headings = target.lines().filter(|line| line.starts_with('#')).map(anchor);
            assert!(
                heading.is_empty() || headings.any(|anchor| anchor == heading),
                "{page:?}, {link}"
            );
        }
    }
}
