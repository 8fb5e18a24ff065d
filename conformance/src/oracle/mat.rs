//! A matrix on the host, as a function of position.

use std::ops::Range;
use std::sync::Arc;

use tessal_core::view::Structure;
use tessal_core::{Field, Uplo, c64};

use super::DoubleDouble;

/// The most rows that a thread takes at a time.
const STRIP: usize = 128;
/// More diagonals than any matrix has.
const ALL: usize = usize::MAX / 4;

/// A matrix on the host, whose elements are computed on demand from their positions. A clone is
/// cheap.
#[derive(Clone)]
pub struct Mat {
    pub rows: usize,
    pub cols: usize,
    /// The diagonals below and above the main one outside which all elements are zero. No sum
    /// touches those zeros, so they propagate no NaN and cost no time.
    band: [usize; 2],
    element: Arc<dyn Fn(usize, usize) -> c64 + Send + Sync>,
}

impl Mat {
    pub fn new(
        rows: usize,
        cols: usize,
        element: impl Fn(usize, usize) -> c64 + Send + Sync + 'static,
    ) -> Self {
        Self { rows, cols, band: [ALL; 2], element: Arc::new(element) }
    }

    pub fn constant(rows: usize, cols: usize, value: c64) -> Self {
        Self::new(rows, cols, move |_, _| value)
    }

    pub fn from_columns(rows: usize, cols: usize, values: Vec<c64>) -> Self {
        Self::new(rows, cols, move |i, j| values[i + j * rows])
    }

    #[inline]
    pub fn at(&self, i: usize, j: usize) -> c64 {
        (self.element)(i, j)
    }

    /// Iterates over every `(i, j)`, column by column.
    pub fn positions(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let rows = self.rows;
        (0..self.cols).flat_map(move |j| (0..rows).map(move |i| (i, j)))
    }

    pub fn column(&self, j: usize) -> Vec<c64> {
        (0..self.rows).map(|i| self.at(i, j)).collect()
    }

    pub fn is_finite(&self) -> bool {
        self.positions().all(|(i, j)| self.at(i, j).is_finite())
    }

    /// Returns the matrix with `change(i, j, element)` for each element.
    pub fn map(&self, change: impl Fn(usize, usize, c64) -> c64 + Send + Sync + 'static) -> Self {
        let a = self.clone();
        Self::new(a.rows, a.cols, move |i, j| change(i, j, a.at(i, j)))
    }

    /// Returns the matrix with one element replaced.
    pub fn with(&self, place: (usize, usize), value: f64) -> Self {
        self.map(move |i, j, z| if (i, j) == place { value.into() } else { z })
    }

    /// Returns the leading `rows × cols` block.
    pub fn leading(&self, rows: usize, cols: usize) -> Self {
        Self { rows, cols, ..self.clone() }
    }

    pub fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let a = self.clone();
        Self::new(rows.len(), cols.len(), move |i, j| a.at(rows.start + i, cols.start + j))
    }

    pub fn transpose(&self) -> Self {
        let (a, [lower, upper]) = (self.clone(), self.band);
        Self { band: [upper, lower], ..Self::new(a.cols, a.rows, move |i, j| a.at(j, i)) }
    }

    pub fn adjoint(&self) -> Self {
        let (a, [lower, upper]) = (self.clone(), self.band);
        Self { band: [upper, lower], ..Self::new(a.cols, a.rows, move |i, j| a.at(j, i).conj()) }
    }

    /// Returns the matrix with the order of its rows and of its columns reversed.
    pub fn reversed(&self) -> Self {
        let a = self.clone();
        Self::new(a.rows, a.cols, move |i, j| a.at(a.rows - 1 - i, a.cols - 1 - j))
    }

    pub fn minus(&self, b: &Self) -> Self {
        let b = b.clone();
        self.map(move |i, j, z| z - b.at(i, j))
    }

    /// Returns `[A B]`.
    pub fn beside(&self, b: &Self) -> Self {
        let (a, b) = (self.clone(), b.clone());
        Self::new(a.rows, a.cols + b.cols, move |i, j| match j.checked_sub(a.cols) {
            None => a.at(i, j),
            Some(j) => b.at(i, j),
        })
    }

    /// Returns the matrix with only so many diagonals below and above the main one.
    pub fn banded(&self, [lower, upper]: [usize; 2]) -> Self {
        let a = self.clone();
        let within =
            move |i, j| if i <= j + lower && j <= i + upper { a.at(i, j) } else { 0.0.into() };
        let band = [lower.min(self.band[0]), upper.min(self.band[1])];
        Self { band, ..Self::new(self.rows, self.cols, within) }
    }

    /// The columns in which some rows meet the band.
    pub fn reach(&self, rows: Range<usize>) -> Range<usize> {
        rows.start.saturating_sub(self.band[0])..self.cols.min(rows.end + self.band[1])
    }

    /// The most elements that a row has inside the band.
    pub fn width(&self) -> usize {
        self.cols.min(self.band[0] + self.band[1] + 1)
    }

    /// Returns `P A`, where step `i` of `P` exchanges rows `i` and `pivots[i]`.
    pub fn interchanged(&self, pivots: &[usize]) -> Self {
        let (a, mut order) = (self.clone(), Vec::from_iter(0..self.rows));
        pivots.iter().enumerate().for_each(|(i, &pivot)| order.swap(i, pivot));
        Self::new(a.rows, a.cols, move |i, j| a.at(order[i], j))
    }

    /// Returns the whole matrix that the stored part of a structure stands for.
    pub fn expanded(&self, structure: Structure) -> Self {
        let a = self.clone();
        if structure == Structure::General {
            return a;
        }
        let band = match structure {
            Structure::Symmetric(_) | Structure::Hermitian(_) => [ALL; 2],
            _ if structure.uplo() == Some(Uplo::Lower) => [ALL, 0],
            _ => [0, ALL],
        };
        let expanded = Self::new(a.rows, a.cols, move |i, j| match structure {
            Structure::Hermitian(_) if i == j => a.at(i, i).re.into(),
            _ if structure.stored_rows(a.rows, j).contains(&i) => a.at(i, j),
            Structure::Symmetric(_) => a.at(j, i),
            Structure::Hermitian(_) => a.at(j, i).conj(),
            _ => f64::from(i == j).into(),
        });
        Self { band, ..expanded }
    }

    /// Returns `A B`, with each element rounded once.
    pub fn times(&self, b: &Self) -> Self {
        let dot = |(i, j)| {
            DoubleDouble::dot((0..self.cols).map(|p| (self.at(i, p), b.at(p, j)))).rounded()
        };
        let product = self.leading(self.rows, b.cols).positions().map(dot).collect();
        Self::from_columns(self.rows, b.cols, product)
    }

    /// Returns `A B` for a large `A` and a `B` of few columns.
    pub fn times_in_threads(&self, b: &Self) -> Self {
        let columns = (0..b.cols).flat_map(|j| self.times_vector(&b.column(j)));
        Self::from_columns(self.rows, b.cols, columns.map(|(sum, _)| sum).collect())
    }

    /// Returns each element of `A x`, with the squared length of that row of `A`. Kahan's summation
    /// keeps the oracle's rounding of a long row from counting against the device.
    pub fn times_vector(&self, x: &[c64]) -> Vec<(c64, f64)> {
        let rows = self.fold_rows(|(sum, excess, squares): &mut (c64, c64, f64), _, j, z| {
            let term = z * x[j] - *excess;
            let next = *sum + term;
            (*sum, *excess, *squares) = (next, (next - *sum) - term, *squares + z.norm_sqr());
        });
        rows.into_iter().map(|(sum, _, squares)| (sum, squares)).collect()
    }

    /// Returns the inverse of a lower triangular matrix.
    pub fn lower_inverse(&self) -> Self {
        let (n, mut x) = (self.rows, Vec::new());
        for (i, j) in self.positions() {
            let known = DoubleDouble::dot((j..i).map(|p| (self.at(i, p), x[p + j * n])));
            x.push((f64::from(i == j) - known.rounded()) / self.at(i, i));
        }
        Self::from_columns(n, n, x)
    }

    /// Returns the largest sum of moduli in a column, or NaN.
    pub fn one_norm(&self) -> f64 {
        let modulus = |i, j| (self.at(i, j).modulus().into(), 1.0.into());
        let sum = |j| DoubleDouble::dot((0..self.rows).map(|i| modulus(i, j))).rounded().re;
        (0..self.cols).map(sum).fold(0.0, super::max_or_nan)
    }

    /// Returns the Frobenius norm. The squares of the elements must be in range.
    pub fn frobenius(&self) -> f64 {
        let rows = self.fold_rows(|sum: &mut f64, _, _, z| *sum += z.norm_sqr());
        rows.iter().sum::<f64>().sqrt()
    }

    /// Folds each row into a separate state by `step(state, i, j, element)`, with threads if the
    /// matrix is large.
    pub fn fold_rows<S: Default + Clone + Send>(
        &self,
        step: impl Fn(&mut S, usize, usize, c64) + Sync,
    ) -> Vec<S> {
        let mut states = vec![S::default(); self.rows];
        let strip = (self.rows / 64).clamp(8, STRIP);
        let fold_strip = |(index, states): (usize, &mut [S])| {
            let first = index * strip;
            for j in self.reach(first..first + states.len()) {
                let end = (j + self.band[0] + 1).min(first + states.len());
                for i in first.max(j.saturating_sub(self.band[1]))..end {
                    step(&mut states[i - first], i, j, self.at(i, j));
                }
            }
        };
        if self.rows * self.width() < 1 << 20 {
            states.chunks_mut(strip).enumerate().for_each(fold_strip);
        } else {
            crate::parallel::map(states.chunks_mut(strip).enumerate(), fold_strip);
        }
        states
    }
}
