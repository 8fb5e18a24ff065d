//! Tessal's routines on device memory, for C, C++ and Fortran. `include/tessal.h` is made from these sources.
//!
//! Each function is unsafe in the way that the header's first lines say: its pointers and handles must be valid.

#![allow(
    missing_docs,
    non_camel_case_types,
    clippy::missing_safety_doc,
    clippy::too_many_arguments
)]
#![allow(
    unsafe_op_in_unsafe_fn,
    clippy::undocumented_unsafe_blocks,
    reason = "all rests on that one condition"
)]

/// Runs a routine's body with `T` for the type of a matrix, which must be a field or else may be any scalar.
macro_rules! routine {
    ($queue:ident, $lead:ident, |$T:ident| $body:expr) => {
        routine!(@ $queue, $lead, |precision| tessal::with_field!(precision, $T => $body, _ => {
            Err(tessal::Error::invalid(stringify!($lead), format!("this routine has no {precision}")))
        }))
    };
    ($queue:ident, $lead:ident, any |$T:ident| $body:expr) => {
        routine!(@ $queue, $lead, |precision| tessal::with_scalar!(precision, $T => $body))
    };
    (@ $queue:ident, $lead:ident, |$precision:ident| $body:expr) => {
        $crate::status::guarded(&mut || {
            let $queue = &$crate::status::given("queue", $queue)?.0;
            let $precision = $lead.precision(stringify!($lead))?;
            $body
        })
    };
}

/// Turns descriptors into arguments of the same names, with elements of a type.
macro_rules! hold {
    ($queue:ident, $T:ty: $($name:ident),+) => {
        $(
            #[allow(unused_mut)]
            let mut $name = $name.hold::<$T>(stringify!($name), $queue)?;
        )+
    };
}

pub mod blas;
mod held;
mod integers;
pub mod lapack;
pub mod matrix;
mod memory;
mod queue;
pub mod solver;
mod sparse;
mod status;
