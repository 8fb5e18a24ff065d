//! Outputs whose every element has a formula of its own.

use tessal_core::{Field, Scalar, c64, with_scalar};

use super::{Accuracy, THRESHOLD, Wide, runs, share};
use crate::Outcome;
use crate::case::Data;
use crate::problem::Answer;

/// The true value of an element, and how far off it may be.
#[derive(Clone, Copy)]
pub struct Expected {
    value: Wide,
    /// The largest error that passes, in machine epsilons.
    slack: f64,
    /// Whether small integers make it without rounding.
    is_integral: bool,
}

#[inline]
fn modulus(z: c64) -> f64 {
    if z.im == 0.0 { z.re.abs() } else { z.modulus() }
}

/// The term `factor x`, in which a zero factor hides any NaN behind it.
#[inline]
pub fn term(factor: c64, x: c64) -> (c64, c64) {
    (factor, if factor == 0.0.into() { factor } else { x })
}

impl Expected {
    /// A value of `k` operations on terms whose sizes add up to `terms`, which may be off by
    /// `2 ε |value| + 2 (k + 2) ε terms`.
    #[inline]
    pub fn new(value: Wide, k: usize, terms: f64) -> Self {
        let slack = 2.0 * (modulus(value.rounded()) + (k + 2) as f64 * terms);
        Self { value, slack, is_integral: true }
    }

    /// `Σ x y` of a term or two.
    #[inline]
    pub fn sum<const N: usize>(pairs: [(c64, c64); N]) -> Self {
        Self::new(Wide::dot(pairs), 1, pairs.iter().map(|&(x, y)| modulus(x * y)).sum())
    }

    /// The result of a few quotients and roots, in which nothing cancels.
    pub fn near(value: c64) -> Self {
        Self::new(Wide::dot([(value, 1.0.into())]), 2, modulus(value)).inexact()
    }

    /// `Σ x y` of `len` terms.
    ///
    /// The worst case of a long sum would let any answer through. Errors of either sign add up to a
    /// multiple of `√len` times the size of the partial sums, so that is allowed if it is less.
    pub fn long_sum(len: usize, pair: impl Fn(usize) -> (c64, c64) + Sync) -> Self {
        let parts = runs(len, |run| {
            run.map(&pair).fold((Wide::default(), 0.0, 0.0), |(sum, terms, squares), (x, y)| {
                let size = modulus(x * y);
                (sum.plus(x, y), terms + size, squares + size * size)
            })
        });
        let (mut value, mut terms, mut squares) = (Wide::default(), 0.0, 0.0);
        for part in parts {
            (value, terms, squares) = (value.and(part.0), terms + part.1, squares + part.2);
        }
        let partial = modulus(value.rounded()) + f64::sqrt(squares);
        let likely = THRESHOLD * (len as f64 + 2.0).sqrt() / 2.0 * partial;
        let worst = Self::new(value, len, terms);
        Self { slack: worst.slack.min(likely), ..worst }
    }

    /// `scale` times the root of a sum of squares.
    pub fn root(self, scale: f64) -> Self {
        let root = self.value.rounded().re.sqrt();
        let own = Self::near((root * scale).into());
        Self { slack: own.slack / 2.0 + share(self.slack, 2.0 * root) * scale, ..own }
    }

    fn inexact(self) -> Self {
        Self { is_integral: false, ..self }
    }
}

/// Holds each stored element of an output to its expected value, if it has one. Where that is not
/// finite the element must not be.
pub fn check_elements(
    answer: &Answer,
    output: usize,
    expected: impl Fn(usize, usize) -> Option<Expected> + Sync,
) -> Outcome<Accuracy> {
    let (output, epsilon) = (&answer.outputs[output], answer.case.epsilon());
    let parts = output.try_fold(|(worst, squares): &mut (f64, f64), i, j, got| {
        let Some(Expected { value, slack, is_integral }) = expected(i, j) else { return Ok(()) };
        let exact = is_integral && answer.case.data == Data::Integers;
        let limit = if exact { 0.0 } else { slack * epsilon } + output.rounding(modulus(got));
        let (error, value) = (modulus(value.plus(-got, 1.0.into()).rounded()), value.rounded());
        let overflows = || {
            let stored = with_scalar!(output.precision, T => T::from_c64(value).to_c64());
            !stored.is_finite()
        };
        // However long a sum is, zero does not pass for it in a benchmark.
        let vanished = answer.timed && got == 0.0.into() && modulus(value) > 1.0;
        ensure!(
            if got.is_finite() { error <= limit && !vanished } else { overflows() },
            "element ({i}, {j}) is {got} against {value}: an error of {error:.2e}, where \
             {limit:.2e} may pass"
        );
        if got.is_finite() {
            *worst = share(error, limit).max(*worst);
            *squares += if exact { 0.0 } else { limit * limit };
        }
        Ok(())
    })?;
    let accuracy = |(error, squares): (f64, f64)| Accuracy {
        error,
        spread: (squares.is_finite() && !answer.timed).then_some(2.0 * squares.sqrt()),
    };
    Ok(parts.into_iter().map(accuracy).fold(Accuracy::EXACT, Accuracy::and))
}
