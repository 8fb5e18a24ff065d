//! The product with reflectors, one at a time.

use super::columns::{in_range, reflect};
use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};

/// `C = Q C` or `C = Qᴴ C`, where `Q = H₁ ⋯ Hₖ` and `Hⱼ = I − τⱼ vⱼ vⱼᴴ`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ormqr {
    /// At least `m × k`. Column `j` has `vⱼ` under its head, which is a one in row `j + shift`. If
    /// there is none, `C` has the vectors, and becomes the first columns of `Q`.
    pub v: Option<Operand>,
    /// `k × 1`. A vector whose head would lie under the last row is left out.
    pub tau: Operand,
    /// `m × n`, general.
    pub c: Output,
    /// 0, or else 1 where there is a `v`.
    pub shift: usize,
    /// Whether it is `Qᴴ`, for which there is a `v`.
    pub adjoint: bool,
    /// `m × 1` indices, all different: the row of `C` to which each row of the product goes.
    pub rows: Option<Operand>,
}

impl Ormqr {
    /// The op `C = Q C`, for reflectors as geqrf leaves them.
    pub(crate) fn new(v: Option<Operand>, tau: Operand, c: Output) -> Self {
        Self { v, tau, c, shift: 0, adjoint: false, rows: None }
    }

    unsafe fn member<T: Field>(&self, member: usize) {
        let operands = [self.v.as_ref().unwrap_or(&self.c), &self.tau, &self.c];
        // SAFETY: the conditions of `reference` hold.
        let [v, tau, mut c] = operands.map(|operand| unsafe { Host::<T>::new(operand, member) });
        // SAFETY: as above.
        let rows = self.rows.as_ref().map(|rows| unsafe { Host::<u32>::new(rows, member) });
        let row = |i: usize| rows.as_ref().map_or(i, |rows| rows.stored(i, 0) as usize);
        let (m, forms) = (self.c.rows(), self.v.is_none());
        let (k, shift) = (self.tau.rows().min(m - self.shift), self.shift);
        let element = |i: usize, j: usize| if i > j + shift { v.get(i, j) } else { T::ONE };
        let vectors = Reused::from_iter(
            (0..k).flat_map(|j| (0..m).map(move |i| (i, j))).map(|(i, j)| element(i, j)),
        );
        let taus = Reused::from_iter((0..k).map(|j| tau.get(j, 0)));
        for col in 0..self.c.cols() {
            let unit = |i| if i == col { T::ONE } else { T::ZERO };
            let mut x =
                Reused::from_iter((0..m).map(|i| if forms { unit(i) } else { c.stored(i, col) }));
            let k = if forms { k.min(col + 1) } else { k };
            in_range(&mut x, |x| {
                for j in (0..k).map(|turn| if self.adjoint { turn } else { k - 1 - turn }) {
                    let tau = if self.adjoint { taus[j].conjugate() } else { taus[j] };
                    reflect(tau, &vectors[j * m..][j + shift..m], &mut x[j + shift..]);
                }
            });
            x.iter().enumerate().for_each(|(i, &x)| c.set(row(i), col, x));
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
        list_operands(
            self.v.iter_mut().chain([&mut self.tau]).chain(&mut self.rows),
            [&mut self.c],
            [],
        )
    }

    reference_by_member!(c);
}
