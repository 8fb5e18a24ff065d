//! Launches of kernels that treat each element by itself, as `elementwise.h` describes.

use bytemuck::{Pod, Zeroable};

use super::log2_covering;
use crate::backend::tuning::{Param, Space};
use crate::backend::{Operand, Value};
use crate::gpu::spaces::{ITEMS, THREADS, are_powers_of_two, portable};
use crate::gpu::{Case, KernelCall, Source};

/// The parameters that `elementwise.h` needs.
pub const PARAMS: &[Param] = &[THREADS, ITEMS];

/// The space of an element-wise kernel. `params` must include [`PARAMS`].
pub const fn space(op: &'static str, params: &'static [Param]) -> Space {
    // A thread has a bit of a 32-bit word for each item.
    portable(op, params).with_rule(|entry, _| {
        are_powers_of_two(entry, ["threads"]) && entry.param("items") < Some(32)
    })
}

/// The `Walk` of `elementwise.h`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct WalkArgument {
    rows: i64,
    cols: i64,
    members: i64,
    shift: i64,
    down: i64,
    strips_down: i64,
    strips_across: i64,
}

/// A call of a kernel whose threads walk down the columns of its output. If the output is stored by
/// rows, every matrix is passed transposed, so that neighbouring threads still write neighbours.
pub struct Walk {
    pub call: KernelCall,
    pub transposed: bool,
}

impl Walk {
    /// Starts a call over all elements of `output`, and adds its `Walk` argument.
    pub fn over(case: &Case, source: &'static Source, output: &Operand) -> Option<Self> {
        Self::over_rows(case, source, output, output.rows())
    }

    /// Starts a call over so many `rows` in each column of `output`, and adds its `Walk` argument.
    pub fn over_rows(
        case: &Case,
        source: &'static Source,
        output: &Operand,
        rows: usize,
    ) -> Option<Self> {
        let (call, [threads, items]) = case.tuned_call(source, ["threads", "items"])?;
        let transposed = !output.runs_down_columns();
        let (rows, cols) = if transposed { (output.cols(), rows) } else { (rows, output.cols()) };
        let shift = log2_covering(rows, threads);
        let items_go_down = cols < items;
        let (height, width) = if items_go_down { (items << shift, 1) } else { (1 << shift, items) };
        let (strips_down, strips_across) = (rows.div_ceil(height), cols.div_ceil(width));
        let blocks = (strips_down * strips_across * output.count()).div_ceil(threads >> shift);
        let call = call.grid(blocks, threads).record(WalkArgument {
            rows: rows as i64,
            cols: cols as i64,
            members: output.count() as i64,
            shift: shift as i64,
            down: items_go_down.into(),
            strips_down: strips_down as i64,
            strips_across: strips_across as i64,
        });
        Some(Self { call, transposed })
    }

    /// Adds a `MATRIX` that is walked like the output, and so is transposed if the output is.
    pub fn matrix(self, operand: &Operand) -> Self {
        match self.transposed {
            true => self.matrix_as_given(&operand.transpose()),
            false => self.matrix_as_given(operand),
        }
    }

    /// Adds a `MATRIX` that is never transposed, such as a vector.
    pub fn matrix_as_given(self, operand: &Operand) -> Self {
        Self { call: self.call.matrix(operand), ..self }
    }

    /// Adds a `COEFFICIENT`.
    pub fn coefficient(self, value: &Value) -> Self {
        Self { call: self.call.coefficient(value), ..self }
    }

    /// Adds a `const i64`.
    pub fn integer(self, value: impl Into<usize>) -> Self {
        Self { call: self.call.integer(value), ..self }
    }
}
