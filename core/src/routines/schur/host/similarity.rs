//! A small square matrix under unitary similarities, which are made of short reflectors.

use std::ops::{Index, IndexMut, Range};

use num_traits::Float;

use crate::base::{Field, Scalar};
use crate::routines::qr::op::{add_multiple, make_reflector, reflect};
use crate::routines::reduction::op::floor_power_of_two;

/// A Householder reflector `I − τ v vᴴ` of order `N`, whose adjoint takes a vector to `(β, 0, …)`.
#[derive(Clone, Copy)]
pub(crate) struct ShortReflector<T, const N: usize> {
    /// The vector, whose first element is 1.
    v: [T; N],
    tau: T,
    beta: T,
}

impl<T: Field, const N: usize> ShortReflector<T, N> {
    /// The reflector of a vector. No element is too small to count, since a bulge that is tiny
    /// beside the subdiagonal still carries the shifts.
    #[inline(always)]
    pub fn new(mut x: [T; N]) -> Self {
        let tail = x[1..].iter().fold(T::Real::ZERO, |sum, x| sum + x.abs1());
        if tail == T::Real::ZERO {
            return Self { v: x, tau: T::ZERO, beta: x[0] };
        }
        let power = floor_power_of_two(tail + x[0].abs1());
        let scale = power.recip();
        x.iter_mut().for_each(|x| *x = times(scale, *x));
        let squares = x.iter().fold(T::Real::ZERO, |sum, &x| sum + (x.conjugate() * x).real());
        let beta = -squares.sqrt().copysign(x[0].real());
        let head = x[0] - T::from_real(beta);
        let factor = match T::PRECISION.is_complex() {
            true => times((head.conjugate() * head).real().recip(), head.conjugate()),
            false => T::from_real(head.real().recip()),
        };
        let tau = T::from_parts(-head.real() / beta, -head.imag() / beta);
        x.iter_mut().for_each(|x| *x *= factor);
        Self { v: x, tau, beta: T::from_real(beta * power) }
    }

    /// Multiplies `N` neighbours in a column by the adjoint, from the left.
    #[inline(always)]
    pub fn apply_to_column(&self, x: &mut [T]) {
        let x = &mut x[..N];
        let sum = (1..N).fold(x[0], |sum, i| sum + self.v[i].conjugate() * x[i]);
        let sum = self.tau.conjugate() * sum;
        x[0] -= sum;
        (1..N).for_each(|i| x[i] -= self.v[i] * sum);
    }

    /// Multiplies some rows of the first `N` columns of a matrix, which are `leading` apart, from the
    /// right.
    #[inline(always)]
    fn apply_to_rows(&self, matrix: &mut [T], leading: usize, rows: Range<usize>) {
        let (first, rest) = matrix.split_at_mut(leading);
        let (second, rest) = rest.split_at_mut(leading);
        let pairs = first[rows.clone()].iter_mut().zip(&mut second[rows.clone()]);
        let (tau, v, last) = (self.tau, self.v[1], self.v[N - 1]);
        if N == 2 {
            for (x, y) in pairs {
                let sum = tau * (*x + *y * v);
                (*x, *y) = (*x - sum, *y - sum * v.conjugate());
            }
            return;
        }
        for ((x, y), z) in pairs.zip(&mut rest[rows]) {
            let sum = tau * (*x + *y * v + *z * last);
            (*x, *y, *z) = (*x - sum, *y - sum * v.conjugate(), *z - sum * last.conjugate());
        }
    }
}

/// The product of a real and a real or complex number.
#[inline(always)]
pub(crate) fn times<T: Field>(factor: T::Real, x: T) -> T {
    T::from_parts(factor * x.real(), factor * x.imag())
}

/// A square matrix `H` that unitary similarities `Qᴴ H Q` change in place, while `Z` becomes `Z Q`.
/// Indexing gives the elements of `H`.
pub(crate) struct Similarity<'a, T> {
    pub order: usize,
    /// The distance between the columns of both matrices.
    pub leading: usize,
    pub h: &'a mut [T],
    /// `Z`, which is square too, or empty if it is not wanted.
    pub z: &'a mut [T],
}

impl<T> Index<(usize, usize)> for Similarity<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (i, j): (usize, usize)) -> &T {
        &self.h[i + j * self.leading]
    }
}

impl<T> IndexMut<(usize, usize)> for Similarity<'_, T> {
    #[inline(always)]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        &mut self.h[i + j * self.leading]
    }
}

impl<'a, T: Field> Similarity<'a, T> {
    /// The leading dimension for an order. It is odd, so that a row spreads over the cache.
    pub fn leading_for(order: usize) -> usize {
        order | 1
    }

    /// Takes `H` from the start of some elements, and `Z` from any that follow it.
    pub fn new(order: usize, elements: &'a mut [T]) -> Self {
        let leading = Self::leading_for(order);
        let (h, z) = elements.split_at_mut(leading * order);
        Self { order, leading, h, z }
    }

    /// Sets `Z` to the identity.
    pub fn reset_vectors(&mut self) {
        self.z.fill(T::ZERO);
        self.z.iter_mut().step_by(self.leading + 1).for_each(|one| *one = T::ONE);
    }

    /// Applies a reflector to the `N` rows and columns from `k` on. Only the columns `left` take it
    /// from the left, and only the rows `right` from the right.
    #[inline(always)]
    pub fn transform<const N: usize>(
        &mut self,
        k: usize,
        reflector: &ShortReflector<T, N>,
        left: Range<usize>,
        right: Range<usize>,
    ) {
        let leading = self.leading;
        for column in self.h[left.start * leading..left.end * leading].chunks_exact_mut(leading) {
            reflector.apply_to_column(&mut column[k..]);
        }
        reflector.apply_to_rows(&mut self.h[k * leading..], leading, right);
        if !self.z.is_empty() {
            reflector.apply_to_rows(&mut self.z[k * leading..], leading, 0..self.order);
        }
    }

    /// Moves the bulge in column `k − 1` one step down, or with a `first` column starts one at `k`.
    /// The matrix ends at row `end`, and only the rows and columns in `updated` change.
    #[inline(always)]
    pub fn chase(&mut self, k: usize, first: Option<[T; 3]>, end: usize, updated: Range<usize>) {
        match k + 3 <= end {
            true => self.chase_by::<3>(k, first, (k + 4).min(end), updated),
            false => self.chase_by::<2>(k, first, end, updated),
        }
    }

    #[inline(always)]
    fn chase_by<const N: usize>(
        &mut self,
        k: usize,
        first: Option<[T; 3]>,
        rows: usize,
        updated: Range<usize>,
    ) {
        let mut x = [T::ZERO; N];
        x.copy_from_slice(match &first {
            Some(first) => &first[..N],
            None => &self.h[k + (k - 1) * self.leading..][..N],
        });
        let reflector = ShortReflector::new(x);
        if first.is_none() {
            (0..N)
                .for_each(|i| self[(k + i, k - 1)] = if i == 0 { reflector.beta } else { T::ZERO });
        }
        self.transform(k, &reflector, k..updated.end, updated.start..rows);
    }

    /// Reduces the first `end` rows and columns to Hessenberg form, as LAPACK's `gehd2` does. Any
    /// rows after those must be zero in these columns.
    pub fn reduce_to_hessenberg(&mut self, end: usize, scratch: &mut [T]) {
        let (order, leading) = (self.order, self.leading);
        let (v, sums) = scratch.split_at_mut(order);
        for j in 0..end.saturating_sub(2) {
            let (column, v) = (&mut self.h[j * leading..][j + 1..end], &mut v[j + 1..end]);
            if column[1..].iter().all(|&x| x == T::ZERO) {
                continue;
            }
            v.copy_from_slice(column);
            let [beta, tau] = make_reflector(v);
            column.fill(T::ZERO);
            column[0] = beta;
            for column in self.h.chunks_exact_mut(leading).skip(j + 1) {
                reflect(tau.conjugate(), v, &mut column[j + 1..end]);
            }
            for (matrix, rows) in [(&mut *self.h, end), (&mut *self.z, order)] {
                // M -= τ (M v) vᴴ
                let sums = &mut sums[..rows];
                sums.fill(T::ZERO);
                for (column, &v) in matrix.chunks_exact(leading).skip(j + 1).zip(&*v) {
                    add_multiple(sums, v, column);
                }
                for (column, &v) in matrix.chunks_exact_mut(leading).skip(j + 1).zip(&*v) {
                    add_multiple(column, -tau * v.conjugate(), sums);
                }
            }
        }
    }
}
