//! The calls to cuSPARSE: its tridiagonal solvers that pivot.
//!
//! They take three diagonals of one length, so each gets copies, which are made before it is timed.
//! That includes the interleaved layout, for whose transpositions the peer is not charged.

use std::cell::RefCell;
use std::rc::Rc;

use tessal_conformance::PeerAnswer;
use tessal_core::{Buffer, Field, Layout, Queue, blas, with_field};

use super::{Handle, address};
use crate::Result;
use crate::peer::Peer;
use crate::peer::call::Call;
use crate::peer::library::Blas;

/// A function of cuSPARSE, with its algorithm.
#[derive(Clone, Copy, PartialEq)]
enum Solver {
    /// `gtsv2`, which takes a batch as one long system whose members are not coupled.
    Joined,
    /// `gtsvInterleavedBatch`, with its `algo`.
    Interleaved(usize),
}

/// Returns each call that solves the systems of `gtsv`.
pub fn peers(cusparse: Handle, queue: &Queue, blas: &Blas) -> Vec<Peer> {
    let [order, sides, _] = blas.sizes;
    let solvers = [
        (Solver::Joined, "gtsv2", ""),
        (Solver::Interleaved(1), "gtsvInterleavedBatch", " (LU)"),
        (Solver::Interleaved(2), "gtsvInterleavedBatch", " (QR)"),
    ];
    let takes = |solver| match solver {
        Solver::Joined => {
            (sides == 1 || blas.batch == 1) && order.checked_mul(blas.batch).is_some()
        }
        Solver::Interleaved(_) => sides == 1 && blas.batch > 1,
    };
    let prepare = |(solver, function, note): (Solver, &str, &str)| {
        let name = format!("cusparse{}{function}", blas.letter());
        let peer = with_field!(blas.precision, T => {
            peer::<T>(cusparse, queue, blas, solver, &name)
        }, _ => unreachable!("gtsv is of a field"));
        let peer = peer.inspect_err(|error| tracing::warn!("passing over {name}: {error}")).ok()?;
        // gtsv2 does not pivot across its partitions, so its residual may be large.
        let is_approximate = solver == Solver::Joined;
        Some(Peer { name: format!("cuSPARSE {name}{note}"), is_approximate, ..peer })
    };
    solvers.into_iter().filter(|solver| takes(solver.0)).filter_map(prepare).collect()
}

/// Allocates a solver's copies and workspace, and binds its call.
fn peer<T: Field>(
    cusparse: Handle,
    queue: &Queue,
    blas: &Blas,
    solver: Solver,
    name: &str,
) -> Result<Peer> {
    let ([n, sides, _], count) = (blas.sizes.map(|size| size as usize), blas.batch as usize);
    // The first row, the rows and the columns that each operand has in its copy.
    let parts = [(1, n - 1, 1), (0, n, 1), (0, n - 1, 1), (0, n, sides)];
    let mut operands = Vec::new();
    for (array, (first, rows, cols)) in blas.matrices::<4>().into_iter().zip(parts) {
        let given = Layout::column_major(rows, cols).with_batch(count, array.stride as isize);
        let copied = match solver {
            Solver::Joined => {
                Layout::strided(rows, cols, 1, n as isize).with_batch(count, n as isize)
            }
            _ => Layout::strided(rows, 1, count as isize, 0).with_batch(count, 1),
        };
        // SAFETY: the workload has these elements on the queue's device, and outlives its peers.
        let buffer = unsafe { Buffer::<T>::from_raw(queue, array.handle, rows * cols * count) }?;
        let copied = copied.with_offset(first * copied.row_stride() as usize);
        operands.push(([buffer, Buffer::zeros(queue, n * cols * count)?], [given, copied]));
    }

    let mut words = vec![cusparse.raw];
    words.extend(match solver {
        Solver::Joined => [n * count, sides],
        Solver::Interleaved(algorithm) => [algorithm, n],
    });
    for ([_, copy], _) in &operands {
        words.push(copy.view(Layout::column_major(0, 0))?.operand().address(0));
    }
    words.push(if solver == Solver::Joined { n * count } else { count });
    let bind = |name: &str, last: usize| -> Result<Call> {
        let mut call = Call::new(cusparse.library.address(name)?);
        words.iter().chain([&last]).for_each(|&word| call.push(word));
        Ok(call)
    };
    let (mut bytes, query) = (0usize, format!("{name}_bufferSizeExt"));
    // SAFETY: the arguments follow cusparse.h, and the last is a place for the size.
    cusparse.library.check(&query, unsafe { bind(&query, &raw mut bytes as usize)?.make() })?;
    let workspace = Buffer::<f32>::zeros(queue, bytes.div_ceil(size_of::<f32>()).max(1))?;
    let (call, function) = (bind(name, address(&workspace)?)?, name.to_owned());

    let shared = Rc::new((queue.clone(), RefCell::new(operands), workspace));
    let (for_restore, for_answer) = (shared.clone(), shared);
    let restore = move || {
        let (queue, operands, _) = &*for_restore;
        for ([buffer, copy], [given, copied]) in operands.borrow_mut().iter_mut() {
            // The call may have written the corners, which must be zero.
            let whole = Layout::column_major(copy.len(), 1);
            blas::fill(queue, T::ZERO, copy.view_mut(whole)?)?;
            blas::copy(queue, buffer.view(*given)?, copy.view_mut(*copied)?)?;
        }
        Ok(())
    };
    let answer = move || {
        let (queue, operands, _) = &*for_answer;
        let ([b, x], [given, copied]) = &mut operands.borrow_mut()[3];
        blas::copy(queue, x.view(*copied)?, b.view_mut(*given)?)?;
        Ok(PeerAnswer::default())
    };
    // SAFETY: the arguments follow cusparse.h, and the peer keeps their memory.
    let solve = move || cusparse.library.check(&function, unsafe { call.make() });
    Ok(Peer {
        restore: Box::new(restore),
        answer: Box::new(answer),
        ..Peer::new(name.into(), solve)
    })
}
