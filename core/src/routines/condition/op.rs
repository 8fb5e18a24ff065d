//! The op for the steps between the solves of a condition estimate.

use num_traits::Float;

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, list_operands, reference_by_member,
};
use crate::base::{Field, Precision, Scalar, first_largest, max_or_nan};

/// Which step of Hager and Higham's estimator a [`NormEstimate`] makes. Here `s = √‖A‖`, and the
/// columns are those of [`x`](NormEstimate::x).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NormEstimateStep {
    /// Makes the first two trial vectors, and sets the estimate to 0. Column 0 becomes `s / n`, and
    /// element `i` of column 1 becomes `s (−1)ⁱ (1 + i / max(n − 1, 1)) / (1.5 n)`. Neither has a
    /// 1-norm above `s`.
    Start,
    /// Raises the estimate to the 1-norm of each column, or to NaN. Then replaces each element `x`
    /// of column 0 with `s x / |x|`, or with `s` if it is zero.
    Signs,
    /// Makes column 0 a multiple of a unit vector: `s` at its first element of largest modulus, and
    /// zero elsewhere.
    Peak,
    /// Replaces the estimate `e` with the reciprocal condition number `1 / (e s)`. That is 0 if
    /// `e s` is zero or NaN, NaN if the norm is NaN, and 1 if `n` is 0.
    Finish,
}

/// Makes one step of an estimate of `‖A⁻¹‖₁` on the device, as LAPACK's `lacn2` does between two
/// solves. The driver solves with `A` or `Aᴴ` between the steps.
///
/// Trial vectors are scaled by `s = √‖A‖`, so that the solves
/// stay in range however the matrix is scaled.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "lacn2")]
pub struct NormEstimate {
    /// Which step to make.
    pub step: NormEstimateStep,
    /// The trial vectors, which are overwritten: `n × 2` or `n × 1`, general.
    /// [`Finish`](NormEstimateStep::Finish) does not write them, and they may then be empty.
    pub x: Output,
    /// `‖A‖`: 1 × 1, real.
    pub norm: Operand,
    /// The estimate of `s ‖A⁻¹‖₁` so far, which is updated: 1 × 1, real.
    pub estimate: Output,
}

impl NormEstimate {
    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let (mut x, [norm, mut estimate]) = unsafe {
            let reals =
                [&self.norm, &self.estimate].map(|operand| Host::<T::Real>::new(operand, member));
            (Host::<T>::new(&self.x, member), reals)
        };
        let real = |value: f64| T::Real::from_c64(value.into());
        let (n, s, zero) = (self.x.rows(), norm.get(0, 0).sqrt(), T::Real::ZERO);
        match self.step {
            NormEstimateStep::Start => {
                estimate.set(0, 0, zero);
                for i in 0..n {
                    let size = (1.0 + i as f64 / (n - 1).max(1) as f64) / (1.5 * n as f64);
                    x.set(i, 0, T::from_real(s / real(n as f64)));
                    x.set(i, 1, T::from_real(s * real(if i % 2 == 0 { size } else { -size })));
                }
            }
            NormEstimateStep::Signs => {
                let sum = |j| (0..n).fold(zero, |sum, i| sum + x.get(i, j).modulus());
                let largest = (0..self.x.cols()).map(sum).fold(estimate.get(0, 0), max_or_nan);
                estimate.set(0, 0, largest);
                for i in 0..n {
                    let value = if x.get(i, 0) == T::ZERO { T::ONE } else { x.get(i, 0) };
                    x.set(i, 0, value.quotient(T::from_real(value.modulus())) * T::from_real(s));
                }
            }
            NormEstimateStep::Peak => {
                let peak = first_largest((0..n).map(|i| x.get(i, 0).modulus()));
                for i in 0..n {
                    x.set(i, 0, T::from_real(if i == peak { s } else { zero }));
                }
            }
            NormEstimateStep::Finish if n == 0 => estimate.set(0, 0, T::Real::ONE),
            NormEstimateStep::Finish if s.is_nan() => estimate.set(0, 0, s),
            NormEstimateStep::Finish => {
                let condition = estimate.get(0, 0) * s;
                estimate.set(0, 0, if condition > zero { condition.recip() } else { zero });
            }
        }
    }
}

impl Operation for NormEstimate {
    fn name(&self) -> &'static str {
        "norm_estimate"
    }

    fn precision(&self) -> Precision {
        self.x.precision()
    }

    fn shape(&self) -> Shape {
        self.x.shape(0)
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let access =
            if self.step == NormEstimateStep::Finish { Access::Read } else { Access::Write };
        let mut all = list_operands([&mut self.norm], [&mut self.estimate], []);
        all.push(self.x.listed_as(access));
        all
    }

    reference_by_member!(x);
}
