// Multiplies a matrix of at most HEIGHT rows by stored reflectors, as `Ormqr` in src/op defines it,
// a tile at a time. The last tile goes first, so that Q may take the place of its reflectors.
// PERMUTED says whether there are `rows`.

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_ormqr(GRID, CREW_ARGUMENTS, MATRIX(const scalar, v), MATRIX(const scalar, tau),
                  MATRIX(scalar, c), MATRIX(const u32, rows), const i64 shift, const i64 adjoint,
                  const i64 forming) {
  COLUMNS(number, columns, DEPTH);
  SHARED number taus[DEPTH * MEMBERS];
  SHARED u64 shrunk[LINES];
  TALLIES;

  OPEN(v);
  OPEN(tau);
  OPEN(c);
  for (int left = (BOUND(c, cols) - 1) / WIDTH * WIDTH; left >= 0; left -= WIDTH) {
    number own[COLS][ROWS];
    if (forming)
      EACH(s, COLS) EACH(r, ROWS) own[s][r] = make(ROW(r) == left + COL(s), 0);
    else
      load_tile(own, OWN(c), own_c, left, false);
    // Eigenvectors, which are all that is permuted, need no scaling.
    if (!PERMUTED) shrink_columns(tallies, shrunk, own, OWN(c), own_c, left);
    // Later reflectors leave these columns of the identity as they are.
    const i64 last = forming ? left + WIDTH : HEIGHT;
    apply_stored(tallies, columns, taus, own, OWN(v), own_v, OWN(tau), own_tau,
                 (int)least(BOUND(tau, rows), least(last, BOUND(c, rows) - shift)),
                 (int)own_tau.rows, (int)shift, adjoint);
#if PERMUTED
    EACH(r, ROWS) {
      if (ROW(r) >= own_c.rows) continue;
      GLOBAL scalar *to = OWN(c) + at(own_c, MEMBER(rows, PLACE)[at(rows, ROW(r), 0)], left + TJ);
      EACH(s, COLS) if (left + COL(s) < own_c.cols) to[at(own_c, 0, s * ACROSS)] = own[s][r];
    }
#else
    store_tile(own, OWN(c), own_c, left, false);
    restore_columns(shrunk, OWN(c), own_c, left, HEIGHT);
#endif
  }
}
