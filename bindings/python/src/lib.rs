//! `tessal._core`: the routines behind `tessal.linalg` and `tessal.sparse`, from DLPack capsules to DLPack objects.

mod allocator;
mod call;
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
use call::{Call, KeptAxes};
use dlpack::{Device, Output, Tensor};

pyo3::import_exception!(tessal._errors, LinAlgError);

/// Chooses the Python exception for an error. As in NumPy, a matrix of the wrong shape is a
/// `LinAlgError`.
fn to_python_error(error: Error) -> PyErr {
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

/// A queue and its settings, which each of its results keeps alive.
struct QueueState {
    queue: tessal::Queue,
    /// The queue's device, as DLPack names it. It labels each result.
    device: Device,
    /// Whether results are stored by rows.
    by_rows: bool,
    /// Whether a call waits for its work, which it must unless it runs on the arrays' stream.
    waits: bool,
    /// Where all of the queue's memory comes from, if that is not the pool.
    allocator: Option<Arc<LibraryAllocator>>,
    /// The object that owns a foreign stream. It is dropped after the queue.
    _owner: Option<Py<PyAny>>,
}

/// The routines, on one stream of one device. Each takes DLPack capsules, and releases the GIL.
#[pyclass(frozen, module = "tessal._core")]
struct Queue(Arc<QueueState>);

/// Returns the precision that all inputs share, after checking that `device` can read them.
fn precision(device: Device, inputs: &[&Tensor]) -> PyResult<Precision> {
    let all = inputs.iter().map(|tensor| tensor.dtype.precision()).collect::<Option<Vec<_>>>();
    let all = all.ok_or_else(|| {
        PyTypeError::new_err("an array's elements are not floating-point numbers")
    })?;
    if let Some(other) = all.iter().find(|&&tensor| tensor != all[0]) {
        return Err(PyTypeError::new_err(format!(
            "the arrays have different types: {} and {other}",
            all[0]
        )));
    }
    match inputs.iter().all(|tensor| device.can_access(tensor.device)) {
        true => Ok(all[0]),
        false => Err(PyValueError::new_err("the arrays are on different devices")),
    }
}

impl Queue {
    /// Runs a routine without the GIL. The routine returns `None` for a precision that it lacks.
    fn run<R: Send>(
        &self,
        py: Python,
        inputs: &[&Tensor],
        routine: impl FnOnce(&Call, Precision) -> Option<tessal::Result<R>> + Send,
    ) -> PyResult<R> {
        let state = &self.0;
        let precision = precision(state.device, inputs)?;
        let outcome = py.detach(|| {
            let outcome = routine(&Call::new(state, inputs)?, precision).transpose();
            // Work that was enqueued before a failure reads the inputs too.
            if state.waits { state.queue.sync().and(outcome) } else { outcome }
        });
        state.allocator.as_deref().map_or(Ok(()), LibraryAllocator::end_call)?;
        outcome
            .map_err(to_python_error)?
            .ok_or_else(|| PyTypeError::new_err(format!("only matmul takes {precision}")))
    }
}

/// Runs a routine with `T` for the inputs' field.
macro_rules! run_in_field {
    ($queue:expr, $py:expr, [$($input:expr),+], |$call:ident, $T:ident| $body:expr) => {
        $queue.run($py, &[$(&$input),+], |$call, precision| with_field!(precision, $T => Some($body), _ => None))
    };
}

type Capsule<'a, 'py> = &'a Bound<'py, PyAny>;
type Outputs = PyResult<Vec<Output>>;
/// The owner of a result's memory, the name of its type, its shape, and its strides in elements.
type Description = (Py<PyAny>, String, Vec<i64>, Vec<i64>);

/// Reads the argument `b` as a matrix, and returns it with the axes that its solution keeps.
fn right_hand_sides(b: Capsule) -> PyResult<(Tensor, KeptAxes)> {
    Tensor::of(b).map(|b| (b.vector_as_column(), KeptAxes { rows: true, cols: b.shape.len() != 1 }))
}

fn uplo(is_upper: bool) -> Uplo {
    if is_upper { Uplo::Upper } else { Uplo::Lower }
}

#[pymethods]
impl Queue {
    /// Opens a queue on a device: on a library's `stream`, which `owner` keeps alive, or else on a
    /// new stream, for which every call waits.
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
            .map_err(to_python_error)?;
        let device = Device::of(queue.info())
            .ok_or_else(|| PyValueError::new_err(format!("no array can lie on {device}")))?;
        Ok(Self(Arc::new(QueueState {
            queue,
            device,
            by_rows: stream.is_none(),
            waits: stream.is_none(),
            allocator: None,
            _owner: owner,
        })))
    }

    /// Returns a queue on this stream for one call, whose results and scratch come from `allocate`.
    fn with_allocator(slf: &Bound<Self>, allocate: Py<PyAny>) -> Self {
        let (state, allocator) = (&slf.get().0, Arc::new(LibraryAllocator::new(allocate)));
        Self(Arc::new(QueueState {
            queue: state.queue.with_sole_allocator(allocator.clone()),
            allocator: Some(allocator),
            _owner: Some(slf.clone().into_any().unbind()),
            ..**state
        }))
    }

    /// Returns the owner, type name, shape and strides of a result that lies in the library's
    /// memory, from which the library makes an array. Raises `ValueError` for another queue's
    /// result.
    fn describe(&self, py: Python, output: &Output) -> PyResult<Description> {
        let Tensor { data, dtype, shape, strides, .. } = output.tensor().clone();
        let owner = self.0.allocator.as_ref().and_then(|allocator| allocator.owner(py, data));
        let owner = owner.ok_or_else(|| PyValueError::new_err("the result is another queue's"))?;
        Ok((owner, dtype.name(), shape, strides))
    }

    /// The native stream, or `None` on the CPU.
    #[getter]
    fn stream(&self) -> Option<usize> {
        self.0.queue.native_stream()
    }

    /// Returns `[a @ b]`.
    fn matmul(&self, py: Python, a: Capsule, b: Capsule) -> Outputs {
        let (a, (b, of_b)) = (Tensor::of(a)?, right_hand_sides(b)?);
        let kept = KeptAxes { rows: a.shape.len() != 1, cols: of_b.cols };
        let a = a.vector_as_row();
        self.run(py, &[&a, &b], |call, precision| {
            Some(with_scalar!(precision, T => linalg::matmul::<T>(call, &a, &b, kept)))
        })
    }

    /// Returns `[x]` for a square system, and the first member whose solution is in doubt.
    fn solve(&self, py: Python, a: Capsule, b: Capsule) -> PyResult<solver::CheckedOutputs> {
        let (a, (b, kept)) = (Tensor::of(a)?, right_hand_sides(b)?);
        run_in_field!(self, py, [a, b], |call, T| solver::solve::<T>(call, &a, &b, kept))
    }

    /// Returns `x` for a system of any shape and rank, and a report on each member.
    fn solve_with_reports(
        &self,
        py: Python,
        a: Capsule,
        b: Capsule,
    ) -> PyResult<(Output, Vec<solver::ReportFields>)> {
        let (a, (b, kept)) = (Tensor::of(a)?, right_hand_sides(b)?);
        run_in_field!(self, py, [a, b], |call, T| solver::with_reports::<T>(call, &a, &b, kept))
    }

    /// Returns `[x, residuals, rank, s]`, and the first member whose solution is in doubt.
    fn lstsq(
        &self,
        py: Python,
        a: Capsule,
        b: Capsule,
        rcond: Option<f64>,
    ) -> PyResult<solver::CheckedOutputs> {
        let (a, (b, kept)) = (Tensor::of(a)?, right_hand_sides(b)?);
        run_in_field!(self, py, [a, b], |call, T| solver::lstsq::<T>(call, &a, &b, kept, rcond))
    }

    /// Returns `[inverse]`.
    fn inv(&self, py: Python, a: Capsule) -> Outputs {
        let a = Tensor::of(a)?;
        run_in_field!(self, py, [a], |call, T| linalg::inv::<T>(call, &a))
    }

    /// Returns `[factor]`, from the lower or the `upper` triangle.
    fn cholesky(&self, py: Python, a: Capsule, upper: bool) -> Outputs {
        let a = Tensor::of(a)?;
        run_in_field!(self, py, [a], |call, T| linalg::cholesky::<T>(call, &a, uplo(upper)))
    }

    /// Returns `[Q, R, P]`, without `Q` unless `q`, and without `P` unless `pivoting`.
    fn qr(&self, py: Python, a: Capsule, q: bool, complete: bool, pivoting: bool) -> Outputs {
        let a = Tensor::of(a)?;
        let mode = linalg::QrMode { has_q: q, is_complete: complete, pivoting };
        run_in_field!(self, py, [a], |call, T| linalg::qr::<T>(call, &a, mode))
    }

    /// Returns `[w, Z]`, or `[w]` if no `vectors` are wanted.
    fn eigh(&self, py: Python, a: Capsule, upper: bool, vectors: bool) -> Outputs {
        let a = Tensor::of(a)?;
        run_in_field!(self, py, [a], |call, T| linalg::eigh::<T>(call, &a, uplo(upper), vectors))
    }

    /// Returns `[U, s, Vh]`, or `[s]` if no `vectors` are wanted.
    fn svd(&self, py: Python, a: Capsule, full: bool, vectors: bool) -> Outputs {
        let a = Tensor::of(a)?;
        run_in_field!(self, py, [a], |call, T| linalg::svd::<T>(call, &a, full, vectors))
    }

    /// Returns `[sign, logabsdet]`.
    fn slogdet(&self, py: Python, a: Capsule) -> Outputs {
        let a = Tensor::of(a)?;
        run_in_field!(self, py, [a], |call, T| linalg::slogdet::<T>(call, &a))
    }

    /// Solves least squares with the sparse matrix of `triplets`: its rows, columns and values.
    /// Returns `x`, its report, `rcond`, and whether the factors contradict the rank.
    fn sparse_lstsq(
        &self,
        b: Capsule,
        shape: [usize; 2],
        triplets: [Bound<PyAny>; 3],
        ordering: &str,
        tolerance: Option<f64>,
        wants_bound: bool,
    ) -> PyResult<sparse::Found> {
        let py = b.py();
        let (b, kept) = right_hand_sides(b)?;
        let [rows, cols, values] = triplets.each_ref().map(Tensor::of);
        let a = sparse::Triplets { shape, rows: rows?, cols: cols?, values: values? };
        run_in_field!(self, py, [b], |call, T| {
            sparse::lstsq::<T>(call, &a, &b, kept, ordering, tolerance, wants_bound)
        })
    }
}

/// The names of the usable devices.
#[pyfunction]
fn devices(py: Python) -> Vec<String> {
    let of = |backend: &registry::Backend| backend.devices().unwrap_or_default();
    py.detach(|| registry::backends().into_iter().flat_map(of).map(|device| device.name).collect())
}

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Queue>()?;
    module.add_class::<Output>()?;
    module.add_function(wrap_pyfunction!(devices, module)?)
}
