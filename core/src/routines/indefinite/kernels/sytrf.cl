// Sytrf: one panel of L D L^H, as in LAPACK's lasyf and lahef, with the pivots of Bunch and Kaufman
// or with none. `left` gets L, and `right` gets L D. panel.h has the mapping. THREADS and ITEMS are
// tuned.
//
// A step brings its column, and often a second candidate for the pivot, up to date in `candidates`.
// The candidates are never interchanged, so every thread can read the pivot there while the rest of
// the matrix is being moved.

#include "panel.h"

// Bunch and Kaufman's threshold, (1 + sqrt(17)) / 8.
#if REAL_BYTES == 8
#define ALPHA 0.6403882032022076
#else
#define ALPHA 0.6403882f
#endif

KERNEL(THREADS)
void tessal_sytrf(GRID, PANEL_ARGUMENTS, MATRIX(u32, status), const i64 pivoting, const i64 origin,
                  const i64 reversed, BLOCK_GROUP_ARGUMENTS) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];

  JOIN_BLOCK_GROUP(group);
  GLOBAL scalar *x = MEMBER(a, group.member), *c = MEMBER(candidates, group.member);
  GLOBAL scalar *l = MEMBER(left, group.member), *r = MEMBER(right, group.member);
  GLOBAL u32 *steps = MEMBER(pivots, group.member);
  const i64 n = a.rows, end = first + width;
  // A 2 x 2 pivot at the end of the panel before has already taken this panel's first column.
  const int skipped = pivoting && first > 0 ? (int)steps[at(pivots, first - 1, 1)] : 0;

  // The panel may leave the first and the last of the width + 1 columns unused.
  EACH_INDEX_OF_THREAD(i, first, n) {
    l[i] = r[i] = ZERO;
    l[at(left, i, width)] = r[at(right, i, width)] = ZERO;
  }

  i64 k = first + skipped;
  while (k < end) {
    const int j = (int)(k - first);
    // The pivot has `order` rows, and `row` becomes the last of them.
    int order = 1, passes = 1;
    i64 row = k;
    real in_column = 0;
    for (int pass = 0; pass < passes; pass++) {
      real largest = -1;
      i64 largest_at = k;
      EACH_INDEX_OF_THREAD(i, k, n) {
        const number value = as_stored(a, i, row, UPDATED(i, row, skipped, j));
        c[at(candidates, i, pass)] = value;
        const bool better = i != row && beats(abs1(value), largest);
        largest_at = better ? i : largest_at;
        largest = better ? abs1(value) : largest;
      }
      group_largest(&group, values, positions, &largest, &largest_at);

      // The size of a finite complex number may have overflowed.
      largest = largest > LARGEST_REAL ? LARGEST_REAL : largest;
      const real diagonal = abs1(c[k]), other = abs1(c[at(candidates, row, pass)]);
      in_column = pass == 0 ? max_or_nan(largest, 0) : in_column;
      // The two columns share an element, but have rounded it differently.
      const real in_row = max_or_nan(largest, in_column);
      const bool stays = pass == 0
                             ? !pivoting || diagonal >= ALPHA * in_column || isnan(diagonal)
                             : diagonal > 0 && diagonal >= ALPHA * in_column * (in_column / in_row);
      row = stays ? k : pass == 0 ? largest_at : row;
      order = stays || pass == 0 || other >= ALPHA * in_row ? 1 : 2;
      passes = stays ? 1 : 2;
    }

    const i64 last = k + order - 1;
    GLOBAL const scalar *second = c + candidates.col_stride;
    GLOBAL const scalar *chosen = order == 1 && row != k ? second : c;
    const number pivot = chosen[order == 1 ? row : k];
    EACH_INDEX_OF_THREAD(i, k, n) {
      const i64 from = exchanged(i, last, row);
      const number w = chosen[from];
      if (row != last && i >= last) interchange(x, a, i, last, row);
      number of_l = multiplier(w, pivot);
      if (order == 2) {
        // A row of L solves D^T l^T = w^T.
        const number below = c[row], above = mirror(a, below), corner = second[row];
        const number next_w = second[from];
        const number next = solve_2x2_first(corner, above, below, pivot, next_w, w);
        of_l = solve_2x2_first(pivot, below, above, corner, w, next_w);
        r[at(right, i, j + 1)] = next_w;
        l[at(left, i, j + 1)] = i > last ? next : ZERO;
        if (i >= last) x[at(a, i, last)] = i > last ? next : next_w;
      }
      r[at(right, i, j)] = w;
      l[at(left, i, j)] = i > last ? of_l : ZERO;
      x[at(a, i, k)] = i > last ? of_l : w;
    }
    EACH_INDEX_OF_THREAD(step, skipped, row != last ? j : 0) {
      exchange(l, at(left, last, step), at(left, row, step), false);
      exchange(r, at(right, last, step), at(right, row, step), false);
    }
    if (group.block == 0 && THREAD == 0) {
      if (order == 1 && !(abs1(pivot) > 0))
        report_pivot(MEMBER(status, group.member), reversed ? n - 1 - k : origin + k);
      if (pivoting) {
        steps[at(pivots, k, 0)] = (u32)k;
        steps[at(pivots, k, 1)] = 1;
        steps[at(pivots, last, 0)] = (u32)row;
        steps[at(pivots, last, 1)] = 0;
      }
    }
    group_barrier(&group);
    k += order;
  }

  // If the last pivot took an extra column, the caller's update must leave that column as it is.
  EACH_INDEX_OF_THREAD(step, 0, k > end ? width + 1 : 0) r[at(right, end, step)] = ZERO;
}
