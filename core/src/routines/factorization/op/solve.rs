//! The fused op that solves with the factors of a small matrix, or inverts it.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Structure, Uplo, c64, scaled};

/// Solves with one or two triangular factors and any row interchanges, by substitution:
/// `B = α U⁻¹ L⁻¹ P B`, or `B = α Pᵀ U⁻¹ L⁻¹ B`.
///
/// This is the fused form of LAPACK's `getrs` and `potrs`, and of `trsm` if there is one triangle.
/// If it [`inverts`](Self::inverts), it is `getri` or `potri`.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("getrs", "potrs", "getri", "potri"))]
pub struct Solve {
    /// `L`: `m × m`, lower triangular or unit lower triangular. At least one of `L` and `U` is
    /// present.
    pub lower: Option<Operand>,
    /// `U`: `m × m`, upper triangular or unit upper triangular.
    pub upper: Option<Operand>,
    /// The interchanges that make `P`, as in [`SwapRows`](crate::op::SwapRows): `m × 1` indices
    /// below `m`. If they are absent, `P` is the identity.
    pub pivots: Option<Operand>,
    /// Whether `Pᵀ` is applied last, instead of `P` first, as in a solve with a transposed matrix.
    pub undoes: bool,
    /// `α`, the factor of the right-hand sides, which is not zero.
    pub alpha: c64,
    /// The right-hand sides, which are overwritten with the solutions: `m × n`, general. If the op
    /// inverts, it may instead be Hermitian with the lower triangle stored.
    pub b: Output,
    /// Whether the op computes an inverse, by taking the identity for `α B`. The triangles then lie
    /// in the memory of `b`, and the result replaces them.
    pub inverts: bool,
}

impl Solve {
    /// The op that solves with a lower triangle, an upper one, or one of each. It has no pivots,
    /// and `α = 1`.
    pub(crate) fn new(triangles: impl IntoIterator<Item = Operand>, b: Output) -> Self {
        let (mut lower, mut upper) = (None, None);
        for triangle in triangles {
            let is_lower = triangle.structure.uplo() == Some(Uplo::Lower);
            *if is_lower { &mut lower } else { &mut upper } = Some(triangle);
        }
        Self { lower, upper, pivots: None, undoes: false, alpha: c64::ONE, b, inverts: false }
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (host, pivots) = unsafe {
            let pivots = self.pivots.as_ref().map(|pivots| Host::<u32>::new(pivots, member));
            (|operand| Host::<T>::new(operand, member), pivots)
        };
        let (m, mut b) = (self.b.rows(), host(&self.b));
        let mut origins = Vec::from_iter(0..m);
        if let Some(pivots) = pivots {
            (0..m).for_each(|i| origins.swap(i, pivots.stored(i, 0) as usize));
        }
        let solved = |col: usize| {
            let given = |i: usize| match self.inverts {
                true if i == col => T::ONE,
                true => T::ZERO,
                false => scaled(T::from_c64(self.alpha), b.get(i, col)),
            };
            let mut x =
                Vec::from_iter((0..m).map(|i| given(if self.undoes { i } else { origins[i] })));
            for (operand, is_upper) in [(&self.lower, false), (&self.upper, true)] {
                let Some(operand) = operand else { continue };
                let (a, is_unit) =
                    (host(operand), matches!(operand.structure, Structure::UnitTriangular(_)));
                for i in (0..m).map(|turn| if is_upper { m - 1 - turn } else { turn }) {
                    let known = if is_upper { i + 1..m } else { 0..i };
                    let rest = known.fold(x[i], |rest, p| rest - a.get(i, p) * x[p]);
                    x[i] = if is_unit { rest } else { rest.quotient(a.get(i, i)) };
                }
            }
            x
        };
        let all = Vec::from_iter((0..self.b.cols()).map(solved));
        for (i, j) in self.b.stored() {
            b.round(if self.undoes { origins[i] } else { i }, j, all[j][i].widen());
        }
    }
}

impl Operation for Solve {
    fn name(&self) -> &'static str {
        "solve"
    }

    fn precision(&self) -> Precision {
        self.b.precision()
    }

    fn shape(&self) -> Shape {
        self.b.shape(self.b.rows())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let inputs = [&mut self.lower, &mut self.upper, &mut self.pivots];
        list_operands(inputs.into_iter().flatten(), [&mut self.b], [])
    }

    reference_by_member!(b);
}
