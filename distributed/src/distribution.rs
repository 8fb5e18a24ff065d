//! The checks and the description of a view that do not depend on the type of its elements, and so
//! are compiled once.

use std::fmt;

use tessal_core::{Error, Precision, Result};

use crate::Grid;
use crate::axis::Axis;

/// The size of a matrix and its layout on a grid, like ScaLAPACK's array descriptor.
#[derive(Clone, Copy)]
pub struct Distribution<'a> {
    pub grid: &'a Grid,
    pub rows: Axis,
    pub cols: Axis,
}

impl Distribution<'_> {
    /// Checks that an argument has `size`, and the grid and the block size of the one `beside` it.
    pub fn check(
        self,
        argument: &'static str,
        size: [usize; 2],
        beside: Distribution,
    ) -> Result<()> {
        self.check_size(argument, size, beside.grid)?;
        let (block, expected) = (self.rows.block, beside.rows.block);
        if block != expected {
            let cause = format!("it has blocks of {block}, but must have the other's {expected}");
            return Err(Error::invalid(argument, cause));
        }
        Ok(())
    }

    /// Checks that an argument is `rows × cols` and lies on `grid`.
    pub fn check_size(
        self,
        argument: &'static str,
        [rows, cols]: [usize; 2],
        grid: &Grid,
    ) -> Result<()> {
        let (m, n) = (self.rows.len, self.cols.len);
        if (m, n) != (rows, cols) {
            let cause = format!("it is {m} × {n}, but must be {rows} × {cols}");
            return Err(Error::invalid(argument, cause));
        }
        if !std::ptr::eq(self.grid, grid) {
            return Err(Error::invalid(argument, "it belongs to another grid"));
        }
        Ok(())
    }

    /// Checks that an argument is square, and returns its order.
    pub fn check_square(self, argument: &'static str) -> Result<usize> {
        let (m, n) = (self.rows.len, self.cols.len);
        if m != n {
            return Err(Error::invalid(argument, format!("it is {m} × {n}, but must be square")));
        }
        Ok(n)
    }

    /// Writes a description that is the same on every rank.
    pub fn describe(self, precision: Precision, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { grid, rows, cols } = self;
        write!(f, "{} × {} {precision} in blocks of {}", rows.len, cols.len, rows.block)?;
        let is_transposed = grid.axes(0, 0, 1).is_ok_and(|[usual, _]| usual.group != rows.group);
        if is_transposed { write!(f, ", transposed") } else { Ok(()) }
    }
}
