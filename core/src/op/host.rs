//! Element access to operands in host memory, for the references.

use std::marker::PhantomData;

use super::{Operand, Value};
use crate::view::Structure;
use crate::{Scalar, c64, with_scalar};

/// One member of an operand whose elements are `T`.
pub(super) struct Host<'a, T> {
    operand: &'a Operand,
    member: usize,
    element: PhantomData<T>,
}

impl<'a, T: Copy> Host<'a, T> {
    /// # Safety
    /// The operand meets the conditions of `Operation::reference` for as long as this lives, and
    /// only an output is written.
    pub unsafe fn new(operand: &'a Operand, member: usize) -> Self {
        assert!(member < operand.count() && size_of::<T>() == operand.element.bytes());
        Self { operand, member, element: PhantomData }
    }

    fn place(&self, i: usize, j: usize) -> *mut T {
        let Self { operand, member, .. } = self;
        assert!(i < operand.rows() && j < operand.cols());
        (operand.memory.handle() as *mut T).wrapping_add(operand.layout.index(*member, i, j))
    }

    /// What is stored at `(i, j)`.
    pub fn stored(&self, i: usize, j: usize) -> T {
        // SAFETY: the place is an element of the operand, for which `new`'s caller vouches.
        unsafe { self.place(i, j).read() }
    }

    pub fn set(&mut self, i: usize, j: usize, value: T) {
        // SAFETY: as in `stored`.
        unsafe { self.place(i, j).write(value) }
    }

    pub fn swap_rows(&mut self, first: usize, second: usize) {
        for j in 0..self.operand.cols() {
            let (x, y) = (self.stored(first, j), self.stored(second, j));
            self.set(first, j, y);
            self.set(second, j, x);
        }
    }
}

impl<T: Scalar> Host<'_, T> {
    /// Element `(i, j)` of the matrix that the operand stands for.
    pub fn get(&self, i: usize, j: usize) -> T {
        let conjugate =
            |x: T| if T::PRECISION.is_complex() { T::from_c64(x.to_c64().conj()) } else { x };
        let structure = self.operand.structure;
        let value = match (structure, structure.stored_rows(self.operand.rows(), j).contains(&i)) {
            (Structure::Hermitian(_), _) if i == j => {
                T::from_c64(self.stored(i, j).to_c64().re.into())
            }
            (_, true) => self.stored(i, j),
            (Structure::Symmetric(_), _) => self.stored(j, i),
            (Structure::Hermitian(_), _) => conjugate(self.stored(j, i)),
            _ if i == j => T::ONE,
            _ => T::ZERO,
        };
        if self.operand.conjugated { conjugate(value) } else { value }
    }
}

impl Host<'_, u32> {
    /// Records a failure at `pivot` in a status, unless it has an earlier one.
    pub fn report(&mut self, pivot: usize) {
        if self.stored(0, 0) == 0 {
            self.set(0, 0, pivot as u32 + 1);
        }
    }
}

impl Value {
    /// The value for one member.
    ///
    /// # Safety
    /// If it is on the device, its handle is a host address and nothing is writing it.
    pub unsafe fn on_host(&self, member: usize) -> c64 {
        match self {
            Self::Host(value) => *value,
            Self::Device(operand) => with_scalar!(operand.precision(), T => {
                // SAFETY: the caller vouches for the memory.
                unsafe { Host::<T>::new(operand, member) }.get(0, 0).to_c64()
            }),
        }
    }
}

/// Implements `Operation::reference` by calling `self.member::<T>(member)` on each member of an
/// operand, for the precisions that `with_scalar` or `with_field` covers.
macro_rules! reference_by_member {
    ($operand:ident, $with:ident $(, $otherwise:expr)?) => {
        unsafe fn reference(&self) {
            for member in 0..self.$operand.count() {
                $crate::$with!(self.precision(), T => {
                    // SAFETY: `member` has the conditions of `reference`.
                    unsafe { self.member::<T>(member) }
                } $(, _ => $otherwise)?)
            }
        }
    };
    ($operand:ident) => {
        reference_by_member!($operand, with_field, unreachable!("drivers make this op for fields"));
    };
}
pub(super) use reference_by_member;
