//! The sequence of launches that computes an op.

use super::call::{Grouping, KernelCall, Scratch};
use super::limits::Limits;
use crate::backend::{Element, Memory, Operand, Output};
use crate::base::{Layout, c64};
use crate::families::{Fill, Op};

/// The steps that compute an op, each of which starts when the one before it has ended.
///
/// Most plans are a single [`KernelCall`], which converts into one. All calls of a plan that ask
/// for [scratch](KernelCall::scratch) get the same memory, so one can leave results there for the
/// next.
#[derive(Debug)]
#[must_use]
pub struct Plan {
    pub(super) steps: Vec<Step>,
}

/// One step of a [`Plan`].
#[derive(Debug)]
pub(super) enum Step {
    Kernel(KernelCall),
    Op(Box<Op>),
}

impl From<KernelCall> for Plan {
    fn from(call: KernelCall) -> Self {
        Self { steps: vec![Step::Kernel(call)] }
    }
}

impl Plan {
    /// Appends a call of a kernel.
    pub fn then(mut self, call: KernelCall) -> Self {
        self.steps.push(Step::Kernel(call));
        self
    }

    /// Appends another op, for which the tuning table chooses a plan. That plan gets no scratch.
    pub fn then_op(mut self, op: impl Into<Op>) -> Self {
        self.steps.push(Step::Op(Box::new(op.into())));
        self
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &KernelCall> {
        self.steps.iter().filter_map(|step| match step {
            Step::Kernel(call) => Some(call),
            Step::Op(_) => None,
        })
    }

    /// The blocks of the plan's largest cooperative launch, or 0 if it has none.
    pub(super) fn cooperative_blocks(&self) -> usize {
        let cooperative = self.calls().filter(|call| call.grouping == Grouping::Cooperative);
        cooperative.map(|call| call.blocks).max().unwrap_or(0)
    }

    /// The scratch that satisfies every call.
    pub(super) fn scratch(&self) -> Scratch {
        self.calls().fold(Scratch::default(), |all, call| Scratch {
            bytes: all.bytes.max(call.scratch.bytes),
            zeroed: all.zeroed || call.scratch.zeroed,
        })
    }

    /// Whether a device can run every call.
    pub(super) fn fits(&self, limits: &Limits) -> bool {
        self.calls().all(|call| call.fits(limits))
    }
}

impl Scratch {
    /// The op that must prepare `memory` before a plan uses it as this scratch, if any must.
    pub fn clearing(self, memory: &Memory) -> Option<Op> {
        self.zeroed.then(|| {
            let layout = Layout::column_major(self.bytes / size_of::<u32>(), 1);
            let words = Operand::new(memory.clone(), Element::Index, layout);
            // SAFETY: nothing but the plan uses its scratch.
            Fill::new(c64::ZERO, unsafe { Output::assume_exclusive(words) }).into()
        })
    }
}
