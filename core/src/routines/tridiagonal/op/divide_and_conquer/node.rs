//! The merge of two nodes.
//!
//! In the basis of their vectors they make `D + z zᵀ`, or `D` with `zᵀ` in the row of a zero.
//! Either way the values, or their squares, are the roots of one secular equation. Deflation first
//! removes each pole whose weight is negligible, or can be made so by a rotation with the next.
//! Those rotations become part of the factor, so no size depends on the data.
//!
//! What is negligible is judged beside the poles that it would move, and not beside the largest. So
//! the small values of a graded matrix keep their digits, down to the [`resolution`].

use super::secular::Equation;
use super::{DivideAndConquer, resolution};
use crate::backend::Reused;
use crate::base::Real;

/// The slot of a position whose weight was negligible.
const SMALL: u32 = u32::MAX;
/// The slot of a position whose weight was rotated into a later one.
const ROTATED: u32 = u32::MAX - 1;

/// The columns of a [`DivideAndConquer`]'s `state` and `links`, in their order. A position counts
/// the values of both nodes in ascending order, and a slot those that are not deflated.
pub(super) struct Node<'a, R> {
    values: &'a mut [R],
    /// By position: the value, first the old and then the new.
    sorted: &'a mut [R],
    /// By position, and in the end by slot those for which the roots are exact.
    z: &'a mut [R],
    /// By position: the rotation with its partner.
    cosines: &'a mut [R],
    sines: &'a mut [R],
    /// By slot: the secular equation.
    poles: &'a mut [R],
    weights: &'a mut [R],
    /// By slot: the pole nearest to the root, and the root's distance from it.
    anchors: &'a mut [R],
    offsets: &'a mut [R],
    /// By position: its row, its slot, and the position whose weight it took, or [`SMALL`].
    rows: &'a mut [u32],
    slots: &'a mut [u32],
    partners: &'a mut [u32],
    /// The position of each new value.
    order: &'a mut [u32],
    /// The number of slots, in the first row.
    kept: &'a mut [u32],
    /// The rows of the first node.
    upper: usize,
    singular: bool,
}

impl<'a, R: Real> Node<'a, R> {
    pub fn new(
        state: [&'a mut [R]; DivideAndConquer::STATE],
        [rows, slots, partners, order, kept]: [&'a mut [u32]; DivideAndConquer::LINKS],
        upper: usize,
        singular: bool,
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
            singular,
        }
    }

    /// The least pole, or gap between two, that counts.
    fn floor(&self) -> R {
        if self.singular { resolution::<R>().sqrt() } else { resolution() }
    }

    /// The largest weight that does not move a pole.
    fn negligible_weight(&self, pole: R) -> R {
        let size = pole.abs().max(self.floor());
        R::epsilon() * if self.singular { size + size } else { size.sqrt() }
    }

    /// Whether a rotation that moves one weight into the other changes two neighbouring poles by no
    /// more than rounding.
    fn are_close(&self, [lower, higher]: [R; 2], [x, y]: [R; 2]) -> bool {
        let (gap, size) = (higher - lower, lower.abs().min(higher.abs()));
        let (smaller, larger) = (x.abs().min(y.abs()), x.abs().max(y.abs()));
        gap <= self.floor() || gap * smaller <= (R::epsilon() + R::epsilon()) * size * larger
    }

    /// The first positions, which are the two nodes' zeros that join them. The second is never
    /// deflated.
    fn zeros(&self) -> usize {
        if self.singular && self.values.len() > self.upper { 2 } else { 0 }
    }

    fn equation(&self) -> Equation<'_, R> {
        let kept = self.kept[0] as usize;
        Equation {
            poles: &self.poles[..kept],
            weights: &self.weights[..kept],
            singular: self.singular,
        }
    }

    /// `edge` gives the element of each old vector that is next to the joint. Its weight is that
    /// times its node's one of the `factors`, which there are only if there is a second node.
    pub fn merge(&mut self, factors: Option<[R; 2]>, edge: impl Fn(usize) -> R) {
        self.sort(factors, edge);
        self.deflate();
        for position in 0..self.values.len() {
            if let slot @ ..ROTATED = self.slots[position] {
                let (root, slot) = (self.equation().root(slot as usize), slot as usize);
                [self.sorted[position], self.anchors[slot], self.offsets[slot]] = root;
            }
        }
        for slot in 0..self.kept[0] as usize {
            self.z[slot] = self.equation().exact_weight(slot, self.anchors, self.offsets);
        }
        let mut order = ascending(self.sorted, |position| position);
        if self.singular {
            order.reverse();
        }
        for (index, &position) in order.iter().enumerate() {
            (self.values[index], self.order[index]) = (self.sorted[position], position as u32);
        }
    }

    fn sort(&mut self, factors: Option<[R; 2]>, edge: impl Fn(usize) -> R) {
        let len = self.values.len();
        let tie = |row: usize| match row + 1 {
            end if self.singular && end == len => 0,
            end if self.singular && end == self.upper => 1,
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

    fn deflate(&mut self) {
        let (zeros, floor, mut kept, mut last) = (self.zeros(), self.floor(), 0, 0);
        for position in 0..self.values.len() {
            let (mut d, mut z) = (self.sorted[position], self.z[position]);
            (self.cosines[position], self.sines[position]) = (R::ONE, R::ZERO);
            (self.slots[position], self.partners[position]) = (SMALL, SMALL);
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
                    self.sorted[last] = if self.singular { moved.abs() } else { moved };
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

    /// Gives `set` each row of a column of the factor, and its element.
    pub fn column(&self, index: usize, is_left: bool, mut set: impl FnMut(usize, R)) {
        let (len, equation) = (self.values.len(), self.equation());
        let Some(&own) = self.order.get(index) else {
            return (0..len).for_each(|row| set(row, R::ZERO));
        };
        let vector = match self.slots[own as usize] as usize {
            slot if slot < equation.poles.len() => {
                let root = [self.sorted[own as usize], self.anchors[slot], self.offsets[slot]];
                equation.vector(self.z, root, is_left)
            }
            _ => Reused::filled(R::ZERO, equation.poles.len()),
        };
        let unit = |position: u32| if position == own { R::ONE } else { R::ZERO };
        // The rotations are undone from the last, and each leaves an element for its partner.
        let mut carried = R::ZERO;
        for position in (0..len).rev() {
            let (row, partner) = (self.rows[position] as usize, self.partners[position]);
            let x = match self.slots[position] {
                SMALL => {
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

/// The indices of some values in their ascending order.
fn ascending<R: Real>(values: &[R], tie: impl Fn(usize) -> usize) -> Reused<usize> {
    let mut order = Reused::from_iter(0..values.len());
    let key = |index: usize| -> f64 { (values[index] + R::ZERO).into() };
    order.sort_unstable_by(|&x, &y| key(x).total_cmp(&key(y)).then(tie(x).cmp(&tie(y))));
    order
}

/// The cosine and sine of a vector, and its length.
fn rotation<R: Real>(x: R, y: R) -> [R; 3] {
    let largest = x.abs().max(y.abs());
    if largest == R::ZERO {
        return [R::ONE, R::ZERO, R::ZERO];
    }
    let (x, y) = (x / largest, y / largest);
    let length = (x * x + y * y).sqrt();
    [x / length, y / length, largest * length]
}
