//! The loops of `CheckedSolve`, which `tessal_core` defines, compiled for an instruction set.

use std::ops::Range;

use tessal_core::Field;
use tessal_core::op::{CheckedSolve, SmallSystem, factor_small};

use crate::lines::conjugate_if;
use crate::mat::Mat;

/// A kernel for LU with partial pivoting.
type Getrf<T> = unsafe fn(Mat<T>, Option<Mat<u32>>, usize) -> Option<usize>;

/// Solves some members. The smallest orders are constants, so that their loops unroll.
///
/// # Safety
/// The op's operands are valid, and `getrf` suits this processor.
#[inline(always)]
pub unsafe fn checked_solve<T: Field>(op: &CheckedSolve, members: Range<usize>, getrf: Getrf<T>) {
    let system = &mut SmallSystem::new(op.a.rows());
    // SAFETY: the conditions are passed on, and `getrf` is given slices of its sizes.
    unsafe {
        match op.a.rows() {
            2 => of_order(2, op, members, system, factor_small),
            3 => of_order(3, op, members, system, factor_small),
            4 => of_order(4, op, members, system, factor_small),
            n => of_order(n, op, members, system, |a, pivots| {
                let pivots = Mat::column_major(pivots.as_mut_ptr(), n, 1);
                getrf(Mat::column_major(a.as_mut_ptr(), n, n), Some(pivots), 0)
            }),
        }
    }
}

/// [`checked_solve`] for the order `n`, with a function that factors.
///
/// # Safety
/// The op's operands are valid, and they and `system` have the order `n`.
#[inline(always)]
unsafe fn of_order<T: Field>(
    n: usize,
    op: &CheckedSolve,
    members: Range<usize>,
    system: &mut SmallSystem<T>,
    getrf: impl Fn(&mut [T], &mut [u32]) -> Option<usize> + Copy,
) {
    for member in members {
        let [a, b, x] = [&op.a, &op.b, &*op.x].map(|operand| Mat::<T>::of(operand, member));
        // SAFETY: `solve` asks only for elements within the sizes that it is given.
        unsafe {
            let read = |from: Mat<T>| move |i, j| conjugate_if(from.conjugated, from.get(i, j));
            let write = |i, j, value| x.set(i, j, value);
            let info = system.solve([n, x.cols], op.bounds, read(a), read(b), write, getrf);
            Mat::<u32>::of(&op.status, member).set(0, 0, info);
        }
    }
}
