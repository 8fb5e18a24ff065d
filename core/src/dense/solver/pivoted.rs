//! Factors that reveal the rank of an equilibrated dense matrix, and solve at that rank in the
//! caller's variables.

use super::system::{Inverse, copy_with_rows};
use crate::base::{Precision, Result};
use crate::routines::blas1::op::Reduction;
use crate::routines::blas3::driver::{gemm, trmm};
use crate::routines::condition::driver::{read_column_norms, read_rconds_at_ranks};
use crate::routines::elementwise::driver::dgmm_in_place;
use crate::routines::factorization::driver::{PivotFailure, Pivots, Ranks, Status};
use crate::routines::least_squares::driver::{RankLevels, RowSpace, TruncatedSvd};
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::{geqp3, ormqr};
use crate::routines::scaling::driver::map;
use crate::routines::scaling::op::PointwiseFunction::Ldexp;
use crate::routines::svd::driver::{AnyTriplets, gesdd};
use crate::runtime::{AnyMatrix, AnyRef, ONE, Queue, ZERO};

/// The rank-revealing factors `Â ≈ W G`, where `W` has orthonormal columns, and `G P` is the rows
/// of a triangle that the rank keeps.
pub(crate) struct Pivoted {
    /// The pivoted QR of `Â`, or after the SVD that of `Σ Vᴴ`.
    qr: AnyMatrix,
    tau: AnyMatrix,
    pivots: Pivots,
    /// After the SVD, `U`.
    left_vectors: Option<AnyMatrix>,
    /// The row space of the kept part, which gives the solution of minimum norm.
    pub(super) space: RowSpace,
    /// If rows were scaled, the factors of the adjoint of the kept columns, which fit a right-hand
    /// side with the rows' true weights.
    range: Option<Box<Self>>,
    /// The rank of each member.
    pub(super) ranks: Vec<usize>,
}

impl Pivoted {
    /// Factors `a`, whose columns were multiplied by 2 to the `exponents`, by pivoted QR. It waits
    /// for the queue.
    pub fn by_qr(
        queue: &Queue,
        mut a: AnyMatrix,
        exponents: AnyRef,
        levels: RankLevels,
    ) -> Result<Self> {
        let (k, count) = (a.rows().min(a.cols()), a.count());
        let (mut tau, mut pivots) =
            (queue.scratch(a.precision(), k, 1, count)?, Pivots::new(queue, k, count)?);
        geqp3(queue, a.view_mut(), &mut pivots, tau.view_mut(), Default::default())?;
        let mut ranks = Ranks::new(queue, count)?;
        let space = RowSpace::new(queue, a.view(), &pivots, exponents, levels, &mut ranks)?;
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

    /// Factors `a` as [`by_qr`](Self::by_qr) does, but decides the rank by the singular value
    /// decomposition.
    pub(super) fn by_svd(
        queue: &Queue,
        mut a: AnyMatrix,
        exponents: AnyRef,
        levels: RankLevels,
    ) -> Result<Self> {
        let mut status = Status::new(queue, a.count())?;
        let cleared = status.begin(queue, a.count(), PivotFailure::Singular)?;
        let TruncatedSvd { u, g } =
            TruncatedSvd::new(queue, a.view_mut(), levels.tolerance, cleared)?;
        status.check(queue)?;
        Ok(Self {
            left_vectors: Some(u),
            ..Self::by_qr(queue, g, exponents, RankLevels::already_cut(levels.noise))?
        })
    }

    /// Makes later solves minimise the residual of the rows as they were before they were
    /// multiplied by 2 to the `exponents`. `scaled` is the matrix that was factored.
    pub(super) fn weigh_rows(
        &mut self,
        queue: &Queue,
        scaled: AnyRef,
        exponents: AnyRef,
        noise: f64,
    ) -> Result<()> {
        let mut columns = copy_with_rows(queue, scaled.adjoint(), scaled.cols())?;
        self.pivots.apply_untyped(queue, columns.view_mut())?;
        let mut basis = copy_with_rows(queue, columns.view(), self.tau.rows())?;
        drop(columns);
        dgmm_in_place(queue, Side::Left, self.space.kept(), basis.view_mut())?;
        self.range =
            Some(Box::new(Self::by_qr(queue, basis, exponents, RankLevels::already_cut(noise))?));
        Ok(())
    }

    /// The smallest magnitude on the diagonal of each member's `R`.
    pub(super) fn least_pivots(&self, queue: &Queue) -> Result<Vec<f64>> {
        let sizes =
            read_column_norms(queue, Reduction::Max, self.qr.view().diagonal().transpose())?;
        Ok(sizes
            .chunks(self.tau.rows())
            .map(|sizes| sizes.iter().copied().fold(f64::INFINITY, f64::min))
            .collect())
    }

    /// Multiplies `C` from the left by the `Q` of the pivoted QR, or by its adjoint.
    fn reflect(&self, queue: &Queue, form: Transpose, c: &mut AnyMatrix) -> Result<()> {
        let v = self.qr.view().leading(self.qr.rows(), self.tau.rows());
        ormqr(queue, Side::Left, form, v, self.tau.view(), c.view_mut())
    }

    /// Computes `W C`, where `C` is as many first rows of `c` as `W` has columns.
    fn expand(&self, queue: &Queue, c: AnyRef) -> Result<AnyMatrix> {
        let mut y = copy_with_rows(queue, c.leading(self.tau.rows(), c.cols()), self.qr.rows())?;
        self.reflect(queue, Transpose::No, &mut y)?;
        self.left_vectors.iter().try_fold(y, |y, u| product(queue, u.view(), y.view()))
    }

    /// Overwrites `X` with its orthogonal projection on the row space of the matrix as it was
    /// before its scaling.
    pub fn project(&self, queue: &Queue, x: &mut AnyMatrix) -> Result<()> {
        self.pivots.apply_untyped(queue, x.view_mut())?;
        self.space.project(queue, x.view_mut())?;
        self.pivots.undo_untyped(queue, x.view_mut())
    }

    /// The reciprocal condition number of what is kept of each member of `a`, in the caller's
    /// units.
    pub(super) fn rconds(&self, queue: &Queue, a: AnyRef) -> Result<Vec<f64>> {
        let (k, count) = (self.tau.rows(), a.count());
        if self.left_vectors.is_some() {
            let (mut values, mut status) =
                (queue.scratch(a.precision().real(), k, 1, count)?, Status::new(queue, count)?);
            gesdd(queue, a, AnyTriplets::new(values.view_mut(), None, None), &mut status)?;
            let is_single = a.precision().real() == Precision::F32;
            let rounded = |x: f64| if is_single { f64::from(x as f32) } else { x };
            let ratio = |(values, &rank): (&[f64], &usize)| {
                values[..rank].last().map_or(1.0, |&least| rounded(least / values[0]))
            };
            return Ok(values.read_real(queue)?.chunks(k).zip(&self.ranks).map(ratio).collect());
        }
        let exponents = self.space.exponents().leading(k, 1).transpose();
        let triangle = map(queue, Ldexp, self.space.triangle().view, &[(-1.0, exponents)])?;
        read_rconds_at_ranks(queue, triangle.view().upper(), &self.ranks)
    }
}

impl Inverse for Pivoted {
    fn solve(&self, queue: &Queue, b: AnyRef) -> Result<AnyMatrix> {
        let c = match (&self.range, &self.left_vectors) {
            (Some(range), _) => {
                let mut c = range.solve_adjoint(queue, b)?;
                trmm(queue, Side::Left, ONE, self.space.triangle(), c.view_mut()).map(|()| c)?
            }
            (None, vectors) => {
                let mut c = match vectors {
                    Some(u) => product(queue, u.view().adjoint(), b)?,
                    None => copy_with_rows(queue, b, b.rows())?,
                };
                self.reflect(queue, Transpose::Adjoint, &mut c).map(|()| c)?
            }
        };
        let mut y = copy_with_rows(queue, c.view(), self.qr.cols())?;
        self.space.solve(queue, y.view_mut())?;
        self.pivots.undo_untyped(queue, y.view_mut()).map(|()| y)
    }

    fn solve_adjoint(&self, queue: &Queue, c: AnyRef) -> Result<AnyMatrix> {
        let mut y = copy_with_rows(queue, c, c.rows())?;
        self.pivots.apply_untyped(queue, y.view_mut())?;
        self.space.solve_adjoint(queue, y.view_mut())?;
        let mut top = y.view_mut().leading(self.tau.rows(), c.cols());
        dgmm_in_place(queue, Side::Left, self.space.kept(), top.rb_mut())?;
        match &self.range {
            Some(range) => {
                trmm(queue, Side::Left, ONE, self.space.triangle().adjoint(), top.rb_mut())?;
                range.solve(queue, top.rb())
            }
            None => self.expand(queue, top.rb()),
        }
    }
}

/// Computes `A B` in new scratch.
fn product(queue: &Queue, a: AnyRef, b: AnyRef) -> Result<AnyMatrix> {
    let mut c = queue.scratch(a.precision(), a.rows(), b.cols(), b.count())?;
    gemm(queue, ONE, a, b, ZERO, c.view_mut()).map(|()| c)
}
