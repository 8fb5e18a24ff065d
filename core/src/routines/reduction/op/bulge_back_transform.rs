//! The product with the reflectors that chased the bulges of a band.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};

/// `Z = Q Z`, where `Q` is one of the factors of a [`BulgeChase`](crate::op::BulgeChase).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BulgeBackTransform {
    /// `n × n`, as the chase left them, or their conjugates.
    pub reflectors: Operand,
    /// The width of the band.
    pub width: usize,
    /// `n × m`, general.
    pub z: Output,
}

impl BulgeBackTransform {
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
