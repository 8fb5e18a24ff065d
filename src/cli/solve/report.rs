//! What `solve` prints.

use std::path::Path;

use serde::Serialize;

use super::Method;
use crate::cli::files::Dense;
use crate::cli::{Result, output};

/// The largest solution that is printed.
const SHOWN_ROWS: usize = 20;
const SHOWN_COLS: usize = 4;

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
}

impl Report {
    /// Prints the report on `x`, which may have been written to a file.
    pub fn print(&self, json: bool, x: &Dense, written: Option<&Path>) -> Result<()> {
        if json {
            return output::print_json(self);
        }
        let Self { device, rows, cols, rcond, residual_norm, backward_error, seconds, .. } = self;
        let method = if self.method == Method::Cholesky { "Cholesky" } else { "LU" };
        output::print(format_args!(
            "Solved a {rows} × {cols} system by {method} in {} on {device}\n\
             rcond           {rcond:.2e}\n\
             residual norm   {residual_norm:.2e}\n\
             backward error  {backward_error:.2e}\n\
             seconds         {seconds:.4}",
            x.precision()
        ))?;
        if self.host_fallbacks > 0 {
            output::print(format_args!("host fallbacks  {}", self.host_fallbacks))?;
        }
        match written {
            Some(path) => output::print(format_args!("solution        {}", path.display())),
            None if x.rows > SHOWN_ROWS || x.cols > SHOWN_COLS => output::print(format_args!(
                "solution        {} × {}; -o FILE saves it",
                x.rows, x.cols
            )),
            None => print_solution(x),
        }
    }
}

fn print_solution(x: &Dense) -> Result<()> {
    let single = x.precision().real() == tessal::Precision::F32;
    let part =
        |value: f64| if single { format!("{:?}", value as f32) } else { format!("{value:?}") };
    let cell = |i, j| match x.get(i, j) {
        value if x.precision().is_complex() => {
            let sign = if value.im < 0.0 { '-' } else { '+' };
            format!("{} {sign} {}i", part(value.re), part(value.im.abs()))
        }
        value => part(value.re),
    };
    let cells: Vec<_> = (0..x.rows * x.cols).map(|at| cell(at / x.cols, at % x.cols)).collect();
    let width = cells.iter().map(String::len).max().unwrap_or(0);
    output::print("solution")?;
    cells.chunks(x.cols).try_for_each(|row| {
        let line: String = row.iter().map(|cell| format!("  {cell:<width$}")).collect();
        output::print(line.trim_end())
    })
}
