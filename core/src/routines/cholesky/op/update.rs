//! The op for a panel of the update or downdate of a Cholesky factor.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar};

/// Rotates the top `w` rows of `X` into the `w` columns of `L`, so that `L Lᴴ + X Xᴴ` stays as it
/// is, or for a downdate `L Lᴴ − X Xᴴ`. Those rows of `X` then stand for zeros.
///
/// Each column of `L` takes one rotation for each column of `X`. An update uses plane rotations,
/// and a downdate hyperbolic ones in their stable, mixed form. If a downdate leaves column `j` with
/// no positive pivot and the status is 0, the status becomes `first + j + 1`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CholeskyUpdate {
    /// `L`: `m × w` with `w ≤ m`, lower triangular. The diagonal counts as real.
    pub l: Output,
    /// `X`: `m × k`, general.
    pub x: Output,
    /// The status of a downdate: 1 × 1 indices. An update has none.
    pub status: Option<Output>,
    /// The row and column at which `L` starts in the whole factor.
    pub first: usize,
}

impl CholeskyUpdate {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([mut l, mut x], mut status) = unsafe {
            (
                [&self.l, &self.x].map(|operand| Host::<T>::new(operand, member)),
                self.status.as_ref().map(|status| Host::<u32>::new(status, member)),
            )
        };
        let (zero, one) = (T::Real::ZERO, T::Real::ONE);
        let times = |c: T::Real, z: T| T::from_parts(c * z.real(), c * z.imag());
        let over = |z: T, c: T::Real| T::from_parts(z.real() / c, z.imag() / c);
        for j in 0..self.l.cols() {
            for p in 0..self.x.cols() {
                let (pivot, top) = (l.stored(j, j).real(), x.stored(j, p));
                let below = j + 1..self.l.rows();
                if status.is_none() {
                    let root = T::from_real(pivot).modulus().hypot(top.modulus());
                    let (c, s) =
                        if root == zero { (one, top) } else { (pivot / root, over(top, root)) };
                    l.set(j, j, T::from_real(root));
                    for i in below {
                        let (old, other) = (l.stored(i, j), x.stored(i, p));
                        l.set(i, j, times(c, old) + s.conjugate() * other);
                        x.set(i, p, times(c, other) - s * old);
                    }
                } else {
                    let s = over(top, pivot);
                    let size = s.modulus();
                    let square =
                        if size < one { (one - size) * (one + size) } else { T::Real::nan() };
                    let c = square.sqrt().copysign(pivot);
                    l.set(j, j, T::from_real(c * pivot));
                    for i in below {
                        let other = x.stored(i, p);
                        let new = times(one / c, l.stored(i, j) - s.conjugate() * other);
                        l.set(i, j, new);
                        x.set(i, p, times(c, other) - s * new);
                    }
                }
            }
            let is_positive = l.stored(j, j).real() > zero;
            if !is_positive && let Some(status) = &mut status {
                status.report(self.first + j);
            }
        }
    }
}

impl Operation for CholeskyUpdate {
    fn name(&self) -> &'static str {
        "cholesky_update"
    }

    fn precision(&self) -> Precision {
        self.l.precision()
    }

    fn shape(&self) -> Shape {
        self.l.shape(self.l.cols() * self.x.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([], [&mut self.l, &mut self.x].into_iter().chain(&mut self.status), [])
    }

    reference_by_member!(l);
}
