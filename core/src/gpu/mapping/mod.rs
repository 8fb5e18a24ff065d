//! Ways to map a batch onto threads, which the portable kernels of several families use. Each
//! module is the host's side of the header of the same name in `../include`.

pub mod block_group;
pub mod elementwise;
pub mod lines;
pub mod subgroup;

use super::Case;
use crate::backend::Operand;

/// The local memory that the reductions of `block.h` need for each thread: a real and a position.
pub const BLOCK_REDUCTION_BYTES: usize = 16;

/// The exponent of the smallest power of two that is at least `min(len, most)`.
pub fn log2_covering(len: usize, most: usize) -> usize {
    len.min(most).next_power_of_two().ilog2() as usize
}

/// The threads to give each column of an output that nearly always needs no work. Together they
/// fill the device just once, so that the launch is short in the usual case.
pub fn threads_per_idle_column(case: &Case, output: &Operand) -> usize {
    const THREADS_THAT_FILL_A_UNIT: usize = 1024;
    const LEAST_ROWS_PER_THREAD: usize = 16;
    let columns = output.cols() * output.count();
    let filling = case.limits.units * THREADS_THAT_FILL_A_UNIT / columns;
    filling.min(output.rows() / LEAST_ROWS_PER_THREAD).max(1)
}
