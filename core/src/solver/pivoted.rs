//! Factors that reveal the rank of an equilibrated dense matrix, and solve at that rank in the caller's variables.

use super::system::{Inverse, padded_copy};
use crate::blas::{Side, dgmm_in_place, gemm, trmm};
use crate::lapack::columns::measure;
use crate::lapack::pointwise::map;
use crate::lapack::{self, Levels, Pivots, Ranks, RowSpace, Status, Transpose, Triplets, truncate};
use crate::op::PointwiseFunction::Ldexp;
use crate::op::Reduction;
use crate::{Field, MatRef, Matrix, Queue, Result};

/// `Â ≈ W G`, where `W` has orthonormal columns and `G P` is the part of a triangle that the rank keeps.
pub(crate) struct Pivoted<T: Field> {
    /// The pivoted QR of `Â`, or after the SVD that of `Σ Vᴴ`.
    qr: Matrix<T>,
    tau: Matrix<T>,
    pivots: Pivots,
    /// After the SVD, `U`.
    left_vectors: Option<Matrix<T>>,
    pub(super) space: RowSpace<T>,
    /// If rows were scaled, the factors of the adjoint of the kept columns, which fit a right-hand side with the rows'
    /// true weights.
    range: Option<Box<Self>>,
    pub(super) ranks: Vec<usize>,
}

impl<T: Field> Pivoted<T> {
    /// Factors `a`, whose columns were multiplied by 2 to the `exponents`, by pivoted QR. It waits for the queue.
    pub fn by_qr(
        queue: &Queue,
        mut a: Matrix<T>,
        exponents: MatRef<T::Real>,
        levels: Levels,
    ) -> Result<Self> {
        let (k, count) = (a.rows().min(a.cols()), a.count());
        let (mut tau, mut pivots) =
            (Matrix::scratch(queue, k, 1, count)?, Pivots::new(queue, k, count)?);
        lapack::geqp3(queue, a.view_mut(), &mut pivots, tau.view_mut(), Default::default())?;
        let mut ranks = Ranks::new(queue, count)?;
        let space = RowSpace::new(queue, (a.view(), &pivots), exponents, levels, &mut ranks)?;
        Ok(Self {
            qr: a,
            tau,
            pivots,
            left_vectors: None,
            space,
            range: None,
            ranks: ranks.to_vec(queue)?,
        })
    }

    /// Factors it by the singular value decomposition.
    pub(super) fn by_svd(
        queue: &Queue,
        mut a: Matrix<T>,
        exponents: MatRef<T::Real>,
        levels: Levels,
    ) -> Result<Self> {
        let mut status = Status::new(queue, a.count())?;
        let [u, g] = truncate(queue, a.view_mut(), levels.tolerance, &status.cleared(queue)?)?;
        status.check(queue)?;
        Ok(Self {
            left_vectors: Some(u),
            ..Self::by_qr(queue, g, exponents, Levels::already_cut(levels.noise))?
        })
    }

    /// Makes its solutions minimise the residual of the rows as they were before they were multiplied by 2 to the
    /// `exponents`. `scaled` is the matrix that was factored.
    pub(super) fn weigh_rows(
        &mut self,
        queue: &Queue,
        scaled: MatRef<T>,
        exponents: MatRef<T::Real>,
        noise: f64,
    ) -> Result<()> {
        let mut columns = padded_copy(queue, scaled.adjoint(), scaled.cols())?;
        self.pivots.apply(queue, columns.view_mut())?;
        let mut basis = padded_copy(queue, columns.view(), self.tau.rows())?;
        drop(columns);
        dgmm_in_place(queue, Side::Left, self.space.kept(), basis.view_mut())?;
        self.range =
            Some(Box::new(Self::by_qr(queue, basis, exponents, Levels::already_cut(noise))?));
        Ok(())
    }

    /// The smallest magnitude on the diagonal of each member's `R`.
    pub(super) fn least_pivots(&self, queue: &Queue) -> Result<Vec<f64>> {
        let sizes = measure(queue, Reduction::Max, self.qr.view().diagonal().transpose())?;
        Ok(sizes
            .chunks(self.tau.rows())
            .map(|sizes| sizes.iter().copied().fold(f64::INFINITY, f64::min))
            .collect())
    }

    fn reflect(&self, queue: &Queue, form: Transpose, c: &mut Matrix<T>) -> Result<()> {
        let v = self.qr.view().leading(self.qr.rows(), self.tau.rows());
        lapack::ormqr(queue, Side::Left, form, v, self.tau.view(), c.view_mut())
    }

    /// `W C`, for the first rows of `c`.
    fn expand(&self, queue: &Queue, c: MatRef<T>) -> Result<Matrix<T>> {
        let mut y = padded_copy(queue, c.leading(self.tau.rows(), c.cols()), self.qr.rows())?;
        self.reflect(queue, Transpose::No, &mut y)?;
        self.left_vectors.iter().try_fold(y, |y, u| product(queue, u.view(), y.view()))
    }

    /// Overwrites `X` with its orthogonal projection on the rows of the matrix as it was before its scaling.
    pub fn project(&self, queue: &Queue, x: &mut Matrix<T>) -> Result<()> {
        self.pivots.apply(queue, x.view_mut())?;
        self.space.project(queue, x.view_mut())?;
        self.pivots.undo(queue, x.view_mut())
    }

    /// The reciprocal condition number of what is kept of each member of `a`, in the caller's units.
    pub(super) fn rconds(&self, queue: &Queue, a: MatRef<T>) -> Result<Vec<f64>> {
        let (k, count) = (self.tau.rows(), a.count());
        if self.left_vectors.is_some() {
            let (mut values, mut status) =
                (Matrix::scratch(queue, k, 1, count)?, Status::new(queue, count)?);
            lapack::gesdd(queue, a, Triplets::values(values.view_mut()), &mut status)?;
            let ratio = |(values, &rank): (&[T::Real], &usize)| {
                values[..rank].last().map_or(1.0, |&least| (least / values[0]).into())
            };
            return Ok(values.to_column_major()?.chunks(k).zip(&self.ranks).map(ratio).collect());
        }
        let exponents = self.space.exponents().leading(k, 1).transpose();
        let triangle = map(queue, Ldexp, self.space.triangle().view, &[(-1.0, exponents)])?;
        lapack::columns::rconds_at_ranks(queue, triangle.view().upper(), &self.ranks)
    }
}

impl<T: Field> Inverse<T> for Pivoted<T> {
    fn solve(&self, queue: &Queue, b: MatRef<T>) -> Result<Matrix<T>> {
        let c = match (&self.range, &self.left_vectors) {
            (Some(range), _) => {
                let mut c = range.solve_adjoint(queue, b)?;
                trmm(queue, Side::Left, T::ONE, self.space.triangle(), c.view_mut()).map(|()| c)?
            }
            (None, vectors) => {
                let mut c = match vectors {
                    Some(u) => product(queue, u.view().adjoint(), b)?,
                    None => padded_copy(queue, b, b.rows())?,
                };
                self.reflect(queue, Transpose::Adjoint, &mut c).map(|()| c)?
            }
        };
        let mut y = padded_copy(queue, c.view(), self.qr.cols())?;
        self.space.solve(queue, y.view_mut())?;
        self.pivots.undo(queue, y.view_mut()).map(|()| y)
    }

    fn solve_adjoint(&self, queue: &Queue, c: MatRef<T>) -> Result<Matrix<T>> {
        let mut y = padded_copy(queue, c, c.rows())?;
        self.pivots.apply(queue, y.view_mut())?;
        self.space.solve_adjoint(queue, y.view_mut())?;
        let mut top = y.view_mut().leading(self.tau.rows(), c.cols());
        dgmm_in_place(queue, Side::Left, self.space.kept(), top.rb_mut())?;
        match &self.range {
            Some(range) => {
                trmm(queue, Side::Left, T::ONE, self.space.triangle().adjoint(), top.rb_mut())?;
                range.solve(queue, top.rb())
            }
            None => self.expand(queue, top.rb()),
        }
    }
}

fn product<T: Field>(queue: &Queue, a: MatRef<T>, b: MatRef<T>) -> Result<Matrix<T>> {
    let mut c = Matrix::scratch(queue, a.rows(), b.cols(), b.count())?;
    gemm(queue, T::ONE, a, b, T::ZERO, c.view_mut()).map(|()| c)
}
