//! A made-up installation of ROCm, and a process that uses it.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use libloading::Library;

/// Set in the process that a test starts for itself.
const INSIDE: &str = "STAND_IN_TEST";

/// The path of the stand-in library, which Cargo leaves beside the test.
pub fn stand_in() -> PathBuf {
    env::current_exe().unwrap().with_file_name("libtessal_hip_stand_in.so")
}

/// One of the stand-in's functions, from the copy that the backend has loaded.
///
/// # Safety
/// `F` is the function's type.
pub unsafe fn function<F: Copy>(name: &str) -> F {
    // SAFETY: it has no initialisers, and the backend keeps it loaded.
    unsafe { *Library::new(stand_in()).unwrap().get(name).unwrap() }
}

pub struct Installation {
    major: u32,
    devices: &'static str,
    /// Each library's name, and the file behind it.
    libraries: Vec<(String, PathBuf)>,
    /// Further variables of the stand-in, with their values.
    variables: Vec<(&'static str, &'static str)>,
}

impl Installation {
    /// An installation of a major version of ROCm, with `devices` as in `STAND_IN_DEVICES`. Its
    /// ROCm 5 is of the kind that has hipRTC inside the runtime.
    pub fn new(major: u32, devices: &'static str) -> Self {
        let comgr = if major == 7 { 3 } else { 2 };
        let names = [format!("libamdhip64.so.{major}"), format!("libamd_comgr.so.{comgr}")];
        let names = names.into_iter().chain((major > 5).then(|| format!("libhiprtc.so.{major}")));
        let libraries = names.map(|name| (name, stand_in())).collect();
        Self { major, devices, libraries, variables: Vec::new() }
    }

    /// Leaves out the library whose name starts so.
    pub fn without(mut self, library: &str) -> Self {
        self.libraries.retain(|(name, _)| !name.starts_with(library));
        self
    }

    pub fn with_variable(mut self, name: &'static str, value: &'static str) -> Self {
        self.variables.push((name, value));
        self
    }

    /// Takes the compiler from a real ROCm 6, so that only the runtime is the stand-in.
    pub fn with_compiler_from(mut self, root: &Path) -> Self {
        let folder = root.join("lib");
        for (name, _) in self.libraries.drain(1..) {
            assert!(folder.join(&name).exists(), "there is no {name} in {}", folder.display());
        }
        // The compiler's libraries look for those they need, such as LLVM, beside their links.
        let files = fs::read_dir(folder).unwrap().map(Result::unwrap);
        let named = files.map(|file| (file.file_name().into_string().unwrap(), file.path()));
        self.libraries.extend(named.filter(|(name, _)| !name.starts_with("libamdhip64")));
        self
    }

    /// Runs the calling test again in a separate process, since the backend finds ROCm only once.
    pub fn run(self, test: impl FnOnce()) {
        if env::var_os(INSIDE).is_some() {
            return test();
        }
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("lib")).unwrap();
        for (name, file) in &self.libraries {
            symlink(file, root.path().join("lib").join(name)).unwrap();
        }
        fs::write(root.path().join("tuning.toml"), "version = 2").unwrap();
        let output = Command::new(env::current_exe().unwrap())
            .args([
                thread::current().name().unwrap(),
                "--exact",
                "--include-ignored",
                "--nocapture",
            ])
            .env(INSIDE, "1")
            .env("ROCM_PATH", root.path())
            .env("STAND_IN_ROCM", self.major.to_string())
            .env("STAND_IN_DEVICES", self.devices)
            .env("TESSAL_CACHE", root.path().join("cache"))
            .env("TESSAL_TUNING", root.path().join("tuning.toml"))
            .envs(self.variables)
            .env_remove("CONDA_PREFIX")
            .env_remove("TESSAL_DEVICE")
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        println!("{log}");
        assert!(output.status.success() && log.contains("1 passed"), "{}", output.status);
    }
}
