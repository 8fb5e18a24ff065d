//! Moving eigenvalues along the diagonal of a Schur form, as LAPACK's `laexc` and `trexc` do.

use num_traits::Float;

use super::similarity::{ShortReflector, Similarity};
use crate::base::{Field, Scalar};

/// Solves `T₁₁ X − X T₂₂ = T₁₂` for the blocks of some `orders` that start `t`, by elimination with
/// complete pivoting. Pivots are at least `least` in size. `X` comes by columns.
fn solve_sylvester<T: Field>(t: &Similarity<T>, [n1, n2]: [usize; 2], least: T::Real) -> [T; 4] {
    let (order, mut rows, mut unknowns) = (n1 * n2, [[T::ZERO; 5]; 4], [0, 1, 2, 3]);
    for (i, j) in (0..n2).flat_map(|j| (0..n1).map(move |i| (i, j))) {
        let row = &mut rows[i + j * n1];
        (0..n1).for_each(|k| row[k + j * n1] += t[(i, k)]);
        (0..n2).for_each(|k| row[i + k * n1] -= t[(n1 + k, n1 + j)]);
        row[4] = t[(i, n1 + j)];
    }
    for step in 0..order {
        let (mut row, mut col) = (step, step);
        for (i, j) in (step..order).flat_map(|i| (step..order).map(move |j| (i, j))) {
            if rows[i][j].abs1() > rows[row][col].abs1() {
                (row, col) = (i, j);
            }
        }
        rows.swap(step, row);
        rows.iter_mut().for_each(|row| row.swap(step, col));
        unknowns.swap(step, col);
        if rows[step][step].abs1() < least {
            rows[step][step] = T::from_real(least);
        }
        let pivot_row = rows[step];
        for row in &mut rows[step + 1..order] {
            let factor = row[step].quotient(pivot_row[step]);
            (step + 1..5).for_each(|j| row[j] -= factor * pivot_row[j]);
        }
    }
    let mut x = [T::ZERO; 4];
    for i in (0..order).rev() {
        let sum = (i + 1..order).fold(rows[i][4], |sum, j| sum - rows[i][j] * x[unknowns[j]]);
        x[unknowns[i]] = sum.quotient(rows[i][i]);
    }
    x
}

impl<T: Field> Similarity<'_, T> {
    /// The order of the diagonal block that ends before row `end`.
    pub fn block_before(&self, end: usize) -> usize {
        1 + usize::from(end > 1 && self[(end - 1, end - 2)] != T::ZERO)
    }

    /// Moves the block of an `order` that starts at row `from` up to row `to`, where a block starts.
    /// It stops, and says so, at a block whose eigenvalues are too near to pass stably.
    pub fn move_up(&mut self, mut from: usize, order: usize, to: usize) -> bool {
        while from > to {
            let passed = self.block_before(from);
            from -= passed;
            let is_done = match passed {
                1 => self.exchange::<2>(from, order),
                _ => self.exchange::<3>(from, order),
            };
            if !is_done {
                return false;
            }
        }
        true
    }

    /// Exchanges the block of order `N − 1` at row `k` with the next one, of order `n2`, unless that
    /// would be unstable. This is the method of Bai and Demmel.
    fn exchange<const N: usize>(&mut self, k: usize, n2: usize) -> bool {
        let (n1, order, mut elements) = (N - 1, N - 1 + n2, [T::ZERO; 20]);
        let mut t = Similarity::new(order, &mut elements[..Self::leading_for(order) * order]);
        let (mut size, mut of_blocks) = (T::Real::ZERO, T::Real::ZERO);
        for (i, j) in (0..order).flat_map(|j| (0..order).map(move |i| (i, j))) {
            t[(i, j)] = self[(k + i, k + j)];
            size = size.max(t[(i, j)].abs1());
            if (i < n1) == (j < n1) {
                of_blocks = of_blocks.max(t[(i, j)].abs1());
            }
        }
        let (first, last) = (t[(0, 0)], t[(order - 1, order - 1)]);

        // The columns of [−X; I] span the invariant subspace of the second block.
        let (epsilon, tiny) = (T::Real::epsilon(), T::Real::min_positive_value());
        let mut basis = [[T::ZERO; 4]; 2];
        if order == 2 {
            basis[0][..2].copy_from_slice(&[t[(0, 1)], last - first]);
        } else {
            let least = (epsilon * of_blocks).max(tiny.sqrt() * size).max(tiny);
            let x = solve_sylvester(&t, [n1, n2], least);
            for (j, column) in basis.iter_mut().enumerate().take(n2) {
                (0..n1).for_each(|i| column[i] = -x[i + j * n1]);
                column[n1 + j] = T::ONE;
            }
        }
        let of_first = ShortReflector::<T, N>::new(std::array::from_fn(|i| basis[0][i]));
        of_first.apply_to_column(&mut basis[1]);
        let reflectors = [of_first, ShortReflector::new(std::array::from_fn(|i| basis[1][i + 1]))];

        // Applies the reflectors, drops what should be zero, and gives the size of all that it dropped.
        let apply = |t: &mut Similarity<T>, k: usize| {
            for (j, reflector) in reflectors[..n2].iter().enumerate() {
                t.transform(k + j, reflector, k..t.order, 0..k + order);
            }
            let mut dropped = T::Real::ZERO;
            let mut set = |i, j, x: T| {
                dropped = dropped.max((std::mem::replace(&mut t[(k + i, k + j)], x) - x).abs1());
            };
            (0..n2).for_each(|j| (n2..order).for_each(|i| set(i, j, T::ZERO)));
            for (block, i, value) in [(n2, 0, last), (n1, order - 1, first)] {
                if block == 1 {
                    set(i, i, value);
                }
            }
            dropped
        };
        let limit = (T::Real::from_c64(10.0.into()) * epsilon * size).max(tiny / epsilon);
        if order > 2 && apply(&mut t, 0) > limit {
            return false;
        }
        apply(self, k);
        for (start, block) in [(k, n2), (k + n2, n1)] {
            if block == 2 {
                self.standardize(start, 0..self.order);
            }
        }
        true
    }
}
