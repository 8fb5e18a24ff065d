//! Tessal's routines on device memory, for C, C++ and Fortran. `include/tessal.h` is made from these sources.
//!
//! Each function is unsafe in the way that the header's first lines say: its pointers and handles must be valid.

#![allow(non_camel_case_types, clippy::missing_safety_doc, clippy::too_many_arguments)]
#![allow(
    unsafe_op_in_unsafe_fn,
    clippy::undocumented_unsafe_blocks,
    reason = "every unsafe operation rests on the caller's pointers being valid"
)]

/// Runs a routine's body and returns its `tessal_status`. In the body, `$queue` is the checked
/// queue and `T` is the element type of the matrix `$lead`. That must be one of the four fields, or
/// with `any` one of all six types.
macro_rules! routine {
    ($queue:ident, $lead:ident, |$T:ident| $body:expr) => {
        routine!(@ $queue, $lead, |precision| tessal::with_field!(precision, $T => $body, _ => {
            Err(tessal::Error::invalid(stringify!($lead), format!("this routine has no {precision}")))
        }))
    };
    ($queue:ident, $lead:ident, any, |$T:ident| $body:expr) => {
        routine!(@ $queue, $lead, |precision| tessal::with_scalar!(precision, $T => $body))
    };
    (@ $queue:ident, $lead:ident, |$precision:ident| $body:expr) => {
        $crate::status::guarded(&mut || {
            let $queue = &$crate::checks::given("queue", $queue)?.0;
            let $precision = $lead.precision(stringify!($lead))?;
            $body
        })
    };
}

/// Shadows descriptors with the checked arguments that they describe, whose elements have type
/// `$T`.
macro_rules! import_args {
    ($queue:ident, $T:ty: $($name:ident),+) => {
        $(
            #[allow(unused_mut)]
            let mut $name = $name.import::<$T>(stringify!($name), $queue)?;
        )+
    };
}

mod argument;
mod band;
pub mod blas;
mod checks;
mod cholesky;
mod function;
mod info;
pub mod lapack;
pub mod matrix;
mod memory;
mod pivots;
mod queue;
mod schur;
pub mod solver;
mod sparse;
pub mod sparse_analysis;
mod sparse_factors;
mod sparse_solver;
mod status;
