//! A call that is worked out once, and repeated for any arrays of the same shapes.

use pyo3::prelude::*;

use crate::errors::first_failures;
use crate::options::Options;
use crate::queue::{Arrays, Queue};
use crate::routines;
use crate::tensor::Tensor;

/// A routine with its options, and with what allocates its outputs. A small call would spend most
/// of its time on those steps if Python took them.
#[pyclass(frozen, module = "tessal._core")]
pub struct Plan {
    routine: String,
    options: Vec<f64>,
    stack_axes: usize,
    /// For each output, a function with no arguments that allocates it.
    outputs: Vec<Py<PyAny>>,
    /// Takes the first member with each kind of failure, if any has failed. With none, the call
    /// does not wait to read its status.
    report: Option<Py<PyAny>>,
    /// Makes the DLPack capsule of an array that is neither one nor NumPy's.
    export: Option<Py<PyAny>>,
    /// The source of scratch, as for [`LibraryAllocator`](crate::allocator::LibraryAllocator).
    allocate: Option<Py<PyAny>>,
}

#[pymethods]
impl Plan {
    #[new]
    #[pyo3(signature = (routine, options, stack_axes, outputs, report, export=None, allocate=None))]
    fn new(
        routine: String,
        options: Vec<f64>,
        stack_axes: usize,
        outputs: Vec<Py<PyAny>>,
        report: Option<Py<PyAny>>,
        export: Option<Py<PyAny>>,
        allocate: Option<Py<PyAny>>,
    ) -> Self {
        Self { routine, options, stack_axes, outputs, report, export, allocate }
    }

    /// Runs the routine, and returns its outputs.
    fn run<'py>(
        &self,
        py: Python<'py>,
        queue: &Queue,
        inputs: &Bound<'py, PyAny>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let outputs = self.outputs.iter().map(|allocate| allocate.bind(py).call0());
        let outputs = outputs.collect::<PyResult<Vec<_>>>()?;
        // A capsule may hold the only reference to its memory.
        let mut capsules = Vec::new();
        let mut describe = |array: &Bound<'py, PyAny>| match &self.export {
            Some(export) => Tensor::of(capsules.push_mut(export.bind(py).call1((array,))?)),
            None => Tensor::of(array),
        };
        let arrays = Arrays {
            inputs: inputs.try_iter()?.map(|array| describe(&array?)).collect::<PyResult<_>>()?,
            outputs: outputs.iter().map(describe).collect::<PyResult<_>>()?,
            stack_axes: self.stack_axes,
            may_wait: self.report.is_some(),
        };
        let allocate = self.allocate.as_ref().map(|allocate| allocate.clone_ref(py));
        let failures = queue.call(py, arrays, allocate, |call| {
            match routines::run(&self.routine, Options(&self.options), call)? {
                Some(status) if call.may_wait => first_failures(call.queue, &status),
                _ => Ok(Vec::new()),
            }
        })?;
        if let Some(report) = self.report.as_ref().filter(|_| !failures.is_empty()) {
            report.call1(py, (failures,))?;
        }
        Ok(outputs)
    }
}
