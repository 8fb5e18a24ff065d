//! What a call left on the device, copied to the host.

use std::sync::Arc;

use super::{Image, Site};
use crate::case::Case;
use crate::oracle::Accuracy;
use crate::problem::{Answer, Output, Problem};
use crate::{Outcome, Routine};

#[derive(PartialEq)]
pub struct Results {
    /// The buffer of each output, in the order of the arguments.
    pub outputs: Vec<(Site, Arc<Image>)>,
    /// The integers of each member in turn.
    pub indices: Vec<usize>,
    /// The pivot that the status reports for each member.
    pub failures: Vec<Option<usize>>,
}

impl Results {
    pub fn outputs(&self, member: usize) -> Vec<Output> {
        self.outputs.iter().map(|(site, image)| Output::of(*site, image, member)).collect()
    }

    pub fn indices(&self, member: usize) -> &[usize] {
        let len = self.indices.len() / self.failures.len();
        &self.indices[member * len..][..len]
    }

    /// Puts every member to the routine's test.
    pub fn verify(
        &self,
        routine: &Routine,
        case: &Case,
        problem: &Problem,
        is_workload: bool,
    ) -> Outcome<Vec<Accuracy>> {
        let verify = |member| -> Outcome<Accuracy> {
            let answer = Answer {
                case,
                member,
                before: problem.arguments.iter().map(|argument| argument.matrix(member)).collect(),
                outputs: self.outputs(member),
                indices: self.indices(member),
                failure: self.failures[member],
                is_workload,
            };
            let accuracy = (routine.verify)(&answer)?;
            match case.known.and_then(|known| known.output).zip(answer.outputs.first()) {
                Some((formula, output)) => {
                    output.check_equal(&|i, j| formula(case, member, i, j).into())
                }
                None => Ok(accuracy),
            }
        };
        let named = |member| verify(member).map_err(|why| format!("member {member}: {why}").into());
        // Collecting in order makes the first wrong member the one that is reported.
        let all: Vec<Outcome<_>> = match case.batch {
            ..64 => (0..case.batch).map(named).collect(),
            _ => crate::parallel::map(0..case.batch, named),
        };
        all.into_iter().collect()
    }
}
