//! Equilibration by powers of two, which takes the units out of a problem and adds no rounding
//! error.
//!
//! The powers are kept as exponents and applied together, so a factor may lie beyond the range of
//! the precision. The exponent that is to be added to a row or a column is called its shift.
//! Nothing here waits.

use PointwiseFunction::{Exponent, Ldexp, Shift};

use super::pointwise::{Term, map, map_in_place, map_to_real};
use crate::base::{Precision, Result};
use crate::routines::blas1::driver::{axpy, column_norms};
use crate::routines::blas1::op::Reduction;
use crate::routines::elementwise::driver::set_to_zero;
use crate::routines::scaling::op::{PointwiseFunction, ilogb};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue};

/// The bounds on an exponent that is to become 0.
pub(crate) const EXPONENT_ZERO: [f64; 2] = [0.0; 2];

/// The bounds on an exponent that leave space for a solution to grow, and for its residual to stay
/// a normal number.
pub(crate) fn safe_exponents(precision: Precision) -> [f64; 2] {
    let largest = if precision.real() == Precision::F64 { f64::MAX } else { f32::MAX.into() };
    let exponent = |x: f64| f64::from(ilogb(x));
    let digits = -exponent(precision.epsilon());
    [exponent(precision.smallest_normal()) + 2.0 * digits, exponent(largest) - digits - 10.0]
}

/// For each column of `a` times 2 to the power of the `terms`, the shift nearest to 0 that brings
/// the exponent of its largest element within the `bounds`.
pub(crate) fn column_shifts(
    queue: &Queue,
    a: AnyRef,
    terms: &[Term],
    bounds: [f64; 2],
) -> Result<AnyMatrix> {
    let exponents = map_to_real(queue, Exponent, a, terms)?;
    let mut shifts = column_norms(queue, Reduction::Max, exponents.view())?;
    map_in_place(queue, Shift(bounds), shifts.view_mut(), &[]).map(|()| shifts)
}

/// For each column of `a`, the shift that brings a norm of it to between 1 and 2.
pub(crate) fn unit_shifts(queue: &Queue, norm: Reduction, a: AnyRef) -> Result<AnyMatrix> {
    let mut shifts = column_norms(queue, norm, a)?;
    map_in_place(queue, Exponent, shifts.view_mut(), &[])?;
    map_in_place(queue, Shift(EXPONENT_ZERO), shifts.view_mut(), &[]).map(|()| shifts)
}

/// Scales the rows of `x` by 2 to the power of `rows`, and with them any column that would leave
/// the [safe](safe_exponents) range. It gives the columns' shifts.
pub(crate) fn shift_rows_safely(queue: &Queue, rows: Term, x: AnyMut) -> Result<AnyMatrix> {
    let shifts = column_shifts(queue, x.rb(), &[rows], safe_exponents(x.precision()))?;
    map_in_place(queue, Ldexp, x, &[rows, (1.0, shifts.view().transpose())]).map(|()| shifts)
}

/// The exponents of the diagonal matrices `R` and `C` in `Â = R A C`. The scaled system is
/// `Â Y = R B S`, with `X = C Y S⁻¹`, where `S` keeps the right-hand sides in range.
pub(crate) struct Equilibration {
    /// The exponents of `R`, as an `m × 1` real matrix for each member.
    pub rows: AnyMatrix,
    /// The exponents of `C`, as an `n × 1` real matrix for each member.
    pub cols: AnyMatrix,
}

impl Equilibration {
    /// The scaling of `a` that changes nothing.
    pub fn none(queue: &Queue, a: AnyRef) -> Result<Self> {
        let zeros = |len| {
            let mut exponents = queue.scratch(a.precision().real(), len, 1, a.count())?;
            set_to_zero(queue, exponents.view_mut()).map(|()| exponents)
        };
        Ok(Self { rows: zeros(a.rows())?, cols: zeros(a.cols())? })
    }

    /// The scaling that gives each column a length between 1 and 2. Rows are the weights of least
    /// squares, so they stay.
    pub fn of_columns(queue: &Queue, a: AnyRef) -> Result<Self> {
        Ok(Self { cols: unit_shifts(queue, Reduction::Euclidean, a)?, ..Self::none(queue, a)? })
    }

    /// The scaling that gives each row a largest element between 1 and 2, and then each column, as
    /// LAPACK's `geequb` does.
    pub fn of_largest(queue: &Queue, a: AnyRef) -> Result<Self> {
        let rows = unit_shifts(queue, Reduction::Max, a.transpose())?;
        Ok(Self { cols: column_shifts(queue, a, &[(1.0, rows.view())], EXPONENT_ZERO)?, rows })
    }

    /// Scales each column of `scaled`, which is `Â`, further to a length between 1 and 2.
    pub fn normalize_columns(&mut self, queue: &Queue, scaled: AnyMut) -> Result<()> {
        normalize_lengths(queue, scaled, self.cols.view_mut())
    }

    /// Scales each row of `scaled`, which is `Â`, further to a length between 1 and 2.
    pub fn normalize_rows(&mut self, queue: &Queue, scaled: AnyMut) -> Result<()> {
        normalize_lengths(queue, scaled.transpose(), self.rows.view_mut())
    }

    /// The terms with which [`Ldexp`] turns `A` into `Â`.
    pub fn terms(&self) -> [Term<'_>; 2] {
        [(1.0, self.rows.view()), (1.0, self.cols.view().transpose())]
    }

    /// Writes `Â` to new column-major scratch.
    pub fn scaled(&self, queue: &Queue, a: AnyRef) -> Result<AnyMatrix> {
        map(queue, Ldexp, a, &self.terms())
    }

    /// Overwrites the right-hand sides `B` with `R B S`, and gives the exponents of `S`. Those are
    /// 0 except near the ends of the range.
    pub fn scale_right_hand_sides(&self, queue: &Queue, b: AnyMut) -> Result<AnyMatrix> {
        shift_rows_safely(queue, (1.0, self.rows.view()), b)
    }

    /// Overwrites `Y` with `X`, where `shifts` are the exponents of `S`.
    pub fn unscale_solution(&self, queue: &Queue, shifts: AnyRef, y: AnyMut) -> Result<()> {
        map_in_place(queue, Ldexp, y, &[(1.0, self.cols.view()), (-1.0, shifts.transpose())])
    }
}

/// Scales each column of `a` to a length between 1 and 2, and adds its shift to its entry in
/// `exponents`.
fn normalize_lengths(queue: &Queue, a: AnyMut, exponents: AnyMut) -> Result<()> {
    let shifts = unit_shifts(queue, Reduction::Euclidean, a.rb())?;
    map_in_place(queue, Ldexp, a, &[(1.0, shifts.view().transpose())])?;
    axpy(queue, ONE, shifts.view(), exponents)
}
