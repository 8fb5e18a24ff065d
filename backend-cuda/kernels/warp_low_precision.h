// A warp's part of mainloop.h on tensor cores, in f16 or bf16, or in f32 rounded to TF32.
//
// A step is 32 bytes deep. Counted in 32-bit words of two halves or one float, the fragments of all
// three are those of the 16 x 8 x 8 product in mma.h. Turing has only f16, and takes a step as
// two products of half the depth.

#pragma once

#include "mma.h"
#include "scalar.h"

constexpr int MMAS_M = WARP_M / 16, MMAS_N = WARP_N / 8, PER_WORD = 4 / sizeof(scalar);

constexpr bool READS_ALONG_K = true;

// Elements after each line of a slice, so that the loads of a fragment meet no bank twice.
FUNCTION constexpr int padding(bool along_k) { return along_k ? 4 * PER_WORD : 8; }

#if defined(PRECISION_F16)
#define PRODUCT "m16n8k16.row.col.f32.f16.f16.f32"
#elif defined(PRECISION_BF16)
#define PRODUCT "m16n8k16.row.col.f32.bf16.bf16.f32"
#else
#define PRODUCT "m16n8k8.row.col.f32.tf32.tf32.f32"
#endif

// Reads one step of 16 rows of A or columns of B. With g and t as in mma.h, word t + 4 q of row or
// column g + 8 h goes to words[2 q + h] for A, and to words[2 h + q] for B. The words that one
// product takes are then in neighbouring registers, where the instruction needs them.
template <class S, bool IS_B> FUNCTION void read_lines(u32 (&words)[4], const scalar *from) {
  const auto h_of = [](u32 word) { return IS_B ? word / 2 : word % 2; };
  const auto q_of = [](u32 word) { return IS_B ? word % 2 : word / 2; };
  const u32 lane = threadIdx.x % 32, h = h_of(lane / 8), q = q_of(lane / 8);
  if constexpr (S::BY_K) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(shared_address(from + S::index(8 * h + lane % 8, 4 * PER_WORD * q)))
                 : "memory");
  } else if constexpr (PER_WORD == 2) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(shared_address(from + S::index(8 * h, 8 * q + lane % 8)))
                 : "memory");
  } else {
    const u32 *first = (const u32 *)from + S::index(lane / 4, lane % 4);
    UNROLL
    for (int w = 0; w < 4; w++) words[w] = first[S::index(8 * h_of(w), 4 * q_of(w))];
  }
  if constexpr (PER_WORD == 1) {
    UNROLL
    for (u32 &word : words)
      asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(__uint_as_float(word)));
  }
}

// The inputs of one step.
struct Fragments {
  u32 a[MMAS_M][4], b[MMAS_N / 2][4];

  // The pointers are at the warp's first element of each slice.
  template <class A, class B> __device__ void read(const scalar *from_a, const scalar *from_b) {
    UNROLL
    for (int r = 0; r < MMAS_M; r++) read_lines<A, false>(a[r], from_a + A::index(16 * r, 0));
    UNROLL
    for (int s = 0; s < MMAS_N / 2; s++) read_lines<B, true>(b[s], from_b + B::index(16 * s, 0));
  }
};

struct Sums : Accumulators<float, MMAS_M, MMAS_N> {
#if __CUDA_ARCH__ < 800
  __device__ void add(const Fragments &x) {
    UNROLL
    for (int q = 0; q < 2; q++) {
      UNROLL
      for (int s = 0; s < MMAS_N; s++) {
        UNROLL
        for (int r = 0; r < MMAS_M; r++) {
          float(&d)[4] = sum[s][r];
          asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
              "{%0,%1,%2,%3};"
              : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
              : "r"(x.a[r][2 * q]), "r"(x.a[r][2 * q + 1]), "r"(x.b[s / 2][s % 2 * 2 + q]));
        }
      }
    }
  }
#else
  __device__ void add(const Fragments &x) {
    UNROLL
    for (int s = 0; s < MMAS_N; s++) {
      UNROLL
      for (int r = 0; r < MMAS_M; r++) {
        float(&d)[4] = sum[s][r];
        asm("mma.sync.aligned." PRODUCT " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
            : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
            : "r"(x.a[r][0]), "r"(x.a[r][1]), "r"(x.a[r][2]), "r"(x.a[r][3]),
              "r"(x.b[s / 2][s % 2 * 2]), "r"(x.b[s / 2][s % 2 * 2 + 1]));
      }
    }
  }
#endif
};
