//! AVX2 with FMA, and AVX-512F.

use std::arch::x86_64::*;

use super::vector;

vector! {
    __m256, f32, _mm256_set1_ps, _mm256_add_ps, _mm256_mul_ps, _mm256_div_ps,
    |x, factor, sum| _mm256_fmadd_ps(x, factor, sum), _mm256_permute_ps::<0b1011_0001>(x)
}

vector! {
    __m256d, f64, _mm256_set1_pd, _mm256_add_pd, _mm256_mul_pd, _mm256_div_pd,
    |x, factor, sum| _mm256_fmadd_pd(x, factor, sum), _mm256_permute_pd::<0b0101>(x)
}

vector! {
    __m512, f32, _mm512_set1_ps, _mm512_add_ps, _mm512_mul_ps, _mm512_div_ps,
    |x, factor, sum| _mm512_fmadd_ps(x, factor, sum), _mm512_permute_ps::<0b1011_0001>(x)
}

vector! {
    __m512d, f64, _mm512_set1_pd, _mm512_add_pd, _mm512_mul_pd, _mm512_div_pd,
    |x, factor, sum| _mm512_fmadd_pd(x, factor, sum), _mm512_permute_pd::<0b0101_0101>(x)
}
