//! Where a command may write its results, checked before the work that makes them.

use std::fs;
use std::path::{Path, PathBuf};

use tessal::io::{self, Dense, Draft, Format};

use super::{Error, Result};

/// Fails unless a result can be written to `path`, and would replace none of `inputs`. Returns the
/// canonical path of the file.
pub fn check_output<'a>(
    path: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<PathBuf> {
    if let Ok(output) = fs::canonicalize(path)
        && inputs.into_iter().any(|input| fs::canonicalize(input).is_ok_and(|it| it == output))
    {
        return Err(Error::file(path, "the result would replace an input"));
    }
    Ok(io::writable_target(path)?)
}

/// The path of a matrix to be written, whose ending and place have been checked.
pub struct Destination {
    pub path: PathBuf,
}

impl Destination {
    /// Checks each of the paths that is given. None may be one of `inputs`, and no two the same file.
    pub fn all(paths: &[&Option<PathBuf>], inputs: &[&PathBuf]) -> Result<Vec<Option<Self>>> {
        let mut taken = Vec::new();
        let mut check = |path: &PathBuf| {
            Format::of(path)?;
            let target = check_output(path, inputs.iter().copied())?;
            if taken.contains(&target) {
                return Err(Error::file(path, "two results would go to this file"));
            }
            taken.push(target);
            Ok(Self { path: path.clone() })
        };
        paths.iter().map(|path| path.as_ref().map(&mut check).transpose()).collect()
    }

    /// Writes each matrix whole, and replaces no file until all are written.
    pub fn write_all<'a>(files: impl Iterator<Item = (&'a Self, &'a Dense)>) -> Result<()> {
        let drafts = files.map(|(file, matrix)| matrix.draft(&file.path));
        Ok(drafts.collect::<io::Result<Vec<_>>>()?.into_iter().try_for_each(Draft::commit)?)
    }
}
