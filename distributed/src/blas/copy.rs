//! Moving a matrix from one layout to another.

use tessal_core::{Field, Result, blas};

use crate::runs::Runs;
use crate::slot::Slot;
use crate::stairs::stairs;
use crate::{Grid, MatMut, MatRef, Matrix, TriRef};

/// The elements in a message, unless one column has more.
const PIECE: usize = 1 << 22;

/// `to = from`, both `m × n`. Their block sizes may differ, and either may be transposed.
#[doc(alias("pdgemr2d", "pdtran", "pdlacpy", "redistribute"))]
pub fn copy<T: Field>(from: MatRef<T>, mut to: MatMut<T>) -> Result<()> {
    let (grid, [m, n]) = (to.grid, [from.rows(), from.cols()]);
    grid.call(&format!("copy({from:?}; {to:?})"), || {
        to.check_size("to", [m, n], from.grid)?;
        if from.axes() == to.axes() {
            return blas::copy(grid.queue(), from.local, to.local);
        }
        let height = from.rows.most_held().min(to.rows.most_held());
        let window = (PIECE / height.max(1)).min(n).max(1);
        let width = window.min(from.cols.most_held()).min(to.cols.most_held());
        let (mut out, mut into) =
            (Slot::new(grid.queue(), height, width)?, Slot::new(grid.queue(), height, width)?);
        let (own, ranks) = (grid.rank(), grid.world().size);
        grid.communicate(|rank| {
            for shift in 0..ranks {
                let (receiver, sender) = ((own + shift) % ranks, (own + ranks - shift) % ranks);
                let sent_rows = Runs::common(from.rows, to.rows.of_rank(receiver), 0..m);
                let received_rows = Runs::common(from.rows.of_rank(sender), to.rows, 0..m);
                for cols in (0..n).step_by(window).map(|first| first..n.min(first + window)) {
                    let sent_cols =
                        Runs::common(from.cols, to.cols.of_rank(receiver), cols.clone());
                    let received_cols =
                        Runs::common(from.cols.of_rank(sender), to.cols, cols.clone());
                    let source = from.local.split_cols(from.cols.before(cols.start))?.1;
                    let target = to.local.rb_mut().split_cols(to.cols.before(cols.start))?.1;
                    if shift == 0 {
                        rank.work(|queue| {
                            copy_runs(queue, [&sent_rows, &sent_cols], source, target)
                        });
                        continue;
                    }
                    out.resize(sent_rows.len(), sent_cols.len());
                    into.resize(received_rows.len(), received_cols.len());
                    let [[rows, _], [cols, _]] =
                        [&sent_rows, &sent_cols].map(Runs::through_message);
                    rank.work(|queue| copy_runs(queue, [&rows, &cols], source, out.view_mut()));
                    rank.exchange(
                        Some((receiver, out.data(rank))),
                        Some((sender, into.data(rank))),
                    )?;
                    let [[_, rows], [_, cols]] =
                        [&received_rows, &received_cols].map(Runs::through_message);
                    rank.work(|queue| copy_runs(queue, [&rows, &cols], into.view(), target));
                }
            }
            Ok(())
        })
    })
}

fn copy_runs<T: Field>(
    queue: &tessal_core::Queue,
    [rows, cols]: [&Runs; 2],
    from: tessal_core::MatRef<T>,
    mut to: tessal_core::MatMut<T>,
) -> Result<()> {
    cols.0.iter().try_for_each(|run| {
        let to = to.rb_mut().split_cols(run.to)?.1.split_cols(run.len)?.0;
        rows.copy(queue, from.split_cols(run.from)?.1.split_cols(run.len)?.0, to)
    })
}

/// The Hermitian matrix that a triangle stands for, in the same layout.
pub fn hermitian<'a, T: Field>(grid: &'a Grid, a: TriRef<T>) -> Result<Matrix<'a, T>> {
    let axes = a.view.axes();
    let mut full = Matrix::unwritten(grid, axes)?;
    copy(a.view.adjoint(), full.view_mut())?;
    for stair in stairs(axes, a.uplo) {
        let from = a.view.local.block(stair.rows.clone(), stair.cols.clone())?;
        let from = if stair.is_triangle { a.of(from).hermitian() } else { from.into() };
        blas::copy(grid.queue(), from, full.view_mut().local.block(stair.rows, stair.cols)?)?;
    }
    Ok(full)
}
