//! The factors of an equilibrated dense matrix, by any method.

use super::Method;
use super::pivoted::Pivoted;
use super::system::{Inverse, Operator, padded_copy, zeros};
use crate::blas::{Side, trmm, trsm};
use crate::lapack::columns::{largest, measure, to_host};
use crate::lapack::conditioning::two_norm;
use crate::lapack::equilibrate::{Equilibration, epsilon};
use crate::lapack::pointwise::{map, map_in_place};
use crate::lapack::{self, BlockPivots, Norm, Pivots, Status, Transpose};
use crate::op::PointwiseFunction::Ldexp;
use crate::op::Reduction;
use crate::{Error, Field, MatMut, MatRef, Matrix, Queue, Result, TriRef};

pub(super) enum Factors<T: Field> {
    Lu(Matrix<T>, Pivots),
    Cholesky(Matrix<T>),
    Ldl(Matrix<T>, BlockPivots),
    /// The factors of the matrix, or of the adjoint of a wide one.
    Qr {
        qr: Matrix<T>,
        tau: Matrix<T>,
        is_adjoint: bool,
    },
    Pivoted(Box<Pivoted<T>>),
}

impl<T: Field> Factors<T> {
    /// Factors `Â` in its own memory by a method that keeps full rank, and gives the failure of each member.
    pub fn new(
        queue: &Queue,
        method: Method,
        mut a: Matrix<T>,
    ) -> Result<(Self, Vec<Option<Error>>)> {
        let (order, count) = (a.rows().min(a.cols()), a.count());
        let mut status = Status::new(queue, count)?;
        let factors = match method {
            Method::Cholesky => {
                lapack::potrf(queue, a.view_mut().lower(), &mut status)?;
                Self::Cholesky(a)
            }
            Method::Ldl => {
                let mut pivots = BlockPivots::new(queue, order, count)?;
                lapack::hetrf(queue, a.view_mut().lower(), &mut pivots, &mut status)?;
                Self::Ldl(a, pivots)
            }
            Method::Qr => {
                let is_adjoint = a.rows() < a.cols();
                let mut qr =
                    if is_adjoint { padded_copy(queue, a.view().adjoint(), a.cols())? } else { a };
                let mut tau = Matrix::scratch(queue, order, 1, count)?;
                lapack::geqrf(queue, qr.view_mut(), tau.view_mut())?;
                status.find_zero_pivot(queue, qr.view())?;
                Self::Qr { qr, tau, is_adjoint }
            }
            _ => {
                let mut pivots = Pivots::new(queue, order, count)?;
                lapack::getrf(queue, a.view_mut(), &mut pivots, &mut status)?;
                Self::Lu(a, pivots)
            }
        };
        Ok((factors, status.errors(queue)?))
    }

    /// For each member, whether its pivots grew so much that the factors say nothing of its condition.
    pub fn have_grown(&self, queue: &Queue, count: usize) -> Result<Vec<bool>> {
        let Self::Lu(lu, _) = self else { return Ok(vec![false; count]) };
        let sizes = largest(&measure(queue, Reduction::Max, lu.view())?, lu.cols());
        Ok(sizes.into_iter().map(|size| size > epsilon::<T>().powf(-0.5)).collect())
    }

    /// The triangle that has the singular values of what is kept, if there is one.
    fn triangle(&self) -> Option<TriRef<'_, T>> {
        match self {
            Self::Qr { qr, .. } => Some(qr.view().leading(qr.cols(), qr.cols()).upper()),
            Self::Pivoted(pivoted) => Some(pivoted.space.triangle()),
            _ => None,
        }
    }

    /// Estimates the smallest singular value of what is kept of each member, over the largest. It is 0 if that overflows.
    pub fn separations(
        &self,
        queue: &Queue,
        operator: &dyn Operator<T>,
        [order, count]: [usize; 2],
    ) -> Result<Vec<f64>> {
        let with_triangle = |r: TriRef<T>, is_inverse: bool, adjoint: bool, x: MatRef<T>| {
            let (mut y, r) = (padded_copy(queue, x, order)?, if adjoint { r.adjoint() } else { r });
            match is_inverse {
                true => trsm(queue, Side::Left, T::ONE, r, y.view_mut()),
                false => trmm(queue, Side::Left, T::ONE, r, y.view_mut()),
            }
            .map(|()| y)
        };
        let norms = two_norm(queue, [order, count], &|adjoint, x| match self.triangle() {
            Some(r) => with_triangle(r, false, adjoint, x),
            None => {
                let mut y = zeros(queue, [order, x.cols(), count])?;
                operator.subtract(queue, adjoint, x, y.view_mut(), None).map(|()| y)
            }
        })?;
        let inverse_norms = two_norm(queue, [order, count], &|adjoint, x| match self.triangle() {
            Some(r) => with_triangle(r, true, adjoint, x),
            None => self.solve_either(queue, adjoint, x),
        })?;
        let pairs = to_host(&norms)?.into_iter().zip(to_host(&inverse_norms)?);
        Ok(pairs.map(|(norm, inverse)| (1.0 / (norm * inverse)).max(0.0)).collect())
    }

    /// The reciprocal condition number of each member of `a` in the caller's units, as a report gives it.
    pub fn rconds(
        &self,
        queue: &Queue,
        a: MatRef<T>,
        scaling: &Equilibration<T::Real>,
    ) -> Result<Vec<f64>> {
        let mut rconds = Matrix::scratch(queue, 1, 1, a.count())?;
        match (self, self.triangle()) {
            (Self::Pivoted(pivoted), _) => return pivoted.rconds(queue, a),
            (Self::Qr { is_adjoint, .. }, Some(r)) if a.rows() != a.cols() => {
                let exponents = if *is_adjoint { &scaling.rows } else { &scaling.cols };
                let unscaled = map(queue, Ldexp, r.view, &[(-1.0, exponents.view().transpose())])?;
                lapack::trcon(queue, Norm::One, unscaled.view().upper(), rconds.view_mut())?;
            }
            _ => {
                let mut norms = Matrix::scratch(queue, 1, 1, a.count())?;
                lapack::norm(queue, Norm::One, a, norms.view_mut())?;
                // A⁻¹ = C Â⁻¹ R
                let solve = |adjoint: bool, x: MatMut<T>| {
                    let [first, last] = [adjoint, !adjoint].map(|is_cols| {
                        [(1.0, if is_cols { scaling.cols.view() } else { scaling.rows.view() })]
                    });
                    let mut y = self.solve_either(
                        queue,
                        adjoint,
                        map(queue, Ldexp, x.rb(), &first)?.view(),
                    )?;
                    map_in_place(queue, Ldexp, y.view_mut(), &last)?;
                    crate::blas::copy(queue, y.view(), x)
                };
                lapack::estimate_condition(
                    queue,
                    a.rows(),
                    norms.view(),
                    rconds.view_mut(),
                    solve,
                )?;
            }
        }
        to_host(&rconds)
    }

    fn solve_either(&self, queue: &Queue, adjoint: bool, b: MatRef<T>) -> Result<Matrix<T>> {
        let rows = match self {
            Self::Pivoted(pivoted) if adjoint => return pivoted.solve_adjoint(queue, b),
            Self::Pivoted(pivoted) => return pivoted.solve(queue, b),
            Self::Qr { qr, .. } => qr.rows(),
            _ => b.rows(),
        };
        let mut x = padded_copy(queue, b, rows)?;
        match self {
            Self::Lu(lu, pivots) => {
                let form = if adjoint { Transpose::Adjoint } else { Transpose::No };
                lapack::getrs(queue, form, lu.view(), pivots, x.view_mut())?;
            }
            Self::Cholesky(factor) => lapack::potrs(queue, factor.view().lower(), x.view_mut())?,
            Self::Ldl(factors, pivots) => {
                lapack::hetrs(queue, factors.view().lower(), pivots, x.view_mut())?
            }
            Self::Qr { qr, tau, is_adjoint } if adjoint != *is_adjoint => {
                lapack::least_norm(queue, qr.view(), tau.view(), x.view_mut())?;
            }
            Self::Qr { qr, tau, .. } => {
                lapack::least_squares(queue, qr.view(), tau.view(), x.view_mut())?;
                x = padded_copy(queue, x.view(), qr.cols())?;
            }
            Self::Pivoted(_) => unreachable!("it has returned"),
        }
        Ok(x)
    }
}

impl<T: Field> Inverse<T> for Factors<T> {
    fn solve(&self, queue: &Queue, b: MatRef<T>) -> Result<Matrix<T>> {
        self.solve_either(queue, false, b)
    }

    fn solve_adjoint(&self, queue: &Queue, c: MatRef<T>) -> Result<Matrix<T>> {
        self.solve_either(queue, true, c)
    }
}
