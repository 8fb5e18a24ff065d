//! A workload that is a batch of mixed sizes. Its member `i` is member `i` of the routine's usual
//! problem at that member's size.

mod declaration;
mod operand;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

pub use declaration::{MixedSizes, MixedStage};
pub use operand::Operand;

use tessal_core::lapack::Status;
use tessal_core::mixed::Pivots;
use tessal_core::{Precision, Queue, Result, with_field};

use crate::case::{Case, Coefficient};
use crate::problem::{Answer, Indices, Output, Problem};
use crate::routines::qr::new_tau;
use crate::stage::Image;
use crate::{Outcome, Routine};

/// A routine's problem on a device, like a [`Workload`](crate::Workload), but with members of mixed
/// sizes.
pub struct MixedWorkload {
    routine: &'static Routine,
    members: Vec<(Case, Problem)>,
    stage: MixedStage,
}

impl MixedWorkload {
    /// Whether a routine takes mixed sizes in a precision.
    pub fn takes(routine: &Routine, precision: Precision) -> bool {
        routine.mixed_sizes.is_some() && Precision::FIELDS.contains(&precision)
    }

    /// Generates a member for each of the sizes, which are the routine's [dimensions](Routine::dimensions).
    ///
    /// # Panics
    /// If there are none, or unless the routine [`takes`](Self::takes) them.
    pub fn new(
        queue: &Queue,
        routine: &'static Routine,
        precision: Precision,
        sizes: &[[usize; 3]],
    ) -> Result<Self> {
        let case = Case {
            precision,
            alpha: Coefficient::ONE,
            beta: Coefficient::ONE,
            ..Case::new([0; 3])
        };
        Self::of_case(queue, routine, &(routine.for_workload)(case), sizes)
    }

    pub(crate) fn of_case(
        queue: &Queue,
        routine: &'static Routine,
        case: &Case,
        sizes: &[[usize; 3]],
    ) -> Result<Self> {
        assert!(Self::takes(routine, case.precision), "{} takes no mixed sizes", routine.name());
        let declared = routine.mixed_sizes.expect("the routine takes mixed sizes");
        let members = Vec::from_iter(sizes.iter().enumerate().map(|(index, &size)| {
            let case = declared.member_case(Case { size, batch: index + 1, ..*case });
            let mut problem = (routine.problem)(&case);
            if let Indices::Pivots(order, all) = &mut problem.indices {
                *all = all.split_off(index * *order);
            }
            (case, problem)
        }));
        let (first, mut operands) = (&members[0].1, Vec::new());
        for index in 0..first.arguments.len() {
            let arguments = members.iter().map(|(_, problem)| &problem.arguments[index]);
            operands.push(Operand::new(queue, &Vec::from_iter(arguments))?);
        }
        let given = Vec::from_iter(members.iter().map(|(_, problem)| problem.indices.given()));
        let pivots = with_field!(case.precision, T => match first.indices {
            Indices::NewPivots(_) => Some(Pivots::new(queue, operands[0].table::<T>())?),
            Indices::Pivots(..) => Some(Pivots::from_indices(queue, operands[0].table::<T>(), &given)?),
            _ => None,
        }, _ => None);
        let taus = Vec::from_iter(members.iter().map(|(case, _)| new_tau(case)));
        let tau =
            declared.needs_tau.then(|| Operand::new(queue, &Vec::from_iter(&taus))).transpose()?;
        let stage = MixedStage { operands, status: Status::new(queue, sizes.len())?, pivots, tau };
        Ok(Self { routine, members, stage })
    }

    /// Enqueues copies that undo any calls.
    pub fn restore(&mut self, queue: &Queue) -> Result<()> {
        self.stage.operands.iter_mut().try_for_each(|operand| operand.restore(queue))
    }

    /// Enqueues the routine.
    pub fn call(&mut self, queue: &Queue) -> Result<()> {
        let declared = self.routine.mixed_sizes.expect("the routine takes mixed sizes");
        (declared.call)(queue, &self.members[0].0, &mut self.stage)
    }

    /// Returns the seconds of one of `count` calls on restored input, from an idle queue to an idle
    /// queue.
    pub fn time(&mut self, queue: &Queue, count: usize) -> Result<f64> {
        self.restore(queue)?;
        queue.sync()?;
        let start = Instant::now();
        (0..count).try_for_each(|_| self.call(queue))?;
        queue.sync().map(|()| start.elapsed().as_secs_f64() / count as f64)
    }

    /// The bytes of its operands.
    pub fn bytes(&self) -> usize {
        self.stage
            .operands
            .iter()
            .map(|operand| operand.before.len * operand.before.precision.bytes())
            .sum()
    }

    /// Tests the output of one call. The inner result is the largest error of a member, as a share
    /// of the largest that passes, or says what is wrong.
    pub fn verify(&self, queue: &Queue) -> Result<Result<f64, String>> {
        match self.judge(queue, true).map_err(|fault| fault.downcast()) {
            Ok((error, _)) => Ok(Ok(error)),
            Err(Ok(error)) => Err(*error),
            Err(Err(wrong)) => Ok(Err(wrong.to_string())),
        }
    }

    pub(crate) fn images(&self, queue: &Queue) -> Result<Vec<Arc<Image>>> {
        self.stage.operands.iter().map(|operand| operand.read(queue).map(Arc::new)).collect()
    }

    /// Tests every member and, unless `is_workload`, looks for stray writes. Returns the largest error of
    /// a member, and what the buffers hold.
    pub(crate) fn judge(
        &self,
        queue: &Queue,
        is_workload: bool,
    ) -> Outcome<(f64, Vec<Arc<Image>>)> {
        let images = self.images(queue)?;
        let failures = self.stage.status.failures(queue)?;
        let pivots = self.stage.pivots.as_ref().map(|pivots| pivots.to_vecs(queue)).transpose()?;
        let outputs = || {
            self.stage
                .operands
                .iter()
                .zip(&images)
                .filter(|(operand, _)| operand.argument.is_output)
        };
        let judge = |(member, (case, problem)): (usize, &(Case, Problem))| {
            let answer = Answer {
                case,
                member,
                before: problem.arguments.iter().map(|argument| argument.matrix(member)).collect(),
                outputs: outputs()
                    .map(|(operand, image)| Output::of(operand.sites[member], image, 0))
                    .collect(),
                indices: pivots.as_ref().map_or(&[], |pivots| &pivots[member]),
                failure: failures[member],
                is_workload,
            };
            (self.routine.verify)(&answer)
                .map_err(|why| format!("member {member} of {:?}: {why}", case.size))
        };
        let all = crate::parallel::map(self.members.iter().enumerate(), judge);
        let worst = all
            .into_iter()
            .try_fold(0.0, |worst, member| member.map(|accuracy| accuracy.error.max(worst)))?;
        for (operand, image) in self.stage.operands.iter().zip(&images).filter(|_| !is_workload) {
            let mut outside = Image::clone(image);
            for site in operand.sites.iter().filter(|_| operand.argument.is_output) {
                site.form
                    .stored()
                    .for_each(|(i, j)| outside.take(site.index(0, i, j), &operand.before));
            }
            let stray = operand.before.first_difference(&outside);
            ensure!(
                stray.is_none(),
                "a stray write changed element {stray:?} of `{}`",
                operand.argument.name
            );
        }
        Ok((worst, images))
    }
}

impl fmt::Debug for MixedWorkload {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("MixedWorkload").field("routine", &self.routine).finish_non_exhaustive()
    }
}
