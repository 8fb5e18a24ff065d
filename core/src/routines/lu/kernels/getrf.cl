// Getrf for a panel of any height and at most WIDTH columns: unblocked LU as in LAPACK's getf2,
// with partial pivoting or none.
//
// A block group owns a member, and works on it in global memory. Its threads own the rows
// cyclically, and only a row's thread writes it. THREADS and WIDTH are tuned.

#include "block_group.h"

KERNEL(THREADS)
void tessal_getrf(GRID, MATRIX(scalar, a), MATRIX(u32, pivots), MATRIX(u32, status),
                  const i64 first, const i64 pivoting, BLOCK_GROUP_ARGUMENTS) {
  SHARED real values[THREADS];
  SHARED i64 positions[THREADS];
  SHARED number pivot_row[WIDTH], top_row[WIDTH];

  JOIN_BLOCK_GROUP(group);
  GLOBAL scalar *x = MEMBER(a, group.member);
  const i64 first_row = (i64)group.block * THREADS + THREAD, step = (i64)group.size * THREADS;
  for (int j = 0; j < a.cols; j++) {
    real largest = -1;
    i64 row = j;
    for (i64 i = first_row; i < (pivoting ? a.rows : j + 1); i += step) {
      const real size = i < j ? -1 : abs1(x[at(a, i, j)]);
      row = beats(size, largest) ? i : row;
      largest = beats(size, largest) ? size : largest;
    }
    group_largest(&group, values, positions, &largest, &row);

    for (int col = THREAD; col < a.cols; col += THREADS) {
      pivot_row[col] = x[at(a, row, col)];
      top_row[col] = x[at(a, j, col)];
    }
    group_barrier(&group);

    const number pivot = pivot_row[j];
    if (first_row == 0) {
      if (pivoting) MEMBER(pivots, group.member)[at(pivots, j, 0)] = (u32)(first + row);
      if (equals(pivot, 0)) report_pivot(MEMBER(status, group.member), first + j);
    }
    for (i64 i = first_row; i < a.rows; i += step) {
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
