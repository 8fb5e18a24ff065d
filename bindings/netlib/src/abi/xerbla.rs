//! `xerbla` and its kin, the handlers of illegal arguments.
//!
//! They are looked up by name, so that a handler that the program defines comes before the one
//! here. A direct call could be bound within this library.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::slice;
use std::sync::atomic::{AtomicI32, Ordering};

type FortranHandler = unsafe extern "C-unwind" fn(*const u8, *const c_int, usize);
type CHandler = unsafe extern "C-unwind" fn(c_int, *const c_char, *const c_char, ...);

/// The longest name that the reference passes on.
const LONGEST_NAME: usize = 32;

/// The length to which the reference pads a routine's name with spaces.
const FORTRAN_NAME: usize = 6;

/// The reference CBLAS's `RowMajorStrg`. While it is set, handlers modelled on the reference's
/// exchange some positions, to undo its treatment of a row-major call as a transposed one.
/// Positions here need no such repair.
#[unsafe(export_name = "RowMajorStrg")]
static ROW_MAJOR_STORAGE: AtomicI32 = AtomicI32::new(0);

/// The reference CBLAS's `CBLAS_CallFromC`, which handlers modelled on the reference's link
/// against. It stays zero.
#[unsafe(export_name = "CBLAS_CallFromC")]
static CALL_FROM_C: AtomicI32 = AtomicI32::new(0);

/// The first definition of a symbol in the process, or else `fallback`.
fn first_definition(name: &CStr, fallback: *const c_void) -> *const c_void {
    // SAFETY: the name ends with a zero.
    let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    if found.is_null() { fallback } else { found }
}

/// Calls the process's first `xerbla_`.
fn call_fortran_handler(name: &[u8], position: c_int) {
    let handler = first_definition(c"xerbla_", xerbla_ as _);
    // SAFETY: that is the signature of `xerbla_`, whose last argument is the length of the name.
    unsafe {
        let handler = std::mem::transmute::<*const c_void, FortranHandler>(handler);
        handler(name.as_ptr(), &position, name.len());
    }
}

/// Calls `xerbla_` with the name in capitals, padded to six. A zero follows, for handlers in C.
pub fn report_to_fortran(name: &str, position: c_int) {
    let mut padded = [0; LONGEST_NAME];
    padded[..FORTRAN_NAME].fill(b' ');
    padded[..name.len()].copy_from_slice(name.as_bytes());
    padded.make_ascii_uppercase();
    call_fortran_handler(&padded[..name.len().max(FORTRAN_NAME)], position);
}

/// Calls the process's first `cblas_xerbla`, with `RowMajorStrg` cleared.
pub fn report_to_c(name: &str, position: c_int) {
    let mut symbol = [0u8; LONGEST_NAME];
    symbol.iter_mut().zip("cblas_".bytes().chain(name.bytes())).for_each(|(to, byte)| *to = byte);
    let flag = first_definition(c"RowMajorStrg", (&raw const ROW_MAJOR_STORAGE).cast());
    let handler = first_definition(c"cblas_xerbla", cblas_xerbla as _);
    // SAFETY: those are the types of the two symbols, and both strings end with a zero.
    unsafe {
        (*flag.cast::<AtomicI32>()).store(0, Ordering::Relaxed);
        let handler = std::mem::transmute::<*const c_void, CHandler>(handler);
        handler(position, symbol.as_ptr().cast(), c"".as_ptr());
    }
}

fn print_illegal_argument(name: impl Iterator<Item = u8>, position: c_int) {
    let name = String::from_iter(name.take_while(u8::is_ascii_graphic).map(char::from));
    crate::print_line(format_args!("argument {position} of {name} has an illegal value"));
}

/// The default handler for Fortran. It prints the fault and returns, where the reference's would
/// stop the program.
///
/// # Safety
/// `position` is valid, and `name` has `len` characters or ends with a zero before that.
#[unsafe(no_mangle)]
unsafe extern "C" fn xerbla_(name: *const u8, position: *const c_int, len: usize) {
    // SAFETY: the caller vouches for both, and reading stops at a zero.
    unsafe { print_illegal_argument((0..len.min(LONGEST_NAME)).map(|at| *name.add(at)), *position) }
}

/// The default handler for CBLAS. It prints the fault and returns, and ignores the format and the
/// values that follow it.
///
/// # Safety
/// `name` ends with a zero.
#[unsafe(no_mangle)]
unsafe extern "C" fn cblas_xerbla(position: c_int, name: *const c_char, _format: *const c_char) {
    // SAFETY: the caller vouches for the name.
    print_illegal_argument(unsafe { CStr::from_ptr(name) }.to_bytes().iter().copied(), position);
}

/// `xerbla_`, for languages that cannot pass a Fortran string.
///
/// # Safety
/// The pointers are valid, and `name` has `len` characters.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn xerbla_array_(
    name: *const u8,
    len: *const c_int,
    position: *const c_int,
) {
    // SAFETY: the caller vouches for all three.
    let (name, position) =
        unsafe { (slice::from_raw_parts(name, (*len).max(0) as usize), *position) };
    let mut padded = [b' '; LONGEST_NAME];
    padded.iter_mut().zip(name).for_each(|(to, &byte)| *to = byte);
    call_fortran_handler(&padded, position);
}
