// All steps of QR with column pivoting, as `Geqp3` in src/op defines them, of a matrix that fits in
// a crew's tile.
//
// Columns stay where they were loaded, and move only as they are stored. Each is scaled by a power
// of two of its own, so that its squares can be summed afresh at each step.

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_geqp3_crew(GRID, CREW_ARGUMENTS, MATRIX(scalar, a), MATRIX(scalar, tau),
                       MATRIX(u32, pivots), const i64 first, const i64 fixed) {
  COLUMNS(number, vector, 1);
  SHARED number heads[LINES], taus[MEMBERS];
  SHARED word sizes[LINES];
  SHARED int candidates[LINES];
  TALLIES;

  OPEN(a);
  OPEN(tau);
  const int n = (int)a.cols, steps = (int)tau.rows;
  const real lift = BY_PRECISION(0x1p44f, 0x1p480);
  number own[COLS][ROWS];
  load_tile(own, OWN(a), own_a, 0, false);
  int position[COLS];
  real back[COLS];
  EACH(s, COLS) {
    u32 exponent = 0;
    EACH(r, ROWS) exponent = (u32)most(exponent, exponent_of(own[s][r]));
    exponent = line_max(tallies, exponent);
    EACH(r, ROWS) own[s][r] = times(lift, times(power_of(exponent, true), own[s][r]));
    position[s] = COL(s), back[s] = power_of(exponent, false);
  }

  EACH(from, ROWS) {
    for (int j = from * DOWN; j < (from + 1) * DOWN && j < steps; j++) {
      number w[COLS];
      EACH(s, COLS) {
        real sum = ROW(from) >= j ? square(own[s][from]) : 0;
        EACH(r, ROWS) if (r > from) sum += square(own[s][r]);
        w[s] = make(sum, 0);
      }
      line_sums(tallies, w, 0, COLS);
      word largest = 0;
      int pivot = WIDTH;
      EACH(s, COLS) {
        const word size = bits_of(sqrt(re_of(w[s])) / lift * back[s]);
        if (position[s] >= j && position[s] < (j < fixed ? j + 1 : n) &&
            (size > largest || (size == largest && position[s] < pivot)))
          largest = size, pivot = position[s];
      }
      if (TI == 0) sizes[LINE] = largest, candidates[LINE] = pivot;
      barrier_crew();
      int owner = 0;
      largest = 0, pivot = WIDTH;
      EACH(t, ACROSS) {
        const word size = sizes[SEAT * ACROSS + t];
        const int other = candidates[SEAT * ACROSS + t];
        if (size > largest || (size == largest && other < pivot))
          largest = size, pivot = other, owner = t;
      }
      EACH(s, COLS) position[s] = position[s] == pivot ? j : position[s] == j ? pivot : position[s];

      if (WITH_LINE(owner)) {
        number x[ROWS];
        EACH(r, ROWS) x[r] = ZERO;
        EACH(s, COLS) EACH(r, ROWS) if (r >= from && position[s] == j) x[r] = own[s][r];
        const number y = make_reflector(tallies, heads, x, j, from, from + 1, TJ == owner, vector);
        EACH(s, COLS) EACH(r, ROWS) if (r >= from && position[s] == j) own[s][r] = x[r];
        if (HAND == owner * DOWN) taus[SEAT] = y;
        if (HAND == owner * DOWN && !IS_IDLE) {
          OWN(tau)[at(own_tau, j, 0)] = y;
          MEMBER(pivots, PLACE)[at(pivots, j, 0)] = (u32)(first + pivot);
        }
      }
      barrier_crew();
      number v[ROWS];
      EACH(r, ROWS) if (r >= from) v[r] = vector[OWN_SPOT(r)];
      multiply_columns(tallies, own, v, from, 0, w);
      EACH(s, COLS) {
        const number weight = position[s] > j ? mul(conjugate(taus[SEAT]), w[s]) : ZERO;
        EACH(r, ROWS) if (r >= from) own[s][r] = mul_sub(v[r], weight, own[s][r]);
      }
    }
  }

  EACH(s, COLS) EACH(r, ROWS) {
    const number of_r = times(back[s], times(1 / lift, own[s][r]));
    if (ROW(r) < own_a.rows && COL(s) < own_a.cols)
      OWN(a)[at(own_a, ROW(r), position[s])] = ROW(r) <= position[s] ? of_r : own[s][r];
  }
}
