//! Several reflectors as one: `H₁ ⋯ Hₖ = I − V T Vᴴ`.

use crate::blas::{Side, copy, dgmm_in_place, fill, gemm, trsm};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result};

/// A block reflector. `V` is in two parts, so that only its triangle need be written out.
#[derive(Clone, Copy)]
pub(in crate::lapack) struct Block<'a, T> {
    head: MatRef<'a, T>,
    tail: MatRef<'a, T>,
    t: MatRef<'a, T>,
}

impl<'a, T: Field> Block<'a, T> {
    /// From `V` and `T`, both with their zeros.
    pub fn new(v: MatRef<'a, T>, t: MatRef<'a, T>) -> Result<Self> {
        let (head, tail) = v.split_rows(v.rows())?;
        Ok(Self { head, tail, t })
    }

    /// `C = Q C`, or `C = Qᴴ C`.
    pub fn apply(self, queue: &Queue, adjoint: bool, c: MatMut<T>) -> Result<()> {
        if c.layout().is_empty() {
            return Ok(());
        }
        let scratch = || Matrix::scratch(queue, self.t.rows(), c.cols(), c.count());
        let (mut w, mut tw) = (scratch()?, scratch()?);
        let (upper, lower) = c.split_rows(self.head.rows())?;
        // W = Vᴴ C
        gemm(queue, T::ONE, self.head.adjoint(), upper.rb(), T::ZERO, w.view_mut())?;
        gemm(queue, T::ONE, self.tail.adjoint(), lower.rb(), T::ONE, w.view_mut())?;
        // C -= V (T W), or V (Tᴴ W)
        let t = if adjoint { self.t.adjoint() } else { self.t };
        gemm(queue, T::ONE, t, w.view(), T::ZERO, tw.view_mut())?;
        gemm(queue, -T::ONE, self.head, tw.view(), T::ONE, upper)?;
        gemm(queue, -T::ONE, self.tail, tw.view(), T::ONE, lower)
    }
}

/// Forms `T` from `Vᴴ V`, which it overwrites.
pub fn triangular_factor<T: Field>(
    queue: &Queue,
    mut products: MatMut<T>,
    tau: MatRef<T>,
    mut t: MatMut<T>,
) -> Result<()> {
    // T⁻¹ = D⁻¹ + U, where D = diag(τ) and U is Vᴴ V above its diagonal. D may have zeros, so
    // this solves (I + D U) T = D.
    dgmm_in_place(queue, Side::Left, tau, products.rb_mut())?;
    fill(queue, T::ZERO, t.rb_mut())?;
    copy(queue, tau, t.rb_mut().diagonal())?;
    trsm(queue, Side::Left, T::ONE, products.rb().upper().unit(), t)
}

/// What makes a [`Block`] of reflectors in LAPACK's storage.
pub(super) struct Gathered<T: Field> {
    head: Matrix<T>,
    t: Matrix<T>,
}

impl<T: Field> Gathered<T> {
    /// Writes out the first `rows` rows of the vectors under the diagonal of `v`, and forms `T`.
    pub fn new(queue: &Queue, v: MatRef<T>, tau: MatRef<T>, rows: usize) -> Result<Self> {
        let (k, count) = (v.cols(), v.count().max(tau.count()));
        let (stored, tail) = v.split_rows(rows)?;
        let mut head = Matrix::scratch_like(queue, stored)?;
        let (mut t, mut products) =
            (Matrix::scratch(queue, k, k, count)?, Matrix::scratch(queue, k, k, count)?);
        copy(queue, stored.lower().unit(), head.view_mut())?;
        gemm(queue, T::ONE, head.view().adjoint(), head.view(), T::ZERO, products.view_mut())?;
        gemm(queue, T::ONE, tail.adjoint(), tail, T::ONE, products.view_mut())?;
        triangular_factor(queue, products.view_mut(), tau, t.view_mut())?;
        Ok(Self { head, t })
    }

    /// The block, if all rows were written out.
    pub fn whole(&self) -> Result<Block<'_, T>> {
        Block::new(self.head.view(), self.t.view())
    }

    /// The block, with its other rows from the `v` that it was made of.
    pub fn over<'a>(&'a self, v: MatRef<'a, T>) -> Result<Block<'a, T>> {
        Ok(Block { tail: v.split_rows(self.head.rows())?.1, ..self.whole()? })
    }
}
