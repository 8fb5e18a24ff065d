//! The descriptors of matrices and scalars, and the functions that make them.

use std::any::Any;
use std::ffi::c_void;

use tessal::{BatchTable, Error, Layout, Precision, Result, with_scalar};

use crate::checks::{array, choice, create, destroy, given, size};
use crate::queue::tessal_queue;
use crate::status::tessal_status;

/// The type of a matrix's elements. 0 is the type of `tessal_none()`.
pub type tessal_type = i32;
/// `float`.
pub const TESSAL_F32: tessal_type = 1;
/// `double`.
pub const TESSAL_F64: tessal_type = 2;
/// A complex number as two `float`s, with the real part first.
pub const TESSAL_C32: tessal_type = 3;
/// A complex number as two `double`s, with the real part first.
pub const TESSAL_C64: tessal_type = 4;
/// IEEE half precision. Only the BLAS routines take it.
pub const TESSAL_F16: tessal_type = 5;
/// bfloat16. Only the BLAS routines take it.
pub const TESSAL_BF16: tessal_type = 6;

/// The flag for the lower triangle, where a routine takes a triangle. The upper is never touched.
pub const TESSAL_LOWER: u32 = 1;
/// The flag for the upper triangle, where a routine takes a triangle. The lower is never touched.
pub const TESSAL_UPPER: u32 = 2;
/// The flag for a triangle whose diagonal is all ones, and is not read.
pub const TESSAL_UNIT: u32 = 4;
/// The flag for an input that is conjugated as it is read. An output may not have it.
pub const TESSAL_CONJUGATED: u32 = 8;

/// Describes a matrix, a vector as one column, or a batch of them, in device memory that the caller
/// owns.
///
/// Element (i, j) of member b is `offset + i * row_stride + j * col_stride + b * batch_stride`
/// elements into `data`. A stride may be negative, but that sum may not. An input with one member
/// serves a whole batch.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tessal_matrix {
    /// A device pointer, or for OpenCL a `cl_mem`.
    pub data: *mut c_void,
    /// The type of the elements.
    pub r#type: tessal_type,
    /// 0, or a union of `TESSAL_LOWER` or `TESSAL_UPPER`, `TESSAL_UNIT` and `TESSAL_CONJUGATED`.
    pub flags: u32,
    /// The number of rows of a member.
    pub rows: i64,
    /// The number of columns of a member.
    pub cols: i64,
    /// The elements from one row to the next: 1 in column-major storage.
    pub row_stride: i64,
    /// The elements from one column to the next: the leading dimension in column-major storage.
    pub col_stride: i64,
    /// The elements from `data` to element (0, 0) of the first member.
    pub offset: i64,
    /// The number of members: 1 for a single matrix.
    pub count: i64,
    /// The elements from one member to the next.
    pub batch_stride: i64,
    /// Null, or a table of members that takes the place of `data`, `count` and `batch_stride`.
    pub pointers: *const tessal_pointers,
}

impl tessal_matrix {
    /// Checks and converts the element type.
    pub(crate) fn precision(&self, argument: &'static str) -> Result<Precision> {
        use Precision::*;
        choice(argument, self.r#type, TESSAL_F32, &[F32, F64, C32, C64, F16, Bf16])
            .map_err(|_| Error::invalid(argument, format!("{} is no type", self.r#type)))
    }

    /// Checks and returns the layout of one member.
    pub(crate) fn layout(&self, argument: &'static str) -> Result<Layout> {
        let (rows, cols) = (size(argument, self.rows)?, size(argument, self.cols)?);
        let layout =
            Layout::strided(rows, cols, self.row_stride as isize, self.col_stride as isize);
        Ok(layout.with_offset(size(argument, self.offset)?))
    }
}

/// Returns the descriptor of a `rows` x `cols` matrix that is stored by columns, `ld` elements
/// apart.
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

/// Returns the descriptor of a `rows` x `cols` matrix that is stored by rows, `ld` elements apart.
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

/// Returns the descriptor of a `len` x 1 vector whose elements are `increment` apart. As in BLAS,
/// `data` is the lowest address, and the vector runs backwards if `increment` is negative.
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

/// Returns the descriptor of an optional output that is not wanted.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_none() -> tessal_matrix {
    // All of its fields may be zero.
    unsafe { std::mem::zeroed() }
}

/// Returns the descriptor of a batch of `count` matrices like `a`, which start `stride` elements
/// apart.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_batch(a: tessal_matrix, count: i64, stride: i64) -> tessal_matrix {
    tessal_matrix { count, batch_stride: stride, ..a }
}

/// Returns the descriptor of the transpose of `a`, in the same memory. A lower triangle becomes an
/// upper one, and an upper a lower.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_transposed(a: tessal_matrix) -> tessal_matrix {
    let triangles = TESSAL_LOWER | TESSAL_UPPER;
    let flags = if a.flags & triangles == 0 { a.flags } else { a.flags ^ triangles };
    tessal_matrix {
        rows: a.cols,
        cols: a.rows,
        row_stride: a.col_stride,
        col_stride: a.row_stride,
        flags,
        ..a
    }
}

/// Returns the descriptor of the conjugate transpose of `a`, in the same memory. It can only be an
/// input.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_adjoint(a: tessal_matrix) -> tessal_matrix {
    tessal_transposed(tessal_matrix { flags: a.flags ^ TESSAL_CONJUGATED, ..a })
}

/// Returns the descriptor `a` with more flags, such as `TESSAL_LOWER | TESSAL_UNIT`.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_with(a: tessal_matrix, flags: u32) -> tessal_matrix {
    tessal_matrix { flags: a.flags | flags, ..a }
}

/// The table of a batch whose members lie at any addresses. It is checked once, and may serve many
/// calls.
pub struct tessal_pointers {
    /// The lowest of the members' addresses.
    pub(crate) base: usize,
    /// The type and the layout for which the table was made.
    pub(crate) member: (tessal_type, Layout),
    /// A `BatchTable` for the member, and one for its transpose.
    pub(crate) tables: [Box<dyn Any + Send + Sync>; 2],
}

/// Sets `*out` to the table of a batch of `count` matrices with the type, size and strides of
/// `member`. `pointers` is a host array of their device addresses, which must be whole numbers of
/// elements apart. OpenCL has no such addresses, and is refused. Use the table through `tessal_at`,
/// and free it with `tessal_pointers_destroy`.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error with `*out` null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pointers_create(
    queue: *const tessal_queue,
    member: tessal_matrix,
    pointers: *const *mut c_void,
    count: i64,
    out: *mut *mut tessal_pointers,
) -> tessal_status {
    create(out, || {
        let (queue, addresses) =
            (&given("queue", queue)?.0, array("pointers", pointers, size("count", count)?)?);
        let (precision, layout) = (member.precision("member")?, member.layout("member")?);
        let base = addresses.iter().map(|&address| address as usize).min().unwrap_or(0);
        let distances =
            tessal::host::collect(addresses.iter().map(|&address| address as usize - base))?;
        if queue.info().backend == "opencl"
            || !distances.iter().all(|bytes| bytes.is_multiple_of(precision.bytes()))
        {
            return Err(Error::invalid(
                "pointers",
                "they are not addresses a whole number of elements apart",
            ));
        }
        let offsets =
            tessal::host::collect(distances.iter().map(|bytes| bytes / precision.bytes()))?;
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

/// Returns the descriptor of the batch in a table. `a` must be like the `member` for which the
/// table was made, or like its transpose.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_at(a: tessal_matrix, pointers: *const tessal_pointers) -> tessal_matrix {
    tessal_matrix { pointers, ..a }
}

/// Frees a table but not its matrices, and ignores null. Work that is already enqueued with it
/// still finishes, and the call may wait for that work. Returns nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_pointers_destroy(pointers: *mut tessal_pointers) {
    destroy(pointers);
}

/// The factor `alpha` or `beta` of a routine, on the host or on the device. It has the type of the
/// matrices, but is `TESSAL_F32` for the 16-bit types.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tessal_scalar {
    /// The real part, if `device` is null.
    pub re: f64,
    /// The imaginary part, if `device` is null. It must be 0 where the scalar is real.
    pub im: f64,
    /// Null, or a 1 x 1 matrix on the device, with one member for the whole batch or one for each.
    pub device: *const tessal_matrix,
}

/// Returns the scalar `re + im i`, which is passed from the host.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_number(re: f64, im: f64) -> tessal_scalar {
    tessal_scalar { re, im, device: std::ptr::null() }
}

/// Returns the scalar in a 1 x 1 matrix on the device, which is read when the routine runs. The
/// descriptor `*device` must last until the routine's call returns.
#[unsafe(no_mangle)]
pub extern "C" fn tessal_on_device(device: *const tessal_matrix) -> tessal_scalar {
    tessal_scalar { device, ..tessal_number(0.0, 0.0) }
}
