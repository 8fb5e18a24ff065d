//! The op for the product of two matrices.

use crate::backend::tuning::Shape;
use crate::backend::{
    Access, Host, Operand, Operation, Output, Value, list_operands, reference_by_member,
};
use crate::base::{Precision, Scalar, Structure, sum};

/// Computes a matrix product on the stored part of `C`: `C = α A B + β C`.
///
/// This is every product of level 3 of BLAS: `gemm`, with a structured `A` also `symm`, `hemm` and
/// `trmm`, and with a structured `C` also `syrk`, `herk` and `gemmt`.
///
/// If `α` is zero, `A` and `B` are not read. If `β` is zero, `C` is not read. If there is no
/// product to add and `β` is one, `C` is not touched. Otherwise a Hermitian `C` gets a diagonal
/// whose imaginary part is zero.
///
/// Halves have `α`, `β` and their sums in `f32`, and `C` may be `f32` too.
///
/// In tuning tables it is `gemm_structured` if `A` is not general, and else `gemm_tf32` or `gemm`.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias("symm", "hemm", "trmm", "syrk", "herk", "gemmt"))]
pub struct Gemm {
    /// `α`, the factor of the product.
    pub alpha: Value,
    /// `A`: `m × k`, where `k` may be 0. It is general, or if `C` is general it may be square and
    /// of any structure. A kernel may multiply by the zeros beside a triangle, or skip them.
    pub a: Operand,
    /// `B`: `k × n`, general.
    pub b: Operand,
    /// `β`, the factor of `C`.
    pub beta: Value,
    /// `C`, which is overwritten: `m × n`. It is general, or else square and symmetric or
    /// Hermitian.
    pub c: Output,
    /// Whether `A` and `B`, which are then `f32`, may be rounded to TF32.
    pub tf32: bool,
}

impl Gemm {
    /// The op `C = α A B + β C`, with no rounding to TF32.
    pub(crate) fn new(alpha: Value, a: Operand, b: Operand, beta: Value, c: Output) -> Self {
        Self { alpha, a, b, beta, c, tf32: false }
    }

    /// The most terms that drivers leave to one running sum, unless the output is large or the
    /// members have mixed sizes.
    pub(crate) const LONGEST_SUM: usize = 1 << 15;

    /// The equivalent op on the transposes: `Cᵀ = α Bᵀ Aᵀ + β Cᵀ`.
    pub fn transpose(&self) -> Self {
        Self {
            a: self.b.transpose(),
            b: self.a.transpose(),
            c: self.c.map(Operand::transpose),
            ..self.clone()
        }
    }

    /// The op on one member of the batch, whose operands then need no table of offsets.
    pub(crate) fn for_member(&self, member: usize) -> Self {
        let [alpha, beta] = [&self.alpha, &self.beta].map(|value| match value {
            Value::Device(operand) => Value::Device(operand.member(member)),
            host => host.clone(),
        });
        let (a, b) = (self.a.member(member), self.b.member(member));
        let c = self.c.map(|c| c.member(member));
        Self { alpha, a, b, beta, c, tf32: self.tf32 }
    }

    /// Computes one member of the batch, under the conditions of [`Operation::reference`].
    unsafe fn member<T: Scalar>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        unsafe {
            match self.c.precision() == T::PRECISION {
                true => self.member_into::<T, T>(member),
                false => self.member_into::<T, T::Acc>(member),
            }
        }
    }

    /// Computes one member, where `A` and `B` hold `T` and `C` holds `U`.
    unsafe fn member_into<T: Scalar, U: Scalar<Acc = T::Acc>>(&self, member: usize) {
        // SAFETY: the conditions of `reference` hold.
        let ([alpha, beta], [a, b], mut c) = unsafe {
            (
                [&self.alpha, &self.beta].map(|value| value.of::<T::Acc>(member)),
                [&self.a, &self.b].map(|operand| Host::<T>::new(operand, member)),
                Host::<U>::new(&self.c, member),
            )
        };
        let zero = T::Acc::ZERO;
        let k = if alpha == zero { 0 } else { self.a.cols() };
        if k == 0 && beta == T::Acc::ONE {
            return;
        }
        for (i, j) in self.c.stored() {
            let sum = sum((0..k).map(|p| a.wide(i, p) * b.wide(p, j)));
            c.round(i, j, c.times(beta, i, j) + if k > 0 { alpha * sum } else { zero });
        }
    }
}

impl Operation for Gemm {
    fn name(&self) -> &'static str {
        match [self.a.structure, self.b.structure] {
            [Structure::General, Structure::General] if self.tf32 => "gemm_tf32",
            [Structure::General, Structure::General] => "gemm",
            _ => "gemm_structured",
        }
    }

    fn precision(&self) -> Precision {
        self.a.precision()
    }

    fn shape(&self) -> Shape {
        self.c.shape(self.a.cols())
    }

    fn operands(&mut self) -> Vec<(&mut Operand, Access)> {
        list_operands([&mut self.a, &mut self.b], [&mut self.c], [&mut self.alpha, &mut self.beta])
    }

    reference_by_member!(c, with_scalar);
}
