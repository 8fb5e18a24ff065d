// A wave's 16 x 16 product on the matrix cores (MFMA) of CDNA 2 and later: D += X Y^T, over 4 PACK
// columns of X and Y.
//
// Lane 16 g + l supplies pack g of row l of X, and the same of Y, where a pack is PACK elements. It
// holds four elements of column l of D, in the rows that `row_of_sum` gives.

#pragma once

#include "scalar.h"

typedef real Reals __attribute__((vector_size(4 * REAL_BYTES)));

#if defined(PRECISION_F16) || defined(PRECISION_BF16)
#define PACK 4
#else
#define PACK 1
#endif

struct ALIGNED(PACK * sizeof(scalar)) Fragment {
  scalar element[PACK];
};

// The row of D that holds a lane's sum number `index`. The f64 instruction deals the rows out
// cyclically, and the others in runs of four.
FUNCTION int row_of_sum(int g, int index) {
  return REAL_BYTES == 8 ? 4 * index + g : 4 * g + index;
}

#if defined(PRECISION_F16)
typedef _Float16 Packed __attribute__((vector_size(8)));
#define MFMA(x, y, d) __builtin_amdgcn_mfma_f32_16x16x16f16(x, y, d, 0, 0, 0)
#elif defined(PRECISION_BF16)
typedef short Packed __attribute__((vector_size(8)));
#define MFMA(x, y, d) __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(x, y, d, 0, 0, 0)
#elif REAL_BYTES == 4
typedef float Packed;
#define MFMA(x, y, d) __builtin_amdgcn_mfma_f32_16x16x4f32(x, y, d, 0, 0, 0)
#else
typedef double Packed;
#define MFMA(x, y, d) __builtin_amdgcn_mfma_f64_16x16x4f64(x, y, d, 0, 0, 0)
#endif

// A lane's part of D. Only a complex product uses `im`.
struct Sums {
  Reals re, im;
};

// D += X Y^T. All 64 lanes of the wave must call.
FUNCTION void multiply(Sums &d, const Fragment &x, const Fragment &y) {
#if COMPLEX
  const number u = x.element[0], v = y.element[0];
  d.re = MFMA(u.re, v.re, d.re);
  d.im = MFMA(u.re, v.im, d.im);
  d.re = MFMA(-u.im, v.im, d.re);
  d.im = MFMA(u.im, v.re, d.im);
#else
  d.re = MFMA(__builtin_bit_cast(Packed, x), __builtin_bit_cast(Packed, y), d.re);
#endif
}
