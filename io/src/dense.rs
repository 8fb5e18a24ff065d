//! A dense matrix on the host, in the precision and storage order of its file.

use std::borrow::Cow;
use std::path::Path;

use rayon::prelude::*;

use tessal_core::{Field, Matrix, Precision, Queue, Scalar, c32, c64, with_field};

use crate::format::write_gzipped;
use crate::{Contents, Draft, Format, Result, Storage, market, npy};

/// The values that one thread converts or tests at a time.
const CHUNK: usize = 1 << 16;

/// A dense matrix on the host, in the precision and storage order of its file.
#[derive(Clone, Debug)]
pub struct Dense {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub cols: usize,
    /// Whether the values list the rows in turn, rather than the columns.
    pub row_major: bool,
    /// Whether a `.npy` file holds this single column as an array of one dimension.
    pub is_vector: bool,
    /// The `rows × cols` elements, with no padding.
    pub values: Values,
}

/// The elements of a [`Dense`] matrix. A file's integers and booleans are read as `f64`, and its
/// halves as `f32`.
#[derive(Clone, Debug)]
pub enum Values {
    /// Real, in single precision.
    F32(Vec<f32>),
    /// Real, in double precision, as from any real Matrix Market file.
    F64(Vec<f64>),
    /// Complex, in single precision.
    C32(Vec<c32>),
    /// Complex, in double precision.
    C64(Vec<c64>),
}

/// Evaluates an expression with a name bound to the `Vec` of a [`Dense`] matrix's values, whatever
/// their type: `with_values!(matrix, values => values.len())`.
#[macro_export]
macro_rules! with_values {
    ($matrix:expr, $values:ident => $body:expr) => {
        match &$matrix.values {
            $crate::Values::F32($values) => $body,
            $crate::Values::F64($values) => $body,
            $crate::Values::C32($values) => $body,
            $crate::Values::C64($values) => $body,
        }
    };
}

impl<T: Field> From<Vec<T>> for Values {
    fn from(values: Vec<T>) -> Self {
        match T::PRECISION {
            Precision::F32 => Self::F32(bytemuck::cast_vec(values)),
            Precision::F64 => Self::F64(bytemuck::cast_vec(values)),
            Precision::C32 => Self::C32(bytemuck::cast_vec(values)),
            _ => Self::C64(bytemuck::cast_vec(values)),
        }
    }
}

impl Dense {
    /// Makes a matrix from its values, column by column.
    ///
    /// # Panics
    /// Unless there are `rows × cols` values.
    pub fn column_major<T: Field>(rows: usize, cols: usize, values: Vec<T>) -> Self {
        assert_eq!(rows * cols, values.len());
        Self { rows, cols, row_major: false, is_vector: false, values: values.into() }
    }

    /// Reads a file as a dense matrix. Repeated entries of Matrix Market add up.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        crate::read(path.as_ref(), Storage::Dense).map(Self::expect)
    }

    /// Unwraps what was read with [`Storage::Dense`].
    pub(crate) fn expect(contents: Contents) -> Self {
        match contents {
            Contents::Dense(a) => a,
            Contents::Sparse(_) => unreachable!("a dense matrix was asked for"),
        }
    }

    /// Writes the matrix in the [`Format`] of the path's ending.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.draft(path.as_ref())?.commit()
    }

    /// Writes the matrix to a [`Draft`], which replaces the file only when it is committed.
    pub fn draft(&self, path: &Path) -> Result<Draft> {
        let format = Format::of(path)?;
        Draft::new(path, &|file| match format {
            Format::Market => market::write_array(file, self),
            Format::GzippedMarket => write_gzipped(file, &|text| market::write_array(text, self)),
            Format::Npy => npy::write(file, self),
        })
    }

    /// Copies the matrix to a device, by columns and rounded to `T`. A real `T` takes only the real
    /// parts, and a value that [overflows](Self::check_range) becomes an infinity.
    pub fn to_device<T: Field>(&self, queue: &Queue) -> tessal_core::Result<Matrix<T>> {
        let values: Cow<[T]> = if self.precision() == T::PRECISION {
            Cow::Borrowed(with_values!(self, values => bytemuck::cast_slice(values)))
        } else {
            let mut converted = bytemuck::zeroed_vec(self.rows * self.cols);
            self.convert(T::PRECISION, bytemuck::cast_slice_mut(&mut converted));
            converted.into()
        };
        if !self.row_major || self.cols == 1 {
            return Matrix::from_column_major(queue, self.rows, self.cols, &values);
        }
        let by_rows = Matrix::from_row_major(queue, self.rows, self.cols, &values)?;
        drop(values);
        Matrix::from_view(queue, by_rows.view())
    }

    /// Copies a matrix, which may not be a batch, from its device. It waits for the matrix's queue.
    pub fn from_device<T: Field>(matrix: &Matrix<T>) -> tessal_core::Result<Self> {
        match matrix.count() {
            1 => Ok(Self::column_major(matrix.rows(), matrix.cols(), matrix.to_column_major()?)),
            count => {
                Err(tessal_core::Error::invalid("matrix", format!("it is a batch of {count}")))
            }
        }
    }

    /// The numbers of rows and columns.
    pub fn size(&self) -> [usize; 2] {
        [self.rows, self.cols]
    }

    /// The precision of the values.
    pub fn precision(&self) -> Precision {
        match self.values {
            Values::F32(_) => Precision::F32,
            Values::F64(_) => Precision::F64,
            Values::C32(_) => Precision::C32,
            Values::C64(_) => Precision::C64,
        }
    }

    /// The distances in [`values`](Self::values) to the next row and to the next column.
    pub fn strides(&self) -> (usize, usize) {
        if self.row_major { (self.cols, 1) } else { (1, self.rows) }
    }

    /// Returns element `(i, j)`, counted from 0.
    #[inline]
    pub fn get(&self, i: usize, j: usize) -> c64 {
        let (down, along) = self.strides();
        with_values!(self, values => values[i * down + j * along].to_c64())
    }

    /// The row, column and value of each element, column by column.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, c64)> {
        (0..self.cols).flat_map(move |j| (0..self.rows).map(move |i| (i, j, self.get(i, j))))
    }

    /// Copies the submatrix of the listed rows and columns.
    pub fn part(&self, [rows, cols]: &[Vec<usize>; 2]) -> Self {
        let (down, along) = self.strides();
        let places = || cols.iter().flat_map(|j| rows.iter().map(move |i| i * down + j * along));
        let part = with_values!(self, values => Self::column_major(rows.len(), cols.len(), places().map(|at| values[at]).collect()));
        Self { is_vector: self.is_vector, ..part }
    }

    /// Fails with a message that names the first entry that overflows `T`, if one does.
    pub fn check_range<T: Field>(&self) -> Result<(), String> {
        match self.first_not_finite::<T>() {
            Some(place) => Err(format!("{} overflows {}", entry_name(place), T::PRECISION)),
            None => Ok(()),
        }
    }

    /// Returns the row and column of the first value, in storage order, that is not finite once
    /// rounded to `T`.
    pub fn first_not_finite<T: Field>(&self) -> Option<[usize; 2]> {
        self.first_not_finite_in(T::PRECISION)
    }

    /// The body of [`first_not_finite`](Self::first_not_finite), which is compiled once.
    fn first_not_finite_in(&self, precision: Precision) -> Option<[usize; 2]> {
        let len = self.rows * self.cols;
        let index = (0..len.div_ceil(CHUNK)).into_par_iter().find_map_first(|chunk| {
            let range = chunk * CHUNK..len.min((chunk + 1) * CHUNK);
            let at = with_field!(precision, T => with_values!(self, values => {
                values[range].iter().position(|x| !T::from_c64(x.to_c64()).to_c64().is_finite())
            }), _ => unreachable!("it is a field"));
            at.map(|at| chunk * CHUNK + at)
        })?;
        Some(match self.row_major {
            true => [index / self.cols, index % self.cols],
            false => [index % self.rows, index / self.rows],
        })
    }

    /// Fills `bytes` with the values, rounded to a precision.
    fn convert(&self, precision: Precision, bytes: &mut [u8]) {
        bytes.par_chunks_mut(CHUNK * precision.bytes()).enumerate().for_each(|(chunk, bytes)| {
            with_field!(precision, T => with_values!(self, values => {
                let to: &mut [T] = bytemuck::cast_slice_mut(bytes);
                for (to, from) in to.iter_mut().zip(&values[chunk * CHUNK..]) {
                    *to = T::from_c64(from.to_c64());
                }
            }), _ => unreachable!("it is a field"))
        });
    }
}

/// Names the entry at a row and column for a message, in which both count from 1.
pub fn entry_name([i, j]: [usize; 2]) -> String {
    format!("entry ({}, {})", i + 1, j + 1)
}
