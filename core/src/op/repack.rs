//! The copy between members of mixed sizes and a batch of one size.

use super::host::{Host, reference_by_member};
use super::{Access, Operand, Operation};
use crate::tuning::Shape;
use crate::view::Structure;
use crate::{Field, Precision};

/// Copies the stored elements of each member to the top left of a larger matrix, and fills the rest of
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
}

impl Repack {
    unsafe fn member<T: Field>(&self, place: usize) {
        let own = self.mixed.member(place);
        // SAFETY: the conditions of `reference` hold.
        let (mut a, mut padded) =
            unsafe { (Host::<T>::new(&own, 0), Host::<T>::new(&self.padded, place)) };
        let end = if own.structure == Structure::General { usize::MAX } else { own.cols() };
        for j in 0..self.padded.cols() {
            let stored = if j < own.cols() { own.stored_rows(j) } else { 0..0 };
            let stored = stored.start..stored.end.min(end);
            if self.back {
                stored.for_each(|i| a.set(i, j, padded.stored(i, j)));
                continue;
            }
            for i in 0..self.padded.rows() {
                let element = match stored.contains(&i) {
                    true if own.conjugated => a.stored(i, j).conjugate(),
                    true => a.stored(i, j),
                    false if self.ones && i == j => T::ONE,
                    false => T::ZERO,
                };
                padded.set(i, j, element);
            }
        }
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
        vec![(from, Access::Read), (to, Access::Write)]
    }

    reference_by_member!(padded);
}
