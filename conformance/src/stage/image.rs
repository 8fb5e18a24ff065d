//! A copy of a buffer's bits on the host.

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use tessal_core::{Error, Precision, Result, Scalar, c64, with_scalar};

/// The contents of a buffer of any precision. Two images are equal if their bits are.
#[derive(Clone, PartialEq)]
pub struct Image {
    pub precision: Precision,
    pub len: usize,
    /// The bits, in an even number of words, so that they hold whole elements of every precision.
    words: Vec<u64>,
}

impl Image {
    pub fn zeros(precision: Precision, len: usize) -> Result<Self> {
        let bytes = len * precision.bytes();
        let mut words = bytemuck::try_zeroed_vec(bytes.div_ceil(16) * 2)
            .map_err(|()| Error::out_of_memory(bytes))?;
        // Threads take the page faults of a large image far sooner than a transfer would.
        if bytes > 1 << 26 {
            words.par_chunks_mut(512).for_each(|page| page[0] = std::hint::black_box(0));
        }
        Ok(Self { precision, len, words })
    }

    /// Makes an image of signalling NaNs that differ from their neighbours, so that moving them
    /// changes the bits, and so does any arithmetic on them.
    pub fn poisoned(precision: Precision, len: usize) -> Result<Self> {
        let mut image = Self::zeros(precision, len)?;
        let (nan, payload, parts): (u64, u64, u32) = match precision {
            Precision::F16 => (0x7d00, 0xff, 4),
            Precision::Bf16 => (0x7fa0, 0x1f, 4),
            Precision::F32 | Precision::C32 => (0x7fa0_0000, 0xf_ffff, 2),
            _ => (0x7ff4 << 48, 0xffff_ffff, 1),
        };
        for (index, word) in (0..).step_by(parts as usize).zip(&mut image.words) {
            let part = |p: u32| (nan | (index + u64::from(p)) & payload) << (64 / parts * p);
            *word = (0..parts).map(part).sum();
        }
        // What lies past the last element is zero in every image.
        cast_slice_mut::<_, u8>(&mut image.words)[len * precision.bytes()..].fill(0);
        Ok(image)
    }

    pub fn values<T: Scalar>(&self) -> &[T] {
        &cast_slice(&self.words)[..self.len]
    }

    pub fn values_mut<T: Scalar>(&mut self) -> &mut [T] {
        &mut cast_slice_mut(&mut self.words)[..self.len]
    }

    /// The bytes of the elements.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut cast_slice_mut(&mut self.words)[..self.len * self.precision.bytes()]
    }

    #[inline]
    pub fn get(&self, index: usize) -> c64 {
        with_scalar!(self.precision, T => self.values::<T>()[index].to_c64())
    }

    #[inline]
    pub fn set(&mut self, index: usize, value: c64) {
        with_scalar!(self.precision, T => self.values_mut()[index] = T::from_c64(value));
    }

    /// Takes one element's bits from another image.
    #[inline]
    pub fn take(&mut self, index: usize, other: &Self) {
        with_scalar!(self.precision, T => self.values_mut::<T>()[index] = other.values()[index]);
    }

    /// Returns the index of the first element whose bits differ.
    pub fn first_difference(&self, other: &Self) -> Option<usize> {
        if self == other {
            return None;
        }
        let [ours, other] = [self, other].map(|image| cast_slice::<_, u8>(&image.words));
        ours.iter().zip(other).position(|(x, y)| x != y).map(|byte| byte / self.precision.bytes())
    }
}
