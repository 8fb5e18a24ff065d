//! A batch of matrices, described for Hopper's tensor memory accelerator (TMA).

use std::mem::MaybeUninit;

use cudarc::driver::sys::{self, CUtensorMap, CUtensorMapDataType as Element};
use tessal_core::Precision;
use tessal_core::op::Operand;

use crate::api::{Api, Status};

/// The bytes of each column in the box that one TMA copy moves.
const BOX_COLUMN_BYTES: u32 = 128;
/// The columns in that box.
const BOX_COLUMNS: u32 = 64;

/// A kernel's `TensorMap` argument, which is encoded when it is launched.
#[derive(Clone, Copy)]
pub(crate) struct TensorMap {
    address: usize,
    element: Element,
    /// The rows, the columns and the members.
    sizes: [u64; 3],
    /// The distances between columns and between members, in bytes.
    strides: [u64; 2],
}

impl TensorMap {
    /// Describes an operand, or returns `None` unless its columns are contiguous halves or `f32`
    /// that start on 16-byte boundaries, a constant stride apart. A batch that repeats one matrix
    /// has one member.
    pub fn of(operand: &Operand) -> Option<Self> {
        let layout = operand.layout;
        let count = if layout.batch_stride() == 0 { 1 } else { layout.count() };
        let sizes = [layout.rows(), layout.cols(), count];
        let stride = |len: usize, stride: isize| {
            let bytes = if len == 1 {
                16
            } else {
                u64::try_from(stride).ok()? * operand.element.bytes() as u64
            };
            (bytes.is_multiple_of(16) && (16..1 << 40).contains(&bytes)).then_some(bytes)
        };
        let strides =
            [stride(layout.cols(), layout.col_stride())?, stride(count, layout.batch_stride())?];
        let address = operand.address(0);
        let element = match operand.precision() {
            Precision::F32 => Element::CU_TENSOR_MAP_DATA_TYPE_UINT32,
            Precision::F16 | Precision::Bf16 => Element::CU_TENSOR_MAP_DATA_TYPE_UINT16,
            _ => return None,
        };
        let takes = operand.offsets.is_none()
            && layout.row_stride() == 1
            && address.is_multiple_of(16)
            && sizes.iter().all(|size| (1..1 << 30).contains(size));
        takes.then(|| Self { address, element, sizes: sizes.map(|size| size as u64), strides })
    }

    /// Has the TMA round `f32` to the nearest TF32 as it loads. Tensor cores would truncate it.
    pub fn rounding_to_tf32(self) -> Self {
        Self { element: Element::CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, ..self }
    }

    /// Has the driver encode the map. The device's context must be current.
    pub fn encode(&self, api: &Api) -> Result<CUtensorMap, Status> {
        let mut map = MaybeUninit::uninit();
        let bytes = if self.element == Element::CU_TENSOR_MAP_DATA_TYPE_UINT16 { 2 } else { 4 };
        // SAFETY: each array has the length that a rank of 3 implies, and success fills `map`.
        unsafe {
            (api.cuTensorMapEncodeTiled)(
                map.as_mut_ptr(),
                self.element,
                3,
                self.address as _,
                self.sizes.as_ptr(),
                self.strides.as_ptr(),
                [BOX_COLUMN_BYTES / bytes, BOX_COLUMNS, 1].as_ptr(),
                [1; 3].as_ptr(),
                sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_128B,
                sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
            .result()
            .map(|()| map.assume_init())
        }
    }
}
