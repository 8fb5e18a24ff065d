//! The op that finishes a panel under its factored diagonal tile.

use std::ops::Range;

use super::fronts::{
    Factorization, Fronts, HostFronts, MARK_SOURCE, PANEL, inverse_column, operation_on_fronts,
    subtract_column,
};
use crate::base::{Divisor, Field};

/// Solves with the diagonal tile of a panel for the rows under it, after any interchanges. LDL also
/// leaves those rows of `L D` in the front's `upper`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrontPanel {
    /// The factorizations.
    pub fronts: Fronts,
    /// The tasks, each of which is [`ROWS`](Self::ROWS) rows of a front, counted from under the tile.
    /// `across` is 0 for the front's `lower`, and 1 for the `upper` of LU.
    pub taken: Range<usize>,
    /// The index of the panel in each front.
    pub panel: usize,
}

impl FrontPanel {
    /// The rows of a task.
    pub const ROWS: usize = 64;

    /// Computes one member of the batch.
    ///
    /// # Safety
    /// The conditions of `Operation::reference` hold.
    #[inline(always)]
    pub unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the tables keep to the store, and each task has its rows to itself.
        unsafe {
            let (fronts, start) = (HostFronts::<T>::new(&self.fronts, member), self.panel * PANEL);
            let mut solved = [[T::ZERO; Self::ROWS]; PANEL];
            for task in &fronts.tasks[self.taken.clone()] {
                let node = &fronts.nodes[task.item as usize];
                let width = PANEL.min(node.pivots as usize - start);
                let top = start + width + task.down as usize * Self::ROWS;
                let (rows, first) =
                    (top..(top + Self::ROWS).min(node.size as usize), node.first as usize + start);
                let (diagonal, under, marks) = fronts.pivots(first..first + width);
                let (target, triangle, is_unit) = match (fronts.kind, task.across) {
                    (Factorization::Lu, 0) => (node.lower, node.upper, false),
                    (Factorization::Lu, _) => (node.upper, node.lower, true),
                    (kind, _) => (node.lower, node.lower, kind == Factorization::Ldl),
                };
                let column =
                    |offset, j: usize| fronts.column(offset, node.ld, start + j, rows.clone());
                for j in 0..width {
                    let source = if is_unit { (marks[j] & MARK_SOURCE) as usize } else { j };
                    let mut sum = [T::ZERO; Self::ROWS];
                    sum[..rows.len()].copy_from_slice(column(target, source));
                    let mut factors = [T::ZERO; PANEL];
                    for (k, factor) in factors[..j].iter_mut().enumerate() {
                        let element =
                            fronts.column(triangle, node.ld, start + k, start + j..start + j + 1)
                                [0];
                        *factor = if fronts.kind == Factorization::Lu {
                            element
                        } else {
                            element.conjugate()
                        };
                    }
                    for (part, sum) in sum[..rows.len().next_multiple_of(16)]
                        .as_chunks_mut::<16>()
                        .0
                        .iter_mut()
                        .enumerate()
                    {
                        let mut held = *sum;
                        for (known, &factor) in solved[..j].iter().zip(&factors) {
                            subtract_column(&mut held, factor, &known.as_chunks::<16>().0[part]);
                        }
                        *sum = held;
                    }
                    if !is_unit {
                        let inverse = Divisor::new(diagonal[j]).divide(T::ONE);
                        sum.iter_mut().for_each(|x| *x *= inverse);
                    }
                    solved[j] = sum;
                }
                for j in 0..width {
                    if fronts.kind == Factorization::Ldl {
                        let (on, off, partner) = inverse_column(diagonal, under, j);
                        let terms = solved[j].iter().zip(&solved[partner]);
                        column(target, j)
                            .iter_mut()
                            .zip(terms)
                            .for_each(|(l, (&x, &y))| *l = x * T::from_real(on) + y * off);
                    }
                    let to = if fronts.kind == Factorization::Ldl { node.upper } else { target };
                    column(to, j).copy_from_slice(&solved[j][..rows.len()]);
                }
            }
        }
    }
}

operation_on_fronts!(FrontPanel, "front_panel", |op| [op.taken.len(), PANEL], [], None);
