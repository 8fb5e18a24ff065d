//! Runs a test on the real OpenCL device while `pose.c` makes it pose as another.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use opencl3::context::Context as ClContext;
use tessal_core::Context;
use tessal_core::gpu::Gpu;

use super::has_device;
use crate::devices;
use crate::runtime::OpenCl;

/// Runs the calling test again in a separate process, in which it can [take](Pose::take) poses.
/// That process starts with an empty kernel cache, and PoCL gives it two devices.
pub fn posing(test: impl FnOnce()) {
    if env::var_os("POSE_FOLDER").is_some() {
        Pose::default().take();
        return test();
    }
    if !has_device() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("pose.so");
    let built = Command::new("cc")
        .args(["-shared", "-fPIC", "-Wl,-Bsymbolic,--no-as-needed", "-o"])
        .arg(&library)
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/tests/pose.c"))
        .args(["-l:libOpenCL.so.1", "-ldl"])
        .status();
    assert!(built.unwrap().success());
    let output = Command::new(env::current_exe().unwrap())
        .arg(thread::current().name().unwrap())
        .args(["--exact", "--include-ignored", "--nocapture"])
        .env("OPENCL_DYLIB_PATH", library)
        .env("POSE_FOLDER", folder.path().join("pose"))
        .env("TESSAL_CACHE", folder.path().join("kernels"))
        .env("TESSAL_TUNING", "off")
        .env("POCL_DEVICES", "pthread pthread")
        .env("POCL_CACHE_DIR", folder.path().join("pocl"))
        // The cases are too small to repay PoCL's optimiser.
        .env("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable")
        .env("POCL_WORK_GROUP_SPECIALIZATION", "0")
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    println!("{log}");
    assert!(output.status.success() && log.contains("ok. 1 passed"), "{}", output.status);
}

fn folder() -> PathBuf {
    env::var_os("POSE_FOLDER").expect("the test is posing").into()
}

/// The settings of `pose.c`.
#[derive(Debug, Default)]
pub struct Pose(Vec<(&'static str, String)>);

impl Pose {
    pub fn with(mut self, setting: &'static str, value: impl ToString) -> Self {
        self.0.push((setting, value.to_string()));
        self
    }

    /// Replaces the driver's pose, and empties its log.
    pub fn take(&self) {
        println!("{self:?}");
        let _ = fs::remove_dir_all(folder());
        fs::create_dir(folder()).unwrap();
        for (setting, value) in &self.0 {
            fs::write(folder().join(setting), value).unwrap();
        }
    }

    /// Takes the pose, and opens the first device anew. Like another process, it has no kernels but
    /// those on disk.
    pub fn open(&self) -> Context {
        self.take();
        let device = devices::all().unwrap()[0].0;
        let (context, info) = (ClContext::from_device(&device), devices::admit(device, 0));
        let runtime = OpenCl::on(device, context.unwrap(), info.unwrap()).unwrap();
        Context::new(Box::new(Gpu::new(runtime))).unwrap()
    }
}

/// The number that goes with each `event` of a kind since the pose was taken.
pub fn logged(event: &str) -> Vec<usize> {
    let log = fs::read_to_string(folder().join("log")).unwrap_or_default();
    log.lines().filter_map(|line| line.strip_prefix(event)?.trim().parse().ok()).collect()
}
