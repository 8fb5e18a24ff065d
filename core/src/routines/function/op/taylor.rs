//! The arithmetic of the exponential, by scaling and squaring with a Taylor polynomial.
//!
//! The polynomials of degree 8, 12 and 18 are evaluated as Bader, Blanes and Casas found, in 3, 4
//! and 5 products and with no solve. All three are brought to one form, `S + (U + Y) Y` with
//! `Y = P Q + R`, where each letter is a combination of `I`, `A`, `A²`, `A³` and `A⁶`.
//!
//! As Al-Mohy and Higham showed, scaling by `‖A‖` takes too many squarings for a matrix that is far
//! from normal, and each loses accuracy. So the degree and the scaling come from the norms of the
//! powers, and the diagonals of a triangular matrix from formulas. `kernels/taylor.h` is the
//! kernels' form of this file.

use super::elementary::{exp_minus_one, exponential, times_power_of_two};
use crate::base::{Field, Precision, c64, scaled};
use crate::routines::scaling::op::ilogb;

/// The powers of `A` that the polynomials are made of.
pub(super) const POWERS: [i32; 4] = [1, 2, 3, 6];

/// For each degree, the coefficients of `I` and the [`POWERS`] in `P`, `Q`, `R`, `U` and `S`. `Y`
/// has no constant term, so that the polynomial's is exactly 1.
const SCHEMES: [[[f64; 5]; 5]; 3] = [
    [
        [0.0, 0.019920476822239894, 0.004980119205559973, 0.0, 0.0],
        [0.0, 0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 0.12255211501120747, 0.0, 0.0],
        [2.9743072048476265, 0.8765009801785554, -0.04589946180001601, 0.0, 0.0],
        [1.0, 1.0, 0.13549236135285064, 0.0, 0.0],
    ],
    [
        [0.0, -0.13181061013830184, -0.02027855540589259, -0.006759518468630863, 0.0],
        [0.0, -0.13181061013830184, -0.02027855540589259, -0.006759518468630863, 0.0],
        [0.0, 0.05502798439928203, 0.09351590770536465, 0.006107005288983815, 0.0],
        [5.679756357242021, 1.1992679041713763, 0.011792962409925901, 0.011088445285190856, 0.0],
        [1.0, 0.6874544557819631, -0.19884924267065257, -0.04422259844466641, 0.0],
    ],
    [
        [0.0, -0.10036558103014463, -0.008029246482411571, -0.00089213849804573, 0.0],
        [0.0, 0.0, -0.09233646193671186, -0.01693649390020817, -1.4008679818203615e-05],
        [
            0.0,
            -0.06764045190713819,
            0.06759613017704597,
            0.029555257042931552,
            -1.391802575160607e-05,
        ],
        [
            -11.148502971774368,
            1.680158138789062,
            0.05717798464788655,
            -0.0069821012248805206,
            3.3497501708607054e-05,
        ],
        [1.0, 0.24591022090110864, 1.3626670832081904, 0.4989210256916943, -0.0006409274300585366],
    ],
];

/// The halvings after which the sixth power of a matrix cannot overflow, from its largest part.
pub(super) fn prescaling(precision: Precision, largest: f64, order: usize) -> i32 {
    if !largest.is_finite() || largest == 0.0 {
        return 0;
    }
    let limit = if precision.real() == Precision::F64 { 160 } else { 20 };
    (ilogb(largest) + ilogb(order as f64) + 3 - limit).max(0)
}

/// A polynomial, and the scaling that it needs.
#[derive(Clone, Copy, Default)]
pub(super) struct Choice {
    /// 0, 1 or 2 for the degrees 8, 12 and 18, which need the first 2, 3 or 4 of the [`POWERS`].
    pub scheme: usize,
    pub halvings: i32,
}

impl Choice {
    /// Chooses from the 1-norms of the [`POWERS`]. A norm that is not yet known counts as 0.
    ///
    /// The backward error of degree `m` is a series in the `Aᵏ` with `k > m`. Products of the known
    /// norms bound `‖Aᵏ‖ / ‖A‖` by `ηᵏ⁻¹`, and the error is below the unit roundoff if `η` is
    /// within the degree's reach. Single precision could reach beyond 1.09, but would lose more to
    /// cancellation than a squaring costs.
    pub fn new(precision: Precision, norms: [f64; 4]) -> Self {
        let reach = match precision.real() {
            Precision::F64 => [0.0499, 0.299, 1.09],
            _ => [0.58, 1.09, 1.09],
        }
        .map(f64::log2);
        let [l1, l2, l3, l6] = norms.map(f64::log2);
        if !norms[0].is_finite() || l2 / 2.0 <= reach[0] {
            return Self::default();
        } else if f64::max(l3 / 3.0, (4.0 * l3 + l2 - l1) / 13.0) <= reach[1] {
            return Self { scheme: 1, halvings: 0 };
        }
        // The logarithms of what multiplies ‖A⁶‖³ in the bounds for k = 20 to 23.
        let rests = [l2 - l1, l3 - l1, l3, l3 + l2 - l1];
        let rates = rests.into_iter().zip(19..).map(|(rest, k)| (3.0 * l6 + rest) / f64::from(k));
        let excess = rates.fold(l6 / 6.0, f64::max) - reach[2];
        Self { scheme: 2, halvings: if excess > 0.0 { excess as i32 + 1 } else { 0 } }
    }

    /// One element of `P`, `Q`, `R`, `U` and `S`, from that of each power that is needed.
    pub fn combine<T: Field>(self, is_diagonal: bool, power: impl Fn(usize) -> T) -> [T; 5] {
        let x: [T; 5] = std::array::from_fn(|index| match index {
            0 if is_diagonal => T::ONE,
            _ if index == 0 || index > self.scheme + 2 => T::ZERO,
            _ => times_power_of_two(power(index - 1), -self.halvings * POWERS[index - 1]),
        });
        SCHEMES[self.scheme].map(|coefficients| {
            let terms = coefficients.iter().zip(x).rev();
            terms.fold(T::ZERO, |sum, (&c, x)| sum + T::from_c64(c.into()) * x)
        })
    }
}

/// Element `(i, j)` of `exp(A / 2^halvings)` if a formula gives it. That is so near the diagonal of
/// a triangular matrix and on its empty side, and for a matrix that is not finite.
///
/// `sizes` are the largest parts of `A`, of what lies below its diagonal, and of what lies above.
pub(super) fn by_formula<T: Field>(
    a: impl Fn(usize, usize) -> T,
    [i, j]: [usize; 2],
    halvings: i32,
    [largest, below, above]: [f64; 3],
) -> Option<T> {
    if !largest.is_finite() {
        return Some(T::from_c64(c64::new(f64::NAN, f64::NAN)));
    } else if below != 0.0 && above != 0.0 {
        return None;
    } else if i != j && (if i > j { below } else { above }) == 0.0 {
        return Some(T::ZERO);
    } else if i.abs_diff(j) > 1 {
        return None;
    }
    let [x, y, coupling] =
        [a(i, i), a(j, j), a(i, j)].map(|z| times_power_of_two(z.to_c64(), -halvings));
    if i == j {
        return Some(T::from_c64(exponential(x)));
    } else if coupling == c64::ZERO {
        return Some(T::ZERO);
    }
    // The coupling times the divided difference (eˣ − eʸ) / (x − y)
    let (high, low) = if x.re < y.re { (y, x) } else { (x, y) };
    let (gap, half) = (low - high, exponential(high / 2.0));
    let slope = if gap == c64::ZERO { c64::ONE } else { exp_minus_one(gap).quotient(gap) };
    Some(T::from_c64(scaled(half, scaled(half, coupling * slope))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_scheme_is_its_taylor_polynomial() {
        let times = |x: [f64; 19], y: [f64; 19]| -> [f64; 19] {
            std::array::from_fn(|k| (0..=k).map(|i| x[i] * y[k - i]).sum())
        };
        let plus = |x: [f64; 19], y: [f64; 19]| std::array::from_fn(|k| x[k] + y[k]);
        for (scheme, degree) in SCHEMES.into_iter().zip([8, 12, 18]) {
            let [p, q, r, u, s] = scheme.map(|coefficients| {
                let mut all = [0.0; 19];
                [0, 1, 2, 3, 6].into_iter().zip(coefficients).for_each(|(k, c)| all[k] = c);
                all
            });
            let y = plus(times(p, q), r);
            let mut factorial = 1.0;
            for (k, found) in plus(s, times(plus(u, y), y)).into_iter().enumerate() {
                factorial *= k.max(1) as f64;
                let error = found * factorial - f64::from(k <= degree);
                assert!(error.abs() < 2e-15, "degree {degree}, term {k}: {error}");
            }
        }
    }

    #[test]
    fn a_large_norm_alone_causes_few_squarings() {
        // The powers of [1 b; 0 -1] are I and the matrix itself.
        let choice = Choice::new(Precision::F64, [1e8, 1.0, 1e8, 1.0]);
        assert_eq!((choice.scheme, choice.halvings), (2, 2));
    }
}
