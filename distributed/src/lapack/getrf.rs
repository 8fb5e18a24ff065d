//! LU with partial pivoting, as in ScaLAPACK's `pdgetrf`.
//!
//! A panel is gathered on the rank of its diagonal block and factored there. That takes two
//! messages for each other rank, where choosing each pivot together, as `pdgetf2` does, would take
//! some for every column.

use std::cell::RefCell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use tessal_core::blas::{Side, copy};
use tessal_core::lapack::{self, Pivots, Transpose};
use tessal_core::require;
use tessal_core::{Field, Queue, Result, Uplo};

use super::failures::Failures;
use super::interchanges::Interchanges;
use crate::axis::Axis;
use crate::blas::{BlockColumn, TriangularOp, trsm};
use crate::endpoint::Endpoint;
use crate::look_ahead::{BlockAlgorithm, BlockRow, run_with_look_ahead};
use crate::message_buffer::MessageBuffer;
use crate::{MatMut, MatRef};

/// Overwrites an `m × n` matrix with `L` and `U`, where `P A = L U`. Step `i` exchanges row `i` with `pivots[i]`, counted from 0,
/// and there are `min(m, n)` steps.
///
/// The error for a pivot that is exactly zero names the first, and the factors are then complete.
#[doc(alias("psgetrf", "pdgetrf", "pcgetrf", "pzgetrf"))]
#[inline(never)]
pub fn getrf<T: Field>(a: MatMut<T>, pivots: &mut [usize]) -> Result<()> {
    let grid = a.grid;
    grid.call(&format!("getrf({a:?})"), || {
        let (rows, cols) = (a.rows, a.cols.leading(a.rows().min(a.cols())));
        require!(
            pivots.len() == cols.len,
            "pivots",
            "there are {}, but must be {}",
            pivots.len(),
            cols.len
        );
        let new_buffer = |height| {
            MessageBuffer::new(
                grid.queue(),
                if rows.group.size > 1 { height } else { 0 },
                cols.width(),
            )
        };
        let buffers = RefCell::new([new_buffer(rows.len)?, new_buffer(rows.max_local_len())?]);
        let steps =
            Lu { rows, cols, pivots: RefCell::new(pivots), buffers, failures: Failures::default() };
        run_with_look_ahead(a, &steps)?;
        steps.failures.check(grid)
    })
}

/// Overwrites `B` with the solution `X`, from the factors and pivots that [`getrf`] gave for a square matrix.
#[doc(alias("psgetrs", "pdgetrs", "pcgetrs", "pzgetrs"))]
#[inline(never)]
pub fn getrs<T: Field>(
    transpose: Transpose,
    lu: MatRef<T>,
    pivots: &[usize],
    mut b: MatMut<T>,
) -> Result<()> {
    let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(pivots);
    let grid = b.grid;
    grid.call(
        &format!("getrs({transpose:?}; {lu:?}; pivots with the digest {digest:x}; {b:?})"),
        || {
            let order = lu.check_square("lu")?;
            b.check("b", [order, b.cols()], &lu)?;
            check_pivots(pivots, order)?;
            if transpose == Transpose::No {
                interchange(pivots, b.rb_mut(), transpose)?;
                solve_factors(transpose, lu, b)
            } else {
                solve_factors(transpose, lu, b.rb_mut())?;
                interchange(pivots, b, transpose)
            }
        },
    )
}

/// Checks that there are `order` pivots, and that none lies above its step or outside the matrix.
fn check_pivots(pivots: &[usize], order: usize) -> Result<()> {
    require!(pivots.len() == order, "pivots", "there are {}, but must be {order}", pivots.len());
    for (step, pivot) in pivots.iter().enumerate() {
        require!(
            (step..order).contains(pivot),
            "pivots",
            "entry {step} is {pivot}, which is not within {step}..{order}"
        );
    }
    Ok(())
}

/// Solves `A X = B`: [`getrf`] on the square `a`, and then [`getrs`] on `b`.
#[doc(alias("psgesv", "pdgesv", "pcgesv", "pzgesv"))]
#[inline(never)]
pub fn gesv<T: Field>(mut a: MatMut<T>, pivots: &mut [usize], b: MatMut<T>) -> Result<()> {
    b.grid.call("gesv", || {
        b.check("b", [a.check_square("a")?, b.cols()], &a)?;
        getrf(a.rb_mut(), pivots)?;
        getrs(Transpose::No, a.rb(), pivots, b)
    })
}

/// Solves with the product `L U` or its transpose, by two `pdtrsm`s, and leaves the row
/// interchanges out.
pub fn solve_factors<T: Field>(
    transpose: Transpose,
    lu: MatRef<T>,
    mut b: MatMut<T>,
) -> Result<()> {
    let (l, u) = (lu.lower().unit(), lu.upper());
    let [first, second] = match transpose {
        Transpose::No => [l, u],
        Transpose::Yes => [u.transpose(), l.transpose()],
        Transpose::Adjoint => [u.adjoint(), l.adjoint()],
    };
    trsm(Side::Left, T::ONE, first, b.rb_mut())?;
    trsm(Side::Left, T::ONE, second, b)
}

/// Computes `B = P B`, or `B = Pᵀ B` for either kind of transpose (`pdlapiv`).
fn interchange<T: Field>(pivots: &[usize], mut b: MatMut<T>, transpose: Transpose) -> Result<()> {
    let (grid, rows, is_inverse) = (b.grid, b.rows, transpose != Transpose::No);
    let new_buffer = || MessageBuffer::new(grid.queue(), rows.width(), b.cols.local_len());
    let mut scratch = BlockRow { ready: new_buffer()?, spare: new_buffer()? };
    grid.communicate(|endpoint| {
        (0..rows.blocks()).try_for_each(|step| {
            let span = rows.block_range(if is_inverse { rows.blocks() - 1 - step } else { step });
            let (swaps, b) =
                (Interchanges::new(endpoint, rows, span.start, &pivots[span]), b.local.rb_mut());
            if is_inverse {
                swaps.undo(endpoint, b, &mut scratch)
            } else {
                swaps.apply(endpoint, b, &mut scratch)
            }
        })
    })
}

/// Lays out a gathered panel: each rank's axis, with the rows of the stack that its rows from `first`
/// on take. The rank that holds row `first` is on top.
fn stacked_parts(rows: Axis, first: usize) -> Vec<(Axis, Range<usize>)> {
    let axes = rows.group.places_from(rows.owner(first)).map(|place| rows.at(place));
    let parts = axes.scan(0, |next, axis| {
        let start = std::mem::replace(next, *next + axis.local_from(first).len());
        Some((axis, start..*next))
    });
    parts.collect()
}

/// Translates the pivot rows that were `found` in a stack of `parts` to global rows.
fn unstack_pivots(
    parts: &[(Axis, Range<usize>)],
    first: usize,
    found: &[usize],
    pivots: &mut [usize],
) {
    for (pivot, &row) in pivots.iter_mut().zip(found) {
        let (axis, part) = &parts[parts.partition_point(|(_, part)| part.end <= row)];
        *pivot = axis.global(axis.count_before(first) + row - part.start);
    }
}

/// The steps of `P A = L U`.
struct Lu<'a, T> {
    rows: Axis,
    /// The first `min(m, n)` columns, which have pivots.
    cols: Axis,
    pivots: RefCell<&'a mut [usize]>,
    /// Buffers for a whole gathered panel, and for one rank's part of it.
    buffers: RefCell<[MessageBuffer<T>; 2]>,
    failures: Failures,
}

impl<T: Field> Lu<'_, T> {
    /// Factors the panel from row `first` down, of which each rank in one column of the grid passes
    /// its part. Only the rank that holds row `first` gets the `pivots`.
    fn factor(
        &self,
        endpoint: Endpoint,
        first: usize,
        local_panel: &mut MessageBuffer<T>,
        pivots: &mut [usize],
    ) -> Result<()> {
        let (group, root, width) = (self.rows.group, self.rows.owner(first), local_panel.cols());
        if group.place() != root {
            endpoint.send(group.rank_at(root), local_panel)?;
            return endpoint.receive(group.rank_at(root), local_panel);
        }
        let parts = stacked_parts(self.rows, first);
        let [stack, message] = &mut *self.buffers.borrow_mut();
        let mut factor = |queue: &Queue, whole: &mut MessageBuffer<T>| {
            let mut found = Pivots::new(queue, width, 1)?;
            self.failures.record(queue, first, |status| {
                lapack::getrf(queue, whole.view_mut(), &mut found, status)
            })?;
            unstack_pivots(&parts, first, &found.to_vec(queue)?, pivots);
            Ok(())
        };
        if group.size == 1 {
            endpoint.compute(|queue| factor(queue, local_panel));
            return Ok(());
        }
        stack.resize(self.rows.len - first, width);
        for (axis, part) in &parts {
            let buffer = if axis.group == group {
                &mut *local_panel
            } else {
                message.resize(part.len(), width)
            };
            if axis.group != group {
                endpoint.receive(axis.group.rank, buffer)?;
            }
            endpoint.compute(|queue| {
                copy(queue, buffer.view(), stack.view_mut().block(part.clone(), 0..width)?)
            });
        }
        endpoint.compute(|queue| factor(queue, stack));
        for (axis, part) in &parts[1..] {
            endpoint.send(
                axis.group.rank,
                message.load(endpoint, stack.view().block(part.clone(), 0..width)?),
            )?;
        }
        local_panel.load(endpoint, stack.view().split_rows(local_panel.rows())?.0);
        Ok(())
    }
}

impl<T: Field> BlockAlgorithm<T> for Lu<'_, T> {
    type Panel = (BlockColumn<T>, Interchanges);

    fn step_count(&self) -> usize {
        self.cols.blocks()
    }

    fn block_row_height(&self) -> usize {
        self.cols.width()
    }

    fn panel_source(&self, step: usize) -> Range<usize> {
        self.cols.block_range(step)
    }

    fn new_panel(&self, queue: &Queue) -> Result<Self::Panel> {
        Ok((
            BlockColumn::new(queue, self.rows, self.block_row_height(), Uplo::Lower, true)?,
            Interchanges::default(),
        ))
    }

    /// Factors `P [A11; A21] = [L11; L21] U11` (`pdgetf2`), and broadcasts the factors and the
    /// pivots along the rows of the grid.
    fn make_panel(
        &self,
        endpoint: Endpoint,
        step: usize,
        source: tessal_core::MatMut<T>,
        (l, swaps): &mut Self::Panel,
    ) -> Result<()> {
        let (&Self { rows, cols, .. }, span) = (self, self.panel_source(step));
        let (source, is_owner) =
            (source.split_rows(rows.count_before(span.start))?.1, cols.owns(span.start));
        let pivots = &mut self.pivots.borrow_mut()[span.clone()];
        // If the device fails, these pivots remain, and are legal for the steps that follow.
        pivots.iter_mut().zip(span.clone()).for_each(|(pivot, step)| *pivot = step);
        l.buffer.resize(source.rows(), span.len());
        if is_owner {
            self.factor(endpoint, span.start, l.buffer.load(endpoint, source.rb()), pivots)?;
            endpoint.broadcast_host(rows.group, rows.owner(span.start), pivots)?;
        }
        endpoint.broadcast_host(cols.group, cols.owner(span.start), pivots)?;
        endpoint.broadcast(cols.group, cols.owner(span.start), &mut l.buffer)?;
        (*swaps, l.span) = (Interchanges::new(endpoint, rows, span.start, pivots), span);
        if is_owner {
            endpoint.compute(|queue| copy(queue, l.buffer.view(), source));
        }
        Ok(())
    }

    /// `U12 = L11⁻¹ P A12` (`pdlaswp`, `pdtrsm`).
    fn prepare(
        &self,
        endpoint: Endpoint,
        (l, swaps): &Self::Panel,
        mut c: tessal_core::MatMut<T>,
        row: &mut BlockRow<T>,
    ) -> Result<()> {
        swaps.apply(endpoint, c.rb_mut(), row)?;
        l.prepare(endpoint, TriangularOp::Solve, c, &mut row.ready)
    }

    /// `A22 -= L21 U12` (`pdgemm`).
    fn update(
        &self,
        queue: &Queue,
        (l, _): &Self::Panel,
        row: tessal_core::MatRef<T>,
        c: tessal_core::MatMut<T>,
        _: usize,
    ) -> Result<()> {
        l.update(queue, TriangularOp::Solve, row, c)
    }

    /// Applies the step's interchanges to the columns of `L` before the panel (`pdlaswp`).
    fn update_finished(
        &self,
        endpoint: Endpoint,
        (_, swaps): &Self::Panel,
        c: tessal_core::MatMut<T>,
        scratch: &mut BlockRow<T>,
    ) -> Result<()> {
        swaps.apply(endpoint, c, scratch)
    }
}
