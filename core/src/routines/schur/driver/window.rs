//! A window on the diagonal of a large matrix, which the host transforms while the device updates the
//! rest by gemm.

use std::ops::Range;

use crate::base::{Field, Result, host};
use crate::routines::blas3::driver::gemm;
use crate::routines::elementwise::driver::{copy, copy_to_scratch, set_to_zero};
use crate::routines::schur::host::{Similarity, eigenvalue};
use crate::runtime::{AnyMut, AnyRef, ONE, Queue, ZERO};

/// One Hessenberg matrix `H` on the device, with the `Z` that takes its similarities.
pub(super) struct LargeForm<'a> {
    pub queue: &'a Queue,
    pub h: AnyMut<'a>,
    pub z: Option<AnyMut<'a>>,
    /// Whether all of `H` is kept up to date, and not just its active block.
    pub wants_form: bool,
}

/// The three middle diagonals of a matrix, on the host.
pub(super) struct Diagonals<T> {
    order: usize,
    /// The subdiagonal, the diagonal and the superdiagonal, each as long as the order.
    elements: Vec<T>,
}

impl<T: Field> Diagonals<T> {
    /// An element on or next to the diagonal.
    pub fn at(&self, i: usize, j: usize) -> T {
        self.elements[(j + 1 - i) * self.order + i.min(j)]
    }
}

/// Overwrites `x` with `x U`.
fn multiply_in_place(queue: &Queue, x: AnyMut, u: AnyRef) -> Result<()> {
    if x.is_empty() {
        return Ok(());
    }
    gemm(queue, ONE, copy_to_scratch(queue, x.rb().into())?.view(), u, ZERO, x)
}

impl LargeForm<'_> {
    /// The rows and columns that are kept up to date while a block is `active`.
    pub fn updated(&self, active: &Range<usize>) -> Range<usize> {
        if self.wants_form { 0..self.h.rows() } else { active.clone() }
    }

    /// Reads the diagonals of the leading block of an order, which is not 0. It waits.
    pub fn diagonals<T: Field>(&self, order: usize) -> Result<Diagonals<T>> {
        let mut all = self.queue.scratch(T::PRECISION, order, 3, 1)?;
        set_to_zero(self.queue, all.view_mut())?;
        for (col, (i, j)) in [(1, 0), (0, 0), (0, 1)].into_iter().enumerate() {
            let from = self.h.rb().block(i..order, j..order)?.diagonal();
            copy(self.queue, from, all.view_mut().block(0..from.rows(), col..col + 1)?)?;
        }
        Ok(Diagonals { order, elements: all.read(self.queue)? })
    }

    /// Writes the eigenvalues of the Schur form to a complex column. It waits.
    pub fn write_eigenvalues<T: Field>(&self, values: AnyMut) -> Result<()> {
        let n = self.h.rows();
        let diagonals = self.diagonals::<T>(n)?;
        let mut found = self.queue.scratch(values.precision(), n, 1, 1)?;
        let value = |i| eigenvalue(|i, j| diagonals.at(i, j), n, i);
        found.write(self.queue, &host::collect((0..n).map(value))?)?;
        copy(self.queue, found.view(), values)
    }

    /// Lets the host transform some `rows` and columns of the `active` block. If `work` returns true, the
    /// result is written back, and the rest of `H` and `Z` take the same similarity. It waits.
    pub fn on_host<T: Field>(
        &mut self,
        rows: Range<usize>,
        active: &Range<usize>,
        work: impl FnOnce(&mut Similarity<T>) -> bool,
    ) -> Result<()> {
        let (queue, order) = (self.queue, rows.len());
        let leading = Similarity::<T>::leading_for(order);
        let mut both = queue.scratch(T::PRECISION, leading, 2 * order, 1)?;
        let window = self.h.rb_mut().block(rows.clone(), rows.clone())?;
        set_to_zero(queue, both.view_mut().below(order)?)?;
        copy(queue, window.rb(), both.view_mut().leading(order, order))?;
        let mut elements = both.read_first::<T>(queue, leading * order)?;
        host::reserve(&mut elements, leading * order)?;
        elements.resize(2 * leading * order, T::ZERO);
        let mut similarity = Similarity::new(order, &mut elements);
        similarity.reset_vectors();
        if !work(&mut similarity) {
            return Ok(());
        }
        both.write(queue, &elements)?;
        let (h, u) = both.view().top(order)?.split_cols(order)?;
        copy(queue, h, window)?;
        self.multiply_beside(rows, active, u)
    }

    /// Applies `U`, the similarity of a window, to the rest of `H` and to `Z`. The active block gets the
    /// same calls whatever else is updated, so the eigenvalues have the same bits.
    pub fn multiply_beside(
        &mut self,
        rows: Range<usize>,
        active: &Range<usize>,
        u: AnyRef,
    ) -> Result<()> {
        let (queue, updated) = (self.queue, self.updated(active));
        for above in [updated.start..active.start, active.start..rows.start] {
            multiply_in_place(queue, self.h.rb_mut().block(above, rows.clone())?, u)?;
        }
        for beside in [rows.end..active.end, active.end..updated.end] {
            let x = self.h.rb_mut().block(rows.clone(), beside)?;
            if !x.is_empty() {
                gemm(
                    queue,
                    ONE,
                    u.adjoint(),
                    copy_to_scratch(queue, x.rb().into())?.view(),
                    ZERO,
                    x,
                )?;
            }
        }
        let Some(z) = &mut self.z else { return Ok(()) };
        let height = z.rows();
        multiply_in_place(queue, z.rb_mut().block(0..height, rows)?, u)
    }
}
