//! The libraries that this process has loaded, and the Python environments that they come from.

use std::path::{Path, PathBuf};

use findshlibs::{SharedLibrary, TargetSharedLibrary};

/// The paths of the loaded libraries, in the order in which they were loaded.
pub(crate) fn loaded_libraries() -> Vec<PathBuf> {
    let mut paths = Vec::new();
    TargetSharedLibrary::each(|library| paths.push(PathBuf::from(library.name())));
    paths
}

/// The folders of Python packages from which a library, such as Tessal's or NumPy's extension
/// module, has been loaded. A process that is not Python has none.
pub(crate) fn python_package_folders() -> Vec<PathBuf> {
    let holds_packages =
        |folder: &&Path| folder.ends_with("site-packages") || folder.ends_with("dist-packages");
    let mut folders: Vec<PathBuf> = Vec::new();
    for library in loaded_libraries() {
        if let Some(folder) = library.ancestors().find(holds_packages)
            && !folders.iter().any(|known| known == folder)
        {
            folders.push(folder.to_owned());
        }
    }
    folders
}
