//! The trailing update of LU and Cholesky, in full precision or from halves.

use crate::backend::Value;
use crate::backend::tuning::Shape;
use crate::base::{Precision, Result, c64};
use crate::routines::blas1::driver::axpby;
use crate::routines::blas3::driver::{gemm, herk, multiply};
use crate::routines::blas3::op::Gemm;
use crate::routines::elementwise::driver::copy;
use crate::routines::elementwise::op::Convert;
use crate::runtime::{AnyCoefficient, AnyMut, AnyRef, ONE, Queue, ZERO};

/// The precision of the factors in the trailing updates of a factorization, for
/// [`Refinement::with_updates`](crate::lapack::Refinement::with_updates). The sums, the panels and
/// the storage are always in single precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Updates {
    /// Single precision.
    F32,
    /// `f16`, for tensor cores.
    F16,
    /// Each number as the sum of two `f16`. That takes three times the products, and keeps nearly
    /// the accuracy of `f32`.
    F16Pairs,
    /// `bf16`, which has the range of `f32` and an eighth of the accuracy of `f16`.
    Bf16,
}

impl Updates {
    /// The name on the command line: `f32`, `f16`, `f16-pairs` or `bf16`.
    pub fn name(self) -> &'static str {
        if self == Self::F16Pairs { "f16-pairs" } else { self.precision().name() }
    }

    /// The precision of each real number in the products.
    pub fn precision(self) -> Precision {
        match self {
            Self::F32 => Precision::F32,
            Self::F16 | Self::F16Pairs => Precision::F16,
            Self::Bf16 => Precision::Bf16,
        }
    }
}

/// How LU and Cholesky update the matrix beside a panel.
#[derive(Clone, Copy)]
pub(crate) enum Trailing<'a> {
    /// In the precision of the matrix.
    Full,
    /// From products of halves, for a matrix in single precision with contiguous lines.
    Halves {
        updates: Updates,
        /// The width of the next panel of a matrix of some shape, if the tuning has one. Such
        /// updates are much faster than the panels, so they need other widths than the
        /// factorization's.
        block: &'a dyn Fn(Shape) -> Option<usize>,
    },
}

impl Trailing<'_> {
    pub fn is_full(self) -> bool {
        matches!(self, Self::Full)
    }

    /// The width of the next panel of the matrix that remains, where `usual` is the width in full
    /// precision.
    pub fn block(self, usual: usize, remaining: AnyRef) -> usize {
        match self {
            Self::Full => usual,
            Self::Halves { block, .. } => block(remaining.factor_shape()).unwrap_or(usual),
        }
    }

    /// `C -= A B`.
    pub fn subtract(self, queue: &Queue, a: AnyRef, b: AnyRef, c: AnyMut) -> Result<()> {
        match self {
            Self::Full => gemm(queue, -ONE, a, b, ONE, c),
            Self::Halves { updates, .. } if c.layout().row_stride() == 1 => {
                subtract_in_halves(queue, updates, a, b, c.cols(), c)
            }
            Self::Halves { updates, .. } => subtract_in_halves(
                queue,
                updates,
                b.transpose(),
                a.transpose(),
                c.rows(),
                c.transpose(),
            ),
        }
    }

    /// `C -= L L1ᴴ` on and below the diagonal, where `L1` is the top of `L`. Updates from halves
    /// also overwrite elements above the diagonal.
    pub fn subtract_lower(self, queue: &Queue, l: AnyRef, c: AnyMut) -> Result<()> {
        let (l1, l2) = l.split_rows(c.cols())?;
        if let Self::Halves { updates, .. } = self {
            let strip = l.cols().max(c.cols() / 16).next_multiple_of(8);
            return subtract_in_halves(queue, updates, l, l1.adjoint(), strip, c);
        }
        let (c1, c2) = c.split_rows(l1.rows())?;
        herk(queue, -ONE, l1, ONE, c1.lower())?;
        gemm(queue, -ONE, l2, l1.adjoint(), ONE, c2)
    }
}

/// One product in the sum that stands for `A B`. Each factor is its matrix rounded to halves, or
/// the remainder of that rounding.
#[derive(Clone, Copy)]
struct HalfProduct {
    remainder_of_a: bool,
    remainder_of_b: bool,
}

const ROUNDED: HalfProduct = HalfProduct { remainder_of_a: false, remainder_of_b: false };

/// The products for pairs of `f16`. The small ones come first, where they are not rounded against
/// the large one.
const PAIRS: &[HalfProduct] = &[
    HalfProduct { remainder_of_a: true, ..ROUNDED },
    HalfProduct { remainder_of_b: true, ..ROUNDED },
    ROUNDED,
];

/// `C -= A B` as one real product of halves, in strips of `strip` columns, each from its diagonal
/// element down.
///
/// The factors of all terms lie side by side along the inner dimension: those of each
/// [`HalfProduct`], and for complex matrices those of the real and of the imaginary part of `B`.
fn subtract_in_halves(
    queue: &Queue,
    updates: Updates,
    a: AnyRef,
    b: AnyRef,
    strip: usize,
    c: AnyMut,
) -> Result<()> {
    if c.is_empty() {
        return Ok(());
    }
    let products = if updates == Updates::F16Pairs { PAIRS } else { &[ROUNDED] };
    let (k, n, count) = (a.cols(), c.cols(), c.count());
    let parts = 1 + usize::from(c.precision().is_complex());
    let (m, depth) = (parts * c.rows(), products.len() * parts * k);
    let halves = |rows, cols| queue.padded_scratch(updates.precision(), rows, cols, count);
    let mut left = halves(m, depth)?;
    let mut right =
        if b.runs_down_columns() { halves(depth, n)? } else { halves(n, depth)?.transpose() };
    let mut round_part = |part: usize, a: AnyRef, b: AnyRef| {
        products.iter().enumerate().try_for_each(|(index, product)| {
            let inner = (index * parts + part) * k..(index * parts + part + 1) * k;
            let to = left.view_mut().block(0..m, inner.clone())?.output();
            queue.launch(Convert { from: a.operand(), to, remainder: product.remainder_of_a })?;
            let to = right.view_mut().block(inner, 0..n)?.output();
            queue.launch(Convert { from: b.operand(), to, remainder: product.remainder_of_b })
        })
    };
    let mut c = if parts == 1 {
        round_part(0, a, b)?;
        c
    } else {
        // A B = A Re B + iA Im B, and a real factor acts on both parts of a row alike.
        let mut a_by_columns = queue.scratch(a.precision(), a.rows(), k, count)?;
        let mut unconjugated_b = queue.scratch_like(b)?;
        copy(queue, b, unconjugated_b.view_mut())?;
        copy(queue, a, a_by_columns.view_mut())?;
        round_part(0, a_by_columns.view().split_into_reals()?, unconjugated_b.view().real_part())?;
        axpby(queue, AnyCoefficient::Host(c64::I), a, ZERO, a_by_columns.view_mut())?;
        round_part(1, a_by_columns.view().split_into_reals()?, unconjugated_b.view().imag_part()?)?;
        c.split_into_reals()?
    };
    for first in (0..n).step_by(strip) {
        let (rows, cols) = (parts * first..m, first..n.min(first + strip));
        let a = left.view().block(rows.clone(), 0..depth)?.operand();
        let b = right.view().block(0..depth, cols.clone())?.operand();
        let c = c.rb_mut().block(rows, cols)?.output();
        multiply(queue, Gemm::new(Value::MINUS_ONE, a, b, Value::ONE, c))?;
    }
    Ok(())
}
