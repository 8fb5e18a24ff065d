//! Moving chosen eigenvalues to the start of a Schur form, by Kressner's blocked method: a few at a
//! time rise through a window on the host, and gemm applies what that did.

use super::gees::check_values;
use super::multishift::HSEQR;
use super::window::LargeForm;
use crate::base::{Error, Field, Result, host};
use crate::routines::schur::host::Similarity;
use crate::runtime::{AnyMut, Queue};

/// Moves the blocks that are `chosen` to the top of a window, along with their marks, and says whether
/// each got there.
fn raise<T: Field>(window: &mut Similarity<T>, chosen: &mut [bool]) -> bool {
    let (mut placed, mut row) = (0, 0);
    while row < window.order {
        let order = if row + 1 < window.order { window.block_before(row + 2) } else { 1 };
        if chosen[row] {
            if !window.move_up(row, order, placed) {
                return false;
            }
            chosen[placed..row + order].rotate_right(order);
            placed += order;
        }
        row += order;
    }
    true
}

impl LargeForm<'_> {
    /// Moves the `chosen` eigenvalues to the start, and gives their number, or nothing if two were too
    /// near each other to exchange. Both of a conjugate pair are chosen if either is.
    fn reorder<T: Field>(&mut self, chosen: &mut [bool]) -> Result<Option<usize>> {
        let n = self.h.rows();
        let size =
            self.queue.parameters(&HSEQR, T::PRECISION, self.h.factor_shape()).deflation.max(6);
        let t = self.diagonals::<T>(n)?;
        // Exchanges can split a block, whose rows then stay together all the same.
        let mut is_second =
            host::collect((0..=n).map(|i| (1..n).contains(&i) && t.at(i, i - 1) != T::ZERO))?;
        for i in (1..n).filter(|&i| is_second[i]) {
            let either = chosen[i - 1] || chosen[i];
            chosen[i - 1..=i].fill(either);
        }
        loop {
            let placed = chosen.iter().take_while(|&&is_chosen| is_chosen).count();
            let Some(last) = (placed..n).filter(|&i| chosen[i]).take(size / 2 - 1).last() else {
                return Ok(Some(placed));
            };
            let mut end = last + 1 + usize::from(is_second[last + 1]);
            while end > 0 {
                let top = end.saturating_sub(size).max(placed);
                let top = top + usize::from(is_second[top]);
                let mut has_risen = false;
                self.on_host::<T>(top..end, &(0..n), |window| {
                    has_risen = raise(window, &mut chosen[top..end]);
                    (1..window.order)
                        .for_each(|i| is_second[top + i] = window.block_before(i + 1) == 2);
                    true
                })?;
                if !has_risen {
                    return Ok(None);
                }
                let risen = chosen[top..end].iter().filter(|&&is_chosen| is_chosen).count();
                end = if top == placed { 0 } else { top + risen };
            }
        }
    }
}

/// Moves the `selected` eigenvalues of each member to the start of its Schur form, and gives their
/// numbers. It waits.
pub(crate) fn trsen(
    queue: &Queue,
    mut t: AnyMut,
    selected: &[bool],
    mut values: AnyMut,
    mut z: Option<AnyMut>,
) -> Result<Vec<usize>> {
    span!("trsen", queue, t.precision());
    let (n, count) = (t.check_square("t", queue)?, t.count());
    check_values(queue, t.rb(), &values)?;
    z.as_ref().map_or(Ok(()), |z| z.check_output("z", queue, n, n, count))?;
    require!(
        selected.len() == n * count,
        "selected",
        "it has {} marks, not {}",
        selected.len(),
        n * count
    );
    let (mut counts, mut failed) = (host::filled(0, count)?, None);
    for (member, selected) in selected.chunks(n.max(1)).enumerate() {
        let one = member..member + 1;
        let z = z.as_mut().map(|z| z.rb_mut().members(one.clone())).transpose()?;
        let mut form =
            LargeForm { queue, h: t.rb_mut().members(one.clone())?, z, wants_form: true };
        with_field!(form.h.precision(), T => {
            match form.reorder::<T>(&mut host::collect(selected.iter().copied())?)? {
                Some(placed) => counts[member] = placed,
                None => failed = failed.or(Some(member)),
            }
            form.write_eigenvalues::<T>(values.rb_mut().members(one)?)?
        }, _ => unreachable!("it is a field"));
    }
    let cause = "two of its eigenvalues are too near each other to be exchanged";
    failed.map_or(Ok(counts), |member| Err(Error::Inaccurate { member, cause }))
}
