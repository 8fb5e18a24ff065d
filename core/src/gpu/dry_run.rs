//! The kernels that some ops will need.

use std::collections::HashSet;
use std::sync::Arc;

use super::kernels::Kernels;
use super::plan::Form;
use super::runtime::Runtime;
use super::{clearing, plans};
use crate::backend::tuning::Tuning;
use crate::backend::{DryRun, Launch, Memory};
use crate::base::Result;
use crate::families::Op;

pub(super) struct Needs<R: Runtime> {
    kernels: Arc<Kernels<R>>,
    forms: HashSet<Form>,
    /// Those of them that a launch could not pass over.
    required: HashSet<Form>,
}

impl<R: Runtime> Needs<R> {
    pub fn new(kernels: Arc<Kernels<R>>) -> Self {
        Self { kernels, forms: HashSet::new(), required: HashSet::new() }
    }
}

impl<R: Runtime> DryRun for Needs<R> {
    fn note(&mut self, op: &Op, tuning: &Tuning) -> Launch {
        let Some((entry, plan)) = plans(&self.kernels.runtime, op, tuning).next() else {
            return Launch::Declined;
        };
        if !self.forms.contains(&plan.form) {
            self.required.extend(
                (!matches!(entry.source(), crate::backend::tuning::Source::File(_)))
                    .then(|| plan.form.clone()),
            );
            self.forms.insert(plan.form);
        }
        let zeroed = plan.scratch.filter(|scratch| scratch.zeroed);
        let fill = zeroed.map(|own| clearing(&Memory::new(0, own.bytes, ()), own.bytes));
        for part in fill.iter().chain(plan.sequel.as_deref()) {
            let _ = self.note(part, tuning);
        }
        plan.scratch.map_or(Launch::Accepted, |scratch| Launch::NeedsScratch(scratch.bytes))
    }

    fn compile(&mut self) -> Result<()> {
        self.kernels.build_all(std::mem::take(&mut self.forms));
        self.required.drain().try_for_each(|form| self.kernels.get(&form).map(drop))
    }
}
