//! Finding out which ops a driver will launch, so that their kernels compile side by side.
//!
//! A large factorization meets a dozen kernels one after the other, and each takes up to two
//! seconds to compile. Drivers only enqueue, so a driver can first be run on a queue that merely
//! notes its ops.

use std::sync::{Arc, Mutex};

use super::Queue;
use crate::backend::Operand;
use crate::base::{Error, Result, lock};
use crate::runtime::context::ProblemClass;

impl Queue {
    /// Runs a driver, after a dry run of it if this is the context's first problem of the class.
    /// `routine` names the path through the driver, and `a` is its main matrix.
    pub(crate) fn with_dry_run(
        &self,
        routine: &'static str,
        a: &Operand,
        driver: &mut dyn FnMut(&Queue) -> Result<()>,
    ) -> Result<()> {
        let is_first = self.context.is_first_of(ProblemClass {
            routine,
            precision: a.precision(),
            magnitudes: [a.rows(), a.cols(), a.count()].map(usize::leading_zeros),
            runs_down_columns: a.runs_down_columns(),
        });
        if is_first && let Some(dry_run) = self.context.device().dry_run() {
            let dry_run = Arc::new(Mutex::new(dry_run));
            driver(&Self { dry_run: Some(Arc::clone(&dry_run)), ..self.clone() })?;
            match lock(&dry_run).compile() {
                // The kernels that take a refused one's place compile at their launch.
                Err(Error::KernelRefused { .. }) => {}
                compiled => compiled?,
            }
        }
        driver(self)
    }
}
