//! The op that generates a pseudo-random matrix, for sketches and estimates.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};

/// Fills a matrix with real pseudo-random numbers, uniform in `±1/16`.
///
/// LAPACK's nearest is `larnv`. Here each number is a hash of its row and column, and so is the
/// same in every member, call and precision.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "larnv")]
pub struct RandomSketch {
    /// The matrix to overwrite: `m × n`, general.
    pub to: Output,
}

/// The finaliser of MurmurHash3.
fn mix(x: u32) -> u32 {
    let x = (x ^ x >> 16).wrapping_mul(0x85eb_ca6b);
    let x = (x ^ x >> 13).wrapping_mul(0xc2b2_ae35);
    x ^ x >> 16
}

/// Element `(i, j)` of a [`RandomSketch`].
pub fn sketch_element(i: usize, j: usize) -> f64 {
    f64::from(mix(mix(j as u32 + 1).wrapping_add(i as u32)) as i32 >> 8) / f64::from(1 << 27)
}

impl RandomSketch {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let mut to = unsafe { Host::new(&self.to, member) };
        for (i, j) in self.to.stored() {
            to.set(i, j, T::from_c64(sketch_element(i, j).into()));
        }
    }
}

impl Operation for RandomSketch {
    fn name(&self) -> &'static str {
        "random_sketch"
    }

    fn precision(&self) -> Precision {
        self.to.precision()
    }

    fn shape(&self) -> Shape {
        self.to.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([], [&mut self.to], [])
    }

    reference_by_member!(to);
}
