// A warp's part of mainloop.h in f64, on tensor cores, in steps STEP_K deep.

#pragma once

#include "mma.h"
#include "scalar.h"

constexpr int MMAS_M = WARP_M / 16, MMAS_N = WARP_N / 8;

// Fragments are read an element at a time, so a slice may keep either axis contiguous.
constexpr bool READS_ALONG_K = true;

// Elements after each line of a slice, so that the loads of a fragment meet no bank twice.
FUNCTION constexpr int padding(bool) { return 4; }

// The inputs of one step.
struct Fragments {
  double a[MMAS_M][STEP_K / 2], b[MMAS_N][STEP_K / 4];

  // The pointers are at the warp's first element of each slice.
  template <class A, class B> __device__ void read(const scalar *from_a, const scalar *from_b) {
    const u32 g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    UNROLL
    for (int q = 0; q < STEP_K / 4; q++) {
      UNROLL
      for (int r = 0; r < 2 * MMAS_M; r++)
        a[r / 2][2 * q + r % 2] = (from_a + A::index(g, t))[A::index(8 * r, 4 * q)];
      UNROLL
      for (int s = 0; s < MMAS_N; s++) b[s][q] = (from_b + B::index(g, t))[B::index(8 * s, 4 * q)];
    }
  }
};

struct Sums : Accumulators<double, MMAS_M, MMAS_N> {
  __device__ void add(const Fragments &x) {
    UNROLL
    for (int s = 0; s < MMAS_N; s++) {
      UNROLL
      for (int r = 0; r < MMAS_M; r++) mma<STEP_K>(sum[s][r], x.a[r], x.b[s]);
    }
  }
};
