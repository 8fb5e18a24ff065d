//! `tessal._core`: the routines behind `tessal.linalg` and `tessal.sparse`, from DLPack capsules to DLPack objects.

mod allocator;
mod dlpack;
mod linalg;
mod solver;
mod sparse;
mod stack;

use std::sync::Arc;

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use tessal::{Error, Precision, Uplo, registry, with_field, with_scalar};

use allocator::LibraryAllocator;
use dlpack::{Output, Tensor};
use stack::Call;

pyo3::import_exception!(tessal._errors, LinAlgError);

fn raised(error: Error) -> PyErr {
    let text = error.to_string();
    match error {
        Error::InvalidArgument { argument: "a" | "b", .. }
        | Error::Singular { .. }
        | Error::NotPositiveDefinite { .. }
        | Error::NotConverged { .. }
        | Error::Inaccurate { .. }
        | Error::NotFinite { .. } => LinAlgError::new_err(text),
        Error::InvalidArgument { .. } => PyValueError::new_err(text),
        Error::UnsupportedPrecision { .. } => PyTypeError::new_err(text),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(text),
        _ => PyRuntimeError::new_err(text),
    }
}

/// What a queue's results keep alive.
struct Shared {
    queue: tessal::Queue,
    /// Whether results are stored by rows.
    by_rows: bool,
    /// Whether a call waits, since the stream is not the arrays' own.
    waits: bool,
    /// Where all of the queue's memory comes from, if that is not the pool.
    allocator: Option<Arc<LibraryAllocator>>,
    /// The object that owns a foreign stream. It is dropped after the queue.
    _owner: Option<Py<PyAny>>,
}

/// The work of one stream.
#[pyclass(frozen, module = "tessal._core")]
struct Queue(Arc<Shared>);

/// The precision that all inputs have, on one device.
fn precision(inputs: &[&Tensor]) -> PyResult<Precision> {
    let all = inputs.iter().map(|own| own.dtype.precision()).collect::<Option<Vec<_>>>();
    let all = all.ok_or_else(|| {
        PyTypeError::new_err("an array's elements are not floating-point numbers")
    })?;
    if let Some(other) = all.iter().find(|&&own| own != all[0]) {
        return Err(PyTypeError::new_err(format!(
            "the arrays have different types: {} and {other}",
            all[0]
        )));
    }
    match inputs.iter().all(|own| own.device == inputs[0].device) {
        true => Ok(all[0]),
        false => Err(PyValueError::new_err("the arrays are on different devices")),
    }
}

impl Queue {
    /// Runs a routine without the GIL.
    fn run<R: Send>(
        &self,
        py: Python,
        inputs: &[&Tensor],
        routine: impl FnOnce(&Call, Precision) -> Option<tessal::Result<R>> + Send,
    ) -> PyResult<R> {
        let (precision, shared) = (precision(inputs)?, &self.0);
        let outcome = py.detach(|| {
            let outcome = routine(&Call::new(shared, inputs)?, precision).transpose();
            // Work that was enqueued before a failure reads the inputs too.
            if shared.waits { shared.queue.sync().and(outcome) } else { outcome }
        });
        shared.allocator.as_deref().map_or(Ok(()), LibraryAllocator::end_call)?;
        outcome
            .map_err(raised)?
            .ok_or_else(|| PyTypeError::new_err(format!("only matmul takes {precision}")))
    }
}

/// Runs a routine with `T` for the inputs' field.
macro_rules! in_field {
    ($queue:expr, $py:expr, [$($input:expr),+], |$call:ident, $T:ident| $body:expr) => {
        $queue.run($py, &[$(&$input),+], |$call, precision| with_field!(precision, $T => Some($body), _ => None))
    };
}

type Capsule<'a, 'py> = &'a Bound<'py, PyAny>;
type Outputs = PyResult<Vec<Output>>;
/// The owner of a result's memory, the name of its type, its shape, and its strides in elements.
type Description = (Py<PyAny>, String, Vec<i64>, Vec<i64>);

/// A right-hand side as a matrix, and the axes of its solution.
fn sides(b: Capsule) -> PyResult<(Tensor, [bool; 2])> {
    Tensor::of(b).map(|b| (b.as_matrix(false), [true, b.shape.len() != 1]))
}

fn uplo(is_upper: bool) -> Uplo {
    if is_upper { Uplo::Upper } else { Uplo::Lower }
}

#[pymethods]
impl Queue {
    #[new]
    fn new(
        py: Python,
        device: &str,
        stream: Option<usize>,
        owner: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        // SAFETY: the package passes a library's current stream, with what keeps that alive.
        let wrap = |stream| unsafe { tessal::Queue::from_native(device, stream) };
        let queue = py
            .detach(|| stream.map_or_else(|| tessal::Queue::open(device), wrap))
            .map_err(raised)?;
        Ok(Self(Arc::new(Shared {
            queue,
            by_rows: stream.is_none(),
            waits: stream.is_none(),
            allocator: None,
            _owner: owner,
        })))
    }

    /// A queue on this stream for one call, whose results and scratch come from `allocate`.
    fn with_allocator(slf: &Bound<Self>, allocate: Py<PyAny>) -> Self {
        let (shared, allocator) = (&slf.get().0, Arc::new(LibraryAllocator::new(allocate)));
        Self(Arc::new(Shared {
            queue: shared.queue.with_sole_allocator(allocator.clone()),
            allocator: Some(allocator),
            _owner: Some(slf.clone().into_any().unbind()),
            ..**shared
        }))
    }

    /// What a library needs to make its own array of a result that lies in its memory.
    fn describe(&self, py: Python, output: &Output) -> PyResult<Description> {
        let Tensor { data, dtype, shape, strides, .. } = output.0.0.clone();
        let owner = self.0.allocator.as_ref().and_then(|allocator| allocator.owner(py, data));
        let owner = owner.ok_or_else(|| PyValueError::new_err("the result is another queue's"))?;
        Ok((owner, dtype.name(), shape, strides))
    }

    #[getter]
    fn stream(&self) -> Option<usize> {
        self.0.queue.native_stream()
    }

    fn matmul(&self, py: Python, a: Capsule, b: Capsule) -> Outputs {
        let (a, (b, [_, has_cols])) = (Tensor::of(a)?, sides(b)?);
        let (kept, a) = ([a.shape.len() != 1, has_cols], a.as_matrix(true));
        self.run(py, &[&a, &b], |call, precision| {
            Some(with_scalar!(precision, T => linalg::matmul::<T>(call, &a, &b, kept)))
        })
    }

    fn solve(&self, py: Python, a: Capsule, b: Capsule) -> PyResult<solver::Checked> {
        let (a, (b, kept)) = (Tensor::of(a)?, sides(b)?);
        in_field!(self, py, [a, b], |call, T| solver::solve::<T>(call, &a, &b, kept))
    }

    fn solve_with_reports(
        &self,
        py: Python,
        a: Capsule,
        b: Capsule,
    ) -> PyResult<(Output, Vec<solver::Reported>)> {
        let (a, (b, kept)) = (Tensor::of(a)?, sides(b)?);
        in_field!(self, py, [a, b], |call, T| solver::with_reports::<T>(call, &a, &b, kept))
    }

    fn lstsq(
        &self,
        py: Python,
        a: Capsule,
        b: Capsule,
        rcond: Option<f64>,
    ) -> PyResult<solver::Checked> {
        let (a, (b, kept)) = (Tensor::of(a)?, sides(b)?);
        in_field!(self, py, [a, b], |call, T| solver::lstsq::<T>(call, &a, &b, kept, rcond))
    }

    fn inv(&self, py: Python, a: Capsule) -> Outputs {
        let a = Tensor::of(a)?;
        in_field!(self, py, [a], |call, T| linalg::inv::<T>(call, &a))
    }

    fn cholesky(&self, py: Python, a: Capsule, upper: bool) -> Outputs {
        let a = Tensor::of(a)?;
        in_field!(self, py, [a], |call, T| linalg::cholesky::<T>(call, &a, uplo(upper)))
    }

    fn qr(&self, py: Python, a: Capsule, q: bool, complete: bool, pivoting: bool) -> Outputs {
        let a = Tensor::of(a)?;
        in_field!(self, py, [a], |call, T| linalg::qr::<T>(call, &a, [q, complete, pivoting]))
    }

    fn eigh(&self, py: Python, a: Capsule, upper: bool, vectors: bool) -> Outputs {
        let a = Tensor::of(a)?;
        in_field!(self, py, [a], |call, T| linalg::eigh::<T>(call, &a, uplo(upper), vectors))
    }

    fn svd(&self, py: Python, a: Capsule, full: bool, vectors: bool) -> Outputs {
        let a = Tensor::of(a)?;
        in_field!(self, py, [a], |call, T| linalg::svd::<T>(call, &a, full, vectors))
    }

    fn slogdet(&self, py: Python, a: Capsule) -> Outputs {
        let a = Tensor::of(a)?;
        in_field!(self, py, [a], |call, T| linalg::slogdet::<T>(call, &a))
    }

    fn sparse_lstsq(
        &self,
        b: Capsule,
        shape: [usize; 2],
        triplets: [Bound<PyAny>; 3],
        ordering: &str,
        tolerance: Option<f64>,
        wants_bound: bool,
    ) -> PyResult<sparse::Found> {
        let (py, (b, kept), [rows, cols, values]) =
            (b.py(), sides(b)?, triplets.each_ref().map(Tensor::of));
        let a = [rows?, cols?, values?];
        in_field!(self, py, [b], |call, T| sparse::lstsq::<T>(
            call,
            (shape, &a),
            (&b, kept),
            ordering,
            tolerance,
            wants_bound
        ))
    }
}

/// The names of the usable devices.
#[pyfunction]
fn devices(py: Python) -> Vec<String> {
    let of = |backend: &registry::Backend| backend.devices().unwrap_or_default();
    py.detach(|| registry::backends().into_iter().flat_map(of).map(|own| own.name).collect())
}

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Queue>()?;
    module.add_class::<Output>()?;
    module.add_function(wrap_pyfunction!(devices, module)?)
}
