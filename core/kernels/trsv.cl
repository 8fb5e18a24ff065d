// x = inverse(L) x by substitution, for a lower triangle of any order and storage.
//
// A block owns a member and goes down it STEP rows at a time. Its THREADS threads sum what the
// solved rows above contribute, as in rows.h, and then the first STEP of them substitute, with a
// barrier for each row. Both sizes and ITEMS are tuned.

#define LANES (THREADS / STEP)
#define TILE(i, p) tile[(p) * (STEP + 1) + (i)]

KERNEL(THREADS)
void tessal_trsv(GRID, MATRIX(const scalar, l), MATRIX(scalar, x)) {
  SHARED number tile[STEP * (STEP + 1)];
  SHARED number sums[THREADS];
  SHARED number solved[STEP];

  const bool down = runs_down_columns(l), unit = l.flags & UNIT;
  const int row = down ? THREAD % STEP : THREAD / LANES,
            lane = down ? THREAD / STEP : THREAD % LANES;
  const int below = (int)least(l.below, STEP);
  GLOBAL const scalar *matrix = MEMBER(l, BLOCK);
  GLOBAL scalar *vector = MEMBER(x, BLOCK);

  for (i64 i0 = 0; i0 < l.rows; i0 += STEP) {
    const int rows = (int)least(l.rows - i0, STEP);
    number rest = THREAD < rows ? load(vector, x, i0 + THREAD, 0) : ZERO;
    UNROLL for (int t = 0; t < STEP / LANES; t++) {
      const int p = lane + t * LANES;
      TILE(row, p) = row < rows && p <= row ? expand(matrix, l, i0 + row, i0 + p) : ONE;
    }
    const i64 first = first_column(l, i0 + row), from = (down ? first_column(l, i0) : first) + lane;
    sums[lane * STEP + row] =
        add_row(ZERO, matrix, l, vector, x, i0 + row, from, LANES, first, row < rows ? i0 : 0);
    barrier_local();

    const int own = THREAD % STEP;
    UNROLL for (int p = 0; p < LANES; p++) rest = add(rest, negate(sums[p * STEP + own]));
    const real scale = scale_for_inverse(TILE(own, own));
    const number inverse = quotient(ONE, times(scale, TILE(own, own)));
    for (int p = 0; p < rows; p++) {
      if (THREAD == p)
        solved[p] = rest = widen(narrow(unit ? rest : mul(times(scale, rest), inverse)));
      barrier_local();
      if (THREAD > p && THREAD < rows && THREAD - p <= below)
        rest = mul_sub(TILE(own, p), solved[p], rest);
    }
    if (THREAD < rows) vector[at(x, i0 + THREAD, 0)] = narrow(rest);
    barrier_global();
  }
}
