//! NEON.

use std::arch::aarch64::*;

use super::vector;

vector! {
    float32x4_t, f32, vdupq_n_f32, vaddq_f32, vmulq_f32, vdivq_f32,
    |x, factor, sum| vfmaq_f32(sum, x, factor), vrev64q_f32(x)
}

vector! {
    float64x2_t, f64, vdupq_n_f64, vaddq_f64, vmulq_f64, vdivq_f64,
    |x, factor, sum| vfmaq_f64(sum, x, factor), vextq_f64::<1>(x, x)
}
