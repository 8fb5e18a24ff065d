// A warp's part of mainloop.h with an outer product of fused multiply-adds for each step. It serves
// f32 and c32, whose inputs tensor cores would round, and f64 and c64 where there are none for
// them.
//
// Lanes lie 8 down by 4 across, and own packs of 16 bytes, cyclically. They are interleaved so that
// near lanes read the same pack of both A and B, which halves the passes that a load takes.

#pragma once

#include "scalar.h"

constexpr int PACK = 16 / sizeof(number), PACKS_M = WARP_M / 8 / PACK, PACKS_N = WARP_N / 4 / PACK;

// A pack runs down A or along B, so an input that runs along k is transposed as it is copied.
constexpr bool READS_ALONG_K = false;

// Elements after each line of a slice, which spread a transposing copy over the banks.
FUNCTION constexpr int padding(bool) { return PACK; }

struct __align__(16) Pack {
  number items[PACK];
};

FUNCTION u32 lane_down() { return threadIdx.x / 2 % 8; }
FUNCTION u32 lane_across() { return threadIdx.x % 2 + threadIdx.x / 16 % 2 * 2; }

FUNCTION Pack read_pack(const scalar *from, int index, bool conjugated) {
  Pack pack = ((const Pack *)from)[index];
  UNROLL
  for (number &x : pack.items) x = conjugated ? conjugate(x) : x;
  return pack;
}

// The inputs of one step.
struct Fragments {
  Pack a[PACKS_M], b[PACKS_N];

  // The pointers are at the warp's first element of each slice.
  template <class A, class B> __device__ void read(const scalar *from_a, const scalar *from_b) {
    UNROLL
    for (int r = 0; r < PACKS_M; r++) a[r] = read_pack(from_a, 8 * r + lane_down(), A_CONJUGATED);
    UNROLL
    for (int s = 0; s < PACKS_N; s++) b[s] = read_pack(from_b, 4 * s + lane_across(), B_CONJUGATED);
  }
};

struct Sums {
  number sum[PACKS_N * PACK][PACKS_M * PACK];

  __device__ void add(const Fragments &x) {
    UNROLL
    for (int j = 0; j < PACKS_N * PACK; j++) {
      UNROLL
      for (int step = 0; step < PACKS_M * PACK; step++) {
        // Going down and up in turn, each product shares an input with the one before.
        const int i = j % 2 ? PACKS_M * PACK - 1 - step : step;
        sum[j][i] =
            mul_add(x.a[i / PACK].items[i % PACK], x.b[j / PACK].items[j % PACK], sum[j][i]);
      }
    }
  }

  // Writes the warp's part by columns, `pitch` apart. Single elements leave the compiler free to
  // place the sums in the register banks that suit the products.
  __device__ void write(number *to, int pitch) const {
    volatile real *first = (volatile real *)(to + PACK * (lane_down() + lane_across() * pitch));
    UNROLL
    for (int j = 0; j < PACKS_N * PACK; j++) {
      UNROLL
      for (int i = 0; i < PACKS_M * PACK; i++) {
        const int place = i / PACK * 8 * PACK + i % PACK + (j / PACK * 4 * PACK + j % PACK) * pitch;
        first[place * (1 + COMPLEX)] = re_of(sum[j][i]);
        if (COMPLEX) first[place * 2 + 1] = im_of(sum[j][i]);
      }
    }
  }
};
