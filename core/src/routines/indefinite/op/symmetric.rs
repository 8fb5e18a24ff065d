//! What the references of the ops on symmetric indefinite matrices share.

use std::slice;

use crate::backend::Operand;
use crate::base::{Field, Structure};

/// One member of an operand in full storage, with its place worked out once, since the CPU backend
/// runs these loops too.
pub(crate) struct Dense<T> {
    start: *mut T,
    size: [usize; 2],
    strides: [isize; 2],
    conjugated: bool,
    hermitian: bool,
}

impl<T: Copy> Dense<T> {
    /// # Safety
    /// As for `Host::new`.
    pub unsafe fn new(operand: &Operand, member: usize) -> Self {
        assert!(member < operand.count() && size_of::<T>() == operand.element.bytes());
        Self {
            start: operand.address(member) as *mut T,
            size: [operand.rows(), operand.cols()],
            strides: [operand.layout.row_stride(), operand.layout.col_stride()],
            conjugated: operand.conjugated,
            hermitian: matches!(operand.structure, Structure::Hermitian(_)),
        }
    }

    #[inline]
    fn place(&self, i: usize, j: usize) -> *mut T {
        assert!(i < self.size[0] && j < self.size[1]);
        let [down, along] = self.strides;
        self.start.wrapping_offset(i as isize * down + j as isize * along)
    }

    /// What is stored at `(i, j)`.
    #[inline]
    pub fn stored(&self, i: usize, j: usize) -> T {
        // SAFETY: the place is an element of the operand, for which `new`'s caller vouches.
        unsafe { self.place(i, j).read() }
    }

    #[inline]
    pub fn set(&mut self, i: usize, j: usize, value: T) {
        // SAFETY: as in `stored`.
        unsafe { self.place(i, j).write(value) }
    }

    #[inline]
    pub fn swap(&mut self, (i, j): (usize, usize), (p, q): (usize, usize)) {
        // SAFETY: as in `stored`.
        unsafe { self.place(i, j).swap(self.place(p, q)) }
    }

    /// A contiguous column, from a row that it has.
    pub fn column(&mut self, top: usize, j: usize) -> &mut [T] {
        assert!(self.strides[0] == 1);
        // SAFETY: as in `stored`, for elements that follow each other.
        unsafe { slice::from_raw_parts_mut(self.place(top, j), self.size[0] - top) }
    }
}

impl<T: Field> Dense<T> {
    /// The element across the diagonal from one of this value.
    #[inline]
    pub fn mirror(&self, x: T) -> T {
        if self.hermitian { x.conjugate() } else { x }
    }

    /// As much of a value as the diagonal can hold.
    #[inline]
    pub fn on_diagonal(&self, x: T) -> T {
        if self.hermitian { T::from_real(x.real()) } else { x }
    }

    /// Any element of the matrix that the lower triangle stands for.
    #[inline]
    pub fn entry(&self, i: usize, j: usize) -> T {
        let x = self.stored(i.max(j), i.min(j));
        let x = if self.conjugated { x.conjugate() } else { x };
        match i.cmp(&j) {
            std::cmp::Ordering::Less => self.mirror(x),
            std::cmp::Ordering::Equal => self.on_diagonal(x),
            std::cmp::Ordering::Greater => x,
        }
    }
}

/// The solver of `[a b; c d] x = y`. It divides by `b` and `c` first, which in a 2 × 2 pivot are
/// large enough to keep every product in range.
pub(crate) fn pair_solver<T: Field>([a, b, c, d]: [T; 4]) -> impl Fn([T; 2]) -> [T; 2] {
    let (p, q) = (a.quotient(b), d.quotient(c));
    let scale = T::ONE.quotient(p * q - T::ONE);
    move |[y0, y1]| {
        let (u, w) = (y0.quotient(b), y1.quotient(c));
        [scale * (q * u - w), scale * (p * w - u)]
    }
}
