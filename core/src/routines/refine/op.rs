//! The fused op that solves a small system, refines the solution and checks it.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Divisor, Field, Precision, Scalar, first_largest, largest_part, max_or_nan};
use crate::routines::factorization::op::IN_DOUBT;
use crate::routines::scaling::op::{ilogb, ldexp, sketch_element};

/// The number of errors with random signs from which the forward error is estimated.
pub const ERROR_SAMPLES: usize = 4;

/// What a solution must meet to pass its check without a closer look.
///
/// Each equation has the weight `w = |A| |x| + |b|`, and is taken to be in error by its residual
/// plus `ε w`. If the residual before refinement was beyond the backward error's bound, it counts
/// too: the factors are then so inexact that they may hide a singular matrix.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Bounds {
    /// The machine epsilon, which is the relative size of a rounding error.
    pub epsilon: f64,
    /// The size below which underflow may have taken digits. A weight must be 0 or at least this,
    /// and it is added to an error wherever that is scaled.
    pub underflow: f64,
    /// The largest componentwise backward error, `max |b − A x| / w`.
    pub backward_error: f64,
    /// The largest relative change of the solution under the equations' errors, with random
    /// signs.
    pub change: f64,
}

impl Bounds {
    /// The bounds for a system of an order.
    pub(crate) fn new(precision: Precision, order: usize) -> Self {
        let epsilon = precision.epsilon();
        Self {
            epsilon,
            underflow: precision.smallest_normal() / epsilon,
            // A step of refinement that converges leaves only the rounding of the residual.
            backward_error: stable_backward_error(epsilon, order) / 8.0,
            // This is half the change at which the checked solver doubts a solution.
            change: 0.05,
        }
    }
}

/// The componentwise backward error that rounding alone explains, in sums of `len` terms.
pub(crate) fn stable_backward_error(epsilon: f64, len: usize) -> f64 {
    ((32.0 + 16.0 * (len as f64).sqrt()) * epsilon).min(epsilon.sqrt())
}

/// Solves `A X = B` by LU with partial pivoting, with the rows scaled by powers of two and one step
/// of iterative refinement. It may then check the solution.
///
/// This is the fused form of LAPACK's `gesvx`, which leaves no factors.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "gesvx")]
pub struct CheckedSolve {
    /// `A`: `n × n`, general.
    pub a: Operand,
    /// `B`: `n × r`, general.
    pub b: Operand,
    /// Receives `X`: `n × r`, general.
    pub x: Output,
    /// The bounds of the check, if there is one.
    pub bounds: Option<Bounds>,
    /// The status, which is overwritten: 1 × 1 indices. It gets the first zero pivot, or else
    /// [`IN_DOUBT`] if the solution misses a bound.
    pub status: Output,
}

/// The host memory in which members of one order are solved in turn. Matrices lie by columns.
#[derive(Debug)]
pub struct SmallSystem<T: Field> {
    /// `A`, and then its scaled factors.
    matrices: Vec<T>,
    pivots: Vec<u32>,
    /// One column of `B`, of `X` and of the residual.
    columns: Vec<T>,
    /// For each equation: its factor, its weight, the size of its residual before refinement, and
    /// its error relative to the solution.
    reals: Vec<T::Real>,
    /// The random signs of the errors, from −1 to 1.
    signs: Vec<[T::Real; ERROR_SAMPLES]>,
    samples: Vec<[T; ERROR_SAMPLES]>,
}

impl<T: Field> SmallSystem<T> {
    /// Allocates the memory for an order.
    pub fn new(n: usize) -> Self {
        let sign = |i, j| T::Real::from_c64((16.0 * sketch_element(i, j)).into());
        Self {
            matrices: vec![T::ZERO; 2 * n * n],
            pivots: vec![0; n],
            columns: vec![T::ZERO; 3 * n],
            reals: vec![T::Real::ZERO; 4 * n],
            signs: (0..n).map(|i| std::array::from_fn(|j| sign(i, j))).collect(),
            samples: vec![[T::ZERO; ERROR_SAMPLES]; n],
        }
    }

    /// Solves one member of a [`CheckedSolve`] of order `n` with `cols` right-hand sides, and
    /// returns its status. `a` and `b` read an element, and `x` writes one. `getrf` factors a
    /// matrix and writes its pivots, as [`factor_small`] does.
    #[inline(always)]
    pub fn solve(
        &mut self,
        [n, cols]: [usize; 2],
        bounds: Option<Bounds>,
        a: impl Fn(usize, usize) -> T,
        b: impl Fn(usize, usize) -> T,
        mut x: impl FnMut(usize, usize, T),
        getrf: impl FnOnce(&mut [T], &mut [u32]) -> Option<usize>,
    ) -> u32 {
        let real = |value: f64| T::Real::from_c64(value.into());
        let (matrix, lu) = self.matrices[..2 * n * n].split_at_mut(n * n);
        let (given, rest) = self.columns[..3 * n].split_at_mut(n);
        let (solution, residual) = rest.split_at_mut(n);
        let (scales, rest) = self.reals[..4 * n].split_at_mut(n);
        let (weights, rest) = rest.split_at_mut(n);
        let (unrefined, shares) = rest.split_at_mut(n);
        let pivots = &mut self.pivots[..n];

        scales.fill(T::Real::ZERO);
        for j in 0..n {
            let column = &mut matrix[j * n..][..n];
            (0..n).for_each(|i| column[i] = a(i, j));
            for i in 0..n {
                let size = largest_part(column[i]);
                scales[i] = if size > scales[i] { size } else { scales[i] };
            }
        }
        scales.iter_mut().for_each(|scale| *scale = inverse_power::<T>(*scale));
        for j in 0..n {
            let (from, to) = (&matrix[j * n..][..n], &mut lu[j * n..][..n]);
            (0..n).for_each(|i| to[i] = times(scales[i], from[i]));
        }
        let zero_pivot = getrf(lu, pivots);

        let mut is_stable = true;
        let underflow = real(bounds.map_or(0.0, |bounds| bounds.underflow));
        shares.fill(underflow);
        for j in 0..cols {
            for i in 0..n {
                given[i] = b(i, j);
                solution[i] = times(scales[i], given[i]);
            }
            substitute(n, lu, pivots, solution.as_chunks_mut::<1>().0);
            let mut find_residual = |solution: &[T], residual: &mut [T], bound: f64| {
                subtract_product(n, matrix, solution, given, residual, weights);
                (0..n).fold(true, |all, i| all & (residual[i].abs1() <= real(bound) * weights[i]))
            };
            // A step gains nothing once the backward error is that of rounding.
            let needs_step = !find_residual(solution, residual, T::PRECISION.epsilon());
            (0..n).for_each(|i| unrefined[i] = residual[i].abs1());
            if needs_step {
                (0..n).for_each(|i| residual[i] = times(scales[i], residual[i]));
                substitute(n, lu, pivots, residual.as_chunks_mut::<1>().0);
                for i in (0..n).filter(|&i| residual[i].abs1().is_finite()) {
                    solution[i] += residual[i];
                }
                is_stable &= bounds
                    .is_none_or(|bounds| find_residual(solution, residual, bounds.backward_error));
            }
            (0..n).for_each(|i| x(i, j, solution[i]));
            if let Some(bounds) = bounds.filter(|_| given.iter().any(|&b| b != T::ZERO)) {
                let size =
                    solution.iter().map(|&x| largest_part(x)).fold(T::Real::ZERO, max_or_nan);
                for i in 0..n {
                    let weight = weights[i];
                    is_stable &= (weight == T::Real::ZERO) | (weight >= underflow);
                    let has_grown = unrefined[i] > real(bounds.backward_error) * weight;
                    let error = residual[i].abs1()
                        + real(bounds.epsilon) * weight
                        + if has_grown { unrefined[i] } else { underflow };
                    shares[i] = max_or_nan(shares[i], (scales[i] * error + underflow) / size);
                }
            }
        }
        if let Some(pivot) = zero_pivot {
            return pivot as u32 + 1;
        }
        let Some(bounds) = bounds else { return 0 };
        let (signs, samples) = (&self.signs[..n], &mut self.samples[..n]);
        (0..n).for_each(|i| samples[i] = signs[i].map(|sign| T::from_real(sign * shares[i])));
        substitute(n, lu, pivots, samples);
        let changes = samples.as_flattened().iter();
        let is_sure = changes.fold(true, |all, change| all & (change.abs1() < real(bounds.change)));
        if is_stable && is_sure { 0 } else { IN_DOUBT }
    }
}

#[inline(always)]
fn times<T: Field>(factor: T::Real, x: T) -> T {
    T::from_parts(factor * x.real(), factor * x.imag())
}

/// The power of two that brings a size to between 1 and 2, or as near as a normal number can. It
/// is NaN for an infinite size, which would otherwise leave a finite solution.
#[inline(always)]
fn inverse_power<T: Field>(size: T::Real) -> T::Real {
    let least = T::Real::min_positive_value();
    let power = ldexp(T::Real::ONE, -ilogb(size.max(least).min(least.recip()).into()));
    if size.is_finite() { power } else { T::Real::nan() }
}

/// Computes `residual = b − A x` and `weights = |b| + |A| |x|`.
#[inline(always)]
fn subtract_product<T: Field>(
    n: usize,
    a: &[T],
    x: &[T],
    b: &[T],
    residual: &mut [T],
    weights: &mut [T::Real],
) {
    let (residual, weights) = (&mut residual[..n], &mut weights[..n]);
    for i in 0..n {
        (residual[i], weights[i]) = (b[i], b[i].abs1());
    }
    for j in 0..n {
        let (column, unknown) = (&a[j * n..][..n], x[j]);
        for i in 0..n {
            residual[i] -= column[i] * unknown;
            weights[i] += column[i].abs1() * unknown.abs1();
        }
    }
}

/// `X = U⁻¹ L⁻¹ P X`, for `N` columns that lie side by side.
#[inline(always)]
fn substitute<T: Field, const N: usize>(n: usize, lu: &[T], pivots: &[u32], x: &mut [[T; N]]) {
    let x = &mut x[..n];
    let eliminate = |rows: &mut [[T; N]], column: &[T], known: [T; N]| {
        for (row, &factor) in rows.iter_mut().zip(column) {
            (0..N).for_each(|s| row[s] -= factor * known[s]);
        }
    };
    (0..n).for_each(|i| x.swap(i, pivots[i] as usize));
    for j in 0..n {
        let known = x[j];
        eliminate(&mut x[j + 1..], &lu[j * n..][j + 1..n], known);
    }
    for j in (0..n).rev() {
        let divisor = Divisor::new(lu[j * n + j]);
        let known = x[j].map(|x| divisor.divide(x));
        x[j] = known;
        eliminate(&mut x[..j], &lu[j * n..][..j], known);
    }
}

/// LU with partial pivoting of a square matrix that lies by columns, in plain loops. It returns the
/// first zero pivot.
#[inline(always)]
pub fn factor_small<T: Field>(a: &mut [T], pivots: &mut [u32]) -> Option<usize> {
    let (n, mut zero_pivot) = (pivots.len(), None);
    for k in 0..n {
        let row = k + first_largest((k..n).map(|i| a[k * n + i].abs1()));
        pivots[k] = row as u32;
        (0..n).for_each(|j| a.swap(j * n + k, j * n + row));
        if a[k * n + k] == T::ZERO {
            zero_pivot.get_or_insert(k);
            continue;
        }
        let divisor = Divisor::new(a[k * n + k]);
        for i in k + 1..n {
            let factor = divisor.divide(a[k * n + i]);
            a[k * n + i] = factor;
            (k + 1..n).for_each(|j| a[j * n + i] -= factor * a[j * n + k]);
        }
    }
    zero_pivot
}

impl CheckedSolve {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([a, b, mut x], mut status) = unsafe {
            (
                [&self.a, &self.b, &*self.x].map(|operand| Host::<T>::new(operand, member)),
                Host::<u32>::new(&self.status, member),
            )
        };
        let size = [self.x.rows(), self.x.cols()];
        let info = SmallSystem::new(size[0]).solve(
            size,
            self.bounds,
            |i, j| a.get(i, j),
            |i, j| b.get(i, j),
            |i, j, value| x.set(i, j, value),
            factor_small,
        );
        status.set(0, 0, info);
    }
}

impl Operation for CheckedSolve {
    fn name(&self) -> &'static str {
        "checked_solve"
    }

    fn precision(&self) -> Precision {
        self.x.precision()
    }

    fn shape(&self) -> Shape {
        self.x.shape(self.x.rows())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.a, &mut self.b], [&mut self.x, &mut self.status], [])
    }

    reference_by_member!(x);
}
