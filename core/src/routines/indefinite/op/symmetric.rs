//! What the references of `Sytrf` and `Sytrs` share: fast access to elements, and the solve with a
//! 2 × 2 pivot.

use std::slice;

use crate::backend::Operand;
use crate::base::{Field, Structure};

/// One member of an operand in full storage, in host memory. Unlike `Host` it works its address out
/// once, since the CPU backend runs these loops too.
pub(crate) struct Strided<T> {
    start: *mut T,
    size: [usize; 2],
    strides: [isize; 2],
    conjugated: bool,
    hermitian: bool,
}

impl<T: Copy> Strided<T> {
    /// Gives access to one member of an operand.
    ///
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

    /// The address of element `(i, j)`.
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

    /// Stores a value at `(i, j)`.
    #[inline]
    pub fn set(&mut self, i: usize, j: usize, value: T) {
        // SAFETY: `place` gives only elements of the operand, for which `new`'s caller vouches.
        unsafe { self.place(i, j).write(value) }
    }

    /// Exchanges two stored elements.
    #[inline]
    pub fn swap(&mut self, (i, j): (usize, usize), (p, q): (usize, usize)) {
        // SAFETY: `place` gives only elements of the operand, for which `new`'s caller vouches.
        unsafe { self.place(i, j).swap(self.place(p, q)) }
    }

    /// Column `j` from row `top` down. The column must be contiguous, and have that row.
    pub fn column(&mut self, top: usize, j: usize) -> &mut [T] {
        assert!(self.strides[0] == 1);
        // SAFETY: these are contiguous elements of the operand, for which `new`'s caller vouches.
        unsafe { slice::from_raw_parts_mut(self.place(top, j), self.size[0] - top) }
    }
}

impl<T: Field> Strided<T> {
    /// The value across the diagonal from `x`: its conjugate in a Hermitian matrix, and otherwise
    /// `x`.
    #[inline]
    pub fn mirror(&self, x: T) -> T {
        if self.hermitian { x.conjugate() } else { x }
    }

    /// `x` as an element of the diagonal, which is real in a Hermitian matrix.
    #[inline]
    pub fn on_diagonal(&self, x: T) -> T {
        if self.hermitian { T::from_real(x.real()) } else { x }
    }

    /// Element `(i, j)` of the whole matrix that the lower triangle stands for.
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

/// Returns the function that solves `[a b; c d] x = y` for `x`. It divides by `b` and `c` first,
/// which in a 2 × 2 pivot are large enough to keep every product in range.
pub(crate) fn pair_solver<T: Field>([a, b, c, d]: [T; 4]) -> impl Fn([T; 2]) -> [T; 2] {
    let (p, q) = (a.quotient(b), d.quotient(c));
    let scale = T::ONE.quotient(p * q - T::ONE);
    move |[y0, y1]| {
        let (u, w) = (y0.quotient(b), y1.quotient(c));
        [scale * (q * u - w), scale * (p * w - u)]
    }
}
