//! Where NVIDIA's libraries are installed.

use std::env;
use std::path::{Path, PathBuf};

use glob::{Pattern, glob};

/// The folders of libraries, below the root of a toolkit, a conda environment or a Python
/// installation.
const FOLDERS: &[&str] = if cfg!(windows) {
    &[
        "bin",
        "bin/x64",
        "Library/bin",
        "Lib/site-packages/nvidia/*/bin",
        "Lib/site-packages/nvidia/*/bin/x86_64",
    ]
} else {
    &["lib64", "lib", "lib/python3*/*-packages/nvidia/*/lib"]
};

/// The folders that may hold NVIDIA's libraries, best first.
///
/// The folders of `LD_LIBRARY_PATH` come first, and then the folders of CUDA toolkits, conda
/// environments and pip's `nvidia-*` packages. Such installations are sought under `CUDA_HOME`,
/// `CUDA_PATH`, `CONDA_PREFIX`, `VIRTUAL_ENV`, the parents of the folders in `PATH`, and the usual
/// places.
pub(crate) struct Folders(Vec<PathBuf>);

impl Folders {
    pub fn search() -> Self {
        Self([loader_folders(), Self::under(&roots()).0].concat())
    }

    /// The folders of the active conda environment or virtual environment.
    pub fn of_environment() -> Self {
        let roots = ["CONDA_PREFIX", "VIRTUAL_ENV"].into_iter().filter_map(env::var_os);
        let roots = roots.filter(|root| Path::new(root).is_absolute());
        Self::under(&Vec::from_iter(roots.map(|root| Pattern::escape(&root.to_string_lossy()))))
    }

    fn under(roots: &[String]) -> Self {
        let patterns = roots
            .iter()
            .flat_map(|root| FOLDERS.iter().map(move |folder| format!("{root}/{folder}")));
        Self(patterns.filter_map(|pattern| glob(&pattern).ok()).flatten().flatten().collect())
    }

    /// The paths to try for a library: its bare name, which the system's loader looks up, and then
    /// the files of that name.
    pub fn paths(&self, file_name: &str) -> Vec<PathBuf> {
        [vec![PathBuf::from(file_name)], self.files(file_name)].concat()
    }

    /// The files of a name in these folders.
    pub fn files(&self, file_name: &str) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for path in self.0.iter().map(|folder| folder.join(file_name)) {
            if path.is_file() && !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths
    }
}

/// Whether the process has loaded a library of this name.
pub(crate) fn is_loaded(file_name: &str) -> bool {
    // SAFETY: no library is loaded, so no initialiser runs.
    #[cfg(unix)]
    let found = unsafe {
        libloading::os::unix::Library::open(Some(file_name), libc::RTLD_NOLOAD | libc::RTLD_LAZY)
    };
    #[cfg(windows)]
    let found = libloading::os::windows::Library::open_already_loaded(file_name);
    found.is_ok()
}

/// The paths to try for one of NVIDIA's libraries, which may have any of `file_names`, best first.
pub fn find_library(file_names: &[&str]) -> Vec<PathBuf> {
    let folders = Folders::search();
    file_names.iter().flat_map(|name| folders.paths(name)).collect()
}

/// The paths to try for the driver, best first.
///
/// A toolkit has a stub of the driver, to link against. Its file is `libcuda.so`, so that name is
/// never tried. Some containers also link the driver's name to the stub, and so the places of the
/// real one follow.
pub(crate) fn driver_paths() -> Vec<PathBuf> {
    if cfg!(windows) {
        return vec!["nvcuda.dll".into()];
    }
    let multiarch = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
    let system = [
        &multiarch,
        "/usr/lib64",
        "/usr/lib",
        "/usr/lib/wsl/lib",
        "/usr/local/nvidia/lib64",
        "/run/opengl-driver/lib",
    ];
    Folders([loader_folders(), system.map(PathBuf::from).to_vec()].concat()).paths("libcuda.so.1")
}

/// The folders of `LD_LIBRARY_PATH`. The loader stops at the first that has a library, which need
/// not be the best.
fn loader_folders() -> Vec<PathBuf> {
    let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

/// Glob patterns for the roots of the installations to search, best first.
fn roots() -> Vec<String> {
    let literal = |path: &Path| Pattern::escape(&path.to_string_lossy());
    let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"]
        .into_iter()
        .filter_map(env::var_os);
    let on_path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&on_path).filter_map(|bin| Some(bin.parent()?.to_owned()));
    let mut roots: Vec<_> = named
        .map(PathBuf::from)
        .chain(on_path)
        .filter(|root| root.is_absolute())
        .map(|root| literal(&root))
        .collect();
    if let Some(home) = dirs::home_dir() {
        roots.extend(
            [".local", ".pyenv/versions/*"].map(|folder| format!("{}/{folder}", literal(&home))),
        );
    }
    if cfg!(unix) {
        roots.extend(["/usr/local/cuda*", "/opt/cuda"].map(str::to_owned));
    }
    roots
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn toolkits_conda_and_pip_are_searched() {
        let root = tempfile::Builder::new().prefix("odd [name]").tempdir().unwrap();
        let files = [
            "lib64/libnvrtc.so.13",
            "lib/libnvrtc.so.13",
            "lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13",
            "lib/python3.11/dist-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
        ]
        .map(|file| root.path().join(file));
        for file in &files {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let roots = [Pattern::escape(root.path().to_str().unwrap())];
        let folders = Folders::under(&roots);
        let found = [folders.paths("libnvrtc.so.13"), folders.paths("libnvrtc.so.12")].concat();
        let [toolkit, conda, pip, older_pip] = files;
        assert_eq!(
            found,
            ["libnvrtc.so.13".into(), toolkit, conda, pip, "libnvrtc.so.12".into(), older_pip]
        );
    }
}
