//! The op for updates of rank one and two.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, Structure, scaled};

/// Adds an update of rank one or two to the stored part of `A`: `A += U`, where `U = α x yᵀ`.
///
/// This is every update of level 2 of BLAS: `ger`, `syr`, `her`, `syr2` and `her2`, and their
/// packed forms. For `yᴴ`, the operand `y` is conjugated.
///
/// If `α` is zero, nothing is touched. Otherwise a Hermitian `A` gets a diagonal whose imaginary
/// part is zero.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("geru", "gerc", "syr", "her", "syr2", "her2", "spr", "hpr", "spr2", "hpr2"))]
pub struct Ger {
    /// `α`, the factor of the update.
    pub alpha: Value,
    /// `x`: `m × 1`, general.
    pub x: Operand,
    /// `y`: `n × 1`, general.
    pub y: Operand,
    /// `A`, which is updated: `m × n`. It is general, or else square, symmetric or Hermitian, and
    /// perhaps packed.
    pub a: Output,
    /// Whether the update is `U + Uᵀ` for a symmetric `A`, or `U + Uᴴ` for a Hermitian one.
    pub rank_two: bool,
}

impl Ger {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (alpha, [x, y, mut a]) = unsafe {
            let operands = [&self.x, &self.y, &self.a];
            (self.alpha.of::<T::Acc>(member), operands.map(|v| Host::<T>::new(v, member)))
        };
        if alpha == T::Acc::ZERO {
            return;
        }
        let u = |i, j| x.wide(i, 0) * scaled(alpha, y.wide(j, 0));
        for (i, j) in self.a.stored() {
            let mirror = match self.a.structure {
                _ if !self.rank_two => T::Acc::ZERO,
                Structure::Hermitian(_) => u(j, i).conjugate(),
                _ => u(j, i),
            };
            a.round(i, j, a.wide(i, j) + u(i, j) + mirror);
        }
    }
}

impl Operation for Ger {
    fn name(&self) -> &'static str {
        "ger"
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.a.shape(1 + usize::from(self.rank_two))
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.x, &mut self.y], [&mut self.a], [&mut self.alpha])
    }

    reference_by_member!(a, with_scalar);
}
