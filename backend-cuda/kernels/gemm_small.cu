// Gemm in f64 for batches of small matrices with any strides: C = alpha A B + beta C.
//
// Such a product is bound by memory, and has too little reuse to pay for shared memory. A warp owns
// a WARP_M x WARP_N tile of one member, and loads C and DEPTH steps of A and B at a time straight
// into the fragments of mma.h. A block has WARPS warps, which take neighbouring tiles and so share
// their inputs in L1. RESIDENT blocks fit on a multiprocessor. All five are tuned.

#include "matrix.h"
#include "mma.h"

constexpr int ROW_BLOCKS = WARP_M / 8, MMAS_M = (WARP_M + 15) / 16, MMAS_N = WARP_N / 8;

BOUNDED_KERNEL(32 * WARPS, RESIDENT)
void tessal_gemm_small(GRID, COEFFICIENT(alpha), MATRIX(const scalar, a), MATRIX(const scalar, b),
                       COEFFICIENT(beta), MATRIX(scalar, c), const i64 all_tiles) {
  const u32 down = ((u32)c.rows + WARP_M - 1) / WARP_M;
  const u32 across = ((u32)c.cols + WARP_N - 1) / WARP_N;
  const u32 tile = (u32)BLOCK * WARPS + threadIdx.x / 32, column = tile / down;
  if (tile >= all_tiles) return;
  const i64 member = column / across;
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const int i = tile % down * WARP_M + g, j0 = column % across * WARP_N;
  const double alpha = VALUE(alpha, member), beta = VALUE(beta, member);
  const int rows = (int)c.rows - i, cols = (int)c.cols - j0, k = alpha == 0 ? 0 : (int)a.cols;
  if (k == 0 && beta == 1) return;

  double *out = MEMBER(c, member) + at(c, i, j0 + 2 * t), old[MMAS_N][ROW_BLOCKS][2];
  const int lowest = c.flags & LOWER ? 0 : -(1 << 30), highest = c.flags & UPPER ? 0 : 1 << 30;
  const auto inside = [&](int s, int h, int e) {
    const int j = 8 * s + 2 * t + e, d = i + 8 * h - j0 - j;
    return 8 * h < rows && j < cols && d >= lowest && d <= highest;
  };
  UNROLL
  for (int s = 0; s < MMAS_N; s++) {
    UNROLL
    for (int h = 0; h < ROW_BLOCKS; h++) {
      UNROLL
      for (int e = 0; e < 2; e++)
        old[s][h][e] = beta != 0 && inside(s, h, e) ? out[at(c, 8 * h, 8 * s + e)] : 0;
    }
  }

  const double *left = MEMBER(a, member) + at(a, i, t),
               *right = MEMBER(b, member) + at(b, t, j0 + g);
  double sum[MMAS_N][MMAS_M][4] = {};
#pragma unroll 1
  for (int done = 0; done < k; done += DEPTH, left += at(a, 0, DEPTH), right += at(b, DEPTH, 0)) {
    double x[DEPTH / 4][MMAS_M][2] = {}, y[DEPTH / 4][MMAS_N][1] = {};
    UNROLL
    for (int q = 0; q < DEPTH / 4; q++) {
      const bool deep = 4 * q + t < k - done;
      UNROLL
      for (int h = 0; h < ROW_BLOCKS; h++)
        x[q][h / 2][h % 2] = deep && 8 * h < rows ? left[at(a, 8 * h, 4 * q)] : 0;
      UNROLL
      for (int s = 0; s < MMAS_N; s++)
        y[q][s][0] = deep && 8 * s + g < cols ? right[at(b, 4 * q, 8 * s)] : 0;
    }
    UNROLL
    for (int q = 0; q < DEPTH / 4; q++) {
      UNROLL
      for (int s = 0; s < MMAS_N; s++) {
        UNROLL
        for (int r = 0; r < MMAS_M; r++) mma<4>(sum[s][r], x[q][r], y[q][s]);
      }
    }
  }

  UNROLL
  for (int s = 0; s < MMAS_N; s++) {
    UNROLL
    for (int h = 0; h < ROW_BLOCKS; h++) {
      UNROLL
      for (int e = 0; e < 2; e++) {
        const double x =
            gemm_epilogue(alpha, sum[s][h / 2][h % 2 * 2 + e], k, beta, old[s][h][e], false);
        if (inside(s, h, e)) out[at(c, 8 * h, 8 * s + e)] = x;
      }
    }
  }
}
