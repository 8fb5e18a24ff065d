//! QR of small matrices, and products with their `Q`: one thread for each member. Each reflector is
//! applied to all columns at once, with vectors along the rows.

use std::slice;

use tessal_core::op::{Geqrf, Ormqr, Rescale, Reused, scaled};
use tessal_core::{Field, Result, Scalar};

use super::qr::reflect;
use super::working_rows::WorkingRows;
use crate::kernel::Kernels;
use crate::lines::conjugate_if;
use crate::mat::Mat;
use crate::threads::{MOVE, Threads};

/// The most rows of a small matrix. Each of its inner products is one running sum.
pub const TALLEST: usize = 256;

/// Whether [`geqrf`] takes an op.
pub fn takes(op: &Geqrf) -> bool {
    op.a.rows() <= TALLEST && op.first == 0 && op.source.is_none() && op.r_and_t.is_none()
}

/// Factors a matrix, as LAPACK's geqr2 does.
///
/// # Safety
/// See the parent module. The op is one that this [`takes`].
pub unsafe fn geqrf<T: Field>(op: &Geqrf, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    let (m, n) = (op.a.rows(), op.a.cols());
    // SAFETY: each task has members to itself, and all indices are within the matrices.
    threads.each_run(op.a.count(), m * n * (2 * n + MOVE), &|members| unsafe {
        let (working, mut scales) = (WorkingRows::new(m, n, kernels)?, ColumnScales::new(n));
        let (x, mut column) = (working.padded, Reused::filled(T::ZERO, m));
        for member in members {
            let (a, taus) = (Mat::<T>::of(&op.a, member), Mat::of(&op.tau, member));
            working.load(a, |i| i, |element| element);
            scales.bring_into_range(x);
            for j in 0..n {
                column.iter_mut().enumerate().for_each(|(i, element)| *element = x.get(i, j));
                let (beta, tau) = reflect(kernels, &mut column[j..]);
                if j + 1 < n {
                    // The finished columns that share a vector with the next are no longer needed.
                    let rest = x.block(j..m, kernels.whole_vectors(j + 1)..x.cols);
                    let v = Mat::column_major(column[j..].as_mut_ptr(), m - j, 1);
                    (kernels.reflect_rows)(&v, tau.conjugate(), &rest);
                }
                column[j] = beta;
                scales.undo(j, &mut column[..=j]);
                column.iter().enumerate().for_each(|(i, &element)| a.set(i, j, element));
                taus.set(j, 0, tau);
            }
        }
        Ok(())
    })
}

/// Multiplies by `Q`, or forms it.
///
/// # Safety
/// See the parent module.
pub unsafe fn ormqr<T: Field>(op: &Ormqr, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    let (m, n) = (op.c.rows(), op.c.cols());
    let k = op.tau.rows().min(m - op.shift);
    let work = (m * n).saturating_mul(2 * k + MOVE);
    // SAFETY: each task has members to itself, and all indices are within the matrices.
    threads.each_run(op.c.count(), work, &|members| unsafe {
        let (working, mut scales) = (WorkingRows::new(m, n, kernels)?, ColumnScales::<T>::new(n));
        let x = working.padded;
        for member in members {
            let (c, taus) = (Mat::<T>::of(&op.c, member), Mat::<T>::of(&op.tau, member));
            let vectors = op.v.as_ref().map_or(c, |v| Mat::of(v, member));
            if op.v.is_some() {
                working.load(c, |i| i, |element| element);
                scales.bring_into_range(x);
            } else {
                working.clear();
                (0..n).for_each(|j| x.set(j, j, T::ONE));
            }
            for j in (0..k).map(|turn| if op.adjoint { turn } else { k - 1 - turn }) {
                // In forming Q, the columns before `j` are still zero in these rows.
                let left = if op.v.is_some() { 0 } else { kernels.whole_vectors(j) };
                let tau = conjugate_if(taus.conjugated != op.adjoint, taus.get(j, 0));
                let v = vectors.block(j + op.shift..m, j..j + 1);
                (kernels.reflect_rows)(&v, tau, &x.block(j + op.shift..m, left..x.cols));
            }
            if scales.is_scaled {
                for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
                    scales.undo(j, slice::from_mut(&mut *x.at(i, j)));
                }
            }
            let rows = op.rows.as_ref().map(|rows| Mat::<u32>::of(rows, member));
            working.store(c, |i| rows.map_or(i, |rows| rows.get(i, 0) as usize));
        }
        Ok(())
    })
}

/// The powers of two that keep each column of a matrix in range while reflectors are applied to it.
struct ColumnScales<T: Field> {
    factors: Reused<T::Real>,
    /// Whether any factor is not one.
    is_scaled: bool,
}

impl<T: Field> ColumnScales<T> {
    fn new(cols: usize) -> Self {
        Self { factors: Reused::filled(T::Real::ONE, cols), is_scaled: false }
    }

    /// Finds the factors for the first columns of `x`, and applies them.
    ///
    /// # Safety
    /// `x` is valid, with contiguous rows that have an element for each factor.
    unsafe fn bring_into_range(&mut self, x: Mat<T>) {
        let (n, factors) = (self.factors.len(), &mut self.factors[..]);
        // SAFETY: the caller vouches for the rows, and each slice is dropped before the next.
        let row = |i: usize| unsafe { slice::from_raw_parts_mut(x.at(i, 0), n) };
        // A sum that overflows still asks for the right factor.
        factors.iter_mut().zip(row(0)).for_each(|(size, x)| *size = x.abs1());
        for i in 1..x.rows {
            factors.iter_mut().zip(row(i)).for_each(|(size, x)| *size += x.abs1());
        }
        factors.iter_mut().for_each(|factor| *factor = Rescale::factor(*factor));
        self.is_scaled = factors.iter().any(|&factor| factor != T::Real::ONE);
        for i in (0..x.rows).take_while(|_| self.is_scaled) {
            row(i).iter_mut().zip(&*factors).for_each(|(x, &f)| *x = scaled(T::from_real(f), *x));
        }
    }

    /// Undoes the scaling of some elements of column `j`.
    fn undo(&self, j: usize, elements: &mut [T]) {
        if self.is_scaled {
            let back = T::from_real(T::Real::ONE / self.factors[j]);
            elements.iter_mut().for_each(|x| *x = scaled(back, *x));
        }
    }
}
