//! The reduction of a whole small matrix to two diagonals.

use num_traits::Float;

use super::grading::falling_order;
use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Real, Scalar, Structure, largest_part, max_or_nan, scaled};
use crate::routines::qr::op::{add_multiple, dot, make_reflector, reflect};

/// `A(order, order) = s Q T Qᴴ` with a real tridiagonal `T` if `A` is Hermitian, and else
/// `A = s Q B Pᴴ` with a real upper bidiagonal `B`. In tuning tables it is `sytrd_fused` or
/// `gebrd_fused`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SmallReduction {
    /// `m × n` with `m ≥ n`: general, or Hermitian with the lower triangle stored.
    pub a: Operand,
    /// `m × n`, general. It gets the vectors of `Q` as [`Ormqr`](crate::op::Ormqr) takes them, with
    /// a shift for `T`. The transpose of its top square gets those of `P`, with a shift.
    pub v: Output,
    /// `n × 2`, for `Q` and for `P`. What has no vector is unspecified.
    pub tau: Output,
    /// `n × 2`, real: the diagonal, and the one beside it with a last zero.
    pub diagonals: Output,
    /// `s`, 1 × 1 and real: a power of two that keeps the rest in range, or NaN if `A` is not
    /// finite.
    pub scale: Output,
    /// `n × 1` indices, written only if `A` is Hermitian: the row that comes to each place, so that
    /// a graded matrix falls.
    pub order: Output,
}

/// The power of two at or under a size, or the nearest one that has a normal inverse. It is NaN
/// unless the size is finite.
pub(crate) fn power_under<R: Real>(size: R) -> R {
    let least = R::min_positive_value();
    let bits = Into::<f64>::into(size.max(least).min(least.recip())).to_bits();
    if size.is_finite() { R::from_c64(f64::from_bits(bits >> 52 << 52).into()) } else { R::nan() }
}

impl SmallReduction {
    /// Whether the result is bidiagonal.
    pub fn is_singular(&self) -> bool {
        self.a.structure == Structure::General
    }

    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([a, mut v, mut taus], [mut diagonals, mut scale]) = unsafe {
            (
                [&self.a, &self.v, &self.tau].map(|x| Host::<T>::new(x, member)),
                [&self.diagonals, &self.scale].map(|x| Host::<T::Real>::new(x, member)),
            )
        };
        let (m, n, singular) = (self.a.rows(), self.a.cols(), self.is_singular());
        let mut x = Reused::from_iter(self.v.stored().map(|(i, j)| a.get(i, j)));
        let sizes = x.iter().map(|&x| largest_part(x));
        let power = power_under(sizes.fold(T::Real::ZERO, max_or_nan));
        scale.set(0, 0, power);
        x.iter_mut().for_each(|x| *x = scaled(T::from_real(power.recip()), *x));
        if !singular {
            let largest = |column: &[T]| {
                column.iter().map(|&x| largest_part(x)).fold(T::Real::ZERO, Float::max)
            };
            let rows = Reused::from_iter(
                x.chunks(n).enumerate().map(|(j, column)| [column[j].real(), largest(column)]),
            );
            // SAFETY: the conditions of `reference` hold.
            let (order, mut to) =
                (falling_order(&rows), unsafe { Host::<u32>::new(&self.order, member) });
            order.iter().enumerate().for_each(|(place, &row)| to.set(place, 0, row));
            if !order.is_sorted() {
                x = self
                    .v
                    .stored()
                    .map(|(i, j)| x[order[i] as usize + order[j] as usize * n])
                    .collect();
            }
        }
        for j in 0..n {
            let ((column, rest), head) = (x[j * m..].split_at_mut(m), j + usize::from(!singular));
            if head < m {
                let [beta, tau] = make_reflector(&mut column[head..]);
                match singular {
                    true => rest
                        .chunks_mut(m)
                        .for_each(|own| reflect(tau.conjugate(), &column[j..], &mut own[j..])),
                    false => reflect_both_sides(tau, &column[head..], rest, m),
                }
                column[head] = beta;
                taus.set(j, 0, tau);
            }
            if singular && j + 1 < n {
                taus.set(j, 1, reduce_row(rest, m, j));
            }
            let beside = if singular { rest.get(j) } else { column.get(head) };
            diagonals.set(j, 0, column[j].real());
            diagonals.set(j, 1, beside.map_or(T::Real::ZERO, |x| x.real()));
        }
        self.v.stored().zip(x.iter()).for_each(|((i, j), &x)| v.set(i, j, x));
    }
}

/// `A = Hᴴ A H`, for the square at the foot of some columns of `m` rows.
fn reflect_both_sides<T: Field>(tau: T, v: &[T], columns: &mut [T], m: usize) {
    // A -= v wᴴ + w vᴴ, where w = τ A v − |τ|² (vᴴ A v) v / 2
    let top = m - v.len();
    let mut w = Reused::from_iter(columns.chunks(m).map(|own| tau * dot(&own[top..], v)));
    let share = (tau.conjugate() * dot(v, &w)).real() / (T::Real::ONE + T::Real::ONE);
    add_multiple(&mut w, T::from_real(-share), v);
    for (j, own) in columns.chunks_mut(m).enumerate() {
        add_multiple(&mut own[top..], -w[j].conjugate(), v);
        add_multiple(&mut own[top..], -v[j].conjugate(), &w);
    }
}

/// `A = A H` under a row of some columns of `m` rows, which gets `β` and the tail of the vector. It
/// gives `τ`.
fn reduce_row<T: Field>(columns: &mut [T], m: usize, row: usize) -> T {
    let mut u = Reused::from_iter(columns.chunks(m).map(|own| own[row].conjugate()));
    let ([beta, tau], mut sums) = (make_reflector(&mut u), Reused::filled(T::ZERO, m - row - 1));
    columns
        .chunks(m)
        .zip(u.iter())
        .for_each(|(own, &u)| add_multiple(&mut sums, u, &own[row + 1..]));
    for (own, &u) in columns.chunks_mut(m).zip(u.iter()) {
        add_multiple(&mut own[row + 1..], -tau * u.conjugate(), &sums);
        own[row] = u;
    }
    columns[row] = beta;
    tau
}

impl Operation for SmallReduction {
    fn name(&self) -> &'static str {
        if self.is_singular() { "gebrd_fused" } else { "sytrd_fused" }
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
            [&mut self.v, &mut self.tau, &mut self.diagonals, &mut self.scale, &mut self.order],
            [],
        )
    }

    reference_by_member!(a);
}
