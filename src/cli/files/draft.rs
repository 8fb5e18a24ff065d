//! Files that are written whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::cli::{Error, Result};

/// Writes a file whole, or leaves what was there.
pub fn write_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    draft_file(path, fill)?()
}

/// The same in two steps, of which this returns the one that replaces what was there.
pub fn draft_file(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<impl FnOnce() -> Result<()>> {
    let write = || -> io::Result<_> {
        let mut draft = BufWriter::new(draft_for(path)?.0);
        fill(&mut draft)?;
        let draft = draft.into_inner()?;
        draft.sync_all().map(|()| draft)
    };
    let draft = write().map_err(|error| cannot_write(path, error))?;
    Ok(move || draft.commit().map_err(|error| cannot_write(path, error)))
}

/// Fails now if [`write_file`] could not start later.
pub fn check_writable(path: &Path) -> Result<()> {
    target_of(path).map(drop)
}

/// The same, which gives the one name of the file that it would write.
pub fn target_of(path: &Path) -> Result<PathBuf> {
    let name = |(_, target): (_, PathBuf)| {
        let folder = fs::canonicalize(target.parent().unwrap_or(&target))?;
        Ok(folder.join(target.file_name().unwrap_or_default()))
    };
    draft_for(path).and_then(name).map_err(|error| cannot_write(path, error))
}

fn cannot_write(path: &Path, error: io::Error) -> Error {
    Error::file(path, format_args!("cannot write: {error}"))
}

/// An empty file with the permissions that `path` has or would get, and the name to give it. On Linux it has
/// none until then, so a killed process leaves nothing behind.
fn draft_for(path: &Path) -> io::Result<(AtomicWriteFile, PathBuf)> {
    // Renaming onto a link would replace the link.
    let dangling = || {
        std::path::absolute(fs::read_link(path).map_or(path.into(), |to| path.with_file_name(to)))
    };
    let target = fs::canonicalize(path).or_else(|_| dangling())?;
    if fs::metadata(&target).is_ok_and(|old| !old.is_file() || old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only, or not a regular file"));
    }
    Ok((AtomicWriteFile::open(&target)?, target))
}
