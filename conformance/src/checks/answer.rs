//! The check of one case. The answer must pass the routine's test, repeat bit for bit, agree with
//! the CPU's, ignore the other members of its batch, and follow a scaling of the problem.

use super::Trial;
use crate::case::Case;
use crate::data::mix;
use crate::oracle::{Accuracy, Mat};
use crate::problem::{Degree, Output, same};
use crate::stage::{Guarded, Results};
use crate::{Outcome, Routine};

/// Checks fixed cases, in the trial's precision and with data from its seed.
pub fn check_all(trial: &Trial, routine: &Routine, cases: &[Case]) -> Outcome {
    (0..).zip(cases).try_for_each(|(index, case)| {
        let case = Case { precision: trial.precision, seed: mix(trial.seed, index), ..*case };
        check(trial, routine, &case).map_err(|why| format!("{why}\n  case: {case:?}").into())
    })
}

/// Checks one case, and fails if an op falls back to the host or panics.
pub fn check(trial: &Trial, routine: &Routine, case: &Case) -> Outcome {
    trial.watch(|| check_unwatched(trial, routine, case))
}

fn check_unwatched(trial: &Trial, routine: &Routine, case: &Case) -> Outcome {
    let mut queue = trial.queue.clone();
    if let Some(blocks) = case.blocks {
        queue = queue.with_tuning(blocks.forced_on(queue.tuning())?);
        if blocks.hybrid {
            queue = queue.with_host(&trial.cpu);
        }
    }
    let problem = (routine.problem)(case);
    if problem.arguments.iter().any(|a| !queue.info().precisions.contains(&a.precision)) {
        return Ok(());
    }
    let guarded = Guarded::new(&problem)?;
    let results = guarded.call(&queue, routine, case)?;
    let accuracies = results.verify(routine, case, &problem, false)?;
    let first = Comparison { results: &results, accuracies: &accuracies };

    for _ in 0..case.repeats {
        ensure!(guarded.call(&queue, routine, case)? == results, "the same input gave other bits");
    }

    let on_cpu =
        guarded.call(&trial.cpu, routine, case).map_err(|why| format!("on the CPU: {why}"))?;
    for member in 0..case.batch {
        first.agree("on the CPU backend", member, &on_cpu, on_cpu.outputs(member), false)?;
    }

    if let 2..=8 = case.batch {
        let last = case.batch - 1;
        let alone = problem.map(|argument| {
            let kept = last % argument.count;
            argument.map(move |member, a| match member == kept {
                true => a,
                false => Mat::constant(a.rows, a.cols, f64::NAN.into()),
            })
        });
        let status = &mut None;
        let other = Guarded::new(&alone)?.call_reusing(status, &queue, routine, case)?;
        first.agree("with NaN in the other members", last, &other, other.outputs(last), true)?;
        if other.failures != results.failures {
            let again = guarded.call_reusing(status, &queue, routine, case)?;
            ensure!(again == results, "a status that held other failures changed the answer");
        }
    }

    if case.scale != 0 {
        let power = case.scale;
        let scaled = problem.map(|argument| {
            let degree = argument.degrees[0];
            argument.map(move |_, a| scale(&a, degree, power))
        });
        let other = Guarded::new(&scaled)?.call(&queue, routine, case)?;
        for member in (0..case.batch).filter(|&member| results.failures[member].is_none()) {
            let mut back = other.outputs(member);
            for (output, argument) in back.iter_mut().zip(problem.outputs()) {
                output.values = scale(&output.values, argument.degrees[1], -power);
            }
            first.agree("when scaled", member, &other, back, routine.scales_exactly)?;
        }
    }
    Ok(())
}

/// Scales a matrix as its argument is scaled when the problem is multiplied by `4^power`.
fn scale(a: &Mat, degree: Degree, power: i32) -> Mat {
    a.map(move |i, j, z| z * 2f64.powi(degree(i, j) * power))
}

/// A verified answer, with which other answers are compared.
struct Comparison<'a> {
    results: &'a Results,
    accuracies: &'a [Accuracy],
}

impl Comparison<'_> {
    /// Compares one member with the `other` answer: to the last bit if `exact`, and else within the
    /// distance that right answers may have. `how` says in a message how the other was made.
    fn agree(
        &self,
        how: &str,
        member: usize,
        other: &Results,
        outputs: Vec<Output>,
        exact: bool,
    ) -> Outcome {
        let max_distance = if exact { Some(0.0) } else { self.accuracies[member].max_distance };
        let Some(max_distance) = max_distance else { return Ok(()) };
        let [ours, theirs] = [self.results, other].map(|results| results.failures[member]);
        ensure!(ours == theirs, "member {member} has status {ours:?}, but {theirs:?} {how}");
        ensure!(
            self.results.indices(member) == other.indices(member),
            "member {member} has other indices {how}"
        );
        let mut squares = 0.0;
        for (ours, theirs) in self.results.outputs(member).iter().zip(outputs) {
            for (i, j) in ours.form.stored() {
                let (x, y) = (ours.values.at(i, j), theirs.values.at(i, j));
                if !same(x, y) && (x.is_finite() || y.is_finite()) {
                    ensure!(
                        max_distance > 0.0,
                        "element ({i}, {j}) of member {member} is {x}, but {y} {how}"
                    );
                    squares += (x - y).norm_sqr();
                }
            }
        }
        let distance = f64::sqrt(squares);
        ensure!(
            distance <= max_distance,
            "member {member} lies {distance:.2e} from the answer {how}, where {max_distance:.2e} may pass"
        );
        Ok(())
    }
}
