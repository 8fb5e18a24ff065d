//! Equilibration by powers of two, which takes the units out of a problem and adds no rounding error.
//!
//! The powers are kept as exponents and applied together, so a factor may lie beyond the range of the precision.
//! Nothing here waits.

use num_traits::Float;

use super::pointwise::{Term, column_norms, map, map_in_place, map_to_real};
use crate::blas::{axpy, fill};
use crate::op::PointwiseFunction::{Exponent, Ldexp, Shift};
use crate::op::{Reduction, ilogb};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Real, Result, Scalar};

/// The bounds of an exponent that is to be 0.
pub(crate) const UNIT: [f64; 2] = [0.0; 2];

/// The exponents that leave space for a solution to grow, and for its residual to stay a normal number.
pub(crate) fn safe_exponents<R: Real>() -> [f64; 2] {
    let exponent = |x: R| f64::from(ilogb(x.into()));
    let digits = -exponent(R::epsilon());
    [exponent(R::min_positive_value()) + 2.0 * digits, exponent(R::max_value()) - digits - 10.0]
}

/// For each column of `a` times 2 to the power of the `terms`, the exponent nearest to 0 that brings its largest
/// element within the `bounds`.
pub(crate) fn column_shifts<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    terms: &[Term<T::Real>],
    bounds: [f64; 2],
) -> Result<Matrix<T::Real>> {
    let exponents = map_to_real(queue, Exponent, a, terms)?;
    let mut shifts = column_norms(queue, Reduction::Max, exponents.view())?;
    map_in_place(queue, Shift(bounds), shifts.view_mut(), &[]).map(|()| shifts)
}

/// The exponent that brings a norm of each column to between 1 and 2.
pub(crate) fn unit_shifts<T: Field>(
    queue: &Queue,
    norm: Reduction,
    a: MatRef<T>,
) -> Result<Matrix<T::Real>> {
    let mut shifts = column_norms(queue, norm, a)?;
    map_in_place(queue, Exponent, shifts.view_mut(), &[])?;
    map_in_place(queue, Shift(UNIT), shifts.view_mut(), &[]).map(|()| shifts)
}

/// The exponents of `R` and `C` in `Â = R A C`. The scaled system is `Â Y = R B S`, with `X = C Y S⁻¹`.
pub(crate) struct Equilibration<R: Real> {
    /// `m × 1` for each member.
    pub rows: Matrix<R>,
    /// `n × 1` for each member.
    pub cols: Matrix<R>,
}

impl<R: Real> Equilibration<R> {
    /// Exponents that are all 0.
    pub fn none<T: Field<Real = R>>(queue: &Queue, a: MatRef<T>) -> Result<Self> {
        let zeros = |len| {
            let mut exponents = Matrix::scratch(queue, len, 1, a.count())?;
            fill(queue, R::ZERO, exponents.view_mut()).map(|()| exponents)
        };
        Ok(Self { rows: zeros(a.rows())?, cols: zeros(a.cols())? })
    }

    /// Gives each column a length between 1 and 2. Rows are the weights of least squares, so they stay.
    pub fn of_columns<T: Field<Real = R>>(queue: &Queue, a: MatRef<T>) -> Result<Self> {
        Ok(Self { cols: unit_shifts(queue, Reduction::Euclidean, a)?, ..Self::none(queue, a)? })
    }

    /// Gives each row a largest element between 1 and 2, and then each column.
    #[doc(alias = "geequb")]
    pub fn of_largest<T: Field<Real = R>>(queue: &Queue, a: MatRef<T>) -> Result<Self> {
        let rows = unit_shifts(queue, Reduction::Max, a.transpose())?;
        Ok(Self { cols: column_shifts(queue, a, &[(1.0, rows.view())], UNIT)?, rows })
    }

    /// Goes on to give each column of `scaled`, which is `Â`, a length between 1 and 2.
    pub fn normalize_columns<T: Field<Real = R>>(
        &mut self,
        queue: &Queue,
        scaled: MatMut<T>,
    ) -> Result<()> {
        normalize(queue, scaled, &mut self.cols)
    }

    /// Goes on to give each row of `scaled` a length between 1 and 2.
    pub fn normalize_rows<T: Field<Real = R>>(
        &mut self,
        queue: &Queue,
        scaled: MatMut<T>,
    ) -> Result<()> {
        normalize(queue, scaled.transpose(), &mut self.rows)
    }

    /// The terms that turn `A` into `Â`.
    pub fn terms(&self) -> [Term<'_, R>; 2] {
        [(1.0, self.rows.view()), (1.0, self.cols.view().transpose())]
    }

    /// A column-major `Â`.
    pub fn scaled<T: Field<Real = R>>(&self, queue: &Queue, a: MatRef<T>) -> Result<Matrix<T>> {
        map(queue, Ldexp, a, &self.terms())
    }

    /// Overwrites `B` with `R B S`, and gives the exponents of `S`. They are 0 but near the ends of the range.
    pub fn scale_sides<T: Field<Real = R>>(
        &self,
        queue: &Queue,
        b: MatMut<T>,
    ) -> Result<Matrix<R>> {
        let rows = (1.0, self.rows.view());
        let shifts = column_shifts(queue, b.rb(), &[rows], safe_exponents::<R>())?;
        map_in_place(queue, Ldexp, b, &[rows, (1.0, shifts.view().transpose())])?;
        Ok(shifts)
    }

    /// Overwrites `Y` with `X`.
    pub fn unscale_solution<T: Field<Real = R>>(
        &self,
        queue: &Queue,
        shifts: MatRef<R>,
        y: MatMut<T>,
    ) -> Result<()> {
        map_in_place(queue, Ldexp, y, &[(1.0, self.cols.view()), (-1.0, shifts.transpose())])
    }
}

/// Gives each column a length between 1 and 2, and adds what that takes to its exponent.
fn normalize<T: Field>(queue: &Queue, a: MatMut<T>, exponents: &mut Matrix<T::Real>) -> Result<()> {
    let shifts = unit_shifts(queue, Reduction::Euclidean, a.rb())?;
    map_in_place(queue, Ldexp, a, &[(1.0, shifts.view().transpose())])?;
    axpy(queue, T::Real::ONE, shifts.view(), exponents.view_mut())
}

/// The machine epsilon of a field.
pub(crate) fn epsilon<T: Scalar>() -> f64 {
    T::Real::epsilon().into()
}
