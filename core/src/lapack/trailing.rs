//! The update of the matrix beside a panel, in full precision or from halves.

use super::refine::Updates;
use super::sizes::padded;
use crate::blas::{axpby, copy, gemm, herk, multiply};
use crate::op::{Convert, Gemm, Value};
use crate::tuning::{Blocking, Shape, driver_param};
use crate::{Field, MatMut, MatRef, Matrix, Precision, Queue, Result, Scalar, bf16, c64, f16};

/// How LU and Cholesky make their large products.
#[derive(Clone, Copy)]
pub(super) enum Trailing {
    Full,
    /// A matrix in single precision, with contiguous lines, takes products of halves. Such updates are
    /// much faster than the panels, so the solver's own `driver` has a block size for them.
    Halves {
        updates: Updates,
        driver: (&'static str, Precision),
    },
}

impl Trailing {
    pub fn blocking<T: Field>(self, queue: &Queue, routine: &str, shape: Shape) -> Blocking {
        let usual = Blocking::of::<T>(queue, routine, shape);
        let Self::Halves { driver: (driver, precision), .. } = self else { return usual };
        let block = driver_param(queue, driver, precision, shape, "block");
        Blocking { block: block.unwrap_or(usual.block), ..usual }
    }

    /// `C -= A B`.
    pub fn subtract<T: Field>(
        self,
        queue: &Queue,
        [a, b]: [MatRef<T>; 2],
        c: MatMut<T>,
    ) -> Result<()> {
        match self {
            Self::Full => gemm(queue, -T::ONE, a, b, T::ONE, c),
            Self::Halves { updates, .. } => match c.layout().row_stride() {
                1 => in_halves(queue, updates, [a, b], c.cols(), c),
                _ => in_halves(
                    queue,
                    updates,
                    [b.transpose(), a.transpose()],
                    c.rows(),
                    c.transpose(),
                ),
            },
        }
    }

    /// `C -= L L1ᴴ` on and below the diagonal, where `L1` is the top of `L`. Halves also overwrite
    /// elements above it.
    pub fn subtract_lower<T: Field>(self, queue: &Queue, l: MatRef<T>, c: MatMut<T>) -> Result<()> {
        let (l1, l2) = l.split_rows(c.cols())?;
        if let Self::Halves { updates, .. } = self {
            let strip = l.cols().max(c.cols() / 16).next_multiple_of(8);
            return in_halves(queue, updates, [l, l1.adjoint()], strip, c);
        }
        let (c1, c2) = c.split_rows(l1.rows())?;
        herk(queue, -T::Real::ONE, l1, T::Real::ONE, c1.lower())?;
        gemm(queue, -T::ONE, l2, l1.adjoint(), T::ONE, c2)
    }
}

/// `C -= A B` in strips of columns, each from its diagonal element down.
fn in_halves<T: Field>(
    queue: &Queue,
    updates: Updates,
    factors: [MatRef<T>; 2],
    strip: usize,
    c: MatMut<T>,
) -> Result<()> {
    const PLAIN: Terms = &[[false, false]];
    // The small terms come first, where they are not rounded against the large one.
    const PAIRS: Terms = &[[true, false], [false, true], [false, false]];
    match updates {
        _ if c.layout().is_empty() => Ok(()),
        Updates::F16 => in_strips::<f16, T>(queue, factors, PLAIN, strip, c),
        Updates::F16Pairs => in_strips::<f16, T>(queue, factors, PAIRS, strip, c),
        _ => in_strips::<bf16, T>(queue, factors, PLAIN, strip, c),
    }
}

/// For each product of a sum, whether it takes the remainder of `A` after rounding, and that of `B`.
type Terms = &'static [[bool; 2]];

fn in_strips<H: Scalar, T: Field>(
    queue: &Queue,
    [a, b]: [MatRef<T>; 2],
    terms: Terms,
    strip: usize,
    c: MatMut<T>,
) -> Result<()> {
    let (k, n, parts) = (a.cols(), c.cols(), 1 + usize::from(T::PRECISION.is_complex()));
    let (m, depth) = (parts * c.rows(), terms.len() * parts * k);
    let room = |rows, cols| Matrix::<H>::scratch(queue, padded(rows), cols, c.count());
    let by_rows = !b.operand().runs_down_columns();
    let (mut left, mut right) =
        (room(m, depth)?, if by_rows { room(n, depth) } else { room(depth, n) }?);
    let right = if by_rows { right.view_mut().transpose() } else { right.view_mut() };
    let (mut left, mut right) = (left.view_mut().leading(m, depth), right.leading(depth, n));
    let mut round = |part: usize, a: MatRef<T::Real>, b: MatRef<T::Real>| {
        terms.iter().enumerate().try_for_each(|(term, remainders)| {
            let inner = (term * parts + part) * k..(term * parts + part + 1) * k;
            let to =
                [left.rb_mut().block(0..m, inner.clone())?, right.rb_mut().block(inner, 0..n)?];
            [a, b].iter().zip(to).zip(*remainders).try_for_each(|((from, to), remainder)| {
                queue.launch(Convert { from: from.operand(), to: to.operand(), remainder })
            })
        })
    };
    let c = if parts == 1 {
        round(0, a.real_part(), b.real_part())?;
        c.real_part()
    } else {
        // A B = A Re B + iA Im B, and a real factor acts on both parts of a row alike.
        let mut turned = Matrix::<T>::scratch(queue, a.rows(), k, c.count())?;
        let mut plain = Matrix::<T>::scratch_like(queue, b)?;
        copy(queue, b, plain.view_mut())?;
        copy(queue, a, turned.view_mut())?;
        round(0, turned.view().as_real()?, plain.view().real_part())?;
        axpby(queue, T::from_c64(c64::I), a, T::ZERO, turned.view_mut())?;
        round(1, turned.view().as_real()?, plain.view().imag_part()?)?;
        c.as_real()?
    };
    for first in (0..n).step_by(strip) {
        let (rows, cols) = (parts * first..m, first..n.min(first + strip));
        let a = left.rb().block(rows.clone(), 0..depth)?.operand();
        let b = right.rb().block(0..depth, cols.clone())?.operand();
        let c = c.rb().block(rows, cols)?.operand();
        multiply::<H>(queue, Gemm::new(Value::MINUS_ONE, a, b, Value::ONE, c))?;
    }
    Ok(())
}
