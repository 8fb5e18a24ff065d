// A warp's part of mainloop.h in c64, on tensor cores, in steps STEP_K deep.
//
// The real and imaginary parts count as separate rows of A and columns of B. So fragments are used
// just as they are loaded, and a real product of mma.h gives a lane all four products of the parts
// of one element. They are combined only when the sums are written.

#pragma once

#include "mma.h"
#include "scalar.h"

constexpr int MMAS_M = WARP_M / 8, MMAS_N = WARP_N / 4;

// Fragments are read an element at a time, so a slice may keep either axis contiguous.
constexpr bool READS_ALONG_K = true;

// Elements after each line of a slice, so that the loads of a fragment meet no bank twice.
FUNCTION constexpr int padding(bool along_k) { return along_k ? 4 : 2; }

// The inputs of one step.
struct Fragments {
  double a[MMAS_M][STEP_K / 2], b[MMAS_N][STEP_K / 4];

  // The pointers are at the warp's first element of each slice.
  template <class A, class B> __device__ void read(const scalar *from_a, const scalar *from_b) {
    const u32 g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    const double *part_of_b = (const double *)(from_b + B::index(g / 2, t)) + g % 2;
    UNROLL
    for (int q = 0; q < STEP_K / 4; q++) {
      UNROLL
      for (int r = 0; r < MMAS_M; r++) {
        const number z = (from_a + A::index(g, t))[A::index(8 * r, 4 * q)];
        a[r][2 * q] = z.re, a[r][2 * q + 1] = z.im;
      }
      UNROLL
      for (int s = 0; s < MMAS_N; s++) b[s][q] = part_of_b[2 * B::index(4 * s, 4 * q)];
    }
  }
};

struct Sums {
  double sum[MMAS_N][MMAS_M][4];

  __device__ void add(const Fragments &x) {
    UNROLL
    for (int s = 0; s < MMAS_N; s++) {
      UNROLL
      for (int r = 0; r < MMAS_M; r++) mma<STEP_K>(sum[s][r], x.a[r], x.b[s]);
    }
  }

  // Writes the warp's part by columns, `pitch` apart.
  __device__ void write(number *to, int pitch) const {
    constexpr double a = A_CONJUGATED ? -1 : 1, b = B_CONJUGATED ? -1 : 1;
    to += threadIdx.x % 32 / 4 + threadIdx.x % 4 * pitch;
    UNROLL
    for (int s = 0; s < MMAS_N; s++) {
      UNROLL
      for (int r = 0; r < MMAS_M; r++) {
        const double(&d)[4] = sum[s][r];
        to[8 * r + 4 * s * pitch] = make(d[0] - a * b * d[3], b * d[1] + a * d[2]);
      }
    }
  }
};
