//! The op for the QR factorization of a panel, or of a whole small matrix.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};

/// The rows under a panel's top square at which the driver stops splitting a panel that the backend
/// declines. Every kernel of [`Geqrf`] must therefore take this many.
pub(crate) const SMALLEST_HEIGHT: usize = 64;

/// Factors the rows of `A` from `first` down as `H₁ ⋯ Hₙ R`, with one Householder
/// [`Reflector`](crate::op::Reflector) for each column, as LAPACK's `geqr2` does.
///
/// `R` overwrites the upper triangle of those rows, and the vectors, without their leading ones,
/// overwrite the rest. The op can also form the `T` of the block reflector, as `larft` does.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("geqr2", "geqrt2", "larft"))]
pub struct Geqrf {
    /// `A`, which is overwritten with its factors: `(first + m) × n` with `m ≥ n`, general.
    pub a: Output,
    /// A matrix to factor in place of what `a` holds. It has the size of `a`, and comes only with a
    /// `first` of zero.
    pub source: Option<Operand>,
    /// Receives the `τ` of each reflector: `n × 1`.
    pub tau: Output,
    /// The number of top rows that earlier reflectors have finished, and that belong to `R`.
    pub first: usize,
    /// Separate outputs `[R, T]`, which make the result ready for gemm.
    ///
    /// The finished rows and `R` then move to the first output, which is `(first + n) × n`, and `a`
    /// is left with the vectors `V` and their ones. The second output receives the `n × n` upper
    /// triangle `T`, for which `H₁ ⋯ Hₙ = I − V T Vᴴ`. The zeros of `V`, `R` and `T` are all
    /// written.
    pub r_and_t: Option<[Output; 2]>,
    /// Whether the op is the whole routine for a batch, which tuning tables call `geqrf_fused`. It
    /// then has no `source` and no separate outputs, and `first` is 0.
    pub fused: bool,
}

impl Geqrf {
    /// The op that factors all of `a` in place, in LAPACK's storage.
    pub(crate) fn new(a: Output, tau: Output) -> Self {
        Self { a, source: None, tau, first: 0, r_and_t: None, fused: false }
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let host = |operand| unsafe { Host::<T>::new(operand, member) };
        let (mut a, mut tau, first) = (host(&self.a), host(&self.tau), self.first);
        let (rows, n) = (self.a.rows(), self.a.cols());
        if let Some(source) = self.source.as_ref().map(host) {
            self.a.stored().for_each(|(i, j)| a.set(i, j, source.get(i, j)));
        }
        for j in 0..n {
            tau.set(j, 0, a.reflect(first + j, j, [rows, n]));
        }
        let Some([mut r, mut t]) =
            self.r_and_t.as_ref().map(|r_and_t| r_and_t.each_ref().map(|part| host(part)))
        else {
            return;
        };
        for j in 0..n {
            (first + j + 1..first + n).for_each(|i| r.set(i, j, T::ZERO));
            for i in 0..=first + j {
                r.set(i, j, a.get(i, j));
                a.set(i, j, if i == first + j { T::ONE } else { T::ZERO });
            }
            // T(:, j) = τ (e(j) − T Vᴴ v(j))
            let products = Vec::from_iter((0..j).map(|p| a.dot(first..rows, p, j)));
            for i in 0..n {
                let unit = if i == j { T::ONE } else { T::ZERO };
                let sum = (i..j).fold(unit, |sum, p| sum - t.get(i, p) * products[p]);
                t.set(i, j, if i <= j { tau.get(j, 0) * sum } else { T::ZERO });
            }
        }
    }
}

impl Operation for Geqrf {
    fn name(&self) -> &'static str {
        if self.fused { "geqrf_fused" } else { "geqrf" }
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        Shape::new(self.a.rows() - self.first, self.a.cols(), self.a.cols(), self.a.count())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let outputs = [&mut self.a, &mut self.tau].into_iter();
        list_operands(&mut self.source, outputs.chain(self.r_and_t.iter_mut().flatten()), [])
    }

    reference_by_member!(a);
}
