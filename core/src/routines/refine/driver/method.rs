//! LU and Cholesky behind one interface.

use crate::base::Result;
use crate::routines::cholesky::driver::{factor_cholesky, potrs};
use crate::routines::factorization::driver::{Interchanges, PivotFailure, Trailing};
use crate::routines::lu::driver::{LuOutputs, factor_lu, solve_pivoted};
use crate::routines::options::Transpose;
use crate::runtime::{AnyMut, AnyRef, AnyStructured, Queue};

/// Which factorization a refining solver uses.
pub(super) enum Factorization<'a> {
    /// LU, with the pivots that it writes.
    Lu(AnyMut<'a>),
    /// Cholesky, which reads only the lower triangle.
    Cholesky,
}

impl Factorization<'_> {
    pub fn is_lu(&self) -> bool {
        matches!(self, Self::Lu(_))
    }

    /// What a pivot in this factorization's status means.
    pub fn failure(&self) -> PivotFailure {
        if self.is_lu() { PivotFailure::Singular } else { PivotFailure::NotPositiveDefinite }
    }

    /// The factorization of one member of the batch.
    pub fn member(&mut self, member: usize) -> Result<Factorization<'_>> {
        Ok(match self {
            Self::Lu(pivots) => Factorization::Lu(pivots.rb_mut().members(member..member + 1)?),
            Self::Cholesky => Factorization::Cholesky,
        })
    }

    /// Overwrites `a` with its factors, with a status that has been cleared.
    pub fn factor(
        &mut self,
        queue: &Queue,
        a: AnyMut,
        mut status: AnyMut,
        trailing: Trailing,
    ) -> Result<()> {
        match self {
            Self::Lu(pivots) => factor_lu(
                queue,
                a,
                LuOutputs::new(Some(pivots.rb_mut()), status.rb_mut()),
                trailing,
            ),
            Self::Cholesky => factor_cholesky(queue, a, status, trailing),
        }
    }

    /// Overwrites `B` with the solution of `A X = B`, or of `Aᴴ X = B`.
    pub fn solve(
        &self,
        queue: &Queue,
        transpose: Transpose,
        factors: AnyRef,
        b: AnyMut,
    ) -> Result<()> {
        match self {
            Self::Lu(pivots) => {
                solve_pivoted(queue, transpose, factors, Interchanges::new(pivots.rb()), b)
            }
            Self::Cholesky => potrs(queue, factors.lower(), b),
        }
    }

    /// The matrix that `a` stands for before it is factored.
    pub fn whole<'a>(&self, a: AnyRef<'a>) -> AnyStructured<'a> {
        if self.is_lu() { a.into() } else { a.lower().hermitian() }
    }
}
