// Householder reflectors in the registers of a crew.
//
// Of a thread's rows, those before `from` are known to lie above a vector's head, and those from
// `below` on under it. Both are constants.

#define IS_HEAD(r) (r < below && ROW(r) == head)
#define IS_TAIL(r) (r >= below || ROW(r) > head)

// Makes the reflector of a line's x, from row `head` down. If it `keeps` that, x gets beta and the
// tail, and `to` the whole vector. `heads` has an element for each line. It gives tau.
FUNCTION number make_reflector(LOCAL number *tallies, LOCAL number *heads, number x[ROWS], int head,
                               const int from, const int below, bool keeps, LOCAL number *to) {
  u32 exponent = 0;
  EACH(r, ROWS) {
    if (r < from) continue;
    const u32 own = IS_HEAD(r) || IS_TAIL(r) ? exponent_of(x[r]) : 0;
    exponent = own > exponent ? own : exponent;
    if (IS_HEAD(r)) heads[LINE] = x[r];
  }
  barrier_line();
  const number alpha = heads[LINE];
  exponent = line_max(tallies, exponent);
  const real scale = power_of(exponent, true);
  number tail[ROWS], tau, factor;
  real squares[2] = {0, 0};
  EACH(r, ROWS) {
    if (r < from) continue;
    tail[r] = ZERO;
    if (IS_TAIL(r)) tail[r] = times(scale, x[r]);
    squares[r % 2] += square(tail[r]);
  }
  const real sum = re_of(line_sum(tallies, make(squares[0] + squares[1], 0)));
  const real beta = reflect(times(scale, alpha), sum, &tau, &factor) * power_of(exponent, false);
  if (keeps) {
    EACH(r, ROWS) {
      if (r < from) continue;
      number element = mul(factor, tail[r]);
      if (IS_TAIL(r)) x[r] = element;
      if (IS_HEAD(r)) x[r] = make(beta, 0), element = ONE;
      to[OWN_SPOT(r)] = element;
    }
  }
  return tau;
}

// The sums that apply a reflector reach twice the norm of a column. So this scales down the columns
// of a tile that lack the headroom for that. The tile has just been loaded from column `left` on.
// `shrunk` gets a bit for each, in a word for each line, which spares the registers.
#define HEADROOM 1024
#define CRAMPED (2 * BIAS - 10)
FUNCTION void shrink_columns(LOCAL number *tallies, LOCAL u64 *shrunk, number tile[COLS][ROWS],
                             GLOBAL const scalar *data, const Layout a, int left) {
  u32 largest = 0;
  EACH(s, COLS) EACH(r, ROWS) {
    const u32 exponent = exponent_of(tile[s][r]);
    largest = exponent > largest ? exponent : largest;
  }
  u64 bits = 0;
  if (line_max(tallies, largest) > CRAMPED) {
    // Each thread reads whole columns, since no barrier may be under a condition.
    _Pragma("unroll 1") for (int s = 0; s < COLS && left + COL(s) < a.cols; s++) {
      _Pragma("unroll 1") for (int i = 0; i < a.rows; i++) bits |=
          (u64)(exponent_of(data[at(a, i, left + COL(s))]) > CRAMPED) << s;
    }
    EACH(s, COLS) EACH(r, ROWS) tile[s][r] = times(bits >> s & 1 ? 1.0f / HEADROOM : 1, tile[s][r]);
  }
  if (TI == 0) shrunk[LINE] = bits;
}

// Undoes `shrink_columns` in memory, once this thread has stored its part of a tile that starts at
// column `left`. Only the rows up to `below` under the diagonal are scaled. A barrier must have
// come between the two.
FUNCTION void restore_columns(LOCAL const u64 *shrunk, GLOBAL scalar *data, const Layout a,
                              int left, int below) {
  const u64 bits = shrunk[LINE];
  _Pragma("unroll 1") for (int s = 0; s < (bits ? COLS : 0); s++) {
    const int j = left + COL(s);
    const int end = bits >> s & 1 && j < a.cols ? (int)least(a.rows, (i64)j + below + 1) : 0;
    _Pragma("unroll 1") for (int i = TI; i < end; i += DOWN) data[at(a, i, j)] =
        times(HEADROOM, data[at(a, i, j)]);
  }
}

// w = v^H C, for the columns from s on.
FUNCTION void multiply_columns(LOCAL number *tallies, number own[COLS][ROWS], const number v[ROWS],
                               const int from, const int s, number w[COLS]) {
  EACH(u, COLS) {
    w[u] = ZERO;
    EACH(r, ROWS) if (u >= s && r >= from) w[u] = mul_add(conjugate(v[r]), own[u][r], w[u]);
  }
  line_sums(tallies, w, s, COLS);
}

// C -= tau v v^H C, for the columns after that of line t in s.
FUNCTION void apply_reflector(LOCAL number *tallies, number own[COLS][ROWS],
                              LOCAL const number *vector, number tau, const int from, const int s,
                              int t) {
  number v[ROWS], w[COLS];
  EACH(r, ROWS) if (r >= from) v[r] = vector[OWN_SPOT(r)];
  multiply_columns(tallies, own, v, from, s + (ACROSS == 1 && t == 0), w);
  EACH(u, COLS) {
    if (u < s || (u == s && TJ <= t)) continue;
    const number weight = mul(tau, w[u]);
    EACH(r, ROWS) if (r >= from) own[u][r] = mul_sub(v[r], weight, own[u][r]);
  }
}

// Multiplies a tile by the first `count` reflectors in memory, or by the adjoint of that product.
// The head of vector k is in row k + shift. Only the first `own_count` count for this crew.
// `columns` has DEPTH of them, and `taus` as many elements for each crew.
FUNCTION void apply_stored(LOCAL number *tallies, LOCAL number *columns, LOCAL number *taus,
                           number own[COLS][ROWS], GLOBAL const scalar *vectors, const Layout v,
                           GLOBAL const scalar *factors, const Layout tau, int count, int own_count,
                           int shift, bool adjoint) {
  const int chunks = (count + DEPTH - 1) / DEPTH, quarter = (ROWS + 3) / 4;
  for (int chunk = 0; chunk < chunks; chunk++) {
    const int done = (adjoint ? chunk : chunks - 1 - chunk) * DEPTH;
    const int len = (int)least(count - done, DEPTH);
    barrier_crew();
    EACH_STAGED(k) {
      number x[ROWS];
      const int j = done + k, head = j + shift;
      load_column(x, vectors, v, 0, j, head + 1, j < own_count ? v.rows : 0, 0);
      EACH(r, ROWS) columns[k * PITCH + OWN_SPOT(r)] = ROW(r) == head ? ONE : value_of(v, x[r]);
    }
    for (int k = HAND; k < DEPTH; k += CREW) {
      number x = ZERO;
      if (done + k < own_count) x = conjugate_if(adjoint, load(factors, tau, done + k, 0));
      taus[k * MEMBERS + SEAT] = x;
    }
    barrier_crew();
    EACH(part, (ROWS + quarter - 1) / quarter) {
      for (int turn = 0; turn < (part == done / (quarter * DOWN) ? len : 0); turn++) {
        const int k = adjoint ? turn : len - 1 - turn;
        apply_reflector(tallies, own, columns + k * PITCH, taus[k * MEMBERS + SEAT], part * quarter,
                        0, -1);
      }
    }
  }
  barrier_crew();
}
