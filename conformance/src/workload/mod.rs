//! A large random problem that stays on a device, to be called many times and checked in O(n²).

mod generate;
pub(crate) mod mixed;
mod spectrum;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use tessal_core::blas::Side;
use tessal_core::lapack::{Refined, Status};
use tessal_core::op::Operand;
use tessal_core::tuning::Shape;
use tessal_core::view::Structure;
use tessal_core::{
    Error, Matrix, Precision, Queue, Result, Uplo, blas, c64, with_field, with_scalar,
};

use crate::Routine;
use crate::case::{Case, Coefficient};
use crate::oracle::Mat;
use crate::problem::{Argument, Indices, Problem};
use crate::stage::{Place, Results, Slot, Spacing, Stage};
use generate::{allocate, generate};
pub use mixed::MixedWorkload;
pub use spectrum::Spectrum;

/// A routine's problem at any size, on a device. The benchmark and the tuner time these.
///
/// The call has its plainest form: packed operands, lower triangles, the left side, and `alpha` and
/// `beta` equal to one, unless that would leave nothing to do.
pub struct Workload {
    routine: &'static Routine,
    case: Case,
    problem: Problem,
    stage: Stage,
    /// Each output's position among the arguments, and a copy of what it holds before a call.
    originals: Vec<(usize, Slot)>,
}

/// The part of another library's answer that is not in the workload's outputs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PeerAnswer {
    /// The pivots that the peer chose or the position that it found, counted from 0.
    pub indices: Option<Vec<usize>>,
    /// Whether the peer worked on the upper triangle.
    pub upper: bool,
    /// The routine that the peer ran instead, with the same arguments.
    pub routine: Option<&'static Routine>,
    /// The operand in which the peer left the last output, and whether as its adjoint: see
    /// [`Workload::collect_peer_output`].
    pub last_output: Option<(usize, bool)>,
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
        let case = timed_case(routine, precision, shape, transposed);
        // Allocating comes first, since it refuses absurd sizes before the host works on them.
        let arguments = (routine.problem)(&Case { batch: 0, ..case }).arguments;
        let mut slots = allocate_all(queue, &arguments, case.batch)?;
        let (problem, mut originals) = ((routine.problem)(&case), Vec::new());
        for (index, (slot, argument)) in slots.iter_mut().zip(&problem.arguments).enumerate() {
            if argument.is_output {
                let mut original = allocate(queue, argument, case.batch)?;
                // An output that is not read may as well stay zero.
                if argument.is_read {
                    generate(queue, argument, &mut original)?;
                }
                originals.push((index, original));
            } else {
                generate(queue, argument, slot)?;
            }
        }
        let stage = Stage::new(queue, &case, &problem, slots)?;
        let mut workload = Self { routine, case, problem, stage, originals };
        workload.restore(queue).map(|()| workload)
    }

    /// Allocates the operands as [`new`](Self::new) does, but leaves them zero. That takes no time
    /// at any size, and serves a call of which only the launches matter.
    ///
    /// # Panics
    /// If the routine does not have the precision.
    pub fn of_zeros(
        queue: &Queue,
        routine: &'static Routine,
        precision: Precision,
        shape: Shape,
        transposed: [bool; 2],
    ) -> Result<Self> {
        let case = timed_case(routine, precision, shape, transposed);
        let mut problem = (routine.problem)(&Case { batch: 1, ..case });
        // One member's pivots serve all, where they are its only integers.
        let members = if problem.indices.given().is_empty() { case.batch } else { 1 };
        if let Indices::Inertia(_) = problem.indices {
            problem = (routine.problem)(&case);
        }
        let slots = allocate_all(queue, &problem.arguments, case.batch)?;
        let mut stage = Stage::new(queue, &Case { batch: members, ..case }, &problem, slots)?;
        stage.status = Status::new(queue, case.batch)?;
        Ok(Self { routine, case, problem, stage, originals: Vec::new() })
    }

    /// Compiles the kernels of a routine for sizes up to a bound, with its first two operands by
    /// rows and by columns. One that [waits](Routine::waits) is run instead, at sizes that halve
    /// from the bound.
    ///
    /// # Panics
    /// If the routine does not have the precision.
    pub fn compile(
        queue: &Queue,
        routine: &'static Routine,
        precision: Precision,
        bound: Shape,
    ) -> Result<()> {
        let Shape { m, n, k, batch, .. } = bound;
        if routine.waits() {
            let mut shapes =
                (0..=m.max(1).ilog2()).map(|shift| [m, n, k].map(|size| (size >> shift).max(1)));
            return shapes.try_for_each(|[m, n, k]| {
                Self::new(queue, routine, precision, Shape::new(m, n, k, batch), [false; 2])?
                    .call(queue)
            });
        }
        let taken =
            |axis: usize| if axis < routine.dimensions().len() { [m, n, k][axis] } else { 1 };
        queue.compile([taken(0), taken(1), taken(2)], |queue, [m, n, k]| {
            for by_rows in 0..1 << routine.transposable().max(1) {
                let (shape, transposed) =
                    (Shape::new(m, n, k, batch), [by_rows & 1 > 0, by_rows > 1]);
                Self::of_zeros(queue, routine, precision, shape, transposed)?.call(queue)?;
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Replaces the first operand with `U Σ Vᴴ`, from random unitary factors. Where that operand is
    /// a triangle, `V` is `U`.
    ///
    /// # Panics
    /// Unless the routine [has a spectrum](Routine::has_spectrum).
    pub fn set_spectrum(&mut self, queue: &Queue, spectrum: Spectrum) -> Result<()> {
        assert!(self.routine.has_spectrum(), "{} has no spectrum", self.routine.name());
        assert!(self.stage.slots[0].site.layout.rows() == self.stage.slots[0].site.layout.cols());
        let (random, a) = (&mut self.stage.slots[0], &mut self.originals[0].1);
        let order = self.case.size[0];
        let is_general = a.argument.structure == Structure::General;
        let factors: &[(_, &[_])] = match is_general {
            true => &[("u", &[Side::Left]), ("v", &[Side::Right])],
            false => &[("u", &[Side::Left, Side::Right])],
        };
        with_field!(self.case.precision, T => {
            spectrum.write_diagonal::<T>(queue, a.view_mut()?)?;
            for &(name, sides) in factors {
                let values = Argument::input(&self.case, name, 0, move |s| s.uniform(order, order));
                generate(queue, &values, random)?;
                spectrum::rotate::<T>(queue, random.view_mut()?, sides, a.view_mut()?)?;
            }
        }, _ => unreachable!("only a field has factorizations"));
        let (site, image) = (a.site, Arc::new(a.read(queue)?));
        self.problem.arguments[0] = self.problem.arguments[0].map(move |member, _| {
            let image = image.clone();
            Mat::new(order, order, move |i, j| image.get(site.index(member, i, j)))
        });
        self.restore(queue)
    }

    /// What the last call of a refining solver said of each member.
    pub fn refined(&self) -> &[Refined] {
        &self.stage.refined
    }

    /// Enqueues copies that undo any calls.
    pub fn restore(&mut self, queue: &Queue) -> Result<()> {
        let mut originals = self.originals.iter();
        originals.try_for_each(|(index, from)| self.stage.slots[*index].copy_from(queue, from))
    }

    /// Enqueues the routine.
    pub fn call(&mut self, queue: &Queue) -> Result<()> {
        (self.routine.call)(queue, &self.case, &mut self.stage)
    }

    /// Returns the seconds of one of `count` calls on restored input, from an idle queue to an idle
    /// queue.
    pub fn time<E: From<Error>>(
        &mut self,
        queue: &Queue,
        count: usize,
        call: impl Fn(&mut Self) -> Result<(), E>,
    ) -> Result<f64, E> {
        self.restore(queue)?;
        queue.sync()?;
        let start = Instant::now();
        (0..count).try_for_each(|_| call(self))?;
        queue.sync()?;
        Ok(start.elapsed().as_secs_f64() / count as f64)
    }

    /// The arrays on the device, in the order of the routine's signature.
    pub fn operands(&self) -> Result<Vec<Operand>> {
        self.stage.slots.iter().filter(|slot| slot.host.is_none()).map(Slot::operand).collect()
    }

    /// The scalars that are passed by value, in the order of the routine's signature.
    pub fn scalars(&self) -> Vec<c64> {
        self.stage.slots.iter().filter_map(|slot| slot.host.clone()).flatten().collect()
    }

    /// The pivots or the selection that the routine reads, counted from 0.
    pub fn input_indices(&self) -> &[usize] {
        self.problem.indices.given()
    }

    /// Moves an output that a peer left in another operand to where Tessal leaves it.
    pub fn collect_peer_output(&mut self, queue: &Queue, peer: &PeerAnswer) -> Result<()> {
        let Some((from, is_adjoint)) = peer.last_output else { return Ok(()) };
        with_scalar!(self.case.precision, T => {
            let from = self.stage.slots[from].view::<T>()?;
            let moved = Matrix::from_view(queue, if is_adjoint { from.adjoint() } else { from })?;
            let last = self.stage.slots.last_mut().expect("a routine has arguments");
            blas::copy(queue, moved.view(), last.view_mut()?)
        })
    }

    pub(crate) fn results(&self, queue: &Queue, peer: Option<&PeerAnswer>) -> Result<Results> {
        let outputs = self.originals.iter().map(|(index, _)| &self.stage.slots[*index]);
        let outputs = outputs.map(|slot| Ok((slot.site, Arc::new(slot.read(queue)?))));
        Ok(Results {
            outputs: outputs.collect::<Result<_>>()?,
            indices: match peer.and_then(|peer| peer.indices.clone()) {
                Some(indices) => indices,
                None => self.stage.read_indices(queue, &self.problem)?,
            },
            failures: match peer {
                Some(_) => vec![None; self.case.batch],
                None => self.stage.status.failures(queue)?,
            },
        })
    }

    /// Tests the output of one call, made by [`call`](Self::call) or else by a peer. The inner
    /// result is the error as a share of the largest that passes, or says what is wrong.
    pub fn verify(&self, queue: &Queue, peer: Option<&PeerAnswer>) -> Result<Result<f64, String>> {
        let results = self.results(queue, peer)?;
        let upper = peer.is_some_and(|peer| peer.upper);
        let case = Case { uplo: if upper { Uplo::Upper } else { Uplo::Lower }, ..self.case };
        let routine = peer.and_then(|peer| peer.routine).unwrap_or(self.routine);
        Ok(match results.verify(routine, &case, &self.problem, true) {
            Ok(members) => Ok(members.iter().map(|member| member.error).fold(0.0, f64::max)),
            Err(fault) => Err(fault.to_string()),
        })
    }
}

/// Makes the case of a workload.
fn timed_case(
    routine: &Routine,
    precision: Precision,
    shape: Shape,
    transposed: [bool; 2],
) -> Case {
    assert!(routine.precisions().contains(&precision), "{} has no {precision}", routine.name());
    let [a, b] = transposed.map(|by_rows| Place::new(Spacing::Packed, by_rows));
    (routine.for_workload)(Case {
        precision,
        batch: shape.batch,
        alpha: Coefficient::ONE,
        beta: Coefficient::ONE,
        places: [a, b, Place::PACKED],
        ..Case::new([shape.m, shape.n, shape.k])
    })
}

/// Allocates each argument, full of zeros. An argument on the host serves the whole batch.
fn allocate_all(queue: &Queue, arguments: &[Argument], batch: usize) -> Result<Vec<Slot>> {
    let count = |argument: &Argument| if argument.on_host { 1 } else { batch };
    arguments.iter().map(|argument| allocate(queue, argument, count(argument))).collect()
}

impl fmt::Debug for Workload {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Workload").field("routine", &self.routine).finish_non_exhaustive()
    }
}
