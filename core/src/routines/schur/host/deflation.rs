//! Aggressive early deflation, by Braman, Byers and Mathias, as in LAPACK's `laqr2`.

use num_traits::Float;

use super::iteration::negligible_size;
use super::similarity::Similarity;
use crate::base::{Field, Scalar};

impl<T: Field> Similarity<'_, T> {
    /// Finds the eigenvalues that have converged in a trailing window of a Hessenberg matrix, and moves
    /// them to its end. `Z` must be the identity.
    ///
    /// If the window `is_joined` to rows above, it starts with the last of those, whose column holds
    /// the spike. The result is the eigenvalues that have not converged, in a good order for shifts,
    /// or nothing if the `sweeps` for each did not suffice.
    pub fn deflate(&mut self, is_joined: bool, sweeps: usize) -> Option<Vec<T::Complex>> {
        let first = usize::from(is_joined);
        let spike = if is_joined { std::mem::replace(&mut self[(1, 0)], T::ZERO) } else { T::ZERO };
        if !self.iterate(first, true, sweeps) {
            return None;
        } else if !is_joined {
            return Some(Vec::new());
        }
        let spike_at =
            |window: &Self, i: usize| spike * window.z[1 + i * window.leading].conjugate();
        let (mut kept, mut end) = (first, self.order);
        while kept < end {
            let order = self.block_before(end);
            let size = self.eigenvalue(end - 1).abs1();
            let size = if size == T::Real::ZERO { spike.abs1() } else { size };
            let limit = (T::Real::epsilon() * size).max(negligible_size(0));
            if (end - order..end).all(|i| spike_at(self, i).abs1() <= limit) {
                end -= order;
            } else if self.move_up(end - order, order, kept) {
                kept += order;
            } else {
                break;
            }
        }
        let unconverged = Vec::from_iter((first..end).map(|i| self.eigenvalue(i)));
        (first..end).for_each(|i| self[(i, 0)] = spike_at(self, i));
        // A window in which nothing has converged is not worth writing back.
        if end < self.order {
            self.reduce_to_hessenberg(end, &mut vec![T::ZERO; 2 * self.order]);
        }
        Some(unconverged)
    }
}
