//! The norms of columns, reading the matrix in the order in which it lies.

use std::ops::Range;

use num_traits::Float;
use tessal_core::op::{Reduce, Reduction};
use tessal_core::view::Structure;
use tessal_core::{Field, Real, Result, Scalar};

use crate::mat::{Mat, overlap};
use crate::threads::{MOVE, Threads};

const COLUMNS_A_TASK: usize = 256;

/// Partial results down a column, which the compiler keeps in vectors.
const CHAINS: usize = 8;

/// # Safety
/// See the parent module.
pub unsafe fn run<T: Field>(op: &Reduce, threads: Threads) -> Result<()> {
    let (zero, column_work) = (T::Real::ZERO, (op.a.rows() + 1).saturating_mul(MOVE));
    let work = column_work.saturating_mul(op.a.cols());
    threads.each_member(op.out.count(), work, &|member, threads| {
        let (a, out) = (Mat::<T>::of(&op.a, member), Mat::<T::Real>::of(&op.out, member));
        // SAFETY: the operands are valid, and each task has elements of `out` of its own.
        threads.each_piece(a.cols, COLUMNS_A_TASK, column_work, &|cols| unsafe {
            let columns = Columns { a, structure: op.a.structure, cols: cols.clone() };
            let mut norms = match op.reduction {
                Reduction::Sum => columns.fold(|_, x| x, |x, y| x + y),
                _ => columns.fold(|_, x| x, max_or_nan),
            };
            if op.reduction == Reduction::Euclidean {
                let squares = columns.fold(|j, x| (x / norms[j]) * (x / norms[j]), |x, y| x + y);
                for (norm, squares) in norms.iter_mut().zip(squares) {
                    if *norm != zero && norm.is_finite() {
                        *norm *= squares.sqrt();
                    }
                }
            }
            cols.zip(norms).for_each(|(j, norm)| out.set(j, 0, norm));
            Ok(())
        })
    })
}

fn max_or_nan<R: Real>(x: R, y: R) -> R {
    if x.is_nan() | (x > y) { x } else { y }
}

/// `|x|`, without the cost of `hypot` where the squares are safely in range.
fn modulus<T: Field>(x: T) -> T::Real {
    if T::PRECISION.is_complex() && x != T::ZERO {
        let square = x.real() * x.real() + x.imag() * x.imag();
        let safe =
            square.is_finite() && square * T::Real::epsilon() > T::Real::min_positive_value();
        if safe { square.sqrt() } else { x.modulus() }
    } else {
        x.abs1()
    }
}

/// Some columns of the matrix that `a` stands for.
struct Columns<T> {
    a: Mat<T>,
    structure: Structure,
    cols: Range<usize>,
}

impl<T: Field> Columns<T> {
    /// For each column, combines `term(its position in cols, modulus)` over its elements.
    ///
    /// # Safety
    /// The stored part of `a` is valid.
    unsafe fn fold(
        &self,
        term: impl Fn(usize, T::Real) -> T::Real,
        combine: impl Fn(T::Real, T::Real) -> T::Real,
    ) -> Vec<T::Real> {
        let Self { a, structure, ref cols } = *self;
        let mut results = vec![T::Real::ZERO; cols.len()];
        let off_diagonal = structure.uplo().map_or(structure, Structure::UnitTriangular);
        let mirrored = matches!(structure, Structure::Symmetric(_) | Structure::Hermitian(_));
        let sides = [(a, off_diagonal), (a.transpose(), off_diagonal.transpose())];
        // SAFETY: only stored elements are read.
        unsafe {
            for &(a, part) in &sides[..1 + usize::from(mirrored)] {
                if a.runs_down() {
                    for (at, j) in cols.clone().enumerate() {
                        let column = a.block(part.stored_rows(a.rows, j), j..j + 1);
                        let own = fold_column(column, |x| term(at, modulus(x)), &combine);
                        results[at] = combine(results[at], own);
                    }
                } else {
                    for i in 0..a.rows {
                        for j in overlap(cols, part.transpose().stored_rows(a.cols, i)) {
                            let at = j - cols.start;
                            results[at] = combine(results[at], term(at, modulus(a.get(i, j))));
                        }
                    }
                }
            }
            for (at, j) in overlap(cols, 0..a.rows).enumerate() {
                let diagonal = match structure {
                    Structure::General => break,
                    Structure::UnitTriangular(_) => T::Real::ONE,
                    Structure::Hermitian(_) => a.get(j, j).real().abs(),
                    _ => modulus(a.get(j, j)),
                };
                results[at] = combine(results[at], term(at, diagonal));
            }
        }
        results
    }
}

/// # Safety
/// The column is valid.
unsafe fn fold_column<T: Field>(
    column: Mat<T>,
    term: impl Fn(T) -> T::Real,
    combine: impl Fn(T::Real, T::Real) -> T::Real,
) -> T::Real {
    let mut chains = [T::Real::ZERO; CHAINS];
    let whole = if column.down == 1 { column.rows - column.rows % CHAINS } else { 0 };
    for top in (0..whole).step_by(CHAINS) {
        // SAFETY: these rows are contiguous, and in the column.
        let values = unsafe { *column.at(top, 0).cast::<[T; CHAINS]>() };
        chains = std::array::from_fn(|i| combine(chains[i], term(values[i])));
    }
    // SAFETY: these rows are in the column.
    let rest = (whole..column.rows).map(|i| term(unsafe { column.get(i, 0) }));
    chains.into_iter().chain(rest).fold(T::Real::ZERO, combine)
}
