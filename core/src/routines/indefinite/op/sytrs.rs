//! The steps that use a symmetric indefinite factorization, other than those of BLAS.

use num_traits::Float;

use super::symmetric::{Dense, pair_solver};
use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar};

/// What a [`Sytrs`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SytrsStep {
    /// Writes the multipliers of the `w` columns from `first` on below the diagonal of the
    /// `(n − first) × w` output, with their rows in the order that those steps' interchanges leave.
    Unpack {
        /// The first column.
        first: usize,
    },
    /// Overwrites the `n × r` output `B` with `D⁻¹ B`.
    Divide,
    /// Factors the tridiagonal part of `A` with partial pivoting. Row `k` of the `n × 5` output
    /// gets the three elements of row `k` of `U`, the multiplier, and 1 if rows were exchanged or
    /// else 0. The first zero pivot is recorded in the status.
    Eliminate,
    /// Overwrites the `n × r` output `B` with `T⁻¹ B`, where `A` is what `Eliminate` wrote.
    Substitute,
    /// Writes how many eigenvalues of a Hermitian `D` are positive, negative and zero to 3 × 1
    /// indices. A block that holds NaN adds to none.
    Count,
}

/// A step of a solve with the factors from [`Sytrf`](crate::op::Sytrf), or their inertia.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sytrs {
    /// Which step.
    pub step: SytrsStep,
    /// The factors: `n × n`, symmetric or Hermitian, lower.
    pub a: Operand,
    /// Those of [Bunch and Kaufman](crate::op::Pivoting::BunchKaufman), which `Unpack` needs.
    /// Without them `D` is diagonal.
    pub pivots: Option<Operand>,
    /// General.
    pub out: Output,
    /// 1 × 1 indices, for `Eliminate`.
    pub status: Option<Output>,
}

impl Sytrs {
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold, and each step's output has its own type.
        unsafe {
            let (a, n) = (Dense::<T>::new(&self.a, member), self.a.rows());
            let pivots = self.pivots.as_ref().map(|pivots| Dense::new(pivots, member));
            let (factors, cols) = (Factors { a, pivots, n }, self.out.cols());
            let out = || Dense::new(&self.out, member);
            match self.step {
                SytrsStep::Unpack { first } => factors.unpack(first, cols, out()),
                SytrsStep::Divide => factors.divide(cols, out()),
                SytrsStep::Eliminate => {
                    if let Some((zero, status)) = factors.eliminate(out()).zip(self.status.as_ref())
                    {
                        Host::new(status, member).report(zero);
                    }
                }
                SytrsStep::Substitute => factors.substitute(cols, out()),
                SytrsStep::Count => {
                    let mut out = Host::new(&self.out, member);
                    (0..).zip(factors.count()).for_each(|(i, count)| out.set(i, 0, count));
                }
            }
        }
    }
}

struct Factors<T> {
    a: Dense<T>,
    pivots: Option<Dense<u32>>,
    n: usize,
}

impl<T: Field> Factors<T> {
    /// The row that was exchanged with row `k`.
    fn partner(&self, k: usize) -> usize {
        self.pivots.as_ref().map_or(k, |pivots| pivots.stored(k, 0) as usize)
    }

    fn starts_pair(&self, k: usize) -> bool {
        self.pivots.as_ref().is_some_and(|pivots| pivots.stored(k, 1) == 1)
    }

    /// The first row of each block of `D`.
    fn blocks(&self) -> impl Iterator<Item = usize> {
        (0..self.n).filter(|&k| k == 0 || !self.starts_pair(k - 1))
    }

    fn unpack(&self, first: usize, width: usize, mut out: Dense<T>) {
        for (j, k) in (first..first + width).enumerate() {
            (k + 1..self.n).for_each(|i| out.set(i - first, j, self.a.entry(i, k)));
            // The first column of a pair is stored with the interchange of the second made.
            if self.starts_pair(k) {
                out.set(j + 1, j, T::ZERO);
                out.swap((j + 1, j), (self.partner(k + 1) - first, j));
            }
            for later in j + 1..width {
                out.swap((later, j), (self.partner(first + later) - first, j));
            }
        }
    }

    fn divide(&self, cols: usize, mut b: Dense<T>) {
        let a = &self.a;
        for k in self.blocks() {
            if self.starts_pair(k) {
                let block = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(i, j)| a.entry(k + i, k + j));
                let solve = pair_solver(block);
                for j in 0..cols {
                    let x = solve([b.stored(k, j), b.stored(k + 1, j)]);
                    b.set(k, j, x[0]);
                    b.set(k + 1, j, x[1]);
                }
            } else {
                let pivot = a.entry(k, k);
                (0..cols).for_each(|j| b.set(k, j, b.stored(k, j).quotient(pivot)));
            }
        }
    }

    /// It returns the first zero pivot.
    fn eliminate(&self, mut lu: Dense<T>) -> Option<usize> {
        let entry =
            |i: usize, j: usize| if i.max(j) < self.n { self.a.entry(i, j) } else { T::ZERO };
        let (mut own, mut zero) = ([entry(0, 0), entry(0, 1), T::ZERO], None);
        for k in 0..self.n {
            let next = [k, k + 1, k + 2].map(|j| entry(k + 1, j));
            let exchange = next[0].abs1() > own[0].abs1();
            let (upper, lower) = if exchange { (next, own) } else { (own, next) };
            if upper[0] == T::ZERO {
                zero.get_or_insert(k);
            }
            let l = lower[0].quotient(upper[0]);
            let row = [upper[0], upper[1], upper[2], l, if exchange { T::ONE } else { T::ZERO }];
            (0..).zip(row).for_each(|(j, value)| lu.set(k, j, value));
            own = [lower[1] - l * upper[1], lower[2] - l * upper[2], T::ZERO];
        }
        zero
    }

    fn substitute(&self, cols: usize, mut b: Dense<T>) {
        let lu = &self.a;
        for j in 0..cols {
            for k in 0..self.n - 1 {
                if lu.stored(k, 4) == T::ONE {
                    b.swap((k, j), (k + 1, j));
                }
                b.set(k + 1, j, b.stored(k + 1, j) - lu.stored(k, 3) * b.stored(k, j));
            }
            let mut later = [T::ZERO; 2];
            for k in (0..self.n).rev() {
                let rest = b.stored(k, j) - lu.stored(k, 1) * later[0] - lu.stored(k, 2) * later[1];
                later = [rest.quotient(lu.stored(k, 0)), later[0]];
                b.set(k, j, later[0]);
            }
        }
    }

    fn count(&self) -> [u32; 3] {
        let (mut counts, zero) = ([0; 3], T::Real::ZERO);
        let mut tally = |x: T::Real| {
            let kinds = [x > zero, x < zero, x == zero];
            counts.iter_mut().zip(kinds).for_each(|(count, is)| *count += u32::from(is));
        };
        for k in self.blocks() {
            let first = self.a.entry(k, k).real();
            if !self.starts_pair(k) {
                tally(first);
                continue;
            }
            let (size, second) =
                (self.a.entry(k + 1, k).modulus(), self.a.entry(k + 1, k + 1).real());
            // One eigenvalue has the sign of the trace, and the determinant gives the other's.
            let determinant = (first / size) * second - size;
            let sign = if first + second < zero { -T::Real::ONE } else { T::Real::ONE };
            let signs = match size == zero {
                true => [first, second],
                false if determinant.is_nan() => [determinant; 2],
                false => [sign, sign * determinant],
            };
            signs.into_iter().for_each(&mut tally);
        }
        counts
    }
}

impl Operation for Sytrs {
    fn name(&self) -> &'static str {
        "sytrs"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        Shape::new(self.a.rows(), self.out.cols(), 0, self.a.count())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let Self { a, pivots, out, status, .. } = self;
        list_operands([a].into_iter().chain(pivots), [out].into_iter().chain(status), [])
    }

    reference_by_member!(a);
}
