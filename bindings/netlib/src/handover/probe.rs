//! Finding what kind of library a follower is, from its answers to tiny calls. Nothing is timed, so
//! the verdict never varies.

use std::ffi::c_int;
use std::mem::transmute;

use super::loader::Follower;

/// A size that is negative in 64 bits, and one in its low 32.
const ONE_OR_NEGATIVE: i64 = i64::MIN + 1;

/// Whether a follower's integers have 64 bits. Each probing call is legal in either width, on a
/// little-endian processor.
pub fn is_ilp64(follower: &Follower) -> bool {
    type Scal = unsafe extern "C" fn(&i64, &f64, &mut f64, &i64);
    type CblasScal = unsafe extern "C" fn(i64, f64, &mut f64, i64);
    type Getrf = unsafe extern "C" fn(&i64, &i64, &mut f64, &i64, &mut i64, &mut i64);
    // A library with wide integers leaves `x` alone, and clears all of `info`.
    let (mut x, mut info) = (1.0, -1);
    // SAFETY: those are the routines' signatures, and each reaches at most one element.
    unsafe {
        if let Some(dscal) = follower.sibling("dscal_") {
            transmute::<usize, Scal>(dscal)(&ONE_OR_NEGATIVE, &2.0, &mut x, &1);
            x == 1.0
        } else if let Some(dgetrf) = follower.sibling("dgetrf_") {
            transmute::<usize, Getrf>(dgetrf)(&0, &0, &mut x, &1, &mut 0, &mut info);
            info == 0
        } else if let Some(dscal) = follower.sibling("cblas_dscal") {
            transmute::<usize, CblasScal>(dscal)(ONE_OR_NEGATIVE, 2.0, &mut x, 1);
            x == 1.0
        } else {
            false
        }
    }
}

/// Whether a follower, whose integers have 32 bits, is the reference BLAS.
///
/// The reference adds each product to `C` in turn, and so loses products that are half an ulp of
/// `C`. A tuned library sums them in registers first. The tuned libraries that may start that sum
/// from `C` are known by their symbols.
pub fn is_reference(follower: &Follower) -> bool {
    const TUNED: [&str; 3] = ["openblas_get_config", "MKL_Get_Version", "ATL_buildinfo"];
    #[rustfmt::skip]
    type Gemm = unsafe extern "C" fn(
        &u8, &u8, &c_int, &c_int, &c_int, &f64, &[f64; 64], &c_int, &[f64; 64], &c_int, &f64,
        &mut [f64; 64], &c_int, usize, usize,
    );
    let is_tuned = TUNED.iter().any(|name| follower.sibling(name).is_some());
    let Some(dgemm) = follower.sibling("dgemm_").filter(|_| !is_tuned) else { return false };
    let (ones, mut c, alpha) = ([1.0; 64], [1.0; 64], f64::EPSILON / 2.0);
    // SAFETY: that is the routine's signature, and the matrices have order 8.
    unsafe {
        let dgemm = transmute::<usize, Gemm>(dgemm);
        dgemm(&b'N', &b'N', &8, &8, &8, &alpha, &ones, &8, &ones, &8, &1.0, &mut c, &8, 1, 1);
    }
    c == ones
}
