//! The op for a panel of Cholesky with diagonal pivoting.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar};
use crate::routines::factorization::op::NOT_FINITE;

/// Factors `width` columns of `Pᵀ A P = L Lᴴ`, as one panel of LAPACK's `pstrf` does. The columns
/// before `first` hold `L`, and the rest of `A` has had their updates.
///
/// Each step takes the first of the largest diagonal elements that remain, and interchanges whole
/// rows and columns. The factorization stops at a pivot that is not above the tolerance, or for the
/// first pivot not above zero. It also stops if a remaining diagonal element is not finite, and
/// then sets the status to [`NOT_FINITE`]. The columns after a stop become zeros, here and in later
/// panels, and have no interchanges.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "pstf2")]
pub struct Pstrf {
    /// The lower triangle of the Hermitian `A`: `n × n`.
    pub a: Output,
    /// For each step, the row that it exchanges with: `n × 1` indices.
    pub pivots: Output,
    /// The number of steps that have been made: 1 × 1 indices. The first panel does not read it.
    pub rank: Output,
    /// The status: 1 × 1 indices.
    pub status: Output,
    /// Scratch for the diagonal of what remains: `n × 1` reals.
    pub diagonal: Output,
    /// 2 × 1 reals. The first panel writes the tolerance to the first, for the others to read. The
    /// second becomes the `α` of the trailing update: −1, or 0 once the factorization has stopped.
    pub state: Output,
    /// The tolerance. If it is negative, it is `n u` times the first pivot, where `u` is the unit
    /// roundoff.
    pub tolerance: f64,
    /// The panel's first column.
    pub first: usize,
    /// The number of columns in the panel.
    pub width: usize,
}

impl Pstrf {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (mut a, [mut pivots, mut rank, mut status], [mut diagonal, mut state]) = unsafe {
            (
                Host::<T>::new(&self.a, member),
                [&self.pivots, &self.rank, &self.status].map(|x| Host::<u32>::new(x, member)),
                [&self.diagonal, &self.state].map(|x| Host::<T::Real>::new(x, member)),
            )
        };
        let (n, first, end) = (self.a.rows(), self.first, self.first + self.width);
        let real = |x: f64| T::Real::from_c64(x.into());
        let mut j = first;
        if first == 0 || rank.stored(0, 0) as usize == first {
            let [remaining] = diagonal.columns();
            (first..n).for_each(|i| remaining[i] = a.stored(i, i).real());
            while j < end {
                if !remaining[j..].iter().all(|x| x.is_finite()) {
                    status.set(0, 0, NOT_FINITE);
                    break;
                }
                let p = (j..n).fold(j, |p, i| if remaining[i] > remaining[p] { i } else { p });
                let pivot = remaining[p];
                if j == 0 {
                    let by_default = real(n as f64 / 2.0) * T::Real::epsilon() * pivot;
                    let tolerance = self.tolerance;
                    state.set(0, 0, if tolerance < 0.0 { by_default } else { real(tolerance) });
                }
                if pivot <= if j == 0 { T::Real::ZERO } else { state.stored(0, 0) } {
                    break;
                }
                pivots.set(j, 0, p as u32);
                remaining[p] = remaining[j];
                interchange(&mut a, n, j, p);
                let root = pivot.sqrt();
                a.set(j, j, T::from_real(root));
                let row = Vec::from_iter((first..j).map(|k| a.stored(j, k).conjugate()));
                for (i, remaining) in remaining.iter_mut().enumerate().skip(j + 1) {
                    let terms = row.iter().zip(first..).map(|(&y, k)| a.stored(i, k) * y);
                    let rest = terms.fold(a.stored(i, j), |rest, term| rest - term);
                    let l = T::from_parts(rest.real() / root, rest.imag() / root);
                    a.set(i, j, l);
                    *remaining -= (l * l.conjugate()).real();
                }
                j += 1;
            }
            rank.set(0, 0, j as u32);
            state.set(1, 0, real(if j == end { -1.0 } else { 0.0 }));
        }
        for col in j..end {
            pivots.set(col, 0, col as u32);
            (col..n).for_each(|i| a.set(i, col, T::ZERO));
        }
    }
}

/// Exchanges the rows and columns `j ≤ p` of a Hermitian matrix whose lower triangle is stored. It
/// leaves element `(j, j)` as it was.
fn interchange<T: Field>(a: &mut Host<T>, n: usize, j: usize, p: usize) {
    if p == j {
        return;
    }
    a.set(p, p, a.stored(j, j));
    a.set(p, j, a.stored(p, j).conjugate());
    for k in (0..n).filter(|&k| k != j && k != p) {
        let (here, there) = ((k.max(j), k.min(j)), (k.max(p), k.min(p)));
        let moved = |x: T| if j < k && k < p { x.conjugate() } else { x };
        let (x, y) = (a.stored(here.0, here.1), a.stored(there.0, there.1));
        a.set(here.0, here.1, moved(y));
        a.set(there.0, there.1, moved(x));
    }
}

impl Operation for Pstrf {
    fn name(&self) -> &'static str {
        "pstrf"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        Shape::new(self.a.rows() - self.first, self.width, self.width, self.a.count())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let Self { a, pivots, rank, status, diagonal, state, .. } = self;
        list_operands([], [a, pivots, rank, status, diagonal, state], [])
    }

    reference_by_member!(a);
}
