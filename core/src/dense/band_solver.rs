//! The solver of band systems that refines and checks its answer.
//!
//! It first takes the system as it is. A member whose answer fails the check is solved again after
//! Curtis and Reid's scaling, which removes the units of both its rows and its columns.

use PointwiseFunction::{Ldexp, Magnitude, Ratio};

use crate::base::{Error, Result, Uplo, c64, host};
use crate::routines::band::driver::{Bandwidths, gbsv_keep, pbsv};
use crate::routines::blas1::driver::{axpy, column_norms, scal};
use crate::routines::blas1::op::Reduction;
use crate::routines::blas2::driver::gemv;
use crate::routines::elementwise::driver::{copy, dgmm_in_place, fill, set_to_zero};
use crate::routines::factorization::driver::Status;
use crate::routines::options::Side;
use crate::routines::scaling::driver::{Term, map, map_in_place, map_to_real};
use crate::routines::scaling::op::{PointwiseFunction, RandomSketch};
use crate::runtime::{AnyCoefficient, AnyMatrix, AnyMut, AnyRef, AnyStructured, ONE, Queue};

/// The steps of refinement. Every member takes as many, so that none depends on the others.
const REFINEMENTS: usize = 2;

/// The largest share of a solution that its last correction, or the effect of rounding errors in
/// the system, may be. With more, the matrix is singular to working precision.
const LARGEST_DOUBT: f64 = 0.1;

/// Writes the solution of `A X = B` to `x`, or returns the error of the first member that fails.
/// The arguments have been checked.
pub(super) fn solve(
    queue: &Queue,
    widths: Bandwidths,
    ab: AnyRef,
    b: AnyRef,
    mut x: AnyMut,
) -> Result<()> {
    if x.is_empty() {
        return Ok(());
    }
    let (ab, b) = (ab.broadcast("self", x.count())?, b.broadcast("b", x.count())?);
    let plain = System { queue, widths, ab, b }.attempt(x.rb_mut(), 0.0)?;
    if plain.iter().all(Option::is_none) {
        return Ok(());
    }
    check_finite(queue, widths, ab)?;
    first_not_finite(queue, &column_norms(queue, Reduction::MaxOfParts, b)?)?;

    // (R A C) Y = R B, and X = C Y
    let Scaling { of_band, rows, cols } = Scaling::new(queue, widths, ab)?;
    let scaled_a = map(queue, Ldexp, ab, &[(1.0, of_band.view())])?;
    let scaled_b = map(queue, Ldexp, b, &[(1.0, rows.view())])?;
    let mut y = queue.scratch_like(x.rb())?;
    let scaled = System { queue, widths, ab: scaled_a.view(), b: scaled_b.view() };
    let errors = scaled.attempt(y.view_mut(), x.precision().epsilon())?;
    map_in_place(queue, Ldexp, y.view_mut(), &[(1.0, cols.view())])?;
    let sizes = column_norms(queue, Reduction::MaxOfParts, y.view())?.read_real(queue)?;
    for (member, error) in errors.into_iter().enumerate().filter(|at| plain[at.0].is_some()) {
        let overflows = sizes[member * x.cols()..][..x.cols()].iter().any(|size| !size.is_finite());
        let overflow = overflows.then_some(Error::Inaccurate { member, cause: "it overflows" });
        error.or(overflow).map_or(Ok(()), Err)?;
        let members = member..member + 1;
        copy(queue, y.view().members(members.clone())?, x.rb_mut().members(members)?)?;
    }
    Ok(())
}

/// Fails if a member has NaN or an infinity in its band. It waits for the queue.
pub(super) fn check_finite(queue: &Queue, widths: Bandwidths, ab: AnyRef) -> Result<()> {
    // A product reads only the band, and one with zeros is NaN just where an element is not finite.
    let mut both = queue.scratch(ab.precision(), ab.cols(), 2, ab.count())?;
    set_to_zero(queue, both.view_mut())?;
    let (zeros, mut product) = both.view_mut().split_cols(1)?;
    gemv(queue, ONE, as_matrix(ab, widths), zeros.rb(), ONE, product.rb_mut())?;
    first_not_finite(queue, &column_norms(queue, Reduction::MaxOfParts, product.rb())?)
}

/// Fails for the first member of a batch of real columns that is not finite.
fn first_not_finite(queue: &Queue, sizes: &AnyMatrix) -> Result<()> {
    let place = sizes.read_real(queue)?.iter().position(|size| !size.is_finite());
    place.map_or(Ok(()), |place| Err(Error::NotFinite { member: place / sizes.rows() }))
}

/// The square matrix whose band an array holds.
fn as_matrix(ab: AnyRef, widths: Bandwidths) -> AnyStructured {
    ab.band_matrix(ab.cols(), widths.below, widths.above).into()
}

/// A batch of systems `A X = B`.
struct System<'a> {
    queue: &'a Queue,
    widths: Bandwidths,
    ab: AnyRef<'a>,
    b: AnyRef<'a>,
}

impl System<'_> {
    /// Writes a refined solution to `x`, and gives the error of each member that fails. The check
    /// takes each unknown to be at least `floor` times the largest, which lets exact zeros pass.
    fn attempt(&self, mut x: AnyMut, floor: f64) -> Result<Vec<Option<Error>>> {
        let &Self { queue, widths, ab, b } = self;
        let (precision, mut status) = (x.precision(), Status::scratch(queue, x.count())?);
        copy(queue, b, x.rb_mut())?;
        gbsv_keep(queue, widths, ab, x.rb_mut(), &mut status)?;
        let mut errors = status.errors(queue)?;
        let mut residual = queue.scratch(precision, x.rows(), x.cols(), x.count())?;
        for _ in 0..REFINEMENTS {
            // X += A⁻¹ (B − A X)
            copy(queue, b, residual.view_mut())?;
            self.add_product(-ONE, ab, x.rb(), residual.view_mut())?;
            gbsv_keep(queue, widths, ab, residual.view_mut(), &mut status)?;
            axpy(queue, ONE, residual.view(), x.rb_mut())?;
        }
        let corrections = column_norms(queue, Reduction::MaxOfParts, residual.view())?;
        let sizes = column_norms(queue, Reduction::MaxOfParts, x.rb())?;

        // ω = max |B − A X| / (|A| |X| + |B|), where no number is known to less than the smallest
        // normal one
        let mut tiny = queue.scratch(precision.real(), 1, 1, 1)?;
        fill(queue, precision.smallest_normal().into(), tiny.view_mut())?;
        let terms: [Term; 2] = [(1.0, tiny.view()), (floor, sizes.view().transpose())];
        let of_x = map_to_real(queue, Magnitude, x.rb(), &terms)?;
        let mut bounds = map_to_real(queue, Magnitude, b, &terms[..1])?;
        let of_a = map_to_real(queue, Magnitude, ab, &[])?;
        self.add_product(ONE, of_a.view(), of_x.view(), bounds.view_mut())?;
        copy(queue, b, residual.view_mut())?;
        self.add_product(-ONE, ab, x.rb(), residual.view_mut())?;
        let ratios = map_to_real(queue, Ratio, residual.view(), &[(1.0, bounds.view())])?;
        let backward = column_norms(queue, Reduction::Max, ratios.view())?.read_real(queue)?;

        // The effect of rounding errors is about A⁻¹ ε G (|A| |X| + |B|), for a random diagonal G.
        set_to_zero(queue, residual.view_mut())?;
        copy(queue, bounds.view(), residual.view_mut().real_part())?;
        let mut random = queue.scratch(precision, x.rows(), 1, 1)?;
        queue.launch(RandomSketch { to: random.view_mut().output() })?;
        // The sketch lies within ±1/16.
        let weight = AnyCoefficient::Host((32.0 * precision.epsilon()).into());
        scal(queue, weight, random.view_mut())?;
        dgmm_in_place(queue, Side::Left, random.view(), residual.view_mut())?;
        gbsv_keep(queue, widths, ab, residual.view_mut(), &mut status)?;
        let effects =
            column_norms(queue, Reduction::MaxOfParts, residual.view())?.read_real(queue)?;

        let limit = 4.0 * (widths.rows().min(x.rows()) + 1) as f64 * precision.epsilon();
        let (corrections, sizes) = (corrections.read_real(queue)?, sizes.read_real(queue)?);
        for (place, backward) in backward.into_iter().enumerate() {
            let is_stable = backward <= limit && sizes[place].is_finite();
            let doubt = corrections[place] + effects[place];
            let has_digits = doubt <= LARGEST_DOUBT * sizes[place] || sizes[place] == 0.0;
            let cause = match (is_stable, has_digits) {
                (true, true) => continue,
                (true, false) => "the matrix is singular to working precision",
                (false, _) => "refinement leaves a large backward error",
            };
            let member = place / x.cols();
            errors[member].get_or_insert(Error::Inaccurate { member, cause });
        }
        Ok(errors)
    }

    /// `Y += α A X` for a band of the system's widths, with a product for each column or for each
    /// member, whichever are fewer.
    fn add_product(
        &self,
        alpha: AnyCoefficient,
        ab: AnyRef,
        x: AnyRef,
        mut y: AnyMut,
    ) -> Result<()> {
        let rows = 0..y.rows();
        if y.cols() <= y.count() {
            return (0..y.cols()).try_for_each(|j| {
                let (x, y) =
                    (x.block(rows.clone(), j..j + 1)?, y.rb_mut().block(rows.clone(), j..j + 1)?);
                gemv(self.queue, alpha, as_matrix(ab, self.widths), x, ONE, y)
            });
        }
        (0..y.count()).try_for_each(|member| {
            let one = member..member + 1;
            let x = x.members(one.clone())?.transpose().row_blocks(1, 1, x.cols())?.transpose();
            let y = y.rb_mut().members(one.clone())?.transpose().row_blocks(1, 1, x.count())?;
            let a = as_matrix(ab.members(one)?, self.widths);
            gemv(self.queue, alpha, a, x, ONE, y.transpose())
        })
    }
}

/// The exponents of the powers of two in `R A C`, as real matrices.
struct Scaling {
    /// The exponent of each element, in band storage.
    of_band: AnyMatrix,
    rows: AnyMatrix,
    cols: AnyMatrix,
}

impl Scaling {
    /// Finds the `r` and `c` that minimise `Σ (log₂ |aᵢⱼ| + rᵢ + cⱼ)²` over the nonzeros. With the
    /// unknowns in the order `r₀, c₀, r₁, c₁, …`, the normal equations are a band system.
    fn new(queue: &Queue, widths: Bandwidths, ab: AnyRef) -> Result<Self> {
        /// The weight of `Σ rᵢ² + cⱼ²`, which keeps the exponents from drifting along the band.
        const DAMPING: f64 = 1.0 / 256.0;
        let (n, height, count, real) = (ab.cols(), ab.rows(), ab.count(), ab.precision().real());
        let mut sizes = queue.scratch(real, height, n, count)?;
        copy(queue, map_to_real(queue, Magnitude, ab, &[])?.view(), sizes.view_mut())?;
        let sizes = sizes.read_real(queue)?;
        // The unknowns of the row and the column of an element of the array, unless it is a corner.
        let unknowns = |at: usize| {
            let (start, j) = (at / height / n * 2 * n, at / height % n);
            let i = (at % height + j).checked_sub(widths.above).filter(|&i| i < n)?;
            Some([start + 2 * i, start + 2 * j + 1])
        };
        let diagonals = 2 * widths.below.max(widths.above).min(n) + 2;
        let mut normal = host::filled(0.0, 2 * n * count * diagonals)?;
        let mut right = host::filled(0.0, 2 * n * count)?;
        normal.iter_mut().step_by(diagonals).for_each(|diagonal| *diagonal = DAMPING);
        for (at, size) in sizes.into_iter().enumerate().filter(|at| at.1 > 0.0) {
            let Some([row, col]) = unknowns(at) else { continue };
            normal[row.min(col) * diagonals + row.abs_diff(col)] = 1.0;
            for unknown in [row, col] {
                normal[unknown * diagonals] += 1.0;
                right[unknown] -= size.min(f64::MAX).log2();
            }
        }
        let upload = |rows, cols, values: &mut dyn Iterator<Item = f64>| {
            let values = &mut values.map(c64::from);
            queue.scratch_from(real, rows * cols, values)?.reshaped(rows, cols, count)
        };
        let mut normal = upload(diagonals, 2 * n, &mut normal.into_iter())?;
        let mut exponents = upload(2 * n, 1, &mut right.into_iter())?;
        let status = &mut Status::scratch(queue, count)?;
        pbsv(queue, Uplo::Lower, normal.view_mut(), exponents.view_mut(), status)?;
        let exponents = host::collect(exponents.read_real(queue)?.into_iter().map(f64::round))?;
        let of_element =
            |at| unknowns(at).map_or(0.0, |[row, col]| exponents[row] + exponents[col]);
        Ok(Self {
            of_band: upload(height, n, &mut (0..height * n * count).map(of_element))?,
            rows: upload(n, 1, &mut exponents.iter().copied().step_by(2))?,
            cols: upload(n, 1, &mut exponents.iter().copied().skip(1).step_by(2))?,
        })
    }
}
