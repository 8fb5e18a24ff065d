//! The multishift QR algorithm with aggressive early deflation, as in LAPACK's `laqr0`.
//!
//! Each iteration brings a trailing window to the host, which finds the eigenvalues that have
//! converged there. The others are the shifts of a sweep on the device.

use std::ops::Range;

use super::window::{Diagonals, LargeForm};
use crate::backend::tuning::{Driver, Shape, driver_parameters};
use crate::base::{Field, Result, Scalar};
use crate::routines::elementwise::driver::set_to_zero;
use crate::routines::recursion::NEVER;
use crate::routines::schur::host::{
    exceptional_shifts, is_negligible, negligible_size, sweep_limit,
};
use crate::routines::schur::op::{Chains, MultishiftChase, MultishiftUpdate};

driver_parameters! {
    /// How the QR algorithm splits its work.
    pub(crate) struct QrParameters {
        /// The largest order that is given whole to one op, which never waits.
        small: usize = 128, tuned NEVER;
        /// The order of the window for aggressive early deflation.
        deflation: usize = 32, tuned &[24, 32, 48, 64, 80, 96, 128, 192];
        /// The most shifts in a sweep.
        shifts: usize = 16, tuned &[16, 24, 32, 48, 64, 96, 128];
        /// The order of the windows through which bulges are chased.
        window: usize = 18, tuned &[18, 24, 36, 48, 60, 72];
        /// The percentage of its window that a deflation must find for the next sweep to be left out.
        nibble: usize = 14, tuned &[10, 14, 20, 30, 50];
    }
}

/// The tuning of the QR algorithm. The sizes are those of the part that has not converged.
pub(crate) const HSEQR: Driver<QrParameters> = Driver::new("hseqr");

/// A chase holds its window twice, so a larger one would fit in no cache.
const LARGEST_WINDOW: usize = 512;

/// The iterations with no deflation after which the shifts are exceptional, and the window grows.
const ITERATIONS_BETWEEN_EXCEPTIONS: usize = 6;

/// Takes up to `most` eigenvalues as shifts, in pairs that for a real matrix are real or conjugate.
fn pair_up<T: Field>(values: &[T::Complex], most: usize) -> Vec<T::Complex> {
    let (mut shifts, mut single, mut values) = (Vec::new(), None, values.iter().copied());
    while let Some(value) = values.next().filter(|_| shifts.len() < most) {
        if !T::PRECISION.is_complex() && value.imag() != T::Real::ZERO {
            shifts.extend([value, value.conjugate()]);
            values.next();
        } else if let Some(other) = single.take() {
            shifts.extend([other, value]);
        } else {
            single = Some(value);
        }
    }
    if let Some(value) = single.filter(|_| shifts.is_empty()) {
        shifts.extend([value; 2]);
    }
    shifts
}

/// Up to `most` shifts that break a cycle, from the end of the active block.
fn exceptional<T: Field>(h: &Diagonals<T>, active: &Range<usize>, most: usize) -> Vec<T::Complex> {
    let size = |i: usize| h.at(i, i - 1).abs1() + h.at(i - 1, i - 2).abs1();
    let rows = (active.start + 2..active.end).rev().step_by(2).take(most / 2);
    rows.flat_map(|i| exceptional_shifts(h.at(i, i), size(i))).collect()
}

impl LargeForm<'_> {
    /// Brings a normalized Hessenberg matrix to Schur form, and says whether the queue's bound on the
    /// sweeps sufficed. It waits.
    pub fn iterate<T: Field>(&mut self) -> Result<bool> {
        let (queue, n) = (self.queue, self.h.rows());
        let (mut end, mut stalled, mut left) = (n, 0, sweep_limit(queue.most_sweeps(), n));
        while end > 1 {
            let h = self.diagonals::<T>(end)?;
            end = (1..end).rfind(|&k| h.at(k, k - 1) != T::ZERO).map_or(0, |k| k + 1);
            if end == 0 {
                break;
            } else if left == 0 {
                return Ok(false);
            }
            let tuned = queue.parameters(&HSEQR, T::PRECISION, Shape::new(end, end, end, 1));
            let order = tuned.deflation.clamp(2, n)
                * (1 + (stalled / ITERATIONS_BETWEEN_EXCEPTIONS).min(2));
            let (top, floor) = (end.saturating_sub(order), negligible_size(stalled));
            let splits = |&k: &usize| is_negligible(|i, j| h.at(i, j), k, end, floor);
            let start = (1..=top).rfind(splits).unwrap_or(0);
            if start > 0 && h.at(start, start - 1) != T::ZERO {
                set_to_zero(queue, self.h.rb_mut().block(start..start + 1, start - 1..start)?)?;
            }

            let (is_joined, mut unconverged) = (start < top, None);
            self.on_host::<T>(top - usize::from(is_joined)..end, &(start..end), |window| {
                unconverged = window.deflate(is_joined, queue.most_sweeps());
                unconverged.as_ref().is_some_and(|values| top + values.len() < end)
            })?;
            // A window on which the iteration gave up is left as it was, for exceptional shifts.
            let deflated = unconverged.as_ref().map_or(0, |values| end - top - values.len());
            (end, left) = (end - deflated, left - 1);
            stalled = if deflated > 0 { 0 } else { stalled + 1 };
            let has_paid = 100 * deflated > tuned.nibble * order;
            if has_paid || end - start < 3 || (deflated > 0 && end - start <= order) {
                continue;
            }
            let is_cycling = stalled > 0 && stalled.is_multiple_of(ITERATIONS_BETWEEN_EXCEPTIONS);
            let shifts = match unconverged.filter(|_| !is_cycling) {
                Some(values) => pair_up::<T>(&values, tuned.shifts.max(2)),
                None => exceptional(&h, &(start..end), tuned.shifts.max(2)),
            };
            self.sweep(start..end, &shifts, tuned.window.clamp(6, LARGEST_WINDOW))?;
        }
        Ok(true)
    }

    /// Makes a QR sweep over the `active` block, with a bulge for each pair of shifts.
    fn sweep<C: Field>(&mut self, active: Range<usize>, shifts: &[C], window: usize) -> Result<()> {
        let (queue, updated) = (self.queue, self.updated(&active));
        let mut chains = Chains { active, window, bulges: shifts.len() / 2, pass: 0 };
        let mut on_device = queue.scratch(C::PRECISION, shifts.len(), 1, 1)?;
        on_device.write(queue, shifts)?;
        let mut factors = queue.scratch(self.h.precision(), window, window * chains.count(), 1)?;
        while chains.moving().start < chains.count() {
            if !chains.moving().is_empty() {
                queue.launch(MultishiftChase {
                    h: self.h.output(),
                    chains: chains.clone(),
                    shifts: on_device.view().operand(),
                    factors: factors.view_mut().output(),
                })?;
                let is_updated = queue.offer(MultishiftUpdate {
                    h: self.h.output(),
                    chains: chains.clone(),
                    updated: updated.clone(),
                    factors: factors.view().operand(),
                    z: self.z.as_mut().map(|z| z.output()),
                })?;
                for chain in chains.moving().filter(|_| !is_updated) {
                    let rows = chains.rows(chain);
                    let u =
                        factors.view().trailing(0, chain * window)?.leading(rows.len(), rows.len());
                    self.multiply_beside(rows, &chains.active, u)?;
                }
            }
            chains.pass += 1;
        }
        Ok(())
    }
}
