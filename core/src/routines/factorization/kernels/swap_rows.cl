// SwapRows: the row interchanges of LAPACK's laswp, THREADS steps at a time. A step exchanges its
// row with the partner that its pivot names.
//
// Done in turn, each step would wait for memory. Instead a thread takes the two rows of one step,
// and traces back through the other steps to find which rows end up there. Then all rows move at
// once. Two steps may name the same row, and then write the same value to it.
//
// A block owns `rounds` sets of ITEMS columns. THREADS and ITEMS are tuned.

#include "matrix.h"

// The step and the column that a thread's item s moves. Neighbouring threads go down a column if
// the matrix is stored BY_COLUMNS, and otherwise along a row.
#define STEP_OF(s) (BY_COLUMNS ? THREAD : ((s)*THREADS + THREAD) / ITEMS)
#define COL_OF(s) (j + (BY_COLUMNS ? (s) : ((s)*THREADS + THREAD) % ITEMS))

KERNEL(THREADS)
void tessal_swap_rows(GRID, MATRIX(scalar, a), MATRIX(const u32, pivots), const i64 first,
                      const i64 backward, const i64 rounds) {
  // For each step: its partner, and the rows that end up in its row and in its partner, or -1 for
  // none.
  SHARED int partners[THREADS], to_rows[THREADS], to_partners[THREADS];

  const i64 across = div_ceil(a.cols, rounds * ITEMS), member = BLOCK / across;
  const i64 first_j = BLOCK % across * rounds * ITEMS;
  const i64 end_j = min64(first_j + rounds * ITEMS, a.cols);
  const int steps = (int)pivots.rows, direction = backward ? -1 : 1;
  GLOBAL scalar *x = MEMBER(a, member);

  for (int done = 0; done < steps; done += THREADS) {
    const int count = (int)min64(THREADS, steps - done), start = backward ? steps - 1 - done : done;
    const int row = start + direction * THREAD;
    const int partner =
        THREAD < count ? (int)(MEMBER(pivots, member)[at(pivots, row, 0)] - first) : row;
    partners[THREAD] = partner;
    barrier_local();

    int to_row = row, to_partner = partner;
    for (int step = count - 1; step >= 0; step--) {
      const int p = start + direction * step, q = partners[step];
      to_row = to_row == p ? q : to_row == q ? p : to_row;
      to_partner = to_partner == p ? q : to_partner == q ? p : to_partner;
    }
    // A partner that is the row of another of these steps is moved by that step.
    const int partner_step = (partner - start) * direction;
    to_rows[THREAD] = THREAD < count && to_row != row ? to_row : -1;
    to_partners[THREAD] =
        THREAD < count && (partner_step < 0 || partner_step >= count) ? to_partner : -1;
    barrier_local();

    for (i64 j = first_j; j < end_j; j += ITEMS) {
      scalar for_row[ITEMS], for_partner[ITEMS];
      UNROLL
      for (int s = 0; s < ITEMS; s++) {
        if (COL_OF(s) >= end_j) continue;
        if (to_rows[STEP_OF(s)] >= 0) for_row[s] = x[at(a, to_rows[STEP_OF(s)], COL_OF(s))];
        if (to_partners[STEP_OF(s)] >= 0)
          for_partner[s] = x[at(a, to_partners[STEP_OF(s)], COL_OF(s))];
      }
      barrier_global();
      UNROLL
      for (int s = 0; s < ITEMS; s++) {
        if (COL_OF(s) >= end_j) continue;
        if (to_rows[STEP_OF(s)] >= 0)
          x[at(a, start + direction * STEP_OF(s), COL_OF(s))] = for_row[s];
        if (to_partners[STEP_OF(s)] >= 0)
          x[at(a, partners[STEP_OF(s)], COL_OF(s))] = for_partner[s];
      }
    }
    barrier_global();
  }
}
