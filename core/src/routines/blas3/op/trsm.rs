//! The op for a triangular solve with several right-hand sides.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Structure};

/// Solves a lower triangular system by forward substitution: `B = L⁻¹ B`.
///
/// This is BLAS's `trsm` with `α = 1`. The other sides and triangles arrive in this form too: a
/// solve from the right as its transpose, and an upper triangle with both indices reversed, and so
/// with negative strides.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trsm {
    /// `L`: `m × m`, lower triangular or unit lower triangular.
    pub l: Operand,
    /// The right-hand sides, which are overwritten with the solutions: `m × n`, general.
    pub b: Output,
}

impl Trsm {
    /// Whether the diagonal of `L` is one, and not stored.
    pub fn is_unit(&self) -> bool {
        matches!(self.l.structure, Structure::UnitTriangular(_))
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (l, mut b) =
            unsafe { (Host::<T>::new(&self.l, member), Host::<T>::new(&self.b, member)) };
        for (i, j) in self.b.stored() {
            let rest = (0..i).fold(b.get(i, j), |rest, p| rest - l.get(i, p) * b.get(p, j));
            b.set(i, j, if self.is_unit() { rest } else { rest.quotient(l.get(i, i)) });
        }
    }
}

impl Operation for Trsm {
    fn name(&self) -> &'static str {
        "trsm"
    }

    fn precision(&self) -> Precision {
        self.b.precision()
    }

    fn shape(&self) -> Shape {
        self.b.shape(self.b.rows())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.l], [&mut self.b], [])
    }

    reference_by_member!(b);
}
