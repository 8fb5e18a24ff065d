// Steps of QR with column pivoting, on a matrix of any size in global memory.
//
// In each step the first block of a team chooses the pivot and makes the reflector. Then all blocks
// apply it and sum the new norms, with 2^shift threads on each column. THREADS is tuned.
//
// Where a team is one block, a large matrix takes a launch for each step, whose second pass has
// `spread` blocks for each member. A block with no part in a phase runs it over nothing, so that no
// barrier is under a condition.

// The loads that a thread has in flight.
#define ITEMS 4
// Whether a thread carries its sum after this turn of a loop.
#define CARRIES(turn) ((turn) % 128 == 127)
#define EACH_ITEM(e) UNROLL for (int e = 0; e < ITEMS; e++)

KERNEL(THREADS)
void tessal_geqp3(GRID, MATRIX(scalar, a), MATRIX(scalar, tau), MATRIX(u32, pivots),
                  MATRIX(real, norms), const i64 first, const i64 done, const i64 fixed,
                  const i64 shift, const i64 members, const i64 spread, TEAM_ARGUMENTS) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];

  JOIN_TEAM(team);
  const bool later = spread > 0 && BLOCK >= members;
  const bool leads = team.rank == 0 && !later, follows = spread == 0 || later;
  const i64 member = later ? (BLOCK - members) / spread : team.member;
  const i64 rank = later ? (BLOCK - members) % spread : team.rank;
  const i64 blocks = later ? spread : team.size;

  const bool down = runs_down_columns(a);
  const int lanes = 1 << shift, across = THREADS >> shift, step = down ? 1 : across;
  const int lane = THREAD / step % lanes, slot = down ? THREAD / lanes : THREAD % across;

  GLOBAL scalar *x = MEMBER(a, member), *taus = MEMBER(tau, member);
  GLOBAL real *norm = MEMBER(norms, member);
  for (i64 j = done; j < done + tau.rows; j++) {
    const i64 rivals = !leads ? 0 : j < fixed ? j + 1 : a.cols, rows = leads ? a.rows : 0;
    real largest = -1;
    i64 pivot = j;
    for (i64 col = j + THREAD; col < rivals; col += THREADS) {
      const real size = norm[at(norms, col, 0)];
      pivot = beats(size, largest) ? col : pivot;
      largest = beats(size, largest) ? size : largest;
    }
    find_largest(values, positions, &largest, &pivot);

    const real scale = scale_for_squares(fabs(largest));
    real squares = 0, all_squares = 0;
    for (i64 i = THREAD; i < rows; i += THREADS) {
      const number taken = x[at(a, i, pivot)];
      x[at(a, i, pivot)] = x[at(a, i, j)];
      x[at(a, i, j)] = taken;
      squares += i > j ? square(times(scale, taken)) : 0;
      if (CARRIES((u64)i / THREADS)) carry_real(&all_squares, &squares);
    }
    barrier_global();
    squares = combine(values, all_squares + squares, true, THREAD, THREADS, 1);
    number tau_j = ZERO, factor = ZERO;
    real beta = 0;
    if (leads) beta = reflect(times(scale, x[at(a, j, j)]), squares, &tau_j, &factor);
    barrier_global();
    for (i64 i = j + 1 + THREAD; i < rows; i += THREADS)
      x[at(a, i, j)] = mul(factor, times(scale, x[at(a, i, j)]));
    if (leads && THREAD == 0) {
      x[at(a, j, j)] = make(beta * (1 / scale), 0);
      taus[at(tau, j - done, 0)] = tau_j;
      MEMBER(pivots, member)[at(pivots, j - done, 0)] = (u32)(first + pivot);
      norm[at(norms, pivot, 0)] = norm[at(norms, j, 0)];
    }
    team_meet(&team);

    tau_j = taus[at(tau, j - done, 0)];
    for (i64 left = j + 1 + rank * across; left < (follows ? a.cols : 0); left += blocks * across) {
      const bool mine = left + slot < a.cols;
      const i64 col = mine ? left + slot : j, end = mine ? a.rows : 0;
      number sum = ZERO, total = ZERO;
      if (mine && lane == 0) sum = x[at(a, j, col)];
      for (i64 top = j + 1 + lane; top < end; top += ITEMS * lanes) {
        EACH_ITEM(e) {
          const i64 i = least(top + e * lanes, end - 1);
          const number next = mul_add(conjugate(x[at(a, i, j)]), x[at(a, i, col)], sum);
          if (top + e * lanes < end) sum = next;
        }
        if (CARRIES((u64)(top >> shift) / ITEMS)) carry(&total, &sum);
      }
      const real old = mine ? norm[at(norms, col, 0)] : 0;
      barrier_global();
      const number weight =
          mul(conjugate(tau_j), add_up(values, add(total, sum), lane, lanes, step));

      // The squares are relative to the old norm. One that underflows still counts for something,
      // so that the new norm is never too small to scale by.
      const real lift = scale_for_inverse(make(old, 0)), inverse = old == 0 ? 0 : 1 / (lift * old);
      real shares = 0, all_shares = 0;
      for (i64 top = j + 1 + lane; top < end; top += ITEMS * lanes) {
        number next[ITEMS];
        EACH_ITEM(e) {
          next[e] = ZERO;
          if (top + e * lanes < end)
            next[e] = mul_sub(x[at(a, top + e * lanes, j)], weight, x[at(a, top + e * lanes, col)]);
        }
        EACH_ITEM(e) {
          if (top + e * lanes < end) x[at(a, top + e * lanes, col)] = next[e];
          shares +=
              square(times(inverse, times(lift, next[e]))) + (equals(next[e], 0) ? 0 : SAFE_MIN);
        }
        if (CARRIES((u64)(top >> shift) / ITEMS)) carry_real(&all_shares, &shares);
      }
      shares = combine(values, all_shares + shares, true, lane, lanes, step);
      if (mine && lane == 0) {
        x[at(a, j, col)] = add(x[at(a, j, col)], negate(weight));
        norm[at(norms, col, 0)] = old * sqrt(shares);
      }
    }
    team_meet(&team);
  }
}
