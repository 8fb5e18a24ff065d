//! Where ROCm's libraries are installed, and what each version calls them.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};

use libloading::Library;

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

/// The file names of the HIP runtime, newest first.
pub(crate) const RUNTIME: [&str; 3] = match cfg!(windows) {
    true => ["amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"],
    false => ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"],
};

/// The file names of the hipRTC that goes with a runtime, best first.
pub(crate) fn hiprtc(version: Version) -> Vec<String> {
    let major = version.major();
    let mut names = match cfg!(windows) {
        // There the runtime comes with the display driver, and may be newer than the SDK.
        true => {
            Vec::from_iter(minors(version).map(|minor| format!("hiprtc{major:02}{minor:02}.dll")))
        }
        false => vec![format!("libhiprtc.so.{major}")],
    };
    // Early releases of ROCm 5 have it inside the runtime.
    names.extend((major == 5).then(|| RUNTIME[2].to_owned()));
    names
}

/// The file names of comgr, the compiler behind hipRTC, best first.
pub(crate) fn comgr(version: Version) -> Vec<String> {
    let major = version.major();
    let abi_versions = if (major, version.minor()) >= (6, 4) { [3, 2] } else { [2, 3] };
    if !cfg!(windows) {
        return abi_versions.map(|abi| format!("libamd_comgr.so.{abi}")).into();
    }
    let of_sdk = minors(version).map(|minor| format!("amd_comgr{major:02}{minor:02}.dll"));
    let of_driver = abi_versions.map(|abi| format!("amd_comgr_{abi}.dll"));
    of_sdk.chain(of_driver).chain(["amd_comgr.dll".to_owned()]).collect()
}

/// A version's minor number, and then all earlier ones.
fn minors(version: Version) -> impl Iterator<Item = i32> {
    (0..=version.minor()).rev()
}

/// The folders to search, best first. The empty one stands for the loader's own search.
pub(crate) fn folders() -> Vec<PathBuf> {
    let below: &[_] = if cfg!(windows) { &["bin", "Library/bin"] } else { &["lib", "lib64"] };
    let under = |root: Option<PathBuf>| {
        let root = root.filter(|root| root.is_absolute());
        root.into_iter().flat_map(|root| below.iter().map(move |folder| root.join(folder)))
    };
    let named = |variable| under(env::var_os(variable).map(PathBuf::from));
    let chosen = named("ROCM_PATH").chain(named("HIP_PATH"));
    let usual = named("CONDA_PREFIX").chain(under(Some("/opt/rocm".into())));
    chosen.chain([PathBuf::new()]).chain(usual).collect()
}

/// The first library with one of `names` that loads and that `bind` accepts, and its path. Failing
/// that, the error says what was wrong with the first file that was there.
pub(crate) fn find<T>(
    folders: &[PathBuf],
    names: &[impl AsRef<str>],
    bind: impl Fn(&'static Library) -> Result<T, String>,
) -> Result<(T, PathBuf), String> {
    let names = Vec::from_iter(names.iter().map(AsRef::as_ref));
    let mut fault = None;
    for path in folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))) {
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
    Err(fault.unwrap_or_else(|| format!("{} was not found", names.join(" or "))))
}

/// Loads a library for good. ROCm's cannot be unloaded, since they leave threads and exit handlers
/// behind.
fn open(path: &Path) -> Result<&'static Library, libloading::Error> {
    // SAFETY: the initialisers of ROCm's libraries are sound.
    unsafe { Library::new(path) }.map(|library| &*Box::leak(Box::new(library)))
}
