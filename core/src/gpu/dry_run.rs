//! The GPU's side of a dry run: it notes the kernels that ops will need, and compiles them
//! together.

use std::collections::HashSet;
use std::sync::Arc;

use super::call::Form;
use super::choice::plans;
use super::kernels::Kernels;
use super::plan::Step;
use super::runtime::Runtime;
use crate::backend::tuning::{Source, Tuning};
use crate::backend::{DryRun, Launch, Memory};
use crate::base::Result;
use crate::families::Op;

/// The kernels that the ops noted so far will need.
pub(super) struct NeededKernels<R: Runtime> {
    kernels: Arc<Kernels<R>>,
    forms: HashSet<Form>,
    /// The forms that must compile. A launch passes over one that only the user's file asks for.
    required: HashSet<Form>,
}

impl<R: Runtime> NeededKernels<R> {
    pub fn new(kernels: Arc<Kernels<R>>) -> Self {
        Self { kernels, forms: HashSet::new(), required: HashSet::new() }
    }
}

impl<R: Runtime> DryRun for NeededKernels<R> {
    fn note(&mut self, op: &Op, tuning: &Tuning) -> Launch {
        let Some((entry, plan)) = plans(&self.kernels.runtime, op, tuning).next() else {
            return Launch::Declined;
        };
        let scratch = plan.scratch();
        if scratch.zeroed
            && let Some(clearing) = scratch.clearing(&Memory::new(0, scratch.bytes, ()))
        {
            let _ = self.note(&clearing, tuning);
        }
        for step in plan.steps {
            match step {
                Step::Kernel(call) if self.forms.contains(&call.form) => {}
                Step::Kernel(call) => {
                    if !matches!(entry.source(), Source::File(_)) {
                        self.required.insert(call.form.clone());
                    }
                    self.forms.insert(call.form);
                }
                Step::Op(part) => {
                    let _ = self.note(&part, tuning);
                }
            }
        }
        match scratch.bytes {
            0 => Launch::Accepted,
            bytes => Launch::NeedsScratch(bytes),
        }
    }

    fn compile(&mut self) -> Result<()> {
        self.kernels.build_all(std::mem::take(&mut self.forms));
        self.required.drain().try_for_each(|form| self.kernels.get(&form).map(drop))
    }
}
