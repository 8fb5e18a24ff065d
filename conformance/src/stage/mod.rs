//! Putting a problem on a device, calling a routine on it, and reading the results back.

mod guarded;
mod image;
mod place;
mod slot;

use std::sync::Arc;

pub use guarded::Guarded;
pub use image::Image;
pub use place::{Place, Spacing};
use rayon::prelude::*;
pub use slot::Slot;
use tessal_core::lapack::{Pivots, Status};
use tessal_core::{Layout, Queue, Result};

use crate::case::Case;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Answer, Interchanges, Problem};
use crate::{Outcome, Routine};

/// The arguments of a call, on a device.
pub struct Stage {
    pub slots: Vec<Slot>,
    pub pivots: Pivots,
    pub status: Status,
}

impl Stage {
    pub fn new(queue: &Queue, case: &Case, problem: &Problem, slots: Vec<Slot>) -> Result<Self> {
        let pivots = match &problem.pivots {
            Interchanges::None => Pivots::new(queue, 0, 0),
            Interchanges::Output(steps) => Pivots::new(queue, *steps, case.batch),
            Interchanges::Input(order, rows) => {
                Pivots::from_indices(queue, *order, case.batch, rows)
            }
        }?;
        Ok(Self { slots, pivots, status: Status::new(queue, case.batch)? })
    }

    /// The pivots of each member in turn.
    pub fn read_pivots(&self, queue: &Queue, problem: &Problem) -> Result<Vec<usize>> {
        match &problem.pivots {
            Interchanges::None => Ok(Vec::new()),
            Interchanges::Output(_) => self.pivots.to_vec(queue),
            Interchanges::Input(_, rows) => Ok(rows.clone()),
        }
    }
}

/// Takes a routine's slots apart, in the order of its arguments.
pub fn each<const N: usize>(slots: &mut [Slot]) -> &mut [Slot; N] {
    slots.try_into().expect("a routine knows how many arguments it has")
}

/// What a call left on the device.
#[derive(PartialEq)]
pub struct Results {
    pub output: Arc<Image>,
    pub layout: Layout,
    pub pivots: Vec<usize>,
    pub failures: Vec<Option<usize>>,
}

impl Results {
    pub fn output(&self, member: usize) -> Mat {
        let (image, layout) = (self.output.clone(), self.layout);
        Mat::new(layout.rows(), layout.cols(), move |i, j| image.get(layout.index(member, i, j)))
    }

    pub fn pivots(&self, member: usize) -> &[usize] {
        let steps = self.pivots.len() / self.failures.len();
        &self.pivots[member * steps..][..steps]
    }

    /// Puts every member to the routine's test.
    pub fn verify(
        &self,
        routine: &Routine,
        case: &Case,
        problem: &Problem,
        timed: bool,
    ) -> Outcome<Vec<Accuracy>> {
        let verify = |member| -> Outcome<Accuracy> {
            let arguments = problem.arguments.iter();
            let answer = Answer {
                case,
                member,
                before: arguments.map(|a| a.member(member).expanded(a.structure)).collect(),
                output: self.output(member),
                pivots: self.pivots(member),
                failure: self.failures[member],
                timed,
            };
            let accuracy = (routine.verify)(&answer)?;
            let Some(formula) = case.known.and_then(|known| known.output) else {
                return Ok(accuracy);
            };
            let case = *case;
            let expected = answer.output.map(move |i, j, _| formula(&case, member, i, j).into());
            answer.check_equal(problem.output().structure, &expected)
        };
        let named = |member| verify(member).map_err(|why| format!("member {member}: {why}").into());
        // Collecting in order makes the first wrong member the one that is reported.
        let all: Vec<Outcome<_>> = match case.batch {
            ..64 => (0..case.batch).map(named).collect(),
            _ => (0..case.batch).into_par_iter().map(named).collect(),
        };
        all.into_iter().collect()
    }
}
