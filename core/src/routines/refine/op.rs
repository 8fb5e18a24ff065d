//! The fused op that solves a small system, refines the solution and checks it.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Divisor, Field, Precision, Scalar, largest_part, max_or_nan};
use crate::routines::factorization::op::IN_DOUBT;
use crate::routines::scaling::op::sketch_element;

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

/// The host memory in which `L` members of one order are solved side by side, so that a compiler
/// can give each a lane of a vector. Matrices lie by columns.
#[derive(Debug)]
pub struct SmallSystems<T: Field, const L: usize> {
    /// `A`, and then its scaled factors.
    matrices: Vec<[T; L]>,
    pivots: Vec<[u32; L]>,
    /// One column of `B`, of `X` and of the residual.
    columns: Vec<[T; L]>,
    /// For each equation: its factor, its weight, the size of its residual before refinement, and
    /// its error relative to the solution.
    reals: Vec<[T::Real; L]>,
    /// The random signs of the errors, from −1 to 1.
    signs: Vec<[T::Real; ERROR_SAMPLES]>,
    samples: Vec<[[T; L]; ERROR_SAMPLES]>,
}

/// Makes an array with a value for each lane `$l` of `L`.
macro_rules! lanes {
    ($l:ident => $value:expr) => {{
        let $l = 0;
        let mut all = [$value; L];
        #[allow(clippy::needless_range_loop, reason = "the value indexes other arrays")]
        for $l in 1..L {
            all[$l] = $value;
        }
        all
    }};
}

impl<T: Field, const L: usize> SmallSystems<T, L> {
    /// Allocates the memory for an order.
    pub fn new(n: usize) -> Self {
        let sign = |i, j| T::Real::from_c64((16.0 * sketch_element(i, j)).into());
        Self {
            matrices: vec![[T::ZERO; L]; 2 * n * n],
            pivots: vec![[0; L]; n],
            columns: vec![[T::ZERO; L]; 3 * n],
            reals: vec![[T::Real::ZERO; L]; 4 * n],
            signs: (0..n).map(|i| std::array::from_fn(|j| sign(i, j))).collect(),
            samples: vec![[[T::ZERO; L]; ERROR_SAMPLES]; n],
        }
    }

    /// Solves `L` members of a [`CheckedSolve`] of order `n` with `cols` right-hand sides, and
    /// returns their status. `a` and `b` read an element of a lane, and `x` writes one. `getrf`
    /// factors the matrices and writes their pivots, as [`factor_small`] does.
    #[inline(always)]
    pub fn solve(
        &mut self,
        [n, cols]: [usize; 2],
        bounds: Option<Bounds>,
        a: impl Fn(usize, usize, usize) -> T,
        b: impl Fn(usize, usize, usize) -> T,
        mut x: impl FnMut(usize, usize, usize, T),
        getrf: impl FnOnce(&mut [[T; L]], &mut [[u32; L]]) -> [u32; L],
    ) -> [u32; L] {
        let real = |value: f64| T::Real::from_c64(value.into());
        let (matrix, lu) = self.matrices[..2 * n * n].split_at_mut(n * n);
        let (given, rest) = self.columns[..3 * n].split_at_mut(n);
        let (solution, residual) = rest.split_at_mut(n);
        let (scales, rest) = self.reals[..4 * n].split_at_mut(n);
        let (weights, rest) = rest.split_at_mut(n);
        let (unrefined, shares) = rest.split_at_mut(n);
        let pivots = &mut self.pivots[..n];

        scales.fill([T::Real::ZERO; L]);
        for j in 0..n {
            let column = &mut matrix[j * n..][..n];
            (0..n).for_each(|i| column[i] = lanes!(l => a(l, i, j)));
            for i in 0..n {
                let (size, most): ([T::Real; L], _) =
                    (lanes!(l => largest_part(column[i][l])), scales[i]);
                scales[i] = lanes!(l => if size[l] > most[l] { size[l] } else { most[l] });
            }
        }
        scales.iter_mut().for_each(|scale| *scale = lanes!(l => inverse_power::<T>(scale[l])));
        for j in 0..n {
            let (from, to) = (&matrix[j * n..][..n], &mut lu[j * n..][..n]);
            (0..n).for_each(|i| to[i] = times(scales[i], from[i]));
        }
        let zero_pivots = getrf(lu, pivots);

        let mut is_good = [true; L];
        let underflow = real(bounds.map_or(0.0, |bounds| bounds.underflow));
        shares.fill([underflow; L]);
        for j in 0..cols {
            for i in 0..n {
                given[i] = lanes!(l => b(l, i, j));
                solution[i] = times(scales[i], given[i]);
            }
            substitute(n, lu, pivots, solution.as_chunks_mut::<1>().0);
            subtract_product(n, matrix, solution, given, residual, weights);
            (0..n).for_each(|i| unrefined[i] = lanes!(l => residual[i][l].abs1()));
            // A step gains nothing once the backward error is that of rounding.
            let is_done = is_within(residual, weights, real(T::PRECISION.epsilon()));
            if is_done != [true; L] {
                (0..n).for_each(|i| residual[i] = times(scales[i], residual[i]));
                substitute(n, lu, pivots, residual.as_chunks_mut::<1>().0);
                for i in 0..n {
                    let (old, step) = (solution[i], residual[i]);
                    solution[i] = lanes!(l => match !is_done[l] & step[l].abs1().is_finite() {
                        true => old[l] + step[l],
                        false => old[l],
                    });
                }
                if let Some(bounds) = bounds {
                    subtract_product(n, matrix, solution, given, residual, weights);
                    let is_stable = is_within(residual, weights, real(bounds.backward_error));
                    is_good = lanes!(l => is_good[l] & is_stable[l]);
                }
            }
            (0..n).for_each(|i| (0..L).for_each(|l| x(l, i, j, solution[i][l])));
            let Some(bounds) = bounds else { continue };
            let (mut size, mut is_zero) = ([T::Real::ZERO; L], [true; L]);
            for i in 0..n {
                size = lanes!(l => max_or_nan(size[l], largest_part(solution[i][l])));
                is_zero = lanes!(l => is_zero[l] & (given[i][l] == T::ZERO));
            }
            for i in 0..n {
                let (weight, before, share) = (weights[i], unrefined[i], shares[i]);
                is_good = lanes!(l => {
                    let has_digits = (weight[l] == T::Real::ZERO) | (weight[l] >= underflow);
                    is_good[l] & (is_zero[l] | has_digits)
                });
                shares[i] = lanes!(l => {
                    let has_grown = before[l] > real(bounds.backward_error) * weight[l];
                    let error = residual[i][l].abs1()
                        + real(bounds.epsilon) * weight[l]
                        + if has_grown { before[l] } else { underflow };
                    let new = max_or_nan(share[l], (scales[i][l] * error + underflow) / size[l]);
                    if is_zero[l] { share[l] } else { new }
                });
            }
        }
        if let Some(bounds) = bounds {
            let (signs, samples) = (&self.signs[..n], &mut self.samples[..n]);
            for i in 0..n {
                for s in 0..ERROR_SAMPLES {
                    samples[i][s] = lanes!(l => T::from_real(signs[i][s] * shares[i][l]));
                }
            }
            substitute(n, lu, pivots, samples);
            for change in samples.as_flattened() {
                is_good = lanes!(l => is_good[l] & (change[l].abs1() < real(bounds.change)));
            }
        }
        lanes!(l => if zero_pivots[l] == 0 && !is_good[l] { IN_DOUBT } else { zero_pivots[l] })
    }
}

#[inline(always)]
fn times<T: Field, const L: usize>(factor: [T::Real; L], x: [T; L]) -> [T; L] {
    lanes!(l => T::from_parts(factor[l] * x[l].real(), factor[l] * x[l].imag()))
}

/// `y − a x`.
#[inline(always)]
fn less_product<T: Field, const L: usize>(y: [T; L], a: [T; L], x: [T; L]) -> [T; L] {
    lanes!(l => y[l] - a[l] * x[l])
}

/// Whether no element of a residual exceeds `bound` times its weight.
#[inline(always)]
fn is_within<T: Field, const L: usize>(
    residual: &[[T; L]],
    weights: &[[T::Real; L]],
    bound: T::Real,
) -> [bool; L] {
    let mut all = [true; L];
    for (residual, weight) in residual.iter().zip(weights) {
        all = lanes!(l => all[l] & (residual[l].abs1() <= bound * weight[l]));
    }
    all
}

/// The power of two that brings a size to between 1 and 2, or as near as a normal number can. It
/// is NaN for an infinite size, which would otherwise leave a finite solution.
#[inline(always)]
fn inverse_power<T: Field>(size: T::Real) -> T::Real {
    const EXPONENT: u64 = 0x7ff << 52;
    let least = T::Real::min_positive_value();
    let normal: f64 = size.max(least).min(least.recip()).into();
    let power = f64::from_bits(2 * 1f64.to_bits() - (normal.to_bits() & EXPONENT));
    if size.is_finite() { T::Real::from_c64(power.into()) } else { T::Real::nan() }
}

/// Computes `residual = b − A x` and `weights = |b| + |A| |x|`.
#[inline(always)]
fn subtract_product<T: Field, const L: usize>(
    n: usize,
    a: &[[T; L]],
    x: &[[T; L]],
    b: &[[T; L]],
    residual: &mut [[T; L]],
    weights: &mut [[T::Real; L]],
) {
    let (residual, weights) = (&mut residual[..n], &mut weights[..n]);
    for i in 0..n {
        (residual[i], weights[i]) = (b[i], lanes!(l => b[i][l].abs1()));
    }
    for j in 0..n {
        let (column, unknown) = (&a[j * n..][..n], x[j]);
        for i in 0..n {
            let (element, weight) = (column[i], weights[i]);
            residual[i] = less_product(residual[i], element, unknown);
            weights[i] = lanes!(l => weight[l] + element[l].abs1() * unknown[l].abs1());
        }
    }
}

/// `X = U⁻¹ L⁻¹ P X`, for `N` columns that lie side by side.
#[inline(always)]
fn substitute<T: Field, const L: usize, const N: usize>(
    n: usize,
    lu: &[[T; L]],
    pivots: &[[u32; L]],
    x: &mut [[[T; L]; N]],
) {
    let x = &mut x[..n];
    for (i, pivots) in pivots.iter().enumerate() {
        for (l, &row) in pivots.iter().enumerate() {
            let row = row as usize;
            (0..N).for_each(|s| (x[i][s][l], x[row][s][l]) = (x[row][s][l], x[i][s][l]));
        }
    }
    for j in 0..n {
        let known = x[j];
        eliminate(&mut x[j + 1..], &lu[j * n..][j + 1..n], known);
    }
    for j in (0..n).rev() {
        let (diagonal, mut known) = (lu[j * n + j], x[j]);
        for column in &mut known {
            *column = lanes!(l => Divisor::new(diagonal[l]).divide(column[l]));
        }
        x[j] = known;
        eliminate(&mut x[..j], &lu[j * n..][..j], known);
    }
}

/// Subtracts from each of some `rows` its element of a `column` times the `known` row.
#[inline(always)]
fn eliminate<T: Field, const L: usize, const N: usize>(
    rows: &mut [[[T; L]; N]],
    column: &[[T; L]],
    known: [[T; L]; N],
) {
    for (row, &factor) in rows.iter_mut().zip(column) {
        (0..N).for_each(|s| row[s] = less_product(row[s], factor, known[s]));
    }
}

/// LU with partial pivoting of `L` square matrices that lie side by side and by columns, in plain
/// loops. It returns for each one more than its first zero pivot, or else 0.
#[inline(always)]
pub fn factor_small<T: Field, const L: usize>(
    a: &mut [[T; L]],
    pivots: &mut [[u32; L]],
) -> [u32; L] {
    let (n, mut zero_pivots) = (pivots.len(), [0; L]);
    for k in 0..n {
        // The first NaN wins, or else the first of the largest.
        let (mut rows, mut largest) = ([k as u32; L], [T::Real::ZERO; L]);
        for (i, element) in (k as u32..).zip(&a[k * n..][k..n]) {
            let size: [T::Real; L] = lanes!(l => element[l].abs1());
            let wins: [bool; L] =
                lanes!(l => !largest[l].is_nan() & (size[l].is_nan() | (size[l] > largest[l])));
            rows = lanes!(l => if wins[l] { i } else { rows[l] });
            largest = lanes!(l => if wins[l] { size[l] } else { largest[l] });
        }
        pivots[k] = rows;
        for column in a.chunks_exact_mut(n) {
            for (l, &row) in rows.iter().enumerate() {
                let row = row as usize;
                (column[k][l], column[row][l]) = (column[row][l], column[k][l]);
            }
        }
        let (column, right) = a[k * n..].split_at_mut(n);
        let pivot = column[k];
        zero_pivots = lanes!(l => match zero_pivots[l] {
            0 if pivot[l] == T::ZERO => k as u32 + 1,
            earlier => earlier,
        });
        // A zero pivot has only zeros under it.
        let pivot: [T; L] = lanes!(l => if pivot[l] == T::ZERO { T::ONE } else { pivot[l] });
        for element in &mut column[k + 1..] {
            *element = lanes!(l => Divisor::new(pivot[l]).divide(element[l]));
        }
        for other in right.chunks_exact_mut(n) {
            let known = [other[k]];
            eliminate(other[k + 1..].as_chunks_mut().0, &column[k + 1..], known);
        }
    }
    zero_pivots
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
        let [info] = SmallSystems::new(size[0]).solve(
            size,
            self.bounds,
            |_, i, j| a.get(i, j),
            |_, i, j| b.get(i, j),
            |_, i, j, value| x.set(i, j, value),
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
