//! The op that finds some rows of the eigenvectors of a Schur form.

use std::ops::Range;

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Real, Scalar};
use crate::routines::schur::host::{eigenvalue, from_complex, times, to_complex};

/// Finds a tile of rows of all right eigenvectors of a Schur form `T`, by back substitution. This is
/// the diagonal step of a blocked `trevc`, whose tiles come from the last to the first.
///
/// The vectors are the columns of an upper triangular `X`. A conjugate pair of a real `T` has the real
/// and imaginary parts of its first vector in two columns. A vector is scaled whole wherever it would
/// grow too large, and a pivot is at least `ε |λ|`.
///
/// A 2 × 2 block that two tiles share is solved with the upper one. The lower tile only updates the
/// right-hand sides in that block's second row.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trevc {
    /// `T`: `n × n`, general, with standard 2 × 2 blocks. Nothing under the subdiagonal is read, nor
    /// the subdiagonal if `T` is complex.
    pub t: Operand,
    /// The largest part of `T`: 1 × 1, real.
    pub largest: Operand,
    /// The rows of the tile.
    pub rows: Range<usize>,
    /// `X`: `n × n`, general, which starts as zeros. It has the solution under the tile, and in and
    /// above it the right-hand sides, which the rows under the tile have updated.
    pub x: Output,
    /// Receives the rows that were solved, as the driver needs them to update the rows above the tile:
    /// general, with `n` columns. It has a row for each of the tile and for the next one, and zeros where
    /// this op did not solve. The columns before the tile are not written, nor is any for the first tile.
    pub solved: Output,
}

/// One eigenvector during back substitution.
struct Substitution<'a, C: Field> {
    /// The elements up to its last one that is not zero.
    x: &'a mut [C],
    /// The size beyond which no element may grow.
    limit: C::Real,
    /// The least size of a pivot.
    least: C::Real,
}

/// The size under which LAPACK counts a number as lost to underflow.
fn tiny<R: Real>() -> R {
    R::min_positive_value() / R::epsilon()
}

impl<C: Field> Substitution<'_, C> {
    /// Raises a pivot to the least size, and scales the vector so that the right-hand sides in some rows
    /// can be divided by it.
    fn prepare(&mut self, pivot: C, rows: Range<usize>) -> C {
        let pivot = if pivot.abs1() < self.least { C::from_real(self.least) } else { pivot };
        let size = self.x[rows].iter().fold(C::Real::ZERO, |size, x| size.max(x.abs1()));
        if size > self.limit * pivot.abs1() {
            // It aims for elements near one, unless that factor would underflow.
            let needed = self.limit * pivot.abs1() / size;
            let factor = (needed / self.limit.max(C::Real::ONE)).max(needed.min(tiny()));
            self.x.iter_mut().for_each(|x| *x = times(factor, *x));
        }
        pivot
    }

    /// Solves with the 2 × 2 block `m`, by rows, whose first row is `i`. The pivoting is complete.
    fn solve_block(&mut self, m: [C; 4], i: usize) {
        let at = (1..4).fold(0, |at, k| if m[k].abs1() > m[at].abs1() { k } else { at });
        let (row, col) = (at / 2, at % 2);
        let first = if m[at].abs1() < self.least { C::from_real(self.least) } else { m[at] };
        let (multiplier, beside) = (m[at ^ 2].quotient(first), m[at ^ 1]);
        let second = self.prepare(m[at ^ 3] - multiplier * beside, i..i + 2);
        let sides = [self.x[i + row], self.x[i + 1 - row]];
        self.x[i + 1 - col] = (sides[1] - multiplier * sides[0]).quotient(second);
        self.x[i + col] = sides[0].quotient(first) - beside.quotient(first) * self.x[i + 1 - col];
    }
}

impl Trevc {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([from, mut vectors, mut solved], largest) = unsafe {
            let matrices = [&self.t, &self.x, &self.solved].map(|x| Host::<T>::new(x, member));
            (matrices, Host::<T::Real>::new(&self.largest, member).stored(0, 0))
        };
        let (n, Range { start: top, end: bottom }) = (self.t.rows(), self.rows.clone());
        let height = n.min(bottom + 1) - top;
        let is_second = |i: usize| {
            !T::PRECISION.is_complex() && (1..n).contains(&i) && from.get(i, i - 1) != T::ZERO
        };
        let [first, end] = [top, bottom].map(|i| i + usize::from(is_second(i)));
        // The tile by columns, and whether each of its rows is the second of a block.
        let element = |at: usize| match (at % height, at / height) {
            (i, j) if i <= j + 1 => from.get(top + i, top + j),
            _ => T::ZERO,
        };
        let tile = Reused::from_iter((0..height * height).map(element));
        let seconds = Reused::from_iter((top..top + height).map(is_second));
        let t = |i: usize, j: usize| to_complex(tile[i - top + (j - top) * height]);
        let limit = T::Real::max_value()
            / T::Real::from_c64((64.0 * n as f64).into())
            / largest.max(T::Real::ONE);
        // The vector's rows in the tile, and before them a 1 that shows how the vector was scaled.
        let mut elements = Reused::filled(T::Complex::ZERO, height + 1);
        let place = |i: usize| i + 1 - top;
        for k in top..n {
            let width = 1 + usize::from(is_second(k + 1));
            if is_second(k) {
                (0..height).filter(|_| k == top).for_each(|i| solved.set(i, k, T::ZERO));
                continue;
            }
            let (last, value) = (end.min(k + width), eigenvalue(|i, j| from.get(i, j), n, k));
            let x = &mut elements[..place(last)];
            x[0] = T::Complex::ONE;
            for i in top..last {
                let imaginary =
                    if width == 2 { vectors.stored(i, k + 1).real() } else { T::Real::ZERO };
                x[place(i)] = to_complex(vectors.stored(i, k))
                    + T::Complex::from_parts(T::Real::ZERO, imaginary);
            }
            let least = (T::Real::epsilon() * value.abs1())
                .max(tiny::<T::Real>() * largest.max(T::Real::ONE));
            let mut vector = Substitution { x, limit, least };
            let mut row = last;
            while row > first {
                let order = 1 + usize::from(seconds[row - 1 - top]);
                row -= order;
                if row == k && width == 2 {
                    // The block is [a b; c a], and its vector is (√|b|, ±i √|c|).
                    let [b, c] = [t(k, k + 1), t(k + 1, k)].map(|x| x.abs1().sqrt());
                    let size = limit.min(T::Real::ONE) / b.max(c);
                    vector.x[place(k)] = T::Complex::from_real(b * size);
                    vector.x[place(k + 1)] = T::Complex::from_parts(
                        T::Real::ZERO,
                        (c * size).copysign(t(k, k + 1).real()),
                    );
                } else if row == k {
                    vector.x[place(k)] = T::Complex::from_real(limit.min(T::Real::ONE));
                } else if order == 2 {
                    let block = [
                        t(row, row) - value,
                        t(row, row + 1),
                        t(row + 1, row),
                        t(row + 1, row + 1) - value,
                    ];
                    vector.solve_block(block, place(row));
                } else {
                    let pivot = vector.prepare(t(row, row) - value, place(row)..place(row + 1));
                    vector.x[place(row)] = vector.x[place(row)].quotient(pivot);
                }
                for j in row..row + order {
                    let (known, column) = (vector.x[place(j)], &tile[(j - top) * height..]);
                    for (x, &t) in vector.x[1..place(row)].iter_mut().zip(column) {
                        *x -= if T::PRECISION.is_complex() {
                            to_complex(t) * known
                        } else {
                            times(t.real(), known)
                        };
                    }
                }
            }
            let (factor, x) = (vector.x[0].real(), vector.x);
            for (part, col) in (k..k + width).enumerate() {
                let of = |z: T::Complex| {
                    if part == 0 { from_complex(z) } else { T::from_real(z.imag()) }
                };
                if factor != T::Real::ONE {
                    (0..top)
                        .chain(last..k + width)
                        .for_each(|i| vectors.set(i, col, times(factor, vectors.stored(i, col))));
                }
                (top..last).for_each(|i| vectors.set(i, col, of(x[place(i)])));
                for i in (top..top + height).filter(|_| top > 0) {
                    solved.set(
                        i - top,
                        col,
                        if (first..last).contains(&i) { of(x[place(i)]) } else { T::ZERO },
                    );
                }
            }
        }
    }
}

impl Operation for Trevc {
    fn name(&self) -> &'static str {
        "trevc"
    }

    fn precision(&self) -> Precision {
        self.x.precision()
    }

    fn shape(&self) -> Shape {
        self.x.shape(self.rows.len().pow(2))
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.t, &mut self.largest], [&mut self.x, &mut self.solved], [])
    }

    reference_by_member!(x);
}
