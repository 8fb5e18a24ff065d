// PartitionExpand: partition.h has the mapping, and a task has one right-hand side. Each of a
// block's threads takes whole rows.

#include "partition.h"

// The blocks of unknowns that a task holds, and the right-hand side that the substitution has left.
#define X(i) held[i]
#define X_FIRST(i) held[K + (i)]
#define X_NEXT(i) held[2 * K + (i)]
#define REST(i) held[3 * K + (i)]

// Stores an unknown in a column of x, if it exists.
FUNCTION void store(GLOBAL scalar *column, const Layout x, i64 row, number value) {
  if (row >= 0 && row < x.rows) column[at(x, row, 0)] = value;
}

KERNEL(THREADS)
void tessal_partition_expand(GRID, const Level level, MATRIX(scalar, eliminated),
                             MATRIX(scalar, outer), MATRIX(scalar, x), const i64 skipped) {
#if BY_THREAD
  number held[4 * K];
  if (TASK >= level.tasks) return;
#else
  SHARED number held[4 * WIDEST];
#endif
  const i64 partition = TASK % level.count, first = partition * level.length;
  const i64 member = TASK / level.count / x.cols, col = TASK / level.count % x.cols;
  GLOBAL scalar *column = MEMBER(x, member) + at(x, 0, col);
  SHARE(i, 0, 2 * K) {
    X_FIRST(i) = level.count > 1 ? MEMBER(outer, member)[at(outer, partition * K + i, col)] : ZERO;
    if (i >= K && level.count > 1 && partition == level.count - 1)
      store(column, x, (level.block_rows - 1) * K + i - skipped, X_FIRST(i));
  }
  barrier_task();

  for (int step = steps_of(level, partition) - 1; step >= 0; step--) {
    GLOBAL const scalar *rows =
        MEMBER(eliminated, member) + at(eliminated, eliminated_row(level, partition, step), 0);
    // R x = g - E x_first - F x_next
    SHARE(i, 0, K) {
      number rest = rows[at(eliminated, i, 3 * K + col)];
      REPEAT(c, K, 3 * K) rest = mul_sub(rows[at(eliminated, i, c)], held[c], rest);
      REST(i) = rest;
    }
    // PoCL may miscompile the loop below unless a barrier comes just before it.
    barrier_task();
    REPEAT(done, 0, K) {
      const int j = K - 1 - done;
      barrier_task();
      const number value = quotient(REST(j), rows[at(eliminated, j, j)]);
      if (IS_FIRST_OF_TASK) X(j) = value;
      SHARE(i, 0, j) REST(i) = mul_sub(rows[at(eliminated, i, j)], value, REST(i));
    }
    barrier_task();
    SHARE(i, 0, K) {
      store(column, x, (first + step + 1) * K + i - skipped, X(i));
      X_NEXT(i) = X(i);
      if (first + step + 1 == level.block_rows) X_FIRST(i) = X(i);
    }
    barrier_task();
  }
  SHARE(i, 0, K) store(column, x, first * K + i - skipped, X_FIRST(i));
}
