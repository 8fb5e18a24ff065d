//! Arrays in and out, as the capsules of DLPack 0.8 and 1.

use std::any::Any;
use std::ffi::{CStr, c_void};
use std::sync::Arc;

use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use tessal::Precision;

const PLAIN: &CStr = c"dltensor";
const VERSIONED: &CStr = c"dltensor_versioned";

/// `DLDataType`: a code, bits and lanes.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct Dtype(u8, u8, u16);

impl Dtype {
    pub const INT64: Self = Self(0, 64, 1);

    pub fn of(precision: Precision) -> Self {
        let code = match precision {
            Precision::Bf16 => 4,
            _ if precision.is_complex() => 5,
            _ => 2,
        };
        Self(code, 8 * precision.bytes() as u8, 1)
    }

    /// The name that NumPy, PyTorch and CuPy share, for a type that a result can have.
    pub fn name(self) -> String {
        let kind = match self.0 {
            0 => "int",
            4 => "bfloat",
            5 => "complex",
            _ => "float",
        };
        format!("{kind}{}", self.1)
    }

    pub fn precision(self) -> Option<Precision> {
        Precision::ALL.iter().copied().find(|&own| Self::of(own) == self)
    }
}

/// `DLTensor`.
#[repr(C)]
struct Raw {
    data: usize,
    device: [i32; 2],
    ndim: i32,
    dtype: Dtype,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

type Deleter = unsafe extern "C" fn(*mut c_void);

/// `DLManagedTensor`.
#[repr(C)]
struct Plain(Raw, *mut c_void, Deleter);

/// `DLManagedTensorVersioned`: a version, a context, a deleter, flags and the tensor.
#[repr(C)]
struct Versioned([u32; 2], *mut c_void, Deleter, u64, Raw);

/// Where an array's elements are. Strides count elements.
#[derive(Clone)]
pub struct Tensor {
    pub data: usize,
    pub device: [i32; 2],
    pub dtype: Dtype,
    pub shape: Vec<i64>,
    pub strides: Vec<i64>,
}

/// The strides of an array by rows, whose last axis has `step`.
pub fn compact(shape: &[i64], step: i64) -> Vec<i64> {
    (1..=shape.len()).map(|axis| step * shape[axis..].iter().product::<i64>()).collect()
}

impl Tensor {
    /// What an unused capsule describes, which stays valid for as long as that lives.
    pub fn of(capsule: &Bound<PyAny>) -> PyResult<Self> {
        // SAFETY: a capsule of either name holds that struct, whose arrays have `ndim` elements.
        unsafe {
            let held = |name: &CStr| {
                (ffi::PyCapsule_IsValid(capsule.as_ptr(), name.as_ptr()) != 0)
                    .then(|| ffi::PyCapsule_GetPointer(capsule.as_ptr(), name.as_ptr()))
            };
            let raw = match (held(PLAIN), held(VERSIONED)) {
                (Some(plain), _) => &(*plain.cast::<Plain>()).0,
                (_, Some(own)) if *own.cast::<u32>() == 1 => &(*own.cast::<Versioned>()).4,
                _ => {
                    return Err(PyTypeError::new_err(
                        "expected an unused capsule of DLPack 0 or 1",
                    ));
                }
            };
            let list = |start: *const i64| {
                Vec::from_iter((0..raw.ndim as usize).map(|axis| *start.add(axis)))
            };
            let shape = list(raw.shape);
            if raw.data == 0 && !shape.contains(&0) {
                return Err(PyTypeError::new_err("an array has a shape but no memory"));
            }
            let strides =
                if raw.strides.is_null() { compact(&shape, 1) } else { list(raw.strides) };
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

/// A result, and what keeps its memory. Its work is in the consumer's stream, or has finished.
#[pyclass(frozen, module = "tessal._core")]
pub struct Output(pub Arc<(Tensor, Box<dyn Any + Send + Sync>)>);

/// One of the two structs, and what it points to.
#[repr(C)]
struct Exported<M>(M, Output);

unsafe extern "C" fn delete<M>(managed: *mut c_void) {
    // SAFETY: it is the start of a box that `capsule` made, and a consumer deletes it once.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<M>>()) });
}

/// A consumer renames the capsule, and then has the deleting to do.
unsafe extern "C" fn discard(capsule: *mut ffi::PyObject) {
    for (name, delete) in [(PLAIN, delete::<Plain> as Deleter), (VERSIONED, delete::<Versioned>)] {
        // SAFETY: the capsule is alive, and its name says what it holds.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, name.as_ptr()) != 0 {
                delete(ffi::PyCapsule_GetPointer(capsule, name.as_ptr()));
            }
        }
    }
}

impl Output {
    fn capsule<'py, M>(
        &self,
        py: Python<'py>,
        name: &'static CStr,
        managed: M,
    ) -> PyResult<Bound<'py, PyAny>> {
        let exported = Box::into_raw(Box::new(Exported(managed, Self(self.0.clone()))));
        // SAFETY: the name is static, and the result is a new reference or null.
        unsafe {
            Bound::from_owned_ptr_or_err(
                py,
                ffi::PyCapsule_New(exported.cast(), name.as_ptr(), Some(discard)),
            )
        }
    }
}

#[pymethods]
impl Output {
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<i64>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (&Tensor { data, device, dtype, ref shape, ref strides }, _) = (&self.0.0, stream);
        if copy == Some(true) || dl_device.is_some_and(|asked| asked != device.into()) {
            return Err(PyBufferError::new_err("a result is neither copied nor moved"));
        }
        let (ndim, shape, strides, context) =
            (shape.len() as i32, shape.as_ptr(), strides.as_ptr(), std::ptr::null_mut());
        let raw = Raw { data, device, ndim, dtype, shape, strides, byte_offset: 0 };
        match max_version {
            Some((1.., _)) => {
                self.capsule(py, VERSIONED, Versioned([1, 0], context, delete::<Versioned>, 0, raw))
            }
            _ => self.capsule(py, PLAIN, Plain(raw, context, delete::<Plain>)),
        }
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        self.0.0.device.into()
    }
}
