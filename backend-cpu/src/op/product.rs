//! One member of a product, as the algorithms for gemm and gemv take it.

use std::ops::Range;

use tessal_core::op::scaled;
use tessal_core::{Field, Result, Scalar};

use crate::mat::overlap;
use crate::shaped::Shaped;
use crate::threads::{MOVE, Threads};

/// `C = α A B + β C` for one member. At most one of the three is not general.
#[derive(Clone, Copy)]
pub struct Product<T: Scalar, U = T> {
    pub alpha: T::Acc,
    pub a: Shaped<T>,
    pub b: Shaped<T>,
    pub beta: T::Acc,
    pub c: Shaped<U>,
}

impl<T: Scalar, U: Scalar<Acc = T::Acc>> Product<T, U> {
    pub fn transpose(self) -> Self {
        Self { a: self.b.transpose(), b: self.a.transpose(), c: self.c.transpose(), ..self }
    }

    /// The rows among `rows` that column `j` of `C` stores.
    pub fn stored(&self, rows: &Range<usize>, j: usize) -> Range<usize> {
        overlap(rows, self.c.stored_rows(j))
    }

    /// `C(i, j) = term(i) + β C(i, j)`, for those of `rows` that are stored.
    ///
    /// # Safety
    /// That part of `C` is valid.
    pub unsafe fn update(&self, rows: &Range<usize>, j: usize, term: impl Fn(usize) -> T::Acc) {
        let (beta, c, hermitian) = (self.beta, self.c.plain, self.c.is_hermitian());
        for i in self.stored(rows, j) {
            let tidy =
                |x: T::Acc| if hermitian && i == j { T::Acc::from_real(x.real()) } else { x };
            // SAFETY: the element is stored, and the caller vouches for it.
            unsafe {
                let old = match beta == T::Acc::ZERO {
                    true => T::Acc::ZERO,
                    false => scaled(beta, tidy(c.get(i, j).widen())),
                };
                c.set(i, j, U::narrow(tidy(term(i) + old)));
            }
        }
    }

    /// `C = β C`.
    ///
    /// # Safety
    /// `C` is valid.
    pub unsafe fn scale(&self, threads: Threads) -> Result<()> {
        if self.beta == T::Acc::ONE {
            return Ok(());
        }
        let (product, zero) = (self.running_down(), T::Acc::ZERO);
        let c = product.c.plain;
        threads.each(c.cols, c.rows * c.cols * MOVE, &|j| {
            // SAFETY: each task has a column to itself.
            unsafe { product.update(&(0..c.rows), j, |_| zero) };
            Ok(())
        })
    }

    /// The product, transposed if need be so that the columns of `C` run through memory.
    pub fn running_down(self) -> Self {
        if self.c.runs_down() { self } else { self.transpose() }
    }
}
