//! The factors of a square sparse matrix, which last from one call to the next.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use tessal::lapack::Transpose;
use tessal::sparse::{Factorization, SparseSolver};
use tessal::{Error, Field, Matrix, Result, Scalar, blas};

use crate::call::Call;
use crate::errors::to_python_error;
use crate::queue::{Array, Arrays, Queue, in_field};
use crate::signals;
use crate::solver::{ReportFields, report_fields};
use crate::sparse::{Pattern, parse_options};

/// The handle by which CUDA and HIP name the calling thread's default stream.
const PER_THREAD_STREAM: usize = 2;

/// The sign of a determinant, as its real and imaginary parts, and the logarithm of its modulus.
type Determinant = (f64, f64, f64);

/// The numbers of positive, negative and zero eigenvalues.
type Counts = (usize, usize, usize);

/// A checked solver with no element type.
trait Solver: Send {
    /// Factors the values that are the call's input.
    fn refactor_from(&mut self, call: &Call) -> Result<()>;
    /// Solves for the call's input, and writes its output.
    fn solve_for(&self, call: &Call, transpose: Transpose) -> Result<ReportFields>;
    fn kind(&self) -> Factorization;
    /// The inertia, unless the matrix has none, and whether it is certain.
    fn counts(&self, queue: &tessal::Queue) -> Result<(Option<Counts>, bool)>;
    /// The determinant, and whether it is accurate.
    fn determinant(&self, queue: &tessal::Queue) -> Result<(Determinant, bool)>;
}

impl<T: Field> Solver for SparseSolver<T> {
    fn refactor_from(&mut self, call: &Call) -> Result<()> {
        self.refactor(call.input::<T>(0, 1)?.view()?)?;
        if self.kind() != Factorization::Cholesky || self.are_sound() == [true] {
            return Ok(());
        }
        // The solver tells of a matrix that is not definite only when it solves.
        let zeros = Matrix::zeros(call.queue, self.factors().symbolic().order(), 1)?;
        match self.solve(Transpose::No, zeros.view()) {
            Ok(_) | Err(Error::Inaccurate { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn solve_for(&self, call: &Call, transpose: Transpose) -> Result<ReportFields> {
        let solution = self.solve(transpose, call.matrix::<T>(0)?.view()?)?;
        blas::copy(call.queue, solution.x.view(), call.output::<T>(0)?.view_mut()?)?;
        Ok(report_fields(&solution.reports[0]))
    }

    fn kind(&self) -> Factorization {
        self.factors().symbolic().kind()
    }

    fn counts(&self, queue: &tessal::Queue) -> Result<(Option<Counts>, bool)> {
        let (found, is_certain) = match self.inertia()?[0] {
            Some(found) => (found, found.zero == 0),
            None if self.kind() == Factorization::Lu => return Ok((None, false)),
            None => (self.factors().inertia(queue)?[0], false),
        };
        Ok((Some((found.positive, found.negative, found.zero)), is_certain))
    }

    fn determinant(&self, queue: &tessal::Queue) -> Result<(Determinant, bool)> {
        let (found, is_accurate) = match self.log_det() {
            Err(Error::Inaccurate { .. }) => (self.factors().log_det(queue)?[0], false),
            all => (all?[0], self.are_sound() == [true]),
        };
        let sign = found.sign.to_c64();
        Ok(((sign.re, sign.im, found.ln_abs.to_c64().re), is_accurate))
    }
}

struct State {
    solver: Box<dyn Solver>,
    /// Whether the last refactorization failed, so that the factors are of no matrix.
    has_failed: bool,
}

/// A checked solver for one pattern. Threads that share it take turns.
///
/// It works in the stream in which it was made, with memory from Tessal's pool, since a
/// [library's allocator](crate::allocator::LibraryAllocator) serves only one call. Each call waits
/// first for the caller's stream and at last for that one, so the two may differ.
#[pyclass(frozen, module = "tessal._core")]
pub struct SparseFactors {
    /// It is locked only without the GIL, which its holder may need for signals.
    state: Mutex<State>,
    queue: tessal::Queue,
    /// What keeps the stream alive, if it is the caller's. It is dropped after the queue.
    _stream: Option<Py<Queue>>,
}

impl SparseFactors {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks the state if it has factors.
    fn factored(&self) -> Result<MutexGuard<'_, State>> {
        let state = Some(self.state()).filter(|state| !state.has_failed);
        state.ok_or_else(|| Error::invalid("a", "it has no factors, as the last refactor failed"))
    }

    /// Runs a routine in the factors' stream, on arrays that are ordered by the `caller`'s.
    fn call<R: Send>(
        &self,
        py: Python,
        caller: &Queue,
        arrays: Arrays,
        routine: impl FnOnce(&Call) -> Result<R> + Send,
    ) -> PyResult<R> {
        caller.call(py, arrays, None, |call| {
            if call.queue.info().name != self.queue.info().name {
                return Err(Error::invalid("arrays", "they are not on the factors' device"));
            }
            call.queue.sync()?;
            let outcome = routine(&Call { queue: &self.queue, ..*call });
            self.queue.sync().and(outcome)
        })
    }

    /// Reads something from the factors, without the GIL.
    fn read<R: Send>(
        &self,
        py: Python,
        read: impl FnOnce(&dyn Solver) -> Result<R> + Send,
    ) -> PyResult<R> {
        let outcome = py.detach(|| read(&*self.factored()?.solver));
        signals::end_call().and(outcome.map_err(to_python_error))
    }
}

#[pymethods]
impl SparseFactors {
    /// Analyses and factors a matrix whose `values` are on the queue's device, and whose rows and
    /// columns are on the host.
    #[new]
    fn new(
        py: Python,
        queue: Py<Queue>,
        values: Array,
        order: usize,
        coordinates: [Array; 2],
        method: &str,
        ordering: &str,
    ) -> PyResult<Self> {
        let pattern = Pattern::new([order; 2], &coordinates)?;
        let arrays = Arrays::new(&[values], &[], 0)?;
        let (solver, factors_queue) = queue.get().call(py, arrays, None, |call| {
            let options = parse_options(method, ordering)?;
            // A thread's default stream ends with the thread, and no other can name it.
            let queue = match call.queue.native_stream() {
                Some(PER_THREAD_STREAM) => {
                    call.queue.context().queue()?.with_interrupt(Arc::new(signals::is_interrupted))
                }
                _ => call.queue.clone(),
            };
            let solver = in_field!(call, T => {
                let values = call.input::<T>(0, 1)?.view()?.to_column_major(call.queue)?;
                let solver = SparseSolver::new(&queue, &pattern.with_values(&values)?, &options)?;
                Ok(Box::new(solver) as Box<dyn Solver>)
            })?;
            Ok((solver, queue))
        })?;
        let state = Mutex::new(State { solver, has_failed: false });
        let is_shared = queue.get().stream() == factors_queue.native_stream();
        Ok(Self { state, queue: factors_queue, _stream: is_shared.then_some(queue) })
    }

    /// The name of the device that holds the factors.
    #[getter]
    fn device(&self) -> &str {
        &self.queue.info().name
    }

    /// The name of the factorization in use.
    #[getter]
    fn method(&self, py: Python) -> &'static str {
        match py.detach(|| self.state().solver.kind()) {
            Factorization::Cholesky => "cholesky",
            Factorization::Ldl => "ldl",
            _ => "lu",
        }
    }

    /// Factors other values, which are in the order of compressed columns.
    fn refactor(&self, py: Python, queue: &Queue, values: Array) -> PyResult<()> {
        self.call(py, queue, Arrays::new(&[values], &[], 0)?, |call| {
            let mut state = self.state();
            state.has_failed = true;
            state.solver.refactor_from(call).map(|()| state.has_failed = false)
        })
    }

    /// Writes to `x` the solution with the matrix, its transpose or its adjoint, for a `trans` of
    /// `N`, `T` or `H`.
    fn solve(
        &self,
        py: Python,
        queue: &Queue,
        b: Array,
        x: Array,
        trans: &str,
    ) -> PyResult<ReportFields> {
        self.call(py, queue, Arrays::new(&[b], &[x], 0)?, |call| {
            let transpose = match trans {
                "N" => Transpose::No,
                "T" => Transpose::Yes,
                "H" => Transpose::Adjoint,
                _ => return Err(Error::invalid("trans", "it is none of N, T, H")),
            };
            self.factored()?.solver.solve_for(call, transpose)
        })
    }

    /// The inertia, unless the matrix has none, and whether it is certain.
    fn inertia(&self, py: Python) -> PyResult<(Option<Counts>, bool)> {
        self.read(py, |solver| solver.counts(&self.queue))
    }

    /// The determinant, and whether it is accurate.
    fn determinant(&self, py: Python) -> PyResult<(Determinant, bool)> {
        self.read(py, |solver| solver.determinant(&self.queue))
    }
}
