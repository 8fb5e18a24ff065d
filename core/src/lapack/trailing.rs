//! The update of the matrix beside a panel, in full precision or from halves.

use super::symmetry::padded;
use crate::blas::{axpby, convert, copy, gemm, herk, multiply};
use crate::op::{Gemm, Value};
use crate::tuning::{Blocking, Shape, driver_param};
use crate::{Field, MatMut, MatRef, Matrix, Precision, Queue, Result, Scalar, bf16, c64, f16};

/// How LU and Cholesky make their large products.
#[derive(Clone, Copy)]
pub(super) enum Trailing {
    Full,
    /// A matrix in single precision, stored by columns, takes products of halves. Such updates are
    /// much faster than the panels, so the solver's own `driver` has a block size for them.
    Halves {
        half: Precision,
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
            Self::Halves { half, .. } => in_halves(queue, half, [a, b], c.cols(), c),
        }
    }

    /// `C -= L L1ᴴ` on and below the diagonal, where `L1` is the top of `L`. Halves also overwrite
    /// elements above it.
    pub fn subtract_lower<T: Field>(self, queue: &Queue, l: MatRef<T>, c: MatMut<T>) -> Result<()> {
        let (l1, l2) = l.split_rows(c.cols())?;
        if let Self::Halves { half, .. } = self {
            let strip = l.cols().max(c.cols() / 16).next_multiple_of(8);
            return in_halves(queue, half, [l, l1.adjoint()], strip, c);
        }
        let (c1, c2) = c.split_rows(l1.rows())?;
        herk(queue, -T::Real::ONE, l1, T::Real::ONE, c1.lower())?;
        gemm(queue, -T::ONE, l2, l1.adjoint(), T::ONE, c2)
    }
}

/// `C -= A B` in strips of columns, each from its diagonal element down.
fn in_halves<T: Field>(
    queue: &Queue,
    half: Precision,
    factors: [MatRef<T>; 2],
    strip: usize,
    c: MatMut<T>,
) -> Result<()> {
    match half {
        _ if c.layout().is_empty() => Ok(()),
        Precision::F16 => in_strips::<f16, T>(queue, factors, strip, c),
        _ => in_strips::<bf16, T>(queue, factors, strip, c),
    }
}

fn in_strips<H: Scalar, T: Field>(
    queue: &Queue,
    [a, b]: [MatRef<T>; 2],
    strip: usize,
    c: MatMut<T>,
) -> Result<()> {
    let (k, n, parts) = (a.cols(), c.cols(), 1 + usize::from(T::PRECISION.is_complex()));
    let (m, depth) = (parts * c.rows(), parts * k);
    let room = |rows, cols| Matrix::<H>::scratch(queue, padded(rows), cols, c.count());
    let by_rows = !b.operand().runs_down_columns();
    let (mut left, mut right) =
        (room(m, depth)?, if by_rows { room(n, depth) } else { room(depth, n) }?);
    let right = if by_rows { right.view_mut().transpose() } else { right.view_mut() };
    let (mut left, mut right) = (left.view_mut().leading(m, depth), right.leading(depth, n));
    let c = if parts == 1 {
        convert(queue, a.real_part(), left.rb_mut())?;
        convert(queue, b.real_part(), right.rb_mut())?;
        c.real_part()
    } else {
        // A B = [A  iA] [Re B; Im B], and a real factor acts on both parts of a row alike.
        let mut both = Matrix::<T>::scratch(queue, a.rows(), depth, c.count())?;
        let (plain, turned) = both.view_mut().split_cols(k)?;
        copy(queue, a, plain)?;
        axpby(queue, T::from_c64(c64::I), a, T::ZERO, turned)?;
        convert(queue, both.view().as_real()?, left.rb_mut())?;
        let mut plain = Matrix::<T>::scratch_like(queue, b)?;
        copy(queue, b, plain.view_mut())?;
        let (re, im) = right.rb_mut().split_rows(k)?;
        convert(queue, plain.view().real_part(), re)?;
        convert(queue, plain.view().imag_part()?, im)?;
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
