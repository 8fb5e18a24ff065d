//! The formats in which a matrix can be written.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{Error, Result};

/// The format of a file that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Matrix Market, for a name that ends in `.mtx`.
    Market,
    /// Gzipped Matrix Market, for `.mtx.gz`.
    GzippedMarket,
    /// NumPy's format, for `.npy`.
    Npy,
}

impl Format {
    /// Returns the format that the ending of a name asks for, in upper or lower case.
    pub fn of(path: &Path) -> Result<Self> {
        match path.to_string_lossy().to_lowercase() {
            name if name.ends_with(".mtx") => Ok(Self::Market),
            name if name.ends_with(".mtx.gz") => Ok(Self::GzippedMarket),
            name if name.ends_with(".npy") => Ok(Self::Npy),
            _ => Err(Error::file(path, "the name must end in .mtx, .mtx.gz or .npy")),
        }
    }
}

/// Compresses what `fill` writes, and sends it to `file`.
pub fn write_gzipped(
    file: &mut dyn Write,
    fill: &dyn Fn(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut text = BufWriter::new(GzEncoder::new(file, Compression::fast()));
    fill(&mut text)?;
    text.into_inner()?.finish().map(drop)
}
