//! The QR factorization.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision};

/// The rows under a panel's top square at which the driver stops splitting a panel that the backend
/// declines. Every kernel of [`Geqrf`] must therefore take this many.
pub(crate) const SMALLEST_HEIGHT: usize = 64;

/// Factors `A`, from row `first` down, as `H₁ ⋯ Hₙ R`, with one [`Reflector`](crate::op::Reflector)
/// a column. `R` takes the upper triangle of those rows, and the tails of the vectors the rest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Geqrf {
    /// `(first + m) × n` with `m ≥ n`, general.
    pub a: Output,
    /// Where `A` is read from, if not from `a`. It has the same size, and `first` is 0.
    pub source: Option<Operand>,
    /// `n × 1`.
    pub tau: Output,
    /// The number of rows that earlier reflectors have finished.
    pub first: usize,
    /// `[R, T]`, which make the result ready for products. The finished rows and `R` then move to
    /// the first, `(first + n) × n`, and `a` is left with the vectors `V` in full. The second is
    /// `n × n` and upper triangular, with `H₁ ⋯ Hₙ = I − V T Vᴴ`. All three get their zeros.
    pub apart: Option<[Output; 2]>,
    /// Whether it is the whole routine for a batch, which tables call `geqrf_fused`. It then has no
    /// `source` and nothing `apart`, and `first` is 0.
    pub fused: bool,
}

impl Geqrf {
    pub(crate) fn new(a: Output, tau: Output) -> Self {
        Self { a, source: None, tau, first: 0, apart: None, fused: false }
    }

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
            self.apart.as_ref().map(|apart| apart.each_ref().map(|part| host(part)))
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
        list_operands(&mut self.source, outputs.chain(self.apart.iter_mut().flatten()), [])
    }

    reference_by_member!(a);
}
