//! The op that moves rows into and out of fronts.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Operand, Operation, Output, elements, list_operands, records, reference_by_member,
};
use crate::base::{Field, Precision, scaled};

/// A run of contiguous elements, and where they go.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct RowMove {
    /// The place of the first element in [`FrontAssembly::from`].
    pub from: u64,
    /// The number of elements.
    pub len: u64,
    /// The place in [`FrontAssembly::to`] that the elements' new places are counted from. Sums wrap
    /// around.
    pub to: u64,
    /// Where the new places are listed in [`FrontAssembly::maps`], unless this is
    /// [`IN_ORDER`](Self::IN_ORDER).
    pub map: u64,
}

impl RowMove {
    /// The map of elements that stay contiguous.
    pub const IN_ORDER: u64 = u64::MAX;
}

/// Makes [`RowMove`]s, no two of which write the same element: the assembly of fronts, and the
/// packing of what they leave.
///
/// LAPACK has no counterpart. It is `spqr_assemble`, `spqr_rhpack` and `spqr_cpack` in
/// SuiteSparseQR.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrontAssembly {
    /// A column of `u64` that holds [`RowMove`] records.
    pub moves: Operand,
    /// The moves to make.
    pub made: Range<usize>,
    /// A column of `u32`, with the new places that moves refer to.
    pub maps: Operand,
    /// The column of elements that is read.
    pub from: Operand,
    /// A power of two, by which each element is multiplied.
    pub scale: f64,
    /// The column of elements that is written.
    pub to: Output,
}

impl FrontAssembly {
    unsafe fn member<T: Field>(&self, _: usize) {
        let scale = T::from_c64(self.scale.into());
        // SAFETY: the conditions of `reference` hold, and the driver's tables keep to the operands.
        unsafe {
            for &RowMove { from, len, to, map } in &records(&self.moves)[self.made.clone()] {
                let values =
                    elements::<T>(&self.from, from, len as usize).iter().map(|&x| scaled(scale, x));
                if map == RowMove::IN_ORDER {
                    elements(&self.to, to, len as usize)
                        .iter_mut()
                        .zip(values)
                        .for_each(|(to, x)| *to = x);
                    continue;
                }
                let first = (self.to.address(0) as *mut T).wrapping_add(to as usize);
                for (&place, x) in records::<u32>(&self.maps)[map as usize..].iter().zip(values) {
                    *first.wrapping_add(place as usize) = x;
                }
            }
        }
    }
}

impl Operation for FrontAssembly {
    fn name(&self) -> &'static str {
        "front_assembly"
    }

    fn precision(&self) -> Precision {
        self.to.precision()
    }

    fn shape(&self) -> Shape {
        Shape::new(self.made.len(), 1, 0, 1)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.moves, &mut self.maps, &mut self.from], [&mut self.to], [])
    }

    reference_by_member!(to);
}
