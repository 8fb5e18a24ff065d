// Householder QR of a panel of at most WIDTH columns, which is read and written once.
//
// Each block of a team holds TILES squares of WIDTH rows in registers, and its own copy of the top
// square in local memory. A thread owns one column, and every GROUPS-th row of it. So a step needs
// one sum for each column, its product with the pivot column. That gives the norm, the update of
// the later columns, and from the earlier ones what T is made of. All three sizes are tuned.
//
// Each column is first scaled by a power of two, so that these sums neither overflow nor underflow.
// A pivot column is divided by its head only when it is stored.

#define ITEMS (WIDTH / GROUPS)
#define ROWS (TILES * ITEMS)
#define PITCH (WIDTH + 1)
#define EACH(index, count) UNROLL_ON_GPU for (int index = 0; index < (count); index++)

// The sums over the team of the threads' values, for this thread's column and for column j.
FUNCTION number add_columns(Team *team, LOCAL number *parts, number value, int j, real *of_j) {
  const int c = THREAD % WIDTH;
  parts[THREAD] = value;
  barrier_local();
#if TEAM
  if (team->size > 1) {
    const int g = THREAD / WIDTH;
    if (g == 0) {
      EACH(h, GROUPS - 1) value = add(value, parts[(h + 1) * WIDTH + c]);
      team_post(team, c, re_of(value));
      if (COMPLEX) team_post(team, WIDTH + c, im_of(value));
    }
    const real re = team_collect(team, c, g, GROUPS);
    parts += THREADS;
    parts[THREAD] = make(re, COMPLEX ? team_collect(team, WIDTH + c, g, GROUPS) : 0);
    team->round++;
    barrier_local();
  }
#endif
  value = ZERO;
  *of_j = 0;
  EACH(h, GROUPS) {
    value = add(value, parts[h * WIDTH + c]);
    *of_j += re_of(parts[h * WIDTH + j]);
  }
  return value;
}

// Memory that runs down the columns is reached with rows and columns exchanged in each square, and
// this exchanges them back.
FUNCTION void turn(LOCAL number *staging, number *body, bool down) {
  const int c = THREAD % WIDTH, g = THREAD / WIDTH;
  EACH(tile, TILES) {
    EACH(e, ITEMS) staging[(e * GROUPS + g) * PITCH + c] = body[tile * ITEMS + e];
    barrier_local();
    EACH(e, ITEMS) {
      const int own = e * GROUPS + g;
      body[tile * ITEMS + e] = staging[down ? c * PITCH + own : own * PITCH + c];
    }
    barrier_local();
  }
}

// Where item `r` of a thread lies in its block's rows, before `turn`.
#define ROW_OF(r, down) ((r) / ITEMS * WIDTH + ((down) ? c : (r) % ITEMS * GROUPS + g))
#define COL_OF(r, down) ((down) ? (r) % ITEMS * GROUPS + g : c)

KERNEL(THREADS)
void tessal_geqrf(GRID, MATRIX(const scalar, source), MATRIX(scalar, a), MATRIX(scalar, tau),
                  MATRIX(scalar, r), MATRIX(scalar, t), const i64 first, const i64 apart,
                  TEAM_ARGUMENTS) {
  // Row j of `found` has R from the diagonal on, and the products of v(j) with the earlier vectors.
  SHARED number top[WIDTH * PITCH], found[WIDTH * PITCH], taus[WIDTH];
  SHARED number pivot_column[2][GROUPS][ROWS] ALIGNED(16), parts[(1 + TEAM) * THREADS];

  JOIN_TEAM(team);
  const int c = THREAD % WIDTH, g = THREAD / WIDTH, n = (int)a.cols;
  const i64 start = first + n + (i64)team.rank * TILES * WIDTH;
  const int height = within(a.rows - start, 0, TILES * WIDTH);

  number body[ROWS];
  GLOBAL const scalar *from = MEMBER(source, team.member);
  bool down = runs_down_columns(source);
  EACH(k, ROWS) {
    body[k] = ZERO;
    if (ROW_OF(k, down) < height && COL_OF(k, down) < n)
      body[k] = from[at(source, start + ROW_OF(k, down), COL_OF(k, down))];
  }
  for (int col = g; col < WIDTH; col += GROUPS) {
    top[c * PITCH + col] = ZERO;
    if (c < n && col < n) top[c * PITCH + col] = from[at(source, first + c, col)];
  }
  turn(found, body, down);

  real size = 0, squares;
  EACH(k, ROWS) size += abs1(body[k]);
  for (int i = g; i < WIDTH; i += GROUPS) size += abs1(top[i * PITCH + c]);
  const real scale =
      scale_for_squares(re_of(add_columns(&team, parts, make(size, 0), 0, &squares)));
  const real back = 1 / scale;
  EACH(k, ROWS) body[k] = times(scale, body[k]);
  for (int i = g; i < WIDTH; i += GROUPS) top[i * PITCH + c] = times(scale, top[i * PITCH + c]);

  number own_factor = ZERO;
  for (int j = 0; j < n; j++) {
    LOCAL number *x = pivot_column[j % 2][g];
    if (c == j) {
      EACH(k, ROWS) x[k] = body[k];
    }
    barrier_local();

    number sums[2] = {ZERO, ZERO};
    EACH(k, ROWS) sums[k % 2] = mul_add(conjugate(x[k]), body[k], sums[k % 2]);
    EACH(e, ITEMS) {
      const int i = e * GROUPS + g;
      if (i > j && team.rank == 0)
        sums[e % 2] = mul_add(conjugate(top[i * PITCH + j]), top[i * PITCH + c], sums[e % 2]);
    }
    const number sum = add_columns(&team, parts, add(sums[0], sums[1]), j, &squares);

    number tau_j, factor;
    const real beta = reflect(top[j * PITCH + j], squares, &tau_j, &factor);
    const number head = top[j * PITCH + c], product = mul_add(conjugate(factor), sum, head);
    number result = conjugate(mul(product, own_factor));
    if (c == j) {
      own_factor = factor;
      result = make(beta * back, 0);
      if (g == 0) taus[j] = tau_j;
    }
    if (c > j) {
      const number weight = mul(conjugate(tau_j), product), step = mul(factor, weight);
      result = times(back, add(head, negate(weight)));
      EACH(k, ROWS) body[k] = mul_sub(x[k], step, body[k]);
      EACH(e, ITEMS) {
        const int i = e * GROUPS + g;
        if (i > j) top[i * PITCH + c] = mul_sub(top[i * PITCH + j], step, top[i * PITCH + c]);
      }
    }
    if (g == 0) found[j * PITCH + c] = result;
  }
  barrier_local();
  EACH(k, ROWS) body[k] = mul(own_factor, body[k]);
  for (int i = g; i < WIDTH; i += GROUPS) top[i * PITCH + c] = mul(own_factor, top[i * PITCH + c]);
  barrier_global();

  // The first block stores the top square, and the last moves the finished rows and makes T.
  GLOBAL scalar *to = MEMBER(a, team.member), *to_r = MEMBER(r, team.member);
  const int stored = team.rank == 0 && c < n ? n : 0;
  const int moved = apart && team.rank == team.size - 1 ? n : 0;
  for (int col = g; col < stored; col += GROUPS) {
    number of_v = top[c * PITCH + col], of_r = ZERO;
    if (c <= col) {
      of_r = found[c * PITCH + col];
      of_v = apart ? make(c == col, 0) : of_r;
    }
    to[at(a, first + c, col)] = of_v;
    if (apart) to_r[at(r, first + c, col)] = of_r;
    if (col == 0) MEMBER(tau, team.member)[at(tau, c, 0)] = taus[c];
  }
  for (int col = g; col < moved; col += GROUPS) {
    for (i64 i = c; i < first; i += WIDTH) {
      to_r[at(r, i, col)] = to[at(a, i, col)];
      to[at(a, i, col)] = ZERO;
    }
  }
  barrier_local();
  // T(:, j) = tau(j) (e(j) - T V^H v(j)), in which each row needs only itself.
  for (int j = 0; j < (THREAD < moved ? n : 0); j++) {
    number sum = make(c == j, 0);
    for (int p = c; p < j; p++) sum = mul_sub(top[c * PITCH + p], found[j * PITCH + p], sum);
    top[c * PITCH + j] = ZERO;
    if (c <= j) top[c * PITCH + j] = mul(taus[j], sum);
    MEMBER(t, team.member)[at(t, c, j)] = top[c * PITCH + j];
  }
  barrier_local();

  down = runs_down_columns(a);
  turn(found, body, down);
  EACH(k, ROWS) {
    if (ROW_OF(k, down) < height && COL_OF(k, down) < n)
      to[at(a, start + ROW_OF(k, down), COL_OF(k, down))] = body[k];
  }
}
