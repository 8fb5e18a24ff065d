//! The reductions as the eigensolvers make them, in scratch of their own and by one stage or two.

use super::band::{self, Widths};
use super::{below, bidiagonal, read_diagonals, tridiagonal};
use crate::blas::{Side, copy, copy_triangle, fill};
use crate::lapack::hybrid::moved;
use crate::lapack::qr::{from, reversed};
use crate::lapack::sizes::{block_of, padded};
use crate::lapack::{Transpose, ormqr};
use crate::op::{Chase, Sweeps, Sytrd};
use crate::tuning::{Shape, driver_param};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, Scalar};

/// How a dense matrix is reduced to two diagonals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stages {
    /// Directly, which reads the matrix for every column.
    One,
    /// To a band first, which is faster for a large matrix but doubles the work on its vectors.
    Two,
}

impl Stages {
    /// The tuning's choice for a driver.
    pub(in crate::lapack) fn of<T: Scalar>(queue: &Queue, driver: &str, shape: Shape) -> Self {
        match driver_param(queue, driver, T::PRECISION, shape, "stages") {
            Some(2..) => Self::Two,
            _ => Self::One,
        }
    }

    /// The widths of the first of two stages.
    fn widths<T: Field>(self, queue: &Queue, driver: &str, shape: Shape) -> Option<Widths> {
        let band = driver_param(queue, driver, T::PRECISION, shape, "band").unwrap_or(2);
        (self == Self::Two).then(|| Widths { band, block: block_of::<T>(queue, driver, shape) })
    }
}

/// A unitary factor of a reduction.
#[derive(Clone, Copy)]
pub(in crate::lapack) struct Factor<'a, T> {
    /// The first stage's reflectors, which act on the last rows.
    v: MatRef<'a, T>,
    tau: MatRef<'a, T>,
    /// The second stage's, which act on the first rows, and the width of its band.
    chased: Option<(MatRef<'a, T>, usize)>,
    /// The driver whose tuning it follows.
    driver: &'static str,
}

impl<T: Field> Factor<'_, T> {
    /// `Z = Q Z`. The host of a hybrid queue takes its share of the columns.
    pub fn apply(self, queue: &Queue, z: MatMut<T>) -> Result<()> {
        let share = driver_param(queue, self.driver, T::PRECISION, z.factor_shape(), "hybrid");
        let cols = z.cols() * share.unwrap_or(0).min(100) / 100;
        let (mut z, shared) = (z, queue.for_factoring(self.driver, &self.v.operand()));
        let on_host = |host: &Queue| {
            let (theirs, own) = z.rb_mut().split_cols(cols)?;
            let (v, tau) = (moved(queue, self.v, host)?, moved(queue, self.tau, host)?);
            let chased = self.chased.map(|(chased, _)| moved(queue, chased, host)).transpose()?;
            let mut part = moved(queue, theirs.rb(), host)?;
            self.apply_here(queue, own)?;
            let chased =
                chased.as_ref().zip(self.chased).map(|(own, (_, band))| (own.view(), band));
            Factor { v: v.view(), tau: tau.view(), chased, ..self }
                .apply_here(host, part.view_mut())?;
            copy(queue, moved(host, part.view(), queue)?.view(), theirs)
        };
        if cols > 0 && shared.on_host(on_host)? { Ok(()) } else { self.apply_here(queue, z) }
    }

    fn apply_here(self, queue: &Queue, mut z: MatMut<T>) -> Result<()> {
        if let Some((reflectors, width)) = self.chased {
            // Any further columns are zero in these rows.
            let mut top = z.rb_mut().leading(reflectors.rows(), reflectors.rows());
            let reflectors = reflectors.lower().unit().operand();
            let sweep = |z: MatMut<T>| queue.launch(Sweeps { reflectors, width, z: z.operand() });
            if top.operand().runs_down_columns() {
                let mut room = Matrix::scratch(queue, padded(top.cols()), top.rows(), top.count())?;
                let mut by_rows = room.view_mut().transpose().leading(top.rows(), top.cols());
                copy(queue, top.rb(), by_rows.rb_mut())?;
                sweep(by_rows.rb_mut())?;
                copy(queue, by_rows.rb(), top.rb_mut())?;
            } else {
                sweep(top)?;
            }
        }
        let untouched = z.rows() - self.v.rows();
        ormqr(queue, Side::Left, Transpose::No, self.v, self.tau, z.split_rows(untouched)?.1)
    }
}

/// Copies the lower band of a square, with the room that a [`Chase`] needs and `above` more rows.
fn band_of<T: Field>(queue: &Queue, a: MatRef<T>, width: usize, above: usize) -> Result<Matrix<T>> {
    let mut band = Matrix::scratch(queue, above + 2 * width, a.cols(), a.count())?;
    fill(queue, T::ZERO, band.view_mut())?;
    let (whole, short) = (a.cols().saturating_sub(width), a.cols().min(width));
    let (left, right) = from(band.view_mut(), above, 0)?.split_cols(whole)?;
    copy(queue, a.sheared(width + 1, whole, 1), left.leading(width + 1, whole))?;
    copy_triangle(queue, from(a, whole, whole)?, right.sheared(short, short, -1).lower())?;
    Ok(band)
}

/// The input of the solvers for two diagonals, from a lower bidiagonal view.
fn diagonals_of<T: Field>(queue: &Queue, a: MatRef<T>) -> Result<Matrix<T::Real>> {
    let mut both = Matrix::scratch(queue, a.rows(), 2, a.count())?;
    fill(queue, T::Real::ZERO, both.view_mut())?;
    let (d, e) = both.view_mut().split_cols(1)?;
    read_diagonals(queue, a, d, e.leading(a.rows() - 1, 1)).map(|()| both)
}

/// Chases a band, and gives its two diagonals.
fn chase<T: Field>(
    queue: &Queue,
    mut band: Matrix<T>,
    width: usize,
    q: MatRef<T>,
    p: Option<MatRef<T>>,
) -> Result<Matrix<T::Real>> {
    let triangle = |reflectors: MatRef<T>| reflectors.lower().unit().operand();
    let op = Chase { band: band.view_mut().operand(), width, q: triangle(q), p: p.map(triangle) };
    let (n, above) = (band.cols(), op.above());
    if n > 1 {
        queue.launch(op)?;
    }
    diagonals_of(queue, from(band.view(), above, 0)?.sheared(n, n, -1))
}

/// `A = Q T Qᴴ`.
pub(in crate::lapack) struct Tridiagonal<'a, T: Field> {
    a: MatRef<'a, T>,
    tau: Matrix<T>,
    width: Option<usize>,
}

impl<'a, T: Field> Tridiagonal<'a, T> {
    /// Reduces a matrix that has both triangles and has been scaled, and gives the diagonals of `T`.
    pub fn new(
        queue: &Queue,
        mut a: MatMut<'a, T>,
        stages: Stages,
    ) -> Result<(Self, Matrix<T::Real>)> {
        let widths = stages.widths::<T>(queue, "syevd", a.factor_shape());
        let reflectors = a.rows().saturating_sub(widths.map_or(1, |widths| widths.band));
        let mut tau = Matrix::scratch(queue, reflectors, 1, a.count())?;
        let diagonals = if let Some(widths) = widths {
            band::hermitian(queue, a.rb_mut(), tau.view_mut(), widths)?;
            Self::chase_band(queue, a.rb_mut(), widths.band)?
        } else {
            let whole =
                Sytrd { a: a.rb().lower().hermitian().operand(), tau: tau.view().operand() };
            if !queue.offer(whole, false)? {
                tridiagonal::reduce(queue, a.rb_mut(), tau.view_mut())?;
            }
            diagonals_of(queue, a.rb())?
        };
        Ok((Self { a: a.into_ref(), tau, width: widths.map(|widths| widths.band) }, diagonals))
    }

    /// The second stage, whose reflectors take the upper triangle.
    pub fn chase_band(queue: &Queue, a: MatMut<T>, width: usize) -> Result<Matrix<T::Real>> {
        chase(queue, band_of(queue, a.rb(), width, 0)?, width, reversed(a.rb()), None)
    }

    pub fn q(&self) -> Result<Factor<'_, T>> {
        Tridiagonal::factor(self.a, self.tau.view(), self.width)
    }

    /// `Q`, from the reduced matrix and the width of any band.
    pub fn factor(
        a: MatRef<'a, T>,
        tau: MatRef<'a, T>,
        width: Option<usize>,
    ) -> Result<Factor<'a, T>> {
        let chased = width.map(|width| (reversed(a), width));
        Ok(Factor { v: below(a, width.unwrap_or(1))?, tau, chased, driver: "syevd" })
    }
}

/// `A = Q B Pᵀ`, where `B` is upper.
pub(in crate::lapack) struct Bidiagonal<'a, T: Field> {
    a: MatRef<'a, T>,
    tau: Matrix<T>,
    /// The reflectors of the chase, with those for `Q` reversed in the upper triangle, and its width.
    chased: Option<(Matrix<T>, usize)>,
}

impl<'a, T: Field> Bidiagonal<'a, T> {
    /// Reduces a matrix that is not wide and has been scaled, and gives the diagonals of `B`.
    pub fn new(
        queue: &Queue,
        mut a: MatMut<'a, T>,
        stages: Stages,
    ) -> Result<(Self, Matrix<T::Real>)> {
        let (n, count) = (a.cols(), a.count());
        let mut tau = Matrix::scratch(queue, n, 2, count)?;
        let factors = tau.view_mut().split_cols(1)?.into();
        let (diagonals, chased) = match stages.widths::<T>(queue, "gesdd", a.factor_shape()) {
            Some(widths @ Widths { band: width, .. }) => {
                band::general(queue, a.rb_mut(), factors, widths)?;
                let band = band_of(queue, a.rb().leading(n, n).adjoint(), width, width - 1)?;
                let chased = Matrix::scratch(queue, n, n, count)?;
                let diagonals =
                    chase(queue, band, width, chased.view(), Some(reversed(chased.view())))?;
                (diagonals, Some((chased, width)))
            }
            None => {
                bidiagonal::reduce(queue, a.rb_mut(), factors)?;
                (diagonals_of(queue, a.rb().leading(n, n).transpose())?, None)
            }
        };
        Ok((Self { a: a.into_ref(), tau, chased }, diagonals))
    }

    pub fn q(&self) -> Result<Factor<'_, T>> {
        let chased = self.chased.as_ref().map(|(own, width)| (reversed(own.view()), *width));
        Ok(Factor { v: self.a, tau: self.tau.view().split_cols(1)?.0, chased, driver: "gesdd" })
    }

    pub fn p(&self) -> Result<Factor<'_, T>> {
        let chased = self.chased.as_ref().map(|(own, width)| (own.view().conjugate(), *width));
        let v = below(self.a.transpose(), chased.map_or(1, |(_, width)| width))?;
        Ok(Factor { v, tau: self.tau.view().block(0..v.cols(), 1..2)?, chased, driver: "gesdd" })
    }
}
