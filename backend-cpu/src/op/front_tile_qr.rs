//! The tile steps of sparse QR, with one thread for each task.
//!
//! A few columns of a bundle's rows, gathered, are a packed sliver of `Cᵀ`. So the register tile of the product
//! serves for all three products of an update, and the last of them changes the sliver itself.

use std::slice;

use tessal_core::op::{Bundle, BundleUpdate, FrontTileQr, Reflector, records};
use tessal_core::{Field, Result, Scalar};

use super::qr::{apply_earlier, copy, extend_t, squares};
use crate::kernel::Kernels;
use crate::mat::{Mat, piece, pieces};
use crate::scratch::Scratch;
use crate::threads::{MOVE, Threads};

/// The bytes of each row that are gathered together.
const RUN: usize = 384;

/// The right-hand sides of a task.
const SIDES: usize = 256;

/// Factors the panels, makes the updates, and then multiplies the right-hand sides.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Field>(
    op: &FrontTileQr,
    kernels: &Kernels<T>,
    threads: Threads,
) -> Result<()> {
    // SAFETY: the driver's tables keep to the operands, and no task touches what another writes.
    unsafe {
        let reflectors_of =
            |bundle: &Bundle| Mat::<T>::of(op.reflectors(), 0).at(bundle.reflectors as usize, 0);
        let work = |index: usize, cols: usize| {
            let (bundle, list) = op.on_host(index);
            list.len() * cols * (2 * bundle.order() + MOVE)
        };
        if let Some(fronts) = op.fronts() {
            let (all, origins) =
                (Mat::<T>::of(&fronts.elements, 0), records::<u64>(&fronts.origins));
            let rows =
                |list: &[u32], first: usize| {
                    Vec::from_iter(list.iter().map(|&row| {
                        all.at((origins[row as usize] as usize).wrapping_add(first), 0)
                    }))
                };
            let total = fronts.factored.clone().map(|index| work(index, op.tile[1])).sum();
            threads.each(fronts.factored.len(), total, &|task| {
                let index = fronts.factored.start + task;
                let (bundle, list) = op.on_host(index);
                let tolerance = T::Real::from_c64(fronts.tolerance.into());
                let live = factor(
                    kernels,
                    &bundle,
                    &rows(list, bundle.first as usize),
                    tolerance,
                    reflectors_of(&bundle),
                )?;
                Mat::of(&fronts.live, 0).set(index, 0, live);
                Ok(())
            })?;
            let updates = &records::<BundleUpdate>(&fronts.updates)[fronts.updated.clone()];
            let total = updates
                .iter()
                .map(|update| work(update.bundle as usize, update.cols as usize))
                .sum();
            let parts = (2 * threads.count(total) - 1).div_ceil(updates.len().max(1));
            threads.each(updates.len() * parts, total, &|task| {
                let BundleUpdate { bundle, first, cols, .. } = updates[task / parts];
                let (size, all) =
                    ((cols as usize).div_ceil(parts), first as usize..(first + cols) as usize);
                let share = piece(&all, size.next_multiple_of(kernels.mr), task % parts);
                let (bundle, list) = op.on_host(bundle as usize);
                if share.is_empty() {
                    return Ok(());
                }
                multiply(
                    kernels,
                    reflectors_of(&bundle),
                    bundle.order(),
                    true,
                    &rows(list, share.start),
                    share.len(),
                )
            })?;
        }
        let Some(sides) = &op.sides else { return Ok(()) };
        let (b, across) = (Mat::<T>::of(&sides.b, 0), sides.b.cols().div_ceil(SIDES));
        let total = sides.applied.clone().map(|index| work(index, b.cols.max(kernels.mr))).sum();
        threads.each(sides.applied.len() * across, total, &|task| {
            let ((bundle, list), first) =
                (op.on_host(sides.applied.start + task / across), task % across * SIDES);
            let c = Vec::from_iter(list.iter().map(|&row| b.at(row as usize, first)));
            multiply(
                kernels,
                reflectors_of(&bundle),
                bundle.order(),
                sides.adjoint,
                &c,
                SIDES.min(b.cols - first),
            )
        })
    }
}

/// Factors a panel, looking left, and gives the mask of its live columns.
///
/// # Safety
/// Each of `rows` has the panel's columns, and `out` has space for `V` and `T`.
unsafe fn factor<T: Field>(
    kernels: &Kernels<T>,
    bundle: &Bundle,
    rows: &[*mut T],
    tolerance: T::Real,
    out: *mut T,
) -> Result<u64> {
    let (m, n, k) = (rows.len(), bundle.cols as usize, bundle.order());
    let scratch = Scratch::<T>::new(m * n + k * k + n)?;
    let (a, t, w) = (
        scratch.matrix(m, n),
        Mat::column_major(scratch.at(m * n), k, k),
        scratch.at(m * n + k * k),
    );
    let (mut top, mut live) = (0, 0);
    // SAFETY: all indices are within the scratch or the panel. Vector `top` takes the place of a column that
    // is done with.
    unsafe {
        t.at(0, 0).write_bytes(0, k * k);
        for (i, row) in rows.iter().enumerate() {
            (0..n).for_each(|j| a.set(i, j, *row.add(j)));
        }
        for j in 0..n {
            a.at(0, top).copy_from(a.at(0, j), m * usize::from(top < j));
            let (done, x) =
                (a.block(0..m, 0..top + 1), || slice::from_raw_parts_mut(a.at(0, top), m));
            apply_earlier(kernels, done, t, w);
            let (above, below) = x().split_at_mut(top);
            above
                .iter_mut()
                .zip(rows)
                .for_each(|(x, row)| *row.add(j) = std::mem::replace(x, T::ZERO));
            let Some((head, tail)) = below.split_first_mut() else { continue };
            let sum = squares(kernels, tail);
            if j < bundle.tested as usize
                && sum + (head.conjugate() * *head).real() <= tolerance * tolerance
            {
                continue;
            }
            let Reflector { beta, tau, factor, .. } = Reflector::new(*head, sum);
            tail.iter_mut().for_each(|x| *x *= factor);
            *head = T::ONE;
            extend_t(kernels, done, tau, t, w);
            rows[top].write_bytes(0, j);
            *rows[top].add(j) = T::from_real(beta);
            (top, live) = (top + 1, live | 1 << j);
        }
        a.at(0, top).write_bytes(0, m * (k - top));
        copy(a.block(0..m, 0..k), Mat::column_major(out, k, m).transpose());
        copy(t, Mat::column_major(out.add(m * k), k, k).transpose());
    }
    Ok(live)
}

/// `Cᵀ -= (Cᵀ conj(V)) Tᵀ Vᵀ`, or the same with `Tᴴ` for `T`.
///
/// # Safety
/// `V` has `k` columns, and each of `rows` has `n` elements.
unsafe fn multiply<T: Field>(
    kernels: &Kernels<T>,
    v: *mut T,
    k: usize,
    adjoint: bool,
    rows: &[*mut T],
    n: usize,
) -> Result<()> {
    let (m, Kernels { mr, nr, multiply, pack_b, .. }) = (rows.len(), *kernels);
    let (tall, wide) = (m.next_multiple_of(nr), k.next_multiple_of(nr));
    let run = (RUN / size_of::<T>()).min(n).next_multiple_of(mr);
    // The scratch holds a run of `Cᵀ`, two slivers of intermediate products, and the three packed right factors.
    let mut end = 0;
    let starts = [run * tall, mr * wide, mr * wide, wide * m, wide * k, tall * k].map(|len| {
        end += len.next_multiple_of(16);
        end - len.next_multiple_of(16)
    });
    let scratch = Scratch::<T>::new(end)?;
    let [c, w, tw, packed_v, packed_t, packed_vt] = starts.map(|start| scratch.at(start));
    let conjugate = |mut x: Mat<T>| {
        x.conjugated = true;
        x
    };
    // SAFETY: the scratch has space for whole slivers, and what pads them does not reach the rows.
    unsafe {
        let (vt, tt) = (Mat::column_major(v, k, m), Mat::column_major(v.add(m * k), k, k));
        pack_b(conjugate(vt), packed_v);
        pack_b(if adjoint { conjugate(tt) } else { tt.transpose() }, packed_t);
        pack_b(vt.transpose(), packed_vt);
        let tile = |depth, a: *mut T, b: *mut T, factors, to: *mut T, j: usize| {
            multiply(depth, [a, b], factors, to.add(j * mr), mr as isize);
        };
        for cols in pieces(0..n, run) {
            (kernels.gather)(rows, cols.clone(), c, tall * mr);
            for sliver in (0..cols.len().div_ceil(mr)).map(|index| c.add(index * tall * mr)) {
                sliver.add(m * mr).write_bytes(0, (tall - m) * mr);
                for j in (0..k).step_by(nr) {
                    // Vector j is zero above its head.
                    tile(
                        m - j,
                        sliver.add(j * mr),
                        packed_v.add(j * m + j * nr),
                        [T::ONE, T::ZERO],
                        w,
                        j,
                    );
                }
                for j in (0..k).step_by(nr) {
                    let (skipped, end) = if adjoint { (0, k.min(j + nr)) } else { (j, k) };
                    tile(
                        end - skipped,
                        w.add(skipped * mr),
                        packed_t.add(j * k + skipped * nr),
                        [T::ONE, T::ZERO],
                        tw,
                        j,
                    );
                }
                for i in (0..m).step_by(nr) {
                    tile(k.min(i + nr), tw, packed_vt.add(i * k), [-T::ONE, T::ONE], sliver, i);
                }
            }
            (kernels.scatter)(rows, cols, c, tall * mr);
        }
    }
    Ok(())
}
