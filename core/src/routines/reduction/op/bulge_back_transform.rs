//! The op that applies the reflectors of bulge chasing to eigenvectors or singular vectors.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};

/// Multiplies by a unitary factor of a [`BulgeChase`](crate::op::BulgeChase): `Z = Q Z`.
///
/// This is the back-transformation of the second stage of a reduction in two stages. LAPACK has no
/// counterpart, since its drivers in two stages find no vectors.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BulgeBackTransform {
    /// The reflectors, as the chase wrote them to [`q`](crate::op::BulgeChase::q) or
    /// [`p`](crate::op::BulgeChase::p), and perhaps conjugated: `n × n`, a unit lower triangle.
    pub reflectors: Operand,
    /// The number of subdiagonals that the band had, which is the length of a reflector.
    pub width: usize,
    /// `Z`, which is overwritten: `n × m`, general.
    pub z: Output,
}

impl BulgeBackTransform {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let [v, mut z] = [&self.reflectors, &self.z].map(|x| unsafe { Host::<T>::new(x, member) });
        let n = self.z.rows();
        for sweep in (0..n - 1).rev() {
            for head in (sweep + 1..n).step_by(self.width) {
                let tail = head + 1..n.min(head + self.width);
                for j in 0..self.z.cols() {
                    let terms = tail.clone().map(|i| v.get(i, sweep).conjugate() * z.get(i, j));
                    let weight = v.get(head, sweep) * terms.fold(z.get(head, j), |x, y| x + y);
                    z.set(head, j, z.get(head, j) - weight);
                    tail.clone().for_each(|i| z.set(i, j, z.get(i, j) - v.get(i, sweep) * weight));
                }
            }
        }
    }
}

impl Operation for BulgeBackTransform {
    fn name(&self) -> &'static str {
        "bulge_back_transform"
    }

    fn precision(&self) -> Precision {
        self.z.precision()
    }

    fn shape(&self) -> Shape {
        self.z.shape(self.width)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.reflectors], [&mut self.z], [])
    }

    reference_by_member!(z);
}
