//! The moving of rows into and out of fronts.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::host::{elements, records, reference_by_member, scaled};
use super::{Access, Operand, Operation, listed};
use crate::tuning::Shape;
use crate::{Field, Precision};

/// Contiguous elements, and where they go.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Move {
    /// The first one's place.
    pub from: u64,
    /// Their number.
    pub len: u64,
    /// What their new places are counted from. Sums wrap around.
    pub to: u64,
    /// Where those places are listed in [`Spread::maps`], unless this is [`IN_ORDER`](Self::IN_ORDER).
    pub map: u64,
}

impl Move {
    /// The map of elements that stay contiguous.
    pub const IN_ORDER: u64 = u64::MAX;
}

/// Makes [`Move`]s, no two of which write the same element.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spread {
    /// A column of `u64` that holds the records.
    pub moves: Operand,
    /// The ones to make.
    pub made: Range<usize>,
    /// A column of `u32`.
    pub maps: Operand,
    /// A column of elements.
    pub from: Operand,
    /// A power of two, by which each element is multiplied.
    pub scale: f64,
    /// A column of elements.
    pub to: Operand,
}

impl Spread {
    unsafe fn member<T: Field>(&self, _: usize) {
        let scale = T::from_c64(self.scale.into());
        // SAFETY: the conditions of `reference` hold, and the driver's tables keep to the operands.
        unsafe {
            for &Move { from, len, to, map } in &records(&self.moves)[self.made.clone()] {
                let values =
                    elements::<T>(&self.from, from, len as usize).iter().map(|&x| scaled(scale, x));
                if map == Move::IN_ORDER {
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

impl Operation for Spread {
    fn name(&self) -> &'static str {
        "spread"
    }

    fn precision(&self) -> Precision {
        self.to.precision()
    }

    fn shape(&self) -> Shape {
        Shape::new(self.made.len(), 1, 0, 1)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        listed([&mut self.moves, &mut self.maps, &mut self.from], [&mut self.to], [])
    }

    reference_by_member!(to);
}
