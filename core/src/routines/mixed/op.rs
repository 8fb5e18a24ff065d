//! The op that copies between a batch of mixed sizes and a padded batch of one size.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Structure};

/// Copies the stored elements of each member of a mixed batch to a corner of a larger matrix, and
/// pads the rest. It also copies them [`back`](Self::back).
///
/// Of a member that is not general, only the rows up to its number of columns are copied. LAPACK
/// has no counterpart; for one member this is `laset` and `lacpy`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Repack {
    /// The source: the [`mixed`](Self::mixed) batch, or on the way `back` the
    /// [`padded`](Self::padded) one.
    pub from: Operand,
    /// The destination: the padded batch, or on the way `back` the mixed one.
    pub to: Output,
    /// Whether the padding has ones on the diagonal. The rest of it is zero.
    pub ones: bool,
    /// Whether the copy goes from the padded batch to the mixed one.
    pub back: bool,
    /// Whether each member, which is then square, lies at the bottom right of its padded matrix and
    /// not at the top left.
    pub padding_first: bool,
    /// On the way back, the status of a factorization of the padded matrix: 1 × 1 indices. It is
    /// renumbered in place, to count pivots from the member's first row.
    pub status: Option<Output>,
    /// On the way back, the pivots of that factorization, and an output of the same size for the
    /// member's pivots. The output leaves out the padding's steps, counts rows from the member's
    /// first, and ends with steps that exchange nothing. Pivots come only with a status.
    pub pivots: Option<(Operand, Output)>,
}

impl Repack {
    /// The op that copies mixed members to the top left of a padded batch, and fills the rest with
    /// zeros.
    pub(crate) fn new(from: Operand, to: Output) -> Self {
        Self {
            from,
            to,
            ones: false,
            back: false,
            padding_first: false,
            status: None,
            pivots: None,
        }
    }

    /// The batch of mixed sizes. It has [`sizes`](Operand::sizes), and any structure.
    pub fn mixed(&self) -> &Operand {
        if self.back { &self.to } else { &self.from }
    }

    /// The batch of one size. It is general, and large enough for what is copied of any member.
    pub fn padded(&self) -> &Operand {
        if self.back { &self.from } else { &self.to }
    }

    /// Counts the status and the pivots from the member's first row, which is row `skipped` of the
    /// padded matrix.
    unsafe fn renumber(&self, member: usize, skipped: usize) {
        // SAFETY: the conditions of `reference` hold.
        let indices = |operand| unsafe { Host::<u32>::new(operand, member) };
        if let Some(mut status) = self.status.as_deref().map(indices) {
            status.set(0, 0, status.stored(0, 0).saturating_sub(skipped as u32));
        }
        if let Some([from, mut to]) = self.pivots.as_ref().map(|(from, to)| [from, to].map(indices))
        {
            let steps = self.padded().cols();
            for j in 0..steps {
                let row =
                    (j + skipped < steps).then(|| from.stored(j + skipped, 0) - skipped as u32);
                to.set(j, 0, row.unwrap_or(j as u32));
            }
        }
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        let unpadded = self.mixed().member(member);
        // SAFETY: the conditions of `reference` hold.
        let (mut a, mut padded) =
            unsafe { (Host::<T>::new(&unpadded, 0), Host::<T>::new(self.padded(), member)) };
        let end =
            if unpadded.structure == Structure::General { usize::MAX } else { unpadded.cols() };
        let skipped = if self.padding_first { self.padded().cols() - unpadded.cols() } else { 0 };
        for col in 0..self.padded().cols() {
            // The padding's indices wrap around to lie outside the member.
            let j = col.wrapping_sub(skipped);
            let stored = if j < unpadded.cols() { unpadded.stored_rows(j) } else { 0..0 };
            let stored = stored.start..stored.end.min(end);
            if self.back {
                stored.for_each(|i| a.set(i, j, padded.stored(i + skipped, col)));
                continue;
            }
            for row in 0..self.padded().rows() {
                let i = row.wrapping_sub(skipped);
                let element = match stored.contains(&i) {
                    true if unpadded.conjugated => a.stored(i, j).conjugate(),
                    true => a.stored(i, j),
                    false if self.ones && i == j => T::ONE,
                    false => T::ZERO,
                };
                padded.set(row, col, element);
            }
        }
        // SAFETY: the callee has the conditions of this function.
        unsafe { self.renumber(member, skipped) }
    }
}

impl Operation for Repack {
    fn name(&self) -> &'static str {
        "repack"
    }

    fn precision(&self) -> Precision {
        self.padded().precision()
    }

    fn shape(&self) -> Shape {
        self.padded().shape(self.padded().cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let (from_pivots, to_pivots) = self.pivots.as_mut().map(|(from, to)| (from, to)).unzip();
        let outputs = [&mut self.to].into_iter().chain(&mut self.status).chain(to_pivots);
        list_operands([&mut self.from].into_iter().chain(from_pivots), outputs, [])
    }

    reference_by_member!(to);
}
