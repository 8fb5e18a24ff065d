//! A rank's part of a test matrix, with padding and in either storage order, as an application
//! might hand it over.

use tessal_core::{Buffer, Error, Field, Layout, Result, c64};
use tessal_distributed::{Grid, MatMut, View};

use crate::oracle::Mat;

/// The value of the padding around the local part.
const GUARD: f64 = -77.0;

pub struct Placed<'a, T> {
    grid: &'a Grid,
    buffer: Buffer<T>,
    layout: Layout,
    /// The size of the matrix that is distributed, which may be the transpose.
    size: [usize; 2],
    is_transposed: bool,
    block: usize,
}

/// Returns the indices that one of `places` rows or columns of the grid holds, by ScaLAPACK's
/// definition.
fn held(len: usize, block: usize, places: usize, place: usize) -> Vec<usize> {
    (0..len).filter(|index| index / block % places == place).collect()
}

impl<'a, T: Field> Placed<'a, T> {
    /// Uploads this rank's part of `a`. The bits of `choice` decide whether the matrix is
    /// distributed as its transpose, and whether the local part lies by rows.
    pub fn new(grid: &'a Grid, a: &Mat, block: usize, choice: u64) -> Result<Self> {
        let is_transposed = choice & 1 == 1;
        let a = if is_transposed { a.transpose() } else { a.clone() };
        let [rows, cols] = grid.own_indices(a.rows, a.cols, block)?;
        let (m, n) = (rows.len(), cols.len());
        let layout = match choice >> (1 + grid.rank() % 8) & 1 {
            0 => Layout::strided(m, n, 1, m as isize + 1),
            _ => Layout::strided(m, n, n as isize + 2, 1),
        };
        let layout = layout.with_offset(3);
        let mut values = vec![T::from_c64(GUARD.into()); (m + 1) * (n + 2) + 4];
        (0..m * n).for_each(|at| {
            values[layout.index(0, at % m, at / m)] = T::from_c64(a.at(rows[at % m], cols[at / m]))
        });
        Ok(Self {
            grid,
            buffer: Buffer::from_slice(grid.queue(), &values)?,
            layout,
            size: [a.rows, a.cols],
            is_transposed,
            block,
        })
    }

    pub fn view_mut(&mut self) -> Result<MatMut<'_, T>> {
        let view = View::new(
            self.grid,
            self.size[0],
            self.size[1],
            self.block,
            self.buffer.view_mut(self.layout)?,
        )?;
        Ok(if self.is_transposed { view.transpose() } else { view })
    }

    /// Gathers the whole matrix on every rank, and fails if the padding was written.
    pub fn fetch(&self) -> Result<Mat> {
        let mut values =
            Vec::from_iter(self.buffer.to_vec(self.grid.queue())?.into_iter().map(T::to_c64));
        let (m, n) = (self.layout.rows(), self.layout.cols());
        let take =
            |at| std::mem::replace(&mut values[self.layout.index(0, at % m, at / m)], GUARD.into());
        let local = Vec::from_iter((0..m * n).map(take));
        if values.iter().any(|&value| value != GUARD.into()) {
            return Err(Error::device("the padding of a local part was written"));
        }
        let whole = assemble(self.grid, self.size, self.block, &local)?;
        Ok(if self.is_transposed { whole.transpose() } else { whole })
    }
}

fn assemble(grid: &Grid, [m, n]: [usize; 2], block: usize, local: &[c64]) -> Result<Mat> {
    let ([down, along], mut whole) = (grid.shape(), vec![c64::default(); m * n]);
    for (rank, bytes) in grid.all_gather(bytemuck::cast_slice(local))?.iter().enumerate() {
        let rows = held(m, block, down, rank / along);
        let cols = held(n, block, along, rank % along);
        let places = cols.iter().flat_map(|j| rows.iter().map(move |i| i + m * j));
        places.zip(bytemuck::pod_collect_to_vec(bytes)).for_each(|(at, value)| whole[at] = value);
    }
    Ok(Mat::from_columns(m, n, whole))
}
