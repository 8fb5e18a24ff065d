//! The triangular solve for one vector: by columns or by rows, whichever run through memory.

use tessal_core::op::{Operation, Trsv};
use tessal_core::{Field, Result, Scalar};

use super::stored_blocks::each_stored_block;
use crate::kernel::Kernels;
use crate::lines::{conjugate_if, map};
use crate::mat::Mat;
use crate::scratch::Scratch;
use crate::shaped::Shaped;
use crate::threads::{MOVE, Threads};

/// Solves `L x = b` by substitution.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Scalar>(op: &Trsv, kernels: &Kernels<T::Acc>, threads: Threads) -> Result<()> {
    let m = op.x.rows();
    let work = (m * op.x.count()).saturating_mul(op.shape().k * MOVE);
    // SAFETY: the operands are valid, each task has a member to itself, and the scratch has a row
    // for each of the matrix's.
    threads.each(op.x.count(), work, &|member| unsafe {
        let l = Shaped::<T>::of(&op.l, member);
        let by_rows = !l.runs_down();
        let (s, given) = (l.transpose_if(by_rows), Shaped::<T>::of(&op.x, member).plain);
        // An upper triangle arrives reversed, and is turned back so that its lines ascend.
        let backward = s.plain.down < 0;
        let (s, given) = if backward { (s.reverse(), given.reverse_rows()) } else { (s, given) };
        let (beside, scratch) = (s.off_diagonal(), Scratch::<T::Acc>::new(m)?);
        // conj(L) x = b is L conj(x) = conj(b).
        let (x, conjugated) = (scratch.matrix(m, 1), l.plain.conjugated);
        map(given, x, |value| conjugate_if(conjugated, value.widen()));
        for step in 0..m {
            let (j, mut factor) = (if backward { m - 1 - step } else { step }, T::Acc::ZERO);
            let factor = Mat::column_major(&raw mut factor, 1, 1);
            if by_rows {
                each_stored_block(&beside, 0..m, j..j + 1, &|mut part, top, _| {
                    part.conjugated = false;
                    (kernels.add_dots)(part, x.at(top, 0), factor.at(0, 0));
                });
            }
            let rest = x.get(j, 0) - factor.get(0, 0);
            let solved = T::narrow(if op.is_unit() { rest } else { rest.quotient(s.diagonal(j)) });
            x.set(j, 0, solved.widen());
            if !by_rows {
                factor.set(0, 0, -solved.widen());
                each_stored_block(&beside, 0..m, j..j + 1, &|part, top, _| {
                    (kernels.add_columns)(part, factor, x.at(top, 0));
                });
            }
        }
        map(x, given, |value| T::narrow(conjugate_if(conjugated, value)));
        Ok(())
    })
}
