//! A class of sizes: which problem stands for it, and whether a candidate computes it correctly.

use tessal_conformance::candidate::{self, Fitness};
use tessal_conformance::{FusedRoute, Routine, Workload};
use tessal_core::tuning::{Entry, Shape, Space, Tuning};
use tessal_core::{Precision, Queue, Result};

use crate::class_list;

/// Bounds on the sizes `m`, `n`, `k`, `batch` and `outputs`, as a tuning entry has them.
pub type Bounds = &'static [(&'static str, usize)];

/// The sizes that share a tuning entry, and a problem that stands for them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SizeClass {
    /// The op or driver that the entry is for, as tuning tables name it. One name may mean both.
    pub subject: &'static str,
    /// Whether the tuner chooses the op's kernel and that kernel's parameters.
    pub chooses_kernel: bool,
    /// The driver's parameters that the tuner chooses.
    pub driver_params: Vec<&'static str>,
    /// The least sizes in the class.
    pub min: Bounds,
    /// The largest sizes in the class.
    pub max: Bounds,
    /// The routine that is timed.
    pub routine: &'static Routine,
    /// The sizes at which the routine is timed.
    pub shape: Shape,
    /// Whether the routine is one launch of the op. Calls can then follow each other on the same
    /// operands, and on a slow device a smaller problem can stand in.
    pub is_one_op: bool,
    /// Whether the class is about the fused kernels of batches.
    pub is_fused: bool,
}

impl SizeClass {
    /// Returns every class for a device's tuning, in the order in which to tune them: each after
    /// those that it builds on. Last come any for the tuning's spaces that no listed class covers.
    pub fn all(tuning: &Tuning) -> Vec<Self> {
        let mut classes = class_list::unfused();
        classes.extend(class_list::fused());
        for space in tuning.spaces() {
            classes.extend(class_list::derived(space, &classes));
        }
        classes
    }

    /// Whether the class chooses a parameter of a space.
    pub fn chooses(&self, space: &Space, param: &str) -> bool {
        let is_chosen = match space.variant() {
            Some(_) => self.chooses_kernel,
            None => self.driver_params.contains(&param),
        };
        self.subject == space.routine() && is_chosen
    }

    /// Whether `routine` runs on the class's entries.
    pub fn serves(&self, routine: &Routine) -> bool {
        self.routine.name() == routine.name()
            || self.chooses_kernel && routine.ops().contains(&self.subject)
    }

    /// Whether the class is timed on a queue [with a host](Queue::with_host).
    pub fn is_hybrid(&self) -> bool {
        self.driver_params.contains(&"hybrid")
    }

    /// Whether a device has a use for the class. Fused kernels need a table that names some.
    pub(crate) fn suits(&self, tuning: &Tuning) -> bool {
        let has_kernels = |route: &FusedRoute| {
            let is_kernel =
                |entry: &Entry| entry.variant().is_some() && route.ops().contains(&entry.routine());
            tuning.entries().iter().any(is_kernel)
        };
        !self.is_fused || FusedRoute::of(self.routine).is_some_and(has_kernels)
    }

    /// Returns a tuning under which the class's problem reaches its kernel, whatever the driver
    /// would choose.
    pub fn reaching(&self, tuning: &Tuning) -> Result<Tuning> {
        match self.is_fused && self.chooses_kernel {
            true => FusedRoute::force_all(tuning),
            false => Ok(tuning.clone()),
        }
    }

    /// For each layout that is timed, whether the inputs lie by rows.
    pub(crate) fn layouts(&self) -> &'static [bool] {
        if self.is_one_op && self.routine.transposable() > 0 { &[false, true] } else { &[false] }
    }

    /// Tests a queue, on which a candidate is forced, at odd sizes and in the layouts that are
    /// timed. A candidate that does not compile or launch gives the device's error.
    pub fn screen(&self, queue: &Queue, precision: Precision) -> Result<Fitness> {
        if self.is_fused {
            return self.check_fused(queue, precision, 1);
        }
        let fitness = candidate::screen(queue, self.routine, precision, self.layouts())?;
        if fitness != Fitness::Right || self.driver_params.is_empty() {
            return Ok(fitness);
        }
        // A driver needs more than its widest block, where only a workload's test is cheap.
        let [m, n, k] = [self.shape.m, self.shape.n, self.shape.k].map(|size| size.min(1100) | 1);
        let shape = Shape::new(m, n, k, 1);
        let mut workload = Workload::new(queue, self.routine, precision, shape, [false; 2])?;
        workload.call(queue)?;
        Ok(workload.verify(queue, None)?.map_or_else(Fitness::Wrong, |_| Fitness::Right))
    }

    /// Tests a queue, on which a candidate is forced, on every kind of operand and through every
    /// routine that the class serves.
    pub(crate) fn examine(&self, queue: &Queue, precision: Precision) -> Result<Fitness> {
        if self.is_fused {
            return self.check_fused(queue, precision, 12);
        }
        let served = Routine::all().iter().copied().filter(|routine| self.serves(routine));
        candidate::examine(queue, &Vec::from_iter(served), precision)
    }

    fn check_fused(&self, queue: &Queue, precision: Precision, count: usize) -> Result<Fitness> {
        let queue = queue.with_tuning(self.reaching(queue.tuning())?);
        candidate::check_fused(&queue, self.routine, precision, self.shape.m, count)
    }
}
