//! Finding out which ops a driver will launch, so that their kernels compile side by side.
//!
//! A large factorization meets a dozen kernels one after the other, and each takes up to two seconds
//! to compile. Drivers only enqueue, so one can be run on a queue that merely notes its ops.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::{Queue, lock};
use crate::op::Operand;
use crate::{Precision, Result};

/// Problems that are likely to need the same kernels.
#[derive(PartialEq, Eq, Hash)]
struct Class {
    routine: &'static str,
    precision: Precision,
    size_bits: [u32; 3],
    runs_down_columns: bool,
}

/// The classes that a context has rehearsed.
#[derive(Default)]
pub(crate) struct Rehearsed(Mutex<HashSet<Class>>);

impl Queue {
    /// Runs a driver on `a`, after a rehearsal if it is the first problem of its class.
    pub(crate) fn with_rehearsal(
        &self,
        routine: &'static str,
        a: &Operand,
        mut driver: impl FnMut(&Queue) -> Result<()>,
    ) -> Result<()> {
        self.rehearse_and_run(routine, a, &mut driver)
    }

    fn rehearse_and_run(
        &self,
        routine: &'static str,
        a: &Operand,
        driver: &mut dyn FnMut(&Queue) -> Result<()>,
    ) -> Result<()> {
        let class = Class {
            routine,
            precision: a.precision(),
            size_bits: [a.rows(), a.cols(), a.count()].map(usize::leading_zeros),
            runs_down_columns: a.runs_down_columns(),
        };
        let is_new = lock(&self.context.rehearsed().0).insert(class);
        if let Some(rehearsal) = is_new.then(|| self.context.device().rehearsal()).flatten() {
            let script = Arc::new(Mutex::new(rehearsal));
            driver(&Self { script: Some(Arc::clone(&script)), ..self.clone() })?;
            lock(&script).compile()?;
        }
        driver(self)
    }
}
