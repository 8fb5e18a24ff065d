//! Runs a declined op as its plain-loop reference, on host copies of its operands.

use std::ops::Range;

use crate::backend::{Access, Memory, Operand, Operation, Stream};
use crate::base::Result;

/// Copies the operands to the host, runs the reference there, and copies the outputs back.
///
/// # Safety
/// As for [`Stream::launch`].
pub(super) unsafe fn run_on_host(stream: &mut dyn Stream, op: &mut dyn Operation) -> Result<()> {
    let mut outputs = Vec::new();
    for (operand, access) in op.operands() {
        let runs = runs(operand);
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else { continue };
        let start = first.start;
        let copy = Memory::host(last.end - start)?;
        let device = std::mem::replace(&mut operand.memory, copy.clone());
        operand.layout.offset = operand.layout.offset.wrapping_sub(start / operand.element.bytes());
        for run in &runs {
            // SAFETY: the run is part of the operand, and `copy` spans all of its runs.
            unsafe { stream.read(device.at(run.start), &mut *bytes(&copy, start, run)) }?;
        }
        if access == Access::Write {
            outputs.push((device, copy, start, runs));
        }
    }
    // SAFETY: every operand that has elements is now in a separate copy in host memory.
    unsafe { op.reference() };
    for (device, copy, start, runs) in outputs {
        for run in &runs {
            // SAFETY: the run is part of an output, and `copy` spans all of its runs.
            unsafe { stream.write(device.at(run.start), &*bytes(&copy, start, run)) }?;
        }
    }
    Ok(())
}

/// Where a run lies in a host copy that begins at byte `start` of the original.
fn bytes(copy: &Memory, start: usize, run: &Range<usize>) -> *mut [u8] {
    std::ptr::slice_from_raw_parts_mut(copy.at(run.start - start).address() as *mut u8, run.len())
}

/// The operand's bytes as ascending runs. The gaps may be in use by another stream.
fn runs(operand: &Operand) -> Vec<Range<usize>> {
    let size = operand.element.bytes();
    let mut starts = Vec::new();
    for member in (0..operand.count()).map(|member| operand.member(member)) {
        starts.extend(member.stored().map(|(i, j)| member.index(0, i, j) * size));
    }
    starts.sort_unstable();
    let mut runs: Vec<Range<usize>> = Vec::new();
    for start in starts {
        match runs.last_mut() {
            Some(run) if start <= run.end => run.end = start + size,
            _ => runs.push(start..start + size),
        }
    }
    runs
}
