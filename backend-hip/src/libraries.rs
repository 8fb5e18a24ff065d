//! Where ROCm's libraries are, and what each version calls them.
//!
//! A process must have only one HIP runtime, since one copy does not know another's memory and
//! streams. So the runtime is the one that is loaded, or else the one that PyTorch would load.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};

use glob::{Pattern, glob};
use libloading::Library;

use crate::process;

/// A version of HIP, as `hipRuntimeGetVersion` gives it.
#[derive(Clone, Copy)]
pub(crate) struct Version(pub i32);

impl Version {
    pub fn major(self) -> i32 {
        self.0 / 10_000_000
    }

    pub fn minor(self) -> i32 {
        self.0 / 100_000 % 100
    }
}

/// The file names of an installed HIP runtime, newest first.
const RUNTIME_NAMES: [&str; 3] = match cfg!(windows) {
    true => ["amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"],
    false => ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"],
};

/// The start of the HIP runtime's file name, however it has been packaged.
const RUNTIME_PREFIX: &str = if cfg!(windows) { "amdhip64" } else { "libamdhip64" };

/// The HIP runtimes of wheels, below a folder of Python packages. PyTorch either bundles ROCm, with
/// no versions in the file names, or depends on the wheel `rocm-sdk-core`.
const RUNTIMES_OF_WHEELS: &[&str] = match cfg!(windows) {
    true => &["_rocm_sdk_core*/bin/amdhip64*.dll"],
    false => &["torch/lib/libamdhip64.so*", "_rocm_sdk_core*/lib/libamdhip64.so*"],
};

/// The places in which to look for one library.
pub(crate) struct Search {
    /// The paths to try, best first. A bare file name stands for the loader's search.
    paths: Vec<PathBuf>,
    /// The file names, for an error message.
    names: Vec<String>,
}

/// Why a [`Search`] has failed.
pub(crate) struct Failure {
    pub cause: String,
    /// Whether there is a file, which cannot be used.
    #[cfg_attr(feature = "link", allow(dead_code))]
    pub is_installed: bool,
}

/// The path of the HIP runtime that the process has already, if any.
pub(crate) fn loaded_runtime() -> Option<PathBuf> {
    process::loaded_libraries().into_iter().find(|path| is_named(path, RUNTIME_PREFIX))
}

fn is_named(path: &Path, prefix: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().starts_with(prefix))
}

impl Search {
    /// The search for the HIP runtime. If the process has one, no other is tried.
    #[cfg_attr(feature = "link", allow(dead_code))]
    pub fn runtime() -> Self {
        let names = Vec::from(RUNTIME_NAMES.map(str::to_owned));
        let paths = match loaded_runtime() {
            Some(path) => vec![path],
            None => [runtimes_of_wheels(), in_installations(&names)].concat(),
        };
        Self { paths, names }
    }

    /// The search for the hipRTC that goes with the runtime at a path.
    pub fn hiprtc(runtime: &Path, version: Version) -> Self {
        let major = version.major();
        let names = match cfg!(windows) {
            // There the runtime comes with the display driver, and may be newer than the SDK.
            true => {
                minors(version).map(|minor| format!("hiprtc{major:02}{minor:02}.dll")).collect()
            }
            false => vec![format!("libhiprtc.so.{major}")],
        };
        let mut search = Self::beside(runtime, names, "libhiprtc.so");
        // Early releases of ROCm 5 have hipRTC inside the runtime.
        search.paths.extend((major == 5).then(|| runtime.to_owned()));
        search
    }

    /// The search for comgr, the compiler behind the hipRTC at a path.
    pub fn comgr(hiprtc: &Path, version: Version) -> Self {
        let major = version.major();
        let abi_versions = if (major, version.minor()) >= (6, 4) { [3, 2] } else { [2, 3] };
        let names = if cfg!(windows) {
            let of_sdk = minors(version).map(|minor| format!("amd_comgr{major:02}{minor:02}.dll"));
            let of_driver = abi_versions.map(|abi| format!("amd_comgr_{abi}.dll"));
            of_sdk.chain(of_driver).chain(["amd_comgr.dll".to_owned()]).collect()
        } else {
            abi_versions.map(|abi| format!("libamd_comgr.so.{abi}")).into()
        };
        Self::beside(hiprtc, names, "libamd_comgr.so")
    }

    /// The search for a library of the release that `neighbour` is of: among the loaded libraries,
    /// then in the neighbour's folder, and then in the installations. `names` are best first.
    ///
    /// The `unversioned` name could be of any release, so it counts only beside another such name.
    fn beside(neighbour: &Path, names: Vec<String>, unversioned: &str) -> Self {
        let is_bundled = neighbour.extension().is_some_and(|extension| extension == "so");
        let nearby = names.iter().map(String::as_str).chain(is_bundled.then_some(unversioned));
        let nearby = Vec::from_iter(nearby.map(|name| neighbour.with_file_name(name)));
        let mut loaded = process::loaded_libraries();
        loaded.retain(|path| nearby.contains(path) || is_named(path, &names[0]));
        Self { paths: [loaded, nearby, in_installations(&names)].concat(), names }
    }

    /// The first library that loads and that `bind` accepts, and its path. Failing that, the error
    /// says what was wrong with the first file that was there.
    pub fn find<T>(
        self,
        bind: impl Fn(&'static Library) -> Result<T, String>,
    ) -> Result<(T, PathBuf), Failure> {
        let mut fault = None;
        for path in self.paths {
            let cause = match open(&path) {
                Ok(library) => match bind(library) {
                    Ok(bound) => return Ok((bound, path)),
                    Err(cause) => cause,
                },
                Err(error) if path.is_absolute() && path.exists() => {
                    error.source().unwrap_or(&error).to_string()
                }
                Err(_) => continue,
            };
            fault.get_or_insert(format!("{} cannot be used: {cause}", path.display()));
        }
        Err(Failure {
            is_installed: fault.is_some(),
            cause: fault.unwrap_or_else(|| format!("{} was not found", self.names.join(" or "))),
        })
    }
}

/// A version's minor number, and then all earlier ones.
fn minors(version: Version) -> impl Iterator<Item = i32> {
    (0..=version.minor()).rev()
}

/// The HIP runtimes that the process could still get by importing a Python package. PyTorch loads
/// its wheel's copy whatever `ROCM_PATH` says.
fn runtimes_of_wheels() -> Vec<PathBuf> {
    let patterns = process::python_package_folders().into_iter().flat_map(|folder| {
        let folder = Pattern::escape(&folder.to_string_lossy());
        RUNTIMES_OF_WHEELS.iter().map(move |runtime| format!("{folder}/{runtime}"))
    });
    patterns.filter_map(|pattern| glob(&pattern).ok()).flatten().flatten().collect()
}

/// The paths that `names` have in the installations of ROCm, best first.
fn in_installations(names: &[String]) -> Vec<PathBuf> {
    let below: &[_] = if cfg!(windows) { &["bin", "Library/bin"] } else { &["lib", "lib64"] };
    let under = |root: Option<PathBuf>| {
        let root = root.filter(|root| root.is_absolute());
        root.into_iter().flat_map(|root| below.iter().map(move |folder| root.join(folder)))
    };
    let named = |variable| under(env::var_os(variable).map(PathBuf::from));
    let chosen = named("ROCM_PATH").chain(named("HIP_PATH"));
    let usual = named("CONDA_PREFIX").chain(under(Some("/opt/rocm".into())));
    let folders = chosen.chain([PathBuf::new()]).chain(usual);
    folders.flat_map(|folder| names.iter().map(move |name| folder.join(name))).collect()
}

/// Loads a library for good. ROCm's cannot be unloaded, since they leave threads and exit handlers
/// behind.
fn open(path: &Path) -> Result<&'static Library, libloading::Error> {
    // SAFETY: the initialisers of ROCm's libraries are sound.
    unsafe { Library::new(path) }.map(|library| &*Box::leak(Box::new(library)))
}
