//! Small matrices, each of whose routines is one op or a few. They suit large batches.
//!
//! Each function says whether the device took its problem. If not, no input has changed.

use super::indices::Indices;
use super::{Pivots, Status, Transpose};
use crate::blas::{Side, trsm};
use crate::op::{Condense, Geqrf, Getrf, Operand, Operation, Ormqr, Potrf, Solve, Steqr};
use crate::tuning::{Shape, driver_param};
use crate::view::Structure;
use crate::{Field, MatMut, Matrix, Precision, Queue, Result, TriRef, Uplo};

/// Whether the tuning has a driver try these ops first.
fn pays(queue: &Queue, driver: &str, precision: Precision, shape: Shape) -> bool {
    driver_param(queue, driver, precision, shape, "fused") > Some(0)
}

/// Offers an op where that [`pays`]. Members of mixed sizes would otherwise be copied, so for them it always does.
pub(crate) fn offer(
    queue: &Queue,
    driver: &str,
    mut op: impl Operation + Into<crate::op::Op>,
) -> Result<bool> {
    let wanted = pays(queue, driver, op.precision(), op.shape())
        || op.operands().iter().any(|(operand, _)| operand.sizes.is_some());
    Ok(wanted && queue.offer(op, false)?)
}

/// For a lower triangle.
pub(crate) fn potrf(a: Operand, status: Operand) -> Potrf {
    let a = Operand { structure: Structure::Hermitian(Uplo::Lower), ..a };
    Potrf { a, status, first: 0, fused: true }
}

pub(crate) fn getrf(
    queue: &Queue,
    a: Operand,
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<bool> {
    let (rows, status) = (a.rows(), status.operand());
    pivots.write(rows, |steps| {
        let pivots = Some(steps.pivots.clone());
        offer(queue, "getrf", Getrf { a, pivots, status, first: 0, fused: true })
    })
}

pub(crate) fn geqrf(queue: &Queue, a: Operand, tau: Operand) -> Result<bool> {
    let is_tall = a.rows() >= a.cols();
    let op = Geqrf { fused: true, ..Geqrf::new(a, tau) };
    Ok(is_tall && offer(queue, "geqrf", op)?)
}

/// `C = Q C`, or `C = Qᴴ C`. With no `v`, it forms `Q`.
pub(crate) fn ormqr(
    queue: &Queue,
    v: Option<Operand>,
    tau: Operand,
    c: Operand,
    adjoint: bool,
) -> Result<bool> {
    offer(queue, "ormqr", Ormqr { v, tau, c, shift: 0, adjoint, rows: None })
}

/// `B = A⁻¹ B` for arguments that have been checked, in any case.
pub(super) fn substitute<T: Field>(queue: &Queue, a: TriRef<T>, b: MatMut<T>) -> Result<()> {
    let each = a.with_view(a.view.broadcast("a", b.count())?);
    match offer(queue, "solve", Solve::new([each.operand()], b.operand()))? {
        true => Ok(()),
        false => trsm(queue, Side::Left, T::ONE, a, b),
    }
}

/// The solve with `L Lᴴ`.
pub(crate) fn potrs(l: Operand, b: Operand) -> Solve {
    let l = Operand { structure: Structure::Triangular(Uplo::Lower), ..l };
    Solve::new([l.transpose().conjugate(), l], b)
}

/// The solve with `Pᵀ L U`, or its transpose or adjoint.
pub(crate) fn getrs(
    transpose: Transpose,
    lu: &Operand,
    pivots: Option<Operand>,
    b: Operand,
) -> Solve {
    let structures = [Structure::UnitTriangular(Uplo::Lower), Structure::Triangular(Uplo::Upper)];
    let triangles =
        structures.map(|structure| Operand { structure, ..lu.clone() }).map(
            |own| match transpose {
                Transpose::No => own,
                Transpose::Yes => own.transpose(),
                Transpose::Adjoint => own.transpose().conjugate(),
            },
        );
    Solve { pivots, undoes: transpose != Transpose::No, ..Solve::new(triangles, b) }
}

/// Where a decomposition goes, as in [`Steqr`]. For the SVD, the first vectors are the transpose of `Vᴴ`.
pub(crate) struct Spectral {
    pub first: usize,
    pub values: Operand,
    pub vectors: [Option<Operand>; 2],
    pub status: Operand,
}

/// The eigenpairs of a Hermitian matrix, or the SVD of a general one that is not wide.
pub(crate) fn decompose<T: Field>(queue: &Queue, a: Operand, out: Spectral) -> Result<bool> {
    let (m, n, count, singular) =
        (a.rows(), a.cols(), a.count(), a.structure == Structure::General);
    let driver = if singular { "gesdd" } else { "syevd" };
    // Else members of mixed sizes would have a launch for each size.
    let batch = if a.sizes.is_some() { usize::MAX } else { count };
    let shape = Shape::new(m, n, n, batch);
    if !pays(queue, driver, T::PRECISION, shape) || out.values.is_empty() {
        return Ok(false);
    }
    let a = if a.structure.uplo() == Some(Uplo::Upper) { a.transpose().conjugate() } else { a };
    let (v, tau) =
        (Matrix::<T>::scratch(queue, m, n, count)?, Matrix::<T>::scratch(queue, n, 2, count)?);
    let reals = |rows, cols| Matrix::<T::Real>::scratch(queue, rows, cols, count);
    let rooms = [reals(n, 2)?, reals(1, 1)?];
    let [diagonals, scale] = rooms.each_ref().map(|room| room.view().operand());
    let (v, tau, Spectral { first, values, vectors, status }) = (v.view(), tau.view(), out);
    let (of_q, of_p) = tau.split_cols(1)?;
    let factors = match singular {
        true => [(v.leading(n, n).adjoint(), of_p.conjugate(), 1), (v, of_q, 0)],
        false => [(v, of_q, 1); 2],
    };
    let order = Indices::scratch(queue, n, count)?;
    let sweeps = queue.most_sweeps();
    let condense = Condense {
        a,
        v: v.operand(),
        tau: tau.operand(),
        diagonals: diagonals.clone(),
        scale: scale.clone(),
        order: order.operand(),
    };
    let steqr = Steqr {
        diagonals,
        scale,
        singular,
        first,
        sweeps,
        values,
        vectors: vectors.clone(),
        status,
    };
    let mut is_taken = queue.offer(condense, false)? && queue.offer(steqr, false)?;
    for ((v, tau, shift), c) in factors.into_iter().zip(vectors) {
        let Some(c) = c else { continue };
        let tau = tau.leading(n - shift, 1).operand();
        let rows = (!singular).then(|| order.operand());
        is_taken = is_taken
            && queue.offer(
                Ormqr { v: Some(v.operand()), tau, c, shift, adjoint: false, rows },
                false,
            )?;
    }
    Ok(is_taken)
}
