//! The matrix product.

use super::host::{Host, reference_by_member};
use super::{Access, Operand, Operation, Value};
use crate::tuning::Shape;
use crate::view::Structure;
use crate::{Field, Precision, Scalar};

/// `C = α A B + β C`, on the stored part of `C`: gemm, syrk and herk.
///
/// If `α` is zero, `A` and `B` are not read. If `β` is zero, `C` is not read. If there is no
/// product to add and `β` is one, `C` is not touched. Otherwise a Hermitian `C` gets a diagonal
/// whose imaginary part is zero.
///
/// Halves have `α`, `β` and their sums in `f32`, and a general `C`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gemm {
    /// The factor of the product.
    pub alpha: Value,
    /// `m × k`, general. `k` may be 0.
    pub a: Operand,
    /// `k × n`, general.
    pub b: Operand,
    /// The factor of `C`.
    pub beta: Value,
    /// `m × n`: general, or square and symmetric or Hermitian.
    pub c: Operand,
}

impl Gemm {
    /// The same op as `Cᵀ = α Bᵀ Aᵀ + β Cᵀ`.
    pub fn transpose(&self) -> Self {
        Self { a: self.b.transpose(), b: self.a.transpose(), c: self.c.transpose(), ..self.clone() }
    }

    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([alpha, beta], [a, b, mut c]) = unsafe {
            (
                [&self.alpha, &self.beta].map(|value| T::Acc::from_c64(value.on_host(member))),
                [&self.a, &self.b, &self.c].map(|operand| Host::<T>::new(operand, member)),
            )
        };
        let zero = T::Acc::ZERO;
        let k = if alpha == zero { 0 } else { self.a.cols() };
        if k == 0 && beta == T::Acc::ONE {
            return;
        }
        let hermitian = matches!(self.c.structure, Structure::Hermitian(_));
        for (i, j) in self.c.stored() {
            let mut value = if beta == zero { zero } else { beta * c.get(i, j).widen() };
            if k > 0 {
                value += alpha
                    * (0..k).fold(zero, |sum, p| sum + a.get(i, p).widen() * b.get(p, j).widen());
            }
            c.set(
                i,
                j,
                T::narrow(if hermitian && i == j {
                    T::Acc::from_real(value.real())
                } else {
                    value
                }),
            );
        }
    }
}

impl Operation for Gemm {
    fn name(&self) -> &'static str {
        "gemm"
    }

    fn precision(&self) -> Precision {
        self.c.precision()
    }

    fn shape(&self) -> Shape {
        self.c.shape(self.a.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        let mut operands = vec![
            (&mut self.a, Access::Read),
            (&mut self.b, Access::Read),
            (&mut self.c, Access::Write),
        ];
        operands.extend(self.alpha.operand().into_iter().chain(self.beta.operand()));
        operands
    }

    reference_by_member!(c, with_scalar);
}
