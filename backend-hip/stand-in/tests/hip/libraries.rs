//! Which copy of ROCm the backend takes, in a process that has or will get one from a wheel.
//! Another ROCm is installed each time, and `ROCM_PATH` names it.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use libloading::Library;
use tempfile::TempDir;
use tessal_core::{Queue, registry};

use crate::installation::{Installation, stand_in};

/// The runtime, hipRTC and comgr of a wheel of PyTorch that bundles ROCm.
const TORCH: [&str; 3] =
    ["torch/lib/libamdhip64.so", "torch/lib/libhiprtc.so", "torch/lib/libamd_comgr.so"];

/// The runtime, hipRTC and comgr of the wheel `rocm-sdk-core`.
const ROCM_SDK: [&str; 3] = [
    "_rocm_sdk_core/lib/libamdhip64.so.7",
    "_rocm_sdk_core/lib/libhiprtc.so.7",
    "_rocm_sdk_core/lib/libamd_comgr.so.3",
];

const EXTENSION_MODULE: &str = "tessal/_core.abi3.so";

/// A folder of Python packages, in which each library is a separate copy of the stand-in.
struct Packages {
    root: TempDir,
}

impl Packages {
    fn with(libraries: &[&str]) -> Self {
        let packages = Self { root: TempDir::with_prefix("odd [name]").unwrap() };
        for path in libraries.iter().map(|library| packages.path(library)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::copy(stand_in(), path).unwrap();
        }
        packages
    }

    fn path(&self, library: &str) -> PathBuf {
        let root = self.root.path().canonicalize().unwrap();
        root.join("lib/python3.12/site-packages").join(library)
    }

    /// Loads a library, as importing its package would.
    fn import(&self, library: &str) -> &'static Library {
        // SAFETY: the stand-in has no initialisers.
        Box::leak(Box::new(unsafe { Library::new(self.path(library)) }.unwrap()))
    }

    /// Asserts that these are the only copies of the stand-in in the process.
    fn assert_loaded(&self, libraries: &[&str]) {
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let files = maps.lines().filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..])));
        let (folder, installed) = (self.path(""), stand_in().canonicalize().unwrap());
        let copies = files.filter(|file| file.starts_with(&folder) || *file == installed);
        let expected = libraries.iter().map(|library| self.path(library));
        assert_eq!(BTreeSet::from_iter(copies), BTreeSet::from_iter(expected));
    }
}

/// Asserts that the backend allocates through a runtime.
fn assert_allocates_through(runtime: &Library) {
    // SAFETY: the function has this type.
    let live_handles =
        unsafe { runtime.get::<extern "C" fn() -> usize>("stand_in_live_handles") }.unwrap();
    let queue = Queue::open("hip").unwrap();
    let before = live_handles();
    let _memory = queue.context().device().alloc(64).unwrap();
    assert_eq!(live_handles(), before + 1);
}

/// Imports a wheel's runtime first, and then uses Tessal.
fn shares_the_runtime_of(wheel: [&str; 3], major: u32) {
    Installation::new(major, "gfx942").run(|| {
        let packages = Packages::with(&wheel);
        assert_allocates_through(packages.import(wheel[0]));
        packages.assert_loaded(&wheel);
    });
}

/// Uses Tessal first, and then imports a wheel's runtime.
fn anticipates_the_runtime_of(wheel: [&str; 3], major: u32) {
    Installation::new(major, "gfx942").run(|| {
        let libraries = [&wheel[..], &[EXTENSION_MODULE]].concat();
        let packages = Packages::with(&libraries);
        packages.import(EXTENSION_MODULE);
        Queue::open("hip").unwrap();
        assert_allocates_through(packages.import(wheel[0]));
        packages.assert_loaded(&libraries);
    });
}

#[test]
fn after_torch_its_bundled_rocm_is_used() {
    shares_the_runtime_of(TORCH, 6);
}

#[test]
fn after_torch_the_rocm_of_the_sdk_wheel_is_used() {
    shares_the_runtime_of(ROCM_SDK, 7);
}

#[test]
fn before_torch_its_bundled_rocm_is_used() {
    anticipates_the_runtime_of(TORCH, 6);
}

#[test]
fn before_torch_the_rocm_of_the_sdk_wheel_is_used() {
    anticipates_the_runtime_of(ROCM_SDK, 7);
}

#[test]
fn rocm_5_compiles_with_the_loaded_runtime_that_has_hiprtc_inside() {
    Installation::new(5, "gfx90a").run(|| {
        let libraries = [TORCH[0], TORCH[2]];
        let packages = Packages::with(&libraries);
        assert_allocates_through(packages.import(TORCH[0]));
        packages.assert_loaded(&libraries);
    });
}

#[test]
fn loaded_libraries_are_used_wherever_they_lie_and_before_those_of_wheels() {
    Installation::new(6, "gfx942").run(|| {
        let loaded =
            ["a/libamdhip64-1a2b3c4d.so.6.2", "b/libhiprtc.so.6.2.60204", "c/libamd_comgr.so.2"];
        let packages = Packages::with(&[loaded, TORCH].concat());
        let [runtime, ..] = loaded.map(|library| packages.import(library));
        assert_allocates_through(runtime);
        packages.assert_loaded(&loaded);
    });
}

#[test]
fn a_loaded_runtime_that_cannot_be_used_does_not_let_another_in() {
    Installation::new(6, "gfx942").run(|| {
        // Any library but the stand-in lacks HIP's functions.
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let other = maps.split_whitespace().find(|word| word.contains("/libgcc_s")).unwrap();
        let packages = Packages::with(&TORCH);
        fs::copy(other, packages.path(TORCH[0])).unwrap();
        packages.import(TORCH[0]);
        let reason = registry::open("hip").unwrap_err().to_string();
        assert!(reason.contains("libamdhip64.so cannot be used: it has no hipInit"), "{reason}");
        packages.assert_loaded(&TORCH[..1]);
    });
}
