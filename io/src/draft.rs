//! Files that are written whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::{Error, Result};

/// Fills a file with its contents.
type Fill<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// A file that has been written and synced, but has yet to replace the one at its path. Dropping it
/// leaves that one as it was.
#[derive(Debug)]
#[must_use = "nothing is written unless the draft is committed"]
pub struct Draft {
    path: PathBuf,
    file: AtomicWriteFile,
}

impl Draft {
    /// Makes a draft for `path` of what `fill` writes.
    pub fn new(path: &Path, fill: Fill) -> Result<Self> {
        let write = || -> io::Result<_> {
            let mut writer = BufWriter::new(open_draft(path)?.0);
            fill(&mut writer)?;
            let file = writer.into_inner()?;
            file.sync_all().map(|()| file)
        };
        let file = write().map_err(|error| cannot_write(path, error))?;
        Ok(Self { path: path.to_owned(), file })
    }

    /// Puts the draft in the place of any file at its path, in one step.
    pub fn commit(self) -> Result<()> {
        self.file.commit().map_err(|error| cannot_write(&self.path, error))
    }
}

/// Replaces a file with all that `fill` writes, or else fails and leaves the file as it was.
pub fn write_file(path: &Path, fill: Fill) -> Result<()> {
    Draft::new(path, fill)?.commit()
}

/// Fails now if [`write_file`] could not start later. Otherwise returns the canonical path of the
/// file that it would write, with links followed.
pub fn writable_target(path: &Path) -> Result<PathBuf> {
    let canonical = |(_, target): (_, PathBuf)| {
        let folder = fs::canonicalize(target.parent().unwrap_or(&target))?;
        Ok(folder.join(target.file_name().unwrap_or_default()))
    };
    open_draft(path).and_then(canonical).map_err(|error| cannot_write(path, error))
}

fn cannot_write(path: &Path, error: io::Error) -> Error {
    Error::file(path, format_args!("cannot write: {error}"))
}

/// Opens an empty file with the permissions that `path` has or would get, and returns it with the
/// name that a commit gives it. On Linux it has no name until then, so a killed process leaves
/// nothing behind.
fn open_draft(path: &Path) -> io::Result<(AtomicWriteFile, PathBuf)> {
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
