// A panel of L D L^H, with the pivots of Bunch and Kaufman or with none. `left` is L and `right` is
// L D. sytrf.h gives the layout. THREADS and ITEMS are tuned.
//
// A step updates its own column, and often a second one, into `candidates`. Those are never
// interchanged, so every thread can read the pivot there while the rest is being moved.

// (1 + sqrt(17)) / 8
#if REAL_BYTES == 8
#define ALPHA 0.6403882032022076
#else
#define ALPHA 0.6403882f
#endif

KERNEL(THREADS)
void tessal_sytrf(GRID, PANEL_ARGUMENTS, MATRIX(u32, status), const i64 pivoting, const i64 origin,
                  const i64 reversed, TEAM_ARGUMENTS) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];

  JOIN_TEAM(team);
  GLOBAL scalar *x = MEMBER(a, team.member), *c = MEMBER(candidates, team.member);
  GLOBAL scalar *l = MEMBER(left, team.member), *r = MEMBER(right, team.member);
  GLOBAL u32 *steps = MEMBER(pivots, team.member);
  const i64 n = a.rows, end = first + width;
  const int skipped = pivoting && first > 0 ? (int)steps[at(pivots, first - 1, 1)] : 0;

  // The two columns that the panel may leave unused.
  FOR_OWN(i, first, n) {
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
      FOR_OWN(i, k, n) {
        const number value = held(a, i, row, UPDATED(i, row, skipped, j));
        c[at(candidates, i, pass)] = value;
        const bool better = i != row && beats(abs1(value), largest);
        largest_at = better ? i : largest_at;
        largest = better ? abs1(value) : largest;
      }
      team_largest(&team, values, positions, &largest, &largest_at);

      // The size of a finite complex number may have overflowed.
      largest = largest > LARGEST_REAL ? LARGEST_REAL : largest;
      const real own = abs1(c[k]), other = abs1(c[at(candidates, row, pass)]);
      in_column = pass == 0 ? max_or_nan(largest, 0) : in_column;
      // The two columns share an element, but have rounded it differently.
      const real in_row = max_or_nan(largest, in_column);
      const bool stays = pass == 0 ? !pivoting || own >= ALPHA * in_column || isnan(own)
                                   : own > 0 && own >= ALPHA * in_column * (in_column / in_row);
      row = stays ? k : pass == 0 ? largest_at : row;
      order = stays || pass == 0 || other >= ALPHA * in_row ? 1 : 2;
      passes = stays ? 1 : 2;
    }

    const i64 last = k + order - 1;
    GLOBAL const scalar *second = c + candidates.col_stride;
    GLOBAL const scalar *chosen = order == 1 && row != k ? second : c;
    const number pivot = chosen[order == 1 ? row : k];
    FOR_OWN(i, k, n) {
      const i64 from = exchanged(i, last, row);
      const number w = chosen[from];
      if (row != last && i >= last) interchange(x, a, i, last, row);
      number own = multiplier(w, pivot);
      if (order == 2) {
        // A row of L solves D^T l^T = w^T.
        const number below = c[row], above = mirror(a, below), corner = second[row];
        const number next_w = second[from];
        const number next = first_of_pair(corner, above, below, pivot, next_w, w);
        own = first_of_pair(pivot, below, above, corner, w, next_w);
        r[at(right, i, j + 1)] = next_w;
        l[at(left, i, j + 1)] = i > last ? next : ZERO;
        if (i >= last) x[at(a, i, last)] = i > last ? next : next_w;
      }
      r[at(right, i, j)] = w;
      l[at(left, i, j)] = i > last ? own : ZERO;
      x[at(a, i, k)] = i > last ? own : w;
    }
    FOR_OWN(step, skipped, row != last ? j : 0) {
      exchange(l, at(left, last, step), at(left, row, step), false);
      exchange(r, at(right, last, step), at(right, row, step), false);
    }
    if (team.rank == 0 && THREAD == 0) {
      if (order == 1 && !(abs1(pivot) > 0))
        report(MEMBER(status, team.member), reversed ? n - 1 - k : origin + k);
      if (pivoting) {
        steps[at(pivots, k, 0)] = (u32)k;
        steps[at(pivots, k, 1)] = 1;
        steps[at(pivots, last, 0)] = (u32)row;
        steps[at(pivots, last, 1)] = 0;
      }
    }
    team_meet(&team);
    k += order;
  }

  // The caller's update must leave an extra column as it is.
  FOR_OWN(step, 0, k > end ? width + 1 : 0) r[at(right, end, step)] = ZERO;
}
