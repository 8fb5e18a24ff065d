//! Element access to operands in host memory, for the references.

use super::operand::{Operand, Value};
use crate::base::{Field, Scalar, Structure, c64, scaled};

/// Access to one member of an operand in host memory, whose elements are `T`.
pub(crate) struct Host<'a, T> {
    operand: &'a Operand,
    /// The address of the member's first element.
    start: *mut T,
}

impl<'a, T: Copy> Host<'a, T> {
    /// Gives access to one member of an operand.
    ///
    /// # Safety
    /// The operand meets the conditions of `Operation::reference` for as long as this lives, and
    /// only an output is written.
    pub unsafe fn new(operand: &'a Operand, member: usize) -> Self {
        assert!(member < operand.count() && size_of::<T>() == operand.element.bytes());
        Self { operand, start: operand.address(member) as *mut T }
    }

    /// The address of element `(i, j)`.
    fn place(&self, i: usize, j: usize) -> *mut T {
        let layout = &self.operand.layout;
        assert!(i < layout.rows() && j < layout.cols());
        self.start.wrapping_add(layout.index(0, i, j).wrapping_sub(layout.offset()))
    }

    /// The bits that are stored at `(i, j)`, whatever the operand's structure and conjugation.
    pub fn stored(&self, i: usize, j: usize) -> T {
        // SAFETY: the place is an element of the operand, for which `new`'s caller vouches.
        unsafe { self.place(i, j).read() }
    }

    /// Stores a value at `(i, j)`.
    pub fn set(&mut self, i: usize, j: usize, value: T) {
        // SAFETY: the place is an element of the operand, for which `new`'s caller vouches.
        unsafe { self.place(i, j).write(value) }
    }

    /// Stores `value(i)` in each row `i` of a column of an output, which must be general.
    pub fn set_column(&mut self, j: usize, value: impl Fn(usize) -> T) {
        let (top, step) = (self.place(0, j), self.operand.layout.row_stride());
        for i in 0..self.operand.rows() {
            // SAFETY: the place is an element of the operand, for which `new`'s caller vouches.
            unsafe { top.wrapping_offset(step.wrapping_mul(i as isize)).write(value(i)) }
        }
    }

    /// A column of an output, which must be general and contiguous.
    pub fn column(&mut self, j: usize) -> &mut [T] {
        assert!(self.operand.layout.row_stride() == 1);
        // SAFETY: these are the elements of the column, and the borrow keeps out other access.
        unsafe { std::slice::from_raw_parts_mut(self.place(0, j), self.operand.rows()) }
    }

    /// The first `N` columns of an output, which must be general and contiguous.
    pub fn columns<const N: usize>(&mut self) -> [&mut [T]; N] {
        // SAFETY: the columns of an output do not overlap.
        std::array::from_fn(|j| unsafe { &mut *std::ptr::from_mut(self.column(j)) })
    }

    /// Exchanges two rows of an output.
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
        let is_stored = |i, j| self.operand.stored_rows(j).contains(&i);
        let value = match self.operand.structure {
            Structure::Hermitian(_) if i == j => T::from_c64(self.stored(i, j).to_c64().re.into()),
            _ if is_stored(i, j) => self.stored(i, j),
            Structure::Symmetric(_) if is_stored(j, i) => self.stored(j, i),
            Structure::Hermitian(_) if is_stored(j, i) => conjugate(self.stored(j, i)),
            _ if i == j => T::ONE,
            _ => T::ZERO,
        };
        if self.operand.conjugated { conjugate(value) } else { value }
    }

    /// Element `(i, j)` as [`get`](Self::get) gives it, in the precision in which sums are formed.
    pub fn wide(&self, i: usize, j: usize) -> T::Acc {
        self.get(i, j).widen()
    }

    /// `factor` times element `(i, j)`. The element is not read if the factor is zero.
    pub fn times(&self, factor: T::Acc, i: usize, j: usize) -> T::Acc {
        if factor == T::Acc::ZERO { factor } else { scaled(factor, self.wide(i, j)) }
    }

    /// Rounds a value to `T` and stores it at `(i, j)`. The diagonal of a Hermitian matrix gets
    /// only the real part.
    pub fn round(&mut self, i: usize, j: usize, value: T::Acc) {
        let real = i == j && matches!(self.operand.structure, Structure::Hermitian(_));
        self.set(i, j, T::narrow(if real { T::Acc::from_real(value.real()) } else { value }));
    }
}

/// Views a table, which is one contiguous column of integers, as a slice of records `R`.
///
/// # Safety
/// The table's handle is a host address, and nothing writes the table while the slice is in use.
pub unsafe fn records<R: bytemuck::Pod>(table: &Operand) -> &[R] {
    match table.rows() * table.element.bytes() / size_of::<R>() {
        0 => &[],
        // SAFETY: the caller vouches for the memory, and drivers align their tables.
        len => unsafe { std::slice::from_raw_parts(table.address(0) as *const R, len) },
    }
}

/// Views `len` contiguous elements as a slice, from `start` elements after an operand's first.
///
/// # Safety
/// As for [`Host::new`]. The elements are among the operand's, and nothing else uses any that are
/// written.
#[allow(clippy::mut_from_ref, reason = "an operand names memory, and does not hold it")]
pub(crate) unsafe fn elements<T>(operand: &Operand, start: u64, len: usize) -> &mut [T] {
    // SAFETY: the caller vouches for the elements.
    unsafe {
        std::slice::from_raw_parts_mut(
            (operand.address(0) as *mut T).wrapping_add(start as usize),
            len,
        )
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
    /// Reads the scalar of one member.
    ///
    /// # Safety
    /// If the scalar is on the device, its handle is a host address and nothing is writing it.
    pub unsafe fn on_host(&self, member: usize) -> c64 {
        match self {
            Self::Host(value) => *value,
            Self::Device(operand) => with_scalar!(operand.precision(), T => {
                // SAFETY: the caller vouches for the memory.
                unsafe { Host::<T>::new(operand, member) }.get(0, 0).to_c64()
            }),
        }
    }

    /// Reads the scalar of one member, as a `T`.
    ///
    /// # Safety
    /// As for [`on_host`](Self::on_host).
    pub unsafe fn of<T: Field>(&self, member: usize) -> T {
        // SAFETY: `on_host` has the conditions of this function.
        T::from_c64(unsafe { self.on_host(member) })
    }
}

/// Implements `Operation::reference` by calling `self.member::<T>(member)` on each member of an
/// operand, with `T` bound to the op's precision.
///
/// `(a)` covers the four fields, `(a, with_scalar)` all six precisions, and `(a in reals)` `f32`
/// and `f64`.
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
    ($operand:ident in reals) => {
        unsafe fn reference(&self) {
            for member in 0..self.$operand.count() {
                // SAFETY: `member` has the conditions of `reference`.
                unsafe {
                    match self.precision() {
                        Precision::F32 => self.member::<f32>(member),
                        _ => self.member::<f64>(member),
                    }
                }
            }
        }
    };
    ($operand:ident) => {
        reference_by_member!($operand, with_field, unreachable!("drivers make this op for fields"));
    };
}
pub(crate) use reference_by_member;
