//! LU and Cholesky behind one interface.

use crate::lapack::getrf::{self, Record};
use crate::lapack::getrs::solve_pivoted;
use crate::lapack::trailing::Trailing;
use crate::lapack::{Transpose, potrf, potrs};
use crate::op::Operand;
use crate::{Field, MatMut, MatRef, Queue, Result, Structured};

/// Which factorization a matrix gets, and where that leaves its integers.
pub(super) enum Method {
    Lu(Record),
    /// Only the lower triangle is read. This is the status.
    Cholesky(Operand),
}

impl Method {
    pub fn member(&self, member: usize) -> Result<Self> {
        Ok(match self {
            Self::Lu(record) => Self::Lu(record.members(member..member + 1)?),
            Self::Cholesky(status) => Self::Cholesky(status.members(member..member + 1)?),
        })
    }

    pub fn factor<T: Field>(&self, queue: &Queue, a: MatMut<T>, trailing: Trailing) -> Result<()> {
        match self {
            Self::Lu(record) => getrf::factor(queue, a, record, trailing),
            Self::Cholesky(status) => potrf::factor(queue, a, status, trailing),
        }
    }

    /// Overwrites `B` with the solution of `A X = B`, or of `Aᴴ X = B`.
    pub fn solve<T: Field>(
        &self,
        queue: &Queue,
        adjoint: bool,
        a: MatRef<T>,
        b: MatMut<T>,
    ) -> Result<()> {
        let Self::Lu(record) = self else { return potrs(queue, a.lower(), b) };
        let transpose = if adjoint { Transpose::Adjoint } else { Transpose::No };
        solve_pivoted(queue, transpose, a, &record.steps().expect("a refined solve pivots"), b)
    }

    /// The matrix that `a` stands for.
    pub fn whole<'a, T: Field>(&self, a: MatRef<'a, T>) -> Structured<'a, T> {
        if let Self::Lu(_) = self { a.into() } else { a.lower().hermitian() }
    }
}
