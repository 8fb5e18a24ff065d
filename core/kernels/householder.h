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
// that lack the headroom for that, and gives a bit for each that it has scaled.
#define HEADROOM 1024
FUNCTION u64 shrink_columns(LOCAL number *tallies, number tile[COLS][ROWS]) {
  number sizes[COLS];
  EACH(s, COLS) {
    real size = 0;
    EACH(r, ROWS) size += abs1(tile[s][r]);
    sizes[s] = make(size, 0);
  }
  line_sums(tallies, sizes, 0, COLS);
  u64 shrunk = 0;
  EACH(s, COLS) shrunk |= (u64)(re_of(sizes[s]) > LARGEST_REAL / 8) << s;
  if (shrunk == 0) return 0;
  EACH(s, COLS) EACH(r, ROWS) tile[s][r] = times(shrunk >> s & 1 ? 1.0f / HEADROOM : 1, tile[s][r]);
  return shrunk;
}

// Undoes `shrink_columns`, on and above the diagonal of a tile that starts at column `left`.
FUNCTION void restore_columns(number tile[COLS][ROWS], u64 shrunk, int left) {
  if (shrunk == 0) return;
  EACH(s, COLS) EACH(r, ROWS) {
    tile[s][r] = times(shrunk >> s & 1 && ROW(r) <= left + COL(s) ? HEADROOM : 1, tile[s][r]);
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
