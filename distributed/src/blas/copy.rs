//! Redistribution: copying a matrix from one layout to another.

use tessal_core::{Field, Result, blas};

use crate::axis::Axis;
use crate::message_buffer::MessageBuffer;
use crate::runs::Runs;
use crate::triangle_blocks::triangle_blocks;
use crate::{Grid, MatMut, MatRef, Matrix, TriRef};

/// The most elements in a message, unless one column has more.
const MESSAGE_ELEMENTS: usize = 1 << 22;

/// Copies `from` to `to`, both `m × n`. Their block sizes may differ, and either may be transposed.
/// It serves as ScaLAPACK's `pdgemr2d`, `pdtran` and `pdlacpy`.
#[doc(alias("pdgemr2d", "pdtran", "pdlacpy", "redistribute"))]
#[inline(never)]
pub fn copy<T: Field>(from: MatRef<T>, mut to: MatMut<T>) -> Result<()> {
    let (grid, [m, n]) = (to.grid, [from.rows(), from.cols()]);
    grid.call(&format!("copy({from:?}; {to:?})"), || {
        to.check_size("to", [m, n], from.grid)?;
        if from.axes() == to.axes() {
            return blas::copy(grid.queue(), from.local, to.local);
        }
        let height = from.rows.max_local_len().min(to.rows.max_local_len());
        let window = (MESSAGE_ELEMENTS / height.max(1)).min(n).max(1);
        let width = window.min(from.cols.max_local_len()).min(to.cols.max_local_len());
        let (mut outgoing, mut incoming) = (
            MessageBuffer::new(grid.queue(), height, width)?,
            MessageBuffer::new(grid.queue(), height, width)?,
        );
        grid.communicate(|endpoint| {
            for exchange in schedule(grid, from.axes(), to.axes(), window) {
                let Exchange { receiver, sender, first_col, sent, received } = exchange;
                let source = from.local.split_cols(from.cols.count_before(first_col))?.1;
                let target = to.local.rb_mut().split_cols(to.cols.count_before(first_col))?.1;
                if receiver == grid.rank() {
                    endpoint.compute(|queue| copy_runs(queue, &sent, source, target));
                    continue;
                }
                outgoing.resize(sent.rows.len(), sent.cols.len());
                incoming.resize(received.rows.len(), received.cols.len());
                let ([pack, _], [_, unpack]) = (sent.through_message(), received.through_message());
                endpoint.compute(|queue| copy_runs(queue, &pack, source, outgoing.view_mut()));
                endpoint.exchange(
                    Some((receiver, outgoing.data(endpoint))),
                    Some((sender, incoming.data(endpoint))),
                )?;
                endpoint.compute(|queue| copy_runs(queue, &unpack, incoming.view(), target));
            }
            Ok(())
        })
    })
}

/// The elements that go from one rank to another: those in both the row and the column runs.
struct Submatrix {
    rows: Runs,
    cols: Runs,
}

impl Submatrix {
    /// Splits the copy in two: into a message with no gaps, and out of it.
    fn through_message(&self) -> [Self; 2] {
        let [pack_rows, unpack_rows] = self.rows.through_message();
        let [pack_cols, unpack_cols] = self.cols.through_message();
        [Self { rows: pack_rows, cols: pack_cols }, Self { rows: unpack_rows, cols: unpack_cols }]
    }
}

/// What this rank sends and receives of the window of columns that starts at `first_col`.
struct Exchange {
    receiver: usize,
    sender: usize,
    first_col: usize,
    sent: Submatrix,
    received: Submatrix,
}

/// Yields this rank's exchanges, `window` columns at a time. In round `shift` it sends to the rank
/// that far ahead, and receives from the rank that far behind. Round 0 is a local copy.
fn schedule(
    grid: &Grid,
    [from_rows, from_cols]: [Axis; 2],
    [to_rows, to_cols]: [Axis; 2],
    window: usize,
) -> impl Iterator<Item = Exchange> {
    let (this_rank, ranks) = (grid.rank(), grid.world().size);
    let (m, n) = (from_rows.len, from_cols.len);
    (0..ranks).flat_map(move |shift| {
        let (receiver, sender) = ((this_rank + shift) % ranks, (this_rank + ranks - shift) % ranks);
        let sent_rows = Runs::common(from_rows, to_rows.of_rank(receiver), 0..m);
        let received_rows = Runs::common(from_rows.of_rank(sender), to_rows, 0..m);
        (0..n).step_by(window).map(move |first_col| {
            let cols = first_col..n.min(first_col + window);
            let sent_cols = Runs::common(from_cols, to_cols.of_rank(receiver), cols.clone());
            let received_cols = Runs::common(from_cols.of_rank(sender), to_cols, cols);
            let sent = Submatrix { rows: sent_rows.clone(), cols: sent_cols };
            let received = Submatrix { rows: received_rows.clone(), cols: received_cols };
            Exchange { receiver, sender, first_col, sent, received }
        })
    })
}

/// Copies a submatrix between two local matrices.
fn copy_runs<T: Field>(
    queue: &tessal_core::Queue,
    Submatrix { rows, cols }: &Submatrix,
    from: tessal_core::MatRef<T>,
    mut to: tessal_core::MatMut<T>,
) -> Result<()> {
    cols.0.iter().try_for_each(|run| {
        let to = to.rb_mut().split_cols(run.to)?.1.split_cols(run.len)?.0;
        rows.copy(queue, from.split_cols(run.from)?.1.split_cols(run.len)?.0, to)
    })
}

/// Expands a triangle to the full Hermitian matrix that it stands for, in the same layout.
pub fn hermitian<'a, T: Field>(grid: &'a Grid, a: TriRef<T>) -> Result<Matrix<'a, T>> {
    let axes = a.view.axes();
    let mut full = Matrix::unwritten(grid, axes)?;
    copy(a.view.adjoint(), full.view_mut())?;
    for piece in triangle_blocks(axes, a.uplo) {
        let from = a.view.local.block(piece.rows.clone(), piece.cols.clone())?;
        let from = if piece.is_triangle { a.of(from).hermitian() } else { from.into() };
        blas::copy(grid.queue(), from, full.view_mut().local.block(piece.rows, piece.cols)?)?;
    }
    Ok(full)
}
