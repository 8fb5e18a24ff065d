//! The factors of an equilibrated dense matrix, by any method.

use super::pivoted::Pivoted;
use super::report::Method;
use super::system::{Inverse, Operator, copy_with_rows, zero_scratch};
use crate::base::{Error, Precision, Result};
use crate::routines::blas1::op::Reduction;
use crate::routines::blas3::driver::{trmm, trsm};
use crate::routines::cholesky::driver::{potrf, potrs};
use crate::routines::condition::driver::{
    Norm, estimate_rcond, largest_by_member, norm, read_column_norms, trcon,
};
use crate::routines::elementwise::driver::copy;
use crate::routines::factorization::driver::{Pivots, Status, find_zero_pivot};
use crate::routines::indefinite::driver::{BlockPivots, hetrf, hetrs};
use crate::routines::least_squares::driver::{solve_least_norm, solve_least_squares};
use crate::routines::lu::driver::{getrf, getrs};
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::geqrf;
use crate::routines::scaling::driver::{Equilibration, map, map_in_place, two_norm};
use crate::routines::scaling::op::PointwiseFunction::Ldexp;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, AnyTriRef, ONE, Queue};

/// The factors of `Â`, as one of the solver's methods leaves them.
pub(super) enum Factors {
    Lu(AnyMatrix, Pivots),
    Cholesky(AnyMatrix),
    Ldl(AnyMatrix, BlockPivots),
    /// The factors of the matrix, or of the adjoint of a wide one.
    Qr {
        qr: AnyMatrix,
        tau: AnyMatrix,
        is_adjoint: bool,
    },
    Pivoted(Box<Pivoted>),
}

impl Factors {
    /// Factors `Â` in place by a method that keeps full rank, and gives the failure of each member.
    /// It waits for the queue.
    pub fn new(
        queue: &Queue,
        method: Method,
        mut a: AnyMatrix,
    ) -> Result<(Self, Vec<Option<Error>>)> {
        let (order, count) = (a.rows().min(a.cols()), a.count());
        let mut status = Status::new(queue, count)?;
        let factors = match method {
            Method::Cholesky => {
                potrf(queue, a.view_mut().lower(), &mut status)?;
                Self::Cholesky(a)
            }
            Method::Ldl => {
                let mut pivots = BlockPivots::new(queue, order, count)?;
                hetrf(queue, a.view_mut().lower(), &mut pivots, &mut status)?;
                Self::Ldl(a, pivots)
            }
            Method::Qr => {
                let is_adjoint = a.rows() < a.cols();
                let mut qr = if is_adjoint {
                    copy_with_rows(queue, a.view().adjoint(), a.cols())?
                } else {
                    a
                };
                let mut tau = queue.scratch(qr.precision(), order, 1, count)?;
                geqrf(queue, qr.view_mut(), tau.view_mut())?;
                find_zero_pivot(queue, qr.view(), &mut status)?;
                Self::Qr { qr, tau, is_adjoint }
            }
            _ => {
                let mut pivots = Pivots::new(queue, order, count)?;
                getrf(queue, a.view_mut(), &mut pivots, &mut status)?;
                Self::Lu(a, pivots)
            }
        };
        Ok((factors, status.errors(queue)?))
    }

    /// For each member, whether its pivots grew so much that the factors say nothing of its
    /// condition.
    pub fn have_grown(&self, queue: &Queue, count: usize) -> Result<Vec<bool>> {
        let Self::Lu(lu, _) = self else { return Ok(vec![false; count]) };
        let sizes =
            largest_by_member(&read_column_norms(queue, Reduction::Max, lu.view())?, lu.cols());
        Ok(sizes.into_iter().map(|size| size > lu.precision().epsilon().powf(-0.5)).collect())
    }

    fn precision(&self) -> Precision {
        match self {
            Self::Lu(factors, _) | Self::Cholesky(factors) | Self::Ldl(factors, _) => {
                factors.precision()
            }
            Self::Qr { qr, .. } => qr.precision(),
            Self::Pivoted(pivoted) => pivoted.space.triangle().precision(),
        }
    }

    /// The triangle that has the singular values of what is kept, if there is one.
    fn triangle(&self) -> Option<AnyTriRef<'_>> {
        match self {
            Self::Qr { qr, .. } => Some(qr.view().leading(qr.cols(), qr.cols()).upper()),
            Self::Pivoted(pivoted) => Some(pivoted.space.triangle()),
            _ => None,
        }
    }

    /// Estimates the separation of each of `count` members: the smallest singular value of what is
    /// kept, over the largest. It is 0 if the inverse overflows. `order` is the smaller size of the
    /// matrix.
    pub fn separations(
        &self,
        queue: &Queue,
        operator: &dyn Operator,
        order: usize,
        count: usize,
    ) -> Result<Vec<f64>> {
        let precision = self.precision();
        let with_triangle = |r: AnyTriRef, is_inverse: bool, adjoint: bool, x: AnyRef| {
            let (mut y, r) =
                (copy_with_rows(queue, x, order)?, if adjoint { r.adjoint() } else { r });
            match is_inverse {
                true => trsm(queue, Side::Left, ONE, r, y.view_mut()),
                false => trmm(queue, Side::Left, ONE, r, y.view_mut()),
            }
            .map(|()| y)
        };
        let norms =
            two_norm(queue, precision, order, count, &|adjoint, x| match self.triangle() {
                Some(r) => with_triangle(r, false, adjoint, x),
                None => {
                    let mut y = zero_scratch(queue, precision, [order, x.cols(), count])?;
                    operator.subtract(queue, adjoint, x, y.view_mut(), None).map(|()| y)
                }
            })?;
        let inverse_norms =
            two_norm(queue, precision, order, count, &|adjoint, x| match self.triangle() {
                Some(r) => with_triangle(r, true, adjoint, x),
                None => self.solve_either(queue, adjoint, x),
            })?;
        let pairs = norms.read_real(queue)?.into_iter().zip(inverse_norms.read_real(queue)?);
        Ok(pairs.map(|(norm, inverse)| (1.0 / (norm * inverse)).max(0.0)).collect())
    }

    /// The reciprocal condition number of each member of `a` in the caller's units, as a report
    /// gives it.
    pub fn rconds(&self, queue: &Queue, a: AnyRef, scaling: &Equilibration) -> Result<Vec<f64>> {
        let mut rconds = queue.scratch(a.precision().real(), 1, 1, a.count())?;
        match (self, self.triangle()) {
            (Self::Pivoted(pivoted), _) => return pivoted.rconds(queue, a),
            (Self::Qr { is_adjoint, .. }, Some(r)) if a.rows() != a.cols() => {
                let exponents = if *is_adjoint { &scaling.rows } else { &scaling.cols };
                let unscaled = map(queue, Ldexp, r.view, &[(-1.0, exponents.view().transpose())])?;
                trcon(queue, Norm::One, unscaled.view().upper(), rconds.view_mut())?;
            }
            _ => {
                let mut norms = queue.scratch(a.precision().real(), 1, 1, a.count())?;
                norm(queue, Norm::One, a.into(), norms.view_mut())?;
                // A⁻¹ = C Â⁻¹ R
                let solve = |transpose, x: AnyMut| {
                    let adjoint = transpose == Transpose::Adjoint;
                    let [first, last] = [adjoint, !adjoint].map(|is_cols| {
                        [(1.0, if is_cols { scaling.cols.view() } else { scaling.rows.view() })]
                    });
                    let mut y = self.solve_either(
                        queue,
                        adjoint,
                        map(queue, Ldexp, x.rb(), &first)?.view(),
                    )?;
                    map_in_place(queue, Ldexp, y.view_mut(), &last)?;
                    copy(queue, y.view(), x)
                };
                estimate_rcond(
                    queue,
                    a.precision(),
                    Norm::One,
                    a.rows(),
                    norms.view(),
                    rconds.view_mut(),
                    &solve,
                )?;
            }
        }
        rconds.read_real(queue)
    }

    /// Multiplies `b` by the inverse or pseudo-inverse of `Â`, or by its `adjoint`.
    fn solve_either(&self, queue: &Queue, adjoint: bool, b: AnyRef) -> Result<AnyMatrix> {
        let rows = match self {
            Self::Pivoted(pivoted) if adjoint => return pivoted.solve_adjoint(queue, b),
            Self::Pivoted(pivoted) => return pivoted.solve(queue, b),
            Self::Qr { qr, .. } => qr.rows(),
            _ => b.rows(),
        };
        let mut x = copy_with_rows(queue, b, rows)?;
        match self {
            Self::Lu(lu, pivots) => {
                let form = if adjoint { Transpose::Adjoint } else { Transpose::No };
                getrs(queue, form, lu.view(), pivots, x.view_mut())?;
            }
            Self::Cholesky(factor) => potrs(queue, factor.view().lower(), x.view_mut())?,
            Self::Ldl(factors, pivots) => {
                hetrs(queue, factors.view().lower(), pivots, x.view_mut())?
            }
            Self::Qr { qr, tau, is_adjoint } if adjoint != *is_adjoint => {
                solve_least_norm(queue, qr.view(), tau.view(), x.view_mut())?;
            }
            Self::Qr { qr, tau, .. } => {
                solve_least_squares(queue, qr.view(), tau.view(), x.view_mut())?;
                x = copy_with_rows(queue, x.view(), qr.cols())?;
            }
            Self::Pivoted(_) => unreachable!("it has returned"),
        }
        Ok(x)
    }
}

impl Inverse for Factors {
    fn solve(&self, queue: &Queue, b: AnyRef) -> Result<AnyMatrix> {
        self.solve_either(queue, false, b)
    }

    fn solve_adjoint(&self, queue: &Queue, c: AnyRef) -> Result<AnyMatrix> {
        self.solve_either(queue, true, c)
    }
}
