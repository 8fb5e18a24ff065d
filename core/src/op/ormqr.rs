//! The product with reflectors, one at a time.

use super::host::{Host, reference_by_member};
use super::{Access, Operand, Operation, listed};
use crate::tuning::Shape;
use crate::{Field, Precision};

/// `C = Q C` or `C = Qᴴ C`, where `Q = H₁ ⋯ Hₖ` and `Hⱼ = I − τⱼ vⱼ vⱼᴴ`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ormqr {
    /// At least `m × k`. Column `j` has `vⱼ` under its head, which is a one in row `j + shift`. If there is none,
    /// `C` has the vectors, and becomes the first columns of `Q`.
    pub v: Option<Operand>,
    /// `k × 1`. A vector whose head would lie under the last row is left out.
    pub tau: Operand,
    /// `m × n`, general.
    pub c: Operand,
    /// 0, or else 1 where there is a `v`.
    pub shift: usize,
    /// Whether it is `Qᴴ`, for which there is a `v`.
    pub adjoint: bool,
}

impl Ormqr {
    unsafe fn member<T: Field>(&self, member: usize) {
        let operands = [self.v.as_ref().unwrap_or(&self.c), &self.tau, &self.c];
        // SAFETY: the conditions of `reference` hold.
        let [v, tau, mut c] = operands.map(|operand| unsafe { Host::<T>::new(operand, member) });
        let (m, forms) = (self.c.rows(), self.v.is_none());
        for col in (0..self.c.cols()).rev() {
            let unit = |i| if i == col { T::ONE } else { T::ZERO };
            let mut x = Vec::from_iter((0..m).map(|i| if forms { unit(i) } else { c.get(i, col) }));
            let k = self.tau.rows().min(if forms { col + 1 } else { m - self.shift });
            for j in (0..k).map(|turn| if self.adjoint { turn } else { k - 1 - turn }) {
                let (head, tau) = (j + self.shift, tau.get(j, 0));
                let sum =
                    (head + 1..m).fold(x[head], |sum, i| sum + v.get(i, j).conjugate() * x[i]);
                let weight = if self.adjoint { tau.conjugate() } else { tau } * sum;
                x[head] -= weight;
                (head + 1..m).for_each(|i| x[i] -= weight * v.get(i, j));
            }
            x.into_iter().enumerate().for_each(|(i, x)| c.set(i, col, x));
        }
    }
}

impl Operation for Ormqr {
    fn name(&self) -> &'static str {
        "ormqr"
    }

    fn precision(&self) -> Precision {
        self.c.precision()
    }

    fn shape(&self) -> Shape {
        self.c.shape(self.tau.rows())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        listed(self.v.iter_mut().chain([&mut self.tau]), [&mut self.c], [])
    }

    reference_by_member!(c);
}
