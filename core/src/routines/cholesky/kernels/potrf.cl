// Potrf for a lower triangle of order at most HEIGHT. A subgroup of subgroup.h owns a member and
// holds it in registers.
//
// A triangle that is wider than the tile is factored in PANELS, looking left: each panel first
// takes the updates of all columns before it. A step publishes one column in local memory. Two such
// columns are used in turn, so that a step needs only one barrier of the subgroup. With FUSED the
// kernel is the whole routine, and so also resets the status.

#include "subgroup.h"

// Subtracts l l^H from the first `rows` of the thread's rows, in the tile's columns after column s
// ACROSS + t.
FUNCTION void subtract(number tile[COLS][ROWS], LOCAL const number *l, const int rows, const int s,
                       int t) {
  number x[ROWS];
  EACH(r, rows)
    if ((r + 1) * DOWN > s * ACROSS) x[r] = l[ITEM_SLOT(r)];
  EACH(u, COLS) {
    if (u < s || u * ACROSS >= rows * DOWN || (u == s && TJ <= t)) continue;
    const number y = conjugate(l[ROW_SLOT(HEIGHT % ACROSS ? min64(COL(u), HEIGHT - 1) : COL(u))]);
    EACH(r, rows)
      if ((r + 1) * DOWN > u * ACROSS) tile[u][r] = mul_sub(x[r], y, tile[u][r]);
  }
}

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_potrf(GRID, SUBGROUP_ARGUMENTS, MATRIX(scalar, a), MATRIX(u32, status),
                  const i64 first) {
  LOCAL_COLUMNS(number, columns, PANELS ? DEPTH : 2);
  SHARED real pivots[THREAD_COLUMNS];
  SHARED u32 failures[THREAD_COLUMNS];

  OPEN_MEMBER(a);
  const int n = LOOP_BOUND(a, cols);
  int failed = n;
  for (int left = 0; left < (PANELS ? n : 1); left += WIDTH) {
    number tile[COLS][ROWS];
    load_tile(tile, DATA_OF(a), member_a, left, true);
#if PANELS
    for (int done = 0; done < left; done += DEPTH) {
      barrier_subgroup();
      EACH_STAGED_COLUMN(k) {
        number x[ROWS];
        load_column(x, DATA_OF(a), member_a, left, done + k, 0,
                    done + k < left ? member_a.rows - left : 0, 0);
        EACH(r, ROWS) columns[k * PITCH + ITEM_SLOT(r)] = x[r];
      }
      barrier_subgroup();
      // Only one quarter's loop runs. Each is a copy of the code that skips the rows below that
      // quarter.
      const int quarter = (ROWS + 3) / 4, needed = (n - left - 1) / (quarter * DOWN);
      EACH(part, (ROWS + quarter - 1) / quarter) {
        for (int k = 0; k < (part == needed ? DEPTH : 0); k++)
          subtract(tile, columns + k * PITCH, (int)min64((part + 1) * quarter, ROWS), 0, -1);
      }
    }
    barrier_subgroup();
#endif

    EACH(s, COLS) {
      const int from = s * ACROSS / DOWN, below = ((s + 1) * ACROSS + DOWN - 1) / DOWN;
      for (int t = 0; t < ACROSS && left + s * ACROSS + t < n; t++) {
        const int j = s * ACROSS + t;
        LOCAL number *l = columns + (j & 1) * PITCH;
        if (RUNS_WITH_COLUMN(t)) {
          EACH(r, ROWS)
            if (r >= from && r < below && ROW(r) == j) pivots[THREAD_COLUMN] = re_of(tile[s][r]);
          barrier_column();
          if (TJ == t) {
            const real pivot = pivots[THREAD_COLUMN], inverse = INVERSE_ROOT(pivot);
            const real near = pivot * inverse;
            // One step of Newton's method turns the approximate root into an accurate one.
            const real root = fma(fma(-near, near, pivot), inverse / 2, near);
            failed = !(pivot > 0) && left + j < failed ? left + j : failed;
            EACH(r, ROWS) {
              if (r < from) continue;
              tile[s][r] = times(inverse, tile[s][r]);
              if (r < below && ROW(r) == j) tile[s][r] = make(root, 0);
              l[ITEM_SLOT(r)] = tile[s][r];
            }
          }
        }
        barrier_subgroup();
        subtract(tile, l, ROWS, s, t);
      }
    }
    store_tile(tile, DATA_OF(a), member_a, left, true);
  }

  failed = subgroup_min(failures, failed);
  if (LANE == 0 && !IS_IDLE) {
    if (FUSED) *MEMBER(status, MEMBER_INDEX) = 0;
    if (failed < member_a.cols) report_pivot(MEMBER(status, MEMBER_INDEX), first + failed);
  }
}
