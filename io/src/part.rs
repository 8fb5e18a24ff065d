//! Reading only some rows and columns of a matrix, as one rank of a grid does.

use std::fmt;
use std::path::Path;

use crate::npy::{self, Npy};
use crate::{Dense, Input, Result, Storage, market};

/// An open matrix of which only a part will be kept.
///
/// From a plain `.npy` file only that part is read. Matrix Market has no fixed offsets to seek to,
/// so such a file is read whole when it is opened.
pub struct PartReader<'a>(Source<'a>);

enum Source<'a> {
    Npy(Npy<'a>),
    InMemory(Dense),
}

impl<'a> PartReader<'a> {
    /// Opens a file, and reads at least its size.
    pub fn open(path: &'a Path) -> Result<Self> {
        let mut input = Input::open(path)?;
        Ok(Self(match input.starts_with(npy::MAGIC)? {
            true => Source::Npy(Npy::open(input)?),
            false => Source::InMemory(Dense::expect(market::read(input, Storage::Dense)?)),
        }))
    }

    /// The rows and columns of the whole matrix.
    pub fn size(&self) -> [usize; 2] {
        match &self.0 {
            Source::Npy(file) => file.size,
            Source::InMemory(a) => a.size(),
        }
    }

    /// Reads the submatrix of the listed rows and columns, which count from 0.
    ///
    /// # Panics
    /// Unless both lists ascend and lie inside the matrix.
    pub fn read(self, indices: &[Vec<usize>; 2]) -> Result<Dense> {
        for (list, len) in indices.iter().zip(self.size()) {
            let is_valid = list.is_sorted_by(|x, y| x < y) && list.last().is_none_or(|&i| i < len);
            assert!(is_valid, "the indices must ascend and be less than {len}");
        }
        match self.0 {
            Source::Npy(file) => file.read(Some(indices)),
            Source::InMemory(a) => Ok(a.part(indices)),
        }
    }
}

impl From<Dense> for PartReader<'_> {
    fn from(matrix: Dense) -> Self {
        Self(Source::InMemory(matrix))
    }
}

impl fmt::Debug for PartReader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("PartReader").field("size", &self.size()).finish_non_exhaustive()
    }
}
