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

/// The paths to try for one of NVIDIA's libraries, best first.
///
/// For each of `file_names` in turn: the bare name, which the system's loader looks up, and then
/// the files found in CUDA toolkits, conda environments and pip's `nvidia-*` packages. The files
/// are sought under `CUDA_HOME`, `CUDA_PATH`, `CONDA_PREFIX`, `VIRTUAL_ENV`, the parents of the
/// folders in `PATH`, and the usual places.
pub fn find_library(file_names: &[&str]) -> Vec<PathBuf> {
    find_under(&roots(), file_names)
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

fn find_under(roots: &[String], file_names: &[&str]) -> Vec<PathBuf> {
    let patterns =
        roots.iter().flat_map(|root| FOLDERS.iter().map(move |folder| format!("{root}/{folder}")));
    let folders: Vec<_> =
        patterns.filter_map(|pattern| glob(&pattern).ok()).flatten().flatten().collect();
    let mut paths = Vec::new();
    for name in file_names {
        paths.push(PathBuf::from(name));
        for path in folders.iter().map(|folder| folder.join(name)) {
            if path.is_file() && !paths.contains(&path) {
                paths.push(path);
            }
        }
    }
    paths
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
        let found = find_under(&roots, &["libnvrtc.so.13", "libnvrtc.so.12"]);
        let [toolkit, conda, pip, older_pip] = files;
        assert_eq!(
            found,
            ["libnvrtc.so.13".into(), toolkit, conda, pip, "libnvrtc.so.12".into(), older_pip]
        );
    }
}
