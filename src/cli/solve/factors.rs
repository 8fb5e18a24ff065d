//! A factorization that can solve again, for any method that has one.

use tessal::{Cholesky, Field, Ldl, Lu, Matrix, Qr, Result};

use super::Method;

pub enum Factors<T: Field> {
    Lu(Lu<T>),
    Cholesky(Cholesky<T>),
    Ldl(Ldl<T>),
    Qr(Qr<T>),
    /// Of the adjoint of a wide matrix.
    Lq(Qr<T>),
}

impl<T: Field> Factors<T> {
    /// Factors `a` in its own memory.
    pub fn new(method: Method, a: Matrix<T>) -> Result<Self> {
        match method {
            Method::Cholesky => a.into_cholesky().map(Self::Cholesky),
            Method::Ldl => a.into_ldl().map(Self::Ldl),
            Method::Qr if a.rows() >= a.cols() => a.into_qr().map(Self::Qr),
            Method::Qr => Matrix::from_view(a.queue(), a.view().adjoint())?.into_qr().map(Self::Lq),
            _ => a.into_lu().map(Self::Lu),
        }
    }

    pub fn solve(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        match self {
            Self::Lu(factors) => factors.solve(b),
            Self::Cholesky(factors) => factors.solve(b),
            Self::Ldl(factors) => factors.solve(b),
            Self::Qr(factors) => factors.solve(b),
            Self::Lq(factors) => factors.solve_adjoint(b),
        }
    }

    pub fn rcond(&self) -> Result<f64> {
        match self {
            Self::Lu(factors) => factors.rcond(),
            Self::Cholesky(factors) => factors.rcond(),
            Self::Ldl(factors) => factors.rcond(),
            Self::Qr(factors) | Self::Lq(factors) => factors.rcond(),
        }
        .map(Into::into)
    }
}
