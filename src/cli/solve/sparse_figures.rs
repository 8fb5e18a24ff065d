//! The size and the times of a sparse factorization, as `solve` reports them.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use tessal::sparse::{Factorization, Front, Solution, SparseSolver};
use tessal::{Field, Result};
use tessal_bench::real_flops;

/// What a sparse method adds to the report.
#[derive(Serialize)]
pub struct SparseFigures {
    ordering: &'static str,
    /// The entries of the upper triangular factor: `R`, `U` or `Lᴴ`.
    nnz_r: usize,
    flops: f64,
    fronts: usize,
    stages: usize,
    analysis_seconds: f64,
    factor_seconds: f64,
    solve_seconds: f64,
    /// Whether the condition estimate contradicts the rank.
    pub rank_in_doubt: bool,
    #[serde(skip)]
    pub tree: Vec<Front>,
    /// What the text calls `nnz_r`.
    #[serde(skip)]
    factor: &'static str,
}

impl SparseFigures {
    /// The figures of a solve by QR, before which other factorizations took the time `spent`.
    pub fn of_qr<T: Field>(
        fit: &Solution<T>,
        rank_in_doubt: bool,
        spent: Duration,
    ) -> Result<Self> {
        let Solution { factors, analysis, .. } = fit;
        Ok(Self {
            ordering: analysis.ordering().name(),
            nnz_r: factors.nnz_r()?,
            flops: real_flops::<T>(analysis),
            fronts: factors.fronts().len(),
            stages: 1 + factors.fronts().iter().map(|front| front.stage).max().unwrap_or(0),
            analysis_seconds: fit.analysis_time.as_secs_f64(),
            factor_seconds: (spent + fit.factor_time).as_secs_f64(),
            solve_seconds: fit.solve_time.as_secs_f64(),
            rank_in_doubt,
            tree: factors.fronts().to_vec(),
            factor: "nnz(R)",
        })
    }

    /// The figures of a solve by Cholesky, LDL or LU that took this `time` in all.
    pub fn of_factors<T: Field>(solver: &SparseSolver<T>, time: Duration) -> Self {
        let (symbolic, [analysis, factoring]) = (solver.factors().symbolic(), solver.times());
        let (factor, nnz_r) = match symbolic.kind() {
            Factorization::Lu => ("nnz(U)", (symbolic.factor_entries() + symbolic.order()) / 2),
            _ => ("nnz(L)", symbolic.factor_entries()),
        };
        Self {
            ordering: symbolic.ordering().name(),
            nnz_r,
            flops: symbolic.flops() * if T::PRECISION.is_complex() { 4.0 } else { 1.0 },
            fronts: symbolic.fronts(),
            stages: 1,
            analysis_seconds: analysis.as_secs_f64(),
            factor_seconds: factoring.as_secs_f64(),
            solve_seconds: time.saturating_sub(analysis + factoring).as_secs_f64(),
            rank_in_doubt: false,
            tree: Vec::new(),
            factor,
        }
    }

    /// The time of all phases.
    pub fn seconds(&self) -> f64 {
        self.analysis_seconds + self.factor_seconds + self.solve_seconds
    }
}

impl fmt::Display for SparseFigures {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            ordering,
            nnz_r,
            flops,
            fronts,
            stages,
            analysis_seconds,
            factor_seconds,
            solve_seconds,
            factor,
            ..
        } = self;
        write!(
            f,
            "  analysis      {analysis_seconds:.4}\n  factorization {factor_seconds:.4}\n  solve         {solve_seconds:.4}\n\
             ordering        {ordering}\n\
             {factor}          {nnz_r}\n\
             flops           {flops:.2e}\n\
             fronts          {fronts}\n\
             stages          {stages}"
        )
    }
}
