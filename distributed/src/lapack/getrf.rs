//! LU with partial pivoting.
//!
//! A panel is gathered on the rank of its diagonal block and factored there. That takes two messages for each other rank,
//! where choosing each pivot together would take some for every column.

use std::cell::RefCell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use tessal_core::blas::{Side, copy};
use tessal_core::internal::require;
use tessal_core::lapack::{self, Pivots, Transpose};
use tessal_core::{Field, Queue, Result, Uplo};

use super::failures::Failures;
use super::interchanges::Interchanges;
use crate::axis::Axis;
use crate::blas::{Column, trsm};
use crate::rank::Rank;
use crate::slot::Slot;
use crate::sweep::{Row, Steps, sweep};
use crate::{MatMut, MatRef};

/// Overwrites an `m × n` matrix with `L` and `U`, where `P A = L U`. Step `i` exchanges row `i` with `pivots[i]`, counted from 0,
/// and there are `min(m, n)` steps.
///
/// The error for a pivot that is exactly zero names the first, and the factors are then complete.
#[doc(alias("psgetrf", "pdgetrf", "pcgetrf", "pzgetrf"))]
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
        let room = |height| {
            Slot::new(grid.queue(), if rows.group.size > 1 { height } else { 0 }, cols.width())
        };
        let slots = RefCell::new([room(rows.len)?, room(rows.most_held())?]);
        let steps =
            Lu { rows, cols, pivots: RefCell::new(pivots), slots, failures: Failures::default() };
        sweep(a, &steps)?;
        steps.failures.check(grid)
    })
}

/// Overwrites `B` with the solution `X`, from the factors and pivots that [`getrf`] gave for a square matrix.
#[doc(alias("psgetrs", "pdgetrs", "pcgetrs", "pzgetrs"))]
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
            require!(
                pivots.len() == order,
                "pivots",
                "there are {}, but must be {order}",
                pivots.len()
            );
            for (step, pivot) in pivots.iter().enumerate() {
                require!(
                    (step..order).contains(pivot),
                    "pivots",
                    "entry {step} is {pivot}, which is not within {step}..{order}"
                );
            }
            if transpose == Transpose::No {
                interchange(pivots, b.rb_mut(), false)?;
                solve_factors(transpose, lu, b)
            } else {
                solve_factors(transpose, lu, b.rb_mut())?;
                interchange(pivots, b, true)
            }
        },
    )
}

/// Solves `A X = B`: [`getrf`] on the square `a`, and then [`getrs`] on `b`.
#[doc(alias("psgesv", "pdgesv", "pcgesv", "pzgesv"))]
pub fn gesv<T: Field>(mut a: MatMut<T>, pivots: &mut [usize], b: MatMut<T>) -> Result<()> {
    b.grid.call("gesv", || {
        b.check("b", [a.check_square("a")?, b.cols()], &a)?;
        getrf(a.rb_mut(), pivots)?;
        getrs(Transpose::No, a.rb(), pivots, b)
    })
}

/// Solves with the product `L U`, leaving the interchanges out.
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

/// `B = P B`, or `B = Pᵀ B` if `backward`.
fn interchange<T: Field>(pivots: &[usize], mut b: MatMut<T>, backward: bool) -> Result<()> {
    let (grid, rows) = (b.grid, b.rows);
    let room = || Slot::new(grid.queue(), rows.width(), b.cols.held());
    let mut room = Row { ready: room()?, spare: room()? };
    grid.communicate(|rank| {
        (0..rows.blocks()).try_for_each(|step| {
            let span = rows.span(if backward { rows.blocks() - 1 - step } else { step });
            let (own, b) =
                (Interchanges::new(rank, rows, span.start, &pivots[span]), b.local.rb_mut());
            if backward { own.undo(rank, b, &mut room) } else { own.apply(rank, b, &mut room) }
        })
    })
}

struct Lu<'a, T> {
    rows: Axis,
    /// Those that have pivots.
    cols: Axis,
    pivots: RefCell<&'a mut [usize]>,
    /// For a whole panel, and for one rank's part of it.
    slots: RefCell<[Slot<T>; 2]>,
    failures: Failures,
}

impl<T: Field> Lu<'_, T> {
    /// Factors the panel from row `first` down, of which each rank in a column of the grid has its part.
    fn factor(
        &self,
        rank: Rank,
        first: usize,
        own: &mut Slot<T>,
        pivots: &mut [usize],
    ) -> Result<()> {
        let (group, root, width) = (self.rows.group, self.rows.owner(first), own.cols());
        if group.place() != root {
            rank.send(group.rank_at(root), own)?;
            return rank.receive(group.rank_at(root), own);
        }
        // The parts lie under each other, with this rank's on top.
        let parts =
            group.places_from(root).map(|place| self.rows.at(place)).scan(0, |next, axis| {
                let start = std::mem::replace(next, *next + axis.from(first).len());
                Some((axis, start..*next))
            });
        let (parts, [stack, message]) = (Vec::from_iter(parts), &mut *self.slots.borrow_mut());
        let mut factor = |queue: &Queue, whole: &mut Slot<T>| {
            let mut found = Pivots::new(queue, width, 1)?;
            self.failures.record(queue, first, |status| {
                lapack::getrf(queue, whole.view_mut(), &mut found, status)
            })?;
            for (pivot, row) in pivots.iter_mut().zip(found.to_vec(queue)?) {
                let (axis, part) = &parts[parts.partition_point(|(_, part)| part.end <= row)];
                *pivot = axis.global(axis.before(first) + row - part.start);
            }
            Ok(())
        };
        if group.size == 1 {
            rank.work(|queue| factor(queue, own));
            return Ok(());
        }
        stack.resize(self.rows.len - first, width);
        for (axis, part) in &parts {
            let slot =
                if axis.group == group { &mut *own } else { message.resize(part.len(), width) };
            if axis.group != group {
                rank.receive(axis.group.rank, slot)?;
            }
            rank.work(|queue| {
                copy(queue, slot.view(), stack.view_mut().block(part.clone(), 0..width)?)
            });
        }
        rank.work(|queue| factor(queue, stack));
        for (axis, part) in &parts[1..] {
            rank.send(
                axis.group.rank,
                message.load(rank, stack.view().block(part.clone(), 0..width)?),
            )?;
        }
        own.load(rank, stack.view().split_rows(own.rows())?.0);
        Ok(())
    }
}

impl<T: Field> Steps<T> for Lu<'_, T> {
    type Panel = (Column<T>, Interchanges);

    fn count(&self) -> usize {
        self.cols.blocks()
    }

    fn height(&self) -> usize {
        self.cols.width()
    }

    fn source(&self, step: usize) -> Range<usize> {
        self.cols.span(step)
    }

    fn new_panel(&self, queue: &Queue) -> Result<Self::Panel> {
        Ok((
            Column::new(queue, self.rows, self.height(), Uplo::Lower, true)?,
            Interchanges::default(),
        ))
    }

    fn make_panel(
        &self,
        rank: Rank,
        step: usize,
        source: tessal_core::MatMut<T>,
        (l, swaps): &mut Self::Panel,
    ) -> Result<()> {
        let (&Self { rows, cols, .. }, span) = (self, self.source(step));
        let (source, is_own) =
            (source.split_rows(rows.before(span.start))?.1, cols.owns(span.start));
        let pivots = &mut self.pivots.borrow_mut()[span.clone()];
        // These stand if the device fails.
        pivots.iter_mut().zip(span.clone()).for_each(|(pivot, step)| *pivot = step);
        l.slot.resize(source.rows(), span.len());
        if is_own {
            self.factor(rank, span.start, l.slot.load(rank, source.rb()), pivots)?;
            rank.share(rows.group, rows.owner(span.start), pivots)?;
        }
        rank.share(cols.group, cols.owner(span.start), pivots)?;
        rank.broadcast(cols.group, cols.owner(span.start), &mut l.slot)?;
        (*swaps, l.span) = (Interchanges::new(rank, rows, span.start, pivots), span);
        if is_own {
            rank.work(|queue| copy(queue, l.slot.view(), source));
        }
        Ok(())
    }

    /// `U12 = L11⁻¹ P A12`.
    fn prepare(
        &self,
        rank: Rank,
        (l, swaps): &Self::Panel,
        mut c: tessal_core::MatMut<T>,
        row: &mut Row<T>,
    ) -> Result<()> {
        swaps.apply(rank, c.rb_mut(), row)?;
        l.prepare(rank, true, c, &mut row.ready)
    }

    /// `A22 -= L21 U12`.
    fn update(
        &self,
        queue: &Queue,
        (l, _): &Self::Panel,
        row: tessal_core::MatRef<T>,
        c: tessal_core::MatMut<T>,
        _: usize,
    ) -> Result<()> {
        l.update(queue, true, row, c)
    }

    fn revisit(
        &self,
        rank: Rank,
        (_, swaps): &Self::Panel,
        c: tessal_core::MatMut<T>,
        room: &mut Row<T>,
    ) -> Result<()> {
        swaps.apply(rank, c, room)
    }
}
