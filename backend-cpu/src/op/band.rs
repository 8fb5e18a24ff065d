//! The factorization of a band and the solve with its factors, with one thread for each matrix.
//!
//! A wide band is factored by panels. The parts of a panel's factors that update the rest are
//! copied to rectangles, with zeros where they leave the band, so that the update is a product.

use std::ops::Range;

use tessal_core::device::check_interrupt;
use tessal_core::op::{BandFactor, BandFactors, BandSubstitute};
use tessal_core::{Field, Result};

use crate::kernel::{Elimination, Kernels, Method, Substitution};
use crate::mat::{Mat, pieces};
use crate::scratch::Scratch;
use crate::threads::{MOVE, Threads};

/// The fewest subdiagonals that repay panels, in a real and in a complex matrix.
const WIDE: [usize; 2] = [40, 24];
/// The columns of a panel, which are no more than [`WIDE`].
const PANEL: usize = 16;
/// The steps in a narrow band between two looks for an interrupt.
const RUN: usize = 4096;

/// Factors a band.
///
/// # Safety
/// See the parent module.
pub unsafe fn factor<T: Field>(
    op: &BandFactor,
    kernels: &Kernels<T>,
    threads: Threads,
) -> Result<()> {
    let (m, n, [below, reach]) = (op.a.rows(), op.a.cols(), op.diagonals());
    let height = below + reach + 1;
    // SAFETY: only stored elements are copied, and each task has members to itself.
    threads.each_run(op.a.count(), (n * height).saturating_mul(below + MOVE), &|members| unsafe {
        let copy = |from: Mat<T>, to: Mat<T>| {
            for j in 0..n {
                let rows = j.saturating_sub(reach)..m.min(j + below + 1);
                rows.for_each(|i| to.set(i, j, from.get(i, j)));
            }
        };
        let scratch =
            (op.a.layout.row_stride() != 1).then(|| Scratch::new(n * height)).transpose()?;
        let contiguous = scratch.as_ref().map(|scratch| {
            let mut band = Mat::column_major(scratch.at(reach), m, n);
            band.along = height as isize - 1;
            band
        });
        for member in members {
            let (a, status) = (Mat::of(&op.a, member), Mat::<u32>::of(&op.status, member));
            let method = match &op.factors {
                BandFactors::Lu { above, pivots } => {
                    Method::Lu { above: *above, pivots: Mat::of(pivots, member) }
                }
                BandFactors::Cholesky => Method::Cholesky,
                BandFactors::Ldl => Method::Ldl,
            };
            contiguous.inspect(|&to| copy(a, to));
            let mut band = Elimination {
                a: contiguous.unwrap_or(a),
                below,
                reach,
                method,
                reached: 0,
                failure: None,
            };
            factor_member(&mut band, kernels)?;
            contiguous.inspect(|&from| copy(from, a));
            if let Some(pivot) = band.failure.filter(|_| status.get(0, 0) == 0) {
                status.set(0, 0, pivot as u32 + 1);
            }
        }
        Ok(())
    })
}

/// Makes all steps of a factorization.
///
/// # Safety
/// The band is valid.
unsafe fn factor_member<T: Field>(band: &mut Elimination<T>, kernels: &Kernels<T>) -> Result<()> {
    let Elimination { a, below, reach, method, .. } = *band;
    let (steps, work) = (0..a.rows.min(a.cols), (below + 1) * (below + reach + MOVE));
    let wide = WIDE[usize::from(T::PRECISION.is_complex())];
    let has_panels = below >= wide && !matches!(method, Method::Ldl);
    for panel in pieces(steps, if has_panels { PANEL } else { RUN }) {
        check_interrupt(panel.len() * work)?;
        // SAFETY: the steps are made in order, and each is applied to all columns before the next.
        unsafe {
            (kernels.band_eliminate)(
                band,
                panel.clone(),
                if has_panels { panel.end } else { a.cols },
            );
            match method {
                _ if !has_panels => {}
                Method::Lu { pivots, .. } => update_lu(band, pivots, panel, kernels)?,
                _ => update_cholesky(band, panel, kernels)?,
            }
        }
    }
    Ok(())
}

/// Copies a panel's columns of `L`, from its first row down to the last that it reaches. A vector
/// can be read past the end.
///
/// # Safety
/// The band is valid.
unsafe fn copy_panel<T: Field>(
    band: &Elimination<T>,
    panel: &Range<usize>,
    kernels: &Kernels<T>,
) -> Result<(Scratch<T>, Mat<T>)> {
    let rows = band.a.rows.min(panel.end + band.below) - panel.start;
    let scratch = Scratch::<T>::new(rows * panel.len() + kernels.lanes)?;
    let l = scratch.matrix(rows, panel.len());
    // SAFETY: the copies keep to the band and the scratch, and zero bits are a zero.
    unsafe {
        scratch.at(0).write_bytes(0, rows * panel.len() + kernels.lanes);
        for (col, j) in panel.clone().enumerate() {
            l.at(col, col).copy_from(band.a.at(j, j), (band.below + 1).min(rows - col));
        }
    }
    Ok((scratch, l))
}

/// Applies a factored panel of LU to the columns after it.
///
/// # Safety
/// The band and its pivots are valid.
unsafe fn update_lu<T: Field>(
    band: &Elimination<T>,
    pivots: Mat<u32>,
    panel: Range<usize>,
    kernels: &Kernels<T>,
) -> Result<()> {
    /// The columns that are updated together, which fill whole vectors.
    const STRIP: usize = 16;
    let (a, width) = (band.a, panel.len());
    let mut rows_of_u = [T::ZERO; PANEL * STRIP];
    let u = Mat::column_major(rows_of_u.as_mut_ptr(), STRIP, width).transpose();
    // The rows of the panel that the band has in a column.
    let stored = |col: usize| panel.start.max(col.saturating_sub(band.reach))..panel.end;
    // SAFETY: in each column that is reached, the rows under the panel lie in the band, and so do
    // those `stored`.
    unsafe {
        let (_scratch, l) = copy_panel(band, &panel, kernels)?;
        for (step, j) in panel.clone().enumerate() {
            l.block(0..l.rows, 0..step).swap_rows(step, pivots.get(j, 0) as usize - panel.start);
        }
        for cols in pieces(panel.end..band.reached, STRIP) {
            // U12 = L11⁻¹ (P A)12
            u.at(0, 0).write_bytes(0, width * STRIP);
            for col in cols.clone() {
                for j in stored(col) {
                    let row = pivots.get(j, 0) as usize;
                    u.set(j - panel.start, col - cols.start, a.get(row, col));
                    a.set(row, col, a.get(j, col));
                }
            }
            (kernels.substitute)(&l.block(0..width, 0..width), true, &u, false);
            for col in cols.clone() {
                stored(col).for_each(|j| a.set(j, col, u.get(j - panel.start, col - cols.start)));
            }
            // A22 -= L21 U12, by rows of its transpose
            if l.rows > width {
                let l21 = l.block(width..l.rows, 0..width).transpose();
                let u12 = u.block(0..width, 0..cols.len()).transpose();
                let a22 = a.block(panel.end..panel.start + l.rows, cols).transpose();
                (kernels.multiply_small)([-T::ONE, T::ONE], &u12, &l21, &a22);
            }
        }
    }
    Ok(())
}

/// Applies a factored panel of Cholesky to the columns after it.
///
/// # Safety
/// The band is valid.
unsafe fn update_cholesky<T: Field>(
    band: &Elimination<T>,
    panel: Range<usize>,
    kernels: &Kernels<T>,
) -> Result<()> {
    let mut square = [T::ZERO; PANEL * PANEL];
    // SAFETY: the lower triangle of `a22` lies in the band, and nothing else of it is touched.
    unsafe {
        let (_scratch, l) = copy_panel(band, &panel, kernels)?;
        let (l21, end) = (l.block(panel.len()..l.rows, 0..l.cols), panel.start + l.rows);
        let (a22, order) = (band.a.block(panel.end..end, panel.end..end), l21.rows);
        // A22 -= L21 L21ᴴ, by rows of its transpose
        for strip in pieces(0..order, PANEL) {
            let mut left = l21.block(strip.clone(), 0..l.cols);
            let (beside, len) = (left.transpose(), strip.len());
            left.conjugated = true;
            let product = Mat::column_major(square.as_mut_ptr(), len, len);
            (kernels.multiply_small)([T::ONE, T::ZERO], &left, &beside, &product.transpose());
            let diagonal = a22.block(strip.clone(), strip.clone());
            for j in 0..len {
                (j..len).for_each(|i| diagonal.set(i, j, diagonal.get(i, j) - product.get(i, j)));
            }
            if strip.end < order {
                let under = l21.block(strip.end..order, 0..l.cols).transpose();
                let to = a22.block(strip.end..order, strip).transpose();
                (kernels.multiply_small)([-T::ONE, T::ONE], &left, &under, &to);
            }
        }
    }
    Ok(())
}

/// Solves with a triangular band. Threads share the members, or else the right-hand sides.
///
/// # Safety
/// See the parent module.
pub unsafe fn substitute<T: Field>(
    op: &BandSubstitute,
    kernels: &Kernels<T>,
    threads: Threads,
) -> Result<()> {
    /// The right-hand sides that share a pass over `L`.
    const TOGETHER: usize = 8;
    let (n, cols) = (op.b.rows(), op.b.cols());
    let (groups, work) = (cols.div_ceil(TOGETHER), n * (op.l.rows() + MOVE) * cols.min(TOGETHER));
    threads.each_run(op.b.count() * groups, work, &|tasks| {
        for (member, left) in tasks.map(|task| (task / groups, task % groups * TOGETHER)) {
            let with = Substitution {
                l: Mat::of(&op.l, member),
                is_unit: op.is_unit,
                is_transposed: op.is_transposed,
                pivots: op.pivots.as_ref().map(|pivots| Mat::of(pivots, member)),
            };
            let b = Mat::of(&op.b, member).block(0..n, left..cols.min(left + TOGETHER));
            // SAFETY: the operands are valid, and each task has columns of `B` to itself.
            unsafe { (kernels.band_substitute)(&with, b) };
        }
        Ok(())
    })
}
