// LU, with partial pivoting or none, of a panel of any height and at most WIDTH columns.
//
// A block owns a member, and works on it in global memory, since OpenCL lets no block wait for
// another. A thread owns every THREADS-th row. Both sizes are tuned.

KERNEL(THREADS)
void tessal_getrf(GRID, MATRIX(scalar, a), MATRIX(u32, pivots), MATRIX(u32, status),
                  const i64 first, const i64 pivoting) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];
  SHARED number pivot_row[WIDTH];

  GLOBAL scalar *x = MEMBER(a, BLOCK);
  for (int j = 0; j < a.cols; j++) {
    real largest = -1;
    i64 row = j;
    for (i64 i = j + THREAD; i < (pivoting ? a.rows : j + 1); i += THREADS) {
      const real size = abs1(x[at(a, i, j)]);
      row = beats(size, largest) ? i : row;
      largest = beats(size, largest) ? size : largest;
    }
    row = first_largest(values, positions, largest, row);
    barrier_global();

    for (int col = THREAD; col < a.cols; col += THREADS) {
      pivot_row[col] = x[at(a, row, col)];
      x[at(a, row, col)] = x[at(a, j, col)];
      x[at(a, j, col)] = pivot_row[col];
    }
    barrier_global();

    const number pivot = pivot_row[j];
    if (THREAD == 0) {
      if (pivoting) MEMBER(pivots, BLOCK)[at(pivots, j, 0)] = (u32)(first + row);
      if (equals(pivot, 0)) report(MEMBER(status, BLOCK), first + j);
    }
    for (i64 i = j + 1 + THREAD; i < a.rows; i += THREADS) {
      const number l = equals(pivot, 0) ? ZERO : quotient(x[at(a, i, j)], pivot);
      x[at(a, i, j)] = l;
      for (int col = j + 1; col < a.cols; col++)
        x[at(a, i, col)] = mul_sub(l, pivot_row[col], x[at(a, i, col)]);
    }
    barrier_global();
  }
}
