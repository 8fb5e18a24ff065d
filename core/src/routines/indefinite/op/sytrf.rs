//! The op that factors one panel of a symmetric or Hermitian indefinite matrix.

use std::ops::Range;

use num_traits::Float;

use super::symmetric::{Strided, pair_solver};
use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, first_largest, max_or_nan};

/// Bunch and Kaufman's threshold `(1 + √17) / 8`, with which a 2 × 2 pivot allows as much growth as
/// two 1 × 1 pivots.
const ALPHA: f64 = 0.640_388_203_202_207_6;

/// How a [`Sytrf`] chooses its pivots, and where it writes them.
///
/// Elements are compared by `|re| + |im|`. The first of a tie, or the first NaN, counts as the
/// largest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Pivoting {
    /// No pivoting: `A = L D Lᴴ` with a diagonal `D`.
    None,
    /// Bunch-Kaufman pivoting, as in `lasyf`: `A = L D Lᴴ`, where `D` has 1 × 1 and 2 × 2 blocks.
    /// No interchange moves an earlier step's multipliers.
    ///
    /// The output is `n × 2` indices. Entry `(k, 0)` becomes the row that was exchanged with row
    /// `k`, and entry `(k, 1)` becomes 1 if a 2 × 2 block starts there, or else 0.
    ///
    /// A block that starts in the panel's last column takes the next one too, which the next panel
    /// then skips.
    BunchKaufman(Output),
    /// Aasen's method, as in `lasyf_aa`: `P A Pᵀ = L T Lᴴ` with a tridiagonal `T`. Column `k + 1`
    /// of `L` is stored below `T` in column `k`.
    ///
    /// The output is `n × 1` indices. The step on column `k` writes entry `k + 1`, the row that it
    /// exchanged with row `k + 1`.
    Aasen(Output),
}

/// Factors one panel of a symmetric or Hermitian indefinite matrix, as LAPACK's `lasyf` or
/// `lasyf_aa` does. The updates of all earlier panels have been applied to `A`.
///
/// The op makes its interchanges in the trailing matrix too, but leaves the update of that matrix
/// to the driver: from row and column `first + width` on, `A -= left rightᴴ`. For a symmetric `A`,
/// read `ᵀ` for each `ᴴ`.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("lasyf", "lahef", "lasyf_aa", "lahef_aa"))]
pub struct Sytrf {
    /// The whole matrix `A`, in which the panel is overwritten with its factors: `n × n`, symmetric
    /// or Hermitian with the lower triangle stored. `n` is below 2³¹.
    pub a: Output,
    /// The panel's first column.
    pub first: usize,
    /// The panel's number of columns, from 1 to `n − first`.
    pub width: usize,
    /// The method, with the output for its pivots.
    pub pivoting: Pivoting,
    /// Receives the left factor of the trailing update, which is `L`, or `L T` in Aasen's method:
    /// `n × (width + 1)`, with contiguous columns. Rows before `first + width` become unspecified.
    pub left: Output,
    /// Receives the right factor of the trailing update, which is `L D`, or `L` in Aasen's method.
    /// It has the shape and the unspecified rows of `left`.
    pub right: Output,
    /// Scratch for the two columns among which a pivot is chosen: `n × 2`, with contiguous columns.
    pub candidates: Output,
    /// The status: 1 × 1 indices. If the 1 × 1 block in column `k` of `D` is zero or NaN, a status
    /// of 0 becomes `origin + k + 1`. Aasen's method has no status.
    pub status: Option<Output>,
    /// The row and column at which `A` starts in a larger matrix.
    pub origin: usize,
    /// Whether `A` is an upper triangle with both indices reversed. The status then counts from the
    /// other end, and becomes `n − k`.
    pub reversed: bool,
}

impl Sytrf {
    /// Computes one member on the host. Nearly all of the arithmetic is left to
    /// `add_product(rows, cols, x, y)`, which must compute `y += left(rows, cols) x`, so that a
    /// backend can supply a fast gemv.
    ///
    /// # Safety
    /// As for [`reference`](Operation::reference), and `T` is the op's precision.
    pub unsafe fn on_host<T: Field>(
        &self,
        member: usize,
        add_product: impl Fn(Range<usize>, Range<usize>, &[T], &mut [T]),
    ) {
        // SAFETY: the conditions of `reference` hold.
        let ([a, left, right, candidates], pivots, mut status) = unsafe {
            let matrices = [&self.a, &self.left, &self.right, &self.candidates];
            (
                matrices.map(|operand| Strided::new(operand, member)),
                self.pivots().map(|operand| Strided::new(operand, member)),
                self.status.as_ref().map(|operand| Host::<u32>::new(operand, member)),
            )
        };
        let (n, first, end) = (self.a.rows(), self.first, self.first + self.width);
        let mut panel =
            Panel { a, left, right, candidates, n, first, end, skipped: 0, add_product };
        match (&self.pivoting, pivots) {
            (Pivoting::Aasen(_), Some(pivots)) => panel.aasen(pivots),
            (_, pivots) => panel.bunch_kaufman(pivots, |k| {
                let pivot = if self.reversed { n - 1 - k } else { self.origin + k };
                status.iter_mut().for_each(|status| status.report(pivot));
            }),
        }
    }

    /// The output for the pivots, unless the method has none.
    pub fn pivots(&self) -> Option<&Operand> {
        match &self.pivoting {
            Pivoting::None => None,
            Pivoting::BunchKaufman(pivots) | Pivoting::Aasen(pivots) => Some(pivots),
        }
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        unsafe {
            let left = Host::<T>::new(&self.left, member);
            self.on_host::<T>(member, |rows, cols, x, y| {
                for (j, &x) in cols.zip(x) {
                    rows.clone().zip(&mut *y).for_each(|(i, y)| *y += left.stored(i, j) * x);
                }
            });
        }
    }
}

/// The factorization of one member's panel, which is columns `first..end` of `A`. Column `k` of `A`
/// goes with column `k − first` of `left` and `right`.
struct Panel<T, F> {
    a: Strided<T>,
    left: Strided<T>,
    right: Strided<T>,
    candidates: Strided<T>,
    n: usize,
    first: usize,
    end: usize,
    /// 1 if a 2 × 2 pivot of the previous panel took column `first`, and else 0.
    skipped: usize,
    /// The gemv of [`Sytrf::on_host`].
    add_product: F,
}

impl<T: Field, F: Fn(Range<usize>, Range<usize>, &[T], &mut [T])> Panel<T, F> {
    /// Copies column `col` of `A`, from row `k` on, to a column of `candidates`, and applies the
    /// updates of the panel's steps before `k` to it.
    fn update(&mut self, k: usize, col: usize, candidate: usize) {
        let steps = self.skipped..k - self.first;
        let x = Vec::from_iter(steps.clone().map(|j| -self.a.mirror(self.right.stored(col, j))));
        let y = self.candidates.column(k, candidate);
        (k..).zip(&mut *y).for_each(|(i, y)| *y = self.a.entry(i, col));
        (self.add_product)(k..self.n, steps, &x, y);
        y[col - k] = self.a.on_diagonal(y[col - k]);
    }

    /// The row and the size of the largest element in a column of `candidates`, from row `k` on.
    /// Row `col`, which holds the diagonal element, is left out.
    fn largest(&mut self, k: usize, col: usize, candidate: usize) -> (usize, T::Real) {
        let y = self.candidates.column(k, candidate);
        let size = |i: usize| if k + i == col { -T::Real::ONE } else { y[i].abs1() };
        let i = first_largest((0..y.len()).map(size));
        // The size of a finite complex number may have overflowed.
        let most = T::Real::max_value();
        (k + i, if size(i) > most { most } else { max_or_nan(size(i), T::Real::ZERO) })
    }

    /// Exchanges rows and columns `p ≤ r` of `A` from column `from` on, and the rows of `steps`
    /// columns of `left` and `right`.
    fn interchange(&mut self, p: usize, r: usize, from: usize, steps: usize) {
        if p == r {
            return;
        }
        let a = &mut self.a;
        (from..p).for_each(|j| a.swap((p, j), (r, j)));
        a.swap((p, p), (r, r));
        for i in p + 1..r {
            let (x, y) = (a.stored(i, p), a.stored(r, i));
            a.set(i, p, a.mirror(y));
            a.set(r, i, a.mirror(x));
        }
        a.set(r, p, a.mirror(a.stored(r, p)));
        (r + 1..self.n).for_each(|i| a.swap((i, p), (i, r)));
        for j in self.skipped..steps {
            self.left.swap((p, j), (r, j));
            self.right.swap((p, j), (r, j));
        }
    }

    /// Chooses the pivot of step `k` by the rule of Bunch and Kaufman. It returns the pivot's
    /// order, 1 or 2, and the row that is to become its last. Unless that row is `k`, its column is
    /// left as the second candidate.
    fn choose(&mut self, k: usize) -> (usize, usize) {
        let alpha = T::Real::from_c64(ALPHA.into());
        let on_diagonal = self.candidates.stored(k, 0).abs1();
        let (row, in_column) = self.largest(k, k, 0);
        if on_diagonal >= alpha * in_column || on_diagonal.is_nan() {
            return (1, k);
        }
        self.update(k, row, 1);
        // The two columns share an element, but have rounded it differently.
        let in_row = max_or_nan(self.largest(k, row, 1).1, in_column);
        if on_diagonal > T::Real::ZERO && on_diagonal >= alpha * in_column * (in_column / in_row) {
            (1, k)
        } else if self.candidates.stored(row, 1).abs1() >= alpha * in_row {
            (1, row)
        } else {
            (2, row)
        }
    }

    /// Factors the panel as `L D Lᴴ`, with no pivoting if there are no `pivots`. It writes `L` to
    /// `left` and `L D` to `right`, and calls `fail` with each column whose pivot is zero or NaN.
    fn bunch_kaufman(&mut self, mut pivots: Option<Strided<u32>>, mut fail: impl FnMut(usize)) {
        let Self { n, first, end, .. } = *self;
        let before = pivots.as_ref().zip(first.checked_sub(1));
        self.skipped = before.map_or(0, |(pivots, k)| pivots.stored(k, 1) as usize);
        for j in [0, end - first] {
            self.left.column(first, j).fill(T::ZERO);
            self.right.column(first, j).fill(T::ZERO);
        }
        let mut k = first + self.skipped;
        while k < end {
            self.update(k, k, 0);
            let (order, row) = if pivots.is_some() { self.choose(k) } else { (1, k) };
            let (j, last) = (k - first, k + order - 1);
            self.interchange(last, row, last, j);
            for e in 0..order {
                let y = self.candidates.column(k, if order == 1 && row != k { 1 } else { e });
                y.swap(last - k, row - k);
                self.right.column(k, j + e).copy_from_slice(y);
            }
            let Self { a, left, right, .. } = self;
            let pivot = right.stored(k, j);
            a.set(k, k, pivot);
            if order == 1 {
                if pivot == T::ZERO || pivot.abs1().is_nan() {
                    fail(k);
                }
                for i in k + 1..n {
                    let l = multiplier(right.stored(i, j), pivot);
                    a.set(i, k, l);
                    left.set(i, j, l);
                }
            } else {
                let (below, second) = (right.stored(last, j), right.stored(last, j + 1));
                a.set(last, k, below);
                a.set(last, last, second);
                left.set(last, j, T::ZERO);
                // A row of L solves Dᵀ lᵀ = wᵀ.
                let solve = pair_solver([pivot, below, a.mirror(below), second]);
                for i in last + 1..n {
                    let l = solve([right.stored(i, j), right.stored(i, j + 1)]);
                    for (e, l) in l.into_iter().enumerate() {
                        a.set(i, k + e, l);
                        left.set(i, j + e, l);
                    }
                }
            }
            if let Some(pivots) = &mut pivots {
                pivots.set(k, 0, k as u32);
                pivots.set(k, 1, 1);
                pivots.set(last, 0, row as u32);
                pivots.set(last, 1, 0);
            }
            k += order;
        }
        if k > end {
            // The caller's update must leave the extra column as it is.
            (0..=end - first).for_each(|j| self.right.set(end, j, T::ZERO));
        }
    }

    /// Factors the panel by Aasen's method. It writes `H = L T` to `left`, and `L` to `right`.
    fn aasen(&mut self, mut pivots: Strided<u32>) {
        let Self { n, first, end, .. } = *self;
        if first == 0 {
            pivots.set(0, 0, 0);
        }
        self.right.set(first, 0, T::ONE);
        for i in first + 1..n {
            self.right.set(i, 0, if first == 0 { T::ZERO } else { self.a.stored(i, first - 1) });
        }
        // `above` is T(k − 1, k). In the panel's first column, the previous trailing update has
        // included it.
        let mut above = T::ZERO;
        for k in first..end {
            let j = k - first;
            let x = Vec::from_iter((0..j).map(|j| -self.a.mirror(self.right.stored(k, j))));
            let Self { a, left, right, candidates, add_product, .. } = self;
            // H(:, k) = A(:, k) − H L(k, :)ᴴ
            let v = candidates.column(k, 0);
            (k..).zip(&mut *v).for_each(|(i, v)| *v = a.entry(i, k));
            add_product(k..n, 0..j, &x, v);
            left.column(k, j).copy_from_slice(v);
            // L(:, k + 1) T(k + 1, k) = H(:, k) − L(:, k − 1) T(k − 1, k) − L(:, k) T(k, k)
            if j > 0 {
                v.iter_mut().zip(right.column(k, j - 1)).for_each(|(v, l)| *v -= *l * above);
            }
            let diagonal = a.on_diagonal(v[0]);
            v.iter_mut().zip(right.column(k, j)).for_each(|(v, l)| *v -= *l * diagonal);
            a.set(k, k, diagonal);
            if k + 1 == n {
                return;
            }
            let row = self.largest(k, k, 0).0;
            pivots.set(k + 1, 0, row as u32);
            self.interchange(k + 1, row, 0, j + 1);
            self.candidates.swap((k + 1, 0), (row, 0));
            let below = self.candidates.stored(k + 1, 0);
            self.a.set(k + 1, k, below);
            self.right.set(k + 1, j + 1, T::ONE);
            for i in k + 2..n {
                let l = multiplier(self.candidates.stored(i, 0), below);
                self.a.set(i, k, l);
                self.right.set(i, j + 1, l);
            }
            above = self.a.mirror(below);
        }
        // With this part of the next column of H, the update is Hermitian.
        let width = end - first;
        (end..n).for_each(|i| self.left.set(i, width, self.right.stored(i, width - 1) * above));
    }
}

/// The multiplier `x / pivot`. A zero pivot leaves `x` as it is.
#[inline]
fn multiplier<T: Field>(x: T, pivot: T) -> T {
    if pivot == T::ZERO { x } else { x.quotient(pivot) }
}

impl Operation for Sytrf {
    fn name(&self) -> &'static str {
        "sytrf"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        Shape::new(self.a.rows() - self.first, self.width, self.width, self.a.count())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let Self { a, pivoting, left, right, candidates, status, .. } = self;
        let pivots = match pivoting {
            Pivoting::None => None,
            Pivoting::BunchKaufman(pivots) | Pivoting::Aasen(pivots) => Some(pivots),
        };
        list_operands([], [a, left, right, candidates].into_iter().chain(status).chain(pivots), [])
    }

    reference_by_member!(a);
}
