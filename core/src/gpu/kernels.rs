//! A device's kernels, compiled on first use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use super::cache::DiskCache;
use super::call::{Demands, Form};
use super::runtime::Runtime;
use super::source;
use crate::backend::tuning::Source;
use crate::base::{Error, Precision, Result, lock, warn_once};

/// The stack of a thread that compiles. It is as large as a main thread's, which is what compilers
/// are tested with.
const COMPILER_STACK: usize = 8 << 20;

/// The form of a kernel that does nothing, which any working compiler and device take.
pub(super) fn empty_form() -> Form {
    const TEXT: &str = "#include \"dialect.h\"\nKERNEL(1)\nvoid tessal_empty(const i64 grid) {}";
    static EMPTY: source::Source = source::Source::new("tessal_empty", TEXT);
    Form { source: &EMPTY, precision: Precision::F32, defines: Vec::new() }
}

/// A kernel that is on the device.
pub(super) struct Loaded<K> {
    pub kernel: K,
    /// What the device has refused at a launch of this kernel.
    refused: Mutex<Vec<Demands>>,
}

impl<K> Loaded<K> {
    /// Notes that the device has refused a launch, so that no such launch is planned again.
    pub fn note_refusal(&self, demands: Demands) {
        lock(&self.refused).push(demands);
    }
}

/// What has become of a form so far.
enum State<K> {
    Untried,
    Loaded(Arc<Loaded<K>>),
    /// The compiler or the device will not take the form.
    Refused {
        cause: String,
        is_reported: bool,
    },
}

/// The state of one form. Each has a separate lock, so that threads compile different forms at
/// once, and none twice.
type Slot<K> = Arc<Mutex<State<K>>>;

/// A runtime, and the kernels that it has loaded.
pub(super) struct Kernels<R: Runtime> {
    slots: Mutex<HashMap<Form, Slot<R::Kernel>>>,
    disk: DiskCache,
    pub runtime: R,
}

impl<R: Runtime> Kernels<R> {
    pub fn new(runtime: R) -> Self {
        Self { slots: Mutex::default(), disk: DiskCache::from_environment(), runtime }
    }

    /// Returns the kernel of a form, or `None` if the device cannot launch it with these demands.
    /// It is built if this is its first use.
    ///
    /// # Errors
    /// [`Error::KernelRefused`] if the form cannot be built. The first time, a warning names the
    /// `source` of the tuning entry that asked for it.
    pub fn launchable(
        &self,
        form: &Form,
        demands: &Demands,
        source: &Source,
    ) -> Result<Option<Arc<Loaded<R::Kernel>>>> {
        let slot = self.slot(form);
        let mut state = lock(&slot);
        self.try_once(form, &mut state)?;
        let loaded = match &mut *state {
            State::Untried => unreachable!("the form has just been tried"),
            State::Loaded(loaded) => loaded.clone(),
            State::Refused { cause, is_reported } => {
                match source {
                    _ if std::mem::replace(is_reported, true) => {}
                    Source::Program => {}
                    Source::File(path) => {
                        tracing::warn!("passing over an entry of {}: {cause}", path.display())
                    }
                    _ => warn_once(format!("passing over one of Tessal's kernels: {cause}")),
                }
                return Err(Error::kernel_refused(cause.clone()));
            }
        };
        drop(state);
        if lock(&loaded.refused).iter().any(|refused| demands.include(refused)) {
            return Ok(None);
        }
        match self.runtime.check_launch(&loaded.kernel, demands) {
            Err(Error::KernelRefused { cause }) => {
                tracing::debug!("passing over {}: {cause}", form.source.name);
                Ok(None)
            }
            checked => checked.map(|()| Some(loaded)),
        }
    }

    /// Whether a form has been built or refused.
    pub fn has_tried(&self, form: &Form) -> bool {
        !matches!(*lock(&self.slot(form)), State::Untried)
    }

    fn slot(&self, form: &Form) -> Slot<R::Kernel> {
        let mut slots = lock(&self.slots);
        if let Some(slot) = slots.get(form) {
            return slot.clone();
        }
        slots.entry(form.clone()).or_insert(Arc::new(Mutex::new(State::Untried))).clone()
    }

    /// Builds a form that is untried. After a failure that may pass, it stays untried.
    fn try_once(&self, form: &Form, state: &mut State<R::Kernel>) -> Result<()> {
        if matches!(state, State::Untried) {
            *state = match self.build(form) {
                Ok(kernel) => State::Loaded(Arc::new(Loaded { kernel, refused: Mutex::default() })),
                Err(Error::KernelRefused { cause }) => State::Refused { cause, is_reported: false },
                Err(error) => return Err(error),
            };
        }
        Ok(())
    }

    /// Builds those of the forms that are untried, on as many threads as there are cores.
    pub fn build_all(&self, forms: Vec<&Form>) {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(forms.len());
        let forms = Mutex::new(forms.into_iter());
        let next = || lock(&forms).next();
        thread::scope(|scope| {
            for _ in 0..threads {
                // Whatever is not built here, for want of a thread too, is left to its launch.
                let build = |form| drop(self.try_once(form, &mut lock(&self.slot(form))));
                let work = move || std::iter::from_fn(next).for_each(build);
                let _ = thread::Builder::new().stack_size(COMPILER_STACK).spawn_scoped(scope, work);
            }
        });
    }

    /// Loads a kernel from the disk cache, or else compiles it and adds it to the cache.
    pub fn build(&self, form: &Form) -> Result<R::Kernel> {
        let Form { source, precision, defines } = form;
        let program = self.program(form)?;
        let entry = self.disk.entry(source.name, self.runtime.compiler(), &program);
        if let Some(kernel) =
            entry.read().and_then(|binary| self.runtime.load(&binary, source.name).ok())
        {
            return Ok(kernel);
        }
        let start = Instant::now();
        let binary = self.compile(form, &program)?;
        tracing::debug!(
            "compiled {} in {precision} with {defines:?} in {:.2?}",
            source.name,
            start.elapsed()
        );
        // A binary that the driver cannot take must not reach other processes.
        self.runtime.load(&binary, source.name).inspect(|_| entry.write(&binary))
    }

    /// Compiles the program of a form. A failure is [`Error::KernelRefused`] only if it is the
    /// program's fault: if it recurs, while an empty kernel compiles. A compiler may also fail for
    /// a while, as on a full disk.
    fn compile(&self, form: &Form, program: &str) -> Result<Vec<u8>> {
        let describe = |error: Error| {
            let Form { source, precision, defines } = form;
            format!("{} in {precision} with {defines:?} did not compile: {error}", source.name)
        };
        match self.runtime.compile(program) {
            Err(error @ Error::OutOfMemory { .. }) => Err(error),
            Err(error) if self.runtime.compile(&self.program(&empty_form())?).is_err() => {
                Err(Error::device(describe(error)))
            }
            Err(_) => self
                .runtime
                .compile(program)
                .map_err(|error| Error::kernel_refused(describe(error))),
            compiled => compiled,
        }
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
