//! The one difference between the routines for symmetric and for Hermitian indefinite matrices.

use crate::base::{Result, Structure, Uplo};
use crate::routines::blas3::driver::{herkx, syrkx};
use crate::routines::indefinite::op::{Sytrs, SytrsStep};
use crate::runtime::{AnyMut, AnyRef, AnyTriRef, ONE, Queue};

/// How a matrix mirrors its triangle. The drivers' formulas write `ᴴ` for either kind.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Symmetry {
    Symmetric,
    Hermitian,
}

impl Symmetry {
    /// `Aᵀ` for a symmetric matrix, and `Aᴴ` for a Hermitian one.
    pub fn mirror(self, a: AnyRef) -> AnyRef {
        if self == Self::Hermitian { a.adjoint() } else { a.transpose() }
    }

    /// The structure of a matrix that is stored in its lower triangle.
    pub fn structure(self) -> Structure {
        match self {
            Self::Symmetric => Structure::Symmetric(Uplo::Lower),
            Self::Hermitian => Structure::Hermitian(Uplo::Lower),
        }
    }

    /// `C -= A Bᴴ`, on the lower triangle.
    pub fn update(self, queue: &Queue, a: AnyRef, b: AnyRef, c: AnyMut) -> Result<()> {
        match self {
            Self::Symmetric => syrkx(queue, -ONE, a, b, ONE, c.lower()),
            Self::Hermitian => herkx(queue, -ONE, a, b, ONE, c.lower()),
        }
    }

    /// The op for a step that uses the factors in the lower triangle of `a`, with no pivots or
    /// status.
    pub fn solve_step(self, step: SytrsStep, a: AnyRef, mut out: AnyMut) -> Sytrs {
        let a = a.operand().with_structure(self.structure());
        Sytrs { step, a, pivots: None, out: out.output(), status: None }
    }

    /// Checks the argument `factors` as an input to a batch of `count`. It gives the view whose
    /// lower triangle holds `L`, also where an upper triangle held `Lᴴ`.
    pub fn check_lower_factors<'a>(
        self,
        queue: &Queue,
        factors: AnyTriRef<'a>,
        count: usize,
    ) -> Result<AnyRef<'a>> {
        factors.check_mirrored("factors", queue)?;
        let view = factors.view.broadcast("factors", count)?;
        Ok(if factors.uplo() == Uplo::Lower { view } else { self.mirror(view) })
    }
}
