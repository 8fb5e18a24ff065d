//! An open input file, which is decompressed as it is read if it is gzipped.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// No byte of DEFLATE unpacks to more than this many.
const GREATEST_COMPRESSION: u64 = 1032;

pub struct Input<'a> {
    pub path: &'a Path,
    pub reader: Box<dyn BufRead>,
    /// The most bytes that the reader can give.
    pub capacity: u64,
    /// Whether the path can be opened again, to read the same bytes in parallel.
    pub seekable: bool,
}

impl<'a> Input<'a> {
    /// Opens a file, pipe or device, and looks for gzip's magic number.
    pub fn open(path: &'a Path) -> Result<Self> {
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?, file)));
        let (metadata, file) = opened.map_err(|error| Error::file(path, error))?;
        let seekable = metadata.is_file();
        let capacity = if seekable { metadata.len() } else { u64::MAX };
        let mut input = Self { path, reader: Box::new(BufReader::new(file)), capacity, seekable };
        if input.starts_with(GZIP_MAGIC)? {
            input.reader = Box::new(BufReader::new(MultiGzDecoder::new(input.reader)));
            input.capacity = capacity.saturating_mul(GREATEST_COMPRESSION);
            input.seekable = false;
        }
        Ok(input)
    }

    /// Tests the next bytes without consuming them.
    pub fn starts_with(&mut self, magic: &[u8]) -> Result<bool> {
        let start = self.reader.fill_buf().map_err(|error| Error::file(self.path, error))?;
        Ok(start.starts_with(magic))
    }

    /// Makes an error that names this file.
    pub fn error(&self, cause: impl Display) -> Error {
        Error::file(self.path, cause)
    }
}
