//! Reading arrays from DLPack capsules, in versions 0.8 and 1.

use std::ffi::{CStr, c_void};

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;

use crate::tensor::{Axes, Device, Dtype, Tensor, row_major_strides};

const LEGACY_CAPSULE: &CStr = c"dltensor";
const VERSIONED_CAPSULE: &CStr = c"dltensor_versioned";

/// `DLTensor`.
#[repr(C)]
struct DlTensor {
    data: usize,
    device: Device,
    ndim: i32,
    dtype: Dtype,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

type Deleter = unsafe extern "C" fn(*mut c_void);

/// `DLManagedTensor`.
#[repr(C)]
struct Managed {
    tensor: DlTensor,
    context: *mut c_void,
    deleter: Deleter,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct ManagedVersioned {
    /// The major and the minor version.
    version: [u32; 2],
    context: *mut c_void,
    deleter: Deleter,
    flags: u64,
    tensor: DlTensor,
}

impl Tensor {
    /// Reads the description in a capsule that no consumer has used. The elements stay valid for as
    /// long as the capsule lives.
    pub fn from_capsule(capsule: &Bound<PyAny>) -> PyResult<Self> {
        // SAFETY: a capsule of either name holds that struct, whose arrays have `ndim` elements.
        unsafe {
            let contents = |name: &CStr| {
                (ffi::PyCapsule_IsValid(capsule.as_ptr(), name.as_ptr()) != 0)
                    .then(|| ffi::PyCapsule_GetPointer(capsule.as_ptr(), name.as_ptr()))
            };
            let raw = match (contents(LEGACY_CAPSULE), contents(VERSIONED_CAPSULE)) {
                (Some(plain), _) => &(*plain.cast::<Managed>()).tensor,
                (_, Some(versioned)) if *versioned.cast::<u32>() == 1 => {
                    &(*versioned.cast::<ManagedVersioned>()).tensor
                }
                _ => {
                    return Err(PyTypeError::new_err(
                        "expected an unused capsule of DLPack 0 or 1",
                    ));
                }
            };
            let list = |start: *const i64| {
                Axes::from_iter((0..raw.ndim as usize).map(|axis| *start.add(axis)))
            };
            let shape = list(raw.shape);
            if raw.data == 0 && !shape.contains(&0) {
                return Err(PyTypeError::new_err("an array has a shape but no memory"));
            }
            let strides = if raw.strides.is_null() {
                row_major_strides(&shape, 1)
            } else {
                // CuPy divides a negative stride by the element's size as an unsigned number.
                let bytes = raw.dtype.bytes().max(1) as i64;
                list(raw.strides).iter().map(|stride| stride.wrapping_mul(bytes) / bytes).collect()
            };
            Ok(Self {
                data: raw.data + raw.byte_offset as usize,
                device: raw.device,
                dtype: raw.dtype,
                shape,
                strides,
            })
        }
    }
}
