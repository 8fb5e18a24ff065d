// Householder QR of a panel of at most WIDTH columns, which is read and written once.
//
// Each block of a team holds ROWS x GROUPS rows in registers, after its own copy of the top square.
// A thread owns every GROUPS-th row of COLS columns. A step needs one sum for each column, its
// product with the pivot column. That gives the norm, the update of the later columns, and from the
// earlier ones what T is made of. All four sizes are tuned.
//
// The first WIDTH threads lead: each adds up the sums of a column, and all make the reflector.
//
// Each column is first scaled by a power of two, so that these sums neither overflow nor underflow.
// A pivot column is divided by its head only when it is stored.

#define LANES (WIDTH / COLS)
#define SETS (THREADS / WIDTH)
#define TOPS ((WIDTH + GROUPS - 1) / GROUPS)
#define HELD (TOPS + ROWS)

// The sum of a line of `parts`, of which there is one for each column.
FUNCTION number add_line(LOCAL const number *parts, int col, const int length) {
  number sums[4] = {ZERO, ZERO, ZERO, ZERO};
  EACH(h, length) sums[h % 4] = add(sums[h % 4], parts[col * (length + 1) + h]);
  return add(add(sums[0], sums[1]), add(sums[2], sums[3]));
}

// Gives each leader the team's sum for its column, and for column j. `parts` has the block's.
FUNCTION number add_columns(Team *team, LOCAL number *parts, int j, real *of_j) {
  barrier_local();
#if TEAM
  if (team->size > 1) {
    const int col = THREAD % WIDTH, set = THREAD / WIDTH;
    if (set == 0) {
      const number own = add_line(parts, col, GROUPS);
      team_post(team, col, re_of(own));
      if (COMPLEX) team_post(team, WIDTH + col, im_of(own));
    }
    const real re = team_collect(team, col, set, SETS);
    parts += WIDTH * (GROUPS + 1);
    parts[col * (SETS + 1) + set] =
        make(re, COMPLEX ? team_collect(team, WIDTH + col, set, SETS) : 0);
    team->round++;
    barrier_local();
    if (set > 0) return ZERO;
    *of_j = re_of(add_line(parts, j, SETS));
    return add_line(parts, col, SETS);
  }
#endif
  if (THREAD >= WIDTH) return ZERO;
  *of_j = re_of(add_line(parts, j, GROUPS));
  return add_line(parts, THREAD, GROUPS);
}

// Threads that are side by side own elements that are side by side in the output.
#define GROUP (runs_down_columns(a) ? THREAD % GROUPS : THREAD / LANES)
#define LANE (runs_down_columns(a) ? THREAD / GROUPS : THREAD % LANES)
#define COL(s) ((s)*LANES + lane)

KERNEL(THREADS)
void tessal_geqrf(GRID, MATRIX(const scalar, source), MATRIX(scalar, a), MATRIX(scalar, tau),
                  MATRIX(scalar, r), MATRIX(scalar, t), const i64 first, const i64 apart,
                  TEAM_ARGUMENTS) {
  SHARED number parts[WIDTH * (GROUPS + 1 + TEAM * (SETS + 1))], pivot_column[HELD * GROUPS];
  SHARED number heads[WIDTH], steps[WIDTH], taus[WIDTH];
  // Row j has R from the diagonal on, and the products of v(j) with the earlier vectors.
  SHARED number found[WIDTH][WIDTH + 1];

  JOIN_TEAM(team);
  const int g = GROUP, lane = LANE, n = (int)a.cols;
  const i64 start = first + n + (i64)team.rank * ROWS * GROUPS;
  const int height = within(a.rows - start, 0, ROWS * GROUPS);
  const bool leads = THREAD < WIDTH;

  number body[COLS][HELD];
  GLOBAL const scalar *from = MEMBER(source, team.member);
  EACH(s, COLS) {
    const int tops = COL(s) < n ? n - g : 0, rows = COL(s) < n ? height - g : 0;
    i64 step = GROUPS * source.row_stride;
    OPAQUE(step);
    GLOBAL const scalar *next = from + at(source, first + g, COL(s));
    EACH(k, HELD) {
      if (k == TOPS) next = from + at(source, start + g, COL(s));
      body[s][k] = ZERO;
      if (k < TOPS ? k * GROUPS < tops : (k - TOPS) * GROUPS < rows) body[s][k] = *next;
      next += step;
    }
  }
  EACH(s, COLS) {
    real size = 0;
    EACH(k, HELD) size += abs1(body[s][k]);
    parts[COL(s) * (GROUPS + 1) + g] = make(size, 0);
  }
  real squares = 0, back = 1;
  const real size = re_of(add_columns(&team, parts, 0, &squares));
  if (leads) {
    steps[THREAD] = make(scale_for_squares(size), 0);
    back = 1 / re_of(steps[THREAD]);
  }
  barrier_global();
  EACH(s, COLS) {
    const real scale = re_of(steps[COL(s)]);
    EACH(k, HELD) body[s][k] = times(scale, body[s][k]);
  }

  number own_factor = ZERO;
  for (int j = 0; j < n; j++) {
    EACH(s, COLS) {
      if (COL(s) == j) {
        EACH(k, HELD) {
          pivot_column[k * GROUPS + g] = body[s][k];
          if (k < TOPS && k * GROUPS + g <= j) pivot_column[k * GROUPS + g] = ZERO;
        }
      }
    }
    barrier_local();
    number x[HELD];
    EACH(k, HELD) x[k] = pivot_column[k * GROUPS + g];
    EACH(s, COLS) {
      number sum = ZERO;
      EACH(k, TOPS) {
        if (k * GROUPS + g == j) heads[COL(s)] = body[s][k];
        if (team.rank == 0 && k * GROUPS + g > j) sum = mul_add(conjugate(x[k]), body[s][k], sum);
      }
      EACH(k, ROWS) sum = mul_add(conjugate(x[TOPS + k]), body[s][TOPS + k], sum);
      parts[COL(s) * (GROUPS + 1) + g] = sum;
    }
    const number sum = add_columns(&team, parts, j, &squares);

    if (leads) {
      number tau_j, factor;
      const real beta = reflect(heads[j], squares, &tau_j, &factor);
      const number head = heads[THREAD], product = mul_add(conjugate(factor), sum, head);
      const number weight = mul(conjugate(tau_j), product);
      steps[THREAD] = mul(factor, weight);
      number result = times(back, add(head, negate(weight)));
      if (THREAD < j) result = conjugate(mul(product, own_factor));
      if (THREAD == j) {
        own_factor = factor;
        result = make(beta * back, 0);
        taus[j] = tau_j;
      }
      found[j][THREAD] = result;
    }
    barrier_local();
    EACH(s, COLS) {
      if (COL(s) > j) {
        const number step = steps[COL(s)];
        EACH(k, HELD) body[s][k] = mul_sub(x[k], step, body[s][k]);
      }
    }
  }

  if (leads) heads[THREAD] = own_factor;
  barrier_local();

  // The first block stores the top square, and the last moves the finished rows and makes T.
  GLOBAL scalar *to = MEMBER(a, team.member), *to_r = MEMBER(r, team.member);
  const bool is_last = apart && team.rank == team.size - 1;
  if (team.rank == 0 && THREAD < n) MEMBER(tau, team.member)[at(tau, THREAD, 0)] = taus[THREAD];
  EACH(s, COLS) {
    const number factor = heads[COL(s)];
    const int tops = COL(s) < n && team.rank == 0 ? n - g : 0, rows = COL(s) < n ? height - g : 0;
    i64 step = GROUPS * a.row_stride;
    OPAQUE(step);
    GLOBAL scalar *next = to + at(a, first + g, COL(s));
    EACH(k, TOPS) {
      const int i = k * GROUPS + g;
      if (k * GROUPS >= tops) continue;
      number of_v = mul(factor, body[s][k]), of_r = ZERO;
      if (i <= COL(s)) {
        of_r = found[i][COL(s)];
        of_v = apart ? make(i == COL(s), 0) : of_r;
      }
      next[k * step] = of_v;
      if (apart) to_r[at(r, first + i, COL(s))] = of_r;
    }
    next = to + at(a, start + g, COL(s));
    EACH(k, ROWS) {
      if (k * GROUPS < rows) *next = mul(factor, body[s][TOPS + k]);
      next += step;
    }
  }
  for (int col = lane; col < (is_last ? n : 0); col += LANES) {
    for (i64 i = g; i < first; i += GROUPS) {
      to_r[at(r, i, col)] = to[at(a, i, col)];
      to[at(a, i, col)] = ZERO;
    }
  }
  if (is_last && THREAD < n) {
    // T(:, j) = tau(j) (e(j) - T V^H v(j)), in which each row needs only itself.
    GLOBAL scalar *next = MEMBER(t, team.member) + at(t, THREAD, 0);
    number row[WIDTH];
    EACH(j, WIDTH) row[j] = make(THREAD == j, 0);
    EACH(j, WIDTH) {
      number element = mul(taus[j], row[j]);
      if (j < THREAD) element = ZERO;
      if (j < n) *next = element;
      next += t.col_stride;
      EACH(later, WIDTH) {
        if (later > j) row[later] = mul_sub(element, found[later][j], row[later]);
      }
    }
  }
}
