//! The merge of two nodes of divide and conquer.
//!
//! In the basis of their vectors, two tridiagonal nodes make `D + z zᵀ`. Two bidiagonal ones make
//! `D` with `zᵀ` in the row of a zero. Either way the new values, or their squares, are the roots
//! of one secular equation, whose poles are `D` and whose weights are `z`.
//!
//! Deflation first removes each pole whose weight is negligible, or can be made so by a rotation
//! with the next. Those rotations become part of the merge's factor, so no operand's size depends
//! on the data.
//!
//! A weight is judged negligible against the poles that it would move, and not against the largest
//! pole. So the small values of a graded matrix keep their digits, down to the [`resolution`].

use super::secular::{Equation, Root};
use crate::backend::{Reused, check_interrupt, sorted_indices};
use crate::base::{Real, Result, power_of_two};

/// The columns of real numbers that a [`Node`] has.
pub(super) const STATE_COLUMNS: usize = 9;
/// The columns of indices that a [`Node`] has.
pub(super) const LINK_COLUMNS: usize = 5;

/// The slot of a position that was deflated because its weight was negligible.
const NEGLIGIBLE: u32 = u32::MAX;
/// The slot of a position that was deflated by rotating its weight into a later position.
const ROTATED: u32 = u32::MAX - 1;

/// The size below which eigenvalues, or the squares of singular values, are not told apart.
pub(super) fn resolution<R: Real>() -> R {
    power_of_two(-64, -512)
}

/// A merged node: its rows of the columns of a `DivideAndConquer`'s `state` and `links`, in their
/// order.
///
/// A *position* numbers the old values of both nodes in ascending order. A *slot* numbers those
/// that are not deflated.
pub(super) struct Node<'a, R> {
    /// By row: the values of the two nodes, and after the merge those of the merged node.
    values: &'a mut [R],
    /// By position: the value, first the old and then the new.
    sorted: &'a mut [R],
    /// By position: the weight. After the merge it is by slot, and has the weights for which the
    /// roots are exact.
    z: &'a mut [R],
    /// By position: the cosine of the rotation with its partner.
    cosines: &'a mut [R],
    /// By position: the sine of that rotation.
    sines: &'a mut [R],
    /// By slot: the pole of the secular equation.
    poles: &'a mut [R],
    /// By slot: the weight of the secular equation.
    weights: &'a mut [R],
    /// By slot: the [`anchor`](Root::anchor) of the root.
    anchors: &'a mut [R],
    /// By slot: the [`offset`](Root::offset) of the root.
    offsets: &'a mut [R],
    /// By position: the row of the old value.
    rows: &'a mut [u32],
    /// By position: the slot, or else [`NEGLIGIBLE`] or [`ROTATED`].
    slots: &'a mut [u32],
    /// By position: the position whose weight was rotated into this one, or else [`NEGLIGIBLE`].
    partners: &'a mut [u32],
    /// The position of each new value.
    order: &'a mut [u32],
    /// The number of slots, in the first row.
    kept: &'a mut [u32],
    /// The rows of the first node.
    upper: usize,
    is_bidiagonal: bool,
}

impl<'a, R: Real> Node<'a, R> {
    /// Names the columns of a node, of whose rows the first `upper` belong to the first of its two
    /// halves.
    pub fn new(
        state: [&'a mut [R]; STATE_COLUMNS],
        [rows, slots, partners, order, kept]: [&'a mut [u32]; LINK_COLUMNS],
        upper: usize,
        is_bidiagonal: bool,
    ) -> Self {
        let [values, sorted, z, cosines, sines, poles, weights, anchors, offsets] = state;
        Self {
            values,
            sorted,
            z,
            cosines,
            sines,
            poles,
            weights,
            anchors,
            offsets,
            rows,
            slots,
            partners,
            order,
            kept,
            upper,
            is_bidiagonal,
        }
    }

    /// The least pole, or gap between two poles, that is told apart from zero.
    fn floor(&self) -> R {
        if self.is_bidiagonal { resolution::<R>().sqrt() } else { resolution() }
    }

    /// The largest weight that does not move a pole.
    fn negligible_weight(&self, pole: R) -> R {
        let size = pole.abs().max(self.floor());
        R::epsilon() * if self.is_bidiagonal { size + size } else { size.sqrt() }
    }

    /// Whether a rotation that moves one weight into the other changes two neighbouring poles by no
    /// more than rounding.
    fn are_close(&self, [lower, higher]: [R; 2], [x, y]: [R; 2]) -> bool {
        let (gap, size) = (higher - lower, lower.abs().min(higher.abs()));
        let (smaller, larger) = (x.abs().min(y.abs()), x.abs().max(y.abs()));
        gap <= self.floor() || gap * smaller <= (R::epsilon() + R::epsilon()) * size * larger
    }

    /// How many of the first positions are the zeros that end two bidiagonal nodes. The second of
    /// them is never deflated.
    fn zeros(&self) -> usize {
        if self.is_bidiagonal && self.values.len() > self.upper { 2 } else { 0 }
    }

    /// The secular equation that deflation has left.
    fn equation(&self) -> Equation<'_, R> {
        let kept = self.kept[0] as usize;
        Equation {
            poles: &self.poles[..kept],
            weights: &self.weights[..kept],
            is_bidiagonal: self.is_bidiagonal,
        }
    }

    /// Merges the two nodes: sorts their values, deflates, solves the secular equation, and sorts
    /// the new values.
    ///
    /// `edge` gives the element of each old vector that is next to the joint between the nodes. The
    /// vector's weight is that element times its node's entry in `factors`, which are absent if
    /// there is no second node. It fails only if it is interrupted.
    pub fn merge(&mut self, factors: Option<[R; 2]>, edge: impl Fn(usize) -> R) -> Result<()> {
        self.sort(factors, edge);
        self.deflate();
        for position in 0..self.values.len() {
            if let slot @ ..ROTATED = self.slots[position] {
                check_interrupt(self.values.len())?;
                let (root, slot) = (self.equation().root(slot as usize), slot as usize);
                self.sorted[position] = root.value;
                self.anchors[slot] = root.anchor;
                self.offsets[slot] = root.offset;
            }
        }
        for slot in 0..self.kept[0] as usize {
            check_interrupt(self.values.len())?;
            self.z[slot] = self.equation().exact_weight(slot, self.anchors, self.offsets);
        }
        let mut order = ascending(self.sorted, |position| position);
        if self.is_bidiagonal {
            order.reverse();
        }
        for (index, &position) in order.iter().enumerate() {
            (self.values[index], self.order[index]) = (self.sorted[position], position as u32);
        }
        Ok(())
    }

    /// Sorts the old values into their positions, and sets their weights. A negligible weight
    /// becomes zero.
    fn sort(&mut self, factors: Option<[R; 2]>, edge: impl Fn(usize) -> R) {
        let len = self.values.len();
        let tie = |row: usize| match row + 1 {
            end if self.is_bidiagonal && end == len => 0,
            end if self.is_bidiagonal && end == self.upper => 1,
            end => end + 1,
        };
        for (position, &row) in ascending(self.values, tie).iter().enumerate() {
            let z = factors.map_or(R::ZERO, |factors| factors[row / self.upper] * edge(row));
            let counts =
                position < self.zeros() || z.abs() > self.negligible_weight(self.values[row]);
            self.z[position] = if counts { z } else { R::ZERO };
            (self.sorted[position], self.rows[position]) = (self.values[row], row as u32);
        }
    }

    /// Deflates the positions with no weight, and those that are close to the next, and gives the
    /// others their slots.
    fn deflate(&mut self) {
        let (zeros, floor) = (self.zeros(), self.floor());
        // The number of slots so far, and the position of the last of them.
        let (mut kept, mut last) = (0, 0);
        for position in 0..self.values.len() {
            let (mut d, mut z) = (self.sorted[position], self.z[position]);
            (self.cosines[position], self.sines[position]) = (R::ONE, R::ZERO);
            (self.slots[position], self.partners[position]) = (NEGLIGIBLE, NEGLIGIBLE);
            if z == R::ZERO && position >= zeros {
                continue;
            }
            if kept > 0 {
                let (pole, weight) = (self.poles[kept - 1], self.weights[kept - 1]);
                let gap = d - pole;
                if position < zeros || (last >= zeros && self.are_close([pole, d], [weight, z])) {
                    let (c, s);
                    [c, s, z] = rotation(z, weight);
                    let moved = pole + s * s * gap;
                    self.sorted[last] = if self.is_bidiagonal { moved.abs() } else { moved };
                    (d, kept) = (d - s * s * gap, kept - 1);
                    (self.cosines[position], self.sines[position]) = (c, s);
                    (self.slots[last], self.partners[position]) = (ROTATED, last as u32);
                }
            }
            self.poles[kept] = if zeros > 0 && kept == 1 { d.max(floor) } else { d };
            (self.weights[kept], self.slots[position]) = (z, kept as u32);
            (kept, last) = (kept + 1, position);
        }
        if zeros > 0 && kept > 1 {
            self.weights[0] = self.weights[0].max(floor);
        }
        self.kept[0] = kept as u32;
    }

    /// Computes column `index` of the merge's factor, and calls `set` with each row and its
    /// element.
    pub fn column(&self, index: usize, is_left: bool, mut set: impl FnMut(usize, R)) {
        let (len, equation) = (self.values.len(), self.equation());
        let Some(&source) = self.order.get(index) else {
            return (0..len).for_each(|row| set(row, R::ZERO));
        };
        let vector = match self.slots[source as usize] as usize {
            slot if slot < equation.poles.len() => {
                let root = Root {
                    value: self.sorted[source as usize],
                    anchor: self.anchors[slot],
                    offset: self.offsets[slot],
                };
                equation.vector(self.z, root, is_left)
            }
            _ => Reused::filled(R::ZERO, equation.poles.len()),
        };
        let unit = |position: u32| if position == source { R::ONE } else { R::ZERO };
        // The rotations are undone from the last, and each leaves an element for its partner.
        let mut carried = R::ZERO;
        for position in (0..len).rev() {
            let (row, partner) = (self.rows[position] as usize, self.partners[position]);
            let x = match self.slots[position] {
                NEGLIGIBLE => {
                    set(row, unit(position as u32));
                    continue;
                }
                ROTATED => carried,
                slot => vector[slot as usize],
            };
            let (c, s) = match is_left && position < self.zeros() {
                true => (R::ONE, R::ZERO),
                false => (self.cosines[position], self.sines[position]),
            };
            set(row, c * x - s * unit(partner));
            carried = s * x + c * unit(partner);
        }
    }
}

/// The indices that sort `values` in ascending order. `tie` orders equal values.
fn ascending<R: Real>(values: &[R], tie: impl Fn(usize) -> usize) -> Reused<usize> {
    sorted_indices(values.len(), &|index| ((values[index] + R::ZERO).into(), tie(index)))
}

/// The cosine, the sine and the length of the vector `(x, y)`.
fn rotation<R: Real>(x: R, y: R) -> [R; 3] {
    let largest = x.abs().max(y.abs());
    if largest == R::ZERO {
        return [R::ONE, R::ZERO, R::ZERO];
    }
    let (x, y) = (x / largest, y / largest);
    let length = (x * x + y * y).sqrt();
    [x / length, y / length, largest * length]
}
