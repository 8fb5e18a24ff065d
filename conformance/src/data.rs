//! Generators of test matrices. An element is a function of its position, so no input needs
//! storing.

use tessal_core::c64;

use crate::case::{Case, Data};
use crate::oracle::Mat;

/// Hashes two numbers into one, with the finaliser of SplitMix64.
#[inline]
pub fn mix(seed: u64, value: u64) -> u64 {
    let x = seed.wrapping_add(value.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Derives a seed from another and a name.
pub fn seed_for(seed: u64, name: &str) -> u64 {
    name.bytes().fold(seed, |seed, byte| mix(seed, byte.into()))
}

/// The generator of the values of one member of one argument.
#[derive(Clone, Copy)]
pub struct Source {
    pub member: usize,
    seed: u64,
    data: Data,
    complex: bool,
}

impl Source {
    pub fn new(case: &Case, argument: &str, member: usize) -> Self {
        let seed = mix(seed_for(case.seed, argument), member as u64);
        Self { member, seed, data: case.data, complex: case.precision.is_complex() }
    }

    /// Makes a generator of random values that belongs to no case.
    pub fn plain(seed: u64, complex: bool) -> Self {
        Self { member: 0, seed, data: Data::Random, complex }
    }

    /// Returns element `(i, j)`, with parts between −1 and 1, or integers from −4 to 3.
    #[inline]
    pub fn at(self, i: usize, j: usize) -> c64 {
        let part = |bits: u64| match self.data {
            Data::Integers => (bits as i64 >> 61) as f64,
            _ => bits as i64 as f64 / -(i64::MIN as f64),
        };
        let bits = mix(self.seed, (j as u64) << 32 | i as u64);
        c64::new(part(bits), if self.complex { part(mix(bits, 0)) } else { 0.0 })
    }

    /// Returns a random index below `len`, or 0 if `len` is. Each `draw` gives another.
    pub fn index(self, draw: usize, len: usize) -> usize {
        mix(!self.seed, draw as u64) as usize % len.max(1)
    }

    /// Whether the case has this kind of values.
    pub fn is_of(self, data: Data) -> bool {
        self.data == data
    }

    /// Whether this member is to have the given defect.
    pub fn has(self, defect: Data) -> bool {
        self.data == defect && self.member.is_multiple_of(2)
    }

    /// The NaN or infinity that this member is to hold, if any.
    pub fn non_finite(self) -> Option<f64> {
        (self.has(Data::Nan).then_some(f64::NAN))
            .or(self.has(Data::Infinity).then_some(f64::INFINITY))
    }

    /// Makes a matrix of random elements.
    pub fn uniform(self, rows: usize, cols: usize) -> Mat {
        Mat::new(rows, cols, move |i, j| self.at(i, j))
    }

    /// Makes a [`uniform`](Self::uniform) matrix, with this member's NaN or infinity, if it has
    /// one, at a random place.
    pub fn with_non_finite(self, rows: usize, cols: usize) -> Mat {
        let a = self.uniform(rows, cols);
        let place = (self.index(0, rows), self.index(1, cols));
        self.non_finite().map_or(a.clone(), |value| a.with(place, value))
    }

    /// Makes a matrix [`with_non_finite`](Self::with_non_finite) if `spoil`, and else a [`uniform`](Self::uniform)
    /// one.
    pub fn with_non_finite_if(self, spoil: bool, rows: usize, cols: usize) -> Mat {
        if spoil { self.with_non_finite(rows, cols) } else { self.uniform(rows, cols) }
    }

    /// Makes a matrix whose diagonal, of size 2 to 3, outweighs the rest, whose rows have a 2-norm
    /// near a third. The matrix and its triangles, unit or not, are well conditioned.
    pub fn dominant(self, rows: usize, cols: usize) -> Mat {
        let small = 0.5 / (rows.min(cols) as f64).sqrt();
        Mat::new(rows, cols, move |i, j| match self.at(i, j) {
            z if i == j => z + 2f64.copysign(z.re),
            z => z * small,
        })
    }

    /// Makes a well conditioned Hermitian positive definite matrix.
    pub fn definite(self, order: usize) -> Mat {
        let small = 0.5 / (order as f64).sqrt();
        Mat::new(order, order, move |i, j| match self.at(i.max(j), i.min(j)) {
            z if i == j => (2.0 + z.re.abs()).into(),
            z if i > j => z * small,
            z => z.conj() * small,
        })
    }
}
