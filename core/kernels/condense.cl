// Reduces a matrix that fits in a crew's tile to two diagonals, as `SmallReduction` in src/op defines it.
// SINGULAR says whether they are those of a bidiagonal matrix.

// Scales the tile so that its largest part is about one, and gives the exponent that this had.
FUNCTION u32 normalize(LOCAL number *tallies, LOCAL u32 *room, number own[COLS][ROWS]) {
  u32 exponent = 0;
  EACH(s, COLS) EACH(r, ROWS) exponent = (u32)most(exponent, exponent_of(own[s][r]));
  exponent = crew_max(room, line_max(tallies, exponent));
  EACH(s, COLS) EACH(r, ROWS) own[s][r] = times(power_of(exponent, true), own[s][r]);
  return exponent;
}

#if SINGULAR
// A = A (I - tau u u^H), for the rows under row j and the columns after that of line t in s.
// `parts` has a column for each line, and `sums` is one more.
FUNCTION void apply_on_right(number own[COLS][ROWS], LOCAL const number *vector, number tau,
                             LOCAL number *parts, LOCAL number *sums, int j, const int from,
                             const int s) {
  number u[COLS], y[ROWS];
  EACH(q, COLS) {
    u[q] = ZERO;
    if (q >= s && COL(q) > j && COL(q) < HEIGHT) u[q] = vector[SPOT(COL(q))];
  }
  EACH(r, ROWS) {
    y[r] = ZERO;
    EACH(q, COLS) if (r >= from && q >= s) y[r] = mul_add(own[q][r], u[q], y[r]);
    if (r >= from) parts[TJ * (PITCH + DOWN) + OWN_SPOT(r)] = y[r];
  }
  barrier_crew();
  for (int i = from * DOWN + HAND; i < HEIGHT; i += CREW) {
    number halves[2] = {ZERO, ZERO};
    EACH(t, ACROSS) halves[t % 2] = add(halves[t % 2], parts[t * (PITCH + DOWN) + SPOT(i)]);
    sums[SPOT(i)] = mul(i > j ? tau : ZERO, add(halves[0], halves[1]));
  }
  barrier_crew();
  EACH(r, ROWS) {
    if (r < from) continue;
    y[r] = sums[OWN_SPOT(r)];
    EACH(q, COLS) {
      if (q >= s) own[q][r] = mul_sub(y[r], conjugate(u[q]), own[q][r]);
    }
  }
}
#else
// Sorts the rows of a normalized matrix of order n as src/op/grading.rs does, but by their
// exponents, and says whether it is graded. `scales` and `order` are columns, and the second gets
// the row for each place.
FUNCTION bool find_order(LOCAL number *tallies, number tile[COLS][ROWS], int n,
                         LOCAL number *scales, LOCAL number *order) {
  EACH(s, COLS) {
    u32 largest = 0, diagonal = 0;
    EACH(r, ROWS) {
      const u32 exponent = exponent_of(tile[s][r]);
      largest = exponent > largest ? exponent : largest;
      diagonal = ROW(r) == COL(s) ? exponent : diagonal;
    }
    const int beside = 2 * (int)line_max(tallies, largest) - BIAS;
    if (TI == COL(s) % DOWN && COL(s) < n)
      scales[SPOT(COL(s))] = make(beside > (int)diagonal ? beside : (int)diagonal, 0);
  }
  barrier_crew();
  bool is_graded = false;
  for (int i = 0; i < n; i++) is_graded |= re_of(scales[SPOT(i)]) < BIAS - 6;
  for (int row = HAND; row < (is_graded ? n : 0); row += CREW) {
    const real scale = re_of(scales[SPOT(row)]);
    int before = 0;
    for (int i = 0; i < n; i++) {
      const real other = re_of(scales[SPOT(i)]);
      before += other > scale || (other == scale && i < row);
    }
    order[SPOT(before)] = make(row, 0);
  }
  barrier_crew();
  return is_graded;
}

// Loads a multiple of the matrix, with its rows and columns in an order.
FUNCTION void load_in_order(number tile[COLS][ROWS], GLOBAL const scalar *data, const Layout a,
                            LOCAL const number *order, real factor) {
  EACH(s, COLS) EACH(r, ROWS) {
    if (ROW(r) >= a.rows || COL(s) >= a.rows) continue;
    const int i = (int)re_of(order[SPOT(ROW(r))]), j = (int)re_of(order[SPOT(COL(s))]);
    const number x = times(factor, load(data, a, i > j ? i : j, i > j ? j : i));
    tile[s][r] = make(re_of(x), i == j ? 0 : i > j ? im_of(x) : -im_of(x));
  }
}

// A = H^H A H, for the columns after that of line t in s. `products` is a column.
FUNCTION void apply_on_both(LOCAL number *tallies, number own[COLS][ROWS],
                            LOCAL const number *vector, number tau, LOCAL number *products, int j,
                            const int from, const int s) {
  number v[ROWS], w[COLS], p[ROWS], sum = ZERO;
  EACH(r, ROWS) if (r >= from) v[r] = vector[OWN_SPOT(r)];
  // p = tau A v
  multiply_columns(tallies, own, v, from, s, w);
  EACH(q, COLS) {
    if (q < s) continue;
    w[q] = mul(COL(q) > j ? tau : ZERO, conjugate(w[q]));
    if (TI == q % DOWN && COL(q) < HEIGHT) products[SPOT(COL(q))] = w[q];
  }
  barrier_crew();
  EACH(r, ROWS) {
    if (r < from) continue;
    p[r] = ZERO;
    if (ROW(r) > j && ROW(r) < WIDTH) p[r] = products[OWN_SPOT(r)];
    sum = mul_add(conjugate(p[r]), v[r], sum);
  }
  // A -= v (p - tau (p^H v) v)^H + p v^H
  const real weight = re_of(mul(tau, line_sum(tallies, sum)));
  EACH(q, COLS) {
    if (q < s || COL(q) <= j || COL(q) >= HEIGHT) continue;
    const number of_v = conjugate(vector[SPOT(COL(q))]);
    const number of_p = add(conjugate(w[q]), times(-weight, of_v));
    EACH(r, ROWS) {
      if (r >= from) own[q][r] = mul_sub(v[r], of_p, mul_sub(p[r], of_v, own[q][r]));
    }
  }
}
#endif

BOUNDED_KERNEL(THREADS, RESIDENT)
void tessal_condense(GRID, CREW_ARGUMENTS, MATRIX(const scalar, a), MATRIX(scalar, v),
                     MATRIX(scalar, tau), MATRIX(real, diagonals), MATRIX(real, scale),
                     MATRIX(u32, order)) {
  COLUMNS(number, columns, SINGULAR ? 4 : 3);
  SHARED number heads[LINES], taus[2 * MEMBERS];
  SHARED u32 exponents[LINES];
  TALLIES;

  OPEN(a);
  OPEN(v);
  OPEN(tau);
  OPEN(diagonals);
  number own[COLS][ROWS];
#if SINGULAR
  SHARED number parts[ACROSS * (PITCH + DOWN)];
  load_tile(own, OWN(a), own_a, 0, false);
  EACH(s, COLS) EACH(r, ROWS) own[s][r] = value_of(a, own[s][r]);
#else
  Layout mirror = own_a;
  mirror.row_stride = own_a.col_stride, mirror.col_stride = own_a.row_stride;
  load_tile(own, OWN(a), own_a, 0, true);
  EACH(s, COLS) {
    number above[ROWS];
    load_column(above, OWN(a), mirror, 0, COL(s), 0, COL(s) < own_a.cols ? COL(s) : 0, 0);
    EACH(r, ROWS) {
      const number x = value_of(a, ROW(r) < COL(s) ? conjugate(above[r]) : own[s][r]);
      own[s][r] = make(re_of(x), ROW(r) == COL(s) ? 0 : im_of(x));
    }
  }
#endif
  const u32 exponent = normalize(tallies, exponents, own);
  if (HAND == 0 && !IS_IDLE)
    *MEMBER(scale, PLACE) = exponent > 2 * BIAS ? FLOAT_FROM_BITS(~0u) : power_of(exponent, false);

  const int n = (int)a.cols;
#if !SINGULAR
  // Only the second step writes the second column, and a barrier comes before that.
  LOCAL number *sorted = columns + PITCH;
  const bool is_graded = find_order(tallies, own, (int)own_a.rows, columns, sorted);
  if (is_graded) load_in_order(own, OWN(a), own_a, sorted, power_of(exponent, true));
  for (int i = HAND; i < own_a.rows; i += CREW)
    MEMBER(order, PLACE)[at(order, i, 0)] = is_graded ? (u32)re_of(sorted[SPOT(i)]) : i;
#endif
  EACH(s, COLS) {
    const int from = s * ACROSS / DOWN, below = (s + 1) * ACROSS / DOWN + 1;
    for (int t = 0; t < ACROSS && s * ACROSS + t < n - !SINGULAR; t++) {
      const int j = s * ACROSS + t, turn = SINGULAR ? 0 : (j & 1);
      LOCAL number *vector = columns + turn * PITCH, *factor = taus + turn * MEMBERS + SEAT;
      if (WITH_LINE(t)) {
        const number x =
            make_reflector(tallies, heads, own[s], j + !SINGULAR, from, below, TJ == t, vector);
        if (HAND == t * DOWN) *factor = x;
        if (HAND == t * DOWN && !IS_IDLE) OWN(tau)[at(own_tau, j, 0)] = x;
      }
      barrier_crew();
#if SINGULAR
      apply_reflector(tallies, own, vector, conjugate(*factor), from, s, t);
      if (j + 1 == n) break;
      // Row j becomes a column of the first line, and comes back as its reflector.
      LOCAL number *row = columns + PITCH;
      vector = columns + 2 * PITCH, factor += MEMBERS;
      EACH(r, ROWS) {
        if (r >= from && r < below && ROW(r) == j)
          EACH(q, COLS) if (q >= s && COL(q) < HEIGHT) row[SPOT(COL(q))] = conjugate(own[q][r]);
      }
      barrier_crew();
      if (WITH_LINE(0)) {
        number x[ROWS];
        EACH(r, ROWS) {
          x[r] = ZERO;
          if (r >= from && ROW(r) > j && ROW(r) < n) x[r] = row[OWN_SPOT(r)];
        }
        const number y = make_reflector(tallies, heads, x, j + 1, from, below, TJ == 0, vector);
        EACH(r, ROWS) if (r >= from && TJ == 0) row[OWN_SPOT(r)] = x[r];
        if (HAND == 0) *factor = y;
        if (HAND == 0 && !IS_IDLE) OWN(tau)[at(own_tau, j, 1)] = y;
      }
      barrier_crew();
      EACH(r, ROWS) {
        if (r >= from && r < below && ROW(r) == j)
          EACH(q, COLS) if (q >= s && COL(q) > j && COL(q) < HEIGHT) own[q][r] = row[SPOT(COL(q))];
      }
      apply_on_right(own, vector, *factor, parts + SEAT * DOWN, columns + 3 * PITCH, j, from, s);
#else
      apply_on_both(tallies, own, vector, *factor, columns + 2 * PITCH, j, from, s);
#endif
    }
  }

  store_tile(own, OWN(v), own_v, 0, false);
  barrier_crew();
  for (int i = HAND; i < own_diagonals.rows; i += CREW) {
    GLOBAL const scalar *x = OWN(v) + at(own_v, i, i);
    GLOBAL real *to = OWN(diagonals) + at(own_diagonals, i, 0);
    to[0] = re_of(*x);
    to[own_diagonals.col_stride] = i + 1 < n ? re_of(x[at(own_v, !SINGULAR, SINGULAR)]) : 0;
  }
}
