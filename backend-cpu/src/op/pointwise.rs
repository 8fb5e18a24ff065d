//! Functions of single elements, with a loop for each function.

use tessal_core::op::{Pointwise, PointwiseFunction};
use tessal_core::{Field, Result, Scalar};

use super::walk::{Block, each_uniform_block};
use crate::lines::conjugate_if;
use crate::mat::Mat;
use crate::threads::Threads;

/// Applies the op's function to each element.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Field>(op: &Pointwise, threads: Threads) -> Result<()> {
    use PointwiseFunction::*;
    let terms = op.terms.each_ref().map(|term| term.as_ref().map(|(_, matrix)| matrix));
    // SAFETY: the operands are valid, each task has a block to itself, and the function says what `out` holds.
    each_uniform_block(&op.out, &[op.input()], &terms, threads, &|block| unsafe {
        match op.function {
            Ldexp => apply(op, block, |a: T, s| Ldexp.of(a, s)),
            Flush => apply(op, block, |a: T, s| Flush.of(a, s)),
            Exponent => apply(op, block, |a: T, s| Exponent.of(a, s).real()),
            Magnitude => apply(op, block, |a: T, s| Magnitude.of(a, s).real()),
            other => apply(op, block, |a: T, s| other.of(a, s).real()),
        }
    })
}

/// Applies `function` to each element of a block and the sum of its terms.
///
/// # Safety
/// The block is the caller's alone, and `Out` is the type of the op's output.
#[inline(always)]
unsafe fn apply<T: Field, Out: Scalar>(
    op: &Pointwise,
    block: &Block,
    function: impl Fn(T, T::Real) -> Out,
) {
    let (a, out) = (block.of::<T>(op.input()).plain, block.of::<Out>(&op.out).plain);
    let terms = op.terms.each_ref().map(|term| {
        let (weight, matrix) = term.as_ref()?;
        Some((T::Real::from_c64((*weight).into()), block.of::<T::Real>(matrix).plain))
    });
    block.each_line(|rows, j| {
        let line = |matrix: Mat<T::Real>| matrix.block(rows.clone(), j..j + 1);
        let [first, second] = terms.map(|term| term.map(|(weight, matrix)| (weight, line(matrix))));
        let (a, out) = (a.block(rows.clone(), j..j + 1), out.block(rows.clone(), j..j + 1));
        for i in 0..rows.len() {
            // SAFETY: the row is in each of the lines.
            unsafe {
                let term = |term: Option<(T::Real, Mat<T::Real>)>| {
                    term.map_or(T::Real::ZERO, |(weight, line)| weight * *line.at(i, 0))
                };
                let element = conjugate_if(a.conjugated, *a.at(i, 0));
                *out.at(i, 0) = function(element, term(first) + term(second));
            }
        }
    });
}
