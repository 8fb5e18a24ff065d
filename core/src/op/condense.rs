//! The reduction of a whole small matrix to two diagonals.

use num_traits::Float;

use super::host::{Host, reference_by_member, scaled};
use super::{Access, Operand, Operation, listed, max_or_nan};
use crate::tuning::Shape;
use crate::view::Structure;
use crate::{Field, Precision, Real, Scalar};

/// `A = s Q T Qᴴ` with a real tridiagonal `T` if `A` is Hermitian, and else `A = s Q B Pᴴ` with a real upper
/// bidiagonal `B`. In tuning tables it is `sytrd_fused` or `gebrd_fused`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Condense {
    /// `m × n` with `m ≥ n`: general, or Hermitian with the lower triangle stored.
    pub a: Operand,
    /// `m × n`, general. It gets the vectors of `Q` as [`Ormqr`](super::Ormqr) takes them, with a shift for `T`.
    /// The transpose of its top square gets those of `P`, with a shift.
    pub v: Operand,
    /// `n × 2`, for `Q` and for `P`. What has no vector is unspecified.
    pub tau: Operand,
    /// `n × 2`, real: the diagonal, and the one beside it with a last zero.
    pub diagonals: Operand,
    /// `s`, 1 × 1 and real: a power of two that keeps the rest in range, or NaN if `A` is not finite.
    pub scale: Operand,
}

/// The power of two at or under a size, or the nearest one that has a normal inverse. It is NaN unless the size
/// is finite.
pub(super) fn power_under<R: Real>(size: R) -> R {
    let least = R::min_positive_value();
    let bits = Into::<f64>::into(size.max(least).min(least.recip())).to_bits();
    if size.is_finite() { R::from_c64(f64::from_bits(bits >> 52 << 52).into()) } else { R::nan() }
}

impl Condense {
    /// Whether the result is bidiagonal.
    pub fn is_singular(&self) -> bool {
        self.a.structure == Structure::General
    }

    unsafe fn member<T: Field>(&self, member: usize) {
        let turned = self.v.transpose();
        // SAFETY: the conditions of `reference` hold.
        let ([a, mut v, mut rows, mut tau], [mut diagonals, mut scale]) = unsafe {
            (
                [&self.a, &self.v, &turned, &self.tau].map(|x| Host::<T>::new(x, member)),
                [&self.diagonals, &self.scale].map(|x| Host::<T::Real>::new(x, member)),
            )
        };
        let (m, n) = (self.a.rows(), self.a.cols());
        let parts = self.v.stored().flat_map(|(i, j)| [a.get(i, j).real(), a.get(i, j).imag()]);
        let power = power_under(parts.map(Float::abs).fold(T::Real::ZERO, max_or_nan));
        scale.set(0, 0, power);
        self.v
            .stored()
            .for_each(|(i, j)| v.set(i, j, scaled(T::from_real(power.recip()), a.get(i, j))));
        for j in 0..n {
            let beside = if self.is_singular() {
                tau.set(j, 0, v.reflect(j, j, [m, n]));
                (j + 1 < n).then(|| {
                    // Aᵀ has the conjugate of the reflector of Aᴴ.
                    tau.set(j, 1, rows.reflect(j + 1, j, [n, m]).conjugate());
                    (j + 2..n).for_each(|i| rows.set(i, j, rows.get(i, j).conjugate()));
                    v.get(j, j + 1)
                })
            } else {
                (j + 1 < n).then(|| {
                    let own = v.reflect(j + 1, j, [n, n]);
                    tau.set(j, 0, own);
                    let u = Vec::from_iter(
                        (j + 1..n).map(|i| if i > j + 1 { v.get(i, j) } else { T::ONE }),
                    );
                    for i in j + 1..n {
                        let terms = (j + 1..).zip(&u);
                        let weight =
                            own * terms.clone().fold(T::ZERO, |sum, (p, &x)| sum + v.get(i, p) * x);
                        terms.for_each(|(p, x)| v.set(i, p, v.get(i, p) - weight * x.conjugate()));
                    }
                    v.get(j + 1, j)
                })
            };
            diagonals.set(j, 0, v.get(j, j).real());
            diagonals.set(j, 1, beside.unwrap_or(T::ZERO).real());
        }
    }
}

impl Operation for Condense {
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
        listed(
            [&mut self.a],
            [&mut self.v, &mut self.tau, &mut self.diagonals, &mut self.scale],
            [],
        )
    }

    reference_by_member!(a);
}
