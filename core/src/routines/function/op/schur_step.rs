//! The op for the steps that treat a Schur form element by element.

use super::blocks::{QuasiTriangle, has_overflowed, read_sizes};
use super::elementary::{exp_minus_one, logarithm, square_root, times_power_of_two};
use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, c64};
use crate::routines::factorization::op::NOT_REAL;
use num_traits::Float;

/// How the rows of a quasi-triangular matrix are dealt out to tiles, so that a driver can split the
/// matrix without knowing where its 2 × 2 blocks are.
///
/// Tile `t` starts at row `t step`, or one row later if a block lies across that. In the padded
/// matrix each tile but the last has [`capacity`](Self::capacity) rows, of which up to two are
/// padding.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tiling {
    /// The number of rows that a tile has on average.
    pub step: usize,
    /// The rows that a tile may gain: 1 for a real matrix, and 0 for a complex one.
    pub slack: usize,
}

impl Tiling {
    /// The rows of a tile in the padded matrix.
    pub fn capacity(self) -> usize {
        self.step + self.slack
    }

    /// The number of tiles along a matrix of an order.
    pub fn tiles(self, order: usize) -> usize {
        order.saturating_sub(self.slack).div_ceil(self.step).max(1)
    }

    /// The order of a matrix once it is padded.
    pub fn padded(self, order: usize) -> usize {
        order + (self.tiles(order) - 1) * self.slack
    }

    /// The row of `t` that lies in a row of the padded matrix, unless that is padding.
    fn source<T: Field>(self, t: &QuasiTriangle<T>, padded: usize) -> Option<usize> {
        let tile = padded / self.capacity();
        let is_last = tile + 1 == self.tiles(t.order);
        let end = if is_last { t.order } else { t.boundary((tile + 1) * self.step) };
        Some(t.boundary(tile * self.step) + padded % self.capacity()).filter(|&row| row < end)
    }

    /// The row of the padded matrix in which a row of `t` lies.
    fn place<T: Field>(self, t: &QuasiTriangle<T>, row: usize) -> usize {
        let tile = (t.block_of(row).start / self.step).min(self.tiles(t.order) - 1);
        tile * self.capacity() + row - t.boundary(tile * self.step)
    }
}

/// What a [`SchurStep`] writes to `out`.
///
/// The **noise** of a step is its number times the first of the [`sizes`](SchurStep::sizes). It is
/// what rounding may have left in place of a zero.
#[derive(Clone, Copy, Debug)]
pub enum SchurStage {
    /// The quasi-triangular `from`, padded, with zeros below its blocks. The padding is zero, but
    /// for this number on the diagonal.
    PadTriangle(Tiling, f64),
    /// The general `from`, padded with zeros.
    Pad(Tiling),
    /// The padded `from` without its padding. If there are `sizes` and they show an overflow, `out`
    /// is left alone for [`Safeguard::Scale`](super::Safeguard::Scale).
    Unpad(Tiling),
    /// `from`, with each diagonal block replaced by its principal square root. In a real matrix, a
    /// block within the noise becomes zero if it is negative, or if its root would exceed the root
    /// of the noise.
    RootOfBlocks(f64),
    /// `from − I`, where `from` is the first of the `forms` after so many square roots. The
    /// diagonal is computed from the eigenvalues of that form, with no cancellation.
    SubtractIdentity(usize),
    /// The status of a square root of the first of the `forms`, unless it is set already. It is
    /// [`NOT_REAL`] if a real matrix has an eigenvalue below minus the noise, and else 1 if the
    /// last of the `sizes` is not finite. For a real matrix, the column `from` has a scale for each
    /// eigenvalue, and the order times that takes the place of the first size where it is smaller.
    JudgeRoot(f64),
    /// The status of a logarithm, as for a root with no noise. It is also 1 for a zero eigenvalue.
    JudgeLogarithm,
    /// The status `from`, if that is not 0.
    Inherit,
}

/// A step of [`trsyl`](crate::lapack::trsyl) or of a function of a Schur form, in which each
/// element of the output is made by itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SchurStep {
    /// What the step does.
    pub stage: SchurStage,
    /// The input: general, or a status.
    pub from: Operand,
    /// The upper quasi-triangular matrices, not padded by this step, whose blocks go with the rows
    /// and with the columns.
    pub forms: [Operand; 2],
    /// A contiguous column of three reals, as in [`Trsyl::sizes`](super::Trsyl::sizes).
    pub sizes: Option<Operand>,
    /// The output: general, or a status of 1 × 1 indices.
    pub out: Output,
}

impl SchurStep {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold, and the stage says what `from` and `out` are.
        let ([down, across], sizes, numbers, indices) = unsafe {
            (
                self.forms.each_ref().map(|form| QuasiTriangle::<T>::new(form, member)),
                self.sizes.as_ref().map(|sizes| read_sizes::<T>(sizes, member)),
                |operand| Host::<T>::new(operand, member),
                |operand| Host::<u32>::new(operand, member),
            )
        };
        let [largest, _, of_result] = sizes.unwrap_or_default();
        let write = |element: &dyn Fn(&Host<T>, usize, usize) -> T| {
            let (from, mut out) = (numbers(&self.from), numbers(&self.out));
            (0..self.out.cols()).for_each(|j| out.set_column(j, |i| element(&from, i, j)));
        };
        let judge = |factor: f64, needs_inverse: bool| {
            let (mut status, blocks) = (indices(&self.out), down.blocks());
            let values = || blocks.iter().map(|rows| eigenvalue(&down, rows.start));
            let is_negative = |k: usize| {
                let scale = numbers(&self.from).get(k, 0).to_c64().re * down.order as f64;
                let noise = if factor == 0.0 { 0.0 } else { factor * largest.min(scale) };
                eigenvalue(&down, k).im == 0.0 && eigenvalue(&down, k).re < -noise
            };
            if status.stored(0, 0) != 0 {
            } else if needs_inverse && values().any(|z| z == c64::ZERO) {
                status.report(0);
            } else if !T::PRECISION.is_complex()
                && blocks.iter().any(|rows| is_negative(rows.start))
            {
                status.set(0, 0, NOT_REAL);
            } else if !of_result.is_finite() {
                status.report(0);
            }
        };
        match self.stage {
            SchurStage::PadTriangle(tiling, _) | SchurStage::Pad(tiling) => {
                let rows = Vec::from_iter((0..self.out.rows()).map(|i| tiling.source(&down, i)));
                let cols = Vec::from_iter((0..self.out.cols()).map(|j| tiling.source(&across, j)));
                write(&|from, i, j| match (self.stage, rows[i], cols[j]) {
                    (SchurStage::Pad(_), Some(i), Some(j)) => from.get(i, j),
                    (_, Some(i), Some(j)) if i <= j || i == j + 1 && down.joins(i) => {
                        from.get(i, j)
                    }
                    (SchurStage::PadTriangle(_, padding), ..) if i == j => {
                        T::from_c64(padding.into())
                    }
                    _ => T::ZERO,
                });
            }
            SchurStage::Unpad(_) if sizes.is_some_and(has_overflowed) => {}
            SchurStage::Unpad(tiling) => {
                let [rows, cols] = [&down, &across]
                    .map(|form| Vec::from_iter((0..form.order).map(|k| tiling.place(form, k))));
                write(&|from, i, j| from.get(rows[i], cols[j]));
            }
            SchurStage::RootOfBlocks(factor) => {
                write(&|from, i, j| match i.abs_diff(j) <= 1 && down.block_of(i).contains(&j) {
                    true => root_of_block(&down, [i, j], factor * largest),
                    false => from.get(i, j),
                });
            }
            SchurStage::SubtractIdentity(roots) => write(&|from, i, j| match roots {
                _ if i != j => from.get(i, j),
                0 => from.get(i, j) - T::ONE,
                _ => {
                    let log = logarithm(eigenvalue(&down, down.block_of(i).start));
                    T::from_c64(exp_minus_one(times_power_of_two(log, -(roots as i32))))
                }
            }),
            SchurStage::JudgeRoot(factor) => judge(factor, false),
            SchurStage::JudgeLogarithm => judge(0.0, true),
            SchurStage::Inherit => match indices(&self.from).stored(0, 0) {
                0 => {}
                failure => indices(&self.out).set(0, 0, failure),
            },
        }
    }
}

/// The eigenvalue of the block that starts at row `k`. A 2 × 2 block is in standard form, and gives
/// the one of its pair that lies above the real axis.
fn eigenvalue<T: Field>(t: &QuasiTriangle<T>, k: usize) -> c64 {
    let at = |i, j| t.elements.get(i, j).to_c64();
    match t.joins(k + 1) {
        true => c64::new(at(k, k).re, at(k, k + 1).re.abs().sqrt() * at(k + 1, k).re.abs().sqrt()),
        false => at(k, k),
    }
}

/// Element `(i, j)` of the principal square root of the diagonal block in which it lies.
fn root_of_block<T: Field>(t: &QuasiTriangle<T>, [i, j]: [usize; 2], noise: f64) -> T {
    let (rows, at) = (t.block_of(i), |i, j| t.elements.get(i, j).to_c64().re);
    let value = eigenvalue(t, rows.start);
    let root = square_root(value);
    if rows.len() == 1 {
        // The real part of the root of a negative number is zero.
        return T::from_c64(root);
    }
    let coupling = at(rows.start, rows.start + 1).abs().max(at(rows.start + 1, rows.start).abs());
    if value.re.abs().max(coupling) <= noise && coupling > 2.0 * root.re * noise.sqrt() {
        return T::ZERO;
    } else if i == j {
        return T::from_c64(root);
    }
    // An underflow must not split the block.
    let size = (at(i, j) / (2.0 * root.re)).abs().max(T::Real::min_positive_value().into());
    T::from_c64(size.copysign(at(i, j)).into())
}

impl Operation for SchurStep {
    fn name(&self) -> &'static str {
        "schur_step"
    }

    fn precision(&self) -> Precision {
        self.forms[0].precision()
    }

    fn shape(&self) -> Shape {
        self.out.shape(self.out.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let inputs = self.forms.iter_mut().chain([&mut self.from]).chain(&mut self.sizes);
        list_operands(inputs, [&mut self.out], [])
    }

    reference_by_member!(out);
}
