//! Residuals and backward errors of a solve, computed on the host. The benchmark of sparse QR
//! checks its answers with them, and `tessal solve` refines and reports with them on a grid.
//!
//! Sums are compensated, so the measure itself is off by about one epsilon of `f64` whatever the
//! order. Everything is first scaled to near one by powers of two, so nothing overflows.

use rayon::prelude::*;
use tessal_core::op::add_exactly;
use tessal_core::sparse::SparseMatrix;
use tessal_core::{Field, Scalar, c64};

use tessal_io::{Dense, with_values};

/// The rows that a thread sums side by side, where the elements of a column lie apart in memory.
const STRIDED_ROWS: usize = 8;
/// The rows that a thread sums side by side, where columns are contiguous.
const CONTIGUOUS_ROWS: usize = 512;

/// The residual of a solution, and two measures of it.
pub struct Residual<M = Dense> {
    /// `B − A X`.
    pub matrix: M,
    /// The largest 2-norm of a column.
    pub norm: f64,
    /// The largest `‖b − A x‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞)` of a column. For a fit, whose residual need
    /// only be orthogonal to the columns of `A`, the numerator is `‖Aᴴ (b − A x)‖∞ / ‖A‖₁`.
    pub backward_error: f64,
}

/// A matrix on the host, whose rows can be summed.
pub trait HostMatrix: Copy {
    /// The numbers of rows and columns.
    fn size(self) -> [usize; 2];

    /// Whether all elements are known to be real.
    fn is_real(self) -> bool;

    /// The largest real or imaginary part.
    fn largest(self) -> f64;

    /// Adds `term(A(i, j), j)` to the compensated sum of each row `i`, of the matrix or its transpose.
    fn add_rows<S: Field>(
        self,
        transposed: bool,
        sums: &mut [[S; 2]],
        term: impl Fn(c64, usize) -> S + Sync,
    );
}

impl HostMatrix for &Dense {
    fn size(self) -> [usize; 2] {
        [self.rows, self.cols]
    }

    fn is_real(self) -> bool {
        !self.precision().is_complex()
    }

    fn largest(self) -> f64 {
        with_values!(self, values => values.par_chunks(1 << 16).map(largest_part).reduce(|| 0.0, f64::max))
    }

    fn add_rows<S: Field>(
        self,
        transposed: bool,
        sums: &mut [[S; 2]],
        term: impl Fn(c64, usize) -> S + Sync,
    ) {
        let (down, along) = self.strides();
        let (down, along, cols) =
            if transposed { (along, down, self.rows) } else { (down, along, self.cols) };
        let run = if down == 1 { CONTIGUOUS_ROWS } else { STRIDED_ROWS };
        for_each_chunk(sums, run, &|block, sums| {
            with_values!(self, values => for j in 0..cols {
                let column = &values[block * run * down + j * along..];
                for (i, sum) in sums.iter_mut().enumerate() {
                    add_exactly(sum, term(column[i * down].to_c64(), j));
                }
            });
        });
    }
}

/// Calls `work` with the index and the contents of each chunk, in parallel. The closure is `dyn` so
/// that rayon is not compiled again for each.
fn for_each_chunk<S: Send>(all: &mut [S], len: usize, work: &(dyn Fn(usize, &mut [S]) + Sync)) {
    all.par_chunks_mut(len).enumerate().for_each(|(index, chunk)| work(index, chunk));
}

impl HostMatrix for &SparseMatrix<c64> {
    fn size(self) -> [usize; 2] {
        [self.rows(), self.cols()]
    }

    fn is_real(self) -> bool {
        false
    }

    fn largest(self) -> f64 {
        largest_part(self.values())
    }

    fn add_rows<S: Field>(
        self,
        transposed: bool,
        sums: &mut [[S; 2]],
        term: impl Fn(c64, usize) -> S + Sync,
    ) {
        for (i, j, a) in self.triplets() {
            let (i, j) = if transposed { (j, i) } else { (i, j) };
            add_exactly(&mut sums[i], term(a, j));
        }
    }
}

/// A matrix `A`, seen as `2^exponent Â`, where the largest element of `Â` is near one.
pub struct Scaled<A> {
    a: A,
    exponent: i32,
    /// Whether it stands for the transpose of `a`.
    transposed: bool,
    /// `‖Â‖∞`.
    norm: f64,
}

impl<A: HostMatrix> Scaled<A> {
    /// Finds the scale and the norm of a matrix.
    pub fn new(a: A) -> Self {
        Self::with_norm(a, exponent(a.largest()), false)
    }

    /// Returns the transpose, with its norm.
    pub fn transpose(&self) -> Self {
        Self::with_norm(self.a, self.exponent, !self.transposed)
    }

    /// The rows and columns of what it stands for.
    fn size(&self) -> (usize, usize) {
        let [rows, cols] = self.a.size();
        if self.transposed { (cols, rows) } else { (rows, cols) }
    }

    fn with_norm(a: A, exponent: i32, transposed: bool) -> Self {
        let mut scaled = Self { a, exponent: exponent.clamp(-1000, 1000), transposed, norm: 0.0 };
        let sums = match a.is_real() {
            true => scaled.sum_rows(|_| 0.0, |a: f64, _| a.abs()),
            false => scaled.sum_rows(|_| 0.0, |a: c64, _| a.norm_sqr().sqrt()),
        };
        scaled.norm = largest_part(&sums);
        scaled
    }

    /// Returns `A` times a vector of ones, which is infinite where it overflows.
    pub fn row_sums<W: Field<Real = f64>>(&self) -> Dense {
        let sums = self.sum_rows(|_| W::ZERO, |a: W, _| a);
        let sums = sums.into_iter().map(|sum| shift(sum, self.exponent)).collect();
        Dense::column_major(self.size().0, 1, sums)
    }

    /// Returns the residual of a column-major `X`, or `None` if `X` is not finite. `is_fit` says
    /// that `X` is a least-squares solution.
    pub fn residual<T: Field, W: Field<Real = f64>>(
        &self,
        b: &Dense,
        x: &[T],
        is_fit: bool,
    ) -> Option<Residual>
    where
        A: Sync,
    {
        if !x.iter().all(|x| x.to_c64().is_finite()) {
            return None;
        }
        let (m, n) = self.size();
        let transpose = is_fit.then(|| self.transpose());
        let mut r = vec![W::ZERO; m * b.cols];
        let columns = r.par_chunks_mut(m).zip(x.par_chunks(n)).enumerate();
        let measures = columns.map(|(j, (r, x))| {
            let b = (0..m).map(|i| W::from_c64(b.get(i, j))).collect();
            let x = x.iter().map(|x| W::from_c64(x.to_c64())).collect();
            self.column_residual(b, x, transpose.as_ref(), r)
        });
        let (norm, backward_error) =
            measures.reduce(|| (0.0, 0.0), |x, y| (x.0.max(y.0), x.1.max(y.1)));
        Some(Residual { matrix: Dense::column_major(m, b.cols, r), norm, backward_error })
    }

    /// Sets `r = b − A x`, and returns its 2-norm and the backward error. For a least-squares
    /// solution, pass the matrix's `transpose`.
    pub fn column_residual<W: Field<Real = f64>>(
        &self,
        mut b: Vec<W>,
        mut x: Vec<W>,
        transpose: Option<&Self>,
        r: &mut [W],
    ) -> (f64, f64) {
        // The larger of b and A x sets the scale.
        let scale = exponent(largest_part(&b)).max(self.exponent + exponent(largest_part(&x)));
        b.iter_mut().for_each(|b| *b = shift(*b, -scale));
        x.iter_mut().for_each(|x| *x = shift(*x, self.exponent - scale));
        let scaled = self.sum_rows(|i| b[i], |a: W, j| -(a * x[j]));
        r.iter_mut().zip(&scaled).for_each(|(r, &scaled)| *r = shift(scaled, scale));
        let infinity_norm = |v: &[W]| v.iter().map(|v| v.modulus()).fold(0.0, f64::max);
        let two_norm = scaled.iter().map(|r| r.modulus()).fold(0.0, f64::hypot);
        let bound = self.norm * infinity_norm(&x) + infinity_norm(&b);
        let (defect, bound) = transpose.map_or((infinity_norm(&scaled), bound), |transpose| {
            let normal = transpose.sum_rows(|_| W::ZERO, |a: W, i| a.conjugate() * scaled[i]);
            (infinity_norm(&normal), bound * transpose.norm)
        });
        (shift(two_norm, scale), if bound > 0.0 { defect / bound } else { 0.0 })
    }

    /// Returns `start(i) + Σⱼ term(Â(i, j), j)` for each row `i`.
    fn sum_rows<W: Field<Real = f64>, S: Field>(
        &self,
        start: impl Fn(usize) -> S,
        term: impl Fn(W, usize) -> S + Sync,
    ) -> Vec<S> {
        let factor = shift(1.0, -self.exponent);
        let mut sums: Vec<[S; 2]> = (0..self.size().0).map(|i| [start(i), S::ZERO]).collect();
        self.a.add_rows(self.transposed, &mut sums, |a, j| term(W::from_c64(a * factor), j));
        sums.into_iter().map(|[sum, lost]| sum + lost).collect()
    }
}

/// Returns the largest magnitude of a real or imaginary part.
fn largest_part<T: Scalar>(values: &[T]) -> f64 {
    let larger = |x: f64, y: f64| if x > y { x } else { y };
    values.iter().map(|x| x.to_c64()).map(|x| larger(x.re.abs(), x.im.abs())).fold(0.0, larger)
}

/// Returns about `log₂ size`. For zero it is less than that of any product of two numbers.
pub fn exponent(size: f64) -> i32 {
    size.log2().max(-4000.0) as i32
}

/// Returns `2^power x`, multiplied in steps whose factors are each in range.
pub fn shift<W: Field<Real = f64>>(mut x: W, mut power: i32) -> W {
    while power != 0 {
        let step = power.clamp(-1000, 1000);
        x = W::from_c64(x.to_c64() * 2f64.powi(step));
        power -= step;
    }
    x
}

/// The machine epsilon of `T`.
pub fn epsilon<T: Field>() -> f64 {
    <T::Real as num_traits::Float>::epsilon().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backward_error_is_the_worst_columns_at_any_scale() {
        for (a_scale, x_scale) in [(0, 0), (1021, 0), (-1060, 0), (-500, -560), (1000, -1000)] {
            for row_major in [false, true] {
                // A = [1 2; 3 4]. The second column has r = (0, −3), so 3 / (7 · 1 + 4).
                let a = if row_major { [1.0, 2.0, 3.0, 4.0] } else { [1.0, 3.0, 2.0, 4.0] };
                let a = Dense::column_major(2, 2, a.map(|a| shift(a, a_scale)).to_vec());
                let b = [1.0, 3.0, 3.0, 4.0].map(|b| shift(b, a_scale + x_scale));
                let x = [1.0, 0.0, 1.0, 1.0].map(|x| shift(x, x_scale));
                let a = Dense { row_major, ..a };
                let b = Dense::column_major(2, 2, b.to_vec());
                let residual = Scaled::new(&a).residual::<f64, f64>(&b, &x, false).unwrap();
                assert_eq!(residual.backward_error, 3.0 / 11.0);
                assert_eq!(residual.norm, shift(3.0, a_scale + x_scale));
            }
        }
    }

    #[test]
    fn a_fit_is_judged_by_the_part_of_its_residual_that_it_could_remove() {
        let (a, b) = ([1.0, 1.0], [0.0, 4.0]);
        let [a, b] = [a, b].map(|values| Dense::column_major(2, 1, values.to_vec()));
        let error =
            |x: f64| Scaled::new(&a).residual::<f64, f64>(&b, &[x], true).unwrap().backward_error;
        assert_eq!((error(2.0), error(1.0)), (0.0, 2.0 / (2.0 * 5.0)));
    }

    #[test]
    fn sums_keep_what_rounding_drops() {
        let a = Dense::column_major(3, 3, [[1e20; 3], [1.0; 3], [-1e20; 3]].concat());
        assert_eq!(Scaled::new(&a).row_sums::<f64>().get(2, 0).re, 1.0);
    }
}
