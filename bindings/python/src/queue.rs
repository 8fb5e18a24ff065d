//! The class through which Python calls the routines.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::allocator::LibraryAllocator;
use crate::call::Call;
use crate::errors::to_python_error;

use crate::staging::Staged;
use crate::tensor::{Device, Tensor};
use crate::{signals, solver, sparse};

/// One stream of one device, on which a [`Plan`](crate::plan::Plan) and the solvers here run. Each
/// releases the GIL.
///
/// An array is a NumPy array or a DLPack capsule. `allocate`, if it is given, is the source of the
/// call's scratch: see [`LibraryAllocator`].
#[pyclass(frozen, module = "tessal._core")]
pub struct Queue {
    queue: tessal::Queue,
    device: Device,
    /// Whether the stream is Tessal's. A call then waits for its work, and may take the host's arrays.
    is_private: bool,
    /// The object that owns a foreign stream. It is dropped after the queue.
    _owner: Option<Py<PyAny>>,
}

pub type Array<'py> = Bound<'py, PyAny>;

impl Tensor {
    /// Describes a NumPy array or a DLPack capsule.
    pub fn of(array: &Array) -> PyResult<Self> {
        match array.is_instance_of::<PyCapsule>() {
            true => Self::from_capsule(array),
            false => Self::from_numpy(array),
        }
    }
}

fn tensors(arrays: &[Array]) -> PyResult<Vec<Tensor>> {
    arrays.iter().map(Tensor::of).collect()
}

/// The arguments that every call has, as [`Call`] explains them.
pub struct Arrays {
    pub inputs: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
    pub stack_axes: usize,
    pub may_wait: bool,
}

impl Arrays {
    pub fn new(inputs: &[Array], outputs: &[Array], stack_axes: usize) -> PyResult<Self> {
        Ok(Self {
            inputs: tensors(inputs)?,
            outputs: tensors(outputs)?,
            stack_axes,
            may_wait: true,
        })
    }
}

impl Queue {
    /// Runs a routine without the GIL.
    pub fn call<R: Send>(
        &self,
        py: Python,
        mut arrays: Arrays,
        allocate: Option<Py<PyAny>>,
        routine: impl FnOnce(&Call) -> tessal::Result<R> + Send,
    ) -> PyResult<R> {
        let is_reachable = |tensor: &Tensor| {
            self.device.can_access(tensor.device)
                || (self.is_private && tensor.device.is_host_accessible())
        };
        if !arrays.inputs.iter().chain(&arrays.outputs).all(is_reachable) {
            return Err(PyValueError::new_err("the arrays are on different devices"));
        }
        let allocator = allocate.map(|allocate| Arc::new(LibraryAllocator::new(allocate)));
        let outcome = py.detach(|| {
            let with_allocator =
                allocator.clone().map(|allocator| self.queue.with_sole_allocator(allocator));
            let queue = with_allocator.as_ref().unwrap_or(&self.queue);
            let outcome = self.stage_and_run(queue, &mut arrays, routine);
            // Work that was enqueued before a failure reads the inputs too.
            if self.is_private { queue.sync().and(outcome) } else { outcome }
        });
        signals::end_call().and(allocator.as_deref().map_or(Ok(()), LibraryAllocator::end_call))?;
        outcome.map_err(to_python_error)
    }

    /// Runs a routine, with copies of the arrays that the device cannot reach.
    fn stage_and_run<R>(
        &self,
        queue: &tessal::Queue,
        arrays: &mut Arrays,
        routine: impl FnOnce(&Call) -> tessal::Result<R>,
    ) -> tessal::Result<R> {
        let &mut Arrays { ref mut inputs, ref mut outputs, stack_axes, may_wait } = arrays;
        let stage = |all: &mut [Tensor]| {
            let remote = all.iter_mut().filter(|tensor| !self.device.can_access(tensor.device));
            remote.map(|tensor| Staged::new(queue, tensor)).collect::<tessal::Result<Vec<_>>>()
        };
        let (uploads, downloads) = (stage(inputs)?, stage(outputs)?);
        uploads.iter().try_for_each(|staged| staged.upload(queue))?;
        let result = routine(&Call { queue, inputs, outputs, stack_axes, may_wait })?;
        downloads.iter().try_for_each(|staged| staged.download(queue)).map(|()| result)
    }
}

/// Runs `$body` with `T` for the field of a call's first input.
macro_rules! in_field {
    ($call:ident, $T:ident => $body:expr) => {{
        let wrong_type = || tessal::Error::invalid("arrays", "they have the wrong type");
        tessal::with_field!($call.precision().ok_or_else(wrong_type)?, $T => $body, _ => Err(wrong_type()))
    }};
}
pub(crate) use in_field;

#[pymethods]
#[allow(clippy::too_many_arguments, reason = "a class for them would slow every call")]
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
        let queue = queue.with_interrupt(Arc::new(signals::is_interrupted));
        Ok(Self {
            device: Device::of(queue.info()),
            queue,
            is_private: stream.is_none(),
            _owner: owner,
        })
    }

    /// The native stream, or `None` on the CPU.
    #[getter]
    pub fn stream(&self) -> Option<usize> {
        self.queue.native_stream()
    }

    /// Solves a system of any shape and rank, and returns a report on each member.
    fn solve_with_reports(
        &self,
        py: Python,
        inputs: Vec<Array>,
        outputs: Vec<Array>,
        stack_axes: usize,
        allocate: Option<Py<PyAny>>,
    ) -> PyResult<Vec<solver::ReportFields>> {
        let arrays = Arrays::new(&inputs, &outputs, stack_axes)?;
        self.call(
            py,
            arrays,
            allocate,
            |call| in_field!(call, T => solver::with_reports::<T>(call)),
        )
    }

    /// Solves least squares with the sparse matrix of `triplets`: its rows, columns and values.
    /// Returns the report, `rcond`, and whether the factors contradict the rank.
    fn sparse_lstsq(
        &self,
        py: Python,
        inputs: Vec<Array>,
        outputs: Vec<Array>,
        stack_axes: usize,
        allocate: Option<Py<PyAny>>,
        shape: [usize; 2],
        triplets: [Array; 3],
        ordering: &str,
        tolerance: Option<f64>,
    ) -> PyResult<sparse::Found> {
        let a = sparse::Triplets::new(shape, &triplets)?;
        self.call(
            py,
            Arrays::new(&inputs, &outputs, stack_axes)?,
            allocate,
            |call| in_field!(call, T => sparse::lstsq::<T>(call, &a, ordering, tolerance)),
        )
    }

    /// Solves with the sparse matrix of `triplets`, by the `method` of a name or by one that suits it.
    fn sparse_solve(
        &self,
        py: Python,
        inputs: Vec<Array>,
        outputs: Vec<Array>,
        allocate: Option<Py<PyAny>>,
        shape: [usize; 2],
        triplets: [Array; 3],
        method: &str,
        ordering: &str,
        wants_bound: bool,
    ) -> PyResult<solver::ReportFields> {
        let a = sparse::Triplets::new(shape, &triplets)?;
        self.call(py, Arrays::new(&inputs, &outputs, 0)?, allocate, |call| {
            let options = sparse::parse_options(method, ordering)?.with_error_bound(wants_bound);
            in_field!(call, T => sparse::solve::<T>(call, &a, &options))
        })
    }
}
