// Cholesky of a lower triangle of order at most HEIGHT, by a crew.
//
// A triangle that is wider than the tile is taken in PANELS, each of which first takes the updates
// of all columns to its left. A step publishes one column in local memory; with two such columns in
// turn, the crew waits once.

// Takes l l^H from the first `rows` of the thread's rows, in the columns after that of line t in s.
FUNCTION void subtract(number own[COLS][ROWS], LOCAL const number *l, const int rows, const int s,
                       int t) {
  number x[ROWS];
  EACH(r, rows) if ((r + 1) * DOWN > s * ACROSS) x[r] = l[OWN_SPOT(r)];
  EACH(u, COLS) {
    if (u < s || u * ACROSS >= rows * DOWN || (u == s && TJ <= t)) continue;
    const number y = conjugate(l[SPOT(HEIGHT % ACROSS ? least(COL(u), HEIGHT - 1) : COL(u))]);
    EACH(r, rows) if ((r + 1) * DOWN > u * ACROSS) own[u][r] = mul_sub(x[r], y, own[u][r]);
  }
}

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_potrf(GRID, CREW_ARGUMENTS, MATRIX(scalar, a), MATRIX(u32, status), const i64 first) {
  COLUMNS(number, columns, PANELS ? DEPTH : 2);
  SHARED real pivots[LINES];
  SHARED u32 failures[LINES];

  OPEN(a);
  const int n = BOUND(a, cols);
  int failed = n;
  for (int left = 0; left < (PANELS ? n : 1); left += WIDTH) {
    number own[COLS][ROWS];
    load_tile(own, OWN(a), own_a, left, true);
#if PANELS
    for (int done = 0; done < left; done += DEPTH) {
      barrier_crew();
      EACH_STAGED(k) {
        number x[ROWS];
        load_column(x, OWN(a), own_a, left, done + k, 0, done + k < left ? own_a.rows - left : 0,
                    0);
        EACH(r, ROWS) columns[k * PITCH + OWN_SPOT(r)] = x[r];
      }
      barrier_crew();
      const int quarter = (ROWS + 3) / 4, needed = (n - left - 1) / (quarter * DOWN);
      EACH(part, (ROWS + quarter - 1) / quarter) {
        for (int k = 0; k < (part == needed ? DEPTH : 0); k++)
          subtract(own, columns + k * PITCH, (int)least((part + 1) * quarter, ROWS), 0, -1);
      }
    }
    barrier_crew();
#endif

    EACH(s, COLS) {
      const int from = s * ACROSS / DOWN, below = ((s + 1) * ACROSS + DOWN - 1) / DOWN;
      for (int t = 0; t < ACROSS && left + s * ACROSS + t < n; t++) {
        const int j = s * ACROSS + t;
        LOCAL number *l = columns + (j & 1) * PITCH;
        if (WITH_LINE(t)) {
          EACH(r, ROWS) if (r >= from && r < below && ROW(r) == j) pivots[LINE] = re_of(own[s][r]);
          barrier_line();
          if (TJ == t) {
            const real pivot = pivots[LINE], inverse = INVERSE_ROOT(pivot), near = pivot * inverse;
            const real root = fma(fma(-near, near, pivot), inverse / 2, near);
            failed = !(pivot > 0) && left + j < failed ? left + j : failed;
            EACH(r, ROWS) {
              if (r < from) continue;
              own[s][r] = times(inverse, own[s][r]);
              if (r < below && ROW(r) == j) own[s][r] = make(root, 0);
              l[OWN_SPOT(r)] = own[s][r];
            }
          }
        }
        barrier_crew();
        subtract(own, l, ROWS, s, t);
      }
    }
    store_tile(own, OWN(a), own_a, left, true);
  }

  failed = first_of_crew(failures, failed);
  if (HAND == 0 && !IS_IDLE) {
    if (FUSED) *MEMBER(status, PLACE) = 0;
    if (failed < own_a.cols) report(MEMBER(status, PLACE), first + failed);
  }
}
