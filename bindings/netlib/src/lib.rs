//! Tessal under Netlib's names: the Fortran-77 and CBLAS symbols, on host pointers.
//!
//! - `handover` passes a call to the BLAS or LAPACK that the program already had, unless Tessal would be faster.
//! - `abi` turns either interface's arguments into one form, and reports those that are illegal.
//! - `blas` and `lapack` have each routine once. It checks its arguments, describes its arrays as
//!   `host` operands, and gives `call` a closure over their views.
//! - `call` runs that closure where `devices` says, on operands that `staged` has put there.

#![cfg(unix)]

mod abi;
mod blas;
mod call;
mod devices;
mod handover;
mod host;
mod lapack;
mod op_counts;
mod staged;
#[cfg(test)]
mod tests;

use std::fmt::Arguments;
use std::io::Write;

/// Prints a line on standard error in one write. Unlike `eprintln`, it never panics.
fn print_line(message: Arguments) {
    let _ = std::io::stderr().write_all(format!("tessal: {message}\n").as_bytes());
}
