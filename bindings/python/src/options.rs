//! The options of a routine, which Python passes as numbers.

use tessal::linalg::Solver;
use tessal::{Error, Field, Result, Scalar, Uplo};

/// A routine's options in their order, all as numbers.
#[derive(Clone, Copy)]
pub struct Options<'a>(pub &'a [f64]);

impl Options<'_> {
    pub fn number(self, index: usize) -> f64 {
        self.0.get(index).copied().unwrap_or(0.0)
    }

    pub fn flag(self, index: usize) -> bool {
        self.number(index) != 0.0
    }

    /// The triangle of the flag `lower`.
    pub fn uplo(self, index: usize) -> Uplo {
        if self.flag(index) { Uplo::Lower } else { Uplo::Upper }
    }

    pub fn choice<C: Copy>(self, index: usize, all: &[C]) -> Result<C> {
        all.get(self.number(index) as usize)
            .copied()
            .ok_or_else(|| Error::invalid("options", "one is out of range"))
    }

    pub fn solver(self, index: usize) -> Result<Solver> {
        self.choice(index, &[Solver::Unchecked, Solver::Checked, Solver::MixedPrecision])
    }

    /// The tolerance for a rank in the first option, where a negative one stands for none.
    pub fn tolerance<T: Field>(self) -> Option<T::Real> {
        (self.number(0) >= 0.0).then(|| T::Real::from_c64(self.number(0).into()))
    }
}
