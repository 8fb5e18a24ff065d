//! The op that reduces a small Hermitian matrix to tridiagonal form in place.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar};

/// Reduces a Hermitian matrix to a real tridiagonal one in place, `A = Q T Qᴴ`, as LAPACK's `hetd2`
/// does.
///
/// The norm of `A` must be near one, since nothing is scaled. If a backend declines the op, the
/// driver reduces the matrix by panels, as `latrd` does.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("sytd2", "hetd2"))]
pub struct Sytrd {
    /// `A`: `n × n`, Hermitian with the lower triangle stored. `T` overwrites the diagonal and the
    /// subdiagonal, and the vectors of the [`Reflector`](crate::op::Reflector)s of `Q` overwrite
    /// the rest.
    pub a: Output,
    /// Receives the `τ` of each reflector: `(n − 1) × 1`.
    pub tau: Output,
}

impl Sytrd {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let [mut a, mut taus] = [&self.a, &self.tau].map(|x| unsafe { Host::<T>::new(x, member) });
        let n = self.a.rows();
        for j in 0..n - 1 {
            let tau = a.reflect(j + 1, j, [n, j + 1]);
            let v = Vec::from_iter((0..n).map(|i| if i == j + 1 { T::ONE } else { a.get(i, j) }));
            let sum = |term: &dyn Fn(usize) -> T| (j + 1..n).fold(T::ZERO, |sum, i| sum + term(i));
            // A22 -= v wᴴ + w vᴴ, where w = τ A22 v − |τ|² (vᴴ A22 v) v / 2
            let p = Vec::from_iter((0..n).map(|i| tau * sum(&|c| a.get(i, c) * v[c])));
            let share = (tau.conjugate() * sum(&|i| v[i].conjugate() * p[i])).real();
            let w = |i: usize| p[i] - T::from_real(share / (T::Real::ONE + T::Real::ONE)) * v[i];
            for (i, c) in self.a.stored().filter(|&(_, c)| c > j) {
                a.round(i, c, a.get(i, c) - v[i] * w(c).conjugate() - w(i) * v[c].conjugate());
            }
            taus.set(j, 0, tau);
        }
    }
}

impl Operation for Sytrd {
    fn name(&self) -> &'static str {
        "sytrd"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(self.a.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([], [&mut self.a, &mut self.tau], [])
    }

    reference_by_member!(a);
}
