//! A device's kernels, compiled on first use.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use super::cache::DiskCache;
use super::call::Form;
use super::runtime::Runtime;
use crate::base::{Error, Result, lock};

/// The stack of a thread that compiles. It is as large as a main thread's, which is what compilers
/// are tested with.
const COMPILER_STACK: usize = 8 << 20;

/// The place of one form's kernel. Each has a separate lock, so that threads compile different
/// forms at once, and none twice.
type Slot<K> = Arc<Mutex<Option<Arc<K>>>>;

/// A runtime, and the kernels that it has loaded.
pub(super) struct Kernels<R: Runtime> {
    loaded: Mutex<HashMap<Form, Slot<R::Kernel>>>,
    /// The forms that the user's tuning file asked for, and that did not compile.
    refused: Mutex<HashSet<Form>>,
    disk: DiskCache,
    pub runtime: R,
}

impl<R: Runtime> Kernels<R> {
    pub fn new(runtime: R) -> Self {
        Self {
            loaded: Mutex::default(),
            refused: Mutex::default(),
            disk: DiskCache::from_environment(),
            runtime,
        }
    }

    /// Returns the kernel of a form, which is built if this is its first use.
    pub fn get(&self, form: &Form) -> Result<Arc<R::Kernel>> {
        let known = lock(&self.loaded).get(form).cloned();
        let slot =
            known.unwrap_or_else(|| lock(&self.loaded).entry(form.clone()).or_default().clone());
        let mut slot = lock(&slot);
        match &*slot {
            Some(kernel) => Ok(kernel.clone()),
            None => Ok(slot.insert(Arc::new(self.build(form)?)).clone()),
        }
    }

    /// Whether a form that `file` asks for can be built. One that cannot is tried once, with a
    /// warning.
    pub fn builds(&self, form: &Form, file: &Path) -> bool {
        if lock(&self.refused).contains(form) {
            return false;
        }
        let Err(error) = self.get(form) else { return true };
        if lock(&self.refused).insert(form.clone()) {
            tracing::warn!("passing over an entry of {}: {error}", file.display());
        }
        false
    }

    /// Builds the forms that are not yet loaded, on as many threads as there are cores.
    pub fn build_all(&self, mut forms: HashSet<Form>) {
        forms.retain(|form| !lock(&self.loaded).contains_key(form));
        let threads = thread::available_parallelism().map_or(1, usize::from).min(forms.len());
        let forms = Mutex::new(forms.into_iter());
        let next = || lock(&forms).next();
        thread::scope(|scope| {
            for _ in 0..threads {
                // Whatever is not built here, for want of a thread too, is left to its launch.
                let work = || std::iter::from_fn(next).for_each(|form| drop(self.get(&form)));
                let _ = thread::Builder::new().stack_size(COMPILER_STACK).spawn_scoped(scope, work);
            }
        });
    }

    /// Loads a kernel from the disk cache, or else compiles it and adds it to the cache.
    fn build(&self, form: &Form) -> Result<R::Kernel> {
        let Form { source, precision, defines } = form;
        let program = self.program(form)?;
        let entry = self.disk.entry(source.name, self.runtime.compiler(), &program);
        if let Some(kernel) =
            entry.read().and_then(|binary| self.runtime.load(&binary, source.name).ok())
        {
            return Ok(kernel);
        }
        let start = Instant::now();
        let binary = self.runtime.compile(&program).map_err(|error| {
            Error::device(format!(
                "{} in {precision} with {defines:?} did not compile: {error}",
                source.name
            ))
        })?;
        tracing::debug!(
            "compiled {} in {precision} with {defines:?} in {:.2?}",
            source.name,
            start.elapsed()
        );
        // A binary that the driver cannot take must not reach other processes.
        self.runtime.load(&binary, source.name).inspect(|_| entry.write(&binary))
    }

    /// The whole text that the compiler gets: the defines, and the kernel with its headers.
    fn program(&self, form: &Form) -> Result<String> {
        let precision = format!("precision_{}", form.precision);
        let defines = form.defines.iter().copied().chain([(&*precision, 1)]);
        let mut program: String = defines
            .map(|(name, value)| format!("#define {} {value}\n", name.to_uppercase()))
            .collect();
        form.source.write_resolved(self.runtime.dialect(), &mut program)?;
        Ok(program)
    }
}
