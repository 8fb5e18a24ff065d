//! The fused op that applies Householder reflectors one at a time, or forms their product.

use super::columns::{in_range, reflect};
use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Reused, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};

/// Multiplies by a product of reflectors: `C = Q C` or `C = Qᴴ C`, where `Q = H₁ ⋯ Hₖ` and
/// `Hⱼ = I − τⱼ vⱼ vⱼᴴ`.
///
/// This is LAPACK's `orm2r` from the left. Without `v` it forms `Q`, as `org2r` does.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("orm2r", "unm2r", "org2r", "ung2r"))]
pub struct Ormqr {
    /// The vectors, in a matrix of at least `m × k`. The leading one of `vⱼ` is in row `j + shift`
    /// and is not stored, and column `j` holds the rest under it. If `v` is absent, `C` holds the
    /// vectors, and is overwritten with the first columns of `Q`.
    pub v: Option<Operand>,
    /// The `τ` of each reflector: `k × 1`. A reflector whose leading one would lie under the last
    /// row is left out.
    pub tau: Operand,
    /// `C`, which is overwritten: `m × n`, general.
    pub c: Output,
    /// How far under the diagonal the vectors start: 0 after a QR factorization, or 1 after a
    /// reduction to tridiagonal form. It is 0 if `v` is absent.
    pub shift: usize,
    /// Whether the op multiplies by `Qᴴ`, which needs `v`.
    pub adjoint: bool,
    /// A permutation of the result: `m × 1` distinct indices. Row `i` of the product goes to row
    /// `rows(i)` of `C`.
    pub rows: Option<Operand>,
}

impl Ormqr {
    /// The op `C = Q C`, for reflectors as geqrf leaves them.
    pub(crate) fn new(v: Option<Operand>, tau: Operand, c: Output) -> Self {
        Self { v, tau, c, shift: 0, adjoint: false, rows: None }
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        let operands = [self.v.as_ref().unwrap_or(&self.c), &self.tau, &self.c];
        // SAFETY: the conditions of `reference` hold.
        let [v, tau, mut c] = operands.map(|operand| unsafe { Host::<T>::new(operand, member) });
        // SAFETY: the conditions of `reference` hold.
        let rows = self.rows.as_ref().map(|rows| unsafe { Host::<u32>::new(rows, member) });
        let row = |i: usize| rows.as_ref().map_or(i, |rows| rows.stored(i, 0) as usize);
        let (m, forms_q) = (self.c.rows(), self.v.is_none());
        let (k, shift) = (self.tau.rows().min(m - self.shift), self.shift);
        let element = |i: usize, j: usize| if i > j + shift { v.get(i, j) } else { T::ONE };
        let vectors = Reused::from_iter(
            (0..k).flat_map(|j| (0..m).map(move |i| (i, j))).map(|(i, j)| element(i, j)),
        );
        let taus = Reused::from_iter((0..k).map(|j| tau.get(j, 0)));
        for col in 0..self.c.cols() {
            let unit = |i| if i == col { T::ONE } else { T::ZERO };
            let mut x =
                Reused::from_iter((0..m).map(|i| if forms_q { unit(i) } else { c.stored(i, col) }));
            let k = if forms_q { k.min(col + 1) } else { k };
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
