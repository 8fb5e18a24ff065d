//! Arguments as routines see them, whichever interface they came through.
//!
//! An argument that can be illegal knows its position in the call, which is the number that
//! `xerbla` gets.

use std::ffi::c_int;

use tessal::blas::Side;
use tessal::{Uplo, c32, c64};

/// The position of an illegal argument, from 1.
#[derive(Debug, PartialEq)]
pub struct Illegal(pub c_int);

/// The result of checking arguments.
pub type Checked<T = ()> = Result<T, Illegal>;

/// A type of argument, and how each interface passes it.
///
/// # Safety
/// Both functions need a value that is what the routine's specification asks for.
pub trait Argument {
    type Fortran;
    type C;

    unsafe fn from_fortran(raw: Self::Fortran, position: c_int) -> Self;
    unsafe fn from_c(raw: Self::C, position: c_int) -> Self;
}

/// A size, a leading dimension or an increment.
#[derive(Clone, Copy)]
pub struct Int {
    value: c_int,
    position: c_int,
}

impl Int {
    /// Returns the value, unchecked.
    pub fn get(self) -> isize {
        self.value as isize
    }

    /// Returns the value as a length, with a negative one as zero.
    pub fn or_zero(self) -> usize {
        self.value.max(0) as usize
    }

    /// Returns the value, which is illegal if it is under `least`.
    pub fn at_least(self, least: usize) -> Checked<usize> {
        usize::try_from(self.value).ok().filter(|&v| v >= least).ok_or(Illegal(self.position))
    }

    /// Returns the value, which is illegal if it is negative or over `most`.
    pub fn at_most(self, most: usize) -> Checked<usize> {
        self.size().ok().filter(|&size| size <= most).ok_or(Illegal(self.position))
    }

    /// Blames this argument unless `is_legal`.
    pub fn only_if(self, is_legal: bool) -> Checked {
        is_legal.then_some(()).ok_or(Illegal(self.position))
    }

    /// Returns the value, which is illegal if it is negative.
    pub fn size(self) -> Checked<usize> {
        self.at_least(0)
    }

    /// Returns the value as an increment, which is illegal if it is zero.
    pub fn nonzero(self) -> Checked<isize> {
        if self.value == 0 { Err(Illegal(self.position)) } else { Ok(self.get()) }
    }
}

impl Argument for Int {
    type Fortran = *const c_int;
    type C = c_int;

    unsafe fn from_fortran(raw: *const c_int, position: c_int) -> Self {
        // SAFETY: the caller vouches for the pointer.
        Self { value: unsafe { *raw }, position }
    }

    unsafe fn from_c(value: c_int, position: c_int) -> Self {
        Self { value, position }
    }
}

/// An option, which is a letter in Fortran and a constant in C.
#[derive(Clone, Copy)]
pub struct Flag<F> {
    value: Option<F>,
    position: c_int,
}

impl<F: PartialEq> Flag<F> {
    /// Returns the option, which is illegal if the letter or constant names none.
    pub fn get(self) -> Checked<F> {
        self.value.ok_or(Illegal(self.position))
    }

    /// Makes the option `refused` illegal too, for a routine that does not take it.
    pub fn except(self, refused: F) -> Self {
        Self { value: self.value.filter(|value| *value != refused), ..self }
    }
}

/// The argument `trans`, which chooses `op(A)`: `A`, `Aᵀ` or `Aᴴ`.
#[derive(Clone, Copy, PartialEq)]
pub enum Trans {
    No,
    Transpose,
    Adjoint,
}

/// The argument `diag`: whether a triangle's diagonal is stored, or is all ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Diag {
    NonUnit,
    Unit,
}

/// Implements [`Argument`] for a [`Flag`], from each option's Fortran letter and CBLAS constant.
macro_rules! flag {
    ($F:ident: $($letter:literal | $constant:literal => $variant:ident),+) => {
        impl Argument for Flag<$F> {
            type Fortran = *const u8;
            type C = c_int;

            unsafe fn from_fortran(raw: *const u8, position: c_int) -> Self {
                // SAFETY: the caller vouches for one character.
                let value = match unsafe { *raw }.to_ascii_uppercase() {
                    $($letter => Some($F::$variant),)+
                    _ => None,
                };
                Self { value, position }
            }

            unsafe fn from_c(raw: c_int, position: c_int) -> Self {
                let value = match raw {
                    $($constant => Some($F::$variant),)+
                    _ => None,
                };
                Self { value, position }
            }
        }
    };
}

flag!(Trans: b'N' | 111 => No, b'T' | 112 => Transpose, b'C' | 113 => Adjoint);
flag!(Uplo: b'U' | 121 => Upper, b'L' | 122 => Lower);
flag!(Diag: b'N' | 131 => NonUnit, b'U' | 132 => Unit);
flag!(Side: b'L' | 141 => Left, b'R' | 142 => Right);

/// A character option that only LAPACK has, such as `jobz`.
#[derive(Clone, Copy)]
pub struct Letter(Positional<u8>);

impl Letter {
    /// Returns the letter as a capital, which is illegal unless it is among `letters`.
    pub fn among(self, letters: &[u8]) -> Checked<u8> {
        self.0.check(|letter| letters.contains(&letter).then_some(letter))
    }
}

impl Argument for Letter {
    type Fortran = *const u8;
    type C = u8;

    unsafe fn from_fortran(raw: *const u8, position: c_int) -> Self {
        // SAFETY: the caller vouches for one character.
        unsafe { Self::from_c(*raw, position) }
    }

    unsafe fn from_c(letter: u8, position: c_int) -> Self {
        Self(Positional { value: letter.to_ascii_uppercase(), position })
    }
}

/// A number or an array with its position, for a routine in which it can be illegal.
#[derive(Clone, Copy)]
pub struct Positional<A> {
    value: A,
    position: c_int,
}

impl<A> Positional<A> {
    /// Returns what `accept` makes of the value. If that is `None`, the argument is illegal.
    pub fn check<R>(self, accept: impl FnOnce(A) -> Option<R>) -> Checked<R> {
        accept(self.value).ok_or(Illegal(self.position))
    }
}

impl<A: Argument> Argument for Positional<A> {
    type Fortran = A::Fortran;
    type C = A::C;

    unsafe fn from_fortran(raw: A::Fortran, position: c_int) -> Self {
        // SAFETY: the conditions are the same.
        Self { value: unsafe { A::from_fortran(raw, position) }, position }
    }

    unsafe fn from_c(raw: A::C, position: c_int) -> Self {
        // SAFETY: the conditions are the same.
        Self { value: unsafe { A::from_c(raw, position) }, position }
    }
}

/// An array, with its increment or its leading dimension.
pub type Strided<T> = (Array<T>, Int);

/// The address of a caller's array.
///
/// An `Array` comes only from an argument, so the caller vouches for every element that the
/// routine's specification reads or writes there. A routine must ask for no others.
#[derive(Clone, Copy)]
pub struct Array<T>(*mut T);

impl<T> Array<T> {
    pub fn address(self) -> *mut T {
        self.0
    }

    /// Writes a result that is one value.
    pub fn set(self, value: T) {
        // SAFETY: the routine's caller vouches for these elements of the array.
        unsafe { self.0.write(value) }
    }

    /// Reads the array's first `len` elements.
    pub fn read(self, len: usize) -> impl Iterator<Item = T> {
        // SAFETY: the routine's caller vouches for these elements of the array.
        (0..len).map(move |at| unsafe { self.0.add(at).read() })
    }

    /// Overwrites the array's first elements.
    pub fn write(self, values: impl IntoIterator<Item = T>) {
        for (at, value) in values.into_iter().enumerate() {
            // SAFETY: the routine's caller vouches for these elements of the array.
            unsafe { self.0.add(at).write(value) }
        }
    }
}

impl<T: Copy> Array<T> {
    /// Writes the first columns of a matrix whose leading dimension has been checked.
    pub fn write_columns<'a>(self, lead: Int, columns: impl Iterator<Item = &'a [T]>)
    where
        T: 'a,
    {
        for (j, column) in columns.enumerate() {
            Self(self.0.wrapping_add(j * lead.or_zero())).write(column.iter().copied());
        }
    }
}

impl<T> Argument for Array<T> {
    type Fortran = *mut T;
    type C = *mut T;

    unsafe fn from_fortran(raw: *mut T, _: c_int) -> Self {
        Self(raw)
    }

    unsafe fn from_c(raw: *mut T, _: c_int) -> Self {
        Self(raw)
    }
}

/// Implements [`Argument`] for scalars. CBLAS passes real ones by value, and complex ones by
/// address.
macro_rules! numbers {
    ($real:ty, $complex:ty) => {
        impl Argument for $real {
            type Fortran = *const Self;
            type C = Self;

            unsafe fn from_fortran(raw: *const Self, _: c_int) -> Self {
                // SAFETY: the caller vouches for the pointer.
                unsafe { *raw }
            }

            unsafe fn from_c(value: Self, _: c_int) -> Self {
                value
            }
        }

        impl Argument for $complex {
            type Fortran = *const Self;
            type C = *const Self;

            unsafe fn from_fortran(raw: *const Self, _: c_int) -> Self {
                // SAFETY: the caller vouches for the pointer.
                unsafe { *raw }
            }

            unsafe fn from_c(raw: *const Self, position: c_int) -> Self {
                // SAFETY: the conditions are the same.
                unsafe { Self::from_fortran(raw, position) }
            }
        }
    };
}

numbers!(f32, c32);
numbers!(f64, c64);
