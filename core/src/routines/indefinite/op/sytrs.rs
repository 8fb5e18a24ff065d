//! The op for the steps of a symmetric indefinite solve that are not BLAS, and for the inertia.

use num_traits::Float;

use super::symmetric::{Strided, pair_solver};
use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar};

/// Which step a [`Sytrs`] makes, and what its output [`out`](Sytrs::out) is in that step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SytrsStep {
    /// Copies a panel of the Bunch-Kaufman `L` into a form that BLAS can use, as `syconv` does. The
    /// multipliers of the `w` columns from `first` on go below the diagonal of the
    /// `(n − first) × w` output, with their rows in the order that those columns' interchanges
    /// leave.
    Unpack {
        /// The panel's first column.
        first: usize,
    },
    /// Writes the block diagonal `D` to the `n × n` output, with all its zeros.
    Blocks,
    /// Solves with the block diagonal `D`: the `n × r` output `B` is overwritten with `D⁻¹ B`.
    Divide,
    /// Factors Aasen's tridiagonal `T` by LU with partial pivoting, as `gttrf` does. Row `k` of the
    /// `n × 5` output receives the three elements of row `k` of `U`, then the multiplier, and then
    /// 1 if rows were exchanged or else 0. The first zero pivot is recorded in the status.
    Eliminate,
    /// Solves with `T`, as `gttrs` does: the `n × r` output `B` is overwritten with `T⁻¹ B`. The
    /// op's `a` is then what `Eliminate` wrote.
    Substitute,
    /// Finds the inertia of a Hermitian `D`: the 3 × 1 indices of the output receive how many of
    /// its eigenvalues are positive, negative and zero. A block that holds NaN adds to none of
    /// them.
    Count,
}

/// Makes one step of a solve with the factors from [`Sytrf`](crate::op::Sytrf), or counts their
/// inertia.
///
/// These are the parts of LAPACK's `sytrs2` and `sytrs_aa` that are not calls of BLAS.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("syconv", "gttrf", "gttrs"))]
pub struct Sytrs {
    /// Which step to make.
    pub step: SytrsStep,
    /// The factors: `n × n`, symmetric or Hermitian with the lower triangle stored. For
    /// [`Substitute`](SytrsStep::Substitute) it is the `n × 5` factors of `T` instead.
    pub a: Operand,
    /// The `n × 2` pivots of [Bunch and Kaufman](crate::op::Pivoting::BunchKaufman), which `Unpack`
    /// needs. Without them `D` is diagonal.
    pub pivots: Option<Operand>,
    /// The output, which is general. Each step gives its size and meaning.
    pub out: Output,
    /// The status, which only `Eliminate` writes: 1 × 1 indices.
    pub status: Option<Output>,
}

impl Sytrs {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold, and the step says what `out` holds.
        unsafe {
            let (a, n) = (Strided::<T>::new(&self.a, member), self.a.rows());
            let pivots = self.pivots.as_ref().map(|pivots| Strided::new(pivots, member));
            let (factors, cols) = (Factors { a, pivots, n }, self.out.cols());
            let out = || Strided::new(&self.out, member);
            match self.step {
                SytrsStep::Unpack { first } => factors.unpack(first, cols, out()),
                SytrsStep::Blocks => factors.write_blocks(out()),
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

/// One member's factors, of order `n`.
struct Factors<T> {
    a: Strided<T>,
    pivots: Option<Strided<u32>>,
    n: usize,
}

impl<T: Field> Factors<T> {
    /// The row that was exchanged with row `k`.
    fn partner(&self, k: usize) -> usize {
        self.pivots.as_ref().map_or(k, |pivots| pivots.stored(k, 0) as usize)
    }

    /// Whether a 2 × 2 block of `D` starts in row `k`.
    fn starts_pair(&self, k: usize) -> bool {
        self.pivots.as_ref().is_some_and(|pivots| pivots.stored(k, 1) == 1)
    }

    /// The first row of each block of `D`.
    fn blocks(&self) -> impl Iterator<Item = usize> {
        (0..self.n).filter(|&k| k == 0 || !self.starts_pair(k - 1))
    }

    /// The step [`SytrsStep::Unpack`].
    fn unpack(&self, first: usize, width: usize, mut out: Strided<T>) {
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

    /// The step [`SytrsStep::Blocks`].
    fn write_blocks(&self, mut d: Strided<T>) {
        for (i, j) in (0..self.n).flat_map(|j| (0..self.n).map(move |i| (i, j))) {
            let is_in_block = i == j || (i.abs_diff(j) == 1 && self.starts_pair(i.min(j)));
            d.set(i, j, if is_in_block { self.a.entry(i, j) } else { T::ZERO });
        }
    }

    /// The step [`SytrsStep::Divide`], for `cols` right-hand sides.
    fn divide(&self, cols: usize, mut b: Strided<T>) {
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

    /// The step [`SytrsStep::Eliminate`]. It returns the first zero pivot, if there is one.
    fn eliminate(&self, mut lu: Strided<T>) -> Option<usize> {
        let entry =
            |i: usize, j: usize| if i.max(j) < self.n { self.a.entry(i, j) } else { T::ZERO };
        let (mut current, mut zero) = ([entry(0, 0), entry(0, 1), T::ZERO], None);
        for k in 0..self.n {
            let next = [k, k + 1, k + 2].map(|j| entry(k + 1, j));
            let exchange = next[0].abs1() > current[0].abs1();
            let (upper, lower) = if exchange { (next, current) } else { (current, next) };
            if upper[0] == T::ZERO {
                zero.get_or_insert(k);
            }
            let l = lower[0].quotient(upper[0]);
            let row = [upper[0], upper[1], upper[2], l, if exchange { T::ONE } else { T::ZERO }];
            (0..).zip(row).for_each(|(j, value)| lu.set(k, j, value));
            current = [lower[1] - l * upper[1], lower[2] - l * upper[2], T::ZERO];
        }
        zero
    }

    /// The step [`SytrsStep::Substitute`], for `cols` right-hand sides.
    fn substitute(&self, cols: usize, mut b: Strided<T>) {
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

    /// The numbers of positive, negative and zero eigenvalues of `D`.
    fn count(&self) -> [u32; 3] {
        let (mut counts, zero) = ([0; 3], T::Real::ZERO);
        let mut count_sign = |x: T::Real| {
            let kinds = [x > zero, x < zero, x == zero];
            counts.iter_mut().zip(kinds).for_each(|(count, is)| *count += u32::from(is));
        };
        for k in self.blocks() {
            let first = self.a.entry(k, k).real();
            if !self.starts_pair(k) {
                count_sign(first);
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
            signs.into_iter().for_each(&mut count_sign);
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
