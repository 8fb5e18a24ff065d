//! Which singular vectors are wanted, and where they and the values go.

use crate::error::require;
use crate::lapack::status::singular;
use crate::lapack::{Stages, Status};
use crate::op::Operand;
use crate::{Field, MatMut, Queue, Result};

/// The outputs of `A = U Σ Vᴴ` for an `m × n` matrix, where `k = min(m, n)`: by default, only the values.
#[derive(Debug)]
#[must_use]
pub struct Triplets<'a, T: Field> {
    pub(super) values: MatMut<'a, T::Real>,
    pub(super) left: Option<MatMut<'a, T>>,
    /// The transpose of `Vᴴ`.
    pub(super) right: Option<MatMut<'a, T>>,
    pub(super) stages: Option<Stages>,
}

impl<'a, T: Field> Triplets<'a, T> {
    /// The `k` singular values go to a column, in descending order.
    pub fn values(values: MatMut<'a, T::Real>) -> Self {
        Self { values, left: None, right: None, stages: None }
    }

    /// `U` goes to `u`, which has `m` rows, and `k` columns or all `m`.
    pub fn with_left(self, u: MatMut<'a, T>) -> Self {
        Self { left: Some(u), ..self }
    }

    /// `Vᴴ` goes to `vt`, which has `n` columns, and `k` rows or all `n`.
    pub fn with_right(self, vt: MatMut<'a, T>) -> Self {
        Self { right: Some(vt.transpose()), ..self }
    }

    /// Overrules the tuning's choice.
    pub fn with_stages(self, stages: Stages) -> Self {
        Self { stages: Some(stages), ..self }
    }

    /// Those of `Aᵀ`.
    pub(super) fn transpose(self) -> Self {
        Self { left: self.right, right: self.left, ..self }
    }

    /// Checks them for a matrix of a size, and then clears the status.
    pub(super) fn begin(
        &self,
        queue: &Queue,
        [m, n]: [usize; 2],
        status: &mut Status,
    ) -> Result<Operand> {
        let (k, count) = (m.min(n), self.values.count());
        self.values.check_size("values", queue, k, 1)?;
        for (name, vectors, order) in [("u", &self.left, m), ("vt", &self.right, n)] {
            let Some(vectors) = vectors else { continue };
            let (len, own) = (vectors.rows(), vectors.cols());
            let fits = len == order && (own == k || own == order);
            require!(
                fits,
                name,
                "it has {own} vectors of length {len}, not {k} or {order} of length {order}"
            );
            vectors.output(name, queue, [len, own, count])?;
        }
        status.begin(queue, count, singular).map(|()| status.operand())
    }
}
