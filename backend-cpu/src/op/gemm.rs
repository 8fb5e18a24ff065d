//! The product: its special cases, and the choice between the packed and the thin algorithm.

use std::ops::Range;

use tessal_core::op::{Gemm, Operation};
use tessal_core::tuning::Tuning;
use tessal_core::view::Structure;
use tessal_core::{Field, Result};

use super::packed::{self, Blocks};
use super::thin;
use crate::kernel::Kernels;
use crate::mat::{Mat, overlap};
use crate::threads::{MOVE, Threads};

/// `C = α A B + β C` for one member.
#[derive(Clone, Copy)]
pub struct Product<T> {
    pub alpha: T,
    pub a: Mat<T>,
    pub b: Mat<T>,
    pub beta: T,
    pub c: Mat<T>,
    pub structure: Structure,
}

impl<T: Field> Product<T> {
    fn transpose(self) -> Self {
        let (a, b, c) = (self.b.transpose(), self.a.transpose(), self.c.transpose());
        Self { a, b, c, structure: self.structure.transpose(), ..self }
    }

    /// Those of `rows` that column `j` of `C` stores.
    pub fn stored(&self, rows: &Range<usize>, j: usize) -> Range<usize> {
        overlap(rows, self.structure.stored_rows(self.c.rows, j))
    }

    /// `C(i, j) = term(i) + β C(i, j)`, for those of `rows` that are stored.
    ///
    /// # Safety
    /// That part of `C` is valid.
    pub unsafe fn update(&self, rows: &Range<usize>, j: usize, term: impl Fn(usize) -> T) {
        let Self { beta, c, structure, .. } = *self;
        for i in self.stored(rows, j) {
            let real = i == j && matches!(structure, Structure::Hermitian(_));
            let tidy = |x: T| if real { T::from_real(x.real()) } else { x };
            // SAFETY: the element is stored, and the caller vouches for it.
            unsafe {
                let old = match beta {
                    _ if beta == T::ZERO => T::ZERO,
                    _ if beta == T::ONE => c.get(i, j),
                    _ => beta * tidy(c.get(i, j)),
                };
                c.set(i, j, tidy(term(i) + old));
            }
        }
    }

    /// # Safety
    /// The matrices are valid.
    pub unsafe fn run(self, kernels: &Kernels<T>, blocks: Blocks, threads: Threads) -> Result<()> {
        let product = if self.c.runs_down() { self } else { self.transpose() };
        // SAFETY: the conditions are the same.
        unsafe {
            if self.alpha == T::ZERO || self.a.cols == 0 {
                product.scale(threads)
            } else if let Some(product) =
                [product, product.transpose()].iter().find(|p| thin::suits(p))
            {
                thin::multiply(product, kernels, threads)
            } else {
                packed::multiply(product, kernels, blocks, threads)
            }
        }
    }

    /// `C = β C`.
    ///
    /// # Safety
    /// `C` is valid.
    unsafe fn scale(&self, threads: Threads) -> Result<()> {
        if self.beta == T::ONE {
            return Ok(());
        }
        threads.each(self.c.cols, self.c.rows * self.c.cols * MOVE, &|j| {
            // SAFETY: each task has a column of its own.
            unsafe { self.update(&(0..self.c.rows), j, |_| T::ZERO) };
            Ok(())
        })
    }
}

/// # Safety
/// See the parent module.
pub unsafe fn run<T: Field>(
    op: &Gemm,
    kernels: &Kernels<T>,
    tuning: &Tuning,
    threads: Threads,
) -> Result<()> {
    let shape = op.shape();
    let blocks = Blocks::tuned(tuning, shape, kernels);
    let work = (shape.m * shape.n).saturating_mul(shape.k + MOVE);
    // SAFETY: the operands are valid, and each task has a member of its own.
    threads.each_member(shape.batch, work, &|member, threads| unsafe {
        let [alpha, beta] = [&op.alpha, &op.beta].map(|value| T::from_c64(value.on_host(member)));
        let [a, b, c] = [&op.a, &op.b, &op.c].map(|operand| Mat::of(operand, member));
        Product { alpha, a, b, beta, c, structure: op.c.structure }.run(kernels, blocks, threads)
    })
}
