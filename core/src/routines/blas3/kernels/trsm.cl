// Trsm: B = inverse(L) B by substitution, for a lower triangle of any order.
//
// A block owns COLS columns of B and goes down them STEP rows at a time. First GROUPS threads for
// each column subtract what the solved rows above contribute. Then one thread for each column
// substitutes in registers. Tiles pass through local memory, so that global accesses follow the
// strides. COLS, STEP and GROUPS are tuned.

#include "matrix.h"

#define THREADS (COLS * GROUPS)
#define ITEMS (STEP / GROUPS)
#define L_TILE(i, p) l_tile[(p) * (STEP + 1) + (i)]
#define X_TILE(i, j) x_tile[(i) * (COLS + 1) + (j)]

// A thread's share of a tile of L.
#define L_ITEMS ((STEP * STEP + THREADS - 1) / THREADS)

// The row and the column of a thread's item t of a tile with STEP rows and `cols` columns.
FUNCTION int row_of(int t, int cols, bool down) {
  const u32 item = THREAD + t * THREADS;
  return down ? item % STEP : item / cols;
}
FUNCTION int col_of(int t, int cols, bool down) {
  const u32 item = THREAD + t * THREADS;
  return down ? item / STEP : item % cols;
}

KERNEL(THREADS)
void tessal_trsm(GRID, MATRIX(const scalar, l), MATRIX(scalar, b)) {
  SHARED number l_tile[STEP * (STEP + 1)];
  SHARED number x_tile[STEP * (COLS + 1)];
  SHARED number inverses[STEP];
  SHARED real scales[STEP];

  const i64 across = div_ceil(b.cols, COLS), member = BLOCK / across, j0 = BLOCK % across * COLS;
  const int col = THREAD % COLS, first_row = THREAD / COLS * ITEMS;
  const bool down = runs_down_columns(l), b_down = runs_down_columns(b);
  const int cols = (int)min64(b.cols - j0, COLS);
  GLOBAL const scalar *triangle = MEMBER(l, member);
  GLOBAL scalar *x = MEMBER(b, member);

  for (i64 i0 = 0; i0 < b.rows; i0 += STEP) {
    const int rows = (int)min64(b.rows - i0, STEP);
    number sum[ITEMS];
    UNROLL
    for (int r = 0; r < ITEMS; r++) sum[r] = ZERO;
    // The last round leaves the diagonal tile and the right-hand sides in local memory.
    for (i64 p0 = 0; p0 <= i0; p0 += STEP) {
      barrier_global();
      // All loads come before any store, so that they are in flight together.
      number of_l[L_ITEMS], of_b[ITEMS];
      const int edge = p0 < i0 ? STEP : !(l.flags & UNIT), height = p0 < i0 ? STEP : rows;
      UNROLL
      for (int t = 0; t < L_ITEMS; t++) {
        const int i = row_of(t, STEP, down), p = col_of(t, STEP, down);
        of_l[t] = i < rows && p < STEP && p - i < edge ? load(triangle, l, i0 + i, p0 + p)
                                                       : make(i == p && p0 == i0, 0);
      }
      UNROLL
      for (int t = 0; t < ITEMS; t++) {
        const int i = row_of(t, COLS, b_down), j = col_of(t, COLS, b_down);
        of_b[t] = i < height && j < cols ? x[at(b, p0 + i, j0 + j)] : ZERO;
      }
      UNROLL
      for (int t = 0; t < L_ITEMS; t++) {
        if (THREAD + t * THREADS < STEP * STEP)
          L_TILE(row_of(t, STEP, down), col_of(t, STEP, down)) = of_l[t];
      }
      UNROLL
      for (int t = 0; t < ITEMS; t++)
        X_TILE(row_of(t, COLS, b_down), col_of(t, COLS, b_down)) = of_b[t];
      barrier_local();
      for (int p = 0; p < (p0 < i0 ? STEP : 0); p++) {
        const number solved = X_TILE(p, col);
        UNROLL
        for (int r = 0; r < ITEMS; r++) sum[r] = mul_add(L_TILE(first_row + r, p), solved, sum[r]);
      }
    }
    UNROLL
    for (int r = 0; r < ITEMS; r++) {
      const number rhs = X_TILE(first_row + r, col);
      X_TILE(first_row + r, col) = add(rhs, negate(sum[r]));
    }
    for (int p = THREAD; p < STEP; p += THREADS) {
      scales[p] = scale_for_inverse(L_TILE(p, p));
      inverses[p] = quotient(ONE, times(scales[p], L_TILE(p, p)));
    }
    barrier_local();

    if (THREAD < COLS) {
      // The rows shift up by one with each step, so the loop needs no unrolling to stay in
      // registers.
      number rest[STEP];
      UNROLL
      for (int i = 0; i < STEP; i++) rest[i] = X_TILE(i, col);
      for (int p = 0; p < STEP; p++) {
        const number solved =
            (l.flags & UNIT) ? rest[0] : mul(times(scales[p], rest[0]), inverses[p]);
        X_TILE(p, col) = solved;
        UNROLL
        for (int i = 1; i < STEP; i++) {
          if (p + i < STEP) rest[i - 1] = mul_sub(L_TILE(p + i, p), solved, rest[i]);
        }
      }
    }
    barrier_local();
    UNROLL
    for (int t = 0; t < ITEMS; t++) {
      const int i = row_of(t, COLS, b_down), j = col_of(t, COLS, b_down);
      if (i < rows && j < cols) x[at(b, i0 + i, j0 + j)] = X_TILE(i, j);
    }
  }
}
