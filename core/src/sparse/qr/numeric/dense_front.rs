//! The largest fronts, which go to the dense QR factorization instead of being tiled.

use std::ops::Range;

use super::assembly::{ActiveFront, Arrangement};
use super::job::Job;
use crate::base::{Field, Layout, Result};
use crate::routines::elementwise::driver::copy;
use crate::routines::qr::driver::geqrf_staircase;
use crate::runtime::AnyMut;
use crate::sparse::multifrontal::{Block, Kept};
use crate::sparse::qr::reflectors::{Panel, WaveReflectors, apply_panel};

/// The number of reflectors that are kept, or applied, together.
const PANEL: usize = 512;

/// A front that has been factored, in geqrf's storage.
pub(super) struct DenseFront {
    /// Where the front lies among the elements of its wave.
    layout: Layout,
    tau: Block,
    panels: Vec<PanelExtent>,
}

/// The extent of a panel of reflectors.
#[derive(Clone)]
struct PanelExtent {
    /// The panel's columns in the front.
    cols: Range<usize>,
    /// The rows of the wave that its reflectors reach.
    rows: Range<usize>,
}

impl Job<'_> {
    /// Factors the front at `index` of a wave. Returns none if one of its pivots turns out dead.
    pub(super) fn factor_dense_front(
        &mut self,
        arrangement: &mut Arrangement,
        index: usize,
        elements: &mut Block,
    ) -> Result<Option<DenseFront>> {
        let ActiveFront { node, rows, finished, .. } = &mut arrangement.fronts[index];
        let (node, lefts) = (&self.forest.nodes[*node], &mut arrangement.lefts[rows.clone()]);
        let (m, n) = (rows.len(), node.cols());
        let (k, tested) = (m.min(n), m.min(node.pivots.len()));
        let layout = Layout::strided(m, n, Layout::padded_leading_dimension(n) as isize, 1)
            .with_offset(arrangement.origins[rows.start] as usize);
        let (mut a, mut tau) = (elements.view_mut(layout), self.budget.scratch(k)?);
        // The rows that the staircase has in its first columns.
        let reach =
            |cols: usize| lefts.partition_point(|&left| (left as usize) < cols).max(cols.min(m));
        self.admit_dense_scratch(m + n)?;
        geqrf_staircase(self.queue, a.rb_mut(), tau.column.view_mut(), &reach)?;
        let pivots = a.rb().leading(tested, tested).diagonal();
        let has_dead = with_field!(self.precision, T => {
            let pivots = pivots.typed::<T>().to_column_major(self.queue)?;
            pivots.iter().any(|x| Into::<f64>::into(x.abs1()) <= self.scaling.tolerance)
        }, _ => unreachable!("a sparse matrix has the elements of a field"));
        if has_dead {
            return Ok(None);
        }
        let panel = |first: usize| {
            let end = k.min(first + PANEL);
            PanelExtent { cols: first..end, rows: rows.start + first..rows.start + reach(end) }
        };
        let panels = (0..k).step_by(PANEL).map(panel).collect();
        (0..).zip(lefts).for_each(|(i, left)| *left = i.max(*left));
        *finished = (rows.start as u32..).take(k).collect();
        Ok(Some(DenseFront { layout, tau, panels }))
    }

    /// Leaves space in the budget for the scratch of the dense routines, on a matrix whose rows and
    /// columns number `lines` together.
    fn admit_dense_scratch(&mut self, lines: usize) -> Result<()> {
        self.budget.admit(lines * lines.min(2 * PANEL) * self.precision.bytes())
    }

    /// Applies a front's reflectors to its wave's rows of the right-hand sides, or keeps them and
    /// adds them to `made`.
    pub(super) fn use_dense_reflectors(
        &mut self,
        front: &DenseFront,
        elements: &Block,
        mut sides: Option<AnyMut>,
        made: &mut WaveReflectors,
    ) -> Result<()> {
        for PanelExtent { cols, rows } in front.panels.iter().cloned() {
            let v = elements
                .view(front.layout)
                .block(cols.start..cols.start + rows.len(), cols.clone())?;
            let tau = front.tau.view(Layout::column_major(cols.len(), 1).with_offset(cols.start));
            if let Some(b) = &mut sides {
                let count = b.cols();
                self.admit_dense_scratch(rows.len() + count)?;
                apply_panel(self.queue, true, v, tau, b.rb_mut().block(rows.clone(), 0..count)?)?;
            }
            if self.keeps_q {
                let (place, kept) = self.budget.push(Kept::Q, (rows.len() + 1) * cols.len())?;
                let (kept_v, kept_tau) = kept
                    .reshaped(Layout::row_major(rows.len() + 1, cols.len()))
                    .split_rows(rows.len())?;
                copy(self.queue, v, kept_v)?;
                copy(self.queue, tau, kept_tau.transpose())?;
                made.panels.push(Panel { rows, cols: cols.len(), place });
            }
        }
        Ok(())
    }
}
