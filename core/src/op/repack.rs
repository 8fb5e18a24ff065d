//! The copy between members of mixed sizes and a batch of one size.

use super::host::{Host, reference_by_member};
use super::{Access, Operand, Operation};
use crate::tuning::Shape;
use crate::view::Structure;
use crate::{Field, Precision};

/// Copies the stored elements of each member to a corner of a larger matrix, and fills the rest of
/// that in. A member that is not general counts only as far as it is square.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Repack {
    /// It has [`sizes`](Operand::sizes), and any structure.
    pub mixed: Operand,
    /// General, and no smaller than the part that counts.
    pub padded: Operand,
    /// Whether the filling has ones on its diagonal. All else is zero.
    pub ones: bool,
    /// Whether the same elements go back instead.
    pub back: bool,
    /// Whether members, which are then square, lie at the bottom right and not at the top left.
    pub padding_first: bool,
    /// The 1 × 1 status of a factorization of the padded matrix. On the way back, a failure loses the padding's steps.
    pub status: Option<Operand>,
    /// That factorization's pivots, and as many for the member. Those lose the padding's steps and rows too, and
    /// end with steps that exchange nothing. They come only with a status.
    pub pivots: Option<[Operand; 2]>,
}

impl Repack {
    /// The copy to the top left of matrices of zeros.
    pub(crate) fn new(mixed: Operand, padded: Operand) -> Self {
        let (status, pivots) = (None, None);
        Self { mixed, padded, ones: false, back: false, padding_first: false, status, pivots }
    }

    /// Counts the status and the pivots from the member's first row, which is row `skipped` of the padded matrix.
    unsafe fn renumber(&self, place: usize, skipped: usize) {
        // SAFETY: the conditions of `reference` hold.
        let indices = |operand| unsafe { Host::<u32>::new(operand, place) };
        if let Some(mut status) = self.status.as_ref().map(indices) {
            status.set(0, 0, status.stored(0, 0).saturating_sub(skipped as u32));
        }
        if let Some([from, mut to]) = self.pivots.as_ref().map(|both| both.each_ref().map(indices))
        {
            let steps = self.padded.cols();
            for j in 0..steps {
                let row =
                    (j + skipped < steps).then(|| from.stored(j + skipped, 0) - skipped as u32);
                to.set(j, 0, row.unwrap_or(j as u32));
            }
        }
    }

    unsafe fn member<T: Field>(&self, place: usize) {
        let own = self.mixed.member(place);
        // SAFETY: the conditions of `reference` hold.
        let (mut a, mut padded) =
            unsafe { (Host::<T>::new(&own, 0), Host::<T>::new(&self.padded, place)) };
        let end = if own.structure == Structure::General { usize::MAX } else { own.cols() };
        let skipped = if self.padding_first { self.padded.cols() - own.cols() } else { 0 };
        for col in 0..self.padded.cols() {
            // The padding's indices wrap around to lie outside the member.
            let j = col.wrapping_sub(skipped);
            let stored = if j < own.cols() { own.stored_rows(j) } else { 0..0 };
            let stored = stored.start..stored.end.min(end);
            if self.back {
                stored.for_each(|i| a.set(i, j, padded.stored(i + skipped, col)));
                continue;
            }
            for row in 0..self.padded.rows() {
                let i = row.wrapping_sub(skipped);
                let element = match stored.contains(&i) {
                    true if own.conjugated => a.stored(i, j).conjugate(),
                    true => a.stored(i, j),
                    false if self.ones && i == j => T::ONE,
                    false => T::ZERO,
                };
                padded.set(row, col, element);
            }
        }
        // SAFETY: the conditions are the same.
        unsafe { self.renumber(place, skipped) }
    }
}

impl Operation for Repack {
    fn name(&self) -> &'static str {
        "repack"
    }

    fn precision(&self) -> Precision {
        self.padded.precision()
    }

    fn shape(&self) -> Shape {
        self.padded.shape(self.padded.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let [from, to] = match self.back {
            true => [&mut self.padded, &mut self.mixed],
            false => [&mut self.mixed, &mut self.padded],
        };
        let mut all = vec![(from, Access::Read), (to, Access::Write)];
        all.extend(self.status.as_mut().map(|status| (status, Access::Write)));
        if let Some([from, to]) = &mut self.pivots {
            all.extend([(from, Access::Read), (to, Access::Write)]);
        }
        all
    }

    reference_by_member!(padded);
}
