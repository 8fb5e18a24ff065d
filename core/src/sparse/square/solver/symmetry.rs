//! Whether sparse matrices are exactly Hermitian, on the host and on a device.

use crate::base::{Field, Result, Scalar, host};
use crate::dense::solver::system::copy_with_rows;
use crate::routines::blas1::driver::axpy;
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::read_column_norms;
use crate::routines::elementwise::driver::{Selection, gather_rows};
use crate::runtime::{AnyRef, ONE, Queue};
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::pattern::Lists;
use crate::sparse::square::op::Factorization;

/// For each entry of a square pattern, the place of its mirror image among the values, or else the
/// number of entries.
fn mirror_places(pattern: &Lists) -> Result<impl Iterator<Item = usize>> {
    // Columns are taken in turn, so the mirror images in each other column are met in order.
    let mut next = host::collect(pattern.starts.iter().copied())?;
    Ok(pattern.pairs().map(move |(j, i)| {
        let rest = &pattern.indices[next[i]..pattern.starts[i + 1]];
        let skipped = rest.iter().take_while(|&&row| row < j).count();
        next[i] += skipped;
        if rest.get(skipped) == Some(&j) { next[i] } else { pattern.indices.len() }
    }))
}

impl<T: Field> SparseMatrix<T> {
    /// The row and column of the first entry that is not the conjugate of its mirror image, or
    /// `None` if the matrix is exactly Hermitian.
    ///
    /// # Errors
    /// `InvalidArgument` if the matrix is not square.
    pub fn asymmetry(&self) -> Result<Option<(usize, usize)>> {
        let (rows, cols) = (self.rows(), self.cols());
        require!(rows == cols, "a", "it is {rows} × {cols}, not square");
        let images = mirror_places(&self.pattern)?
            .map(|place| self.values().get(place).map_or(T::ZERO, |x| x.conjugate()));
        let mut pairs = self.triplets().zip(images);
        Ok(pairs.find(|(entry, image)| entry.2 != *image).map(|((i, j, _), _)| (i, j)))
    }
}

/// The factorizations that may serve a matrix, from the fastest to the surest.
pub(super) fn suitable_kinds<T: Field>(a: &SparseMatrix<T>) -> Result<&'static [Factorization]> {
    const ALL: &[Factorization] = &[Factorization::Cholesky, Factorization::Ldl, Factorization::Lu];
    if a.asymmetry()?.is_some() {
        return Ok(&ALL[2..]);
    }
    let positive = a.triplets().filter(|&(i, j, x)| i == j && x.real() > T::Real::ZERO);
    Ok(if positive.count() == a.rows() { ALL } else { &ALL[1..] })
}

/// The [`mirror_places`] of a pattern, on a device.
pub(super) struct Mirror(Selection);

impl Mirror {
    pub fn new(queue: &Queue, pattern: &Lists) -> Result<Self> {
        let places = host::collect(mirror_places(pattern)?)?;
        Selection::new(queue, places.len(), 1, &places).map(Self)
    }

    /// Whether each member is finite, but not Hermitian. It waits for the queue.
    pub fn are_unsymmetric(&self, queue: &Queue, values: AnyRef) -> Result<Vec<bool>> {
        if values.is_empty() {
            return host::filled(false, values.count());
        }
        // An entry with no mirror image is compared with the zero that follows the values.
        let conjugates = copy_with_rows(queue, values.conjugate(), values.rows() + 1)?;
        let mut differences =
            queue.scratch(values.precision(), values.rows(), 1, values.count())?;
        gather_rows(queue, conjugates.view(), &self.0, differences.view_mut())?;
        axpy(queue, -ONE, values, differences.view_mut())?;
        let sizes = read_column_norms(queue, Reduction::MaxOfParts, values)?;
        let differences = read_column_norms(queue, Reduction::MaxOfParts, differences.view())?;
        let pairs = sizes.into_iter().zip(differences);
        host::collect(pairs.map(|(size, difference)| size.is_finite() && difference != 0.0))
    }
}
