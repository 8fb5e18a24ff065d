//! Reading arrays from DLPack capsules and exporting results as such capsules, in versions 0.8 and
//! 1.

use std::any::Any;
use std::ffi::{CStr, c_void};
use std::sync::Arc;

use pyo3::exceptions::{PyAttributeError, PyBufferError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use tessal::Precision;
use tessal::device::Info;

const LEGACY_CAPSULE: &CStr = c"dltensor";
const VERSIONED_CAPSULE: &CStr = c"dltensor_versioned";

/// The values of `DLDataTypeCode` that Tessal uses.
mod type_code {
    pub const INT: u8 = 0;
    pub const FLOAT: u8 = 2;
    pub const BFLOAT: u8 = 4;
    pub const COMPLEX: u8 = 5;
}

/// The values of `DLDeviceType` that Tessal uses.
mod device_type {
    pub const CPU: i32 = 1;
    pub const CUDA: i32 = 2;
    /// Host memory that CUDA has pinned.
    pub const CUDA_HOST: i32 = 3;
    pub const ROCM: i32 = 10;
    /// Host memory that ROCm has pinned.
    pub const ROCM_HOST: i32 = 11;
    pub const CUDA_MANAGED: i32 = 13;
}

/// `DLDevice`.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct Device {
    /// A `DLDeviceType`.
    kind: i32,
    index: i32,
}

impl Device {
    /// Describes the ordinary memory of one of Tessal's devices, if arrays can lie on it.
    pub fn of(info: &Info) -> Option<Self> {
        let kind = match info.backend.as_str() {
            "cpu" => device_type::CPU,
            "cuda" => device_type::CUDA,
            "hip" => device_type::ROCM,
            _ => return None,
        };
        Some(Self { kind, index: info.index() as i32 })
    }

    /// Whether the host can read this memory.
    pub fn is_host_accessible(self) -> bool {
        use device_type::{CPU, CUDA_HOST, CUDA_MANAGED, ROCM_HOST};
        matches!(self.kind, CPU | CUDA_HOST | ROCM_HOST | CUDA_MANAGED)
    }

    /// Whether this device can read `memory`. Every CUDA device can read managed memory, whose
    /// index is 0 from some libraries, and that of the allocating device from others.
    pub fn can_access(self, memory: Self) -> bool {
        match (self.kind, memory.kind) {
            (device_type::CPU, _) => memory.is_host_accessible(),
            (device_type::CUDA, device_type::CUDA_MANAGED) => true,
            _ => self == memory,
        }
    }
}

/// `DLDataType`.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct Dtype {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl Dtype {
    pub const INT64: Self = Self { code: type_code::INT, bits: 64, lanes: 1 };

    pub fn of(precision: Precision) -> Self {
        let code = match precision {
            Precision::Bf16 => type_code::BFLOAT,
            _ if precision.is_complex() => type_code::COMPLEX,
            _ => type_code::FLOAT,
        };
        Self { code, bits: 8 * precision.bytes() as u8, lanes: 1 }
    }

    /// The name that NumPy, PyTorch and CuPy share, for a type that a result can have.
    pub fn name(self) -> String {
        let kind = match self.code {
            type_code::INT => "int",
            type_code::BFLOAT => "bfloat",
            type_code::COMPLEX => "complex",
            _ => "float",
        };
        format!("{kind}{}", self.bits)
    }

    /// Returns Tessal's precision for this type, if it has one.
    pub fn precision(self) -> Option<Precision> {
        Precision::ALL.iter().copied().find(|&precision| Self::of(precision) == self)
    }
}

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

/// The address, type and shape of an array's elements. Its strides count elements.
#[derive(Clone)]
pub struct Tensor {
    pub data: usize,
    pub device: Device,
    pub dtype: Dtype,
    pub shape: Vec<i64>,
    pub strides: Vec<i64>,
}

/// Returns the strides of a contiguous row-major array whose last axis has the stride `step`.
pub fn row_major_strides(shape: &[i64], step: i64) -> Vec<i64> {
    (1..=shape.len()).map(|axis| step * shape[axis..].iter().product::<i64>()).collect()
}

impl Tensor {
    /// Reads the description in a capsule that no consumer has used. The elements stay valid for as
    /// long as the capsule lives.
    pub fn of(capsule: &Bound<PyAny>) -> PyResult<Self> {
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
                Vec::from_iter((0..raw.ndim as usize).map(|axis| *start.add(axis)))
            };
            let shape = list(raw.shape);
            if raw.data == 0 && !shape.contains(&0) {
                return Err(PyTypeError::new_err("an array has a shape but no memory"));
            }
            let strides = if raw.strides.is_null() {
                row_major_strides(&shape, 1)
            } else {
                list(raw.strides)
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

/// A result that any library can import through DLPack. The work that makes it has finished, or is
/// in the consumer's stream.
#[pyclass(frozen, module = "tessal._core")]
pub struct Output(Arc<OwnedTensor>);

struct OwnedTensor {
    tensor: Tensor,
    _memory: Box<dyn Any + Send + Sync>,
}

/// What a capsule points to: either kind of managed tensor, and the result that it describes.
#[repr(C)]
struct Exported<M> {
    managed: M,
    _output: Output,
}

/// The deleter of a managed tensor of type `M`.
unsafe extern "C" fn delete<M>(managed: *mut c_void) {
    // SAFETY: it is the start of a box that `capsule` made, and a consumer deletes it once.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<M>>()) });
}

/// The destructor of a capsule. A consumer renames the capsule and calls the deleter itself, so
/// this deletes only a tensor that was never consumed.
unsafe extern "C" fn discard(capsule: *mut ffi::PyObject) {
    for (name, delete) in [
        (LEGACY_CAPSULE, delete::<Managed> as Deleter),
        (VERSIONED_CAPSULE, delete::<ManagedVersioned>),
    ] {
        // SAFETY: the capsule is alive, and its name says what it holds.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, name.as_ptr()) != 0 {
                delete(ffi::PyCapsule_GetPointer(capsule, name.as_ptr()));
            }
        }
    }
}

impl Output {
    /// Makes a result of a tensor and of whatever keeps its `memory` alive.
    pub fn new(tensor: Tensor, memory: impl Any + Send + Sync) -> Self {
        Self(Arc::new(OwnedTensor { tensor, _memory: Box::new(memory) }))
    }

    pub fn tensor(&self) -> &Tensor {
        &self.0.tensor
    }

    /// Wraps a `managed` tensor in a capsule that keeps this result alive.
    fn capsule<'py, M>(
        &self,
        py: Python<'py>,
        name: &'static CStr,
        managed: M,
    ) -> PyResult<Bound<'py, PyAny>> {
        let exported = Box::into_raw(Box::new(Exported { managed, _output: Self(self.0.clone()) }));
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
    /// Exports the result as a capsule. Raises `BufferError` if a copy or another device is asked
    /// for.
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<i64>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        // The result's work has finished or is in the consumer's stream, so nothing need be ordered.
        let _ = stream;
        let &Tensor { data, device, dtype, ref shape, ref strides } = self.tensor();
        if copy == Some(true) || dl_device.is_some_and(|asked| asked != self.__dlpack_device__()) {
            return Err(PyBufferError::new_err("a result is neither copied nor moved"));
        }
        let (ndim, shape, strides, context) =
            (shape.len() as i32, shape.as_ptr(), strides.as_ptr(), std::ptr::null_mut());
        let tensor = DlTensor { data, device, ndim, dtype, shape, strides, byte_offset: 0 };
        match max_version {
            Some((1.., _)) => self.capsule(
                py,
                VERSIONED_CAPSULE,
                ManagedVersioned {
                    version: [1, 0],
                    context,
                    deleter: delete::<ManagedVersioned>,
                    flags: 0,
                    tensor,
                },
            ),
            _ => self.capsule(
                py,
                LEGACY_CAPSULE,
                Managed { tensor, context, deleter: delete::<Managed> },
            ),
        }
    }

    /// Returns the `DLDeviceType` and the index of the result's device.
    fn __dlpack_device__(&self) -> (i32, i32) {
        let Device { kind, index } = self.tensor().device;
        (kind, index)
    }

    /// Describes a result on the host to NumPy, whose `from_dlpack` gives read-only arrays before
    /// version 2.2.5. The array keeps this object alive.
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let Tensor { data, device, dtype, shape, strides } = self.tensor();
        let kind = match dtype.code {
            _ if !device.is_host_accessible() => None,
            type_code::INT => Some('i'),
            type_code::FLOAT => Some('f'),
            type_code::COMPLEX => Some('c'),
            _ => None,
        };
        let kind =
            kind.ok_or_else(|| PyAttributeError::new_err("NumPy cannot view this result"))?;
        let (bytes, is_read_only) = (i64::from(dtype.bits / 8), false);
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("data", (data, is_read_only))?;
        interface.set_item("typestr", format!("={kind}{bytes}"))?;
        interface.set_item("shape", PyTuple::new(py, shape)?)?;
        interface
            .set_item("strides", PyTuple::new(py, strides.iter().map(|step| step * bytes))?)?;
        Ok(interface)
    }
}
