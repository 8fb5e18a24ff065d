//! LAPACK's band storage: its checks, and the solve with a triangle that is stored so.

use crate::backend::Output;
use crate::base::{Result, Uplo};
use crate::routines::band::op::BandSubstitute;
use crate::routines::factorization::driver::MOST_PIVOTED_ROWS;
use crate::routines::options::Transpose;
use crate::runtime::{AnyMut, AnyRef, Queue};

/// The numbers of diagonals that a band matrix has on each side of its main one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bandwidths {
    /// The subdiagonals, which LAPACK calls `kl`.
    pub below: usize,
    /// The superdiagonals, which LAPACK calls `ku`.
    pub above: usize,
}

impl Bandwidths {
    /// Makes the widths of a band with so many diagonals below and above the main one.
    pub const fn new(below: usize, above: usize) -> Self {
        Self { below, above }
    }

    /// The rows of an array that holds the band: `below + above + 1`.
    pub const fn rows(self) -> usize {
        self.below.saturating_add(self.above).saturating_add(1)
    }

    /// The rows of an array that holds the band's LU factors: `2 below + above + 1`.
    pub const fn factor_rows(self) -> usize {
        self.rows().saturating_add(self.below)
    }
}

/// Checks an array that must have so many rows, and returns its columns, which a status must be
/// able to name.
pub(crate) fn check_array(
    argument: &'static str,
    queue: &Queue,
    array: AnyRef,
    rows: usize,
) -> Result<usize> {
    let (given, n) = (array.rows(), array.cols());
    require!(given == rows, argument, "it has {given} rows, but must hold {rows} diagonals");
    check_order(argument, n)?;
    array.check(argument, queue).map(|()| n)
}

/// Checks that pivots and a status can name every row of a matrix.
pub(super) fn check_order(argument: &'static str, order: usize) -> Result<()> {
    require!(order <= MOST_PIVOTED_ROWS, argument, "{order} rows exceed {MOST_PIVOTED_ROWS}");
    Ok(())
}

/// The matrix of so many `rows` whose diagonals an array holds, with the main one in row `main`.
/// Diagonals that lie wholly outside the matrix are left out.
pub(super) fn band_output(array: AnyMut, rows: usize, main: usize) -> Result<Output> {
    let below = (array.rows() - 1 - main).min(rows.saturating_sub(1));
    let (above, cols) = (main.min(array.cols().saturating_sub(1)), array.cols());
    let used = array.block(main - above..main + below + 1, 0..cols)?;
    Ok(used.band_matrix(rows, below, above).output())
}

/// A triangular factor in band storage.
#[derive(Clone, Copy)]
pub(super) struct BandTriangle<'a> {
    /// The diagonals. The main one is the first row of a lower triangle, and the last of an upper.
    array: AnyRef<'a>,
    uplo: Uplo,
    is_unit: bool,
    pivots: Option<AnyRef<'a>>,
}

impl<'a> BandTriangle<'a> {
    pub fn new(array: AnyRef<'a>, uplo: Uplo) -> Self {
        Self { array, uplo, is_unit: false, pivots: None }
    }

    /// A unit lower triangle, with the interchanges of LU if it has any.
    pub fn unit_lower(array: AnyRef<'a>, pivots: Option<AnyRef<'a>>) -> Self {
        Self { array, uplo: Uplo::Lower, is_unit: true, pivots }
    }

    /// Overwrites `B` with the solution for the triangle, its transpose or its adjoint.
    pub fn solve(self, queue: &Queue, transpose: Transpose, b: AnyMut) -> Result<()> {
        let (array, mut b) = match self.uplo {
            Uplo::Lower => (self.array, b),
            Uplo::Upper => (self.array.reversed(), b.reverse_rows()),
        };
        let l = array.top(array.rows().min(b.rows().max(1)))?;
        if self.is_unit && l.rows() == 1 {
            return Ok(());
        }
        queue.launch(BandSubstitute {
            l: if transpose == Transpose::Adjoint { l.conjugate() } else { l }.operand(),
            is_unit: self.is_unit,
            is_transposed: transpose != Transpose::No,
            pivots: self.pivots.map(|pivots| pivots.operand()),
            b: b.output(),
        })
    }
}
