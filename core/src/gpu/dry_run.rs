//! The GPU's side of a dry run: it notes the kernels that ops will need, and compiles them
//! together.

use std::collections::HashMap;
use std::sync::Arc;

use super::call::{Demands, Form, KernelCall};
use super::choice::{Choice, choose};
use super::kernels::Kernels;
use super::plan::Step;
use super::runtime::Runtime;
use crate::backend::tuning::{Entry, Source, Tuning};
use crate::backend::{DryRun, Launch, Memory};
use crate::base::{Error, Result};
use crate::families::Op;

/// The kernels that the ops noted so far will need.
pub(super) struct NeededKernels<R: Runtime> {
    kernels: Arc<Kernels<R>>,
    /// The forms that are yet to be built, and are meanwhile assumed to work.
    untried: HashMap<Form, Needed>,
    last_error: Option<Error>,
}

/// How a form will be launched, and where the entry that first asked for it came from.
struct Needed {
    launches: Vec<Demands>,
    source: Source,
}

impl<R: Runtime> NeededKernels<R> {
    pub fn new(kernels: Arc<Kernels<R>>) -> Self {
        Self { kernels, untried: HashMap::new(), last_error: None }
    }

    fn add(&mut self, entry: &Entry, call: KernelCall) {
        let demands = call.demands();
        let needed = || Needed { launches: Vec::new(), source: entry.source().clone() };
        let launches = &mut self.untried.entry(call.form).or_insert_with(needed).launches;
        if !launches.contains(&demands) {
            launches.push(demands);
        }
    }
}

impl<R: Runtime> DryRun for NeededKernels<R> {
    fn note(&mut self, op: &Op, tuning: &Tuning) -> Launch {
        let is_untried = |entry: &Entry, call: &KernelCall| {
            if !self.kernels.has_tried(&call.form) {
                return Ok(Some(true));
            }
            let kernel = self.kernels.launchable(&call.form, &call.demands(), entry.source())?;
            Ok(kernel.map(|_| false))
        };
        let choice = choose(&self.kernels.runtime, op, tuning, is_untried);
        self.last_error = choice.as_ref().err().cloned();
        let Ok(Some(Choice { entry, plan, kernels: untried })) = choice else {
            return Launch::Declined;
        };
        let scratch = plan.scratch();
        if scratch.zeroed
            && let Some(clearing) = scratch.clearing(&Memory::new(0, scratch.bytes, ()))
        {
            let _ = self.note(&clearing, tuning);
        }
        let mut untried = untried.into_iter();
        for step in plan.steps {
            match step {
                Step::Kernel(call) if untried.next() == Some(true) => self.add(entry, call),
                Step::Kernel(_) => {}
                Step::Op(part) => _ = self.note(&part, tuning),
            }
        }
        match scratch.bytes {
            0 => Launch::Accepted,
            bytes => Launch::NeedsScratch(bytes),
        }
    }

    fn last_error(&mut self) -> Option<Error> {
        self.last_error.take()
    }

    fn compile(&mut self) -> Result<()> {
        let untried = std::mem::take(&mut self.untried);
        self.kernels.build_all(untried.keys().collect());
        for (form, Needed { launches, source }) in &untried {
            for demands in launches {
                match self.kernels.launchable(form, demands, source) {
                    Ok(Some(_)) => {}
                    Ok(None) => return Err(Error::kernel_refused(format!("{demands:?}"))),
                    Err(Error::KernelRefused { cause }) if *source == Source::Program => {
                        return Err(Error::device(cause));
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }
}
