//! The triangular factor `R`, stored as one trapezoid for each front.
//!
//! The rows of `R` are in the order in which the waves made them. Its columns are the live ones in
//! that order, and then the dead. A trapezoid has its live pivots first, then its dead ones, then
//! its front's other columns. It is stored by rows, each from its diagonal element on.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::forest::Forest;
use super::store::{Place, Store};
use crate::base::{Field, Result, host};
use crate::routines::scaling::op::ldexp;
use crate::runtime::Queue;
use crate::sparse::op::Strip;

/// One front's rows of `R`.
#[derive(Clone)]
pub struct Trapezoid {
    /// The front's index in the forest.
    pub node: usize,
    /// The number of rows, which is that of the front's live pivots.
    pub rank: usize,
    /// Where the first element lies in its layer.
    pub start: usize,
}

/// The trapezoids that one wave made.
pub struct Layer {
    pub place: Place,
    pub trapezoids: Vec<Trapezoid>,
}

/// What a pass over all of `R` finds.
#[derive(Clone, Copy)]
pub struct Survey {
    /// The number of elements that are not zero.
    pub entries: usize,
    /// `‖R₁₁‖₁`.
    pub norm: f64,
}

/// All of `R`.
pub struct Trapezoids {
    pub(super) forest: Arc<Forest>,
    pub rank: usize,
    /// The column of `R` for each column in the order of elimination.
    columns: Vec<usize>,
    pub(super) layers: Vec<Layer>,
    pub(super) store: Store,
    survey: OnceLock<Survey>,
}

impl Trapezoids {
    /// Puts the layers together. `live` has the pivot column of each row.
    pub fn new(forest: Arc<Forest>, live: &[usize], layers: Vec<Layer>, store: Store) -> Self {
        const DEAD: usize = usize::MAX;
        let mut columns = vec![DEAD; forest.order.len()];
        live.iter().enumerate().for_each(|(row, &pivot)| columns[pivot] = row);
        let dead = columns.iter_mut().filter(|column| **column == DEAD);
        dead.zip(live.len()..).for_each(|(column, j)| *column = j);
        Self { forest, rank: live.len(), columns, layers, store, survey: OnceLock::new() }
    }

    /// The column of `R` for each column of `A`.
    pub fn positions(&self) -> Result<Vec<usize>> {
        let mut positions = host::filled(0, self.columns.len())?;
        self.forest.order.iter().zip(&self.columns).for_each(|(&col, &j)| positions[col] = j);
        Ok(positions)
    }

    /// Fills `order` with the column of `A` for each column of `R`.
    pub fn permutation(&self, mut order: Vec<usize>) -> Vec<usize> {
        self.forest.order.iter().zip(&self.columns).for_each(|(&col, &j)| order[j] = col);
        order
    }

    /// The columns of `R` that a trapezoid has after its triangle.
    pub(super) fn tail(&self, trapezoid: &Trapezoid) -> impl Iterator<Item = usize> + Clone {
        let node = &self.forest.nodes[trapezoid.node];
        let dead = self.columns[node.pivots.clone()].iter().copied().filter(|&j| j >= self.rank);
        dead.chain(
            self.forest.others[node.others.clone()].iter().map(|&j| self.columns[j as usize]),
        )
    }

    /// Brings each row to the host in turn, and gives `visit` its columns and its elements.
    pub fn each_row<T: Field>(&self, queue: &Queue, visit: RowVisitor<T>) -> Result<()> {
        /// The elements that are fetched together, unless a row has more.
        const RUN: usize = 1 << 17;
        let (mut first_row, mut values) = (0, Vec::new());
        for Layer { place, trapezoids } in &self.layers {
            let mut fetched: Range<usize> = 0..0;
            for trapezoid in trapezoids.iter().filter(|trapezoid| trapezoid.rank > 0) {
                let cols = host::collect(
                    (first_row..first_row + trapezoid.rank).chain(self.tail(trapezoid)),
                )?;
                for i in 0..trapezoid.rank {
                    let start = trapezoid.start + Strip::place(cols.len(), i, i);
                    let len = cols.len() - i;
                    if start + len > fetched.end {
                        fetched = start..place.len.min(start + len.max(RUN));
                        values.clear();
                        host::reserve(&mut values, fetched.len())?;
                        values.resize(fetched.len(), T::ZERO);
                        self.store.read(
                            queue,
                            *place,
                            start,
                            bytemuck::cast_slice_mut(&mut values),
                        )?;
                    }
                    visit(&cols[i..], &values[start - fetched.start..][..len])?;
                }
                first_row += trapezoid.rank;
            }
        }
        Ok(())
    }

    /// Counts the entries and takes the norm, with the scaling of the columns of `A` by these
    /// `exponents` undone. Only the first call brings the rows to the host.
    pub fn survey<T: Field>(&self, queue: &Queue, exponents: &[i32]) -> Result<Survey> {
        if let Some(&survey) = self.survey.get() {
            return Ok(survey);
        }
        let (mut entries, mut sums) = (0, host::filled(0.0, self.columns.len())?);
        self.each_row::<T>(queue, &mut |cols, values| {
            entries += values.iter().filter(|x| **x != T::ZERO).count();
            cols.iter().zip(values).for_each(|(&j, x)| sums[j] += x.modulus().into());
            Ok(())
        })?;
        let live = self.forest.order.iter().zip(&self.columns).filter(|(_, j)| **j < self.rank);
        let norm = live.map(|(&col, &j)| ldexp(sums[j], -exponents[col])).fold(0.0, f64::max);
        Ok(*self.survey.get_or_init(|| Survey { entries, norm }))
    }
}

/// Takes the columns and the elements of a row of `R`. The first column is that of the diagonal.
pub type RowVisitor<'a, T> = &'a mut dyn FnMut(&[usize], &[T]) -> Result<()>;
