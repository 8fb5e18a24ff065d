//! The norms of columns, reading the matrix in the order in which it lies.

use std::ops::Range;

use num_traits::Float;
use tessal_core::op::{Reduce, Reduction, Reused, largest_part};
use tessal_core::view::Structure;
use tessal_core::{Field, Real, Result, Scalar};

use super::columns::{Columns, each_group};
use crate::mat::{Mat, overlap};
use crate::shaped::Shaped;
use crate::threads::Threads;

/// The number of partial results down a column, which the compiler keeps in vectors.
const CHAINS: usize = 8;

/// Takes a norm of each column.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Scalar>(op: &Reduce, threads: Threads) -> Result<()> {
    // SAFETY: the operands are valid.
    unsafe {
        each_group(&op.a, &op.out, threads, &|columns| {
            let a = Shaped::<T>::of(&op.a, columns.member);
            match op.reduction {
                Reduction::Sum => fold::<T, false>(a, columns, |_, x| modulus(x)),
                Reduction::SumOfParts => fold::<T, false>(a, columns, |_, x| x.abs1()),
                Reduction::Max => largest(a, columns),
                Reduction::MaxOfParts => fold::<T, true>(a, columns, |_, x| largest_part(x)),
                _ => euclidean(a, columns),
            }
        })
    }
}

/// The largest modulus in each column.
///
/// # Safety
/// `a` is valid.
unsafe fn largest<T: Scalar>(a: Shaped<T>, columns: &Columns) -> Result<Reused<T::Real>> {
    // SAFETY: the conditions are the same.
    unsafe { fold::<T, true>(a, columns, |_, x| modulus(x)) }
}

/// The Euclidean norm of each column. One pass serves unless the squares leave the range. Otherwise the elements are scaled by a power of two, which changes no rounding.
///
/// # Safety
/// `a` is valid.
unsafe fn euclidean<T: Scalar>(a: Shaped<T>, columns: &Columns) -> Result<Reused<T::Real>> {
    // SAFETY: the conditions are the same.
    unsafe {
        let sums = fold::<T, false>(a, columns, |_, x| square(x))?;
        if sums.iter().all(|&sum| is_in_range(sum)) {
            return Ok(sums.iter().copied().map(Float::sqrt).collect());
        }
        let scales = Reused::from_iter(largest(a, columns)?.iter().copied().map(power_of_two));
        let sums = fold::<T, false>(a, columns, |j, x| {
            square(T::Acc::from_parts(x.real() / scales[j], x.imag() / scales[j]))
        })?;
        Ok(sums
            .iter()
            .copied()
            .zip(scales.iter())
            .map(|(sum, &scale)| scale * sum.sqrt())
            .collect())
    }
}

/// The power of two at or below `x`, kept among the normal numbers.
fn power_of_two<R: Real>(x: R) -> R {
    const EXPONENT: u64 = f64::INFINITY.to_bits();
    let normal: f64 = x.max(R::min_positive_value()).min(R::max_value()).into();
    R::from_c64(f64::from_bits(normal.to_bits() & EXPONENT).into())
}

#[inline(always)]
fn square<T: Field>(x: T) -> T::Real {
    let real = x.real() * x.real();
    if T::PRECISION.is_complex() { real + x.imag() * x.imag() } else { real }
}

/// Whether a sum of squares has lost nothing to overflow or underflow.
#[inline(always)]
fn is_in_range<R: Real>(sum: R) -> bool {
    sum.is_finite() && sum * R::epsilon() > R::min_positive_value()
}

/// `|x|`, without the cost of `hypot` where the squares are safely in range.
#[inline(always)]
fn modulus<T: Field>(x: T) -> T::Real {
    match square(x) {
        _ if !T::PRECISION.is_complex() || x == T::ZERO => x.abs1(),
        square if is_in_range(square) => square.sqrt(),
        _ => x.modulus(),
    }
}

/// The sum of two numbers, or with `MAX` the larger, which is NaN if either is.
#[inline(always)]
fn combine<R: Real, const MAX: bool>(x: R, y: R) -> R {
    match MAX {
        false => x + y,
        true if x.is_nan() | (x > y) => x,
        true => y,
    }
}

/// For each column, combines `term(its position among the columns, x)` over its elements.
///
/// # Safety
/// `a` is valid.
unsafe fn fold<T: Scalar, const MAX: bool>(
    a: Shaped<T>,
    columns: &Columns,
    term: impl Fn(usize, T::Acc) -> T::Real + Sync,
) -> Result<Reused<T::Real>> {
    let (cols, beside) = (&columns.cols, a.off_diagonal());
    let sides = [beside, beside.transpose()];
    // SAFETY: only stored elements are read.
    let part = |rows: Range<usize>| unsafe {
        let mut results = Reused::filled(T::Real::ZERO, cols.len());
        let mut include = |j: usize, value| {
            results[j - cols.start] = combine::<_, MAX>(results[j - cols.start], value);
        };
        for side in &sides[..1 + usize::from(a.structure.is_mirrored())] {
            if side.runs_down() {
                for j in cols.clone() {
                    let column = side.column(overlap(&rows, side.stored_rows(j)), j);
                    include(j, fold_column::<T, MAX>(column, |x| term(j - cols.start, x)));
                }
                continue;
            }
            let lines = side.transpose();
            for i in overlap(&rows, side.rows_of(cols)) {
                let stored = overlap(cols, lines.stored_rows(i));
                let row = lines.column(stored.clone(), i);
                for (at, j) in stored.enumerate() {
                    include(j, term(j - cols.start, row.get(at, 0).widen()));
                }
            }
        }
        if a.structure != Structure::General {
            overlap(cols, rows).for_each(|j| include(j, term(j - cols.start, a.diagonal(j))));
        }
        results
    };
    columns.fold(&part, combine::<_, MAX>)
}

/// Combines `term` of the elements of one column.
///
/// # Safety
/// The column is valid.
unsafe fn fold_column<T: Scalar, const MAX: bool>(
    column: Mat<T>,
    term: impl Fn(T::Acc) -> T::Real,
) -> T::Real {
    let mut chains = [T::Real::ZERO; CHAINS];
    let whole = if column.down == 1 { column.rows - column.rows % CHAINS } else { 0 };
    for top in (0..whole).step_by(CHAINS) {
        // SAFETY: these rows are contiguous, and in the column.
        let values = unsafe { *column.at(0, 0).wrapping_add(top).cast::<[T; CHAINS]>() };
        chains = std::array::from_fn(|i| combine::<_, MAX>(chains[i], term(values[i].widen())));
    }
    // SAFETY: these rows are in the column.
    let rest = (whole..column.rows).map(|i| term(unsafe { column.get(i, 0) }.widen()));
    chains.into_iter().chain(rest).fold(T::Real::ZERO, combine::<_, MAX>)
}
