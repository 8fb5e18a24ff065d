//! The descriptors of matrices and scalars.

use std::any::Any;
use std::ffi::c_void;

use tessal::{BatchTable, Error, Layout, Precision, Result, with_scalar};

use crate::queue::tessal_queue;
use crate::status::{array, choice, create, destroy, given, size, tessal_status};

/// The type of a matrix's elements. A complex one is a pair of reals, and 0 is that of a matrix that is left out.
pub type tessal_type = i32;
pub const TESSAL_F32: tessal_type = 1;
pub const TESSAL_F64: tessal_type = 2;
pub const TESSAL_C32: tessal_type = 3;
pub const TESSAL_C64: tessal_type = 4;
pub const TESSAL_F16: tessal_type = 5;
pub const TESSAL_BF16: tessal_type = 6;

/// Which triangle is meant, where a routine takes one. The other is never touched.
pub const TESSAL_LOWER: u32 = 1;
pub const TESSAL_UPPER: u32 = 2;
/// A triangle's diagonal is one, and is not read.
pub const TESSAL_UNIT: u32 = 4;
/// An input is conjugated as it is read.
pub const TESSAL_CONJUGATED: u32 = 8;

/// A matrix, a vector as a column, or a batch of them, in device memory that it does not own.
///
/// Element (i, j) of member b is `offset + i * row_stride + j * col_stride + b * batch_stride` elements into `data`, which
/// may not be negative. An input with one member serves a whole batch.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tessal_matrix {
    /// A pointer, or for OpenCL a `cl_mem`.
    pub data: *mut c_void,
    pub r#type: tessal_type,
    pub flags: u32,
    pub rows: i64,
    pub cols: i64,
    pub row_stride: i64,
    pub col_stride: i64,
    pub offset: i64,
    pub count: i64,
    pub batch_stride: i64,
    /// If not null, it stands in for `data` and the batch.
    pub pointers: *const tessal_pointers,
}

impl tessal_matrix {
    pub(crate) fn precision(&self, argument: &'static str) -> Result<Precision> {
        use Precision::*;
        choice(argument, [self.r#type, TESSAL_F32], &[F32, F64, C32, C64, F16, Bf16])
            .map_err(|_| Error::invalid(argument, format!("{} is no type", self.r#type)))
    }

    /// That of one member.
    pub(crate) fn layout(&self, argument: &'static str) -> Result<Layout> {
        let (rows, cols) = (size(argument, self.rows)?, size(argument, self.cols)?);
        let layout =
            Layout::strided(rows, cols, self.row_stride as isize, self.col_stride as isize);
        Ok(layout.with_offset(size(argument, self.offset)?))
    }
}

/// One matrix by columns, with a leading dimension.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_column_major(
    r#type: tessal_type,
    data: *mut c_void,
    rows: i64,
    cols: i64,
    ld: i64,
) -> tessal_matrix {
    tessal_matrix {
        data,
        r#type,
        rows,
        cols,
        row_stride: 1,
        col_stride: ld,
        count: 1,
        ..tessal_none()
    }
}

/// One matrix by rows, with a leading dimension.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_row_major(
    r#type: tessal_type,
    data: *mut c_void,
    rows: i64,
    cols: i64,
    ld: i64,
) -> tessal_matrix {
    tessal_transposed(tessal_column_major(r#type, data, cols, rows, ld))
}

/// A vector as BLAS has it, which runs backwards if its increment is negative.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_vector(
    r#type: tessal_type,
    data: *mut c_void,
    len: i64,
    increment: i64,
) -> tessal_matrix {
    let offset = (1i64.saturating_sub(len).min(0)).saturating_mul(increment.min(0));
    tessal_matrix { row_stride: increment, offset, ..tessal_column_major(r#type, data, len, 1, 0) }
}

/// An output that is not wanted.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_none() -> tessal_matrix {
    // All of its fields may be zero.
    unsafe { std::mem::zeroed() }
}

/// A batch of `count` such matrices, `stride` elements apart.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_batch(a: tessal_matrix, count: i64, stride: i64) -> tessal_matrix {
    tessal_matrix { count, batch_stride: stride, ..a }
}

/// The same elements as the transpose, in which a triangle is the other one.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_transposed(a: tessal_matrix) -> tessal_matrix {
    let sides = TESSAL_LOWER | TESSAL_UPPER;
    let flags = if a.flags & sides == 0 { a.flags } else { a.flags ^ sides };
    tessal_matrix {
        rows: a.cols,
        cols: a.rows,
        row_stride: a.col_stride,
        col_stride: a.row_stride,
        flags,
        ..a
    }
}

/// The conjugate transpose of an input.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_adjoint(a: tessal_matrix) -> tessal_matrix {
    tessal_transposed(tessal_matrix { flags: a.flags ^ TESSAL_CONJUGATED, ..a })
}

/// The matrix with more flags, such as `TESSAL_LOWER | TESSAL_UNIT`.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_with(a: tessal_matrix, flags: u32) -> tessal_matrix {
    tessal_matrix { flags: a.flags | flags, ..a }
}

/// A batch whose members lie anywhere. It is checked once, and may serve many calls.
pub struct tessal_pointers {
    /// The lowest.
    pub(crate) base: usize,
    pub(crate) member: (tessal_type, Layout),
    /// A `BatchTable` for the member, and one for its transpose.
    pub(crate) tables: [Box<dyn Any + Send + Sync>; 2],
}

/// A batch of matrices like `member`, at `count` device pointers from an array on the host. It waits. OpenCL has no
/// pointers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pointers_create(
    queue: *const tessal_queue,
    member: tessal_matrix,
    pointers: *const *mut c_void,
    count: i64,
    out: *mut *mut tessal_pointers,
) -> tessal_status {
    create(out, || {
        let (queue, all) =
            (&given("queue", queue)?.0, array("pointers", pointers, size("count", count)?)?);
        let (precision, layout) = (member.precision("member")?, member.layout("member")?);
        let base = all.iter().map(|&address| address as usize).min().unwrap_or(0);
        let apart = tessal::host::collect(all.iter().map(|&address| address as usize - base))?;
        if queue.info().backend == "opencl"
            || !apart.iter().all(|bytes| bytes.is_multiple_of(precision.bytes()))
        {
            return Err(Error::invalid(
                "pointers",
                "they are not addresses a whole number of elements apart",
            ));
        }
        let offsets = tessal::host::collect(apart.iter().map(|bytes| bytes / precision.bytes()))?;
        let table = |layout| -> Result<Box<dyn Any + Send + Sync>> {
            with_scalar!(precision, T => Ok(Box::new(BatchTable::<T>::new(queue, layout, &offsets)?)))
        };
        Ok(tessal_pointers {
            base,
            member: (member.r#type, layout),
            tables: [table(layout)?, table(layout.transpose())?],
        })
    })
}

/// The batch of a table, whose member is `a` or its transpose.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_at(a: tessal_matrix, pointers: *const tessal_pointers) -> tessal_matrix {
    tessal_matrix { pointers, ..a }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pointers_destroy(pointers: *mut tessal_pointers) {
    destroy(pointers);
}

/// `alpha` or `beta`: a number, or if `device` is not null, one there for the batch or for each member. Halves take
/// their scalars as `TESSAL_F32`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tessal_scalar {
    pub re: f64,
    pub im: f64,
    pub device: *const tessal_matrix,
}

#[unsafe(no_mangle)]
pub extern "C" fn tessal_number(re: f64, im: f64) -> tessal_scalar {
    tessal_scalar { re, im, device: std::ptr::null() }
}

/// The scalar in a 1 x 1 matrix, which is read when the routine runs. Its descriptor must last until the call returns.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_on_device(device: *const tessal_matrix) -> tessal_scalar {
    tessal_scalar { device, ..tessal_number(0.0, 0.0) }
}
