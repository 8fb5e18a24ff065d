//! The reference's `lsame`, which compares option letters, and which other libraries call.

use std::ffi::c_char;

/// Whether two characters are one letter, in either case. The result fills a register, and so suits a logical of any size.
///
/// # Safety
/// Each points to a character.
#[unsafe(no_mangle)]
unsafe extern "C" fn lsame_(first: *const c_char, second: *const c_char) -> isize {
    // SAFETY: the caller vouches for both.
    let (first, second) = unsafe { (*first.cast::<u8>(), *second.cast::<u8>()) };
    // The reference calls this a hundred times in a tiny eigenproblem, so the usual cases take no branch.
    if first ^ second == b'a' ^ b'A' { is_letter(first) } else { (first == second).into() }
}

#[cold]
#[inline(never)]
fn is_letter(character: u8) -> isize {
    character.is_ascii_alphabetic().into()
}
