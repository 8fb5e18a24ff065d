//! The loops of `CheckedSolve`, which `tessal_core` defines, compiled for an instruction set.

use std::ops::Range;

use tessal_core::Field;
use tessal_core::op::{CheckedSolve, SmallSystems, factor_small};

use crate::lines::conjugate_if;
use crate::mat::Mat;

/// A kernel for LU with partial pivoting.
type Getrf<T> = unsafe fn(Mat<T>, Option<Mat<u32>>, usize) -> Option<usize>;

/// The members that are solved side by side, in a batch of small ones.
const LANES: usize = 4;

/// The largest order at which that is faster than vectors along the columns of one member.
const fn largest_in_lanes<T: Field>() -> usize {
    if T::PRECISION.is_complex() { 8 } else { 32 }
}

/// Solves some members.
///
/// # Safety
/// The op's operands are valid, and `getrf` suits this processor.
#[inline(always)]
pub unsafe fn checked_solve<T: Field>(op: &CheckedSolve, members: Range<usize>, getrf: Getrf<T>) {
    let n = op.a.rows();
    // SAFETY: the conditions are passed on, and `getrf` is given slices of its sizes.
    unsafe {
        if n <= largest_in_lanes::<T>() && op.x.count() >= LANES {
            return in_lanes::<T, LANES>(op, members, factor_small);
        }
        in_lanes::<T, 1>(op, members, |a, pivots| {
            let pivots = Mat::column_major(pivots.as_mut_ptr().cast(), n, 1);
            let zero_pivot = getrf(Mat::column_major(a.as_mut_ptr().cast(), n, n), Some(pivots), 0);
            [zero_pivot.map_or(0, |pivot| pivot as u32 + 1)]
        })
    }
}

/// Solves `L` members at a time, with a function that factors. The last stands in for any beyond it.
///
/// # Safety
/// The op's operands are valid.
#[inline(always)]
unsafe fn in_lanes<T: Field, const L: usize>(
    op: &CheckedSolve,
    members: Range<usize>,
    getrf: impl Fn(&mut [[T; L]], &mut [[u32; L]]) -> [u32; L] + Copy,
) {
    let size = [op.x.rows(), op.x.cols()];
    let mut systems = SmallSystems::new(size[0]);
    for first in members.clone().step_by(L) {
        let of_lanes: [usize; L] = std::array::from_fn(|l| (first + l).min(members.end - 1));
        let [a, b, x] = [&op.a, &op.b, &*op.x]
            .map(|operand| of_lanes.map(|member| Mat::<T>::of(operand, member)));
        // SAFETY: `solve` asks only for elements within the sizes that it is given.
        unsafe {
            let infos = systems.solve(
                size,
                op.bounds,
                |l, i, j| conjugate_if(a[0].conjugated, a[l].get(i, j)),
                |l, i, j| conjugate_if(b[0].conjugated, b[l].get(i, j)),
                |l, i, j, value| x[l].set(i, j, value),
                getrf,
            );
            for (member, info) in of_lanes.into_iter().zip(infos) {
                Mat::<u32>::of(&op.status, member).set(0, 0, info);
            }
        }
    }
}
