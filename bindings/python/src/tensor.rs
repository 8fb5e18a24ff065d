//! The description of an array in another library's memory. Its types are those of DLPack.

use smallvec::SmallVec;
use tessal::Precision;
use tessal::device::Info;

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
    /// Any other device, on which no array lies.
    pub const OTHER: i32 = 12;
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
    pub const HOST: Self = Self { kind: device_type::CPU, index: 0 };

    /// Describes the ordinary memory of one of Tessal's devices.
    pub fn of(info: &Info) -> Self {
        let kind = match info.backend.as_str() {
            "cpu" => device_type::CPU,
            "cuda" => device_type::CUDA,
            "hip" => device_type::ROCM,
            _ => device_type::OTHER,
        };
        Self { kind, index: info.index() as i32 }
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
    pub const INT32: Self = Self { code: type_code::INT, bits: 32, lanes: 1 };
    pub const INT64: Self = Self { code: type_code::INT, bits: 64, lanes: 1 };

    pub fn of(precision: Precision) -> Self {
        let code = match precision {
            Precision::Bf16 => type_code::BFLOAT,
            _ if precision.is_complex() => type_code::COMPLEX,
            _ => type_code::FLOAT,
        };
        Self { code, bits: 8 * precision.bytes() as u8, lanes: 1 }
    }

    /// Returns the type of one of NumPy's kinds, `i`, `f` or `c`, with elements of so many bytes.
    pub fn of_kind(kind: u8, bytes: usize) -> Option<Self> {
        let code = match kind {
            b'i' => type_code::INT,
            b'f' => type_code::FLOAT,
            b'c' => type_code::COMPLEX,
            _ => return None,
        };
        Some(Self { code, bits: (8 * bytes).try_into().ok()?, lanes: 1 })
    }

    /// The size of an element.
    pub fn bytes(self) -> usize {
        usize::from(self.bits / 8)
    }

    /// Returns Tessal's precision for this type, if it has one.
    pub fn precision(self) -> Option<Precision> {
        Precision::ALL.iter().copied().find(|&precision| Self::of(precision) == self)
    }
}

/// A number for each axis of an array.
pub type Axes = SmallVec<[i64; 4]>;

/// The address, type and shape of an array's elements. Its strides count elements.
#[derive(Clone)]
pub struct Tensor {
    pub data: usize,
    pub device: Device,
    pub dtype: Dtype,
    pub shape: Axes,
    pub strides: Axes,
}

/// Returns the strides of a contiguous row-major array whose last axis has the stride `step`.
pub fn row_major_strides(shape: &[i64], step: i64) -> Axes {
    (1..=shape.len()).map(|axis| step * shape[axis..].iter().product::<i64>()).collect()
}

impl Tensor {
    /// The offset of the lowest element from the first, and the number of elements from the lowest to the highest.
    pub fn span(&self) -> (isize, usize) {
        let ends =
            self.shape.iter().zip(&self.strides).map(|(len, stride)| (len - 1).max(0) * stride);
        let (low, high) =
            ends.fold((0, 0), |(low, high), end| (low + end.min(0), high + end.max(0)));
        (low as isize, if self.shape.contains(&0) { 0 } else { (high - low + 1) as usize })
    }

    /// The address of the element at an offset from the first.
    pub fn address(&self, offset: isize) -> usize {
        self.data.wrapping_add_signed(offset * self.dtype.bytes() as isize)
    }
}
