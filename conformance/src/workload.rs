//! A large random problem that stays on a device, to be timed and then checked in O(n²).

use std::sync::Arc;

use rayon::prelude::*;
use tessal_core::op::Operand;
use tessal_core::tuning::Shape;
use tessal_core::{Layout, Precision, Queue, Result, Scalar, Uplo, c64, with_scalar};

use crate::Routine;
use crate::case::{Case, Factor};
use crate::problem::{Argument, Interchanges, Problem};
use crate::stage::{Image, Place, Results, Slot, Spacing, Stage};

/// The elements that are generated and sent at a time.
const PIECE: usize = 1 << 22;
/// The elements that a thread generates at a time.
const RUN: usize = 1 << 13;

/// A call of a routine in its plainest form: packed operands, lower triangles, the left side, and
/// `alpha` and `beta` equal to one. Both triangles of a Hermitian input are filled in.
pub struct Workload {
    routine: &'static Routine,
    case: Case,
    problem: Problem,
    stage: Stage,
    /// What the output holds before a call.
    original: Slot,
}

/// The part of another library's answer that is not in the workload's output.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Foreign {
    /// The pivots that it chose, counted from 0.
    pub pivots: Option<Vec<usize>>,
    /// Whether it worked on the upper triangle.
    pub upper: bool,
}

impl Workload {
    /// Generates the operands, in pieces. `transposed` says which of the first two are stored by
    /// rows.
    ///
    /// # Panics
    /// If the routine does not have the precision.
    pub fn new(
        queue: &Queue,
        routine: &'static Routine,
        precision: Precision,
        shape: Shape,
        transposed: [bool; 2],
    ) -> Result<Self> {
        assert!(routine.precisions().contains(&precision), "{} has no {precision}", routine.name());
        let [a, b] = transposed.map(|by_rows| Place::new(Spacing::Packed, by_rows));
        let case = Case {
            precision,
            batch: shape.batch,
            alpha: Factor::ONE,
            beta: Factor::ONE,
            places: [a, b, Place::PACKED],
            ..Case::new([shape.m, shape.n, shape.k])
        };
        // Allocating comes first, since it refuses absurd sizes before the host works on them.
        let arguments = (routine.problem)(&Case { batch: 0, ..case }).arguments;
        let mut slots = Vec::new();
        for argument in &arguments {
            slots.push(allocate(queue, argument, if argument.on_host { 1 } else { case.batch })?);
        }
        let problem = (routine.problem)(&case);
        let mut original = allocate(queue, problem.output(), case.batch)?;
        for (slot, argument) in slots.iter_mut().zip(&problem.arguments) {
            generate(queue, argument, if argument.is_output { &mut original } else { slot })?;
        }
        let stage = Stage::new(queue, &case, &problem, slots)?;
        let mut workload = Self { routine, case, problem, stage, original };
        workload.restore(queue).map(|()| workload)
    }

    /// Enqueues a copy that undoes any calls.
    pub fn restore(&mut self, queue: &Queue) -> Result<()> {
        self.stage.slots[self.problem.output_index()].copy_from(queue, &self.original)
    }

    /// Enqueues the routine.
    pub fn call(&mut self, queue: &Queue) -> Result<()> {
        (self.routine.call)(queue, &self.case, &mut self.stage)
    }

    /// The matrix arguments, in the order of the routine's signature.
    pub fn operands(&self) -> Result<Vec<Operand>> {
        self.stage.slots.iter().filter(|slot| !slot.argument.on_host).map(Slot::operand).collect()
    }

    /// The pivots that the routine reads, counted from 0.
    pub fn input_pivots(&self) -> &[usize] {
        if let Interchanges::Input(_, rows) = &self.problem.pivots { rows } else { &[] }
    }

    /// Tests the output of one call, made by [`call`](Self::call) or else by another library. It
    /// gives the error as a share of the largest that passes, or says what is wrong.
    pub fn verify(&self, queue: &Queue, foreign: Option<&Foreign>) -> Result<Result<f64, String>> {
        let slot = &self.stage.slots[self.problem.output_index()];
        let results = Results {
            output: Arc::new(slot.read(queue)?),
            layout: slot.layout,
            pivots: match foreign.and_then(|foreign| foreign.pivots.clone()) {
                Some(pivots) => pivots,
                None => self.stage.read_pivots(queue, &self.problem)?,
            },
            failures: match foreign {
                Some(_) => vec![None; self.case.batch],
                None => self.stage.status.failures(queue)?,
            },
        };
        let upper = foreign.is_some_and(|foreign| foreign.upper);
        let case = Case { uplo: if upper { Uplo::Upper } else { Uplo::Lower }, ..self.case };
        Ok(match results.verify(self.routine, &case, &self.problem, true) {
            Ok(members) => Ok(members.iter().map(|member| member.error).fold(0.0, f64::max)),
            Err(fault) => Err(fault.to_string()),
        })
    }
}

fn allocate(queue: &Queue, argument: &Argument, count: usize) -> Result<Slot> {
    let first = argument.unrounded(0);
    let packed = if argument.place.by_rows { Layout::row_major } else { Layout::column_major };
    let member = first.rows.saturating_mul(first.cols);
    let layout = packed(first.rows, first.cols).with_batch(count, member as isize);
    Slot::zeros(queue, argument, layout, member.saturating_mul(count))
}

fn generate(queue: &Queue, argument: &Argument, slot: &mut Slot) -> Result<()> {
    let len = slot.layout.rows() * slot.layout.cols() * slot.layout.count();
    let mut piece = Image::zeros(argument.precision, len.min(PIECE))?;
    for start in (0..len).step_by(PIECE) {
        piece.len = PIECE.min(len - start);
        with_scalar!(argument.precision, T => {
            piece.values_mut::<T>().par_chunks_mut(RUN).enumerate().for_each(|(index, run)| {
                let values = packed_values(argument, start + index * RUN, run.len());
                run.iter_mut().zip(values).for_each(|(to, value)| *to = T::from_c64(value));
            });
        });
        slot.write(queue, start, &piece)?;
    }
    Ok(())
}

/// `len` elements of a packed buffer, from `start` on.
fn packed_values(argument: &Argument, start: usize, len: usize) -> Vec<c64> {
    let (mut values, first) = (Vec::with_capacity(len), argument.unrounded(0));
    let (member_len, by_rows) = (first.rows * first.cols, argument.place.by_rows);
    let line = if by_rows { first.cols } else { first.rows };
    while values.len() < len {
        let at = start + values.len();
        let (a, outer, inner) =
            (argument.unrounded(at / member_len), at % member_len / line, at % line);
        let along = inner..line.min(inner + len - values.len());
        values.extend(along.map(|p| if by_rows { a.at(outer, p) } else { a.at(p, outer) }));
    }
    values
}
