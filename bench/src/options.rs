//! What to time, and how.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use tessal_conformance::{Routine, Spectrum};
use tessal_core::Precision;
use tessal_core::sparse::Ordering;

/// The settings of a benchmark, which are the flags of `tessal bench`. Every combination of a
/// routine, a precision, a size and a transposition is a [`Case`](crate::Case).
#[derive(Clone, Debug)]
pub struct Options {
    /// The routines to time.
    pub routines: Vec<&'static Routine>,
    /// The precisions to time them in.
    pub precisions: Vec<Precision>,
    /// The sizes to time them at.
    pub sizes: Vec<Size>,
    /// The number of members in the batch.
    pub batch: BatchSize,
    /// The transpositions of `A` and `B`, such as `NT`. The last letter stands for one left out.
    pub transposes: Vec<String>,
    /// The number of timed runs, of which the median is given.
    pub runs: NonZeroUsize,
    /// The number of calls that are enqueued between two waits.
    pub calls: NonZeroUsize,
    /// How the singular values of a square matrix fall, if not as the routine usually has them.
    pub decay: Option<Decay>,
    /// The condition number that goes with the decay. The default is 1000.
    pub condition: Option<f64>,
    /// Files for sparse QR, in place of grids.
    pub matrices: Vec<PathBuf>,
    /// The order of the columns for sparse QR.
    pub ordering: Ordering,
    /// Whether to time the peer of sparse QR, or of a grid. Dense cases take [`Peers`](crate::Peers).
    pub with_peer: bool,
}

/// How singular values fall from the largest to the smallest.
#[derive(Clone, Copy, Debug)]
pub enum Decay {
    /// By equal differences.
    Arithmetic,
    /// By equal factors.
    Geometric,
}

impl Options {
    /// The singular values to give a routine's matrix, or `None` for random elements. A solver that
    /// refines always gets a spectrum, since its time depends on the condition number.
    pub(crate) fn spectrum(&self, routine: &Routine) -> Option<Spectrum> {
        let condition = self.condition.unwrap_or(1e3);
        let usual = routine.name().ends_with("-refine").then_some(Decay::Arithmetic);
        self.decay.or(usual).filter(|_| routine.has_spectrum()).map(|decay| match decay {
            Decay::Arithmetic => Spectrum::Arithmetic(condition),
            Decay::Geometric => Spectrum::Geometric(condition),
        })
    }
}

/// A size, parsed from `N`, `MxN` or `MxNxK`, or a range `L..N` of orders for a batch of mixed
/// sizes.
#[derive(Clone, Debug)]
pub struct Size {
    pub(crate) sizes: Vec<usize>,
    /// The least order of a range.
    pub(crate) least: Option<usize>,
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let positive = |size: &str| size.parse().ok().filter(|&size| size > 0);
        let size = match text.split_once("..") {
            Some((least, most)) => (positive(least).zip(positive(most)))
                .filter(|(least, most)| least <= most)
                .map(|(least, most)| Self { sizes: vec![most], least: Some(least) }),
            None => (text.split('x').map(positive).collect::<Option<Vec<_>>>())
                .filter(|sizes| sizes.len() <= 3)
                .map(|sizes| Self { sizes, least: None }),
        };
        size.ok_or("expected N, MxN, MxNxK or L..N, with positive whole numbers and L at most N")
    }
}

/// The number of members in a batch, parsed from a number or `fill`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BatchSize {
    /// This many.
    Exactly(usize),
    /// As many at each size as keep a large GPU busy.
    Filling,
}

impl FromStr for BatchSize {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(count @ 1..) => Ok(Self::Exactly(count)),
            _ if text == "fill" => Ok(Self::Filling),
            _ => Err("expected a positive whole number, or `fill`"),
        }
    }
}

impl BatchSize {
    pub(crate) fn count(self, longest: usize) -> usize {
        match self {
            Self::Exactly(count) => count,
            // Several times a large GPU's cache, and several members for each of its multiprocessors.
            Self::Filling => ((1 << 24) / longest.saturating_mul(longest)).clamp(1 << 11, 1 << 18),
        }
    }
}
