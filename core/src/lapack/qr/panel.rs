//! The QR factorization of a panel: by halving its columns, and by a tree over its rows.
//!
//! While a panel is in use, its `R` is kept apart and the matrix holds `V` in full, with its ones
//! and zeros. Every product with it is then one gemm, and needs no copy.

use super::block::Block;
use super::from;
use crate::blas::{axpy, copy, copy_triangle, fill, gemm};
use crate::lapack::hybrid::moved;
use crate::lapack::parts::Parts;
use crate::op::Geqrf;
use crate::tuning::{Blocking, SMALLEST_HEIGHT, SMALLEST_SPLIT, Shape, driver_param};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result};

/// The `R` and `T` of a panel.
pub(in crate::lapack) struct Panel<T: Field> {
    r: Matrix<T>,
    t: Matrix<T>,
}

impl<T: Field> Panel<T> {
    pub fn new(queue: &Queue, width: usize, count: usize) -> Result<Self> {
        let square = || Matrix::scratch(queue, width, width, count);
        Ok(Self { r: square()?, t: square()? })
    }

    pub fn width(&self) -> usize {
        self.r.cols()
    }

    /// Factors `a`, which has its width and no fewer rows, and leaves `V` there. `T` is whole only
    /// if the panel is `applied` to other columns.
    pub fn factor(
        &mut self,
        queue: &Queue,
        a: MatMut<T>,
        tau: MatMut<T>,
        applied: bool,
    ) -> Result<()> {
        if a.layout().is_empty() {
            return Ok(());
        }
        fill(queue, T::ZERO, self.t.view_mut())?;
        Strip { a, tau, r: self.r.view_mut(), t: self.t.view_mut() }.factor(queue, applied)
    }

    /// [`factor`](Self::factor), on the host if the queue has one.
    pub fn factor_anywhere(
        &mut self,
        queue: &Queue,
        mut a: MatMut<T>,
        mut tau: MatMut<T>,
        applied: bool,
    ) -> Result<()> {
        let on_host = |host: &Queue| {
            let (mut panel, mut v) =
                (Self::new(host, self.width(), 1)?, moved(queue, a.rb(), host)?);
            let mut factors = Matrix::scratch(host, self.width(), 1, 1)?;
            panel.factor(host, v.view_mut(), factors.view_mut(), applied)?;
            let back =
                |from: &Matrix<T>, to| copy(queue, moved(host, from.view(), queue)?.view(), to);
            back(&panel.r, self.r.view_mut())?;
            back(&panel.t, self.t.view_mut())?;
            back(&factors, tau.rb_mut())?;
            back(&v, a.rb_mut())
        };
        if queue.on_host(on_host)? { Ok(()) } else { self.factor(queue, a, tau, applied) }
    }

    pub fn t(&self) -> MatRef<'_, T> {
        self.t.view()
    }

    pub fn block<'a>(&'a self, v: MatRef<'a, T>) -> Result<Block<'a, T>> {
        Block::new(v, self.t.view())
    }

    /// Puts `R` in its place above the vectors.
    pub fn restore(&self, queue: &Queue, v: MatMut<T>) -> Result<()> {
        copy_triangle(queue, self.r.view(), v.split_rows(self.width())?.0.upper())
    }
}

/// Some columns of a panel, from its first row down, and the outputs that [`Geqrf`] names.
struct Strip<'a, T> {
    a: MatMut<'a, T>,
    tau: MatMut<'a, T>,
    r: MatMut<'a, T>,
    t: MatMut<'a, T>,
}

impl<T: Field> Strip<'_, T> {
    /// The number of rows above the diagonal block.
    fn first(&self) -> usize {
        self.r.rows() - self.r.cols()
    }

    fn op(&self, source: Option<MatRef<T>>) -> Geqrf {
        Geqrf {
            a: self.a.operand(),
            source: source.map(|source| source.operand()),
            tau: self.tau.operand(),
            fused: false,
            first: self.first(),
            apart: Some([self.r.operand(), self.t.operand()]),
        }
    }

    fn factor(self, queue: &Queue, applied: bool) -> Result<()> {
        let (m, n) = (self.a.rows() - self.first(), self.a.cols());
        let shape = Shape::new(m, n, n, self.a.count());
        let blocking = Blocking::of::<T>(queue, "geqrf", shape);
        if n > blocking.leaf {
            return self.halve(queue, blocking.half(n), applied);
        }
        let param = |name| driver_param(queue, "geqrf", T::PRECISION, shape, name);
        let part = param("part").unwrap_or(usize::MAX).min((m - n) / 2).max(2 * n);
        if m >= n + part && param("tallest").is_some_and(|tallest| m > tallest) {
            return self.by_tree(queue, part, applied);
        }
        let (narrow, short) = (n <= SMALLEST_SPLIT, m - n <= SMALLEST_HEIGHT);
        match queue.offer(self.op(None), narrow && short)? {
            true => Ok(()),
            false if narrow => self.by_tree(queue, part, applied),
            false => self.halve(queue, blocking.half(n), applied),
        }
    }

    fn halve(self, queue: &Queue, half: usize, applied: bool) -> Result<()> {
        let (first, width) = (self.first(), self.a.cols());
        let ((mut a1, mut a2), (tau1, tau2)) =
            (self.a.split_cols(half)?, self.tau.split_rows(half)?);
        let (r1, r2) = self.r.split_cols(half)?;
        let (mut t11, mut t12, _, mut t22) = self.t.split_at(half, half)?;
        let r1 = r1.split_rows(first + half)?.0;
        Strip { a: a1.rb_mut(), tau: tau1, r: r1, t: t11.rb_mut() }.factor(queue, true)?;
        let left = Block::new(from(a1.rb(), first, 0)?, t11.rb())?;
        left.apply(queue, true, from(a2.rb_mut(), first, 0)?)?;
        Strip { a: a2.rb_mut(), tau: tau2, r: r2, t: t22.rb_mut() }.factor(queue, applied)?;
        if !applied {
            return Ok(());
        }
        // T12 = −T11 (V1ᴴ V2) T22
        let (v1, v2) = (from(a1.rb(), first + half, 0)?, from(a2.rb(), first + half, 0)?);
        let mut product = Matrix::scratch(queue, half, width - half, v1.count())?;
        gemm(queue, T::ONE, v1.adjoint(), v2, T::ZERO, t12.rb_mut())?;
        gemm(queue, T::ONE, t11.rb(), t12.rb(), T::ZERO, product.view_mut())?;
        gemm(queue, -T::ONE, product.view(), t22.rb(), T::ZERO, t12)
    }

    /// Reduces parts of `height` rows to triangles, side by side, and factors the stack of those
    /// under the top rows, which are left whole.
    ///
    /// `A = diag(I, Q₁, Q₂, …) S`, and that factor changes no row that holds the head of a vector.
    /// So the stack `S` has the `R`, `τ` and `T` of `A` itself, and its vectors become those of `A`
    /// when they are multiplied by that factor. Nothing is inverted or solved for.
    fn by_tree(self, queue: &Queue, height: usize, applied: bool) -> Result<()> {
        let (n, count) = (self.a.cols(), self.a.count());
        let parts = Parts { parts: (self.a.rows() - self.r.rows()) / height, members: count };
        let top = self.a.rows() - parts.parts * height;
        let (upper, mut lower) = self.a.split_rows(top)?;
        let stacked = |rows, cols| Matrix::scratch(queue, parts.parts * rows, cols, count);
        let (mut v, mut t, mut tau) = (stacked(height, n)?, stacked(n, n)?, stacked(n, 1)?);
        let mut stack = Matrix::scratch(queue, top + parts.parts * n, n, count)?;

        let (stack_top, mut triangles) = stack.view_mut().split_rows(top)?;
        copy(queue, upper.rb(), stack_top)?;
        for index in parts.batches() {
            let (a, r) = (parts.cut(v.view_mut(), index)?, parts.cut(triangles.rb_mut(), index)?);
            let (tau, t) = (parts.cut(tau.view_mut(), index)?, parts.cut(t.view_mut(), index)?);
            Strip { a, tau, r, t }.factor_from(queue, parts.cut(lower.rb(), index)?)?;
        }
        Strip { a: stack.view_mut(), ..self }.factor(queue, applied)?;

        let (stack_top, tails) = stack.view().split_rows(top)?;
        copy(queue, stack_top, upper)?;
        for index in parts.batches() {
            // Q [Z; 0] = [Z; 0] − V (T V1ᴴ Z)
            let [v, t, z] = [v.view(), t.view(), tails].map(|view| parts.cut(view, index));
            let (v, t, z, mut a) = (v?, t?, z?, parts.cut(lower.rb_mut(), index)?);
            let (mut w, mut tw) =
                (Matrix::scratch_like(queue, t)?, Matrix::scratch_like(queue, t)?);
            gemm(queue, T::ONE, v.split_rows(n)?.0.adjoint(), z, T::ZERO, w.view_mut())?;
            gemm(queue, T::ONE, t, w.view(), T::ZERO, tw.view_mut())?;
            gemm(queue, -T::ONE, v, tw.view(), T::ZERO, a.rb_mut())?;
            axpy(queue, T::ONE, z, a.split_rows(n)?.0)?;
        }
        Ok(())
    }

    /// Factors a matrix that lies elsewhere, into outputs that hold anything.
    fn factor_from(mut self, queue: &Queue, source: MatRef<T>) -> Result<()> {
        if queue.offer(self.op(Some(source)), false)? {
            return Ok(());
        }
        copy(queue, source, self.a.rb_mut())?;
        fill(queue, T::ZERO, self.r.rb_mut())?;
        fill(queue, T::ZERO, self.t.rb_mut())?;
        self.factor(queue, true)
    }
}
