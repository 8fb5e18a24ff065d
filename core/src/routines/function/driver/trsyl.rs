//! The Sylvester equation with quasi-triangular coefficients, by recursive halving.
//!
//! The recursion does not scale, so that its updates are plain products. A member whose solution
//! then overflows is solved again by one op, which scales as it goes.

use super::tiling::{parameters, row_of, schur_step};
use crate::base::{Precision, Result, c64};
use crate::routines::blas3::driver::gemm;
use crate::routines::condition::driver::max_part;
use crate::routines::elementwise::driver::{fill, set_to_zero};
use crate::routines::factorization::driver::{PivotFailure, Status};
use crate::routines::function::op::{Safeguard, SchurStage, Tiling, Trsyl};
use crate::routines::options::Transpose;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue};

/// What it means that a Sylvester equation has a status of 1.
pub(super) const COMMON_EIGENVALUES: PivotFailure = PivotFailure::Undefined(
    "has no unique solution: its Sylvester equation is singular to working precision",
);

/// The form of the equation `op(A) X ± X op(B) = C`. The default is `A X + X B = C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sylvester {
    transposes: [Transpose; 2],
    is_difference: bool,
}

impl Default for Sylvester {
    fn default() -> Self {
        Self { transposes: [Transpose::No; 2], is_difference: false }
    }
}

impl Sylvester {
    /// Sets how `A` and `B` enter the equation. These are LAPACK's `trana` and `tranb`.
    #[must_use]
    pub fn with_transposes(self, of_a: Transpose, of_b: Transpose) -> Self {
        Self { transposes: [of_a, of_b], ..self }
    }

    /// Sets whether the sign is minus, which is LAPACK's `isgn = -1`.
    #[must_use]
    pub fn with_difference(self, is_difference: bool) -> Self {
        Self { is_difference, ..self }
    }

    /// Restates the equation with no transposes. A transposed coefficient is lower triangular, and
    /// becomes upper again when its indices are reversed, along with those of `C`.
    pub(super) fn upper<'a, 'b>(
        self,
        [a, b]: [AnyRef<'a>; 2],
        c: AnyMut<'b>,
    ) -> ([AnyRef<'a>; 2], AnyMut<'b>) {
        let upper = |t: AnyRef<'a>, transpose| match transpose {
            Transpose::No => t,
            Transpose::Yes => t.transpose().reversed(),
            Transpose::Adjoint => t.adjoint().reversed(),
        };
        let [of_a, of_b] = self.transposes;
        let c = if of_a == Transpose::No { c } else { c.reverse_rows() };
        let c = if of_b == Transpose::No { c } else { c.reverse_cols() };
        ([upper(a, of_a), upper(b, of_b)], c)
    }
}

/// Overwrites `C` with the solution of `op(A) X ± X op(B) = scale C`.
pub(crate) fn trsyl(
    queue: &Queue,
    equation: Sylvester,
    [a, b]: [AnyRef; 2],
    c: AnyMut,
    mut scale: AnyMut,
    status: &mut Status,
) -> Result<()> {
    span!("trsyl", queue, c.precision());
    let count = c.count();
    c.check_size("c", queue, a.check_square("a", queue)?, b.check_square("b", queue)?)?;
    let coefficients = [a.broadcast("a", count)?, b.broadcast("b", count)?];
    scale.check_output("scale", queue, 1, 1, count)?;
    let mut status = status.begin(queue, count, COMMON_EIGENVALUES)?;
    if c.is_empty() {
        return fill(queue, c64::ONE, scale);
    }
    let (coefficients, mut c) = equation.upper(coefficients, c);
    let is_difference = equation.is_difference;
    let mut sizes = None;
    if !parameters(queue, c.rb()).fused {
        let mut first = Unscaled::solve(queue, coefficients, is_difference, c.rb(), &mut status)?;
        max_part(queue, c.rb().into(), row_of(first.sizes.view_mut(), 1)?)?;
        max_part(queue, first.x.view().into(), row_of(first.sizes.view_mut(), 2)?)?;
        first.store(queue, coefficients, c.rb_mut())?;
        sizes = Some(first.sizes);
    }
    queue.launch(Trsyl {
        coefficients: Some(coefficients.map(|t| t.operand())),
        is_difference,
        c: c.output(),
        sizes: sizes.as_ref().map(|sizes| sizes.view().operand()),
        safeguard: Safeguard::Scale { status: status.output(), scale: scale.output() },
    })
}

/// The solution of `A X ± X B = C`, which may have overflowed.
pub(super) struct Unscaled {
    tiling: Tiling,
    /// The padded solution.
    x: AnyMatrix,
    /// The [`Trsyl::sizes`], of which all but the first start as zeros.
    sizes: AnyMatrix,
}

impl Unscaled {
    /// Solves an equation that is not empty. A member whose pivots are perturbed gets a status of
    /// 1.
    pub fn solve(
        queue: &Queue,
        [a, b]: [AnyRef; 2],
        is_difference: bool,
        c: AnyRef,
        status: &mut AnyMut,
    ) -> Result<Self> {
        let (tiling, sizes) = (Tiling::tuned(queue, c), coefficient_sizes(queue, [a, b])?);
        // The padding is so large that it makes no small pivot, with either sign.
        let large = if c.precision().real() == Precision::F64 { f64::MAX } else { f32::MAX.into() };
        let padded_a = tiling.pad_triangle(queue, a, large / 2.0)?;
        let padded_b = tiling.pad_triangle(queue, b, large / 8.0)?;
        let mut x = tiling.pad(queue, c, [a, b])?;
        let safeguard = Safeguard::Perturb { status: status.output() };
        let recursion = Recursion { queue, tiling, is_difference, sizes: sizes.view(), safeguard };
        recursion.solve(padded_a.view(), padded_b.view(), x.view_mut())?;
        Ok(Self { tiling, x, sizes })
    }

    /// Writes the solution without its padding, unless the sizes show that it has overflowed.
    pub fn store(&self, queue: &Queue, coefficients: [AnyRef; 2], to: AnyMut) -> Result<()> {
        let (stage, sizes) = (SchurStage::Unpad(self.tiling), Some(self.sizes.view()));
        schur_step(queue, stage, self.x.view(), coefficients, sizes, to)
    }
}

/// Makes the [`Trsyl::sizes`], with the largest part of two quasi-triangular matrices and two
/// zeros.
fn coefficient_sizes(queue: &Queue, coefficients: [AnyRef; 2]) -> Result<AnyMatrix> {
    let (precision, count) = (coefficients[0].precision(), coefficients[0].count());
    let mut parts = Vec::from_iter(coefficients.map(|t| t.upper().into()));
    for t in coefficients.into_iter().filter(|_| !precision.is_complex()) {
        parts.push(t.below(1)?.diagonal().into());
    }
    let mut of_parts = queue.scratch(precision.real(), parts.len(), 1, count)?;
    for (row, part) in parts.into_iter().enumerate() {
        max_part(queue, part, row_of(of_parts.view_mut(), row)?)?;
    }
    let mut sizes = queue.scratch(precision.real(), 3, 1, count)?;
    set_to_zero(queue, sizes.view_mut())?;
    max_part(queue, of_parts.view().into(), sizes.view_mut().top(1)?).map(|()| sizes)
}

/// What all leaves of a recursion on padded matrices share.
pub(super) struct Recursion<'a> {
    pub queue: &'a Queue,
    pub tiling: Tiling,
    pub is_difference: bool,
    pub sizes: AnyRef<'a>,
    pub safeguard: Safeguard,
}

impl Recursion<'_> {
    /// Overwrites `C` with the solution of `A X ± X B = C`, by halving its longer side.
    pub fn solve(&self, a: AnyRef, b: AnyRef, c: AnyMut) -> Result<()> {
        let Some(half) = self.tiling.split_point(c.rows().max(c.cols())) else {
            return self.leaf(Some([a, b]), c);
        };
        if c.rows() >= c.cols() {
            let ((a11, a12, _, a22), (mut c1, mut c2)) =
                (a.split_at(half, half)?, c.split_rows(half)?);
            self.solve(a22, b, c2.rb_mut())?;
            // C1 -= A12 X2
            gemm(self.queue, -ONE, a12, c2.rb(), ONE, c1.rb_mut())?;
            self.solve(a11, b, c1)
        } else {
            let ((b11, b12, _, b22), (mut c1, mut c2)) =
                (b.split_at(half, half)?, c.split_cols(half)?);
            self.solve(a, b11, c1.rb_mut())?;
            // C2 ∓= X1 B12
            let alpha = if self.is_difference { ONE } else { -ONE };
            gemm(self.queue, alpha, c1.rb(), b12, ONE, c2.rb_mut())?;
            self.solve(a, b22, c2)
        }
    }

    /// Launches the op for one tile.
    pub fn leaf(&self, coefficients: Option<[AnyRef; 2]>, mut c: AnyMut) -> Result<()> {
        self.queue.launch(Trsyl {
            coefficients: coefficients.map(|both| both.map(|t| t.operand())),
            is_difference: self.is_difference,
            c: c.output(),
            sizes: Some(self.sizes.operand()),
            safeguard: self.safeguard.clone(),
        })
    }
}
