//! The reductions as the eigensolver and the SVD make them: on their working copy, and in one stage
//! or two.
//!
//! Each gives its two diagonals as an `n × 2` real matrix: the main diagonal, and the one beside it
//! with a last zero.

use super::back_transform::{ChaseReflectors, ReductionFactor};
use super::band::{BandWidths, general_to_band, hermitian_to_band};
use super::bidiagonal::to_bidiagonal;
use super::parameters::{GESDD, SYEVD, StageChoice, Stages, first_stage_widths};
use super::shared::{read_diagonals, shifted_square};
use super::tridiagonal::to_tridiagonal;
use crate::backend::Output;
use crate::base::{Result, Structure, Uplo};
use crate::routines::elementwise::driver::{copy, copy_triangle, set_to_zero};
use crate::routines::reduction::op::{BulgeChase, Sytrd};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Queue};

/// Copies the lower band of a square to the storage of [`BulgeChase`], which has space for the
/// bulges under the band, and `above` more rows over it.
fn copy_band(queue: &Queue, a: AnyRef, width: usize, above: usize) -> Result<AnyMatrix> {
    let mut band = queue.scratch(a.precision(), above + 2 * width, a.cols(), a.count())?;
    set_to_zero(queue, band.view_mut())?;
    // The last columns have fewer than `width` elements under the diagonal.
    let (full, short) = (a.cols().saturating_sub(width), a.cols().min(width));
    let (left, right) = band.view_mut().below(above)?.split_cols(full)?;
    copy(queue, a.sheared(width + 1, full, 1), left.leading(width + 1, full))?;
    copy_triangle(queue, a.trailing(full, full)?.into(), right.sheared(short, short, -1).lower())?;
    Ok(band)
}

/// Copies the two diagonals of a lower bidiagonal view.
fn copy_diagonals(queue: &Queue, a: AnyRef) -> Result<AnyMatrix> {
    let mut both = queue.scratch(a.precision().real(), a.rows(), 2, a.count())?;
    set_to_zero(queue, both.view_mut())?;
    let (d, e) = both.view_mut().split_cols(1)?;
    read_diagonals(queue, a, d, e.leading(a.rows() - 1, 1)).map(|()| both)
}

/// Reduces a band by bulge chasing, and gives its two diagonals. The reflectors go to the unit
/// lower triangles `q` and `p`.
fn chase_bulges(
    queue: &Queue,
    mut band: AnyMatrix,
    width: usize,
    q: Output,
    p: Option<Output>,
) -> Result<AnyMatrix> {
    let op = BulgeChase { band: band.view_mut().output(), width, q, p };
    let (n, above) = (band.cols(), op.above());
    if n > 1 {
        queue.launch(op)?;
    }
    copy_diagonals(queue, band.view().below(above)?.sheared(n, n, -1))
}

/// The reduction `A = Q T Qᴴ` of a Hermitian matrix.
pub(crate) struct Tridiagonalization<'a> {
    /// The first stage's reflectors under the band, and any second stage's reversed in the upper
    /// triangle.
    a: AnyRef<'a>,
    tau: AnyMatrix,
    /// The width of the band, if there were two stages.
    band: Option<usize>,
}

impl<'a> Tridiagonalization<'a> {
    /// Reduces a matrix that has both triangles and has been scaled, and gives the diagonals of
    /// `T`.
    pub fn new(queue: &Queue, mut a: AnyMut<'a>, stages: StageChoice) -> Result<(Self, AnyMatrix)> {
        let (n, precision, count) = (a.rows(), a.precision(), a.count());
        let tau_for = |band| queue.scratch(precision, n.saturating_sub(band), 1, count);
        if stages.preferred == Stages::One {
            let mut tau = tau_for(1)?;
            let lower = a.output().with_structure(Structure::Hermitian(Uplo::Lower));
            let is_taken = queue.offer(Sytrd { a: lower, tau: tau.view_mut().output() })?;
            if is_taken || stages.fallback == Stages::One {
                if !is_taken {
                    to_tridiagonal(queue, a.rb_mut(), tau.view_mut())?;
                }
                let diagonals = copy_diagonals(queue, a.rb())?;
                return Ok((Self { a: a.into_ref(), tau, band: None }, diagonals));
            }
        }
        let widths = first_stage_widths(queue, &SYEVD, a.rb());
        let mut tau = tau_for(widths.band)?;
        hermitian_to_band(queue, a.rb_mut(), tau.view_mut(), widths)?;
        let diagonals = chase_hermitian_band(queue, a.rb_mut(), widths.band)?;
        Ok((Self { a: a.into_ref(), tau, band: Some(widths.band) }, diagonals))
    }

    /// The stages that the reduction took.
    pub fn stages(&self) -> Stages {
        if self.band.is_some() { Stages::Two } else { Stages::One }
    }

    /// The unitary factor `Q`.
    pub fn q(&self) -> Result<ReductionFactor<'_>> {
        hermitian_factor(self.a, self.tau.view(), self.band)
    }
}

/// The second stage for the lower band of a Hermitian `a`. It gives the two diagonals, and leaves
/// its reflectors in the upper triangle.
pub(crate) fn chase_hermitian_band(queue: &Queue, a: AnyMut, band: usize) -> Result<AnyMatrix> {
    let copied = copy_band(queue, a.rb(), band, 0)?;
    chase_bulges(queue, copied, band, a.reversed().lower().unit().output(), None)
}

/// The `Q` of a Hermitian reduction, from the reduced matrix, the first stage's `tau`, and the
/// width of the band if there were two stages.
pub(crate) fn hermitian_factor<'a>(
    a: AnyRef<'a>,
    tau: AnyRef<'a>,
    band: Option<usize>,
) -> Result<ReductionFactor<'a>> {
    let chase = band.map(|band| ChaseReflectors { vectors: a.reversed(), band });
    Ok(ReductionFactor { v: shifted_square(a, band.unwrap_or(1))?, tau, chase, driver: &SYEVD })
}

/// The `Q` of [`chase_hermitian_band`] alone, for a matrix that had no first stage.
pub(crate) fn chase_factor(a: AnyRef, band: usize) -> ReductionFactor {
    let chase = Some(ChaseReflectors { vectors: a.reversed(), band });
    ReductionFactor { v: a.leading(0, 0), tau: a.leading(0, 1), chase, driver: &SYEVD }
}

/// The reduction `A = Q B Pᵀ`, where `B` is upper bidiagonal.
pub(crate) struct Bidiagonalization<'a> {
    /// The first stage's reflectors, on both sides of the band.
    a: AnyRef<'a>,
    /// A column for `Q` and one for `P`.
    tau: AnyMatrix,
    /// After two stages: the second stage's reflectors, with those for `P` in the lower triangle
    /// and those for `Q` reversed in the upper one, and the width of the band.
    chase: Option<(AnyMatrix, usize)>,
}

impl<'a> Bidiagonalization<'a> {
    /// Reduces a matrix that is not wide and has been scaled, and gives the diagonals of `B`.
    pub fn new(queue: &Queue, mut a: AnyMut<'a>, stages: Stages) -> Result<(Self, AnyMatrix)> {
        let (n, precision, count) = (a.cols(), a.precision(), a.count());
        let mut tau = queue.scratch(precision, n, 2, count)?;
        let (tau_q, tau_p) = tau.view_mut().split_cols(1)?;
        let (diagonals, chase) = match stages {
            Stages::Two => {
                let widths @ BandWidths { band, .. } = first_stage_widths(queue, &GESDD, a.rb());
                general_to_band(queue, a.rb_mut(), tau_q, tau_p, widths)?;
                // The op takes a lower band, so it chases the adjoint, whose two factors are
                // exchanged.
                let copied = copy_band(queue, a.rb().leading(n, n).adjoint(), band, band - 1)?;
                let mut vectors = queue.scratch(precision, n, n, count)?;
                let for_p = vectors.view_mut().lower().unit().output();
                let for_q = vectors.view_mut().reversed().lower().unit().output();
                (chase_bulges(queue, copied, band, for_p, Some(for_q))?, Some((vectors, band)))
            }
            Stages::One => {
                to_bidiagonal(queue, a.rb_mut(), tau_q, tau_p)?;
                (copy_diagonals(queue, a.rb().leading(n, n).transpose())?, None)
            }
        };
        Ok((Self { a: a.into_ref(), tau, chase }, diagonals))
    }

    /// The left factor `Q`.
    pub fn q(&self) -> Result<ReductionFactor<'_>> {
        let chase = self.chase.as_ref().map(|(vectors, band)| ChaseReflectors {
            vectors: vectors.view().reversed(),
            band: *band,
        });
        Ok(ReductionFactor { v: self.a, tau: self.tau.view().left(1)?, chase, driver: &GESDD })
    }

    /// The right factor `P`.
    pub fn p(&self) -> Result<ReductionFactor<'_>> {
        let chase = self.chase.as_ref().map(|(vectors, band)| ChaseReflectors {
            vectors: vectors.view().conjugate(),
            band: *band,
        });
        let v = shifted_square(self.a.transpose(), chase.map_or(1, |chase| chase.band))?;
        Ok(ReductionFactor {
            v,
            tau: self.tau.view().block(0..v.cols(), 1..2)?,
            chase,
            driver: &GESDD,
        })
    }
}
