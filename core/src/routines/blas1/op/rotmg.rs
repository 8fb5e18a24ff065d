//! The op that generates a modified Givens rotation.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Real, Scalar};

/// Finds the modified Givens rotation `H` that clears the second element of `(√d1 x1, √d2 y1)`,
/// without a square root, as BLAS's `rotmg` does.
///
/// All operands are `f32`, or all are `f64`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rotmg {
    /// The weight of the first row, which is updated: 1 × 1.
    pub d1: Output,
    /// The weight of the second row, which is updated: 1 × 1.
    pub d2: Output,
    /// The first element, which is updated: 1 × 1.
    pub x1: Output,
    /// The element to clear: 1 × 1.
    pub y1: Operand,
    /// Receives the flag and `H`, as [`Rotation::Modified`](crate::op::Rotation::Modified) takes
    /// them: 5 × 1. The entries that the flag implies are not written.
    pub param: Output,
}

/// BLAS's `gam`. The weights are rescaled to lie between `1 / GAMMA²` and `GAMMA²`.
const GAMMA: f64 = 4096.0;

/// Updates the weights `d` and the element `x`, and returns the flag and the rows of `H`. It
/// returns nothing if `H` is the identity.
fn transform<R: Real>(d: &mut [R; 2], x: &mut R, y: R) -> Option<(f64, [[R; 2]; 2])> {
    let (zero, one, [d1, d2]) = (R::ZERO, R::ONE, *d);
    let (p1, p2) = (d1 * *x, d2 * y);
    let x_leads = (p1 * *x).abs() > (p2 * y).abs();
    let (mut flag, mut h) = match x_leads {
        true => (0.0, [[one, p2 / p1], [-y / *x, one]]),
        false => (1.0, [[p1 / p2, one], [-one, *x / y]]),
    };
    let determinant = h[0][0] * h[1][1] - h[0][1] * h[1][0];
    if p2 == zero && (d1 >= zero || d1.is_nan()) {
        return None;
    } else if d1 < zero || if x_leads { determinant <= zero } else { p2 * y < zero } {
        (*d, *x) = ([zero; 2], zero);
        return Some((-1.0, [[zero; 2]; 2]));
    }
    *d = if x_leads { [d1, d2] } else { [d2, d1] }.map(|weight| weight / determinant);
    *x = if x_leads { *x } else { y } * determinant;

    let gamma = R::from_c64(GAMMA.into());
    let is_in_range = |size: R| (gamma * gamma).recip() < size && size < gamma * gamma;
    for (row, weight) in d.iter_mut().enumerate() {
        while *weight != zero && weight.is_finite() && !is_in_range(weight.abs()) {
            let factor = if weight.abs() < one { gamma.recip() } else { gamma };
            (flag, h[row]) = (-1.0, h[row].map(|entry| entry * factor));
            *weight /= factor * factor;
            *x *= if row == 0 { factor } else { one };
        }
    }
    Some((flag, h))
}

impl Rotmg {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        let operands = [&self.d1, &self.d2, &self.x1, &self.y1, &self.param];
        // SAFETY: the conditions of `reference` hold.
        let [mut d1, mut d2, mut x1, y1, mut param] =
            operands.map(|operand| unsafe { Host::<T::Real>::new(operand, member) });
        let (mut d, mut x) = ([d1.get(0, 0), d2.get(0, 0)], x1.get(0, 0));
        let Some((flag, h)) = transform(&mut d, &mut x, y1.get(0, 0)) else {
            return param.set(0, 0, Scalar::from_c64((-2.0).into()));
        };
        param.set(0, 0, Scalar::from_c64(flag.into()));
        for (i, j) in [(0, 0), (1, 0), (0, 1), (1, 1)] {
            if flag < 0.0 || (flag > 0.0) == (i == j) {
                param.set(1 + i + 2 * j, 0, h[i][j]);
            }
        }
        d1.set(0, 0, d[0]);
        d2.set(0, 0, d[1]);
        x1.set(0, 0, x);
    }
}

impl Operation for Rotmg {
    fn name(&self) -> &'static str {
        "rotmg"
    }

    fn precision(&self) -> Precision {
        self.d1.precision()
    }

    fn shape(&self) -> Shape {
        self.d1.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands(
            [&mut self.y1],
            [&mut self.d1, &mut self.d2, &mut self.x1, &mut self.param],
            [],
        )
    }

    reference_by_member!(d1);
}
