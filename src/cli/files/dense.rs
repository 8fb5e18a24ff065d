//! A matrix on the host, in the precision and order of its file.

use std::fmt::Display;

use bytemuck::Pod;
use rayon::prelude::*;
use tessal::device::Device;
use tessal::{Field, Precision, Scalar, c32, c64};
use tessal_backend_cpu::Cpu;

#[derive(Debug)]
pub struct Dense {
    pub rows: usize,
    pub cols: usize,
    /// Whether the values list the rows in turn, rather than the columns.
    pub row_major: bool,
    /// Whether `.npy` holds this single column with one dimension.
    pub vector: bool,
    pub values: Values,
}

#[derive(Debug)]
pub enum Values {
    F32(Vec<f32>),
    F64(Vec<f64>),
    C32(Vec<c32>),
    C64(Vec<c64>),
}

/// Evaluates an expression with a name bound to a matrix's values, whatever their type.
macro_rules! with_values {
    ($matrix:expr, $values:ident => $body:expr) => {
        match &$matrix.values {
            $crate::cli::files::Values::F32($values) => $body,
            $crate::cli::files::Values::F64($values) => $body,
            $crate::cli::files::Values::C32($values) => $body,
            $crate::cli::files::Values::C64($values) => $body,
        }
    };
}
pub(crate) use with_values;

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
    pub fn column_major<T: Field>(rows: usize, cols: usize, values: Vec<T>) -> Self {
        assert_eq!(rows * cols, values.len());
        Self { rows, cols, row_major: false, vector: false, values: values.into() }
    }

    pub fn precision(&self) -> Precision {
        match self.values {
            Values::F32(_) => Precision::F32,
            Values::F64(_) => Precision::F64,
            Values::C32(_) => Precision::C32,
            Values::C64(_) => Precision::C64,
        }
    }

    /// The steps in the values to the next row, and to the next column.
    pub fn strides(&self) -> (usize, usize) {
        if self.row_major { (self.cols, 1) } else { (1, self.rows) }
    }

    #[inline]
    pub fn get(&self, i: usize, j: usize) -> c64 {
        let (down, along) = self.strides();
        with_values!(self, values => values[i * down + j * along].to_c64())
    }

    /// The row, column and value of each element, column by column.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, c64)> {
        (0..self.cols).flat_map(move |j| (0..self.rows).map(move |i| (i, j, self.get(i, j))))
    }

    /// Some of its rows and columns.
    pub fn part(&self, [rows, cols]: &[Vec<usize>; 2]) -> Self {
        let (down, along) = self.strides();
        let places = || cols.iter().flat_map(|j| rows.iter().map(move |i| i * down + j * along));
        let part = with_values!(self, values => Self::column_major(rows.len(), cols.len(), places().map(|at| values[at]).collect()));
        Self { vector: self.vector, ..part }
    }

    /// Names the first entry that is not finite as a `T`.
    pub fn first_not_finite<T: Scalar>(&self) -> Option<String> {
        self.place_not_finite::<T>().map(entry)
    }

    /// Its row and column.
    pub fn place_not_finite<T: Scalar>(&self) -> Option<[usize; 2]> {
        const CHUNK: usize = 1 << 16;
        let index = with_values!(self, values => {
            values.par_chunks(CHUNK).enumerate().find_map_first(|(chunk, values)| {
                let at = values.iter().position(|x| !T::from_c64(x.to_c64()).to_c64().is_finite());
                at.map(|at| chunk * CHUNK + at)
            })
        })?;
        Some(match self.row_major {
            true => [index / self.cols, index % self.cols],
            false => [index % self.rows, index / self.rows],
        })
    }
}

/// Names an entry, counting rows and columns from 1.
pub fn entry([i, j]: [usize; 2]) -> String {
    format!("entry ({}, {})", i + 1, j + 1)
}

/// The values of a matrix of zeros, or why there is no room for them.
pub fn zeros<T: Pod>(rows: usize, cols: usize) -> Result<Vec<T>, String> {
    let (what, bytes) = (
        format!("a dense {rows} × {cols} matrix"),
        rows as f64 * cols as f64 * size_of::<T>() as f64,
    );
    check_memory(&what, bytes)?;
    rows.checked_mul(cols)
        .and_then(|len| bytemuck::try_zeroed_vec(len).ok())
        .ok_or_else(|| too_large(what, bytes))
}

/// The system may promise more than it has, and kill the process later. It may also limit the process to less.
pub fn check_memory(what: impl Display, bytes: f64) -> Result<(), String> {
    let memory = Cpu::new().info().memory_bytes;
    let mut probe = Vec::<u8>::new();
    let fits =
        (memory == 0 || bytes <= memory as f64) && probe.try_reserve_exact(bytes as usize).is_ok();
    std::hint::black_box(probe);
    if fits { Ok(()) } else { Err(too_large(what, bytes)) }
}

fn too_large(what: impl Display, bytes: f64) -> String {
    format!("{what} takes {:.1} GiB, more memory than there is", bytes / 1024f64.powi(3))
}
