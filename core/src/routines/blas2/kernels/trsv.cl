// Trsv: x = inverse(L) x by substitution, for a lower triangle of any order and storage.
//
// A block owns a member and goes down it STEP rows at a time. Its THREADS threads sum what the
// solved rows above contribute, as in row_product.h, with each thread taking one slice of one row.
// Then the first STEP threads substitute, with a barrier for each row. THREADS, STEP and ITEMS are
// tuned.

#include "row_product.h"

#define ROW_THREADS (THREADS / STEP)
#define L_TILE(i, p) tile[(p) * (STEP + 1) + (i)]

KERNEL(THREADS)
void tessal_trsv(GRID, MATRIX(const scalar, l), MATRIX(scalar, x)) {
  SHARED number tile[STEP * (STEP + 1)];
  SHARED number sums[THREADS];
  SHARED number solved[STEP];

  const bool down = runs_down_columns(l), unit = l.flags & UNIT;
  const int row = down ? THREAD % STEP : THREAD / ROW_THREADS;
  const int slice = down ? THREAD / STEP : THREAD % ROW_THREADS;
  const int below = (int)min64(l.below, STEP);
  GLOBAL const scalar *matrix = MEMBER(l, BLOCK);
  GLOBAL scalar *vector = MEMBER(x, BLOCK);

  for (i64 i0 = 0; i0 < l.rows; i0 += STEP) {
    const int rows = (int)min64(l.rows - i0, STEP);
    number rest = THREAD < rows ? load(vector, x, i0 + THREAD, 0) : ZERO;
    UNROLL
    for (int t = 0; t < STEP / ROW_THREADS; t++) {
      const int p = slice + t * ROW_THREADS;
      L_TILE(row, p) = row < rows && p <= row ? load_structured(matrix, l, i0 + row, i0 + p) : ONE;
    }
    const i64 first = first_column(l, i0 + row);
    const i64 from = (down ? first_column(l, i0) : first) + slice;
    sums[slice * STEP + row] = add_row(ZERO, matrix, l, vector, x, i0 + row, from, ROW_THREADS,
                                       first, row < rows ? i0 : 0);
    barrier_local();

    const int i = THREAD % STEP;
    UNROLL
    for (int p = 0; p < ROW_THREADS; p++) rest = add(rest, negate(sums[p * STEP + i]));
    const real scale = scale_for_inverse(L_TILE(i, i));
    const number inverse = quotient(ONE, times(scale, L_TILE(i, i)));
    for (int p = 0; p < rows; p++) {
      if (THREAD == p)
        solved[p] = rest = widen(narrow(unit ? rest : mul(times(scale, rest), inverse)));
      barrier_local();
      if (THREAD > p && THREAD < rows && THREAD - p <= below)
        rest = mul_sub(L_TILE(i, p), solved[p], rest);
    }
    if (THREAD < rows) vector[at(x, i0 + THREAD, 0)] = narrow(rest);
    barrier_global();
  }
}
