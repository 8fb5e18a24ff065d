//! The op that reduces a panel of columns to Hessenberg form.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, sum};
use crate::routines::qr::op::make_reflector;

/// Reduces the first `k` columns of a matrix towards Hessenberg form, and makes the `V`, `T` and
/// `Y = A V T` with which the driver updates the rest, as LAPACK's `lahr2` does.
///
/// If a backend declines the op, the driver makes the panel with gemv.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lahr2 {
    /// The matrix from the row under the diagonal on: `m × (m + 1)`, general. The panel is overwritten
    /// as [`Geqrf`](crate::op::Geqrf) overwrites one, and the other columns are only read.
    pub a: Output,
    /// Receives the `τ` of each reflector: `k × 1`.
    pub tau: Output,
    /// Receives the vectors of the reflectors, with their ones and zeros: `m × k`, general.
    pub v: Output,
    /// Receives the triangular factor of the block reflector, with its zeros: `k × k`, general.
    pub t: Output,
    /// Receives `Y`: `m × k`, general.
    pub y: Output,
}

impl Lahr2 {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        let operands = [&self.a, &self.tau, &self.v, &self.t, &self.y];
        // SAFETY: the conditions of `reference` hold.
        let [mut a, mut taus, mut v, mut t, mut y] =
            operands.map(|x| unsafe { Host::<T>::new(x, member) });
        let m = self.a.rows();
        for j in 0..self.tau.rows() {
            let before = |term: &dyn Fn(usize) -> T| sum((0..j).map(term));
            // The inner products of the vectors so far with a column.
            let dots = |v: &Host<T>, x: &[T]| {
                Reused::from_iter(
                    (0..j).map(|c| sum((0..m).map(|i| v.stored(i, c).conjugate() * x[i]))),
                )
            };
            // b = (I − V Tᴴ Vᴴ) (a − Y Vᴴ)
            let of_y = |i| before(&|c| y.stored(i, c) * v.stored(j - 1, c).conjugate());
            let mut b = Reused::from_iter((0..m).map(|i| a.stored(i, j) - of_y(i)));
            let w = dots(&v, &b);
            let w =
                Reused::from_iter((0..j).map(|c| before(&|r| t.stored(r, c).conjugate() * w[r])));
            (0..m).for_each(|i| b[i] -= before(&|c| v.stored(i, c) * w[c]));
            let [beta, tau] = make_reflector(&mut b[j..]);
            a.set_column(j, |i| if i == j { beta } else { b[i] });
            b[..j].fill(T::ZERO);
            v.set_column(j, |i| b[i]);

            // With x = V₁ᴴ v, the new column of Y is τ (A v − Y₁ x), and that of T is −τ T₁₁ x over τ.
            let x = dots(&v, &b);
            for i in 0..m {
                let product = sum((j..m).map(|c| a.stored(i, c + 1) * b[c]));
                y.set(i, j, tau * (product - before(&|c| y.stored(i, c) * x[c])));
            }
            for i in 0..self.t.rows() {
                t.set(i, j, if i == j { tau } else { -tau * before(&|c| t.stored(i, c) * x[c]) });
            }
            taus.set(j, 0, tau);
        }
    }
}

impl Operation for Lahr2 {
    fn name(&self) -> &'static str {
        "lahr2"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(self.tau.rows())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([], [&mut self.a, &mut self.tau, &mut self.v, &mut self.t, &mut self.y], [])
    }

    reference_by_member!(a);
}
