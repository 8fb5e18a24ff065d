//! Compiles the generic sparse routines in this crate, once for each field.
//!
//! Sparse values are on the host, so unlike the dense drivers these routines cannot drop their
//! type. But the compiler lets other crates link to an instance of a generic function that is
//! `#[inline(never)]`, where they would otherwise each compile it again.

use std::hint::black_box;

use super::lstsq::lstsq;
use super::matrix::SparseMatrix;
use super::qr::analysis::Analysis;
use super::qr::factors::SparseQr;
use super::square::solver::SparseSolver;
use super::square::symbolic::Symbolic;
use crate::base::{Field, c32, c64};

#[allow(dead_code, reason = "it only makes the compiler generate the instances")]
static INSTANCES: [fn(); 4] =
    [instantiate::<f32>, instantiate::<f64>, instantiate::<c32>, instantiate::<c64>];

#[allow(dead_code, reason = "it exists to be compiled, and is never called")]
fn instantiate<T: Field>() {
    black_box([
        lstsq::<T> as *const (),
        Analysis::new::<T> as _,
        SparseMatrix::<T>::adjoint as _,
        SparseMatrix::<T>::from_entries as _,
        Symbolic::new::<T> as _,
        SparseSolver::<T>::new as _,
        SparseSolver::<T>::refactor as _,
        SparseSolver::<T>::solve as _,
        SparseSolver::<T>::inertia as _,
        SparseSolver::<T>::log_det as _,
        SparseQr::<T>::new as _,
        SparseQr::<T>::without_q as _,
        SparseQr::<T>::r as _,
        SparseQr::<T>::nnz_r as _,
        SparseQr::<T>::condition as _,
        SparseQr::<T>::solve as _,
        SparseQr::<T>::solve_reduced as _,
        SparseQr::<T>::solve_adjoint as _,
    ]);
}
