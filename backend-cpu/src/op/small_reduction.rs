//! The reduction of small matrices to tridiagonal or bidiagonal form: one thread for each member.
//!
//! The working copy is stored by rows, and each step starts at the vector that holds its first
//! column. The finished columns in that vector have been written out, and are free to change.

use std::slice;

use num_traits::Float;
use tessal_core::op::{
    Operand, Reused, SmallReduction, floor_power_of_two, graded_order, largest_part, scaled,
};
use tessal_core::{Field, Result, Scalar};

use super::qr::reflect;
use super::working_rows::WorkingRows;
use crate::kernel::Kernels;
use crate::lines::conjugate_if;
use crate::mat::Mat;
use crate::threads::{MOVE, Threads};

/// Scales, sorts and reduces each member.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Field>(
    op: &SmallReduction,
    kernels: &Kernels<T>,
    threads: Threads,
) -> Result<()> {
    let (m, n) = (op.a.rows(), op.a.cols());
    threads.each_run(op.a.count(), (m * n).saturating_mul(2 * n + 4 * MOVE), &|members| {
        let mut reduction = Reduction {
            op,
            kernels,
            working: WorkingRows::new(m + 2, n, kernels)?,
            columns: Reused::filled(T::ZERO, 2 * m),
            keys: Reused::filled([T::Real::ZERO; 2], m + n),
        };
        for member in members {
            // SAFETY: the operands are valid, and each task has members to itself.
            unsafe {
                reduction.load(member);
                match op.is_bidiagonal() {
                    true => reduction.bidiagonalize(member),
                    false => reduction.tridiagonalize(member),
                }
            }
        }
        Ok(())
    })
}

/// An op with one thread's scratch. Its methods need the member to be valid.
struct Reduction<'a, T: Field> {
    op: &'a SmallReduction,
    kernels: &'a Kernels<T>,
    /// The matrix, and under it two rows for the right factor of an update.
    working: WorkingRows<T>,
    /// Two columns for the left factor of an update.
    columns: Reused<T>,
    /// What [`graded_order`] takes of each column, and then of each row.
    keys: Reused<[T::Real; 2]>,
}

impl<T: Field> Reduction<'_, T> {
    /// Writes a member's scale and orders, and makes its scaled and sorted copy.
    unsafe fn load(&mut self, member: usize) {
        let (op, x) = (self.op, self.working.padded);
        let (a, is_general) = (Mat::<T>::of(&op.a, member), op.is_bidiagonal());
        // SAFETY: only stored elements are read, and all indices are within the matrices.
        unsafe {
            let element = |i: usize, j: usize| match is_general || i > j {
                true => conjugate_if(a.conjugated, a.get(i, j)),
                false if i == j => T::from_real(a.get(i, i).real()),
                false => conjugate_if(!a.conjugated, a.get(j, i)),
            };
            let larger = |x: T::Real, y: T::Real| if x > y { x } else { y };
            self.keys.fill([T::Real::ZERO; 2]);
            let (of_cols, of_rows) = self.keys.split_at_mut(a.cols);
            let (mut largest, mut has_nan) = (T::Real::ZERO, false);
            for (i, of_row) in of_rows.iter_mut().enumerate() {
                let end = if is_general { a.cols } else { i + 1 };
                for (j, of_col) in of_cols[..end].iter_mut().enumerate() {
                    let size = largest_part(element(i, j));
                    (of_row[1], of_col[1]) = (larger(of_row[1], size), larger(of_col[1], size));
                    has_nan |= size.is_nan();
                }
                largest = larger(largest, of_row[1]);
            }
            let power = floor_power_of_two(if has_nan { T::Real::nan() } else { largest });
            Mat::of(&op.scale, member).set(0, 0, power);
            let factor = power.recip();
            if is_general {
                of_cols.iter_mut().chain(&mut *of_rows).for_each(|key| *key = [key[1] * factor; 2]);
            } else {
                for (j, key) in of_cols.iter_mut().enumerate() {
                    *key = [a.get(j, j).real() * factor, larger(key[1], of_rows[j][1]) * factor];
                }
            }
            let sort = |keys: &[[T::Real; 2]], to: &Operand| {
                let (order, to) = (graded_order(keys), Mat::<u32>::of(to, member));
                order.iter().enumerate().for_each(|(place, &line)| to.set(place, 0, line));
                to
            };
            let rows = op.row_order.as_ref().map(|to| sort(of_rows, to));
            let cols = (rows.is_some() || !is_general).then(|| sort(of_cols, &op.order));
            let source = |order: Option<Mat<u32>>, i| order.map_or(i, |x| x.get(i, 0) as usize);
            // The padding may hold NaN from the member before.
            self.working.clear();
            for i in 0..a.rows {
                let (row, to) = (source(rows.or(cols), i), x.at(i, 0));
                for j in 0..a.cols {
                    *to.add(j) = scaled(T::from_real(factor), element(row, source(cols, j)));
                }
            }
        }
    }

    /// Reduces the Hermitian copy, as LAPACK's hetd2 does, and writes the member's results.
    unsafe fn tridiagonalize(&mut self, member: usize) {
        let (op, kernels, x, n) = (self.op, self.kernels, self.working.padded, self.op.a.cols());
        let [vectors, taus] = [&op.v, &op.tau].map(|operand| Mat::<T>::of(operand, member));
        let diagonals = Mat::<T::Real>::of(&op.diagonals, member);
        // SAFETY: all indices are within the matrices, and no slice is in use during a kernel that
        // writes its elements.
        unsafe {
            for j in 0..n - 1 {
                let (head, len) = (j + 1, n - j - 1);
                let v = &mut self.columns[..len];
                v.iter_mut().enumerate().for_each(|(i, v)| *v = x.get(j, head + i).conjugate());
                let (beta, tau) = reflect(kernels, v);
                diagonals.set(j, 0, x.get(j, j).real());
                diagonals.set(j, 1, beta.real());
                taus.set(j, 0, tau);
                (1..len).for_each(|i| vectors.set(head + i, j, v[i]));
                if tau == T::ZERO {
                    continue;
                }
                // A -= [v w] [w v]ᴴ, where w = τ A v − |τ|² (vᴴ A v) v / 2
                let cols = kernels.whole_vectors(head)..x.cols;
                let (a, adjoints) = (x.block(head..n, cols.clone()), x.block(n..n + 2, cols));
                let (w_adjoint, v_adjoint) = (x.at(n, head), x.at(n + 1, head));
                adjoints.at(0, 0).write_bytes(0, adjoints.cols);
                v.iter().enumerate().for_each(|(i, v)| *v_adjoint.add(i) = v.conjugate());
                let factors = Mat::column_major(v_adjoint, len, 1);
                (kernels.add_columns)(a.transpose(), factors, adjoints.at(0, 0));
                let (v, w) = self.columns[..2 * len].split_at_mut(len);
                let terms = v.iter().enumerate().map(|(i, &v)| (*w_adjoint.add(i) * v).real());
                let share = terms.fold(T::Real::ZERO, |sum, term| sum + term)
                    * (tau.conjugate() * tau).real()
                    / (T::Real::ONE + T::Real::ONE);
                for (i, (w, &v)) in w.iter_mut().zip(&*v).enumerate() {
                    *w = tau * (*w_adjoint.add(i)).conjugate() - scaled(T::from_real(share), v);
                    *w_adjoint.add(i) = w.conjugate();
                }
                let both = Mat::column_major(self.columns.as_mut_ptr(), len, 2);
                (kernels.multiply_small)([-T::ONE, T::ONE], &both, &adjoints, &a);
            }
            diagonals.set(n - 1, 0, x.get(n - 1, n - 1).real());
            diagonals.set(n - 1, 1, T::Real::ZERO);
        }
    }

    /// Reduces the general copy, as LAPACK's gebd2 does, and writes the member's results.
    unsafe fn bidiagonalize(&mut self, member: usize) {
        let (op, kernels, x) = (self.op, self.kernels, self.working.padded);
        let [vectors, taus] = [&op.v, &op.tau].map(|operand| Mat::<T>::of(operand, member));
        let (m, n, diagonals) = (vectors.rows, vectors.cols, Mat::of(&op.diagonals, member));
        // SAFETY: all indices are within the matrices, and no slice is in use during a kernel that
        // writes its elements.
        unsafe {
            for j in 0..n {
                let v = &mut self.columns[..m - j];
                v.iter_mut().enumerate().for_each(|(i, v)| *v = x.get(j + i, j));
                let (beta, tau) = reflect(kernels, v);
                diagonals.set(j, 0, beta.real());
                taus.set(j, 0, tau);
                (1..m - j).for_each(|i| vectors.set(j + i, j, v[i]));
                if j + 1 == n {
                    return diagonals.set(j, 1, T::Real::ZERO);
                }
                // A = Hᴴ A
                let (cols, column) = (kernels.whole_vectors(j + 1)..x.cols, v.as_mut_ptr());
                let v = Mat::column_major(column, m - j, 1);
                (kernels.reflect_rows)(&v, tau.conjugate(), &x.block(j..m, cols.clone()));

                x.set(m, j, T::ZERO);
                let u = slice::from_raw_parts_mut(x.at(m, j + 1), n - j - 1);
                u.iter_mut().enumerate().for_each(|(i, u)| *u = x.get(j, j + 1 + i).conjugate());
                let (beta, tau) = reflect(kernels, u);
                diagonals.set(j, 1, beta.real());
                taus.set(j, 1, tau);
                (1..u.len()).for_each(|i| vectors.set(j, j + 1 + i, u[i]));
                if tau == T::ZERO {
                    continue;
                }
                // A -= τ (A u) uᴴ
                let (a, u) = (x.block(j + 1..m, cols.clone()), x.block(m..m + 1, cols));
                column.write_bytes(0, a.rows);
                (kernels.add_dots)(a.transpose(), u.at(0, 0), column);
                if T::PRECISION.is_complex() {
                    (0..u.cols).for_each(|i| u.set(0, i, u.get(0, i).conjugate()));
                }
                let products = Mat::column_major(column, a.rows, 1);
                (kernels.multiply_small)([-tau, T::ONE], &products, &u, &a);
            }
        }
    }
}
