//! What `solve` prints, and what it warns of.

use serde::Serialize;
use tessal::lapack::{self, Fallback, Refined};
use tessal::{Precision, Queue, solver};

use super::Method;
use super::sparse_figures::SparseFigures;
use crate::cli::files::Destination;
use crate::cli::{Result, output};
use tessal::io::Dense;
use tessal_bench::grid::GridUse;

#[derive(Serialize)]
pub struct Report {
    pub device: String,
    pub method: Method,
    pub rows: usize,
    pub cols: usize,
    pub rank: usize,
    pub inertia: Option<Inertia>,
    pub rcond: f64,
    pub residual_norm: f64,
    pub backward_error: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_bound: Option<f64>,
    pub in_doubt: bool,
    pub promoted: bool,
    pub seconds: f64,
    pub host_fallbacks: u64,
    #[serde(flatten)]
    pub refined: Option<Iterations>,
    #[serde(flatten)]
    pub sparse: Option<SparseFigures>,
    #[serde(flatten)]
    pub grid: Option<GridUse>,
}

/// The numbers of positive, negative and zero eigenvalues.
#[derive(Clone, Copy, Serialize)]
pub struct Inertia {
    positive: usize,
    negative: usize,
    zero: usize,
}

impl From<lapack::Inertia> for Inertia {
    fn from(lapack::Inertia { positive, negative, zero, .. }: lapack::Inertia) -> Self {
        Self { positive, negative, zero }
    }
}

/// How a refinement from low precision went.
#[derive(Serialize)]
pub struct Iterations {
    updates: &'static str,
    iterations: usize,
    fallback: bool,
    #[serde(skip)]
    reason: Option<Fallback>,
}

impl From<Refined> for Iterations {
    fn from(Refined { updates, iterations, fallback: reason, .. }: Refined) -> Self {
        Self { updates: updates.name(), iterations, fallback: reason.is_some(), reason }
    }
}

impl Report {
    /// Makes the report of a solve on one device, from what the library's solver `found`.
    pub fn new(
        queue: &Queue,
        [rows, cols]: [usize; 2],
        found: &solver::Report,
        seconds: f64,
    ) -> Self {
        Self {
            device: queue.info().name.clone(),
            method: found.method.into(),
            rows,
            cols,
            rank: found.rank,
            inertia: None,
            rcond: found.rcond.unwrap_or(f64::NAN),
            residual_norm: found.residual_norm,
            backward_error: found.backward_error,
            error_bound: found.error_bound,
            in_doubt: found.is_in_doubt,
            promoted: found.is_promoted,
            seconds,
            host_fallbacks: queue.host_fallbacks(),
            refined: found.refined.map(Into::into),
            sparse: None,
            grid: None,
        }
    }

    /// Warns of a solution that is in doubt, or that may not be what was wanted.
    pub fn warn(&self, precision: Precision) {
        let &Self { rows, cols, rank, rcond, .. } = self;
        let lack = if rows == cols { "singular" } else { "rank-deficient" };
        let full = rows.min(cols);
        if let Some(reason) = self.refined.as_ref().and_then(|refined| refined.reason) {
            tracing::warn!("{reason}, so the solve fell back to a factorization in {precision}");
        }
        if self.sparse.as_ref().is_some_and(|figures| figures.rank_in_doubt) {
            tracing::warn!(
                "the condition estimate (rcond is {rcond:.1e}) contradicts the rank of {rank}: at this tolerance the rank is lower"
            );
        }
        if rank < full {
            tracing::warn!(
                "the matrix is {lack} in {precision}, with rank {rank} of {full}: this is the least-squares solution of minimum norm"
            );
        }
        if self.in_doubt {
            tracing::warn!(
                "the matrix is nearly {lack} in {precision} (rcond is {rcond:.1e}): the solution may have no correct digit"
            );
        }
    }

    /// Prints the report on `x`, which may have been written to a file.
    pub fn print(&self, json: bool, x: &Dense, written: Option<&Destination>) -> Result<()> {
        if json {
            return output::print_json(self);
        }
        let Self { device, rows, cols, rcond, residual_norm, backward_error, seconds, .. } = self;
        let Self { method, rank, .. } = self;
        output::print(format_args!(
            "Solved a {rows} × {cols} system by {method} in {} on {device}\n\
             rank            {rank}\n\
             rcond           {rcond:.2e}\n\
             residual norm   {residual_norm:.2e}\n\
             backward error  {backward_error:.2e}",
            x.precision()
        ))?;
        self.error_bound
            .iter()
            .try_for_each(|bound| output::print(format_args!("error bound     {bound:.2e}")))?;
        if let Some(Inertia { positive, negative, zero }) = self.inertia {
            output::print(format_args!(
                "inertia         {positive} positive, {negative} negative, {zero} zero"
            ))?;
        }
        if self.promoted {
            output::print("promoted        to double precision, and the solution rounded")?;
        }
        output::print(format_args!("seconds         {seconds:.4}"))?;
        self.sparse.iter().try_for_each(output::print)?;
        self.grid
            .iter()
            .try_for_each(|grid| output::print(format_args!("grid            {grid}")))?;
        if let Some(Iterations { updates, iterations, fallback, .. }) = self.refined {
            let then = if fallback { ", and then a fallback" } else { "" };
            output::print(format_args!("iterations      {iterations}, from {updates}{then}"))?;
        }
        if self.host_fallbacks > 0 {
            output::print(format_args!("host fallbacks  {}", self.host_fallbacks))?;
        }
        output::print_result("solution", x, written)
    }
}
