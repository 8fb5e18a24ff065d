//! Matrix files: Matrix Market and `.npy`, plain or gzipped.

mod dense;
mod draft;
mod input;
mod market;
mod npy;
mod sparse;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

pub(super) use dense::with_values;
pub use dense::{Dense, Values, entry};
pub use draft::{check_writable, draft_file, write_file};
use input::Input;
pub use sparse::Sparse;

use super::{Error, Result};

/// Reads a matrix, in whichever format the file's first bytes announce.
pub fn read(path: &Path) -> Result<Dense> {
    read_as(path, Some(false)).map(Contents::into_dense)
}

pub enum Contents {
    Dense(Dense),
    Sparse(Sparse),
}

impl Contents {
    fn into_dense(self) -> Dense {
        match self {
            Self::Dense(a) => a,
            Self::Sparse(_) => unreachable!("a dense one was asked for"),
        }
    }
}

/// [`read`], as a `sparse` matrix or not. If that is left open, only a large list of few entries is sparse.
pub fn read_as(path: &Path, sparse: Option<bool>) -> Result<Contents> {
    let mut input = Input::open(path)?;
    let contents = match input.starts_with(npy::MAGIC)? {
        true => Contents::Dense(npy::read(input)?),
        false => market::read(input, sparse)?,
    };
    match contents {
        Contents::Dense(a) if sparse == Some(true) => {
            Ok(Contents::Sparse(Sparse::from_dense(&a).map_err(|error| Error::file(path, error))?))
        }
        contents => Ok(contents),
    }
}

/// A matrix of which only a part will be kept. Matrix Market has no places to seek to, and is read whole.
pub enum Whole<'a> {
    Npy(npy::Npy<'a>),
    Read(Dense),
}

impl<'a> Whole<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let mut input = Input::open(path)?;
        match input.starts_with(npy::MAGIC)? {
            true => npy::Npy::open(input).map(Self::Npy),
            false => {
                market::read(input, Some(false)).map(|contents| Self::Read(contents.into_dense()))
            }
        }
    }

    pub fn size(&self) -> [usize; 2] {
        match self {
            Self::Npy(file) => file.size,
            Self::Read(a) => [a.rows, a.cols],
        }
    }

    /// Some rows and columns, in ascending order.
    pub fn part(self, indices: &[Vec<usize>; 2]) -> Result<Dense> {
        match self {
            Self::Npy(file) => file.read(Some(indices)),
            Self::Read(a) => Ok(a.part(indices)),
        }
    }
}

/// Checks the place of a result, which may not be one of `inputs`.
pub fn check_place<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    if let Ok(own) = fs::canonicalize(path)
        && inputs.into_iter().any(|input| fs::canonicalize(input).is_ok_and(|it| it == own))
    {
        return Err(Error::file(path, "the result would replace an input"));
    }
    check_writable(path)
}

enum Format {
    Market,
    GzippedMarket,
    Npy,
}

/// A place for a result, checked before the work that makes it.
pub struct Destination {
    pub path: PathBuf,
    format: Format,
}

impl Destination {
    /// The name gives the format. It may not be one of `inputs`.
    pub fn new<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        let format = match path.to_string_lossy().to_lowercase() {
            name if name.ends_with(".mtx") => Format::Market,
            name if name.ends_with(".mtx.gz") => Format::GzippedMarket,
            name if name.ends_with(".npy") => Format::Npy,
            _ => return Err(Error::file(path, "the name must end in .mtx, .mtx.gz or .npy")),
        };
        check_place(path, inputs)?;
        Ok(Self { path: path.to_owned(), format })
    }

    /// One for each of the paths that is given. No two may be the same file.
    pub fn all(paths: &[&Option<PathBuf>], inputs: &[&PathBuf]) -> Result<Vec<Option<Self>>> {
        let mut taken = Vec::new();
        let mut new = |path: &PathBuf| {
            let (destination, target) =
                (Self::new(path, inputs.iter().copied())?, draft::target_of(path)?);
            if taken.contains(&target) {
                return Err(Error::file(path, "two results would go to this file"));
            }
            taken.push(target);
            Ok(destination)
        };
        paths.iter().map(|path| path.as_ref().map(&mut new).transpose()).collect()
    }

    /// Writes each file whole, and replaces none until all are written.
    pub fn write_all<'a>(files: impl Iterator<Item = (&'a Self, &'a Dense)>) -> Result<()> {
        let drafts = files.map(|(file, matrix)| file.draft(matrix)).collect::<Result<Vec<_>>>()?;
        drafts.into_iter().try_for_each(|replace| replace())
    }

    fn draft(&self, matrix: &Dense) -> Result<impl FnOnce() -> Result<()>> {
        draft_file(&self.path, |file| match self.format {
            Format::Market => market::write(file, matrix),
            Format::GzippedMarket => {
                let mut text = std::io::BufWriter::new(GzEncoder::new(file, Compression::fast()));
                market::write(&mut text, matrix)?;
                text.into_inner()?.finish().map(drop)
            }
            Format::Npy => npy::write(file, matrix),
        })
    }
}
