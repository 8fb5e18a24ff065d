//! Which singular vectors are wanted, and where they and the values go.

use std::marker::PhantomData;

use crate::base::{Field, Result};
use crate::routines::factorization::driver::{PivotFailure, Status};
use crate::routines::reduction::driver::Stages;
use crate::runtime::{AnyMut, MatMut, Queue};

/// Which parts of the SVD `A = U Σ Vᴴ` are wanted, and where they go. By default only the values
/// are. Here `A` is `m × n`, and `k = min(m, n)`.
#[derive(Debug)]
#[must_use]
pub struct Triplets<'a, T: Field>(AnyTriplets<'a>, PhantomData<T>);

impl<'a, T: Field> Triplets<'a, T> {
    /// Asks for the `k` singular values, which go to the column `values` in descending order.
    pub fn values(values: MatMut<'a, T::Real>) -> Self {
        Self(AnyTriplets::new(values.untyped(), None, None), PhantomData)
    }

    /// Asks for `U` too, which goes to `u`. That has `m` rows, and `k` columns or all `m`.
    pub fn with_left(mut self, u: MatMut<'a, T>) -> Self {
        self.0.left = Some(u.untyped());
        self
    }

    /// Asks for `Vᴴ` too, which goes to `vt`. That has `n` columns, and `k` rows or all `n`.
    pub fn with_right(mut self, vt: MatMut<'a, T>) -> Self {
        self.0.right = Some(vt.untyped().transpose());
        self
    }

    /// Overrules the tuning's choice of one or two stages of reduction.
    pub fn with_stages(mut self, stages: Stages) -> Self {
        self.0.stages = Some(stages);
        self
    }

    /// Drops the scalar's type.
    pub(crate) fn untyped(self) -> AnyTriplets<'a> {
        self.0
    }
}

/// [`Triplets`] as drivers take them.
#[derive(Debug)]
pub(crate) struct AnyTriplets<'a> {
    pub(super) values: AnyMut<'a>,
    /// The output for `U`.
    pub(super) left: Option<AnyMut<'a>>,
    /// The transpose of the output for `Vᴴ`, so that it too has a vector in each column.
    pub(super) right: Option<AnyMut<'a>>,
    pub(super) stages: Option<Stages>,
}

impl<'a> AnyTriplets<'a> {
    /// Asks for the values, and for `U` and `Vᴴ` if they have outputs.
    pub fn new(values: AnyMut<'a>, u: Option<AnyMut<'a>>, vt: Option<AnyMut<'a>>) -> Self {
        Self { values, left: u, right: vt.map(AnyMut::transpose), stages: None }
    }

    /// The outputs with their sides exchanged, for the decomposition of `Aᵀ`.
    pub(super) fn transpose(self) -> Self {
        Self { left: self.right, right: self.left, ..self }
    }

    /// Checks the outputs for `m × n` matrices. Then it clears the status, and gives its view.
    pub(super) fn begin<'s>(
        &self,
        queue: &Queue,
        m: usize,
        n: usize,
        status: &'s mut Status,
    ) -> Result<AnyMut<'s>> {
        let (k, count) = (m.min(n), self.values.count());
        self.values.check_size("values", queue, k, 1)?;
        for (argument, vectors, order) in [("u", &self.left, m), ("vt", &self.right, n)] {
            let Some(vectors) = vectors else { continue };
            let (len, given) = (vectors.rows(), vectors.cols());
            let fits = len == order && (given == k || given == order);
            require!(
                fits,
                argument,
                "it has {given} vectors of length {len}, not {k} or {order} of length {order}"
            );
            vectors.check_output(argument, queue, len, given, count)?;
        }
        status.begin(queue, count, PivotFailure::Singular)
    }
}
