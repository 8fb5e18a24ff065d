//! Compiles every kernel that the tables can choose, and the MFMA one, with the real hipRTC.
//!
//! The backend runs as it is. The stand-in poses as its device and ignores the launches, and the
//! code objects are read from the kernel cache.

use std::collections::HashSet;
use std::path::PathBuf;
use std::{env, fs};

use tessal_core::tuning::Entry;
use tessal_core::{Precision, Queue};

use crate::installation::Installation;

const TARGETS: [(&str, u8); 4] = [
    ("gfx90a:sramecc+:xnack-", 64),
    ("gfx942:sramecc+:xnack-", 64),
    ("gfx1030", 32),
    ("gfx1100", 32),
];

/// A number from a code object's metadata, which is MessagePack. Any above 127 reads as above 127.
fn metadata(code: &[u8], key: &str) -> u8 {
    let start = code.windows(key.len()).position(|bytes| bytes == key.as_bytes());
    code[start.unwrap_or_else(|| panic!("the code object has no {key}")) + key.len()]
}

/// The device's entries for kernels, after any of the MFMA kernel's test table that it can take.
fn entries(queue: &Queue) -> Vec<Entry> {
    let tuning = queue.tuning();
    let mfma = tuning.spaces().iter().find(|space| space.variant() == Some("mfma"));
    let table = include_str!("../mfma.toml");
    let table = match mfma.map(|space| space.precisions().contains(&Precision::F16)) {
        Some(true) => table,
        // The halves come last.
        Some(false) => table.rsplit_once("[[entry]]").unwrap().0,
        None => "version = 2",
    };
    let tuning = tuning.with_table(table).unwrap();
    tuning.entries().iter().filter(|entry| entry.variant().is_some()).cloned().collect()
}

/// The counts of spills that must be 0 in the metadata of an op's kernels.
fn forbidden(routine: &str) -> &'static [&'static str] {
    const COUNTS: [&str; 3] =
        [".private_segment_fixed_size", ".vgpr_spill_count", ".sgpr_spill_count"];
    match routine {
        "gemm" => &COUNTS,
        // The kernels of these ops park a few scalars in the lanes of a vector register, which
        // touches no memory.
        "gemm_structured" | "semiring" => &COUNTS[..2],
        _ => &[],
    }
}

/// Compiles one of the [`TARGETS`]' share of the entries and precisions.
fn compile_all(target: usize) {
    let rocm = env::var_os("ROCM_PATH").map_or("/opt/rocm".into(), PathBuf::from);
    let (name, wave) = TARGETS[target];
    Installation::new(6, name).with_compiler_from(&rocm).run(|| {
        let (queue, cache) = (Queue::open("hip").unwrap(), env::var_os("TESSAL_CACHE").unwrap());
        let (mut seen, mut spills) = (HashSet::new(), Vec::new());
        for (turn, entry) in entries(&queue).iter().enumerate() {
            let (queue, all) =
                (queue.with_tuning(queue.tuning().forcing(entry)), entry.precisions());
            // The targets share the precisions out, and each gets at least one.
            let shares = all.len().min(TARGETS.len());
            let is_in_share = |index: &usize| match tessal_launches::is_fused(entry) {
                // There are many of these, which differ only in their sizes.
                true => turn % 12 == 3 * target && turn / 12 % shares == *index,
                false if tessal_launches::is_sparse_square(entry) => *index == target % shares,
                false => entry.routine() == "gemm" || (index + turn) % shares == target % shares,
            };
            for precision in (0..all.len()).filter(is_in_share).map(|index| all[index]) {
                let launched = tessal_launches::launch(&queue, entry, precision);
                launched.unwrap_or_else(|error| panic!("{error}"));
                assert_eq!(queue.host_fallbacks(), 0, "{entry:?} declined in {precision}");
                let files = fs::read_dir(&cache).unwrap().map(|file| file.unwrap().path());
                for path in files.filter(|path| seen.insert(path.clone())) {
                    let code = fs::read(&path).unwrap();
                    assert_eq!(metadata(&code, ".wavefront_size"), wave);
                    let name = path.file_name().unwrap().to_string_lossy();
                    let keys = forbidden(entry.routine())
                        .iter()
                        .filter(|key| name.starts_with("tessal_gemm") && metadata(&code, key) > 0);
                    let params = Vec::from_iter(entry.params());
                    spills
                        .extend(keys.map(|key| format!("{key}: {name}, {precision}, {params:?}")));
                }
            }
        }
        println!("{} kernels compiled for {name}", seen.len());
        assert!(spills.is_empty(), "{}", spills.join("\n"));
    });
}

#[test]
#[ignore = "needs the hipRTC of ROCm 6.0 to 6.3"]
fn hiprtc_compiles_for_gfx90a() {
    compile_all(0);
}

#[test]
#[ignore = "needs the hipRTC of ROCm 6.0 to 6.3"]
fn hiprtc_compiles_for_gfx942() {
    compile_all(1);
}

#[test]
#[ignore = "needs the hipRTC of ROCm 6.0 to 6.3"]
fn hiprtc_compiles_for_gfx1030() {
    compile_all(2);
}

#[test]
#[ignore = "needs the hipRTC of ROCm 6.0 to 6.3"]
fn hiprtc_compiles_for_gfx1100() {
    compile_all(3);
}
