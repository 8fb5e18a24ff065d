//! The inner loops, and a table of them compiled for each instruction set and field.
//!
//! Every kernel needs a processor with its vectors' instruction set, which a [`Level`] proves.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll into registers")]

mod band;
mod checked_solve;
mod column;
mod direct;
mod divisor;
mod factor;
mod pack;
mod reflect;
mod rotate;
mod tile;

use std::ops::Range;

use tessal_core::op::{CheckedSolve, FrontFactor, FrontPanel, RotateColumns};
use tessal_core::{Field, Scalar, c32, c64};

pub use band::{Elimination, Method, Substitution};
pub use column::first_largest;
pub use factor::{SCALAR_GETRF, scalar_potrf_order};

use self::column::Columns;
pub use self::column::SIDE_BY_SIDE;
use crate::mat::Mat;
use crate::simd::{Lanes, Vector, parts};

/// Where LU records its interchanges, if it makes any.
type Swaps = Option<Mat<u32>>;

/// A move between rows that lie anywhere and slivers.
type OfRows<T> = unsafe fn(&[*mut T], Range<usize>, *mut T, usize);

/// A product that is given `[α, β]`, `A`, `B` and `C`.
type SmallProduct<T> = unsafe fn([T; 2], &Mat<T>, &Mat<T>, &Mat<T>);

/// The kernels for one field, compiled for one instruction set.
#[derive(Clone, Copy)]
pub struct Kernels<T: Field> {
    /// [`band::eliminate`].
    pub band_eliminate: unsafe fn(&mut Elimination<T>, Range<usize>, usize),
    /// [`band::substitute`].
    pub band_substitute: unsafe fn(&Substitution<T>, Mat<T>),
    /// [`checked_solve::checked_solve`].
    pub checked_solve: unsafe fn(&CheckedSolve, Range<usize>, &Self),
    /// One member of a [`FrontFactor`], which `tessal_core` defines.
    pub front_factor: unsafe fn(&FrontFactor, usize),
    /// One member of a [`FrontPanel`], which `tessal_core` defines.
    pub front_panel: unsafe fn(&FrontPanel, usize),
    /// The elements in a vector, which is a power of two.
    pub lanes: usize,
    /// The rows of a register tile, and of a sliver of packed `A`.
    pub mr: usize,
    /// The columns of a register tile, and of a sliver of packed `B`.
    pub nr: usize,
    /// [`pack::pack`] into slivers of `mr` rows.
    pub pack_a: unsafe fn(Mat<T>, *mut T),
    /// [`pack::unpack`] from slivers of `mr` rows.
    pub unpack_a: unsafe fn(Mat<T>, *mut T),
    /// [`pack::pack`] into slivers of `nr` rows. It is given `Bᵀ`.
    pub pack_b: unsafe fn(Mat<T>, *mut T),
    /// [`pack::gather`].
    pub gather: OfRows<T>,
    /// [`pack::scatter`].
    pub scatter: OfRows<T>,
    /// [`tile::multiply`], the microkernel of gemm.
    pub multiply: unsafe fn(usize, [*const T; 2], [T; 2], *mut T, isize),
    /// [`tile::solve`], the microkernel of trsm.
    pub solve: unsafe fn(usize, *const T, bool, *mut T),
    /// [`column::add_columns`]: `y += A x`.
    pub add_columns: unsafe fn(Mat<T>, Mat<T>, *mut T),
    /// [`column::add_dots`]: `y += Aᵀ x`.
    pub add_dots: unsafe fn(Mat<T>, *const T, *mut T),
    /// `add_dots` and `add_columns` in one pass over `A`, as symv needs.
    pub add_both: unsafe fn(Mat<T>, *const T, *mut T, Columns<T>),
    /// [`reflect::reflect`].
    pub reflect: unsafe fn(Mat<T>, *mut T),
    /// [`reflect::reflect_rows`].
    pub reflect_rows: unsafe fn(&Mat<T>, T, &Mat<T>),
    /// [`direct::multiply`].
    pub multiply_small: SmallProduct<T>,
    /// [`direct::substitute`].
    pub substitute: unsafe fn(&Mat<T>, bool, &Mat<T>, bool),
    /// [`rotate::rotate`].
    pub rotate: RotateColumns<T::Real>,
    /// [`factor::getrf`].
    pub getrf: unsafe fn(Mat<T>, Swaps, usize) -> Option<usize>,
    /// [`factor::potrf`].
    pub potrf: unsafe fn(Mat<T>) -> Option<usize>,
}

impl<T: Field> Kernels<T> {
    /// Rounds a number of elements down to whole vectors.
    #[inline(always)]
    pub fn whole_vectors(&self, len: usize) -> usize {
        len & !(self.lanes - 1)
    }
}

/// An instruction set that this processor has.
#[derive(Clone, Copy)]
pub struct Level(&'static Tables);

struct Tables {
    name: &'static str,
    f32: Kernels<f32>,
    f64: Kernels<f64>,
    c32: Kernels<c32>,
    c64: Kernels<c64>,
}

/// A field that has kernels.
pub trait Element: Field {
    fn kernels(level: Level) -> &'static Kernels<Self>;
}

macro_rules! element {
    ($($T:ident),*) => {$(
        impl Element for $T {
            fn kernels(level: Level) -> &'static Kernels<Self> {
                &level.0.$T
            }
        }
    )*};
}
element!(f32, f64, c32, c64);

/// Compiles a kernel as a separate function, with an instruction set enabled.
macro_rules! compiled {
    ([$($features:literal)?] |$($argument:ident: $type:ty),*| $(-> $result:ty)? $body:block) => {{
        $(#[target_feature(enable = $features)])?
        unsafe fn kernel($($argument: $type),*) $(-> $result)? {
            // SAFETY: this function has the conditions of the kernel that it calls.
            unsafe { $body }
        }
        kernel
    }};
}

/// The kernels for `$T` in vectors `$V`, with a tile of `$mv` vectors by `$nv` real columns.
macro_rules! kernels {
    ($on:tt, $T:ty, $V:ty, $mv:literal, $nv:literal) => {{
        type T = $T;
        type R = <T as Scalar>::Real;
        const MR: usize = $mv * <$V>::LANES / parts::<T>();
        const NR: usize = $nv / parts::<T>();
        Kernels {
            band_eliminate: compiled!($on
                |a: &mut Elimination<T>, steps: Range<usize>, limit: usize| {
                    band::eliminate::<T, $V>(a, steps, limit)
                }
            ),
            band_substitute: compiled!($on |with: &Substitution<T>, b: Mat<T>| {
                band::substitute::<T, $V>(with, b)
            }),
            checked_solve: compiled!($on |op: &CheckedSolve, members: Range<usize>, all: &Kernels<T>| {
                checked_solve::checked_solve(op, members, all.getrf)
            }),
            front_factor: compiled!($on |op: &FrontFactor, member: usize| { op.member::<T>(member) }),
            front_panel: compiled!($on |op: &FrontPanel, member: usize| { op.member::<T>(member) }),
            lanes: <$V>::LANES / parts::<T>(),
            mr: MR,
            nr: NR,
            pack_a: compiled!($on |a: Mat<T>, to: *mut T| { pack::pack::<T, MR>(a, to) }),
            unpack_a: compiled!($on |a: Mat<T>, from: *mut T| { pack::unpack::<T, MR>(a, from) }),
            pack_b: compiled!($on |b: Mat<T>, to: *mut T| { pack::pack::<T, NR>(b, to) }),
            gather: compiled!($on |rows: &[*mut T], cols: Range<usize>, to: *mut T, apart: usize| {
                pack::gather::<T, MR>(rows, cols, to, apart)
            }),
            scatter: compiled!($on |rows: &[*mut T], cols: Range<usize>, from: *mut T, apart: usize| {
                pack::scatter::<T, MR>(rows, cols, from, apart)
            }),
            multiply: compiled!($on
                |k: usize, slivers: [*const T; 2], factors: [T; 2], c: *mut T, along: isize| {
                    tile::multiply::<T, $V, $mv, $nv>(k, slivers, factors, c, along)
                }
            ),
            solve: compiled!($on |m: usize, l: *const T, unit: bool, x: *mut T| {
                tile::solve::<T, $V, $mv, $nv>(m, l, unit, x)
            }),
            add_columns: compiled!($on |a: Mat<T>, x: Mat<T>, y: *mut T| {
                column::add_columns::<T, $V>(a, x, |x| x, y)
            }),
            add_dots: compiled!($on |a: Mat<T>, x: *const T, y: *mut T| {
                column::add_dots::<T, $V>(a, x, y, None)
            }),
            add_both: compiled!($on |a: Mat<T>, x: *const T, y: *mut T, also: Columns<T>| {
                column::add_dots::<T, $V>(a, x, y, Some(also))
            }),
            reflect: compiled!($on |v: Mat<T>, z: *mut T| { reflect::reflect::<T, $V, $mv>(v, z) }),
            reflect_rows: compiled!($on |v: &Mat<T>, tau: T, z: &Mat<T>| {
                reflect::reflect_rows::<T, $V>(*v, tau, *z)
            }),
            multiply_small: compiled!($on |factors: [T; 2], a: &Mat<T>, b: &Mat<T>, c: &Mat<T>| {
                direct::multiply::<T, $V>(factors, a, b, c)
            }),
            substitute: compiled!($on |l: &Mat<T>, unit: bool, x: &Mat<T>, is_lower: bool| {
                direct::substitute::<T, $V>(l, unit, x, is_lower)
            }),
            rotate: compiled!($on |x: &mut [R], y: &mut [R], c: R, s: R| {
                rotate::rotate::<$V>(x, y, c, s)
            }),
            getrf: compiled!($on |a: Mat<T>, pivots: Option<Mat<u32>>, first: usize| -> Option<usize> {
                factor::getrf::<T, $V>(a, pivots, first)
            }),
            potrf: compiled!($on |a: Mat<T>| -> Option<usize> { factor::potrf::<T, $V>(a) }),
        }
    }};
}

macro_rules! level {
    ($name:literal, $on:tt, $single:ty, $double:ty, $mv:literal x $nv:literal) => {{
        static TABLES: Tables = Tables {
            name: $name,
            f32: kernels!($on, f32, $single, $mv, $nv),
            f64: kernels!($on, f64, $double, $mv, $nv),
            c32: kernels!($on, c32, $single, $mv, $nv),
            c64: kernels!($on, c64, $double, $mv, $nv),
        };
        Level(&TABLES)
    }};
}

impl Level {
    /// The instruction sets that this processor has, fastest first. A tile takes three quarters of the registers.
    pub fn available() -> Vec<Self> {
        let mut levels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            use std::arch::x86_64::{__m256, __m256d, __m512, __m512d};
            if is_x86_feature_detected!("avx512f") {
                levels.push(level!("avx512", ["avx512f,avx2,fma"], __m512, __m512d, 3 x 8));
            }
            levels.push(level!("avx2", ["avx2,fma"], __m256, __m256d, 2 x 6));
        }
        #[cfg(target_arch = "aarch64")]
        if std::arch::is_aarch64_feature_detected!("neon") {
            use std::arch::aarch64::{float32x4_t, float64x2_t};
            levels.push(level!("neon", ["neon"], float32x4_t, float64x2_t, 3 x 8));
        }
        levels.push(level!("portable", [], Lanes<f32, 4>, Lanes<f64, 2>, 2 x 4));
        levels
    }

    /// The shapes of AVX-512 in plain arrays, so that any processor can test them.
    #[cfg(test)]
    pub fn widest_emulated() -> Self {
        level!("emulated", [], Lanes<f32, 16>, Lanes<f64, 8>, 3 x 8)
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }
}
