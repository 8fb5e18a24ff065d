//! `tessal._core`: the routines behind the Python package. They read and write arrays that the
//! caller's library has allocated.

mod allocator;
mod call;
mod dlpack;
mod errors;
mod functions;
mod numpy;
mod options;
mod plan;
mod queue;
mod routines;
mod signals;
mod solver;
mod sparse;
mod sparse_factors;
mod stack;
mod staging;
mod tensor;
mod xla;

use pyo3::ffi;
use pyo3::prelude::*;
use tessal::registry;

/// The names of the usable devices.
#[pyfunction]
fn devices(py: Python) -> Vec<String> {
    let of = |backend: &registry::Backend| backend.devices().unwrap_or_default();
    py.detach(|| registry::backends().into_iter().flat_map(of).map(|device| device.name).collect())
}

/// The capsule that `jax.ffi.register_ffi_target` takes.
#[pyfunction]
fn xla_handler(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: the result is a new reference or null.
    unsafe {
        Bound::from_owned_ptr_or_err(
            py,
            ffi::PyCapsule_New(xla::handler as *mut _, std::ptr::null(), None),
        )
    }
}

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<plan::Plan>()?;
    module.add_class::<queue::Queue>()?;
    module.add_class::<sparse_factors::SparseFactors>()?;
    module.add_function(wrap_pyfunction!(xla_handler, module)?)?;
    module.add_function(wrap_pyfunction!(devices, module)?)
}
