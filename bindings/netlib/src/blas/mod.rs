//! The routines of BLAS, each followed by its symbols.
//!
//! A routine checks its arguments in the reference's order, and then takes its quick returns.

#![allow(clippy::too_many_arguments, reason = "BLAS fixes the arguments")]

mod level1;
mod level2;
mod level2_triangle;
mod level3;
mod rotation;

use tessal::view::{Shared, Triangle};
use tessal::{Field, MatRef};

use crate::abi::{Diag, Strided, Trans};

impl Trans {
    /// The size of `A` where `op(A)` has the given one, and the other way round.
    fn size(self, rows: usize, cols: usize) -> (usize, usize) {
        if self == Self::No { (rows, cols) } else { (cols, rows) }
    }

    /// `op(A)`.
    fn of<T: Field>(self, a: MatRef<T>) -> MatRef<T> {
        match self {
            Self::No => a,
            Self::Transpose => a.transpose(),
            Self::Adjoint => a.adjoint(),
        }
    }
}

/// `op(A)` for a triangular `A`.
pub fn triangular<T: Field, S>(
    a: Triangle<T, Shared, S>,
    trans: Trans,
    diag: Diag,
) -> Triangle<T, Shared, S> {
    let a = if diag == Diag::Unit { a.unit() } else { a };
    match trans {
        Trans::No => a,
        Trans::Transpose => a.transpose(),
        Trans::Adjoint => a.adjoint(),
    }
}

/// The multiply-adds of a product with these sizes, which has none if its factor is zero.
fn multiply_adds<T: Field, const N: usize>(alpha: T, sizes: [usize; N]) -> f64 {
    if alpha == T::ZERO { 0.0 } else { sizes.iter().map(|&size| size as f64).product() }
}
