//! What `solve` prints, and what it warns of.

use serde::Serialize;
use tessal::Precision;
use tessal::lapack::{Fallback, Refined};

use super::Method;
use super::sparse::Figures;
use crate::cli::files::{Dense, Destination};
use crate::cli::grid::Dealt;
use crate::cli::{Error, Result, output};

#[derive(Serialize)]
pub struct Report {
    pub device: String,
    pub method: Method,
    pub rows: usize,
    pub cols: usize,
    pub rank: usize,
    pub rcond: f64,
    pub residual_norm: f64,
    pub backward_error: f64,
    pub seconds: f64,
    pub host_fallbacks: u64,
    #[serde(flatten)]
    pub refined: Option<Iterations>,
    #[serde(flatten)]
    pub sparse: Option<Figures>,
    #[serde(flatten)]
    pub grid: Option<Dealt>,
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
    /// Refuses a solution that is wrong, and warns of one that may not be what was wanted.
    pub fn judge(&self, precision: Precision, epsilon: f64) -> Result<()> {
        let &Self { rows, cols, rank, rcond, backward_error, .. } = self;
        let lack = if rows == cols { "singular" } else { "rank-deficient" };
        if let Some(reason) = self.refined.as_ref().and_then(|refined| refined.reason) {
            tracing::warn!("{reason}, so the solve fell back to a factorization in {precision}");
        }
        let in_doubt = self.sparse.as_ref().is_some_and(|own| own.rank_in_doubt);
        if in_doubt {
            tracing::warn!(
                "the condition estimate (rcond is {rcond:.1e}) contradicts the rank of {rank}: at this tolerance the rank \
                 is lower, and the solution may have few correct digits"
            );
        }
        if rank < rows.min(cols) {
            let kind = match self.sparse.is_some() && rows >= cols {
                true => "a basic least-squares solution, which is zero for the dependent columns",
                false => "the least-squares solution of minimum norm",
            };
            tracing::warn!(
                "the matrix is {lack} in {precision}, with rank {rank} of {}: this is {kind}",
                rows.min(cols)
            );
        } else if backward_error > epsilon.sqrt() {
            return Err(Error::Failed(format!(
                "the solve lost its accuracy to overflow, underflow or pivot growth in {precision}: \
                 the backward error is {backward_error:.1e}"
            )));
        } else if !in_doubt && (rcond < epsilon || rcond.is_nan()) {
            tracing::warn!(
                "the matrix is nearly {lack} or badly scaled in {precision} (rcond is {rcond:.1e}): \
                 the solution may have no correct digit"
            );
        }
        Ok(())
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
             backward error  {backward_error:.2e}\n\
             seconds         {seconds:.4}",
            x.precision()
        ))?;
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
