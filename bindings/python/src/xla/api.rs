//! The parts of XLA's foreign function interface that the handler uses, after `xla/ffi/api/c_api.h`.
//!
//! XLA only ever adds fields at the end of a struct, so each one here may stop early.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::null_mut;

use tessal::Precision;

use crate::tensor::Dtype;

/// The oldest version of the interface that has all that is declared here.
pub const VERSION: [c_int; 2] = [0, 1];

/// An `XLA_FFI_Error`, or null for success.
pub type XlaError = *mut c_void;

/// The fields with which most structs start.
#[repr(C)]
pub struct Header {
    size: usize,
    pub extension: *mut Extension,
}

#[repr(C)]
pub struct Extension {
    size: usize,
    pub kind: c_int,
    next: *mut Extension,
    /// Valid if `kind` is [`METADATA`].
    pub metadata: *mut Metadata,
}

/// The kind of extension with which XLA asks a handler about itself.
pub const METADATA: c_int = 1;

#[repr(C)]
pub struct Metadata {
    size: usize,
    pub version: Version,
    pub traits: u32,
}

#[repr(C)]
pub struct Version {
    header: Header,
    numbers: [c_int; 2],
}

impl Version {
    pub fn ours() -> Self {
        Self { header: header_of::<Self>(), numbers: VERSION }
    }
}

fn header_of<S>() -> Header {
    Header { size: size_of::<S>(), extension: null_mut() }
}

#[repr(C)]
pub struct CallFrame {
    pub header: Header,
    pub api: &'static Api,
    pub context: *mut c_void,
    stage: c_int,
    pub inputs: Buffers,
    pub outputs: Buffers,
    pub attributes: Attributes,
}

#[repr(C)]
pub struct Buffers {
    header: Header,
    len: i64,
    kinds: *const c_int,
    buffers: *const *const Buffer,
}

impl Buffers {
    pub fn iter(&self) -> impl Iterator<Item = &Buffer> {
        // SAFETY: XLA lists so many buffers, which last as long as the frame.
        (0..self.len as usize).map(|index| unsafe { &**self.buffers.add(index) })
    }
}

#[repr(C)]
pub struct Buffer {
    header: Header,
    dtype: c_int,
    pub data: usize,
    axes: i64,
    shape: *const i64,
}

impl Buffer {
    pub fn shape(&self) -> Vec<i64> {
        // SAFETY: there is a length for each axis.
        (0..self.axes as usize).map(|axis| unsafe { *self.shape.add(axis) }).collect()
    }

    pub fn dtype(&self) -> Option<Dtype> {
        Some(match self.dtype {
            4 => Dtype::INT32,
            10 => Dtype::of(Precision::F16),
            11 => Dtype::of(Precision::F32),
            12 => Dtype::of(Precision::F64),
            15 => Dtype::of(Precision::C32),
            16 => Dtype::of(Precision::Bf16),
            18 => Dtype::of(Precision::C64),
            _ => return None,
        })
    }
}

#[repr(C)]
pub struct Attributes {
    header: Header,
    len: i64,
    kinds: *const c_int,
    names: *const *const Text,
    values: *const *const c_void,
}

/// The kind of an attribute that is a string.
const STRING: c_int = 4;

#[repr(C)]
struct Text {
    start: *const u8,
    len: usize,
}

impl Text {
    fn as_str(&self) -> Option<&str> {
        // SAFETY: XLA's strings have so many bytes, and none that we pass is empty.
        str::from_utf8(unsafe { std::slice::from_raw_parts(self.start, self.len) }).ok()
    }
}

impl Attributes {
    /// The string with a name.
    pub fn text(&self, name: &str) -> Option<&str> {
        // SAFETY: each list has `len` entries, and the kind says what a value is.
        unsafe {
            let is_it = |&index: &usize| {
                *self.kinds.add(index) == STRING && (**self.names.add(index)).as_str() == Some(name)
            };
            let index = (0..self.len as usize).find(is_it)?;
            (*(*self.values.add(index)).cast::<Text>()).as_str()
        }
    }
}

/// The arguments of a function of the [`Api`].
#[repr(C)]
struct Arguments<F> {
    header: Header,
    fields: F,
}

type Function<F> = unsafe extern "C" fn(*mut Arguments<F>) -> XlaError;

#[repr(C)]
struct NewError {
    message: *const c_char,
    code: c_int,
}

/// A question about the running call, with the place for its answer.
#[repr(C)]
struct Query<A> {
    context: *mut c_void,
    answer: A,
}

#[repr(C)]
pub struct Api {
    header: Header,
    version: Version,
    internal: *const c_void,
    create_error: Function<NewError>,
    error_message: usize,
    destroy_error: unsafe extern "C" fn(*mut Arguments<XlaError>),
    register_handler: usize,
    stream: Function<Query<usize>>,
    types_and_state: [usize; 4],
    /// The answer is the size, the alignment and the address.
    allocate: Function<Query<[usize; 3]>>,
    /// The answer is the size and the address.
    free: Function<Query<[usize; 2]>>,
    threads_futures_and_run: [usize; 6],
    device_ordinal: Function<Query<i32>>,
}

// SAFETY: XLA never changes its table of functions, and any thread may call them.
unsafe impl Sync for Api {}

/// The values of `XLA_FFI_Error_Code` that the handler returns.
#[derive(Clone, Copy)]
pub enum Code {
    InvalidArgument = 3,
    ResourceExhausted = 8,
    Internal = 13,
}

impl Api {
    pub fn error(&self, code: Code, message: &str) -> XlaError {
        let message = CString::new(message).unwrap_or_default();
        let fields = NewError { message: message.as_ptr(), code: code as c_int };
        // SAFETY: XLA copies the message.
        unsafe {
            (self.create_error)(&mut Arguments {
                header: header_of::<Arguments<NewError>>(),
                fields,
            })
        }
    }
}

/// The running call of a handler. It must not be used once that has returned.
#[derive(Clone, Copy)]
pub struct Execution {
    api: &'static Api,
    context: usize,
}

impl Execution {
    pub fn of(frame: &CallFrame) -> Self {
        Self { api: frame.api, context: frame.context as usize }
    }

    fn ask<A>(self, function: Function<Query<A>>, answer: A) -> Option<A> {
        let fields = Query { context: self.context as *mut c_void, answer };
        let mut arguments = Arguments { header: header_of::<Arguments<Query<A>>>(), fields };
        // SAFETY: the call is running, the function takes this struct, and an error is ours to destroy.
        unsafe {
            let error = function(&mut arguments);
            if !error.is_null() {
                (self.api.destroy_error)(&mut Arguments {
                    header: header_of::<Arguments<XlaError>>(),
                    fields: error,
                });
            }
            error.is_null().then_some(arguments.fields.answer)
        }
    }

    /// The index of the GPU, and the stream in which the call must work.
    pub fn device_and_stream(self) -> Option<(i32, usize)> {
        self.ask(self.api.device_ordinal, 0).zip(self.ask(self.api.stream, 0))
    }

    /// Takes memory from XLA's allocator, in the order of the call's stream.
    pub fn allocate(self, bytes: usize, alignment: usize) -> Option<usize> {
        self.ask(self.api.allocate, [bytes, alignment, 0]).map(|[_, _, address]| address)
    }

    pub fn free(self, address: usize, bytes: usize) {
        self.ask(self.api.free, [bytes, address]);
    }
}
