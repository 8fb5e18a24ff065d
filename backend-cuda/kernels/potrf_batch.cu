// Potrf for a batch in f64: a block owns one member of any order, and factors it looking left by
// panels.
//
// The block's WARPS warps take a panel's square tiles in turn. A warp subtracts the products of the
// columns to the left on tensor cores, with DEPTH steps of fragments in flight from global memory,
// and then gives each lane a row. The diagonal tile is factored into shared memory, from which the
// other tiles solve. Nothing else is kept there, so that RESIDENT members share a multiprocessor.
// WARPS, DEPTH and RESIDENT are tuned.

#include "matrix.h"
#include "mixed.h"
#include "mma.h"

constexpr int SIDE = 32, STEP = 8, SLICES = SIDE / STEP;
// With this pitch, neither writing fragments nor reading rows has bank conflicts.
constexpr int PITCH = SIDE + 2;

// Gives each lane its row of the tile at (top, left), less the products of the columns to the left.
// Elements outside the triangle get arbitrary values, which reach no other elements. `slice` is the
// warp's shared memory for turning fragments into rows.
FUNCTION void load_updated_row(double (&x)[SIDE], const double *matrix, const Layout &a, int top,
                               int left, double *slice) {
  const int lane = THREAD % 32, g = lane / 4, t = lane % 4, n = (int)a.rows;
  double sums[SLICES][2][4];
  const double *of_a[4], *of_b[4];
  i64 stride = a.col_stride;
  OPAQUE(stride);
  UNROLL
  for (int r = 0; r < 4; r++) {
    const int i = min(top + 8 * r + g, n - 1), last = i - left - 2 * t;
    of_a[r] = matrix + i * a.row_stride;
    of_b[r] = matrix + min(left + 8 * r + g, n - 1) * a.row_stride;
    const double *from = of_a[r] + (left + 2 * t) * stride;
    UNROLL
    for (int s = 0; s < SLICES; s++, from += STEP * stride) {
      UNROLL
      for (int e = 0; e < 2; e++)
        sums[s][r / 2][r % 2 * 2 + e] = s * STEP + e <= last ? from[e * stride] : 0;
    }
  }

  i64 along = t * stride;
#pragma unroll 1
  for (int k = 0; k < left; k += DEPTH * STEP) {
    double down[DEPTH][2][4], across[DEPTH][SLICES][2];
    UNROLL
    for (int q = 0; q < 2 * DEPTH; q++, along += 4 * stride) {
      UNROLL
      for (int r = 0; r < 4; r++) {
        down[q / 2][r / 2][q % 2 * 2 + r % 2] = of_a[r][along];
        across[q / 2][r][q % 2] = -of_b[r][along];
      }
    }
    UNROLL
    for (int d = 0; d < DEPTH; d++) {
      UNROLL
      for (int e = 0; e < 2 * SLICES; e++)
        mma<STEP>(sums[e / 2][e % 2], down[d][e % 2], across[d][e / 2]);
    }
  }

  UNROLL
  for (int s = 0; s < SLICES; s++) {
    UNROLL
    for (int e = 0; e < 8; e++)
      slice[(2 * t + e % 2) * PITCH + e / 2 * 8 + g] = sums[s][e / 4][e % 4];
    __syncwarp();
    UNROLL
    for (int c = 0; c < STEP; c++) x[s * STEP + c] = slice[c * PITCH + lane];
    __syncwarp();
  }
}

// Subtracts the contribution of column j, in which the row is finished, from the row's later
// columns.
FUNCTION void eliminate(double (&x)[SIDE], const double *column, const int j) {
  UNROLL
  for (int u = j + 1; u < SIDE; u++) x[u] = fma(-x[j], column[u], x[u]);
}

// Factors the diagonal tile into `columns`, whose diagonal gets the inverses of that of L. Returns
// the first column that failed, or SIDE.
FUNCTION int factor(double (&x)[SIDE], double *columns, int width) {
  const int lane = THREAD % 32;
  int failed = SIDE;
  double next = x[0];
  UNROLL
  for (int j = 0; j < SIDE; j++) {
    if (j % STEP == 0 && j >= width) break;
    const double pivot = __shfl_sync(~0u, next, j), inverse = inverse_root(pivot);
    const double near = pivot * inverse;
    failed = !(pivot > 0) ? min(failed, j) : failed;
    x[j] *= inverse;
    // The next pivot does not wait for shared memory.
    next = fma(-x[j], x[j], x[(j + 1) % SIDE]);
    columns[j * SIDE + lane] = lane == j ? inverse : x[j];
    __syncwarp();
    eliminate(x, columns + j * SIDE, j);
    x[j] = lane == j ? fma(fma(-near, near, pivot), inverse / 2, near) : x[j];
  }
  return failed;
}

FUNCTION void store_row(const double (&x)[SIDE], double *matrix, const Layout &a, int top,
                        int left) {
  const int i = top + THREAD % 32, last = i < (int)a.rows ? i - left : -1;
  double *to = matrix + at(a, i, left);
  i64 stride = a.col_stride;
  OPAQUE(stride);
  UNROLL
  for (int j = 0; j < SIDE; j++, to += stride) {
    if (j <= last) *to = x[j];
  }
}

BOUNDED_KERNEL(32 * WARPS, RESIDENT)
void tessal_potrf_batch(GRID, MIXED_ARGUMENTS, MATRIX(scalar, a), MATRIX(u32, status),
                        const i64 first) {
  __shared__ double columns[SIDE * SIDE] ALIGNED(16), slices[WARPS][STEP * PITCH];

  const Layout member = LAYOUT_OF(a, BLOCK);
  double *const matrix = a_data + member.offset;
  const int n = (int)member.rows, warp = THREAD / 32;
  if (THREAD == 0) *MEMBER(status, BLOCK) = 0;
  __syncthreads();
  for (int left = 0; left < n; left += SIDE) {
    // The diagonal tile takes longest, so it moves from one warp's scheduler to the next.
    const int start = left + (u32)(warp + left / SIDE + (int)BLOCK) % WARPS * SIDE;
    for (int top = start; top == start || top < n; top += WARPS * SIDE) {
      double x[SIDE];
      if (top < n) load_updated_row(x, matrix, member, top, left, slices[warp]);
      if (top == left) {
        const int failed = factor(x, columns, n - left);
        if (THREAD % 32 == 0 && failed < min(SIDE, n - left))
          report_pivot(MEMBER(status, BLOCK), first + left + failed);
      }
      if (top == start) __syncthreads();
      if (top >= n) break;
      if (top > left) {
        UNROLL
        for (int j = 0; j < SIDE; j++) {
          x[j] *= columns[j * (SIDE + 1)];
          eliminate(x, columns + j * SIDE, j);
        }
      }
      store_row(x, matrix, member, top, left);
    }
    __syncthreads();
  }
}
