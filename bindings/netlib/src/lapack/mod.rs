//! The routines of LAPACK, a file for each family, each routine followed by its symbols.
//!
//! A routine checks its arguments in the reference's order, answers a query for its `workspace`,
//! and takes its quick returns. The closure that it then runs may be run again on another device, so
//! it returns pivots and other small results, and the routine writes them afterwards. If it did not run, the call may
//! still be handed to another library, so until then the routine writes no argument that it also reads.

#![allow(clippy::too_many_arguments, reason = "LAPACK fixes the arguments")]

mod aasen;
mod balance;
mod band;
mod cholesky;
mod condition;
mod eigen;
mod indefinite;
mod least_squares;
pub mod lu;
mod pivots;
mod qr;
mod reductions;
mod refine;
mod schur;
mod schur_vectors;
mod singular;
mod stepwise;
mod sylvester;
mod triangular;
mod tridiagonal;
mod workspace;

use std::ops::Range;

use tessal::lapack::{Status, Transpose};
use tessal::{Field, Queue, Result, Scalar, Uplo};

use crate::abi::{Array, Checked, Flag, Info, Int, Strided, Trans};
use crate::host::HostOperand;

/// An array of the real type that goes with `T`.
type Reals<T> = Array<<T as Scalar>::Real>;

/// Describes a general matrix, and checks its leading dimension.
fn general<T: Field>(a: Strided<T>, rows: usize, cols: usize) -> Checked<HostOperand<T>> {
    HostOperand::matrix(a, (rows, cols), false)
}

/// Describes one triangle of a square matrix, and checks its leading dimension.
fn triangle<T: Field>(a: Strided<T>, n: usize, uplo: Uplo) -> Checked<HostOperand<T>> {
    Ok(general(a, n, n)?.triangle(uplo))
}

/// The checked arguments of `A X = B`, where `A` is given by one triangle.
struct SymmetricSystem<T> {
    uplo: Uplo,
    n: usize,
    nrhs: usize,
    a: HostOperand<T>,
    /// The right-hand sides, which are written. A factorization alone has no columns here.
    b: HostOperand<T>,
}

/// Checks a triangle of order `n`, and the arguments `nrhs` and `b` if the routine has them.
fn check_symmetric_system<T: Field>(
    uplo: Flag<Uplo>,
    n: Int,
    a: Strided<T>,
    rhs: Option<(Int, Strided<T>)>,
) -> Checked<SymmetricSystem<T>> {
    let (uplo, n) = (uplo.get()?, n.size()?);
    let (nrhs, b) = match rhs {
        Some((nrhs, b)) => (nrhs.size()?, b),
        None => (0, a),
    };
    Ok(SymmetricSystem {
        uplo,
        n,
        nrhs,
        a: triangle(a, n, uplo)?,
        b: general(b, n, nrhs)?.written(),
    })
}

/// Converts the argument `trans` of a solve.
fn transpose(trans: Flag<Trans>) -> Checked<Transpose> {
    Ok(match trans.get()? {
        Trans::No => Transpose::No,
        Trans::Transpose => Transpose::Yes,
        Trans::Adjoint => Transpose::Adjoint,
    })
}

/// Checks the `trans` of a routine that takes `T` for a real matrix and `C` for a complex one.
fn orthogonal_transpose<T: Field>(trans: Flag<Trans>) -> Checked<Transpose> {
    let refused = if T::PRECISION.is_complex() { Trans::Transpose } else { Trans::Adjoint };
    Ok(if trans.except(refused).get()? == Trans::No { Transpose::No } else { Transpose::Adjoint })
}

/// Checks a first and a last index from 1 to `n`, such as `ilo` and `ihi`, and returns them as a
/// range from 0.
fn indices([first, last]: [Int; 2], n: usize) -> Checked<Range<usize>> {
    let first = first.at_least(1).and(first.at_most(n.max(1)))?;
    Ok(first - 1..last.at_least(first.min(n)).and(last.at_most(n))?)
}

/// Runs a factorization of one matrix, and waits for its `info`.
fn with_status(queue: &Queue, factor: impl FnOnce(&mut Status) -> Result<()>) -> Result<Info> {
    let mut status = Status::new(queue, 1)?;
    factor(&mut status)?;
    Ok(Info::failed_at(status.failures(queue)?[0]))
}

/// The `info` that names the first zero on the diagonal of a square input, if it has one.
fn zero_on_diagonal<T: Field>(a: &HostOperand<T>) -> Option<Info> {
    // SAFETY: the diagonal belongs to the operand, for which the caller of the routine vouches.
    let zero = (0..a.stored.cols()).find(|&i| unsafe { a.at(i, i).read() } == T::ZERO);
    zero.is_some().then(|| Info::failed_at(zero))
}

/// Returns `m n k` without overflow, for a count of multiply-adds.
fn volume(m: usize, n: usize, k: usize) -> f64 {
    m as f64 * n as f64 * k as f64
}
