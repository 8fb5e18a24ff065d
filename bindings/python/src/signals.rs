//! Running Python's signal handlers during a long call, so that Ctrl-C stops it.

use std::cell::{Cell, OnceCell};

use pyo3::prelude::*;

thread_local! {
    /// Whether this is Python's main thread, which alone runs handlers.
    static IS_MAIN: OnceCell<bool> = const { OnceCell::new() };
    /// What a handler raised during this thread's call.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

fn is_main_thread(py: Python) -> PyResult<bool> {
    let threading = py.import("threading")?;
    Ok(threading.call_method0("main_thread")?.is(threading.call_method0("current_thread")?))
}

/// Runs the handlers of any signals that have arrived, and says whether one raised an exception.
pub fn is_interrupted() -> bool {
    if IS_MAIN.with(|is_main| is_main.get() == Some(&false)) {
        return false;
    }
    let handle = |py: Python| {
        py.check_signals()?;
        if IS_MAIN.with(|is_main| is_main.get().is_none()) {
            let found = is_main_thread(py)?;
            IS_MAIN.with(|is_main| _ = is_main.set(found));
        }
        Ok(())
    };
    let raised = Python::try_attach(handle).and_then(Result::err);
    raised.map(|error| RAISED.set(Some(error))).is_some()
}

/// Raises what a handler raised during the call that has just ended.
pub fn end_call() -> PyResult<()> {
    RAISED.take().map_or(Ok(()), Err)
}
