//! Finding the driver and NVRTC, and telling the user of a GPU that cannot work.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use libloading::Library;
use tessal_core::{Queue, registry};

use crate::machine::{Machine, real_nvrtc};

/// Builds a toolkit's stub of the driver, under some file names in a new folder of a machine.
/// Returns a path for the loader on which that folder comes first.
fn install_stub(machine: &Machine, names: &[&str]) -> OsString {
    let folder = machine.folder.path().join("stubs");
    fs::create_dir(&folder).unwrap();
    let source = "int cuInit(void) { return 34; } int cuDriverGetVersion(void) { return 34; }";
    fs::write(folder.join("stub.c"), source).unwrap();
    // The test's second process has no compiler on its path, and gets the first one's stub.
    for name in names.iter().filter(|_| env::var_os("PATH").is_some()) {
        let mut cc = Command::new("cc");
        cc.current_dir(&folder).args(["-shared", "-Wl,-soname,libcuda.so.1", "stub.c", "-o", name]);
        assert!(cc.status().unwrap().success());
    }
    env::join_paths([&folder, machine.folder.path()]).unwrap()
}

fn assert_best_is(name: &str) {
    assert_eq!(Queue::best().unwrap().info().name, name);
}

fn stub_hides_nothing(names: &[&str]) {
    let machine = Machine::new("a100");
    let path = install_stub(&machine, names);
    assert_eq!(machine.with("LD_LIBRARY_PATH", path).run(|| assert_best_is("cuda:0")), "");
}

#[test]
fn a_toolkits_stub_does_not_hide_the_driver() {
    stub_hides_nothing(&["libcuda.so"]);
}

#[test]
fn a_stub_under_the_drivers_name_does_not_hide_it() {
    stub_hides_nothing(&["libcuda.so", "libcuda.so.1"]);
}

/// Asserts that a program without a subscriber gets the CPU, and one warning with these words.
fn assert_told(machine: Machine, words: &str) {
    let errors = machine.run(|| (0..2).for_each(|_| assert_best_is("cpu")));
    assert!(errors.starts_with("tessal: warning: a GPU is not used: "), "{errors}");
    assert_eq!(errors.matches(words).count(), 1, "{errors}");
}

#[test]
fn a_driver_that_is_too_old_is_reported() {
    assert_told(Machine::new("t4").with("STAND_IN_VERSION", "11080"), "is for CUDA 11.8");
}

#[test]
fn a_driver_that_cannot_start_is_reported() {
    assert_told(Machine::new("t4").with("STAND_IN_INIT", "803"), "could not start");
}

#[test]
fn a_card_that_is_too_old_is_reported() {
    assert_told(Machine::new("k80"), "cuda:0 (Tesla K80): it is sm_37; sm_60 or later is needed");
}

#[test]
fn a_compiler_that_cannot_be_loaded_is_reported() {
    assert_told(Machine::new("t4").with("TESSAL_NVRTC", "/missing"), "TESSAL_NVRTC names /missing");
}

#[test]
fn a_compiler_that_compiles_nothing_is_reported() {
    assert_told(Machine::new("t4").with("STAND_IN_UNCOMPILABLE", "void"), "did not compile");
}

#[test]
fn a_driver_without_a_card_gets_no_warning() {
    assert_eq!(Machine::new("").run(|| assert_best_is("cpu")), "");
}

#[test]
fn a_card_that_is_left_out_hides_no_other() {
    Machine::new("k80,t4").run(|| {
        assert_best_is("cuda:1");
        let cuda = registry::backends().into_iter().find(|backend| backend.name() == "cuda");
        assert_eq!(cuda.unwrap().left_out().len(), 1);
        let refused = Queue::open("cuda:0").unwrap_err().to_string();
        assert!(refused.contains("sm_60 or later is needed"), "{refused}");
    });
}

/// Asserts which real NVRTC a card gets, with 12.0 on the loader's path and two later ones in
/// toolkits. The program has loaded the version `preloaded` before.
fn assert_compiles_with(card: &str, driver: &str, preloaded: Option<&str>, expected: &str) {
    let root = |version| real_nvrtc(version).ancestors().nth(2).map(Path::to_owned).unwrap();
    let machine = Machine::new(card);
    let path = env::join_paths([machine.folder.path(), &root("12.0").join("lib")]).unwrap();
    let machine = machine.with("LD_LIBRARY_PATH", path).with("TESSAL_NVRTC", "");
    let machine = machine.with("CUDA_HOME", root("12.9")).with("CUDA_PATH", root("13.0"));
    machine.with("STAND_IN_VERSION", driver).run(|| {
        // SAFETY: NVRTC's initialisers are sound.
        let _held = preloaded.map(|version| unsafe { Library::new(real_nvrtc(version)) }.unwrap());
        assert_best_is("cuda:0");
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let expected = real_nvrtc(expected).canonicalize().unwrap();
        let mut loaded = maps.lines().filter(|line| line.contains("libnvrtc.so")).peekable();
        assert!(loaded.peek().is_some());
        assert!(loaded.all(|line| line.ends_with(expected.to_str().unwrap())), "{maps}");
    });
}

#[test]
#[ignore = "needs real compilers"]
fn sample_an_old_nvrtc_on_the_path_hides_no_newer_one() {
    assert_compiles_with("h100", "12020", None, "12.9");
}

#[test]
#[ignore = "needs real compilers"]
fn sample_a_driver_for_cuda_13_gets_nvrtc_13() {
    assert_compiles_with("h100", "13000", None, "13.0");
}

#[test]
#[ignore = "needs real compilers"]
fn sample_pascal_gets_nvrtc_12_from_any_driver() {
    assert_compiles_with("p100", "13000", None, "12.9");
}

#[test]
#[ignore = "needs real compilers"]
fn sample_the_nvrtc_that_the_program_has_loaded_gets_no_second_copy() {
    assert_compiles_with("h100", "12020", Some("12.0"), "12.0");
}
