// LU, with partial pivoting or none, of a panel of any height and at most WIDTH columns.
//
// A team owns a member, and works on it in global memory. Its threads take the rows in turn, and
// each row is written only by its own thread. THREADS and WIDTH are tuned.

KERNEL(THREADS)
void tessal_getrf(GRID, MATRIX(scalar, a), MATRIX(u32, pivots), MATRIX(u32, status),
                  const i64 first, const i64 pivoting, TEAM_ARGUMENTS) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];
  SHARED number pivot_row[WIDTH], top_row[WIDTH];

  JOIN_TEAM(team);
  GLOBAL scalar *x = MEMBER(a, team.member);
  const i64 own = (i64)team.rank * THREADS + THREAD, step = (i64)team.size * THREADS;
  for (int j = 0; j < a.cols; j++) {
    real largest = -1;
    i64 row = j;
    for (i64 i = own; i < (pivoting ? a.rows : j + 1); i += step) {
      const real size = i < j ? -1 : abs1(x[at(a, i, j)]);
      row = beats(size, largest) ? i : row;
      largest = beats(size, largest) ? size : largest;
    }
    team_largest(&team, values, positions, &largest, &row);

    for (int col = THREAD; col < a.cols; col += THREADS) {
      pivot_row[col] = x[at(a, row, col)];
      top_row[col] = x[at(a, j, col)];
    }
    team_meet(&team);

    const number pivot = pivot_row[j];
    if (own == 0) {
      if (pivoting) MEMBER(pivots, team.member)[at(pivots, j, 0)] = (u32)(first + row);
      if (equals(pivot, 0)) report(MEMBER(status, team.member), first + j);
    }
    for (i64 i = own; i < a.rows; i += step) {
      for (int col = 0; col < (i == j || i == row ? a.cols : 0); col++)
        x[at(a, i, col)] = i == j ? pivot_row[col] : top_row[col];
      if (i <= j) continue;
      const number l = equals(pivot, 0) ? ZERO : quotient(x[at(a, i, j)], pivot);
      x[at(a, i, j)] = l;
      for (int col = j + 1; col < a.cols; col++)
        x[at(a, i, col)] = mul_sub(l, pivot_row[col], x[at(a, i, col)]);
    }
  }
}
