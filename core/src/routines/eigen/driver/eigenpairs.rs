//! Which eigenvalues and eigenvectors are wanted, and where they go.

use std::marker::PhantomData;

use crate::base::{Field, Result};
use crate::routines::elementwise::op::Gather;
use crate::routines::factorization::driver::{Counts, PivotFailure, Status};
use crate::routines::reduction::driver::Stages;
use crate::routines::tridiagonal::driver::{FusedOutputs, TwoDiagonals, ValuesAndVectors};
use crate::routines::tridiagonal::op::{ScaleAndSelect, ScaleAndSelectStep};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, MatMut, Queue};

/// Which eigenvalues and eigenvectors are wanted, and where they go. By default all values are, and
/// no vectors.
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
pub struct Eigenpairs<'a, T: Field>(AnyEigenpairs<'a>, PhantomData<T>);

impl<'a, T: Field> Eigenpairs<'a, T> {
    /// Asks for the eigenvalues, which go to the column `values` in ascending order.
    pub fn values(values: MatMut<'a, T::Real>) -> Self {
        Self(AnyEigenpairs::all(values.untyped(), None), PhantomData)
    }

    /// Asks for each value's vector too, which goes to a column of `vectors`.
    pub fn with_vectors(mut self, vectors: MatMut<'a, T>) -> Self {
        self.0.vectors = Some(vectors.untyped());
        self
    }

    /// Asks for only as many values as the output has rows, from this index on. The smallest value
    /// has index 0.
    pub fn starting_at(mut self, index: usize) -> Self {
        self.0.subset = Subset::From(index);
        self
    }

    /// Asks for only the values above `low` and up to `high`, as far as the output has rows.
    /// `found` gets their number for each member, which may be more. Any rows that are left get
    /// unspecified values.
    pub fn within(mut self, low: T::Real, high: T::Real, found: &'a mut Counts) -> Self {
        self.0.subset = Subset::Within { low: low.into(), high: high.into(), found };
        self
    }

    /// Overrules the tuning's choice of one or two stages of reduction.
    pub fn with_stages(mut self, stages: Stages) -> Self {
        self.0.stages = Some(stages);
        self
    }

    /// Drops the scalar's type.
    pub(crate) fn untyped(self) -> AnyEigenpairs<'a> {
        self.0
    }
}

/// [`Eigenpairs`] as drivers take them.
#[derive(Debug)]
pub(crate) struct AnyEigenpairs<'a> {
    values: AnyMut<'a>,
    pub(super) vectors: Option<AnyMut<'a>>,
    subset: Subset<'a>,
    pub(super) stages: Option<Stages>,
}

/// Which of the ascending eigenvalues are wanted.
#[derive(Debug)]
enum Subset<'a> {
    All,
    From(usize),
    Within { low: f64, high: f64, found: &'a mut Counts },
}

impl<'a> AnyEigenpairs<'a> {
    /// Asks for all eigenvalues, and for their vectors if those have an output.
    pub fn all(values: AnyMut<'a>, vectors: Option<AnyMut<'a>>) -> Self {
        Self { values, vectors, subset: Subset::All, stages: None }
    }

    /// The number of members.
    pub(super) fn count(&self) -> usize {
        self.values.count()
    }

    /// Checks the outputs for matrices of an order. Then it clears the status, and gives its view.
    pub(super) fn begin<'s>(
        &mut self,
        queue: &Queue,
        order: usize,
        status: &'s mut Status,
    ) -> Result<AnyMut<'s>> {
        let (len, count) = (self.values.rows(), self.count());
        let rows = if let Subset::All = self.subset { order } else { len };
        self.values.check_size("values", queue, rows, 1)?;
        if let Some(vectors) = &self.vectors {
            vectors.check_output("vectors", queue, order, len, count)?;
        }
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
            Subset::Within { low, high, ref mut found } => {
                let is_ordered = low < high;
                require!(is_ordered, "low", "it is {low}, which is not below {high}");
                found.check_output("found", queue, count)?;
                found.clear(queue)?;
            }
        }
        status.begin(queue, count, PivotFailure::NotPositiveDefinite)
    }

    /// The outputs as the fused ops take them, unless they ask for a range of values or for certain
    /// stages, which those ops lack.
    pub(super) fn for_fused_ops(&mut self, mut status: AnyMut) -> Option<FusedOutputs> {
        let first = match (&self.subset, self.stages) {
            (Subset::All, None) => 0,
            (&Subset::From(first), None) => first,
            _ => return None,
        };
        let right = self.vectors.as_mut().map(AnyMut::output);
        Some(FusedOutputs {
            first,
            values: self.values.output(),
            right,
            left: None,
            status: status.output(),
        })
    }

    /// Fills the outputs in for the tridiagonal matrix with these two diagonals. `unscale` makes
    /// its values those of the caller's matrix.
    pub(super) fn solve_tridiagonal(
        &mut self,
        queue: &Queue,
        columns: AnyMatrix,
        unscale: &dyn Fn(AnyMut) -> Result<()>,
        status: AnyMut,
    ) -> Result<()> {
        let (n, len, count) = (columns.rows(), self.values.rows(), self.count());
        let solve = |first, mut values: AnyMut, mut vectors: Option<AnyMut>| {
            let out = ValuesAndVectors {
                first,
                values: values.rb_mut(),
                right: vectors.as_mut().map(AnyMut::rb_mut),
                left: None,
            };
            TwoDiagonals { columns, is_bidiagonal: false }.solve(queue, out, status)?;
            unscale(values)
        };
        let (values, vectors) = (self.values.rb_mut(), self.vectors.as_mut().map(AnyMut::rb_mut));
        let (bounds, found) = match &mut self.subset {
            Subset::All => return solve(0, values, vectors),
            Subset::From(first) => return solve(*first, values, vectors),
            Subset::Within { low, high, found } => ([*low, *high], found),
        };
        // The indices of the range are known only on the device, so all pairs are found and some
        // are then picked.
        let mut all_values = queue.scratch(values.precision(), n, 1, count)?;
        let mut all_vectors =
            vectors.as_ref().map(|z| queue.scratch(z.precision(), n, n, count)).transpose()?;
        solve(0, all_values.view_mut(), all_vectors.as_mut().map(AnyMatrix::view_mut))?;
        let mut positions = queue.position_scratch(len.max(1), count)?;
        queue.launch(ScaleAndSelect {
            step: ScaleAndSelectStep::Select(bounds),
            values: all_values.view().operand(),
            out: positions.view_mut().output(),
            index: found.output(),
        })?;
        let pick_rows = |from: AnyRef, mut to: AnyMut| {
            queue.launch(Gather {
                from: from.operand(),
                rows: positions.view().operand(),
                to: to.output(),
                scatter: false,
            })
        };
        pick_rows(all_values.view(), values)?;
        all_vectors
            .as_ref()
            .zip(vectors)
            .map_or(Ok(()), |(from, to)| pick_rows(from.view().transpose(), to.transpose()))
    }
}
