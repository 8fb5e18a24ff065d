//! The largest fronts, which go to the dense factorization whole.

use std::ops::Range;

use super::Job;
use super::assembly::{Active, Arrangement};
use super::room::Kept;
use crate::blas::copy;
use crate::lapack::{geqrf_staircase, padded};
use crate::sparse::reflectors::{Panel, Record, multiply};
use crate::sparse::store::Opened;
use crate::{Field, Layout, MatMut, Result};

/// The reflectors that are kept, or applied, together.
const PANEL: usize = 512;

/// A front that has been factored in LAPACK's storage.
pub struct Whole {
    /// Where it lies among the elements of its wave.
    layout: Layout,
    tau: Opened,
    /// Each panel's columns, and its rows in the wave.
    panels: Vec<[Range<usize>; 2]>,
}

impl<T: Field> Job<'_, T> {
    /// Factors a front, unless one of its pivots turns out dead.
    pub(super) fn factor_whole(
        &mut self,
        all: &mut Arrangement,
        index: usize,
        elements: &Opened,
    ) -> Result<Option<Whole>> {
        let Active { node, rows, finished, .. } = &mut all.fronts[index];
        let (node, lefts) = (&self.forest.nodes[*node], &mut all.lefts[rows.clone()]);
        let (m, n) = (rows.len(), node.cols());
        let (k, tested) = (m.min(n), m.min(node.pivots.len()));
        let layout = Layout::strided(m, n, padded(n) as isize, 1)
            .with_offset(all.origins[rows.start] as usize);
        let (mut a, tau) = (elements.view::<T>(layout), self.room.scratch(k)?);
        let reach =
            |cols: usize| lefts.partition_point(|&left| (left as usize) < cols).max(cols.min(m));
        self.admit_panels(m + n)?;
        geqrf_staircase(self.queue, a.rb_mut(), tau.view(Layout::column_major(k, 1)), &reach)?;
        let diagonal = a.leading(tested, tested).diagonal().to_column_major(self.queue)?;
        if diagonal.iter().any(|x| x.abs1().into() <= self.scaling.tolerance) {
            return Ok(None);
        }
        let panel = |first: usize| {
            [
                first..k.min(first + PANEL),
                rows.start + first..rows.start + reach(k.min(first + PANEL)),
            ]
        };
        let panels = (0..k).step_by(PANEL).map(panel).collect();
        (0..).zip(lefts).for_each(|(i, left)| *left = i.max(*left));
        *finished = (rows.start as u32..).take(k).collect();
        Ok(Some(Whole { layout, tau, panels }))
    }

    /// Leaves room for the scratch of the dense routines on so many rows and columns.
    fn admit_panels(&mut self, lines: usize) -> Result<()> {
        self.room.admit(lines * lines.min(2 * PANEL) * size_of::<T>())
    }

    /// Keeps a front's reflectors, or applies them to its wave's rows of the right-hand sides.
    pub(super) fn use_whole(
        &mut self,
        whole: &Whole,
        elements: &Opened,
        mut sides: Option<MatMut<T>>,
        record: &mut Record,
    ) -> Result<()> {
        for [cols, rows] in whole.panels.iter().cloned() {
            let v = elements
                .view::<T>(whole.layout)
                .block(cols.start..cols.start + rows.len(), cols.clone())?;
            let tau =
                whole.tau.view::<T>(Layout::column_major(cols.len(), 1).with_offset(cols.start));
            if let Some(b) = &mut sides {
                let count = b.cols();
                self.admit_panels(rows.len() + count)?;
                multiply(
                    self.queue,
                    true,
                    [v.rb(), tau.rb()],
                    b.rb_mut().block(rows.clone(), 0..count)?,
                )?;
            }
            if self.keeps_q {
                let (place, opened) = self.room.push(Kept::Q, (rows.len() + 1) * cols.len())?;
                let (to_v, to_tau) = opened
                    .view(Layout::row_major(rows.len() + 1, cols.len()))
                    .split_rows(rows.len())?;
                copy(self.queue, v.rb(), to_v)?;
                copy(self.queue, tau.rb(), to_tau.transpose())?;
                record.panels.push(Panel { rows, cols: cols.len(), place });
            }
        }
        Ok(())
    }
}
