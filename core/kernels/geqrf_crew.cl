// Householder QR of a matrix of at most HEIGHT rows, by a crew.
//
// A matrix that is wider than the tile is taken in PANELS, each of which first takes the reflectors
// of all columns to its left.

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_geqrf_crew(GRID, CREW_ARGUMENTS, MATRIX(scalar, a), MATRIX(scalar, tau)) {
  COLUMNS(number, columns, PANELS ? DEPTH : 2);
  SHARED number heads[LINES], taus[DEPTH * MEMBERS];
  SHARED u64 shrunk[LINES];
  TALLIES;

  OPEN(a);
  OPEN(tau);
  const int n = BOUND(a, cols), steps = (int)least(n, BOUND(a, rows));
  const int own_steps = (int)least(own_a.rows, own_a.cols);
  for (int left = 0; left < (PANELS ? n : 1); left += WIDTH) {
    number own[COLS][ROWS];
    load_tile(own, OWN(a), own_a, left, false);
    shrink_columns(tallies, shrunk, own, OWN(a), own_a, left);
    if (PANELS)
      apply_stored(tallies, columns, taus, own, OWN(a), own_a, OWN(tau), own_tau,
                   (int)least(left, steps), (int)least(left, own_steps), 0, true);
    EACH(s, COLS) {
      const int from = s * ACROSS / DOWN, below = PANELS ? ROWS : ((s + 1) * ACROSS - 1) / DOWN + 1;
      for (int t = 0; t < ACROSS && left + s * ACROSS + t < steps; t++) {
        const int j = left + s * ACROSS + t;
        LOCAL number *v = columns + (j & 1) * PITCH, *factor = taus + (j & 1) * MEMBERS + SEAT;
        if (WITH_LINE(t)) {
          const number x = make_reflector(tallies, heads, own[s], j, from, below, TJ == t, v);
          if (HAND == t * DOWN) *factor = x;
          if (HAND == t * DOWN && j < own_steps) OWN(tau)[at(own_tau, j, 0)] = x;
        }
        barrier_crew();
        apply_reflector(tallies, own, v, conjugate(*factor), from, s, t);
      }
    }
    store_tile(own, OWN(a), own_a, left, false);
    restore_columns(shrunk, OWN(a), own_a, left, 0);
  }
}
