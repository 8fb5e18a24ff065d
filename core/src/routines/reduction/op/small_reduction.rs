//! The fused op that reduces a whole small matrix to tridiagonal or bidiagonal form.

use num_traits::Float;

use super::grading::graded_order;
use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Real, Scalar, Structure, largest_part, max_or_nan, scaled};
use crate::routines::qr::op::{add_multiple, dot, make_reflector, reflect};

/// Scales a small matrix and reduces it to two real diagonals.
///
/// If `A` is Hermitian, `A(order, order) = s Q T Qᴴ` with a tridiagonal `T`, as by LAPACK's
/// `hetd2`. If `A` is general, `A(row_order, order) = s Q B Pᴴ` with an upper bidiagonal `B`, as by
/// `gebd2`. In tuning tables it is `sytrd_fused` or `gebrd_fused`.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("sytd2", "hetd2", "gebd2"))]
pub struct SmallReduction {
    /// `A`: `m × n` with `m ≥ n`. It is general, or Hermitian with the lower triangle stored.
    pub a: Operand,
    /// Receives the reflectors' vectors as [`Ormqr`](crate::op::Ormqr) takes them: `m × n`,
    /// general. The vectors of `Q` are in its columns, with a `shift` of 1 if `A` is Hermitian. The
    /// vectors of `P` are in the transpose of its top square, with a `shift` of 1. The other
    /// elements are unspecified.
    pub v: Output,
    /// Receives the `τ` of `Q` in one column and those of `P` in the other: `n × 2`. An entry that
    /// has no reflector is unspecified.
    pub tau: Output,
    /// Receives `T` or `B`: `n × 2`, real. The columns are the diagonal, and the off-diagonal with
    /// a last zero.
    pub diagonals: Output,
    /// Receives `s`, a power of two that keeps the reduction in range, or NaN if `A` is not finite:
    /// 1 × 1, real.
    pub scale: Output,
    /// Receives the column of `A` that comes to each place, if `A` is Hermitian or there is a
    /// `row_order`: `n × 1` indices. This is the [`graded_order`].
    pub order: Output,
    /// Receives the row of a general `A` that comes to each place: `m × 1` indices. If it is
    /// absent, neither the rows nor the columns of a general `A` move.
    pub row_order: Option<Output>,
}

/// The largest power of two that is at most `size`, or the nearest one that has a normal inverse.
/// It is NaN unless `size` is finite.
#[inline]
pub fn floor_power_of_two<R: Real>(size: R) -> R {
    let least = R::min_positive_value();
    let bits = Into::<f64>::into(size.max(least).min(least.recip())).to_bits();
    if size.is_finite() { R::from_c64(f64::from_bits(bits >> 52 << 52).into()) } else { R::nan() }
}

impl SmallReduction {
    /// Whether the result is bidiagonal, for an SVD, and not tridiagonal.
    pub fn is_bidiagonal(&self) -> bool {
        self.a.structure == Structure::General
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([a, mut v, mut taus], [mut diagonals, mut scale]) = unsafe {
            (
                [&self.a, &self.v, &self.tau].map(|x| Host::<T>::new(x, member)),
                [&self.diagonals, &self.scale].map(|x| Host::<T::Real>::new(x, member)),
            )
        };
        let (m, n, is_bidiagonal) = (self.a.rows(), self.a.cols(), self.is_bidiagonal());
        let mut x = Reused::from_iter(self.v.stored().map(|(i, j)| a.get(i, j)));
        let sizes = x.iter().map(|&x| largest_part(x));
        let power = floor_power_of_two(sizes.fold(T::Real::ZERO, max_or_nan));
        scale.set(0, 0, power);
        x.iter_mut().for_each(|x| *x = scaled(T::from_real(power.recip()), *x));
        if !is_bidiagonal || self.row_order.is_some() {
            // Sorts the lines of `len` elements that start `apart`, and gives their order.
            let sort = |to: &Output, apart: usize, step: usize, len: usize| {
                let keys = Reused::from_iter((0..to.rows()).map(|line| {
                    let sizes = (0..len).map(|k| largest_part(x[line * apart + k * step]));
                    let largest = sizes.fold(T::Real::ZERO, Float::max);
                    [if is_bidiagonal { largest } else { x[line * (n + 1)].real() }, largest]
                }));
                // SAFETY: the conditions of `reference` hold.
                let (order, mut to) =
                    (graded_order(&keys), unsafe { Host::<u32>::new(to, member) });
                order.iter().enumerate().for_each(|(place, &line)| to.set(place, 0, line));
                order
            };
            let cols = sort(&self.order, m, 1, m);
            let rows = self.row_order.as_ref().map(|to| sort(to, 1, m, n));
            let rows = rows.as_ref().unwrap_or(&cols);
            x = self.v.stored().map(|(i, j)| x[rows[i] as usize + cols[j] as usize * m]).collect();
        }
        for j in 0..n {
            let ((column, rest), head) =
                (x[j * m..].split_at_mut(m), j + usize::from(!is_bidiagonal));
            if head < m {
                let [beta, tau] = make_reflector(&mut column[head..]);
                match is_bidiagonal {
                    true => rest
                        .chunks_mut(m)
                        .for_each(|later| reflect(tau.conjugate(), &column[j..], &mut later[j..])),
                    false => reflect_both_sides(tau, &column[head..], rest, m),
                }
                column[head] = beta;
                taus.set(j, 0, tau);
            }
            if is_bidiagonal && j + 1 < n {
                taus.set(j, 1, reduce_row(rest, m, j));
            }
            let off_diagonal = if is_bidiagonal { rest.get(j) } else { column.get(head) };
            diagonals.set(j, 0, column[j].real());
            diagonals.set(j, 1, off_diagonal.map_or(T::Real::ZERO, |x| x.real()));
        }
        self.v.stored().zip(x.iter()).for_each(|((i, j), &x)| v.set(i, j, x));
    }
}

/// Applies a reflector to both sides of the square at the foot of some `columns` of `m` rows:
/// `A = Hᴴ A H`.
fn reflect_both_sides<T: Field>(tau: T, v: &[T], columns: &mut [T], m: usize) {
    // A -= v wᴴ + w vᴴ, where w = τ A v − |τ|² (vᴴ A v) v / 2
    let top = m - v.len();
    let mut w = Reused::from_iter(columns.chunks(m).map(|column| tau * dot(&column[top..], v)));
    let share = (tau.conjugate() * dot(v, &w)).real() / (T::Real::ONE + T::Real::ONE);
    add_multiple(&mut w, T::from_real(-share), v);
    for (j, column) in columns.chunks_mut(m).enumerate() {
        add_multiple(&mut column[top..], -w[j].conjugate(), v);
        add_multiple(&mut column[top..], -v[j].conjugate(), &w);
    }
}

/// Clears a `row` of some `columns` of `m` rows with a reflector from the right, and applies that
/// to the rows below. The row receives `β` and the tail of the vector. It returns `τ`.
fn reduce_row<T: Field>(columns: &mut [T], m: usize, row: usize) -> T {
    let mut u = Reused::from_iter(columns.chunks(m).map(|column| column[row].conjugate()));
    let ([beta, tau], mut sums) = (make_reflector(&mut u), Reused::filled(T::ZERO, m - row - 1));
    columns
        .chunks(m)
        .zip(u.iter())
        .for_each(|(column, &u)| add_multiple(&mut sums, u, &column[row + 1..]));
    for (column, &u) in columns.chunks_mut(m).zip(u.iter()) {
        add_multiple(&mut column[row + 1..], -tau * u.conjugate(), &sums);
        column[row] = u;
    }
    columns[row] = beta;
    tau
}

impl Operation for SmallReduction {
    fn name(&self) -> &'static str {
        if self.is_bidiagonal() { "gebrd_fused" } else { "sytrd_fused" }
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(self.a.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands(
            [&mut self.a],
            [&mut self.v, &mut self.tau, &mut self.diagonals, &mut self.scale, &mut self.order]
                .into_iter()
                .chain(&mut self.row_order),
            [],
        )
    }

    reference_by_member!(a);
}
