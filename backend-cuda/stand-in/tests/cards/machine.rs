//! A made-up machine with NVIDIA cards, and a process that runs on it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::mem::ManuallyDrop;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, thread};

use libloading::Library;
use tempfile::TempDir;
use tessal_conformance::{Routine, Workload};
use tessal_core::tuning::Shape;
use tessal_core::{Precision, Queue, Result};
use tessal_cuda_stand_in::Card;

/// Set in the process that a test starts for itself.
const INSIDE: &str = "STAND_IN_TEST";

/// The launches of each kernel.
pub type Launches = BTreeMap<&'static str, usize>;

/// The path of the stand-in library, which Cargo leaves beside the test.
fn stand_in() -> PathBuf {
    env::current_exe().unwrap().with_file_name("libtessal_cuda_stand_in.so")
}

/// One of the stand-in's functions, from the copy that the backend has loaded.
///
/// # Safety
/// `F` is the function's type.
pub unsafe fn function<F: Copy>(name: &str) -> F {
    // SAFETY: it has no initialisers, and is never unloaded.
    unsafe { *ManuallyDrop::new(Library::new(stand_in()).unwrap()).get(name).unwrap() }
}

/// The number of launches that the cards have refused.
pub fn refusals() -> usize {
    // SAFETY: that is the function's type.
    unsafe { function::<extern "C" fn() -> usize>("stand_in_refusals")() }
}

/// Calls a routine, and gives its launches. `by_rows` says how its first two operands are stored.
pub fn launches(
    queue: &Queue,
    routine: &str,
    precision: Precision,
    shape: Shape,
    by_rows: [bool; 2],
) -> Result<Launches> {
    // SAFETY: that is the function's type, and one compiler has built both sides.
    let take = unsafe { function::<fn() -> Launches>("stand_in_take_launches") };
    let routine = Routine::named(routine).unwrap();
    let mut workload = Workload::of_zeros(queue, routine, precision, shape, by_rows)?;
    take();
    workload.call(queue)?;
    assert_eq!(queue.host_fallbacks(), 0, "{} declined {routine:?}", queue.info().model);
    Ok(take())
}

/// The cards that the backend supports.
pub fn supported_cards() -> impl Iterator<Item = &'static Card> {
    Card::all().iter().filter(|card| card.capability >= 60)
}

/// The file of a real NVRTC, such as 12.0, in the folder that `.ci/cuda` has filled.
pub fn real_nvrtc(version: &str) -> PathBuf {
    let folder = env::var_os("STAND_IN_NVRTCS").expect("STAND_IN_NVRTCS is set, as in .ci/cuda");
    Path::new(&folder).join(version).join(format!("lib/libnvrtc.so.{}", &version[..2]))
}

pub struct Machine {
    /// The folder that has the driver. It is also the user's home.
    pub folder: TempDir,
    process: Command,
}

impl Machine {
    /// A machine with some cards, as in `STAND_IN_CARDS`, and the stand-in's compiler.
    pub fn new(cards: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        symlink(stand_in(), folder.path().join("libcuda.so.1")).unwrap();
        let mut process = Command::new(env::current_exe().unwrap());
        process.args([
            thread::current().name().unwrap(),
            "--exact",
            "--include-ignored",
            "--nocapture",
        ]);
        process.env_clear().envs(
            env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"STAND_IN_")),
        );
        let path = folder.path().to_owned();
        Self { folder, process }
            .with("HOME", &path)
            .with("LD_LIBRARY_PATH", &path)
            .with("STAND_IN_CARDS", cards)
            .with("TESSAL_CACHE", "off")
            .with("TESSAL_NVRTC", stand_in())
    }

    pub fn with(mut self, variable: &str, value: impl AsRef<OsStr>) -> Self {
        self.process.env(variable, value);
        self
    }

    /// Runs the calling test again in a separate process, since the backend finds its driver only
    /// once, and returns what that wrote to standard error. There it runs `test` instead, and
    /// exits.
    pub fn run(mut self, test: impl FnOnce()) -> String {
        if env::var_os(INSIDE).is_some() {
            test();
            drop(self);
            std::process::exit(0);
        }
        let ran = self.process.env(INSIDE, "1").output().unwrap();
        let [output, errors] =
            [ran.stdout, ran.stderr].map(|text| String::from_utf8(text).unwrap());
        print!("{output}");
        assert!(
            ran.status.success() && output.contains("running 1 test"),
            "{}\n{errors}",
            ran.status
        );
        errors
    }
}
