// Products on tensor cores with mma.sync. Those in f64 need sm_80.

#pragma once

#include "dialect.h"

// D += A B in f64 for a warp, where A is 16 x K and B is K x 8. With g = lane / 4 and t = lane % 4:
//
//   a[2 q + h] = A(g + 8 h, t + 4 q)    b[q] = B(t + 4 q, g)    d[2 h + e] = D(g + 8 h, 2 t + e)
//
// Hopper has these shapes as instructions, and runs the 8 x 8 x 4 of Ampere at half its rate.
template <int K>
FUNCTION void mma(double (&d)[4], const double (&a)[K / 2], const double (&b)[K / 4]) {
#if __CUDA_ARCH__ >= 900
  if constexpr (K == 4)
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
        : "d"(a[0]), "d"(a[1]), "d"(b[0]));
  else
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
  UNROLL
  for (int q = 0; q < K / 4; q++) {
    UNROLL
    for (int h = 0; h < 2; h++) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(d[2 * h]), "+d"(d[2 * h + 1])
          : "d"(a[2 * q + h]), "d"(b[q]));
    }
  }
#endif
}

// A warp's M x N accumulator fragments of 16 x 8 elements each.
template <class T, int M, int N> struct Accumulators {
  T sum[N][M][4];

  // Writes the fragments to a matrix whose columns are `pitch` apart.
  __device__ void write(T *to, int pitch) const {
    to += threadIdx.x % 32 / 4 + threadIdx.x % 4 * 2 * pitch;
    UNROLL
    for (int s = 0; s < N; s++) {
      UNROLL
      for (int r = 0; r < M; r++) {
        UNROLL
        for (int slot = 0; slot < 4; slot++)
          to[16 * r + slot / 2 * 8 + (8 * s + slot % 2) * pitch] = sum[s][r][slot];
      }
    }
  }
};
