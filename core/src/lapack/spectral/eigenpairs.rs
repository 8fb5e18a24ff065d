//! Which eigenvalues and eigenvectors are wanted, and where they go.

use super::conquer;
use crate::error::require;
use crate::lapack::fused::Spectral;
use crate::lapack::indices::Indices;
use crate::lapack::{Counts, Stages, Status};
use crate::op::{Gather, Operand, Spectrum, SpectrumStep};
use crate::{Field, MatMut, Matrix, Queue, Result};

/// The outputs of an eigensolver: by default, all values and no vectors.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Eigenpairs, Status}};
/// # let queue = Queue::open("cpu")?;
/// let a = Matrix::from_column_major(&queue, 2, 2, &[7.0, 0.0, 0.0, 5.0])?;
/// let (mut w, mut z) = (Matrix::zeros(&queue, 1, 1)?, Matrix::zeros(&queue, 2, 1)?);
/// let largest = Eigenpairs::values(w.view_mut()).with_vectors(z.view_mut()).starting_at(1);
/// lapack::heevd(&queue, a.view().lower(), largest, &mut Status::new(&queue, 1)?)?;
/// assert_eq!((w.to_column_major()?, z.to_column_major()?), (vec![7.0], vec![1.0, 0.0]));
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Eigenpairs<'a, T: Field> {
    pub(super) values: MatMut<'a, T::Real>,
    pub(super) vectors: Option<MatMut<'a, T>>,
    subset: Subset<'a>,
    pub(super) stages: Option<Stages>,
}

#[derive(Debug)]
enum Subset<'a> {
    All,
    From(usize),
    Within([f64; 2], &'a mut Counts),
}

impl<'a, T: Field> Eigenpairs<'a, T> {
    /// The eigenvalues go to a column, in ascending order.
    pub fn values(values: MatMut<'a, T::Real>) -> Self {
        Self { values, vectors: None, subset: Subset::All, stages: None }
    }

    /// Each value's vector goes to a column of `vectors`.
    pub fn with_vectors(self, vectors: MatMut<'a, T>) -> Self {
        Self { vectors: Some(vectors), ..self }
    }

    /// Takes as many values as there is room for, from this index on. The smallest has index 0.
    pub fn starting_at(self, index: usize) -> Self {
        Self { subset: Subset::From(index), ..self }
    }

    /// Takes the values above `low` and up to `high`, as far as there is room. `found` gets their number for
    /// each member, which may be more. Any room that is left gets unspecified values.
    pub fn within(self, low: T::Real, high: T::Real, found: &'a mut Counts) -> Self {
        Self { subset: Subset::Within([low.into(), high.into()], found), ..self }
    }

    /// Overrules the tuning's choice.
    pub fn with_stages(self, stages: Stages) -> Self {
        Self { stages: Some(stages), ..self }
    }

    pub(super) fn count(&self) -> usize {
        self.values.count()
    }

    /// Checks them for a matrix of an order, and then clears the status.
    pub(in crate::lapack) fn begin(
        &self,
        queue: &Queue,
        order: usize,
        status: &mut Status,
    ) -> Result<Operand> {
        let (len, count) = (self.values.rows(), self.count());
        let rows = if let Subset::All = self.subset { order } else { len };
        self.values.check_size("values", queue, rows, 1)?;
        self.vectors
            .iter()
            .try_for_each(|z| z.output("vectors", queue, [order, len, count]).map(drop))?;
        status.check_output(queue, count)?;
        match self.subset {
            Subset::All => {}
            Subset::From(first) => {
                let fits = first.checked_add(len).is_some_and(|end| end <= order);
                require!(
                    fits,
                    "values",
                    "there are {order} eigenvalues, not {len} from index {first} on"
                );
            }
            Subset::Within([low, high], ref found) => {
                let is_ordered = low < high;
                require!(is_ordered, "low", "it is {low}, which is not below {high}");
                found.check_output("found", queue, count)?;
                found.clear(queue)?;
            }
        }
        status.begin(queue, count, crate::lapack::status::indefinite).map(|()| status.operand())
    }

    /// Them as the fused ops take them, unless they ask for what those lack.
    pub(super) fn fused(&self, status: &Operand) -> Option<Spectral> {
        let first = match (&self.subset, self.stages) {
            (Subset::All, None) => 0,
            (&Subset::From(first), None) => first,
            _ => return None,
        };
        let vectors = [self.vectors.as_ref().map(MatMut::operand), None];
        Some(Spectral { first, values: self.values.operand(), vectors, status: status.clone() })
    }

    /// Fills them in for a tridiagonal matrix, whose values `unscale` makes the caller's.
    pub(in crate::lapack) fn solve(
        &mut self,
        queue: &Queue,
        diagonals: Matrix<T::Real>,
        unscale: &dyn Fn(MatMut<T::Real>) -> Result<()>,
        status: &Operand,
    ) -> Result<()> {
        let (n, len, count) = (diagonals.rows(), self.values.rows(), self.count());
        let solve = |first, mut values: MatMut<T::Real>, vectors: Option<MatMut<T>>| {
            conquer::solve(
                queue,
                (diagonals, false),
                first,
                values.rb_mut(),
                [vectors, None],
                status,
            )?;
            unscale(values)
        };
        let (values, vectors) = (self.values.rb_mut(), self.vectors.as_mut().map(MatMut::rb_mut));
        let (bounds, found) = match &self.subset {
            Subset::All => return solve(0, values, vectors),
            Subset::From(first) => return solve(*first, values, vectors),
            Subset::Within(bounds, found) => (*bounds, found),
        };
        // The indices are known only on the device, so all are found and some are then picked.
        let mut w = Matrix::scratch(queue, n, 1, count)?;
        let mut z = vectors.as_ref().map(|_| Matrix::scratch(queue, n, n, count)).transpose()?;
        solve(0, w.view_mut(), z.as_mut().map(Matrix::view_mut))?;
        let positions = Indices::scratch(queue, 2 * len.max(1), count)?;
        let rows = positions.as_positions();
        let (step, all) = (SpectrumStep::Select(bounds), w.view().operand());
        queue.launch(Spectrum {
            step,
            values: all.clone(),
            out: rows.clone(),
            index: found.operand(),
        })?;
        let pick = |from, to| queue.launch(Gather { from, rows: rows.clone(), to, scatter: false });
        pick(all, values.operand())?;
        let both = z.iter().zip(vectors);
        both.into_iter()
            .try_for_each(|(z, to)| pick(z.view().transpose().operand(), to.transpose().operand()))
    }
}
