//! Checks that a bad argument gets an error that names it, before anything is written.

use tessal_core::Error;

use super::Trial;
use crate::case::{Case, Coefficient};
use crate::oracle::Mat;
use crate::problem::{Argument, Problem};
use crate::stage::Guarded;
use crate::{Outcome, Routine};

/// The names of the arguments that hold indices.
const INTEGERS: [&str; 4] = ["pivots", "out", "rows", "cols"];

/// Gives each argument in turn another context, a wrong number of members and a wrong size.
pub fn check(trial: &Trial, routine: &Routine) -> Outcome {
    let (precision, per_member) = (trial.precision, Coefficient::PerMember);
    let case =
        Case { precision, batch: 3, alpha: per_member, beta: per_member, ..Case::new([4, 5, 6]) };
    let problem = (routine.problem)(&case);
    let refused = |problem: &Problem, misplaced: Option<usize>, blamed: &[&str]| -> Outcome {
        let queue_of = |index| if Some(index) == misplaced { &trial.cpu } else { &trial.queue };
        let guarded = Guarded::new(problem)?;
        let mut stage = guarded.upload(&case, &trial.queue, queue_of)?;
        let result = (routine.call)(&trial.queue, &case, &mut stage);
        ensure!(
            matches!(&result, Err(Error::InvalidArgument { argument, .. }) if blamed.contains(argument)),
            "the result is {result:?}, not an error that names one of {blamed:?}"
        );
        let mut slots = stage.slots.iter().enumerate();
        slots.try_for_each(|(index, slot)| {
            guarded.check_unchanged(index, &slot.read(queue_of(index))?)
        })
    };
    // Of two sizes that disagree, either may be blamed.
    let all_names = Vec::from_iter(problem.arguments.iter().map(|a| a.name).chain(INTEGERS));
    for (index, argument) in problem.arguments.iter().enumerate().filter(|(_, a)| !a.on_host) {
        let name = argument.name;
        let replaced =
            |bad: Argument| problem.map(|a| if a.name == name { &bad } else { a }.clone());
        refused(&problem, Some(index), &[name])
            .map_err(|why| format!("with `{name}` from another context: {why}"))?;
        if !argument.is_output {
            let mut fewer = argument.clone();
            fewer.count = 2;
            refused(&replaced(fewer), None, &[name])
                .map_err(|why| format!("with 2 members of `{name}` for 3: {why}"))?;
        }
        if !argument.any_rows {
            let taller = argument.map(|_, a| Mat::constant(a.rows + 1, a.cols, 1.0.into()));
            refused(&replaced(taller), None, &all_names).map_err(|why| {
                format!("with a row too many in `{name}`, which is not `with_any_rows`: {why}")
            })?;
        }
    }
    Ok(())
}
