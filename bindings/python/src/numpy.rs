//! Reading NumPy arrays through `__array_struct__`, which costs a tiny call less than DLPack does.

use std::ffi::c_int;

use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::{ffi, intern};

use crate::tensor::{Axes, Device, Dtype, Tensor};

/// The start of `PyArrayInterface`.
#[repr(C)]
struct Interface {
    /// Always 2.
    two: c_int,
    axes: c_int,
    kind: u8,
    element_bytes: c_int,
    flags: c_int,
    shape: *const isize,
    /// The strides, in bytes.
    strides: *const isize,
    data: usize,
}

/// The flags of an array whose elements are aligned, and have the processor's byte order.
const ALIGNED_AND_NATIVE: c_int = 0x100 | 0x200;

impl Tensor {
    /// Describes a NumPy array, whose elements stay valid for as long as it lives. Raises `BufferError`
    /// if only a copy of it could be read.
    pub fn from_numpy(array: &Bound<PyAny>) -> PyResult<Self> {
        let capsule = array.getattr(intern!(array.py(), "__array_struct__"))?;
        // SAFETY: a capsule of that attribute has no name, and holds that struct, whose arrays have `axes` elements.
        unsafe {
            let raw =
                ffi::PyCapsule_GetPointer(capsule.as_ptr(), std::ptr::null()).cast::<Interface>();
            let raw = raw.as_ref().ok_or_else(|| PyErr::fetch(array.py()))?;
            let bytes = raw.element_bytes as isize;
            let axes = 0..raw.axes as usize;
            let shape = Axes::from_iter(axes.clone().map(|axis| *raw.shape.add(axis) as i64));
            let is_whole = |axis: usize| {
                shape[axis] == 1 || (*raw.strides.add(axis)).checked_rem(bytes) == Some(0)
            };
            let is_readable = raw.two == 2
                && raw.flags & ALIGNED_AND_NATIVE == ALIGNED_AND_NATIVE
                && (shape.contains(&0) || axes.clone().all(is_whole));
            let dtype = Dtype::of_kind(raw.kind, bytes as usize).filter(|_| is_readable);
            Ok(Self {
                data: raw.data,
                device: Device::HOST,
                dtype: dtype.ok_or_else(|| PyBufferError::new_err("the array must be copied"))?,
                shape,
                strides: axes.map(|axis| (*raw.strides.add(axis) / bytes) as i64).collect(),
            })
        }
    }
}
