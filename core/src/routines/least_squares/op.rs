//! The op that finds the rank of a pivoted triangle, by Bischof's incremental condition estimate.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, Value, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Real, Scalar, max_or_nan, scaled};

/// Estimates the rank of the triangle `R` from a QR factorization with column pivoting. This is the
/// loop around `laic1` in LAPACK's `gelsy`.
///
/// The rank is the order of the largest leading triangle whose smallest singular value is estimated
/// to be above zero, and no less than `tolerance` times its largest. An estimate of NaN passes that
/// test.
///
/// Each estimate is `‖xᴴ R‖` for a unit vector `x`, which gains an element with each column so that
/// the norm is as large, or as small, as it can be. The last two outputs let later ops act on the
/// rank while it stays on the device.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "laic1")]
pub struct RankEstimate {
    /// `R`: `k × k`, upper triangular.
    pub r: Operand,
    /// The least reciprocal condition number that is accepted, which is real.
    pub tolerance: Value,
    /// Receives the rank: 1 × 1 indices.
    pub rank: Output,
    /// Receives the interchanges with which a [`SwapRows`](crate::op::SwapRows) reverses the first
    /// `rank` rows of a matrix: `k × 1` indices.
    pub reversal: Output,
    /// Receives the masks of the kept and of the dropped rows: `k × 2`, general. The first `rank`
    /// rows become `(1, 0)`, and the others `(0, 1)`.
    pub masks: Output,
}

/// The larger singular value of `[s α; 0 γ]`, whose elements are not negative, and its left
/// singular vector.
fn larger_singular_value<R: Real>([s, alpha, gamma]: [R; 3]) -> (R, [R; 2]) {
    let (size, two) = (max_or_nan(s, max_or_nan(alpha, gamma)), R::ONE + R::ONE);
    if size == R::ZERO {
        return (size, [R::ONE, R::ZERO]);
    }
    let [s, alpha, gamma] = [s, alpha, gamma].map(|x| x / size);
    // The matrix times its transpose is [mean + half, off; off, mean − half].
    let (mean, off) = ((s * s + alpha * alpha + gamma * gamma) / two, alpha * gamma);
    let half = mean - gamma * gamma;
    let radius = half.hypot(off);
    let [x, y] = if half < R::ZERO { [off, radius - half] } else { [radius + half, off] };
    let length = x.hypot(y);
    let vector = if length == R::ZERO { [R::ONE, R::ZERO] } else { [x / length, y / length] };
    (size * (mean + radius).sqrt(), vector)
}

/// `weight` with the phase of `x`: `weight x / |x|`, or just `weight` if `x` is zero.
fn in_phase<T: Field>(weight: T::Real, x: T) -> T {
    let size = x.modulus();
    let phase = if x == T::ZERO { T::ONE } else { T::from_parts(x.real() / size, x.imag() / size) };
    scaled(T::from_real(weight), phase)
}

impl RankEstimate {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([r, mut masks], [mut rank, mut reversal], tolerance) = unsafe {
            (
                [&self.r, &self.masks].map(|operand| Host::<T>::new(operand, member)),
                [&self.rank, &self.reversal].map(|operand| Host::<u32>::new(operand, member)),
                self.tolerance.of::<T::Real>(member),
            )
        };
        let k = self.r.rows();
        // The estimates of the largest and of the smallest singular value, and the vector of each.
        let mut sizes = [r.get(0, 0).modulus(); 2];
        let mut vectors = [T::ONE; 2].map(|one| Reused::filled(one, 1));
        let fails =
            |[most, least]: [T::Real; 2]| least == T::Real::ZERO || least < tolerance * most;
        let mut order = 0;
        while !fails(sizes) {
            order += 1;
            if order == k {
                break;
            }
            let gamma = r.get(order, order);
            for (smallest, x) in [false, true].into_iter().zip(&mut vectors) {
                let size = &mut sizes[usize::from(smallest)];
                let alpha =
                    (0..order).fold(T::ZERO, |sum, i| sum + x[i].conjugate() * r.get(i, order));
                let (most, [c, s]) =
                    larger_singular_value([*size, alpha.modulus(), gamma.modulus()]);
                // The product of the two singular values is the determinant.
                *size = if smallest { *size / most * gamma.modulus() } else { most };
                let [old, new] = if smallest { [-s, c] } else { [c, s] };
                let old = in_phase(old, alpha);
                x.iter_mut().for_each(|x| *x *= old);
                x.push(in_phase(new, gamma));
            }
        }
        rank.set(0, 0, order as u32);
        for i in 0..k {
            reversal.set(i, 0, if 2 * i < order { order - 1 - i } else { i } as u32);
            masks.set(i, 0, if i < order { T::ONE } else { T::ZERO });
            masks.set(i, 1, if i < order { T::ZERO } else { T::ONE });
        }
    }
}

impl Operation for RankEstimate {
    fn name(&self) -> &'static str {
        "rank_estimate"
    }

    fn precision(&self) -> Precision {
        self.r.precision()
    }

    fn shape(&self) -> Shape {
        self.r.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let outputs = [&mut self.rank, &mut self.reversal, &mut self.masks];
        list_operands([&mut self.r], outputs, [&mut self.tolerance])
    }

    reference_by_member!(r);
}
