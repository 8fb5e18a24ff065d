//! The op for a triangular solve with one right-hand side.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, Structure};

/// Solves a lower triangular system by forward substitution: `x = L⁻¹ x`.
///
/// This is BLAS's `trsv`, `tbsv` and `tpsv`. An upper triangle arrives with both indices reversed,
/// as in [`Trsm`](crate::op::Trsm).
///
/// For halves each element is summed in `f32`, and rounded before the later ones use it. In tuning
/// tables `k` is the most elements that a row has within the band.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("tbsv", "tpsv"))]
pub struct Trsv {
    /// `L`: `m × m`, lower triangular or unit lower triangular, in any storage.
    pub l: Operand,
    /// The right-hand side, which is overwritten with the solution: `m × 1`, general.
    pub x: Output,
}

impl Trsv {
    /// Whether the diagonal of `L` is one, and not stored.
    pub fn is_unit(&self) -> bool {
        matches!(self.l.structure, Structure::UnitTriangular(_))
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let [l, mut x] = [&self.l, &self.x].map(|v| unsafe { Host::<T>::new(v, member) });
        for i in 0..self.x.rows() {
            let before = (i + 1).saturating_sub(self.l.width())..i;
            let rest = before.fold(x.wide(i, 0), |rest, p| rest - l.wide(i, p) * x.wide(p, 0));
            x.round(i, 0, if self.is_unit() { rest } else { rest.quotient(l.wide(i, i)) });
        }
    }
}

impl Operation for Trsv {
    fn name(&self) -> &'static str {
        "trsv"
    }

    fn precision(&self) -> Precision {
        self.x.precision()
    }

    fn shape(&self) -> Shape {
        self.x.shape(self.l.width())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.l], [&mut self.x], [])
    }

    reference_by_member!(x, with_scalar);
}
