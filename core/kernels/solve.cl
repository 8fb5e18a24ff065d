// Solves with the factors of a matrix of order at most HEIGHT, as `Solve` in src/op defines it. A
// crew takes the right-hand sides a tile at a time, and substitutes a column of a factor in a step.
// DEPTH divides DOWN.

#define WITH_LOWER 1
#define WITH_UPPER 2
#define SWAPS_BEFORE 4
#define SWAPS_AFTER 8
#define FROM_IDENTITY 16

// Substitutes DEPTH columns of a triangle, which are in local memory and start at `done`.
FUNCTION void substitute(number own[COLS][ROWS], LOCAL const number *columns, LOCAL number *rows,
                         int done, const bool upper) {
  EACH(p, ROWS) {
    for (int turn = 0; turn < (p == done / DOWN ? DEPTH : 0); turn++) {
      const int k = upper ? DEPTH - 1 - turn : turn, j = done + k;
      LOCAL const number *l = columns + k * PITCH;
      LOCAL number *row = ROW_OF(rows, turn);
      if (ROW(p) == j) {
        const real scale = scale_for_inverse(l[OWN_SPOT(p)]);
        const number inverse = inverse_of(times(scale, l[OWN_SPOT(p)]));
        EACH(s, COLS) row[s] = own[s][p] = mul(times(scale, own[s][p]), inverse);
      }
      barrier_line();
      EACH(r, ROWS) {
        if ((upper ? r > p : r < p) || (r == p && (upper ? ROW(r) >= j : ROW(r) <= j))) continue;
        const number element = l[OWN_SPOT(r)];
        EACH(s, COLS) own[s][r] = mul_sub(element, row[s], own[s][r]);
      }
    }
  }
}

// Solves with a triangle of order `own_n`, which is at most n.
FUNCTION void solve_with(number own[COLS][ROWS], GLOBAL const scalar *data, const Layout a, int n,
                         int own_n, LOCAL number *columns, LOCAL number *rows, const bool upper) {
  const int last = (n - 1) / DEPTH * DEPTH, unit = (a.flags & UNIT) != 0;
  for (int passed = 0; passed < n; passed += DEPTH) {
    const int done = upper ? last - passed : passed;
    barrier_crew();
    EACH_STAGED(k) {
      number x[ROWS];
      const int j = done + k, to = j >= own_n ? 0 : upper ? j + 1 - unit : own_n;
      load_column(x, data, a, 0, j, upper ? 0 : j + unit, to, 0);
      EACH(r, ROWS) {
        const bool is_one = ROW(r) == j && (unit || j >= own_n);
        columns[k * PITCH + OWN_SPOT(r)] = is_one ? ONE : value_of(a, x[r]);
      }
    }
    barrier_crew();
    substitute(own, columns, rows, done, upper);
  }
}

// Goes through the thread's elements of row i of B.
#define EACH_IN_ROW(statement)                                                                     \
  GLOBAL scalar *next = OWN(b) + at(own_b, i, left + TJ);                                          \
  i64 step = ACROSS * own_b.col_stride;                                                            \
  OPAQUE(step);                                                                                    \
  EACH(s, COLS) {                                                                                  \
    const bool is_inside = s * ACROSS < (i < own_n ? (int)own_b.cols - left - TJ : 0);             \
    statement;                                                                                     \
    next += step;                                                                                  \
  }

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_solve(GRID, CREW_ARGUMENTS, MATRIX(const scalar, lower), MATRIX(const scalar, upper),
                  MATRIX(const u32, pivots), MATRIX(scalar, b), const i64 steps,
                  COEFFICIENT(alpha)) {
  COLUMNS(number, columns, DEPTH);
  COLUMNS(int, exchanged, 1);
  TWO_ROWS(rows);

  OPEN(lower);
  OPEN(upper);
  OPEN(b);
  const int n = (int)least(BOUND(lower, rows), BOUND(lower, cols));
  const int own_n = (int)least(own_lower.rows, own_lower.cols);
  // The rows of B that the interchanges bring to the thread's own.
  int origin[ROWS];
  EACH(r, ROWS) origin[r] = ROW(r);
  const int swaps = steps & (SWAPS_BEFORE | SWAPS_AFTER) ? own_n : 0;
  for (int j = HAND; j < swaps; j += CREW)
    exchanged[SPOT(j)] = (int)MEMBER(pivots, PLACE)[at(pivots, j, 0)];
  barrier_crew();
  for (int j = swaps - 1; j >= 0; j--) {
    const int other = exchanged[SPOT(j)];
    EACH(r, ROWS) origin[r] = origin[r] == j ? other : origin[r] == other ? j : origin[r];
  }

  for (int left = 0; left < BOUND(b, cols); left += WIDTH) {
    number own[COLS][ROWS];
    EACH(r, ROWS) {
      const int i = steps & SWAPS_BEFORE ? origin[r] : ROW(r);
      EACH_IN_ROW(own[s][r] = make(i == left + COL(s), 0);
                  if (is_inside && !(steps & FROM_IDENTITY)) own[s][r] =
                      scaled(VALUE(alpha, 0), *next))
    }
    if (steps & WITH_LOWER) solve_with(own, OWN(lower), own_lower, n, own_n, columns, rows, false);
    if (steps & WITH_UPPER) solve_with(own, OWN(upper), own_upper, n, own_n, columns, rows, true);
    barrier_crew();
    EACH(r, ROWS) {
      const int i = steps & SWAPS_AFTER ? origin[r] : ROW(r);
      const int last = b.flags & HERMITIAN ? i - left : WIDTH;
      EACH_IN_ROW(if (is_inside && COL(s) <= last) *next =
                      make(re_of(own[s][r]), COL(s) == last ? 0 : im_of(own[s][r])))
    }
  }
}
