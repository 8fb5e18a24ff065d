//! The triangular solve. `L` is packed once, and vectors run across the right-hand sides, so that
//! nearly all of the work is the product's register tile.

use tessal_core::op::Trsm;
use tessal_core::{Field, Result};

use crate::kernel::Kernels;
use crate::mat::{Mat, pieces};
use crate::scratch::Scratch;
use crate::threads::Threads;

/// The slivers of right-hand sides that one task packs, solves and unpacks.
const SLIVERS_A_TASK: usize = 4;

/// Solves `L X = B`.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Field>(op: &Trsm, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    let (m, n, unit) = (op.b.rows(), op.b.cols(), op.is_unit());
    let work = (m * m).saturating_mul(n.max(kernels.mr));
    threads.each_member(op.b.count(), work, &|member, threads| {
        // SAFETY: the operand is valid.
        let l = unsafe { pack_triangle(Mat::of(&op.l, member), unit, kernels) }?;
        let bt = Mat::of(&op.b, member).transpose();
        threads.each_piece(n, SLIVERS_A_TASK * kernels.mr, m * m, &|sides| {
            let x = Scratch::new(sides.len().next_multiple_of(kernels.mr) * m)?;
            let bt = bt.block(sides, 0..m);
            // SAFETY: the scratch holds the slivers, and each task has columns of `B` to itself.
            unsafe {
                (kernels.pack_a)(bt, x.at(0));
                for side in (0..bt.rows).step_by(kernels.mr) {
                    (kernels.solve)(m, l.at(0), unit, x.at(side * m));
                }
                (kernels.unpack_a)(bt, x.at(0));
            }
            Ok(())
        })
    })
}

/// Packs `L` as the kernel takes it. What is not stored is neither read here nor used there.
///
/// # Safety
/// The stored part of `l` is valid.
unsafe fn pack_triangle<T: Field>(
    l: Mat<T>,
    unit: bool,
    kernels: &Kernels<T>,
) -> Result<Scratch<T>> {
    let nr = kernels.nr;
    let slivers = l.rows.div_ceil(nr);
    let packed = Scratch::new(slivers * (slivers + 1) / 2 * nr * nr)?;
    let mut at = 0;
    for rows in pieces(0..l.rows, nr) {
        let diagonal = l.block(rows.clone(), rows.clone());
        let packed_diagonal = Mat::column_major(packed.at(at + rows.start * nr), nr, nr);
        // SAFETY: these are stored elements, and this sliver has `rows.start + nr` columns.
        unsafe {
            (kernels.pack_b)(l.block(rows.clone(), 0..rows.start), packed.at(at));
            for j in 0..rows.len() {
                for i in j + usize::from(unit)..rows.len() {
                    let value = diagonal.get(i, j);
                    packed_diagonal.set(i, j, if l.conjugated { value.conjugate() } else { value });
                }
            }
        }
        at += (rows.start + nr) * nr;
    }
    Ok(packed)
}
