//! `R`, as a trapezoid for each front.
//!
//! Its rows are in the order in which the waves made them. Its columns are the live ones in that order, and then the
//! dead. A trapezoid has its live pivots first, then its dead ones, then its front's other columns.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::analysis::Forest;
use super::store::{Place, Store};
use super::substitution::Steps;
use crate::op::{Strip, ldexp};
use crate::{Field, MatMut, Queue, Result, host};

/// A front's trapezoid.
pub(super) struct Piece {
    pub node: usize,
    /// Its number of rows.
    pub rank: usize,
    /// Where it lies in its layer.
    pub start: usize,
}

/// The trapezoids of a wave.
pub(super) struct Layer {
    pub place: Place,
    pub pieces: Vec<Piece>,
}

/// What a pass over all of `R` finds.
#[derive(Clone, Copy)]
pub(super) struct Survey {
    /// The elements that are not zero.
    pub entries: usize,
    /// `‖R₁₁‖₁`.
    pub norm: f64,
}

pub(super) struct Triangle<T> {
    pub forest: Arc<Forest>,
    pub rank: usize,
    /// The column of `R` for each one in the order of elimination.
    columns: Vec<usize>,
    pub layers: Vec<Layer>,
    pub store: Store<T>,
    /// Those for `R` and for `Rᴴ`, made on first use.
    steps: [OnceLock<Steps>; 2],
    survey: OnceLock<Survey>,
}

impl<T: Field> Triangle<T> {
    /// `live` has the pivot of each row.
    pub fn new(forest: Arc<Forest>, live: &[usize], layers: Vec<Layer>, store: Store<T>) -> Self {
        let mut columns = vec![usize::MAX; forest.order.len()];
        live.iter().enumerate().for_each(|(row, &pivot)| columns[pivot] = row);
        columns
            .iter_mut()
            .filter(|own| **own == usize::MAX)
            .zip(live.len()..)
            .for_each(|(own, j)| *own = j);
        let (steps, survey) = Default::default();
        Self { forest, rank: live.len(), columns, layers, store, steps, survey }
    }

    /// The column of `R` for each one of `A`.
    pub fn positions(&self) -> Result<Vec<usize>> {
        let mut positions = host::filled(0, self.columns.len())?;
        self.forest.order.iter().zip(&self.columns).for_each(|(&col, &j)| positions[col] = j);
        Ok(positions)
    }

    /// Fills `order` with the column of `A` for each one of `R`.
    pub fn permutation(&self, mut order: Vec<usize>) -> Vec<usize> {
        self.forest.order.iter().zip(&self.columns).for_each(|(&col, &j)| order[j] = col);
        order
    }

    /// The columns of `R` that a trapezoid has after its triangle.
    pub fn tail(&self, piece: &Piece) -> impl Iterator<Item = usize> + Clone {
        let node = &self.forest.nodes[piece.node];
        let dead = self.columns[node.pivots.clone()].iter().copied().filter(|&j| j >= self.rank);
        dead.chain(
            self.forest.others[node.others.clone()].iter().map(|&j| self.columns[j as usize]),
        )
    }

    /// Brings each row to the host in turn, and gives `visit` its columns and its elements.
    pub fn each_row(
        &self,
        queue: &Queue,
        mut visit: impl FnMut(&[usize], &[T]) -> Result<()>,
    ) -> Result<()> {
        /// The elements that are fetched together, unless a row has more.
        const RUN: usize = 1 << 17;
        let (mut first, mut values) = (0, Vec::new());
        for Layer { place, pieces } in &self.layers {
            let mut fetched: Range<usize> = 0..0;
            for piece in pieces.iter().filter(|piece| piece.rank > 0) {
                let cols = host::collect((first..first + piece.rank).chain(self.tail(piece)))?;
                for i in 0..piece.rank {
                    let (start, len) =
                        (piece.start + Strip::place(cols.len(), i, i), cols.len() - i);
                    if start + len > fetched.end {
                        fetched = start..place.len.min(start + len.max(RUN));
                        values.clear();
                        host::reserve(&mut values, fetched.len())?;
                        values.resize(fetched.len(), T::ZERO);
                        self.store.read(queue, *place, start, &mut values)?;
                    }
                    visit(&cols[i..], &values[start - fetched.start..][..len])?;
                }
                first += piece.rank;
            }
        }
        Ok(())
    }

    /// Only the first call brings the rows to the host. The norm is that with the `exponents` of the columns of `A` undone.
    pub fn survey(&self, queue: &Queue, exponents: &[i32]) -> Result<Survey> {
        if let Some(&survey) = self.survey.get() {
            return Ok(survey);
        }
        let (mut entries, mut sums) = (0, host::filled(0.0, self.columns.len())?);
        self.each_row(queue, |cols, values| {
            entries += values.iter().filter(|x| **x != T::ZERO).count();
            cols.iter().zip(values).for_each(|(&j, x)| sums[j] += x.modulus().into());
            Ok(())
        })?;
        let live = self.forest.order.iter().zip(&self.columns).filter(|(_, j)| **j < self.rank);
        let norm = live.map(|(&col, &j)| ldexp(sums[j], -exponents[col])).fold(0.0, f64::max);
        Ok(*self.survey.get_or_init(|| Survey { entries, norm }))
    }

    /// `X = R₁₁⁻¹ X`, or `X = R₁₁⁻ᴴ X`, with the triangle of the live columns.
    pub fn solve(&self, queue: &Queue, adjoint: bool, x: MatMut<T>) -> Result<()> {
        let steps = &self.steps[usize::from(adjoint)];
        if steps.get().is_none() {
            // Another thread may have made the same meanwhile.
            let _ = steps.set(Steps::new(queue, self, adjoint)?);
        }
        steps.get().expect("they were just set").take(queue, self, x)
    }
}
